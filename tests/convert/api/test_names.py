"""The name tables, and the rules api-names, missing-api, status-cases and cub-and-thrust."""

import re

import pytest

from workbench.convert.names import cuda_names, read_table
from workbench.convert.names.derive import ROCM_HEADERS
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
    others = ROCM_HEADERS.replace("hip/hip_fp6.h", "")  # It clashes with hip_fp4.h.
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


@pytest.mark.parametrize(
    ("source", "converted"),
    [
        ("cudaDeviceProp p;", "hipDeviceProp_t p;"),
        ("auto e = cuMemAlloc(&p, 1) == CUDA_SUCCESS;", "auto e = hipMalloc(&p, 1) == hipSuccess;"),
        ("auto e = cuLaunchKernel(f);", "auto e = hipModuleLaunchKernel(f);"),
        ("auto e = cublasSgemm_v2(h, CUBLAS_OP_N);", "auto e = hipblasSgemm(h, HIPBLAS_OP_N);"),
        ("curandState s; float x = curand(&s);", "hiprandState s; float x = hiprand(&s);"),
        ("auto e = cufftExecC2C(p, CUFFT_INVERSE);", "auto e = hipfftExecC2C(p, HIPFFT_BACKWARD);"),
        ("auto e = cusparseScsrmv(h);", "auto e = hipsparseScsrmv(h);"),
        (
            "int e = cufftGetProperty(PATCH_LEVEL, p);",
            "int e = hipfftGetProperty(HIPFFT_PATCH_LEVEL, p);",
        ),
        ("int version = PATCH_LEVEL;", "int version = PATCH_LEVEL;"),
        ("cusolverDnHandle_t h;", "hipsolverDnHandle_t h;"),
        ("auto e = nvrtcGetPTX(p, s);", "auto e = hiprtcGetCode(p, s);"),
        ('int n = nvtxRangePushA("a");', 'int n = roctxRangePushA("a");'),
        (
            "ncclComm_t c; auto e = cudaProfilerStart();",
            "ncclComm_t c; auto e = hipProfilerStart();",
        ),
        ('int n = nvtxRangePush("a");', 'int n = roctxRangePushA("a");'),
        ("struct cudaGraphicsResource *r;", "hipGraphicsResource *r;"),
        ("struct cudaFuncAttributes a;", "struct hipFuncAttributes a;"),
        ("void CUDART_CB f(void *);", "void f(void *);"),
        ("auto x = pool->cudaMalloc(1);", "auto x = pool->cudaMalloc(1);"),
        (
            "using namespace cub; namespace c = cub;",
            "using namespace hipcub; namespace c = hipcub;",
        ),
        ("::cub::Sum s;", "::hipcub::Sum s;"),
        ("auto p = thrust::system::cuda::par;", "auto p = thrust::system::hip::par;"),
        ("int cub, cuda; int x = cub + own::cub::y;", "int cub, cuda; int x = cub + own::cub::y;"),
        ("namespace cub { int x; } int y = cub::x;", "namespace cub { int x; } int y = cub::x;"),
    ],
)
def test_names(port, source, converted):
    conversion = port(source)
    assert conversion.main.converted.splitlines()[-1] == converted
    assert conversion.findings == ()


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("cudnnHandle_t h;", "MIOpen"),
        ("auto e = nppiFilterBox_8u_C1R();", "RPP"),
        ("CUtensorMap map;", "no TMA"),
        ("auto a = cudaLaunchAttributeClusterDimension;", "no thread block clusters"),
        ("#define OPEN cudnnCreate(&h)\nauto e = OPEN;", "MIOpen"),
        ("#include <cublas.h>\nauto x = cublasSdot(1, a, 1, b, 1);", "cublas_v2.h"),
        ("auto e = CUFFT_MISSING_DEPENDENCY;", "no counterpart"),
        ("auto e = LIB_FORMAT_CUFFT;", "no counterpart"),
        ("cub::NoSuchThing x;", "hipCUB has no NoSuchThing"),
    ],
)
def test_what_has_no_counterpart_is_an_error_with_the_alternative(port, source, advice):
    (finding,) = port(source).findings
    assert (finding.line, finding.severity) == (1, "error") and advice in finding.message


@pytest.mark.parametrize(
    "source",
    [
        "#ifdef USE_CUDNN\ncudnnHandle_t h;\n#endif",
        "#if CUDART_VERSION < 9000\nCUtensorMap map;\n#endif",
        "#define UNUSED cudnnCreate(&h)",
        "void cudnnCheck(int); void f() { cudnnCheck(1); }",
        "int cute = 1;",
        "enum { CUBLAS_MINE, CUFFT_MINE }; int a = CUBLAS_MINE + CUFFT_MINE + CUDA_NUM_THREADS;",
        "#ifdef CUSPARSE_NEWER\nint a = CUSPARSE_NEWER;\n#endif",
        "#define ID(name) constexpr int name = 1;\nID(CURAND_MINE)\nint a = CURAND_MINE;",
    ],
)
def test_dead_code_and_own_names_are_not_reported(port, source):
    assert port(source).findings == ()


def test_a_macro_that_touches_a_string_is_set_apart(port):
    converted = port('#define END "x"\nextern "C"__global__ void k() { f("a"END); }').main.converted
    assert 'extern "C" __global__ void k() { f("a" END); }' in converted


def test_a_call_that_nothing_declares_is_a_warning(port):
    (finding,) = port("auto a = cudaFromTheFuture(), b = cudaFromTheFuture();").findings
    assert finding.severity == "warning" and "cudaFromTheFuture" in finding.message


@pytest.mark.parametrize(
    "use", ["CUSPARSE_SPMV_BSR_ALG1", "cudaErrorLater", "CU_DEVICE_LATER", "cusolverDnLater()"]
)
def test_the_names_of_a_later_cuda_are_warnings(port, use):
    (finding,) = port(f"void f() {{ g({use}); }}").findings
    assert finding.severity == "warning" and use.strip("()") in finding.message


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


def test_what_is_new_in_cuda_13_is_known_to_have_no_counterpart(port):
    findings = port("void f(void* p) { cudaMemPrefetchBatchAsync(p); }").findings
    (found,) = (finding for finding in findings if finding.rule == "missing-api")
    assert (found.severity, "has no counterpart" in found.message) == ("error", True)
