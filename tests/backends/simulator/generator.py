"""Seeded CUDA programs whose small kernels are race-free, divergent and fully defined.

`python -m tests.backends.simulator.generator FOLDER` writes all the files. Each prints one hash a
kernel; `programs/generated.expected` has their output on an NVIDIA GPU, in order.
"""

import random
import sys
from pathlib import Path

FILES = 20
KERNELS_PER_FILE = 25
VARIABLES = ("a", "b", "c", "d")
BLOCKS = ((32, 1, 1), (48, 1, 1), (64, 1, 1), (96, 1, 1), (128, 1, 1), (16, 6, 1), (8, 4, 3))
PTX = (
    "add.u32 %0, %1, %2;",
    "mul.hi.u32 %0, %1, %2;",
    "mul.hi.s32 %0, %1, %2;",
    "mad.lo.u32 %0, %1, %2, %3;",
    "min.s32 %0, %1, %2;",
    "bfe.u32 %0, %1, 5, 11;",
    "bfe.s32 %0, %1, 20, 7;",
    "bfi.b32 %0, %1, %2, 9, 13;",
    "brev.b32 %0, %1;",
    "lop3.b32 %0, %1, %2, %3, 0xca;",
    "shf.l.wrap.b32 %0, %1, %2, %3;",
    "sad.u32 %0, %1, %2, %3;",
    "{ .reg .u32 t; add.cc.u32 t, %1, %2; addc.u32 %0, %3, 0; }",
    "{ .reg .pred p; setp.lt.s32 p, %1, %2; selp.b32 %0, %3, %1, p; }",
)

PROLOGUE = """\
#include <cuda_runtime.h>
#include <cstdio>

#define SET_UP \\
  __shared__ unsigned tile[128], sums[4]; \\
  const unsigned size = blockDim.x * blockDim.y * blockDim.z; \\
  const unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); \\
  const unsigned lane = t % 32, id = blockIdx.x * size + t, left = size - (t - lane); \\
  const unsigned m0 = left >= 32 ? ~0u : (1u << left) - 1; \\
  unsigned a = id * 2654435761u, b = id ^ 0x5bd1e995u, c = lane * 40503u, d = t + 7; \\
  if (t < 4) sums[t] = 0; \\
  __syncthreads();

#define FINISH \\
  __syncthreads(); \\
  out[4 + id] = a + 3 * b + 5 * c + 7 * d + sums[t % 4];

__device__ unsigned mix(unsigned x) { return (x ^ x >> 15) * 2246822519u >> 9; }
__device__ bool has(unsigned mask, unsigned lane) { return lane < 32 && (mask >> lane & 1); }

static void check(const char* name, void (*kernel)(unsigned*), dim3 block) {
  unsigned host[4 + 2 * 128], *out, hash = 0;
  cudaMalloc(&out, sizeof host);
  cudaMemset(out, 0, sizeof host);
  kernel<<<2, block>>>(out);
  cudaError_t error = cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  for (unsigned value : host) hash = (hash ^ hash >> 13 ^ value) * 16777619u + 1;
  printf("%s %08x %d\\n", name, hash, int(error));
  cudaFree(out);
}
"""


class Kernel:
    """At nesting depth `n`, the variable `mN` names exactly the lanes that are there."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"kernel_{seed}"
        self.block = self.pick(BLOCKS)
        self.exchanges_under_divergence = False
        body = "\n".join(self.statements(0, 4 + self.below(3)))
        self.text = f"__global__ void {self.name}(unsigned* out) {{\nSET_UP\n{body}\nFINISH\n}}\n"

    def below(self, limit):
        # Only `random()` is promised to repeat across Python's versions.
        return int(self.random.random() * limit)

    def pick(self, options):
        return options[self.below(len(options))]

    def value(self):
        x, y = self.pick(VARIABLES), self.pick(VARIABLES)
        shift = 1 + self.below(31)
        return self.pick(
            (
                f"({x} + {y})",
                f"({x} * {2 * self.below(5000) + 1}u)",
                f"({x} ^ {y} >> {shift})",
                f"({x} << ({y} & 31))",
                f"({x} / ({y} % 13 + 1))",
                f"mix({x})",
            )
        )

    def condition(self):
        return self.pick(
            (
                f"mix({self.value()}) % {2 + self.below(3)} == 0",
                f"lane < {1 + self.below(31)}",
                f"lane % {2 + self.below(4)} != 1",
                f"t / 32 % 2 == {self.below(2)}",
            )
        )

    def statements(self, depth, count):
        kinds = [self.assign, self.ptx, self.atomic, self.exchange, self.exchange, self.warp_tile]
        kinds += [self.branch, self.branch, self.loop] if depth < 3 else []
        kinds += [self.block_tile, self.branch] if depth == 0 else []
        return [self.pick(kinds)(depth, self.pick(VARIABLES)) for _ in range(count)]

    def body(self, depth):
        return "\n".join(self.statements(depth, 1 + self.below(3)))

    def assign(self, depth, to):
        return f"{to} += {self.value()};"

    def ptx(self, depth, to):
        inputs = ", ".join(f'"r"({self.value()})' for _ in range(3))
        return f'{{ unsigned r; asm("{self.pick(PTX)}" : "=r"(r) : {inputs}); {to} += r; }}'

    def atomic(self, depth, to):
        # Each word gets one kind of update, so that their order does not matter.
        slot = self.below(3)
        update = ("atomicAdd", "atomicXor", "atomicMax")[slot]
        return f"{update}({self.pick(('out', 'sums'))} + {slot}, {self.value()});"

    def exchange(self, depth, to):
        self.exchanges_under_divergence |= depth > 0
        m, value, step = f"m{depth}", self.value(), 1 + self.below(16)

        def shuffle(kind, argument, source):
            call = f"__shfl{kind}_sync({m}, {value}, {argument})"
            return f"{{ unsigned r = {call}; if (has({m}, {source})) {to} += r; }}"

        return self.pick(
            (
                shuffle("_down", step, f"lane + {step}"),
                shuffle("_up", step, f"lane - {step}"),
                shuffle("_xor", step, f"lane ^ {step}"),
                shuffle("", f"__ffs({m}) - 1", "lane"),
                shuffle("", f"{step % 8}, 8", f"lane / 8 * 8 + {step % 8}"),
                f"{to} += __ballot_sync({m}, {self.condition()});",
                f"{to} += __any_sync({m}, {self.condition()}) != 0;",
                f"{to} += __all_sync({m}, {self.condition()}) != 0;",
                f"{to} += __match_any_sync({m}, mix({value}) % 3);",
                f"{to} += __reduce_{self.pick(('add', 'max', 'xor'))}_sync({m}, {value});",
            )
        )

    def warp_tile(self, depth, to):
        m, step = f"m{depth}", 1 + self.below(31)
        read = f"if (has({m}, lane ^ {step})) {to} += tile[t ^ {step}];"
        return f"tile[t] = {self.value()}; __syncwarp({m}); {read} __syncwarp({m});"

    def block_tile(self, depth, to):
        read = f"{to} += tile[(t + {1 + self.below(100)}) % size];"
        return (
            f"__syncthreads(); tile[t] = {self.value()}; __syncthreads(); {read} __syncthreads();"
        )

    def branch(self, depth, to):
        m, inner, taken = f"m{depth}", f"m{depth + 1}", f"taken{depth}"
        return (
            f"{{ const unsigned {taken} = __ballot_sync({m}, {self.condition()});\n"
            f"if (has({taken}, lane)) {{ const unsigned {inner} = {taken};\n"
            f"{self.body(depth + 1)}\n}} else {{ const unsigned {inner} = {m} & ~{taken};\n"
            f"{self.body(depth + 1)}\n}} }}"
        )

    def loop(self, depth, to):
        inner, i = f"m{depth + 1}", f"i{depth}"
        return (
            f"for (unsigned {i} = mix({self.value()}) % 5, {inner} = m{depth};; {i}--) {{\n"
            f"{inner} = __ballot_sync({inner}, {i} > 0);\nif ({i} == 0) break;\n"
            f"{self.body(depth + 1)}\n{to} += {i};\n}}"
        )


def kernels(file_number):
    first = file_number * KERNELS_PER_FILE
    return [Kernel(seed) for seed in range(first, first + KERNELS_PER_FILE)]


def write_program(folder, file_number):
    chosen = kernels(file_number)
    calls = "".join(f'  check("{k.name}", {k.name}, dim3{k.block});\n' for k in chosen)
    path = folder / f"generated_{file_number:02}.cu"
    path.write_text("\n".join([PROLOGUE, *(k.text for k in chosen), f"int main() {{\n{calls}}}\n"]))
    return path


if __name__ == "__main__":
    for number in range(FILES):
        write_program(Path(sys.argv[1]), number)
