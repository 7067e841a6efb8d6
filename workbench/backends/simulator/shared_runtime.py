"""The simulator's runtime as a shared library, for what a project's own build makes."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.backends.outcome import Conditions
from workbench.backends.simulator.execute import describe_run
from workbench.backends.simulator.native import defined_symbols, prepare
from workbench.backends.simulator.stand_ins import StandIn
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import file_digest, kept_folder
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.linking import link_command
from workbench.toolchain.locate import find_toolchain

RUNTIME_NAME = "libworkbench-simulator.so"

# The runtime brings its own C++ library, and keeps it from the program's.
_EXPORTS = """{ global: *; local: _ZSt*; _ZNSt*; _ZNKSt*; _ZZNSt*; _ZZNKSt*; _ZT?St*; _ZT?NSt*;
    _ZN9__gnu_cxx*; _ZZN3sim*; _ZGVZN3sim*; };"""
# The libraries' stand-ins call these, under names that no program's own `namespace sim` has.
_INTERNAL = ("_ZN3sim", "_ZNK3sim")
_RENAMED = "renamed"
_RANDOM_DEVICE = "_ZNSt13random_device9_M_getvalEv"


@dataclass(frozen=True)
class SharedRuntime:
    library: Path
    symbols: frozenset[str]
    replaced: tuple[str, ...]
    """The C library's functions that it takes the place of, such as the clocks. It has each as
    `__wrap_NAME` too, for libraries that a program such as Python loads late."""


@cache
def shared_runtime(target: Target, *, sanitize: bool = False) -> SharedRuntime:
    simulator = prepare()
    runtime = simulator.runtime(target)
    alone = describe_run(target, Conditions(only_checks=True), Settings(sanitize=sanitize))
    alone += "can_repeat=0\n"  # The last value of a key counts.

    def produce(folder: Path, home: Path) -> None:
        # Programs outlast the entries of the cache.
        for tool in (simulator.retargeter, simulator.optimiser):
            shutil.copy(tool, folder)
        text = json.dumps(
            f"{alone}optimiser={home / simulator.optimiser.name}\n", ensure_ascii=False
        )
        defined = defined_symbols([runtime])
        c_library = defined_symbols([find_toolchain().sysroot / "lib64/libc.so.6"], "-D")
        replaced = sorted(defined.intersection([*c_library, _RANDOM_DEVICE]))
        with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
            exports, conditions = Path(scratch, "exports"), Path(scratch, "conditions.c")
            exports.write_text(_EXPORTS)
            conditions.write_text(f"const char sim_own_conditions[] = {text};")
            # The C++ library that is linked in has this name too, and would win.
            own, renamed = {_RANDOM_DEVICE: "sim_random_device"}, Path(scratch, "runtime.o")
            own |= {name: f"workbench{name}" for name in defined if name.startswith(_INTERNAL)}
            (folder / _RENAMED).write_text("".join(f"{old} {new}\n" for old, new in own.items()))
            rename = f"--redefine-syms={folder / _RENAMED}"
            run_tool([find_toolchain().tool("llvm-objcopy"), rename, runtime, renamed], runtime)
            flags = [
                *("-shared", "-Wl,-Bsymbolic,-z,nodelete,--exclude-libs=ALL"),
                f"-Wl,--version-script={exports}",
                *(f"-Wl,--defsym=__wrap_{name}={own.get(name, name)}" for name in replaced),
            ]
            inputs: list[str | Path] = [renamed, "-fPIC", "-xc", conditions]
            run_tool([*link_command(), *flags, *inputs, "-o", folder / RUNTIME_NAME], runtime)
        (folder / "symbols").write_text(json.dumps([sorted(defined), replaced]))

    folder = kept_folder("runtime", (runtime, alone, file_digest(Path(__file__))), produce)
    symbols, replaced = json.loads((folder / "symbols").read_text())
    return SharedRuntime(folder / RUNTIME_NAME, frozenset(symbols), tuple(replaced))


def shared_stand_in(stand_in: StandIn, runtime: SharedRuntime) -> Path:
    """A library of its own, so that all of a process's modules share it and the one runtime."""
    name, home = f"libworkbench-{stand_in.name}.so", runtime.library.parent

    def produce(folder: Path, _: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
            exports, joined = Path(scratch, "exports"), Path(scratch, "joined.o")
            exports.write_text(f"{{ global: {'; '.join(sorted(stand_in.calls))}; local: *; }};")
            tool = find_toolchain().tool
            run_tool([tool("ld.lld"), "-r", *stand_in.objects, "-o", joined], joined)
            run_tool([tool("llvm-objcopy"), f"--redefine-syms={home / _RENAMED}", joined], joined)
            flags = ["-shared", f"-Wl,-z,defs,-z,nodelete,--version-script={exports}"]
            run_tool(
                [*link_command(), *flags, joined, runtime.library, "-o", folder / name], joined
            )

    return kept_folder("stand-in", (stand_in.objects, home), produce) / name
