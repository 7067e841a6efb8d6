"""Where the compilers and headers are."""

import contextlib
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.toolchain.requirements import missing_specs

STAMP = ".workbench-complete"
"""The file that marks a folder of ours as whole. It is written last."""

TESTED_ROCM = (7, 2)
"""The newest version of HIP that the tests have run with."""

_ROCM_HEADERS = re.compile(r"hip|roc|rccl|thrust$|hsa$|miopen$|amd_")
_ROCM_VERSION = re.compile(r"HIP_VERSION_(?:MAJOR|MINOR)[= ]+(\d+)")
_BITCODE_PATTERNS = (
    "amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm*/lib/clang/*/amdgcn/bitcode",
    "lib/llvm*/lib/clang/*/lib/amdgcn/bitcode",
    "lib*/rocm/llvm/lib/clang/*/amdgcn/bitcode",
)
_LIBRARY_FOLDERS = ("lib/x86_64-linux-gnu", "lib64", "lib")


def home() -> Path:
    """The folder that `workbench setup` installs into."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("WORKBENCH_HOME") or Path(data) / "workbench").absolute()


def cache_dir() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("WORKBENCH_CACHE") or Path(base) / "workbench").absolute()


def _only_rocm_headers(shared: Path) -> Path:
    """A folder of links to ROCm's folders in `shared`."""
    view = cache_dir() / "roots" / hashlib.sha256(bytes(shared)).hexdigest()[:12] / "include"
    view.mkdir(parents=True, exist_ok=True)
    for folder in shared.iterdir():
        if _ROCM_HEADERS.match(folder.name) and folder.is_dir():
            with contextlib.suppress(FileExistsError):
                (view / folder.name).symlink_to(folder)
    return view


@dataclass(frozen=True)
class Rocm:
    root: Path
    version: str
    device_libraries: Path
    library_dir: Path

    @cached_property
    def include_dir(self) -> Path:
        """ROCm's headers, and no others.

        A distribution puts them beside its C library's, which must not hide the toolchain's own.
        """
        folder = self.root / "include"
        return _only_rocm_headers(folder) if (folder / "stdio.h").exists() else folder

    @property
    def can_run(self) -> bool:
        """Whether this is a whole ROCm, whose runtime can drive a GPU."""
        return (self.library_dir / "libhsa-runtime64.so.1").exists()


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    """The conda-forge prefix with clang, LLVM and the CUDA headers."""
    rocm: Rocm

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    @property
    def sysroot(self) -> Path:
        return self.prefix / "x86_64-conda-linux-gnu/sysroot"

    @property
    def cuda_include_dir(self) -> Path:
        return self.prefix / "targets/x86_64-linux/include"

    @property
    def identity(self) -> str:
        """Changes when the compilers or their headers do. Part of every cache key."""
        files = (self.tool("clang++"), self.rocm.include_dir / "hip/hip_version.h")
        return f"{self} {[path.stat().st_mtime_ns for path in files]}"


@cache
def find_toolchain() -> Toolchain:
    prefix, rocm = active_conda_prefix() or own_conda_prefix(), installed_rocm() or own_rocm()
    if not prefix or not rocm:
        missing = "ROCm's headers are" if prefix else "the compilers are"
        raise WorkbenchError(f"{missing} not installed in {home()}; run `workbench setup`")
    return Toolchain(prefix, rocm)


def active_conda_prefix() -> Path | None:
    """The conda environment in use, if it has all that `environment.yml` lists."""
    prefixes = map(Path, filter(None, (os.environ.get("CONDA_PREFIX"), sys.prefix)))
    return next((p for p in prefixes if _has_compilers(p) and not missing_specs(p)), None)


def own_conda_prefix() -> Path | None:
    prefix = home() / "conda"
    return prefix if (prefix / STAMP).exists() and _has_compilers(prefix) else None


def _has_compilers(prefix: Path) -> bool:
    needed = ("bin/clang++", "bin/ld.lld", "targets/x86_64-linux/include")
    return all((prefix / name).exists() for name in needed)


def own_rocm() -> Rocm | None:
    folder = home() / "rocm"
    return rocm_at(folder / "usr") if (folder / STAMP).exists() else None


def installed_rocm() -> Rocm | None:
    """A ROCm 7 on this machine. The one that `workbench env` sets up does not count."""
    found = (rocm_at(root) for root in rocm_candidates() if not (root / STAMP).exists())
    return next(filter(None, found), None)


def rocm_candidates() -> Iterator[Path]:
    if root := os.environ.get("ROCM_PATH"):
        yield Path(root).absolute()
    if hipconfig := shutil.which("hipconfig"):
        yield Path(hipconfig).resolve().parents[1]
    yield Path("/opt/rocm")


def hip_version(root: Path) -> tuple[int, int] | None:
    try:
        major, minor, *_ = _ROCM_VERSION.findall((root / "include/hip/hip_version.h").read_text())
    except (OSError, ValueError):
        return None
    return int(major), int(minor)


def rocm_at(root: Path) -> Rocm | None:
    """The ROCm 7 at `root`, if it has the headers, the device libraries and the runtime."""
    version = hip_version(root)
    bitcode = (path for pattern in _BITCODE_PATTERNS for path in root.glob(f"{pattern}/ocml.bc"))
    runtimes = (root / folder / "libamdhip64.so" for folder in _LIBRARY_FOLDERS)
    ocml, runtime = next(bitcode, None), next(filter(Path.exists, runtimes), None)
    if not version or version[0] != TESTED_ROCM[0] or not ocml or not runtime:
        return None
    return Rocm(root, f"{version[0]}.{version[1]}.0", ocml.parent, runtime.parent)
