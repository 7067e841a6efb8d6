"""Seeded element-wise kernels.

`python -m tests.backends.ascend.random_kernels FIRST COUNT` prints a file.

Comparisons and roundings get only values that float holds exactly, so the last bit of a math
function, or a fused multiply-add, cannot flip a result.
"""

import random
import sys

SMOOTH = (
    "({} + {})", "({} - {})", "(tanhf({}) * {})", "({} / (1.5f + fabsf({})))", "fmaxf({}, {})",
    "fminf({}, {})", "fmaf(sinf({}), 0.5f, {})", "(-{})", "expf(-fabsf({}))", "cosf({})",
    "logf(1.0f + fabsf({}))", "sqrtf(1.0f + fabsf({}))", "rsqrtf(2.0f + fabsf({}))", "erff({})",
    "atanf({})", "log1pf(fabsf({}))", "expm1f(tanhf({}))", "powf(1.0f + fabsf({}), 0.75f)",
    "exp2f(sinf({}))", "__saturatef({})", "mix({}, {}, 0.25f)", "sinhf(cosf({}))",
)  # fmt: skip
EXACT = (
    "({} + {})", "({} - {})", "fabsf({})", "floorf({})", "ceilf({})", "truncf({})", "roundf({})",
    "rintf({})", "fmaxf({}, {})", "copysignf({}, {})", "fmodf({}, 1.25f)", "({} * 0.5f)",
    "__half2float(__float2half({}))", "__bfloat162float(__float2bfloat16({}))", "leaky({})",
)  # fmt: skip
WHOLE = (
    "({} + {})", "({} - {})", "({} * 3)", "({} & {})", "({} | {})", "({} ^ {})", "(~{})", "(-{})",
    "({} >> 2)", "({} / 4)", "({} % 8)", "({} / 3)", "({} % 5)", "min({}, {})", "max({}, {})",
    "abs({})", "(int)(unsigned char)({})", "(int)(short)({} * 999)", "(int)((unsigned){} >> 20)",
)  # fmt: skip
PROLOGUE = """\
#include "harness.h"

__device__ float mix(float a, float b, float t) { return a + t * (b - a); }

__device__ float leaky(float v) {
  if (v > 0) return v;
  return v / 8;
}
"""
LOOPS = (
    "int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i < n) {{ {} }}",
    "int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i >= n) return;\n  {}",
    "for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)\n"
    "    {}",
)


class Generator(random.Random):
    def nested(self, part, forms, depth):
        if self.random() < 0.2:
            return f"({self.condition(depth - 1)} ? {part(depth - 1)} : {part(depth - 1)})"
        form = self.choice(forms)
        return form.format(*(f"({part(depth - 1)})" for _ in range(form.count("{}"))))

    def smooth(self, depth):
        if depth <= 0 or self.random() < 0.15:
            return self.exact(depth)
        return self.nested(self.smooth, SMOOTH, depth)

    def exact(self, depth):
        if depth > 0:
            if self.random() < 0.15:
                return f"(float)({self.whole(depth - 1)} % 16)"
            return self.nested(self.exact, EXACT, depth)
        return self.choice(
            ("x[i]", "x[i]", "y[i]", "(float)h[i]", "a", f"{self.randint(-8, 8) / 4}f")
        )

    def whole(self, depth):
        if depth > 0:
            if self.random() < 0.15:
                return f"(int)({self.exact(depth - 1)})"
            return self.nested(self.whole, WHOLE, depth)
        return self.choice(("k[i]", "k[i]", "i", "m", str(self.randint(-9, 9))))

    def condition(self, depth):
        if depth > 0 and self.random() < 0.3:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            return self.choice((f"({a} && {b})", f"({a} || !{b})", f"({a} != {b})"))
        part = self.choice((self.exact, self.exact, self.whole))
        return f"({part(depth)} {self.choice(('<', '<=', '>', '>=', '==', '!='))} {part(depth)})"


def kernel(seed):
    make = Generator(seed)
    type_, part = make.choice(
        [("float", make.smooth)] * 5
        + [("int", make.whole), ("bool", make.condition)]
        + [("__half", make.exact), ("__nv_bfloat16", make.exact)]
    )
    body = make.choice(LOOPS).format(f"out[i] = {part(make.randint(2, 4))};")
    parameters = "const float* x, const float* y, const __half* h, const int* k, float a, int m"
    held = "unsigned char" if type_ == "bool" else type_
    arguments = f"x.data, y.data, h.data, k.data, 0.75f, -5, ({type_}*)out.data, n"
    return (
        f"__global__ void random{seed}({parameters}, {type_}* out, int n) {{\n  {body}\n}}\n",
        f"{{ Array<{held}> out(n); random{seed}<<<n / 128 + 1, 128>>>({arguments}); out.read(); }}",
    )


def program(seeds):
    kernels, launches = zip(*map(kernel, seeds), strict=True)
    arrays = "Array<float> x(n, 1), y(n, 2); Array<__half> h(n, 3); Array<int> k(n, 4, 50);"
    run = "\n  ".join(("void run(int n) {", arrays, *launches)) + "\n}\n"
    main = (
        "int main(int argc, char** argv) { for (int i = 1; i < argc; ++i) run(atoi(argv[i])); }\n"
    )
    return "\n".join((PROLOGUE, *kernels, run, main))


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(program(range(first, first + count)))
