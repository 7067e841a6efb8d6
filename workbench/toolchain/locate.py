"""Where the compilers and headers are."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.errors import WorkbenchError


def home() -> Path:
    """The folder that `workbench setup` installs into."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("WORKBENCH_HOME") or Path(data) / "workbench").absolute()


@dataclass(frozen=True)
class Rocm:
    root: Path
    version: str
    compiler: Path
    device_libraries: Path
    library_dir: Path

    @property
    def include_dir(self) -> Path:
        return self.root / "include"


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    """The conda-forge prefix with clang, LLVM and the CUDA headers."""
    rocm: Rocm

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    @property
    def libclang(self) -> Path:
        return self.prefix / "lib/libclang.so.13"

    @property
    def sysroot(self) -> Path:
        return self.prefix / "x86_64-conda-linux-gnu/sysroot"

    @property
    def cuda_include_dir(self) -> Path:
        return self.prefix / "targets/x86_64-linux/include"

    @property
    def identity(self) -> str:
        """Changes when the compilers do. Part of every cache key."""
        stamps = (self.tool("clang++").stat().st_mtime_ns, self.rocm.compiler.stat().st_mtime_ns)
        return f"{self} {stamps}"


@cache
def find_toolchain() -> Toolchain:
    prefix, root = home() / "conda", home() / "rocm/usr"
    if not (prefix / "bin/clang++").exists() or not (root / "include/hip").exists():
        raise WorkbenchError("the toolchain is not installed; run `workbench setup`")
    bitcode = root / "lib/llvm-22/lib/clang/22/amdgcn/bitcode"
    rocm = Rocm(root, "7.2.0", prefix / "bin/clang++", bitcode, root / "lib/x86_64-linux-gnu")
    return Toolchain(prefix, rocm)
