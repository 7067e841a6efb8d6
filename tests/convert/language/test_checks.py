"""Checks on CUDA and on anybody's HIP. A line that ends in `// !` must get the rule's finding."""

import json
import re
from pathlib import Path

import pytest

from workbench.convert import convert
from workbench.convert.language.damage import may_not_parse
from workbench.convert.language.library_facts import ENUMERATIONS
from workbench.convert.names import cuda_names
from workbench.convert.unit import Unit
from workbench.libraries.support import INCLUDE_DIR
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.targets import get_target
from workbench.toolchain.passes import run_pass

CASES = Path(__file__).parents[2] / "cases"
HIP = "#include <hip/hip_runtime.h>\n"

IN_HIP = {
    "inline-assembly": r"""
#define OP "bfe.u32"
__device__ void f(int x) {
  asm("mov.u32 %0, %%laneid;" : "=r"(x)); // !
  asm volatile("{ .reg .pred p;\n\t" "@p shfl.sync.idx.b32 %0, %0, 0, 31, -1; }" : "+r"(x)); // !
  __asm__(OP " %0, %0, 1, 2;" : "+r"(x)); // !
  asm("v_add_u32 %0, %0, 1" : "+v"(x)); // !
  asm volatile("" ::: "memory");
#ifdef __gfx942__
  asm("s_nop 0");
#endif
#ifdef __CUDA_ARCH__
  asm("membar.gl;");
#endif
}
void g() { asm volatile("rep; nop"); }
""",
    "overload-resolution": """
float4 operator*(float4 v, float s) { return make_float4(v.x * s, v.y, v.z, v.w); }
int2 operator+(int2 v, int s) { return make_int2(v.x + s, v.y + s); }
__host__ __device__ void operator+=(float3& a, float3 b) {}
__device__ float atomicMax(float* a, float b) { return b; } // !
__device__ int width(unsigned) { return 32; }
__device__ int width(unsigned long long) { return 64; }
template <class T> __device__ int size(T) { return sizeof(T); }
__global__ void k(int* out, int n) {
  out[0] = width(__activemask()); // !
  out[1] = size(__activemask()); // !
  out[2] = width(1u) + size(n) + min(n, 3) + sqrtf(n);
  out[3] = min(n, threadIdx.x); // !
}
void f(float4 v, float3 w, int2 p, float x, size_t big) {
  v = v * 2.f;
  v = v * 2; // !
  p = p + 'a';
  w += w; // !
  x = max(x, 0.25f); // !
  big = min(big, big); // !
  hipFree(&v);
}
""",
    "library-calls": """
#include <hipblas/hipblas.h>
#define CUDA_API_PER_THREAD_DEFAULT_STREAM // !
int pick(hipblasOperation_t op, hipblasFillMode_t fill, int flag, const int* table) {
  auto a = static_cast<hipblasOperation_t>(flag); // !
  auto b = (hipblasSideMode_t)1; // !
  auto c = hipblasOperation_t(flag ? HIPBLAS_OP_T : HIPBLAS_OP_N);
  auto d = (hipblasOperation_t)(111 + flag);
  if (op == HIPBLAS_OP_N && sizeof(hipblasOperation_t) > 1) return 0;
  if (op) return 1; // !
  return table[fill]; // !
}
unsigned low(hipTextureObject_t texture) { return texture & 0xffff; } // !
void work(float* x) {
  hipblasHandle_t blas;
  hipsparseHandle_t sparse;
  hipfftHandle plan = -1; // !
  hipblasDatatype_t type; // !
  hipStream_t stream;
  hipblasCreate(&blas);
  hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  fill<<<1, 64, 0, stream>>>(x);
  hipblasSscal(blas, 1, x, x, 1); // !
  hipStreamSynchronize(stream);
  hipblasSscal(blas, 1, x, x, 1);
  hipblasSscal(sparse, 1, x, x, 1); // !
  hipblasGemmEx(blas, x, HIP_R_32F, 1, HIP_R_32F, HIPBLAS_GEMM_DEFAULT); // !
  hipblasGemmEx(blas, x, HIP_R_32F, 1, HIPBLAS_COMPUTE_32F, HIPBLAS_GEMM_DEFAULT);
  hiprandCreateGenerator(&generator, HIPRAND_RNG_PSEUDO_DEFAULT); // !
}
""",
    "shared-memory-limit": """
struct Big { double values[1024]; };
constexpr int kTile = 128;
__global__ void fits() { __shared__ float a[kTile][kTile]; }
__global__ void tiles() {
  __shared__ float a[kTile][kTile / 2];
  __shared__ Big b[5]; // !
}
void f() {
  size_t bytes = 4 * sizeof(float4);
  fits<<<1, 64, 0>>>();
  fits<<<1, 64, bytes>>>(); // !
  hipLaunchKernelGGL(other, 1, 64, 65 * 1024, 0); // !
  hipLaunchKernelGGL(other, 1, 64, 64 * 1024, 0);
}
""",
    "compute-capability": """
void f(hipDeviceProp_t prop, Version own) {
  printf("%d.%d", prop.major, prop.minor);
  std::cout << "version " << prop.major;
  if (prop.major < 6 || (prop.major * 10 + prop.minor) >= 70) return;
  if (prop.major > 6 || (prop.major == 6 && prop.minor >= 1)) return;
  if (own.major == 8) return;

  if (prop.major == 8) return; // !

  if (prop.major >= 9) return; // !
  int version = prop.major * 10 + prop.minor, major;
  cores(version); // !
  hipDeviceGetAttribute(&major, hipDeviceAttributeComputeCapabilityMajor, 0);
  switch (major) {} // !
}
""",
    "texture-support": """
__global__ void k(hipTextureObject_t t, float* out, Image image) {
  out[0] = tex1Dfetch<float>(t, 0); // !
  out[1] = image.tex2D(1, 2);
#if !__HIP_NO_IMAGE_SUPPORT
  out[2] = tex2D<float>(t, 0, 0);
#endif
}
""",
    "target-features": """
__global__ void child() {}
__global__ void parent() {
  child<<<1, 64>>>(); // !
  __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c); // !
  __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, c, 0, 0, 0);
}
void host() { child<<<1, 64>>>(); }
""",
    "cutlass-name": """
__global__ void cutlass_gemm() {} // !
namespace my_cutlass { __global__ void gemm() {} } // !
__global__ void typed(cutlass::half_t* p) {} // !
__global__ void Cutlass(int cutlass) {}
__device__ void cutlass_helper() {}
""",
    "cuda-leftovers": """
#include <cuda_fp16.h> // !
#define cudaFree hipFree
void f() {
  cudaDeviceSynchronize(); // !
  cudaFree(0);
#ifdef __NVCC__
  cudaDeviceReset();
#endif
}
""",
    "version-macros": """
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600 // !
#endif
#if defined(__CUDACC__) || defined(__HIPCC__)
#endif
""",
    "token-pasting": "#define GPU(name) cuda##name\nauto f = GPU(Free); // !\n",
    "spaced-chevrons": "void f() { k << <1, 64 >> > (); } // !\n",
    "launch-bounds": "void __launch_bounds__(64, 16) k(); // !\nvoid __launch_bounds__(64, 4) j();",
    "implicit-includes": "__global__ void k() {}\nvoid f(char* p) { memset(p, 0, 1); } // !\n",
}


@pytest.mark.parametrize("rule", IN_HIP)
def test_findings_in_hip(port, rule):
    text = HIP + IN_HIP[rule]
    findings = port(text, name="a.hip", thorough=True).findings
    marked = {n for n, line in enumerate(text.splitlines(), 1) if line.endswith("// !")}
    assert {found.line for found in findings if found.rule == rule} == marked


def test_the_trees_of_cuda_and_of_its_port_are_compared(port):
    text = (
        "template <class V> V operator+(V a, V b) { return a; }\n"
        "float f(float2 v, float x) {\n"
        "  cudaFree(0); v = v + v;\n"
        "  return max(x, 0.5f);\n"
        "}\n"
    )
    (finding,) = [f for f in port(text).findings if f.rule == "overload-resolution"]
    assert (finding.line, finding.column) == (3, 20)
    assert "the operator+ on line 1 in CUDA, but HIP's own operator+" in finding.message


def test_ptx_is_reported_when_its_rule_is_off(port):
    text = '__device__ void f() { asm("membar.gl;"); }\n'
    assert not port(text).findings
    (finding,) = port(text, disable=("inline-ptx",)).findings
    assert (finding.rule, finding.severity) == ("inline-assembly", "error")
    assert "membar.gl" in finding.message
    assert "__threadfence" in finding.message


@pytest.mark.parametrize(
    ("case", "rule", "lines", "fine_on"),
    [
        ("shared_over_64k", "shared-memory-limit", {20, 21}, "gfx950"),
        ("texture_object", "texture-support", {7}, "gfx90a"),
        ("compute_capability_table", "compute-capability", {17}, None),
    ],
)
def test_limits_of_targets(case, rule, lines, fine_on):
    def findings(*arch):
        conversion = convert(CASES / f"report/{case}.cu", Settings(arch=arch))
        return [found for found in conversion.findings if found.rule == rule]

    found = findings("gfx942", fine_on or "gfx942")
    assert {finding.line for finding in found} == lines
    assert all(" on gfx942" in f" {finding.message}" for finding in found)
    assert not fine_on or not findings(fine_on)


def test_the_enumerations_have_the_values_that_findings_state(tmp_path):
    headers = ("hipblas/hipblas", "rocblas/rocblas", "hipsolver/hipsolver", "hiprand/hiprand")
    lines = [f"#include <{header}.h>" for header in headers]
    for name, facts in ENUMERATIONS.items():
        lines.append(f"static_assert({name}({facts.member}) == {facts.value});")
    source = tmp_path / "facts.cpp"
    source.write_text("\n".join(lines))
    assert run_pass(source, get_target("gfx942"), "plain", ["-c"], Settings()).output.exists()


def test_cudas_numbers_are_those_of_its_headers(tmp_path):
    """The toolchain has no headers of cuFFT, cuSOLVER and cuSPARSE."""
    headers = ("cublas_v2.h", "curand.h", "cub/version.cuh")
    lines = [f"#include <{header}>" for header in headers]
    lines += (
        f'#include "{INCLUDE_DIR}/cuda_compat/{name}.h"' for name in ("versions", "enum_values")
    )
    versions = (INCLUDE_DIR / "cuda_compat/versions.h").read_text()
    claims = [
        f"{x} == CUDA_COMPAT_{x}" for x in re.findall(r"COMPAT_((?:CUB|CURAND)\w+)", versions)
    ]
    cuda = {hip: name for name, hip in reversed(cuda_names().items())}
    for facts in ENUMERATIONS.values():
        if facts.member.lower().startswith(("hipblas", "hiprand", "hipdevice")):
            claims.append(f"{cuda[facts.member]} == {facts.cuda_value}")
    rocm = {
        "fill": ("FILL_MODE_LOWER", 122),
        "operation": ("OP_C", 113),
        "side": ("SIDE_RIGHT", 142),
    }
    for kind, (name, value) in rocm.items():
        claims.append(f"cuda_compat::blas_{kind}::to_rocm(CUBLAS_{name}) == {value}")
    source = tmp_path / "facts.cu"
    source.write_text("\n".join([*lines, *(f"static_assert({claim});" for claim in claims)]))
    assert len(claims) > 15
    run_pass(source, get_target("sm_80"), "host", ["-fsyntax-only"], Settings())


def test_sarif(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my port.hip").write_text(HIP + '__device__ void f() { asm("trap;"); }\n')
    result = cli("check", "my port.hip", "--sarif")
    log = json.loads(result.stdout)
    (run,) = log["runs"]
    (found,) = run["results"]
    assert (result.returncode, log["version"], found["level"]) == (1, "2.1.0", "error")
    assert run["tool"]["driver"]["rules"][found["ruleIndex"]]["id"] == "inline-assembly"
    assert found["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20port.hip", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 2, "startColumn": 23},
    }


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("\n__global__ void k(int* p) { int x = 1\n  p[0] = x }\nint y\n", [2]),
        ("#include <not_installed.h>\nvoid f() { Grid<int>* g = (Cell*)0; }\n", []),
        ("void f() { Cell c; }\n", []),
    ],
)
def test_a_file_that_does_not_parse_says_so_once(port, text, lines):
    findings = port(text, thorough=True).findings
    assert [found.line for found in findings if found.rule == "syntax-errors"] == lines


@pytest.mark.parametrize(
    "text",
    [
        "void f(int* p) {\n  cudaFree(p)\n  g(p);\n}\n",
        "void f(int a) {\n  int b = a\n  a = b;\n}\n",
        "__global__ void k(int* p) {\n  *p = 1 }\n",
        "void f() {\n  int a = ;\n}\n",
        "#include <not_installed.h>\n__global__ void k(Cell* p) {\n",
        "int a;\n/* cudaFree(p);\n",
        "int a;\n#ifdef A\n",
    ],
)
def test_a_plain_conversion_says_so_too(port, text):
    findings = port(text).findings
    assert [found.line for found in findings if found.rule == "syntax-errors"] == [2]


def test_sound_code_shows_no_sign_of_damage():
    for path in CASES.glob("port/*.cu"):
        unit = Unit(find_sources(path, None, Settings(), None), Settings())
        assert not may_not_parse(unit), path
