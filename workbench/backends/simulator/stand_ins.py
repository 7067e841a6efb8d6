"""The stand-ins for GPU libraries. Each is built, and linked, only when a program calls it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.backends.simulator.native import LIBRARIES, compile_library, defined_symbols
from workbench.targets import Target
from workbench.toolchain.cache import cached

_CALLS = {
    "blas": r"(?:cu|hip)blas(?!Lt)",
    "blas_lt": r"(?:cu|hip)blasLt",
    "collectives": r"nccl",
    "fft": r"(?:cu|hip)fft",
    "peers": r"(?:cuda|hip)\w+(?:Peer|P2P)",
    "random": r"(?:cu|hip)rand",
    "rtc": r"nvrtc|hiprtc|(?:cu|hip)Module|cu(?:Func|Launch|Occupancy)|hipFuncGetAttribute$",
    "sharing": r"(?:cuda|hip)(?:Ipc|MemPool(?:Ex|Im)port)"
    r"|(?:cu|hip)Mem(?:Address|Create|Release|Map|Unmap|SetAccess|GetAllocation)",
    "solver": r"(?:cu|hip)solver",
    "sparse": r"(?:cu|hip)sparse",
    "tracing": r"roctx",
}
"""For each folder of `runtime/libraries`, how the names of its calls start."""


@dataclass(frozen=True)
class StandIn:
    name: str
    objects: tuple[Path, ...]
    """Its own, and those that all stand-ins share."""
    calls: frozenset[str]

    @property
    def sources(self) -> list[Path]:
        return sorted(path for folder in _folders(self.name) for path in folder.iterdir())


def stand_ins(calls: Iterable[str], target: Target) -> list[StandIn]:
    """Those of the libraries that these calls belong to."""
    names = {name for call in calls for name, start in _CALLS.items() if re.match(start, call)}
    return [_build(name, target) for name in sorted(names)]


def lacking(calls: Iterable[str], libraries: Sequence[StandIn]) -> list[str]:
    return [call for call in calls if not any(call in one.calls for one in libraries)]


def _folders(name: str) -> list[Path]:
    return [LIBRARIES / name, LIBRARIES / "common"]


@cache
def _build(name: str, target: Target) -> StandIn:
    objects = compile_library(_folders(name), target)

    def produce(folder: Path) -> None:
        calls = (one for one in defined_symbols(objects) if re.match(_CALLS[name], one))
        (folder / "calls").write_text(" ".join(calls))

    listing = cached("stand-in", (objects, _CALLS[name]), produce) / "calls"
    return StandIn(name, tuple(objects), frozenset(listing.read_text().split()))
