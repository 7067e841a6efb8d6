"""What to do about the parts of CUDA that ROCm has under no similar name."""

import re

from workbench.libraries.table import library_of_name

_FEATURES = (
    (r"cluster", "AMD GPUs have no thread block clusters; share data through global memory"),
    (r"tensor_?map", "AMD GPUs have no TMA; copy tiles with ordinary loads"),
    (r"cond", "HIP's graphs have no conditional nodes; decide on the host between launches"),
    (r"programmatic|GridDependency", "HIP has no programmatic dependent launch; leave it out"),
    (r"green", "use hipExtStreamCreateWithCUMask to give a stream part of the GPU"),
    (r"persisting|L2Cache", "HIP cannot pin data in L2; leave this hint out"),
    (r"multicast", "use RCCL, or peer copies"),
    (r"^cudaGL", "use hipGraphicsGLRegisterBuffer and hipGraphicsMapResources"),
    (r"^cudaError|^CUDA_ERROR|_STATUS_", "ROCm never returns this status; drop the test for it"),
    (r"^(?!nvtx).*attr", "leave it out, or look for the value in hipDeviceProp_t"),
    (r"^cublas(Alloc|Free|GetError|Init|SetKernel|Shutdown)", "use the API of cublas_v2.h"),
)
_LAST_RESORT = "leave it out, or keep it for NVIDIA under #ifndef __HIP_PLATFORM_AMD__"


def advice(name: str) -> str:
    library = library_of_name(name)
    fitting = (text for pattern, text in _FEATURES if re.search(pattern, name, re.IGNORECASE))
    return next(fitting, (library and library.hint) or _LAST_RESORT)
