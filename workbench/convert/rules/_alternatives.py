"""What to do about the parts of CUDA that ROCm has under no similar name."""

import re

_LIBRARIES = (
    (
        r"cudnn|CUDNN_",
        r"cudnn\w*\.h",
        "cuDNN",
        "use MIOpen, whose calls are similar but not the same",
    ),
    (r"cutensor|CUTENSOR_", r"cutensor\w*\.h", "cuTENSOR", "use hipTensor"),
    (r"cusparseLt|CUSPARSELT_", r"cusparseLt\.h", "cuSPARSELt", "use hipSPARSELt"),
    (
        r"cublasXt|CUBLASXT_",
        r"cublasXt\.h",
        "cuBLASXt",
        "split the work and use hipBLAS on each GPU",
    ),
    (r"npp[isA-Z]|Npp[isA-Z\d]|NPP_", r"npp\w*\.h", "NPP", "use ROCm Performance Primitives (RPP)"),
    (r"nvjpeg|NVJPEG_", r"nvjpeg\w*\.h", "nvJPEG", "use rocJPEG"),
    (r"nvml[A-Z]|NVML_", r"nvml\.h", "NVML", "use AMD SMI"),
    (r"cupti[A-Z]|CUpti_|CUPTI_", r"cupti\w*\.h", "CUPTI", "use ROCprofiler-SDK"),
    (r"nvshmemx?_|NVSHMEM_", r"nvshmemx?\.h", "NVSHMEM", "use rocSHMEM"),
    (r"cuFile[A-Z]|CUfile", r"cufile\.h", "cuFile", "read into pinned memory and copy from there"),
    (r"cuvid[A-Z]|CUVID", r"(nv)?cuvid\w*\.h", "NVDEC", "use rocDecode"),
    (r"nvvm[A-Z]|nvJitLink", r"nvvm\.h|nvJitLink\.h", "NVVM", "use hipRTC and its linker"),
    (r"cutlass$|cute$", r"cutlass/|cute/", "CUTLASS", "use Composable Kernel or rocWMMA"),
    (r"NvSci", r"nvsci\w+\.h", "NvSci", "share memory and semaphores by file descriptor"),
    (r"cudaOcc[A-Z]", r"cuda_occupancy\.h", "the occupancy calculator", "use hipOccupancy calls"),
    (r"nvtx3$", r"nvtx3/nvtx3\.hpp", "NVTX's C++ API", "use roctxRangePush and roctxRangePop"),
    (
        r"(?i:cu(?:da)?(?:Graphics)?(?:EGL|VDPAU|D3D\d))",
        r"cuda_?(?i:egl|vdpau|d3d)\w*\.h",
        "this graphics interoperation",
        "use OpenGL's, or share buffers as external memory",
    ),
)
_FEATURES = (
    (r"cluster", "AMD GPUs have no thread block clusters; share data through global memory"),
    (r"tensor_?map", "AMD GPUs have no TMA; copy tiles with ordinary loads"),
    (r"cond", "HIP's graphs have no conditional nodes; decide on the host between launches"),
    (r"programmatic|GridDependency", "HIP has no programmatic dependent launch; leave it out"),
    (r"green", "use hipExtStreamCreateWithCUMask to give a stream part of the GPU"),
    (r"persisting|L2Cache", "HIP cannot pin data in L2; leave this hint out"),
    (r"multicast", "use RCCL, or peer copies"),
    (r"^cudaGL", "use hipGraphicsGLRegisterBuffer and hipGraphicsMapResources"),
    (r"^nvtx|^NVTX", "ROCTx has only roctxMark, roctxRangePush, roctxRangePop and roctxRangeStart"),
    (r"^cudaError|^CUDA_ERROR|_STATUS_", "ROCm never returns this status; drop the test for it"),
    (r"attr", "leave it out, or look for the value in hipDeviceProp_t"),
    (r"^cublas(Alloc|Free|GetError|Init|SetKernel|Shutdown)", "use the API of cublas_v2.h"),
    (r"^cublas", "see whether rocBLAS or hipBLASLt has it"),
    (r"^cusolver", "see whether rocSOLVER has it"),
    (r"^cusparse", "see whether rocSPARSE has it"),
    (r"^cufft", "see whether rocFFT has it"),
    (r"^curand", "see whether rocRAND has it"),
    (r"", "leave it out, or keep it for NVIDIA under #ifndef __HIP_PLATFORM_AMD__"),
)

LIBRARY_NAME = re.compile("|".join(f"(?:{names})" for names, _, _, _ in _LIBRARIES))


def library_of_name(name: str) -> tuple[str, str] | None:
    """A library that ROCm does not mirror, and the way forward."""
    return next((entry[2:] for entry in _LIBRARIES if re.match(entry[0], name)), None)


def library_of_header(header: str) -> tuple[str, str] | None:
    return next((entry[2:] for entry in _LIBRARIES if re.match(entry[1], header)), None)


def advice(name: str) -> str:
    return next(text for pattern, text in _FEATURES if re.search(pattern, name, re.IGNORECASE))
