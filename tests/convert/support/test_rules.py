"""Which support headers a port gets, and which calls go to them."""

import pytest

from workbench import api
from workbench.convert import write_conversion
from workbench.findings import has_errors
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.passes import run_pass

HALF = "#include <cuda_fp16.h>\n"


def included(conversion):
    lines = conversion.main.converted.splitlines()
    return [line.split("/")[1].rstrip('"') for line in lines if '"cuda_compat/' in line]


def kernel(body, before=""):
    return f"{before}__global__ void k(unsigned* u, float* f) {{ {body} }}\n"


def reported(conversion):
    return [(found.rule, found.severity, found.line) for found in conversion.findings]


@pytest.mark.parametrize(
    ("source", "header"),
    [
        (kernel("*u = __vaddus4(u[1], u[2]);"), "packed_integers.h"),
        (kernel("*f = ::__fadd_rd(f[1], f[2]);"), "rounding.h"),
        (kernel("*f = LOAD(f);", "#define LOAD __ldcs\n"), "cache_hints.h"),
        (kernel("atomicAdd_block(u, 1);"), "atomics.h"),
        (kernel("atomicOr((long long*)u, 1ll);"), "atomics.h"),
        (kernel("atomicAdd((half*)f, half(1));", HALF), "half_atomics.h"),
        (
            HALF + "template <class T> __device__ void g(T* p, half x) { atomicAdd(p, x); }",
            "half_atomics.h",
        ),
        (kernel("if (umin(*u, 3)) __trap();"), "device_builtins.h"),
        ("#include <cuda_pipeline.h>\n", "device_builtins.h"),
        ("#include <cuda_fp8.h>\n", "fp8.h"),
        ("__nv_fp8_e4m3 weight;\n", "fp8.h"),
        ("#include <cuda/std/limits>\n", "libcudacxx_std.h"),
        ("#include <thrust/functional.h>\ncuda::maximum<> larger;\n", "libcudacxx_std.h"),
        (
            "#include <cuda/atomic>\ncuda::std::size_t n;\ncuda::atomic<int> a;\n",
            "libcudacxx_atomic.h",
        ),
    ],
)
def test_a_file_gets_the_one_header_that_it_needs(port, source, header):
    conversion = port(source)
    assert included(conversion) == [header]
    assert f"cuda_compat/{header}" in conversion.support_headers
    assert not [found for found in conversion.findings if found.severity == "error"]


@pytest.mark.parametrize(
    "source",
    [
        kernel('printf("__trap"); // __dp4a(a, b, c)\n'),
        kernel("atomicAdd(f, __half2float(half(1)));", HALF),
        kernel("int half = 2; atomicAdd(u, half); atomicOr((unsigned long long*)u, 1);"),
        kernel("unsigned umax = 3; *u = umax;"),
        kernel("*f = __ldcs(f);", "#define __ldcs(p) (*(p))\n"),
        kernel("*u = m::umin(1, 2);", "namespace m { __device__ int umin(int, int); }\n"),
        kernel(
            "*f = S().__fmul_rn(1, 2);", "struct S { __device__ float __fmul_rn(int, int); };\n"
        ),
        kernel("*u += __popc(u[1]); *f = __fdiv_rn(f[1], f[2]);"),
        "namespace cuda { struct atomic {}; }\ncuda::atomic mine;\n",
        "void f() { cv::cuda::minimum(); }\n",
        "#ifdef __trap\n#endif\n",
    ],
)
def test_look_alikes_stay_plain_hip(port, source):
    conversion = port(source)
    assert not conversion.support_headers
    assert conversion.main.converted.endswith(source.removeprefix(HALF))


def test_the_programs_own_definitions_win_and_do_not_clash(port, tmp_path):
    own = """
#ifdef __HIP__
__device__ int __dp4a(int, int, int) { return 123456; }
static __device__ half atomicAdd(half* p, half x) { return *p; }
#endif
"""
    body = "*u = __dp4a(1, 2, 3); u[1] = __vadd2(u[2], 1); atomicAdd((half*)f, half(1));"
    conversion = port(kernel(body, HALF + own))
    assert included(conversion) == ["half_atomics.h", "packed_integers.h"]
    write_conversion(conversion, output := tmp_path / "out/a.hip")
    code = run_pass(output, get_target("gfx942"), "device", ["-S", "-emit-llvm"], Settings())
    assert "store i32 123456" in code.output.read_text()
    assert "cmpxchg" not in code.output.read_text()


def test_a_header_that_plain_cxx_reads_includes_it_only_for_the_device(port):
    header = "int n;\n#ifdef __CUDACC__\n__device__ inline void stop() { __trap(); }\n#endif\n"
    converted = port('#include "both.h"\n', files={"both.h": header}).files[1].converted
    assert '#ifdef __HIPCC__\n#include "cuda_compat/device_builtins.h"' in converted


def test_plain_cxx_can_read_a_header_whose_macros_name_device_functions(port, tmp_path):
    header = (
        "#define SHUFFLE(x) __shfl_sync(~0u, x, 0)\n"
        "#define OLD_VOTE(x) __ballot(x)\n"
        "#define SUM(x) __reduce_add_sync(~0u, __fadd_rd(x, 1)) + __vaddus4(x, 1)\n"
        "#define STOP __trap()\n"
        '#define LANE(x) asm("mov.u32 %0, %%laneid;" : "=r"(x))\n'
    )
    body = "int x = *u; LANE(x); *u = SHUFFLE(x) + OLD_VOTE(x) + SUM(x); STOP;"
    source = f'#include "both.h"\n__global__ void k(int* u) {{ {body} }}\n'
    write_conversion(port(source, files={"both.h": header}), tmp_path / "out/a.hip")
    assert "cuda_compat/warp.h" in (tmp_path / "out/both.h").read_text()
    (plain := tmp_path / "out/plain.cpp").write_text('#include "both.h"\nint host_only;\n')
    code = run_pass(plain, get_target("gfx942"), "plain", ["-S"], Settings())
    assert "host_only" in code.output.read_text()


def test_integers_become_halves_on_the_host_and_bfloat16_needs_no_type_name(tmp_path):
    (source := tmp_path / "a.cu").write_text("""
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        __global__ void k(float* out) {
          auto pair = __floats2bfloat162_rn(1, 2);
          *out = __high2float(__hgt2(pair, pair)) + __half2float(__uint2half_rn(2051));
        }
        int main() {
          float* out;
          cudaMallocManaged(&out, sizeof *out);
          k<<<1, 1>>>(out);
          cudaDeviceSynchronize();
          return *out != 2052 || __half2float(__ll2half_rn(2051)) != 2052;
        }""")
    report = api.verify(source, runner="sim")
    assert report.ok and not has_errors(report.findings), report


def test_bfloat16s_header_brings_half_along(port):
    assert "hip/hip_fp16.h" in port("#include <cuda_bf16.h>\n__half x;\n").main.converted


def test_the_rest_of_libcudacxx_is_an_error(port):
    conversion = port("#include <cuda/atomic>\n#include <cuda/semaphore>\ncuda::stream_ref s;\n")
    assert reported(conversion) == [("missing-header", "error", 2), ("libcudacxx", "error", 3)]
