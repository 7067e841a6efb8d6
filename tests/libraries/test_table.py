import pytest

from workbench.libraries.table import (
    LIBRARIES,
    hip_libraries,
    is_gpu_call,
    is_gpu_link,
    library_of_name,
)
from workbench.toolchain.locate import find_toolchain


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("cublasSgemm", "cuBLAS"),
        ("cublasLtMatmul", "cuBLASLt"),
        ("cusparseLtInit", "cuSPARSELt"),
        ("CUSPARSE_STATUS_SUCCESS", "cuSPARSE"),
        ("curand_uniform", "cuRAND"),
        ("cudaMalloc", "runtime"),
        ("cuMemAlloc", "driver"),
        ("cuFileRead", "cuFile"),
        ("thrust::sort", "Thrust"),
        *((name, None) for name in ("cube", "cursor", "cuteness", "CUSTOM", "nvme_read")),
    ],
)
def test_names_belong_to_one_library(name, library):
    found = library_of_name(name)
    assert (found and found.name) == library


def test_only_whole_names_are_the_gpus_libraries():
    ours = ["cudart_static", "rocblas", "cudnn", "nppicc", "cufft_static_nocallback"]
    users = ["rocksdb", "curl", "cups", "hiredis", "nvme", "cudart_helpers", "hipster"]
    assert list(filter(is_gpu_link, [*ours, *users])) == ours
    assert hip_libraries(["cublas", *users, "cudadevrt"]) == ["hipblas", *users]
    assert not any(map(is_gpu_call, ["rocksdb_open", "curl_easy_init", "cu_mine"]))
    assert all(map(is_gpu_call, ["rocblas_sgemm", "__cudaPopCallConfiguration", "hipFree"]))


def test_cmake_targets_are_those_of_rocms_packages():
    packages = find_toolchain().rocm.library_dir / "cmake"
    checked = 0
    for package, target in (pair for library in LIBRARIES for pair in library.cmake.values()):
        if texts := [path.read_text() for path in packages.glob(f"{package}/*.cmake")]:
            assert f"add_library({target} " in "".join(texts)
            checked += 1
    assert checked > 5
