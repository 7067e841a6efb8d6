"""The name tables, and the rules api-names, missing-api, status-cases and cub-and-thrust."""

import re

from workbench.convert.names import cuda_names, read_table
from workbench.convert.names.derive import SPELLINGS
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.passes import run_pass


def test_every_rocm_name_in_the_tables_exists(tmp_path):
    names = {*cuda_names().values(), *read_table("rocblas.txt").values()} - {"int"}
    for header in (find_toolchain().rocm.include_dir / "hipcub").rglob("*.hpp"):
        names -= set(re.findall(r"#\s*define (\w+)", header.read_text()))
    assert len(names) > 4000
    fp6 = {name for name in names if re.search("fp6|HIP_E[23]M[23]", name)}
    others = SPELLINGS["rocm_headers"].replace("hip/hip_fp6.h", "")  # It clashes with hip_fp4.h.
    for headers, group in ((others, names - fp6), ("hip/hip_runtime.h hip/hip_fp6.h", fp6)):
        lines = [f"#include <{header}>" for header in headers.split()]
        lines += (f"#ifndef {x}\nnamespace test {{ using ::{x}; }}\n#endif" for x in sorted(group))
        source = tmp_path / "names.hip"
        source.write_text("\n".join(lines))
        run_pass(source, get_target("gfx90a"), "host", ["-fsyntax-only", "-w"], Settings())


def test_the_tables_hold_the_exceptions():
    tables = cuda_names() | read_table("missing.txt")
    assert read_table("exceptions.txt").items() <= tables.items()
    assert read_table("rocblas_exceptions.txt").items() <= read_table("rocblas.txt").items()


def test_no_result_of_a_rename_is_renamed_again():
    assert not cuda_names().keys() & set(cuda_names().values())


RENAMES = {
    "cudaDeviceProp": "hipDeviceProp_t",
    "cuLaunchKernel": "hipModuleLaunchKernel",
    "cublasSgemm_v2": "hipblasSgemm",
    "curandState": "hiprandState",
    "curand": "hiprand",
    "cusparseScsrmv": "hipsparseScsrmv",
    "cusolverDnHandle_t": "hipsolverDnHandle_t",
    "nvrtcGetPTX": "hiprtcGetCode",
    "nvtxRangePushA": "roctxRangePushA",
    "ncclComm_t": "ncclComm_t",
    "cudaProfilerStart": "hipProfilerStart",
    "cufftGetProperty(PATCH_LEVEL)": "hipfftGetProperty(HIPFFT_PATCH_LEVEL)",
    "pool->cudaMalloc": "pool->cudaMalloc",
    "thrust::system::cuda::par": "thrust::system::hip::par",
    "own::cub::y": "own::cub::y",
}
NO_COUNTERPART = {
    "cudnnHandle_t": ("error", "MIOpen"),
    "nppiFilterBox_8u_C1R()": ("error", "RPP"),
    "CUFFT_MISSING_DEPENDENCY": ("error", "no counterpart"),
    "LIB_FORMAT_CUFFT": ("error", "no counterpart"),
    "CUSPARSE_SPMV_BSR_ALG1": ("warning", "neither in CUDA"),
    "cudaErrorLater": ("warning", "neither in CUDA"),
    "CU_DEVICE_LATER": ("warning", "neither in CUDA"),
    "cusolverDnLater()": ("warning", "neither in CUDA"),
}


def test_each_library_is_renamed_also_where_nothing_is_compiled(port):
    converted = port(
        "#if 0\n" + "".join(f"{name};\n" for name in RENAMES) + "#endif"
    ).main.converted
    assert converted.splitlines()[2:-1] == [f"{name};" for name in RENAMES.values()]


def test_what_has_no_counterpart_is_reported_with_the_alternative(port):
    text = "".join(f"void f{n}() {{ (void){use}; }}\n" for n, use in enumerate(NO_COUNTERPART))
    findings = [found for found in port(text).findings if found.rule == "missing-api"]
    assert len(findings) == len(NO_COUNTERPART)
    for found, (severity, advice) in zip(findings, NO_COUNTERPART.values(), strict=True):
        assert found.severity == severity and advice in found.message


def test_constants_that_a_macro_or_an_option_may_declare_are_not_reported(port):
    text = (
        "#ifdef CUSPARSE_NEWER\nint a = CUSPARSE_NEWER;\n#endif\n"
        "#define ID(name) constexpr int name = 1;\nID(CURAND_MINE)\nint b = CURAND_MINE;"
    )
    assert port(text).findings == ()


def test_a_macro_that_touches_a_string_is_set_apart(port):
    converted = port('#define END "x"\nextern "C"__global__ void k() { f("a"END); }').main.converted
    assert 'extern "C" __global__ void k() { f("a" END); }' in converted


def test_switches_over_all_statuses_compile(port, compile_port):
    text = """
        #include <cufft.h>
        #include <cusolverDn.h>
        int f(cufftResult fft, cusolverStatus_t solver) {
          switch (fft) { case CUFFT_LICENSE_ERROR: case CUFFT_SUCCESS: return 1; default: break; }
          switch (fft) { case CUFFT_MISSING_DEPENDENCY: return 4; default: break; }
          switch (solver) {
            case CUSOLVER_STATUS_OF_A_LATER_CUDA: return 5;
            case CUSOLVER_STATUS_IRS_INTERNAL_ERROR: return 2;
            case CUSOLVER_STATUS_INTERNAL_ERROR: return 3;
            default: return fft == CUFFT_LICENSE_ERROR;
          }
        }"""
    conversion = port(text)
    assert "case HIPFFT_SUCCESS: return 1" in conversion.main.converted
    assert "case HIPSOLVER_STATUS_INTERNAL_ERROR: return 3" in conversion.main.converted
    assert conversion.findings == ()
    assert all("always false" in warning.message for warning in compile_port(conversion))


def test_what_macros_hide_from_the_rules_compiles(port, compile_port):
    conversion = port(r"""
        #include <cstdio>
        #include <cooperative_groups.h>
        constexpr auto relaxed = cuda::memory_order_relaxed;
        #include <cuda/atomic>
        #include <cufft.h>
        #define CASE(status) case status: return #status
        const char* name(cufftResult fft) {
          switch (fft) { CASE(CUFFT_SUCCESS); CASE(CUFFT_LICENSE_ERROR); default: return "?"; }
        }
        #define WRAP(f) __device__ unsigned wrapped(unsigned a) { return ::f(a, 1); }
        WRAP(umax)
        #define DECLARE template <class T> __device__ T cast(int)
        DECLARE;
        #define SPECIALISE(T) template <> __host__ __device__ T cast<T>(int i) { return i; }
        SPECIALISE(short)
        #define SHOW(x) std::printf("%d", x)
        __global__ void k() { SHOW(wrapped(cast<short>(1))); }""")
    assert "CASE(HIPFFT_SUCCESS);" in conversion.main.converted
    assert conversion.findings == ()
    compile_port(conversion)


def test_what_is_new_in_cuda_13_is_known_to_have_no_counterpart(port):
    findings = port("void f(void* p) { cudaMemPrefetchBatchAsync(p); }").findings
    (found,) = (finding for finding in findings if finding.rule == "missing-api")
    assert (found.severity, "has no counterpart" in found.message) == ("error", True)
