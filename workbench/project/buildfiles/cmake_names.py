"""What CUDA's CMake variables, properties and targets are called for HIP."""

import re
from dataclasses import dataclass

from workbench.project.buildfiles.model import CUDA_FOLDER
from workbench.toolchain.linking import HIP_LIBRARIES


@dataclass(frozen=True)
class Package:
    name: str
    target: str


# By the name of the library, or of the headers' folder.
PACKAGES = {
    "amdhip64": Package("hip", "hip::host"),
    "hipblas": Package("hipblas", "roc::hipblas"),
    "hipblaslt": Package("hipblaslt", "roc::hipblaslt"),
    "rocblas": Package("rocblas", "roc::rocblas"),
    "hiprand": Package("hiprand", "hip::hiprand"),
    "hipfft": Package("hipfft", "hip::hipfft"),
    "hipfftw": Package("hipfft", "hip::hipfftw"),
    "hipsparse": Package("hipsparse", "roc::hipsparse"),
    "hipsolver": Package("hipsolver", "roc::hipsolver"),
    "hiprtc": Package("hiprtc", "hiprtc::hiprtc"),
    "rccl": Package("rccl", "roc::rccl"),
}
_BY_LOWER_CASE = {name.lower(): name for name in HIP_LIBRARIES} | {
    "cuda_driver": "cuda",
    "toolkit": "cudart",
    "nvtx3": "nvToolsExt",
}

_RENAMES = {
    r"CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES|CUDA(?:Toolkit|_TOOLKIT)?_INCLUDE(?:_DIRS?)?": (
        "hip_INCLUDE_DIRS"
    ),
    r"CUDAToolkit_LIBRARY_DIR": "hip_LIB_INSTALL_DIR",
    r"CUDA_TOOLKIT_ROOT_DIR|CUDAToolkit_(?:ROOT|LIBRARY_ROOT)": "HIP_PACKAGE_PREFIX_DIR",
    r"CUDA(?:Toolkit)?_FOUND": "hip_FOUND",
    r"CUDA_NVCC_EXECUTABLE|CUDAToolkit_NVCC_EXECUTABLE": "CMAKE_HIP_COMPILER",
    r"CUDA_NVCC_FLAGS(_[A-Z]+)?": r"HIP_HIPCC_FLAGS\1",
    r"CMAKE_CUDA_(?!HOST_COMPILER|COMPILER_VERSION|RUNTIME_LIBRARY)(\w+)": r"CMAKE_HIP_\1",
    r"CUDA_(STANDARD(?:_REQUIRED)?|EXTENSIONS|SEPARABLE_COMPILATION|VISIBILITY_PRESET)": r"HIP_\1",
    r"CUDA_SOURCE_PROPERTY_FORMAT\s+OBJ": "LANGUAGE HIP",
    r"cuda_std_(?:03|11|14|17)": "hip_std_17",
    r"cuda_std_(\d+)": r"hip_std_\1",
    r"((?:COMPILE|LINK)_LANGUAGE:(?:\w+,)*)CUDA": r"\1HIP",
    r"((?:COMPILE|LINK)_LANG_AND_ID:)CUDA,NVIDIA": r"\1HIP,Clang",
    r"((?:LINKER_)?LANGUAGE\s+\"?)CUDA": r"\1HIP",
    r"((?:CMAKE_)?HIP_STANDARD\s+\"?)(?:03|98|11|14)": r"\g<1>17",
}
_LIBRARY_USE = re.compile(r"\bCUDA::(\w+)|\$\{CUDA_(?:(\w+?)_)?LIBRAR(?:Y|IES)\}")


def cmake_library(cuda_name: str) -> str | None:
    """What to link in place of this CUDA library, if it has a counterpart."""
    library = library_file(cuda_name)
    return PACKAGES[library].target if library in PACKAGES else library


def rename(text: str) -> str:
    for pattern, new in _RENAMES.items():
        text = re.sub(rf"\b(?:{pattern})\b", new, text)
    text = CUDA_FOLDER.sub("${HIP_PACKAGE_PREFIX_DIR}", text)
    return _LIBRARY_USE.sub(lambda at: cmake_library(at[1] or at[2] or "cudart") or at[0], text)


def libraries_left(text: str) -> list[str]:
    """The uses of CUDA's libraries in renamed text."""
    return [found[0] for found in _LIBRARY_USE.finditer(text)]


def library_file(cuda_name: str) -> str | None:
    """What `find_library` should look for in place of this one."""
    name = _BY_LOWER_CASE.get(cuda_name.lower().removesuffix("_static"))
    return name and (HIP_LIBRARIES[name] or "amdhip64")
