"""A folder laid out as CUDA or ROCm is, whose compilers make programs for the simulator."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from workbench.backends.simulator.tools.toolset import LINKERS, Toolset
from workbench.errors import WorkbenchError
from workbench.libraries.table import LINKS
from workbench.project.shell.rocm import own_root, system_gcc, with_first, write_file
from workbench.targets import Target
from workbench.toolchain.cache import file_digest, kept_folder
from workbench.toolchain.locate import find_toolchain

CACHED_CXX = "host/cached/c++"
"""The C++ compiler of a root for PyTorch extensions."""

_EMPTY_LIBRARY = "!<arch>\n"
_FIRST_HEADERS = "first-headers"
_QUESTIONS = "--version | -print-* | '-v -print-'*"
_CUDA_TOOLS = ("ptxas", "fatbinary", "nvlink", "cuobjdump", "nvdisasm", "bin2c")


def simulated_variables(target: Target, *, sanitize: bool = False) -> dict[str, str]:
    """The variables to set, with this process's search paths behind ours."""
    if target.language not in ("cuda", "hip"):
        raise WorkbenchError(f"a project's own build is for gfx… or sm_…, not for {target.name}")
    root = simulated_root(target, sanitize)
    if target.language == "cuda":
        homes = ("CUDA_HOME", "CUDA_PATH", "CUDA_BIN_PATH", "CUDAToolkit_ROOT")
        variables = {"CUDACXX": str(root / "bin/nvcc")}
    else:
        homes = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME", "HIP_ROOT_DIR")
        variables = {"HIPCXX": str(root / "llvm/bin/clang++"), "HIP_PLATFORM": "amd"}
        variables["HCC_AMDGPU_TARGET"] = target.name
    if not system_gcc():
        compilers = Toolset.read(root).host_compilers
        variables |= {"CC": compilers["c"], "CXX": compilers["c++"]}
    # GCC and clang look for `ld` on COMPILER_PATH, so every link comes to ours.
    paths = {
        "PATH": "bin",
        "CMAKE_PREFIX_PATH": "",
        "LIBRARY_PATH": "lib",
        "COMPILER_PATH": LINKERS,
        "CPATH": _FIRST_HEADERS,
    }
    searched = {name: with_first(root / folder, name) for name, folder in paths.items()}
    return variables | dict.fromkeys(homes, str(root)) | searched


def simulated_root(target: Target, sanitize: bool) -> Path:
    rocm, package = own_root(find_toolchain()), Path(__file__).parents[3]

    def produce(made: Path, root: Path) -> None:
        gcc = system_gcc()
        compilers = _host_compilers(made, root, rocm)
        flags = ["--sysroot=/", f"--gcc-install-dir={gcc}"] if gcc else []
        Toolset(str(root), target.name, compilers, flags, sanitize).write(made)
        tools = {f"{LINKERS}/{name}" for name in ("ld", "ld.bfd", "ld.gold", "clang/ld.lld")}
        # Here glibc 2.34 made SIGSTKSZ a call. Older copies of Catch2 and doctest need a constant.
        write_file(made / _FIRST_HEADERS / "bits/sigstksz.h", "")
        if target.language == "cuda":
            _lay_out_cuda(made, target)
            tools |= {"bin/nvcc"}
        else:
            _lay_out_rocm(made, rocm, target)
            tools |= {"llvm/bin/clang", "llvm/bin/clang++"}
        for tool in (*tools, CACHED_CXX):
            write_file(made / tool, _tool_script(root, Path(tool).name, package), 0o755)

    recipe = file_digest(Path(__file__))
    return kept_folder(target.name, (rocm, sanitize, sys.executable, package, recipe), produce)


def _tool_script(root: Path, name: str, package: Path) -> str:
    """The workbench's own compiler passes must not see the settings that are meant for a build.

    A build starts it often, so Python skips its search for packages, and questions skip Python.
    """
    module = "workbench.backends.simulator.tools"
    libraries = (folder for folder in sys.path if folder.endswith("-packages"))
    settings = {
        "PYTHONPATH": os.pathsep.join([str(package), *libraries]),
        "PYTHONPYCACHEPREFIX": root.parent / "python",
        "ROCM_PATH": find_toolchain().rocm.root,
    }
    command = [
        *("env", "-u", "COMPILER_PATH", "-u", "PYTHONHOME", "-u", "PYTHONDONTWRITEBYTECODE"),
        *(f"{variable}={value}" for variable, value in settings.items()),
        *(sys.executable, "-SP", "-m", module, str(root), name),
    ]
    real = {"nvcc": find_toolchain().tool("nvcc"), "clang++": root / "llvm/bin/real-clang++"}
    lines = ["#!/bin/sh", f'exec {shlex.join(command)} "$@"\n']
    if name in real:
        lines.insert(1, f'case $* in {_QUESTIONS}) exec {shlex.quote(str(real[name]))} "$@";; esac')
    return "\n".join(lines)


def _host_compilers(made: Path, root: Path, rocm: Path) -> Mapping[str, str]:
    """They link through our linker, also where a build folder is used with no settings."""
    compilers = {}
    for language, gcc, clang in (("c", "gcc", "clang"), ("c++", "g++", "clang++")):
        if found := system_gcc() and shutil.which(gcc):
            command = [found, f"-B{root / LINKERS}"]
        else:
            linker = f"--ld-path={root / LINKERS}/clang/ld.lld"
            command = [str(rocm / "llvm/bin" / clang), "-Qunused-arguments", linker]
        write_file(made / "host" / gcc, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', 0o755)
        compilers[language] = str(root / "host" / gcc)
    return compilers


def _lay_out_cuda(made: Path, target: Target) -> None:
    """Builds look for the libraries. They are empty: the linker puts the simulator in."""
    toolchain = find_toolchain()
    for name in LINKS:
        for file in (f"lib{name}.so", f"lib{name}_static.a"):
            write_file(made / "lib" / file, _EMPTY_LIBRARY)
    (made / "lib/stubs").symlink_to(".")
    (made / "lib/libomp.so").symlink_to(toolchain.prefix / "lib/libomp.so")
    (made / "lib/cmake").symlink_to(toolchain.cuda_include_dir.parent / "lib/cmake")
    (made / "lib64").symlink_to("lib")
    (made / "include").symlink_to(toolchain.cuda_include_dir)
    (made / "nvvm").symlink_to(toolchain.prefix / "nvvm")
    major, minor = target.version
    _write_answer(made / "bin/__nvcc_device_query", f"{major}{minor}")
    values = f"capability={major}.{minor} name={shlex.quote(target.product)}"
    script = Path(__file__).with_name("nvidia-smi").read_text().replace("@VALUES@", values)
    write_file(made / "bin/nvidia-smi", script, 0o755)
    for name in _CUDA_TOOLS:
        (made / "bin" / name).symlink_to(toolchain.tool(name))


def _lay_out_rocm(made: Path, rocm: Path, target: Target) -> None:
    shutil.copytree(rocm / "bin", made / "bin")
    (made / "llvm/bin").mkdir(parents=True)
    for tool in (rocm / "llvm/bin").iterdir():
        prefix = "real-" if tool.name in ("clang", "clang++") else ""
        (made / "llvm/bin" / f"{prefix}{tool.name}").symlink_to(tool)
    for entry in rocm.iterdir():
        if not os.path.lexists(made / entry.name) and entry.is_dir():
            (made / entry.name).symlink_to(entry)
    for name in ("rocm_agent_enumerator", "amdgpu-arch", "offload-arch"):
        _write_answer(made / "bin" / name, target.name)


def _write_answer(path: Path, answer: str) -> None:
    write_file(path, f"#!/bin/sh\necho {answer}\n", 0o755)
