"""The small pieces of C++ that go into, or around, the programs that we run."""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.toolchain.cache import cached, file_digest
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain

NATIVE = Path(__file__).parent / "native"

# With the C++ library linked in, it starts quickly, and on nodes that lack our toolchain.
_FLAGS = ("-std=c++17", "-static-libstdc++", "-static-libgcc")


def has_toolchain() -> bool:
    try:
        find_toolchain()
    except WorkbenchError:
        return False
    return True


def native_program(name: str) -> Path:
    """The program whose sources are in `native/NAME/`."""
    files = sorted((NATIVE / name).iterdir())
    sources = tuple(path for path in files if path.suffix == ".cpp")
    if not has_toolchain():
        return _built_by_system_compiler(sources)

    def produce(folder: Path) -> None:
        strict = ["-fuse-ld=lld", "-Wall", "-Wextra", "-Werror", "-s"]
        _build([*cxx_command(), *strict], sources, folder)

    return cached(name, list(map(file_digest, files)), produce) / "program"


@cache
def _built_by_system_compiler(sources: tuple[Path, ...]) -> Path:
    """Where nvcc is all there is, it needs this compiler too."""
    folder = Path(tempfile.mkdtemp(prefix="workbench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _build(["c++"], sources, folder)
    return folder / "program"


def _build(compiler: Sequence[str], sources: Sequence[Path], folder: Path) -> None:
    """As one unit, so that the library's headers are read once."""
    unit = folder / "unit.cpp"
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    run_tool([*compiler, *_FLAGS, unit, "-o", folder / "program"], sources[0])
