"""Compiler command lines."""

from pathlib import Path

from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.dialect import dialect_flags
from workbench.toolchain.locate import find_toolchain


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
            *runtime_header_flags(target),
            "-Wno-unknown-cuda-version",
            "--no-offload-new-driver",
            *dialect_flags(),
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
        *runtime_header_flags(target),
        f"--offload-arch={target.name}",
    ]


def runtime_header_flags(target: Target) -> list[str]:
    """Lets any C++ file include the headers of `target`'s runtime."""
    toolchain = find_toolchain()
    if target.language == "cuda":
        return ["-isystem", str(toolchain.cuda_include_dir)]
    return ["-isystem", str(toolchain.rocm.include_dir), "-D__HIP_PLATFORM_AMD__=1"]


def language_flags(settings: Settings) -> list[str]:
    """The user's flags that change the meaning of any header."""
    defines = (f"-D{define}" for define in settings.defines)
    return [f"-std={settings.std}", *defines, *settings.flags]


def include_flags(settings: Settings) -> list[str]:
    return [f"-I{Path(folder).absolute()}" for folder in settings.include_dirs]


def local_link_command() -> list[str]:
    """Links a program that runs on this machine, against the toolchain's C++ library."""
    library_dir = find_toolchain().prefix / "lib"
    return [*cxx_command(), "-fuse-ld=lld", "-pthread", "-Xlinker", f"-rpath={library_dir}"]
