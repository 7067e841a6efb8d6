"""Compiler command lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.dialect import dialect_flags
from workbench.toolchain.locate import find_toolchain

_STREAM_FLAG = "(?:--?|-fgpu-)default-stream"
_STREAM_MACRO = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM(?:=.*)?"
# nvcc's flag may also come as two words.
_DEFAULT_STREAM = re.compile(f"{_STREAM_FLAG}(?:[= ].+)?|per-thread|legacy|{_STREAM_MACRO}")
_PER_THREAD = re.compile(f"(?:{_STREAM_FLAG}[= ])?per-thread|{_STREAM_MACRO}")
ALIASING_AS_NVCC = "-fno-strict-aliasing"
"""AMD's compiler, unlike nvcc, keeps a value in a register across a store of another type."""


def cxx_command(compiler: Path | None = None) -> list[str]:
    """The start of every clang command."""
    toolchain = find_toolchain()
    # conda-forge's default configuration adds NVIDIA's Thrust and CUB, which hide rocThrust.
    return [
        str(compiler or toolchain.tool("clang++")),
        "--no-default-config",
        f"--sysroot={toolchain.sysroot}",
    ]


def gpu_command(target: Target) -> list[str]:
    """Compiles the files after it as CUDA or HIP for `target`."""
    toolchain = find_toolchain()
    if target.language == "cuda":
        return [
            *cxx_command(),
            "-xcuda",
            f"--cuda-path={toolchain.prefix}",
            *dialect_flags(),
            *runtime_header_flags(target),
            *fallback_header_flags(target),
            "-Wno-unknown-cuda-version",
            "--no-offload-new-driver",
            f"--offload-arch={target.name}",
        ]
    rocm = toolchain.rocm
    return [
        *cxx_command(),
        "-xhip",
        # Clang also searches `include` under this path, which must not be a distribution's /usr.
        f"--rocm-path={rocm.include_dir.parent}",
        f"--hip-version={rocm.version}",
        f"--rocm-device-lib-path={rocm.device_libraries}",
        ALIASING_AS_NVCC,
        *runtime_header_flags(target),
        f"--offload-arch={target.name}",
    ]


def runtime_header_flags(target: Target) -> list[str]:
    """Lets any C++ file include the headers of `target`'s runtime."""
    toolchain = find_toolchain()
    if target.language == "cuda":
        # Before CUDA 12.9, NVTX's headers were also found without their folder.
        folder = toolchain.cuda_include_dir
        return ["-isystem", str(folder), f"-idirafter{folder / 'nvtx3'}"]
    return ["-isystem", str(toolchain.rocm.include_dir), "-D__HIP_PLATFORM_AMD__=1"]


def fallback_header_flags(target: Target) -> list[str]:
    """Our own headers for the libraries that are too large to install."""
    return [f"-idirafter{Path(__file__).with_name('include')}"] * (target.language == "cuda")


def language_flags(settings: Settings) -> list[str]:
    """The user's flags that change the meaning of any header."""
    defines = (f"-D{define}" for define in settings.defines)
    return [f"-std={settings.std}", *_with_default_stream([*defines, *settings.flags])]


def _with_default_stream(flags: Sequence[str]) -> list[str]:
    """However a per-thread default stream is asked for, launches need the flag and plain C++ the
    macros."""
    kept = [flag for flag in flags if not _DEFAULT_STREAM.fullmatch(flag)]
    if not any(_PER_THREAD.fullmatch(flag) for flag in flags):
        return kept
    macros = (f"-D{vendor}_API_PER_THREAD_DEFAULT_STREAM" for vendor in ("CUDA", "HIP"))
    return [*kept, "-fgpu-default-stream=per-thread", *macros]


def include_flags(settings: Settings) -> list[str]:
    return [f"-I{Path(folder).absolute()}" for folder in settings.include_dirs]


def local_link_command() -> list[str]:
    """Links a program that runs on this machine, against the toolchain's C++ library."""
    library_dir = find_toolchain().prefix / "lib"
    return [*cxx_command(), "-fuse-ld=lld", "-pthread", "-Xlinker", f"-rpath={library_dir}"]
