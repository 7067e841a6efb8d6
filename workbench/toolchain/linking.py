"""Link programs for real GPUs, against the vendor's runtime and libraries."""

import os
from collections.abc import Iterable
from pathlib import Path

from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.locate import find_toolchain

HIP_LIBRARIES: dict[str, str | None] = {
    "cudart": "amdhip64",
    "cuda": "amdhip64",
    "cublas": "hipblas",
    "cublasLt": "hipblaslt",
    "curand": "hiprand",
    "cufft": "hipfft",
    "cufftw": "hipfftw",
    "cusparse": "hipsparse",
    "cusolver": "hipsolver",
    "nvrtc": "hiprtc",
    "nccl": "rccl",
    "nvToolsExt": "roctx64",
    "cudadevrt": None,
    "culibos": None,
}
"""The counterpart of each CUDA library. HIP needs none for those with None."""

_CUDA_LIBRARIES = [name for name in HIP_LIBRARIES if name != "cudart"]


def hip_libraries(names: Iterable[str]) -> list[str]:
    """`names`, with CUDA's libraries replaced by their counterparts."""
    found = (HIP_LIBRARIES.get(name.removesuffix("_static"), name) for name in names)
    return [name for name in found if name]


def link_command() -> list[str]:
    """The start of a link. The result runs on machines that have an older C++ library."""
    return [*cxx_command(), "-fuse-ld=lld", "-pthread", "-static-libstdc++", "-static-libgcc"]


def library_flags(target: Target, settings: Settings) -> list[str]:
    """The user's libraries, then the runtime, then those of the vendor's that the program calls."""
    toolchain = find_toolchain()
    own_folders = [f"-L{Path(folder).absolute()}" for folder in settings.library_dirs]
    if target.language == "hip":
        folders = [toolchain.rocm.library_dir]
        named = [*hip_libraries(settings.libraries), "amdhip64"]
        optional = [*hip_libraries(HIP_LIBRARIES), "rocblas", "rocrand"]
        run_path = ["-Xlinker", f"-rpath={folders[0]}"] if toolchain.rocm.can_run else []
    else:
        installed = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda")) / "lib64"
        folders = [toolchain.cuda_include_dir.parent / "lib", installed, installed / "stubs"]
        named = [name for name in settings.libraries if name != "cudart"]
        named += ["cudart_static", "dl", "rt"]
        optional, run_path = _CUDA_LIBRARIES, []
    present = (
        name
        for name in dict.fromkeys(optional)
        if any((folder / f"lib{name}.so").exists() for folder in folders)
    )
    return [
        *(flag for flag in settings.flags if flag.startswith(("-Wl,", "-fopenmp"))),
        *own_folders,
        *(f"-L{folder}" for folder in folders),
        *run_path,
        *(f"-l{name}" for name in named),
        "-Wl,--as-needed",
        *(f"-l{name}" for name in present),
        # The libraries' own back ends are on the machine that has the GPU.
        "-Wl,--allow-shlib-undefined",
    ]
