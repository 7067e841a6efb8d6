"""Which headers the compiler finds by itself."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from workbench.toolchain.locate import find_toolchain

_OF_THE_MACHINE = ("/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include")


@cache
def _folders() -> list[Path]:
    toolchain = find_toolchain()
    patterns = ("lib/gcc/*/*/include/c++", "lib/gcc/*/*/include/c++/x86_64*", "lib/clang/*/include")
    found = [folder for pattern in patterns for folder in toolchain.prefix.glob(pattern)]
    return [*found, toolchain.sysroot / "usr/include", toolchain.rocm.include_dir]


def _is_in(folder: Path | str, header: str) -> bool:
    return os.access(f"{folder}/{header}", os.F_OK)


@cache
def is_on_system(header: str) -> bool:
    """Whether a HIP compile finds `header` with no `-I`."""
    return any(_is_in(folder, header) for folder in _folders())


def is_in_cuda(header: str) -> bool:
    return _is_in(find_toolchain().cuda_include_dir, header)


def flags_for_installed(headers: Iterable[str]) -> list[str]:
    """Those that let our clang find what only the machine has, such as GoogleTest or Boost."""
    lacking = (name for name in headers if not is_on_system(name) and not is_in_cuda(name))
    needed = any(_is_in(folder, name) for name in lacking for folder in _OF_THE_MACHINE)
    return [f"-idirafter{folder}" for folder in _OF_THE_MACHINE] if needed else []


def is_in_folders(header: str, folders: tuple[str, ...], flags: tuple[str, ...]) -> bool:
    """Whether it is in one of the `-I` folders, or in one that a flag such as `-isystem` names."""
    named = (
        flag.removeprefix("-isystem").removeprefix("-idirafter").removeprefix("-I")
        for flag in flags
    )
    return any(folder and _is_in(folder, header) for folder in (*folders, *named))
