"""A folder laid out as ROCm is, so that plain `cmake`, `make` and `hipcc` use our toolchain."""

import os
import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from workbench.binary.elf import defined_functions
from workbench.errors import WorkbenchError
from workbench.libraries.table import LIBRARIES, LINKS
from workbench.settings import Settings
from workbench.toolchain.cache import cache_dir, file_digest, kept_folder
from workbench.toolchain.install.stubs import write_stub
from workbench.toolchain.locate import Rocm, Toolchain, find_toolchain
from workbench.toolchain.process import run_process

_HERE = Path(__file__).parent
_SCRIPTS = ("hipcc", "hipconfig")
_SEARCH_PATHS = ("PATH", "CMAKE_PREFIX_PATH", "LIBRARY_PATH")
# HIP's CMake package asks for these, though only running a program needs them.
_RUNTIME_PACKAGES = ("amd_comgr", "hsa-runtime64")
_TOOLS = ("llvm-ar", "llvm-ranlib", "llvm-objdump", "llvm-readelf", "clang-offload-bundler")


def rocm_variables(settings: Settings) -> dict[str, str]:
    """The variables to set, with this process's search paths behind ours."""
    if foreign := [target.name for target in settings.targets if target.language != "hip"]:
        raise WorkbenchError(
            f"these settings are for AMD targets, not {foreign[0]}; --runner sim takes sm_… too"
        )
    toolchain = find_toolchain()
    targets = ",".join(target.name for target in settings.targets)
    root, compiler = toolchain.rocm.root, toolchain.rocm.root / "llvm/bin/clang++"
    variables = {"HCC_AMDGPU_TARGET": targets}
    if not (compiler.exists() and (root / "bin/hipcc").exists()):
        root = own_root(toolchain)
        compiler = root / "llvm/bin/clang++"
        if not system_gcc():
            variables |= {"CC": str(compiler.with_name("clang")), "CXX": str(compiler)}
    variables |= {"ROCM_PATH": str(root), "HIP_PATH": str(root), "HIP_PLATFORM": "amd"}
    variables["HIPCXX"] = str(compiler)
    for name, ours in zip(_SEARCH_PATHS, (root / "bin", root, root / "lib"), strict=True):
        variables[name] = with_first(ours, name)
    return variables


def with_first(folder: Path, variable: str) -> str:
    """The search path in `variable`, with `folder` first, and less those of earlier settings."""
    parts = filter(None, os.environ.get(variable, "").split(":"))
    others = (part for part in parts if not Path(part).is_relative_to(cache_dir() / "roots"))
    return ":".join(dict.fromkeys([str(folder), *others]))


@cache
def system_gcc() -> Path | None:
    """The folder of the machine's GCC, whose C++ library the rest of a project is built with."""
    compiler = shutil.which("g++")
    answer = compiler and run_process([compiler, "-print-libgcc-file-name"], timeout=30).stdout
    return Path(answer.strip()).parent if answer and answer.startswith("/usr/") else None


def own_root(toolchain: Toolchain) -> Path:
    gcc = system_gcc()

    def produce(made: Path, root: Path) -> None:
        _write_programs(made, root, toolchain, gcc)
        _write_libraries(made, toolchain)
        _write_cmake_packages(made / "lib/cmake", toolchain.rocm)

    recipe = [file_digest(_HERE / name) for name in (*_SCRIPTS, "rocm.py")]
    return kept_folder("rocm", (gcc, recipe, LINKS), produce)


def write_file(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _write_programs(made: Path, root: Path, toolchain: Toolchain, gcc: Path | None) -> None:
    rocm = toolchain.rocm
    system = [f"--sysroot={toolchain.sysroot}", "-static-libstdc++", "-static-libgcc"]
    flags = [
        "--no-default-config",
        "--start-no-unused-arguments",
        *(["--sysroot=/", f"--gcc-install-dir={gcc}"] if gcc else system),
        f"--rocm-path={root}",
        f"--hip-path={root}",
        f"--hip-version={rocm.version}",
        f"--rocm-device-lib-path={rocm.device_libraries}",
        "-fuse-ld=lld",
        f"-L{root / 'lib'}",
        "--end-no-unused-arguments",
    ]
    for name in ("clang", "clang++"):
        command = shlex.join([str(toolchain.tool(name)), *flags])
        write_file(made / "llvm/bin" / name, f'{_START}exec {command} "$@"\n', 0o755)
    for name in _TOOLS:
        (made / "llvm/bin" / name).symlink_to(toolchain.tool(name))
    for name in _SCRIPTS:
        write_file(made / "bin" / name, (_HERE / name).read_text(), 0o755)
    write_file(made / ".info/version", rocm.version)


def _write_libraries(made: Path, toolchain: Toolchain) -> None:
    rocm = toolchain.rocm
    for name in ("lib", "amdgcn", "share"):
        (made / name).mkdir()
    (made / "lib/libomp.so").symlink_to(toolchain.prefix / "lib/libomp.so")
    (made / "lib64").symlink_to("lib")
    (made / "include").symlink_to(rocm.include_dir)
    (made / "amdgcn/bitcode").symlink_to(rocm.device_libraries)
    (made / "share/hip").symlink_to(rocm.root / "share/hip")
    for library in filter(Path.exists, rocm.library_dir.glob("lib*.so")):
        if not re.match("lib(amdhip|hip|roc|rccl)", library.name):
            continue
        if rocm.can_run:
            (made / "lib" / library.name).symlink_to(library)
            continue
        # GNU ld refuses a library whose own dependencies are missing, as they are here.
        with library.open("rb") as file:
            functions = defined_functions(ELFFile(file))
        soname = library.readlink().name
        write_stub(made / "lib" / library.name, soname, functions, toolchain.tool("clang"))
    # A link that names one of these passes only if it calls nothing there.
    for name in filter(None, LINKS.values()):
        if not (made / f"lib/lib{name}.so").exists():
            write_file(made / f"lib/lib{name}.a", "!<arch>\n")


def _write_cmake_packages(folder: Path, rocm: Rocm) -> None:
    """CMake looks only in lib/cmake, and the packages work only from where they are."""
    places = (rocm.library_dir / "cmake", rocm.root / "share/cmake")
    for config in (path for place in places for path in place.glob("*/*-config*.cmake")):
        text = f"include([==[{config}]==])\n"
        if config.name in ("hip-config.cmake", "hip-lang-config.cmake") and not rocm.can_run:
            text += (
                f"set_property(TARGET {config.parent.name}::amdhip64 APPEND PROPERTY\n"
                '  INTERFACE_LINK_OPTIONS "-Wl,--allow-shlib-undefined")\n'
            )
        if config.name == "hip-config.cmake":
            text = _DEFAULT_TARGETS + text
        write_file(folder / config.parent.name / config.name, text)
    for library in LIBRARIES:
        for package, target in library.cmake.values():
            if not (folder / package).exists():
                text = _ABSENT_PACKAGE.format(name=library.counterpart, target=target)
                write_file(folder / package / f"{package}-config.cmake", text)
    for name in _RUNTIME_PACKAGES:
        if not (folder / name).exists():
            write_file(folder / name / f"{name}-config.cmake", "")


# CMake's two trial programs need no header, and parsing HIP's is most of the time to configure.
_START = """#!/bin/sh
case $* in *hip_runtime.h*) ;; *CMakeHIPCompiler*.hip*) set -- -nogpuinc "$@" ;; esac
"""
_ABSENT_PACKAGE = """if(NOT TARGET {target})
  message(WARNING "This toolchain has no {name}, so {target} links nothing. ROCm has the real one.")
  add_library({target} INTERFACE IMPORTED)
endif()
"""
_DEFAULT_TARGETS = """if(NOT GPU_TARGETS AND NOT AMDGPU_TARGETS)
  string(REPLACE "," ";" GPU_TARGETS "$ENV{HCC_AMDGPU_TARGET}")
endif()
"""
