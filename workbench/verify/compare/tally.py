"""What a comparison is given, and what it collects."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from workbench.verify.observation import Observation
from workbench.verify.report import Difference

Cause = Literal["device", "warp size", "clock", "order", "repeat"]

DEPENDS_ON: dict[Cause, str] = {
    "device": "depends on the device's properties",
    "warp size": "depends on the device's warp size",
    "clock": "timings",
    "order": "the original disagrees with itself when its threads run in another order",
    "repeat": "the original disagrees with itself from run to run",
}
HOST_THREADS = "host threads run in no fixed order"
MOST_DIFFERENCES = 3
_COUNTS = (
    *("buffers", "elements", "bytes", "evidence", "output_lines", "files"),
    *("left_buffers", "left_in_part", "left_out"),
)


@dataclass(frozen=True)
class Context:
    rtol: float
    atol: float
    original_sources: tuple[Path, ...] = ()
    port_sources: tuple[Path, ...] = ()
    host_files: tuple[tuple[Path, Path], ...] = ()
    """Other files that may be in the programs, each with its port."""
    scales_atol: bool = False
    """Whether `atol` is at least `rtol` times an array's typical value, for sums that cancel."""
    rounded_matrices: bool = False
    """Whether a 16-bit float may have gone to its neighbour while it was a larger partial sum."""


@dataclass(frozen=True)
class Variation:
    """Two runs of the original that differ in one condition, the cause."""

    cause: Cause
    base: Observation
    varied: Observation
    steady: bool
    """Whether the device computed the same results in both."""


@dataclass
class Tally:
    differences: list[Difference] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What differs, and can be neither blamed on the port nor excused."""
    unsteady_data: bool = False
    """Whether the port has other device data where the original's own runs differ."""
    set_aside: dict[str, dict[str, None]] = field(default_factory=dict)
    """The places that do not count, by reason."""
    buffers: int = 0
    elements: int = 0
    bytes: int = 0
    evidence: int = 0
    """The compared elements that came back after a launch, and that a wrong value would fail."""
    left_buffers: int = 0
    """Those of `buffers` that were left on the device."""
    left_in_part: int = 0
    """Those of `left_buffers` that are too large to compare whole."""
    left_out: int = 0
    """The buffers left on the device that were too many to compare."""
    output_lines: int = 0
    files: int = 0
    largest_error: float = 0.0

    def excuse(self, reason: str, place: str) -> None:
        self.set_aside.setdefault(reason, {})[place] = None

    def add(self, other: Tally) -> None:
        self.differences += other.differences
        self.doubts += other.doubts
        self.unsteady_data |= other.unsteady_data
        for reason, places in other.set_aside.items():
            self.set_aside.setdefault(reason, {}).update(places)
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.largest_error = max(self.largest_error, other.largest_error)
