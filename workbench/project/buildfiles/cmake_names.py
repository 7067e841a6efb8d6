"""What CUDA's CMake variables, properties and targets are called for HIP."""

import re

from workbench.libraries.table import LIBRARIES, LINKS, Library, unmirrored_link
from workbench.project.buildfiles.model import CUDA_FOLDER

PACKAGES = {name: (found[0], found[1]) for one in LIBRARIES for name, found in one.cmake.items()}
"""The package and the target of each of ROCm's libraries."""

_BY_LOWER_CASE = {name.lower(): name for name in LINKS} | {
    target: name for library in LIBRARIES for target, name in library.cmake_names.items()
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
    r"CMAKE_CUDA_(?!HOST_COMPILER|COMPILER_(?:VERSION|ID)|RUNTIME_LIBRARY)(\w+)": r"CMAKE_HIP_\1",
    r"CUDA_(STANDARD(?:_REQUIRED)?|EXTENSIONS|SEPARABLE_COMPILATION|VISIBILITY_PRESET)": r"HIP_\1",
    r"CUDA_SOURCE_PROPERTY_FORMAT\s+OBJ": "LANGUAGE HIP",
    r"cuda_std_(?:03|11|14|17)": "hip_std_17",
    r"cuda_std_(\d+)": r"hip_std_\1",
    r"((?:COMPILE|LINK)_LANGUAGE:(?:\w+,)*)CUDA": r"\1HIP",
    r"((?:LINKER_)?LANGUAGE\s+\"?)CUDA": r"\1HIP",
    r"((?:CMAKE_)?HIP_STANDARD\s+\"?)(?:03|98|11|14)": r"\g<1>17",
}
# A test of the compiler takes the branch that it takes with nvcc, whose flags are translated.
_COMPILER_TESTS = {
    r"\$<(COMPILE|LINK)_LANG_AND_ID:CUDA,(?:\w+,)*NVIDIA(?:,\w+)*>": r"$<\1_LANGUAGE:HIP>",
    r"\$<CUDA_COMPILER_ID:(?:\w+,)*NVIDIA(?:,\w+)*>": "1",
    r"\$<CUDA_COMPILER_ID:[\w,]*>": "0",
    r"\$<CUDA_COMPILER_ID>": "NVIDIA",
    r"\$<CUDA_COMPILER_VERSION>": "${CMAKE_CUDA_COMPILER_VERSION}",
}
_LINKED_NAME = re.compile(
    r"\$\{(?:CUDA_)?(\w+?)_LIB(?:RARY|RARIES|S)?(?:_PATH)?\}|/lib([\w-]+)\.(?:so|a)\b"
    r'|(?<![^\s"(;])(?:\w+::)?([\w-]+)(?![^\s");])'
)
_LIBRARY_USE = re.compile(r"\bCUDA::(\w+)|\$\{CUDA_(?:(\w+?)_)?LIBRAR(?:Y|IES)\}")


def cmake_library(cuda_name: str) -> str | None:
    """What to link in place of this CUDA library, if it has a counterpart."""
    library = library_file(cuda_name)
    return PACKAGES[library][1] if library in PACKAGES else library


def rename(text: str) -> str:
    for pattern, new in _RENAMES.items():
        text = re.sub(rf"\b(?:{pattern})\b", new, text)
    for pattern, new in _COMPILER_TESTS.items():
        text = re.sub(pattern, new, text)
    text = CUDA_FOLDER.sub("${HIP_PACKAGE_PREFIX_DIR}", text)
    return _LIBRARY_USE.sub(lambda at: cmake_library(at[1] or at[2] or "cudart") or at[0], text)


def libraries_left(text: str) -> list[str]:
    """The uses of CUDA's libraries in renamed text."""
    return [found[0] for found in _LIBRARY_USE.finditer(text)]


def unmirrored_links(text: str) -> dict[str, Library]:
    """The libraries with no counterpart among these arguments of a link, by their spelling."""
    names = {found[0]: found[found.lastindex or 0] for found in _LINKED_NAME.finditer(text)}
    libraries = {
        word: unmirrored_link(name) or unmirrored_link(name.lower()) for word, name in names.items()
    }
    return {word: library for word, library in libraries.items() if library}


def library_file(cuda_name: str) -> str | None:
    """What `find_library` should look for in place of this one."""
    name = _BY_LOWER_CASE.get(cuda_name.lower().removesuffix("_static"))
    return name and (LINKS[name] or "amdhip64")
