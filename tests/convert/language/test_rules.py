"""The rules for language differences: what they change, and what they leave."""

import pytest

SHARED = "struct S { int a = 1; }; __global__ void k() { %s }"
HALF_OPERATOR = "float2 operator*(float2 v, float s) { return make_float2(v.x * s, v.y); }"
MERGED = "void f(CUresult) {}\nvoid f(cudaError_t e) {}\n"

CHANGES = [
    ("version-macros", "#ifdef __CUDA_ARCH__\n#endif", "#ifdef __HIP_DEVICE_COMPILE__"),
    ("version-macros", "#if __CUDA_ARCH__ < 600\n#endif", "#if CUDA_COMPAT_ARCH < 600"),
    ("version-macros", "#if !defined __CUDACC__\n#endif", "#if !defined __HIPCC__"),
    ("version-macros", "#define OLD (CUDART_VERSION < 9000)", "(CUDA_COMPAT_VERSION < 9000)"),
    ("version-macros", "#ifndef __CUDACC__\n#define __CUDACC__\n#endif", "#define __CUDACC__"),
    ("spaced-chevrons", "void f() { k<A<int>> << < 1, (4 >> 1) >> >(); }", "<<< 1, (4 >> 1) >>>()"),
    ("spaced-chevrons", "#define L(n) k << <n, 1 >> /*x*/ > ()", "k <<<n, 1  /*x*/ >>> ()"),
    ("implicit-includes", "void f(char* p) { strcpy(p, p); }", "#include <string.h>"),
    (
        "implicit-includes",
        "#if A\n#include <cassert>\n#endif\nvoid f() { assert(1); }",
        "<assert.h>",
    ),
    ("implicit-includes", "#include <cmath>\nfloat f(float x) { return 3 * exp(x); }", "<math.h>"),
    ("min-max", "float f(float a) { return min(a, 1.f); }", "min_max.h"),
    ("min-max", "__device__ int f(int n) { return min(n, threadIdx.x); }", "min_max.h"),
    ("min-max", "#define CLAMP(x) max(x, 0)", "min_max.h"),
    ("launch-bounds", "__global__ void __launch_bounds__(128, 5, 2) k();", "(128, 3)"),
    ("launch-bounds", "void __launch_bounds__(N, B + 1) k();", "(N, (N * (B + 1) + 255) / 256)"),
    ("launch-bounds", "void __launch_bounds__(T<1, 2>::n) k();", "((T<1, 2>::n))"),
    ("vector-operators", "void operator+=(int3& a, int3 b);", "int3 b) CUDA_COMPAT_PREFERRED;"),
    ("vector-operators", HALF_OPERATOR, "}\nCUDA_COMPAT_FORWARD_RIGHT(float2, *, float)"),
    ("vector-operators", "cuComplex operator/(cuComplex a, cuComplex b);", "b) CUDA_COMPAT_PREF"),
    ("merged-types", "template <class T> bool d = std::is_same_v<T, CUresult>;", "DriverResult>"),
    (
        "vector-operators",
        "cuComplex operator*(cuComplex a, float s);",
        "RIGHT(hipComplex, *, float)",
    ),
    ("host-math", "float f(float x) { return rsqrtf(x); }", "host_math.h"),
    ("own-overloads", "double atomicMin(double* a, double b);", "b) CUDA_COMPAT_PREFERRED;"),
    ("vector-initializers", "float3 v = {0};", "{0, 0, 0}"),
    ("vector-initializers", "int2 v[2][1] = {{{1}}, {2, 3}};", "{{{1, 0}}, {{2, 3}}}"),
    ("vector-initializers", "void f(struct uchar4 v);", "f(uchar4 v)"),
    ("vector-initializers", "#define UP (float4){.y = 1, .z = 2}", "{0, 1, 2, 0}"),
    ("vector-initializers", "int3 f() { return {1}; }", "{1, 0, 0}"),
    ("merged-types", MERGED, "void f(cuda_compat::DriverResult) {}\nvoid f(hipError_t e)"),
    ("token-pasting", "#define G(T) cublas##T##gemm\nauto f = G(S);", "hipblas##T##gemm"),
    ("token-pasting", "#define C(a, b) a##b\nauto f = C(cuda, DevAttrWarpSize);", "C(hip, DeviceA"),
    ("token-pasting", "#define WAY(w) cudaMemcpy##w", "hipMemcpy##w"),
    (
        "token-pasting",
        "#define G(n) cuda##n\nvoid cudaMine();\nvoid f() { G(Mine)(); G(Free)(0); }",
        "#define G(n) cuda##n\n#define cudaFree hipFree\n",
    ),
    ("shared-constructors", SHARED % "__shared__ S s[2];", "auto& s = s_shared.s;"),
    ("nvcc-leniency", "struct S { __device__ int f(); };\nint S::f() {}", "__device__ int S::f()"),
    ("nvcc-leniency", "__global__ void k() { extern __shared__ int s[4]; }", "int s[];"),
    ("nvcc-leniency", "void f() { k<<<{n, 2}, {8}>>>({1}); }", "<<<dim3(n, 2), dim3(8)>>>({1})"),
    ("nvcc-leniency", "struct __builtin_align__(8) S { int a; };", "struct __align__(8) S"),
    ("index-vectors", "__device__ uint3 f() { return blockIdx; }", "compat::index3{blockIdx};"),
    ("index-vectors", "__global__ void k() { uint3 n = gridDim; }", "compat::size3{gridDim};"),
    ("narrowing", "void f(int n) { float v[] = {n, 1}; }", "{static_cast<float>(n), 1}"),
    ("narrowing", "struct P { int x; }; P f(size_t n) { return {n}; }", "{static_cast<int>(n)}"),
]

LOOK_ALIKES = [
    ("index-vectors", "__device__ dim3 f() { return threadIdx; }"),
    ("index-vectors", "__device__ int f(uint3 blockIdx) { return g(blockIdx, threadIdx.x); }"),
    ("index-vectors", "uint3 u; void f(C c) { dim3 blockDim(8); k<<<c.gridDim, blockDim>>>(); }"),
    (
        "host-math",
        "__device__ float f(float x) { return rsqrtf(x); } float sinpi(S s) { s.erfinv(); }",
    ),
    ("version-macros", "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)\n#endif"),
    ("version-macros", "#ifdef __CUDACC__\n#elif defined(__HIPCC__)\n#endif"),
    ("version-macros", '#define CUDA_VERSION 1\nint v = CUDA_VERSION; auto s = "__CUDACC__";'),
    ("spaced-chevrons", "S& operator<< <A<B<C>> >(S&); A<B<C>> > x = 1 << 2; // k << <1, 1 >> >"),
    ("implicit-includes", "#include <cstring>\nvoid f(S s) { memset(0, 0, 0); s.assert(1); }"),
    (
        "implicit-includes",
        "__device__ float f(float x) { return exp(x); } float y = std::exp(1.f);",
    ),
    (
        "min-max",
        "int f(int a, short b) { return min(a + 1, b) + std::max(1.f, 2.f) + s.min(a, c); }",
    ),
    ("min-max", "__global__ void k(float* v, float x) { v[0] = min(v[1], 2.f * x); }"),
    ("min-max", "template <class T> __device__ T f(T a, const T* b) { return max(a, b[0]); }"),
    ("min-max", "#define min(a, b) a\nfloat x = min(1.f, 2.f);"),
    (
        "launch-bounds",
        "__global__ void __launch_bounds__(256) k(); void __launch_bounds__(256, 2) j();",
    ),
    (
        "vector-operators",
        "float2 operator*(float2 a, float s) { return make_float2(a.x*s, a.y*s); }",
    ),
    ("vector-operators", "struct V {}; V operator*(V, V); float3 operator+(float3, float3);"),
    ("own-overloads", "S atomicMax(S* a, S b); void f(float* p) { atomicMax((long*)p, 1); }"),
    ("vector-initializers", "float2 a = {1, 2}, b = {a}, c{}, d[] = {a, b}; float2 f() { g(); }"),
    ("merged-types", "void f(CUresult) {} void g(cudaError_t) {} void g(cudaError_t, int) {}"),
    ("merged-types", "#if A\nvoid f(CUresult) {}\n#else\nvoid f(cudaError_t) {}\n#endif"),
    ("token-pasting", "#define N(n) cuda##n\n#define C(n) cube##n\nint N(Count), C(Side);"),
    ("shared-constructors", SHARED % "__shared__ float s[2]; extern __shared__ S t[];"),
    (
        "shared-constructors",
        "struct S { __device__ S() {} }; __global__ void k() { __shared__ S s; }",
    ),
    ("nvcc-leniency", '__device__ int f(int); int f(float) {} auto s = "register int" PRIu64;'),
    (
        "narrowing",
        "const int N = 4; void f(unsigned u, float x) { dim3 d{N, u}; double v[] = {x}; }",
    ),
]

FINDINGS = [
    ("token-pasting", "warning", "#define G(n) cuda##n\nint a = G(LaunchKernel(k));", "adapted"),
    ("token-pasting", "warning", "#define G(n) cuda##n\nint a = G(DevAttrWarpSize);", "gives 64"),
    ("version-macros", "warning", "\n#if __CUDA_ARCH__ >= 900\nint x;\n#endif", "sm_90"),
    ("merged-types", "error", "void f(cublasHandle_t) {}\nvoid f(cusparseHandle_t) {}", "one type"),
    (
        "token-pasting",
        "error",
        "#define G(n) cuda##n\nauto f = G(GraphConditionalHandleCreate);",
        "no counterpart",
    ),
    ("vector-initializers", "error", "\nint2 v = {.y = 1, .x = 2};", "in order"),
    ("index-vectors", "error", "#define GRID dim3 g = u\nvoid f(uint3 u) { GRID; }", "macro"),
    ("shared-constructors", "error", SHARED % "\n__shared__ S s = S();", "initialization"),
]


def edits_of(conversion, rule):
    return [edit for edit in conversion.main.edits if edit.rule == rule]


@pytest.mark.parametrize(("rule", "before", "after"), CHANGES)
def test_changes(port, rule, before, after):
    conversion = port(before + "\n")
    assert after in conversion.main.converted
    assert edits_of(conversion, rule)
    again = port(conversion.main.converted, name="again.hip")
    assert again.main.converted == conversion.main.converted


@pytest.mark.parametrize(("rule", "text"), LOOK_ALIKES)
def test_look_alikes_stay(port, rule, text):
    conversion = port(text + "\n")
    assert not edits_of(conversion, rule)
    assert not [found for found in conversion.findings if found.rule == rule]


@pytest.mark.parametrize(("rule", "severity", "text", "words"), FINDINGS)
def test_what_cannot_be_kept_is_reported(port, rule, severity, text, words):
    (finding,) = [found for found in port(text + "\n").findings if found.rule == rule]
    assert (finding.line, finding.severity) == (2, severity)
    assert words in finding.message


def test_the_reference_architecture_chooses_the_branch(port):
    conversion = port("#if __CUDA_ARCH__ >= 900\n#endif\n", reference_arch="sm_90")
    assert "#if CUDA_COMPAT_ARCH_OF(900) >= 900" in conversion.main.converted
    assert not conversion.findings


def test_whole_indices_convert_as_in_cuda(port, compile_port):
    text = """
    __device__ char pick(uint3); __device__ long pick(dim3); __device__ void take(const uint3&);
    __global__ void k() {
      uint3 a = threadIdx, b = blockDim;
      dim3 c = blockIdx, d(gridDim);
      auto e = threadIdx;
      take(blockIdx), take(gridDim), take(e);
      static_assert(sizeof(pick(threadIdx)) == 1 && sizeof(pick(blockDim)) == 8);
    }
    """
    compile_port(port(text))


VECTOR_CODE = """
struct Body { float4 place; int id; };
struct Size { int width; float weight; };
void take(float4), shape(dim3), cell(const uint3&);
__global__ void k() {}
constexpr Body bodies[] = {1, 2, 3, 4, 5, {{.z = 6}, 7}, 8}; // !
static_assert(bodies[0].place.w == 4 && bodies[0].id == 5 && bodies[1].place.z == 6);
static_assert(bodies[1].place.x == 0 && bodies[2].place.x == 8 && bodies[2].place.y == 0);
void f(int n, Size size, uint3 u, dim3 d, float4 v) {
  take({n, 2}); // !
  v = {size.width}; // !
  float1 one = {size.weight}; // !
  int2 pairs[] = {size.weight, n}; // !
  dim3 grid = {size.width, 1}; // !
  shape({n, 1}); // !
  shape(u); // !
  cell(d); // !
  k<<<u, 1>>>(); // !
  float4 copy = {v}, whole = {n, n, size.width, 1};
  Body body = {v, 1};
}
"""


def test_vectors_initialise_and_convert_as_in_cuda(port, compile_port):
    conversion = port(VECTOR_CODE)
    assert conversion.findings == ()
    assert conversion.main.converted.endswith("".join(VECTOR_CODE.splitlines(True)[-3:]))
    compile_port(conversion)


def test_the_same_vector_code_gets_findings_as_hip(port):
    findings = port(f"#include <hip/hip_runtime.h>{VECTOR_CODE}", "a.hip", thorough=True).findings
    marked = {n for n, line in enumerate(VECTOR_CODE.splitlines(), 1) if line.endswith("// !")}
    assert {found.line for found in findings if found.severity == "error"} == marked
