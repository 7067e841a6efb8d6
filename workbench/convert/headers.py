"""CUDA's headers, and what takes their place."""

import re

HIP_RUNTIME = "hip/hip_runtime.h"

_SAME_AS_RUNTIME = """
    cuda.h cuda_runtime.h builtin_types.h common_functions.h device_atomic_functions.h
    device_double_functions.h device_functions.h device_launch_parameters.h device_types.h
    driver_functions.h math_functions.h vector_functions.h cuda_device_runtime_api.h
    sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h
    sm_32_intrinsics.h sm_35_atomic_functions.h sm_35_intrinsics.h sm_60_atomic_functions.h
    sm_61_intrinsics.h surface_functions.h surface_indirect_functions.h cuda_surface_types.h
    texture_fetch_functions.h texture_indirect_functions.h host_config.h crt/host_config.h
    crt/math_functions.h crt/device_functions.h crt/common_functions.h
"""

HIP_HEADERS: dict[str, str] = {
    **dict.fromkeys(_SAME_AS_RUNTIME.split(), HIP_RUNTIME),
    "channel_descriptor.h": "hip/channel_descriptor.h",
    "cooperative_groups.h": "hip/hip_cooperative_groups.h",
    "crt/host_defines.h": "hip/hip_runtime_api.h",
    "cuComplex.h": "hip/hip_complex.h",
    "cub/cub.cuh": "hipcub/hipcub.hpp",
    "cublas.h": "hipblas/hipblas.h",
    "cublasLt.h": "hipblaslt/hipblaslt.h",
    "cublas_api.h": "hipblas/hipblas.h",
    "cublas_v2.h": "hipblas/hipblas.h",
    "cudaGL.h": "hip/hip_gl_interop.h",
    "cudaProfiler.h": "hip/hip_runtime_api.h",
    "cuda_bf16.h": "hip/hip_bf16.h",
    "cuda_fp16.h": "hip/hip_fp16.h",
    "cuda_fp4.h": "hip/hip_fp4.h",
    "cuda_fp6.h": "hip/hip_fp6.h",
    "cuda_fp8.h": "hip/hip_fp8.h",
    "cuda_gl_interop.h": "hip/hip_gl_interop.h",
    "cuda_profiler_api.h": "hip/hip_runtime_api.h",
    "cuda_runtime_api.h": "hip/hip_runtime_api.h",
    "cuda_texture_types.h": "hip/hip_texture_types.h",
    "cufft.h": "hipfft/hipfft.h",
    "cufftXt.h": "hipfft/hipfftXt.h",
    "cufftw.h": "hipfft/hipfftw.h",
    "curand.h": "hiprand/hiprand.h",
    "curand_kernel.h": "hiprand/hiprand_kernel.h",
    "curand_mtgp32_host.h": "hiprand/hiprand_mtgp32_host.h",
    "curand_mtgp32dc_p_11213.h": "rocrand/rocrand_mtgp32_11213.h",
    "cusolverDn.h": "hipsolver/hipsolver.h",
    "cusolverRf.h": "hipsolver/hipsolver.h",
    "cusolverSp.h": "hipsolver/hipsolver.h",
    "cusolver_common.h": "hipsolver/hipsolver.h",
    "cusparse.h": "hipsparse/hipsparse.h",
    "cusparse_v2.h": "hipsparse/hipsparse.h",
    "driver_types.h": "hip/hip_runtime_api.h",
    "host_defines.h": "hip/hip_runtime_api.h",
    "library_types.h": "hip/library_types.h",
    "math_constants.h": "hip/hip_math_constants.h",
    "nccl.h": "rccl/rccl.h",
    "nvToolsExt.h": "roctracer/roctx.h",
    "nvrtc.h": "hip/hiprtc.h",
    "nvtx3/nvToolsExt.h": "roctracer/roctx.h",
    "surface_types.h": "hip/hip_runtime_api.h",
    "texture_types.h": "hip/hip_runtime_api.h",
    "vector_types.h": "hip/hip_vector_types.h",
}

_VENDORED = re.compile(r"(?:^|/)(?:cub/[\w/]+\.cuh|thrust/[\w/]+\.(?:h|inl))$")
_LIBRARY = re.compile(r"cuda/(?:std/)?\w+$|cooperative_groups/|curand_\w+\.h$|cudnn\w*\.h$")


def is_vendored_library(header: str) -> bool:
    """Thrust and CUB are replaced by ROCm's, also where a project brings its own copy."""
    return bool(_VENDORED.search(header))


def is_library_header(header: str) -> bool:
    """Whether this is one of CUDA's, even if it is found through `-I`."""
    return header in HIP_HEADERS or bool(_LIBRARY.match(header))


def is_hip_header(header: str) -> bool:
    return bool(
        re.match(r"(?:hip|roc)[\w-]*/|rccl/|hip(?:blas|rand|fft|sparse|solver)\w*\.h", header)
    )
