"""CUDA's headers, and what takes their place."""

import re
from collections.abc import Collection

HIP_RUNTIME = "hip/hip_runtime.h"

_SAME_AS_RUNTIME = """
    cuda.h cudaTypedefs.h cuda_runtime.h builtin_types.h common_functions.h
    device_atomic_functions.h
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
    "cusolverMg.h": "hipsolver/hipsolver.h",
    "cusolverSp_LOWLEVEL_PREVIEW.h": "hipsolver/hipsolver.h",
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
    "nvToolsExtCuda.h": "roctracer/roctx.h",
    "nvToolsExtCudaRt.h": "roctracer/roctx.h",
    "nvrtc.h": "hip/hiprtc.h",
    "nvtx3/nvToolsExt.h": "roctracer/roctx.h",
    "surface_types.h": "hip/hip_runtime_api.h",
    "texture_types.h": "hip/hip_runtime_api.h",
    "vector_types.h": "hip/hip_vector_types.h",
}

_HIP_RUNTIME_GUARD = "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H"

GUARDS: dict[str, tuple[str, str]] = {
    **dict.fromkeys(
        ("__CUDA_RUNTIME_H__", "__CUDA_RUNTIME_API_H__", "__DRIVER_TYPES_H__"),
        (_HIP_RUNTIME_GUARD, ""),
    ),
    "__DEVICE_LAUNCH_PARAMETERS_H__": ("HIP_INCLUDE_HIP_HIP_RUNTIME_H", ""),
    "__VECTOR_TYPES_H__": ("HIP_INCLUDE_HIP_HIP_VECTOR_TYPES_H", ""),
    "__cuda_cuda_h__": (_HIP_RUNTIME_GUARD, r"cuda(GL)?\.h"),
    "__CUDA_BF16_H__": ("HIP_INCLUDE_HIP_HIP_BF16_H", r"cuda_bf16\.h"),
    "__CUDA_FP16_H__": ("HIP_INCLUDE_HIP_HIP_FP16_H", r"cuda_(fp16|bf16|fp8)\.h|cublas"),
    "__CUDA_GL_INTEROP_H__": ("HIP_GL_INTEROP_H", r"cuda_gl_interop\.h"),
    "__MATH_CONSTANTS_H__": ("HIP_MATH_CONSTANTS_H", r"math_constants\.h"),
    "__NVRTC_H__": ("hiprtcJIT_option", r"nvrtc\.h"),  # hiprtc.h has no guard, but defines this.
    "CU_COMPLEX_H_": ("HIP_INCLUDE_HIP_HIP_COMPLEX_H", r"cuComplex\.h|cublas|cufft"),
    **dict.fromkeys(("CUBLAS_API_H_", "CUBLAS_V2_H_", "CUBLAS_H_"), ("HIPBLAS_H", "cublas")),
    "_CUFFT_H_": ("HIPFFT_H_", "cufft"),
    "CURAND_H_": ("HIPRAND_H_", "curand"),
    "CURAND_KERNEL_H_": ("HIPRAND_KERNEL_H_", r"curand_kernel\.h"),
    **dict.fromkeys(("CUSOLVER_COMMON_H_", "CUSOLVERDN_H_"), ("HIPSOLVER_H", "cusolver")),
    **dict.fromkeys(("CUSPARSE_H_", "CUSPARSEAPI"), ("HIPSPARSE_H", "cusparse")),
}
"""Macros by which code tells that a header is included: HIP's, and the headers that define it."""

_VENDORED = re.compile(r"(?:^|/)(cub/[\w/]+\.cuh|thrust/[\w/]+\.(?:h|inl))$")
_LIBRARY = re.compile(r"cuda/(?:std/)?\w+$|cooperative_groups/|(?:cuda_fp8|cudnn)\.h$")
_PART_OF_CURAND = re.compile(
    r"curand_(?:discrete|globals|lognormal|mrg32|mtgp32|normal|philox|poisson|precalc|uniform)"
)
_HIP = re.compile(r"(?:hip|roc)[\w-]*/|rccl/|hip(?:blas|rand|fft|sparse|solver)\w*\.h")


def hip_header(header: str) -> str | None:
    """The header that takes the place of one of CUDA's, if its name differs."""
    if header in HIP_HEADERS:
        return HIP_HEADERS[header]
    if _PART_OF_CURAND.match(header):
        return HIP_HEADERS["curand_kernel.h"]
    found = _VENDORED.search(header)
    if found and found[1].startswith("cub/"):
        return HIP_HEADERS["cub/cub.cuh"]  # hipCUB's parts do not all compile on their own.
    name = found[1].replace("thrust/system/cuda/", "thrust/system/hip/") if found else header
    return name if name != header else None


def is_vendored_library(header: str) -> bool:
    """Thrust and CUB are replaced by ROCm's, also where a project brings its own copy."""
    return bool(_VENDORED.search(header))


def is_library_header(header: str) -> bool:
    """Whether this is one of CUDA's, even if it is found through `-I`."""
    return header in HIP_HEADERS or bool(_LIBRARY.match(header))


def is_hip_header(header: str) -> bool:
    return bool(_HIP.match(header))


def defined_guards(headers: Collection[str]) -> dict[str, bool]:
    """Whether each of `GUARDS` is defined after the runtime and these headers."""
    return {
        guard: not pattern or any(re.match(pattern, header) for header in headers)
        for guard, (_, pattern) in GUARDS.items()
    }
