"""The small C++ files that go into the programs that we run."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.toolchain.cache import cached
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain

NATIVE = Path(__file__).parent / "native"

_SHARED = ["-std=c++17", "-O1", "-fPIC", "-shared", "-fno-exceptions", "-fno-threadsafe-statics"]


def has_toolchain() -> bool:
    try:
        find_toolchain()
    except WorkbenchError:
        return False
    return True


def preloadable(name: str) -> Path:
    """`native/NAME.cpp` as a shared library."""
    source = NATIVE / f"{name}.cpp"
    if not has_toolchain():
        return _built_by_system_compiler(source)

    def produce(folder: Path) -> None:
        own = ["-fuse-ld=lld", "-nostdlib++", "-Wall", "-Wextra", "-Werror"]
        run_tool([*cxx_command(), *_SHARED, *own, source, "-ldl", "-o", folder / "library"], source)

    return cached("preload", [source.read_bytes()], produce) / "library"


@cache
def _built_by_system_compiler(source: Path) -> Path:
    """Where nvcc is all there is, it needs this compiler too."""
    folder = Path(tempfile.mkdtemp(prefix="workbench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    run_tool(["c++", *_SHARED, source, "-ldl", "-o", folder / "library"], source)
    return folder / "library"
