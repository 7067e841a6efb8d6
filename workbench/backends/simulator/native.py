"""Build the simulator's own C++, once, into the cache."""

import json
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.includes import find_header, follow_includes, include_spellings
from workbench.targets import Target, get_target
from workbench.toolchain import commands
from workbench.toolchain.cache import cached, file_digest
from workbench.toolchain.diagnostics import CompileError, run_tool
from workbench.toolchain.linking import link_command
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import in_parallel

SOURCES = Path(__file__).parent / "runtime"
LIBRARIES = SOURCES / "libraries"

_FLAGS = ("-std=c++20", "-Wall", "-Wextra", "-Werror", "-fno-exceptions")
_ALSO_SHARED = ("-fPIC", "-fno-semantic-interposition", "-ftls-model=initial-exec")
_OPTIMISED = ("-O2", *_ALSO_SHARED)
_EXAMPLE_TARGETS = ("gfx942", "sm_80")
_OPTIMISER = """\
#!/bin/sh
"${0%/*}/retarget" "$1" "$2.$$.o" && LINK "$2.$$.o" -o "$2.$$" && mv "$2.$$" "$2"
rm -f "$2.$$.o"
"""


@dataclass(frozen=True)
class Simulator:
    folder: Path

    @property
    def retargeter(self) -> Path:
        return self.folder / "retarget"

    @property
    def optimiser(self) -> Path:
        """The script that runtime/host/upgrades.cpp starts. It needs the retargeter beside it."""
        return self.folder / "optimise"

    @property
    def device_library(self) -> Path:
        return self.folder / "device.bc"

    def runtime(self, target: Target) -> Path:
        """The stand-in for the runtime library of `target`'s vendor, as one object file."""
        return self.folder / f"{target.language}.o"


def prepare() -> Simulator:
    """Build the simulator, unless the cache has it. That takes about a minute."""
    try:
        return Simulator(cached("simulator", _source_digests(), _build))
    except CompileError as error:
        raise WorkbenchError(f"cannot build the simulator:\n{error.log}") from None


def host_plugin() -> Path:
    """The plugin for clang through which the runtime sees what host code does.

    It has a cache entry of its own, so that host objects outlast a change to the runtime.
    """
    prefix, source = find_toolchain().prefix, SOURCES / "host_pass/plugin.cpp"

    def produce(folder: Path) -> None:
        plugin = _compile(source, ("-O0", "-fPIC", "-isystem", str(prefix / "include")))
        command = [*commands.local_link_command(), "-shared", str(plugin), f"-L{prefix / 'lib'}"]
        _link([*command, "-lLLVM"], folder / "plugin.so")

    contents = [file_digest(path) for path in (source, SOURCES / "host_hooks.h")]
    return cached("plugin", (prefix, contents), produce) / "plugin.so"


@cache
def _source_digests() -> tuple[str, ...]:
    files = [Path(__file__), *sorted(SOURCES.rglob("*.h")), *sorted(SOURCES.rglob("*.cpp"))]
    return tuple(file_digest(path) for path in files if LIBRARIES not in path.parents)


def _build(folder: Path) -> None:
    toolchain, simulator = find_toolchain(), Simulator(folder)
    llvm = ("-O0", "-isystem", str(toolchain.prefix / "include"))
    retargeter = _compile_all(["retarget"], llvm, "retarget/llvm.h")
    libraries = (f"-L{toolchain.prefix / 'lib'}", "-lLLVM")
    _link([*commands.local_link_command(), *retargeter, *libraries], simulator.retargeter)
    link = shlex.join([*link_command(), "-shared"])
    simulator.optimiser.write_text(_OPTIMISER.replace("LINK", link))
    simulator.optimiser.chmod(0o755)

    host_plugin()

    device = _compile_all(["device"], ("-O2", "-emit-llvm", "-ffp-contract=off", "-fno-math-errno"))
    _link([toolchain.tool("llvm-link"), *device], simulator.device_library)

    common = _compile_all(["host", "checkers", "counters"], _OPTIMISED, "standard.h")
    for target in map(get_target, _EXAMPLE_TARGETS):
        api = _compile_all(["api"], _vendor_flags(target), "standard.h")
        _link([toolchain.tool("ld.lld"), "-r", *common, *api], simulator.runtime(target))


def _vendor_flags(target: Target) -> tuple[str, ...]:
    return ("-O0", *_ALSO_SHARED, *commands.runtime_header_flags(target))


def compile_library(folders: Sequence[Path], target: Target) -> list[Path]:
    """A file that reads no vendor's headers does arithmetic: it is optimised, and serves both."""
    place = f"-DTOOLCHAIN_LIBRARIES={json.dumps(str(find_toolchain().prefix / 'lib'))}"

    def compile_one(source: Path) -> Path:
        is_vendors = any(path.name == "vendor.h" for path in _with_headers(source))
        flags = _vendor_flags(target) if is_vendors else _OPTIMISED
        return _compile(source, (*_precompiled("standard.h", flags), place))

    sources = [source for folder in folders for source in sorted(folder.glob("*.cpp"))]
    try:
        return in_parallel(partial(compile_one, source) for source in sources)
    except CompileError as error:
        raise WorkbenchError(f"cannot build the simulator:\n{error.log}") from None


def defined_symbols(binaries: Sequence[Path], *flags: str) -> set[str]:
    listing = run_tool([find_toolchain().tool("llvm-nm"), "-gUj", *flags, *binaries], binaries[0])
    return {name.partition("@")[0] for name in listing.split()}


def _link(command: Sequence[str | Path], output: Path) -> None:
    run_tool([*command, "-o", output], SOURCES)


def _compile_all(parts: Sequence[str], flags: Sequence[str], header: str = "") -> list[Path]:
    """The objects of the folders `parts`, with `header` precompiled."""
    flags = _precompiled(header, flags) if header else flags
    sources = [source for part in parts for source in sorted((SOURCES / part).glob("*.cpp"))]
    return in_parallel(partial(_compile, source, flags) for source in sources)


def _precompiled(header: str, flags: Sequence[str]) -> tuple[str, ...]:
    built = _compile(SOURCES / header, (*flags, "-xc++-header", "-fpch-instantiate-templates"))
    return (*flags, "-include-pch", str(built))


def _compile(source: Path, flags: Sequence[str]) -> Path:
    command = [*commands.cxx_command(), *_FLAGS, *flags, "-Xclang", "-fno-pch-timestamp"]

    def produce(folder: Path) -> None:
        own = source
        if source.suffix == ".h":  # A precompiled header needs its source to stay where it was.
            own = Path(shutil.copy(source, folder))
        run_tool([*command, "-c", own, "-o", folder / "out"], source)

    # Keyed by content, so that every checkout and installation shares the objects.
    contents = sorted(map(file_digest, _with_headers(source)))
    return cached("native", (*command, contents), produce) / "out"


def _with_headers(source: Path) -> list[Path]:
    find = partial(find_header, folders=())
    return follow_includes(source, lambda path: include_spellings(path.read_text()), find)
