"""The conditions of one run on any back end, and what came of it."""

from dataclasses import dataclass

from workbench.backends.trace import Trace
from workbench.targets import Target
from workbench.toolchain.process import ProcessResult


@dataclass(frozen=True)
class Conditions:
    """Ways to make a run repeatable, and to learn what its results depend on."""

    pinned: bool = False
    """Clocks and seeds repeat, fresh host memory is zero, and atomics keep one order."""
    clock_scale: int = 1
    """Stretches the pinned clocks. The first reading of each stays the same."""
    reported: Target | None = None
    """The runtime describes this device in place of its own."""
    reported_warp_size: int | None = None
    reverse_order: bool = False
    """Blocks, waves and lanes take their turns backwards."""
    watch_launches: bool = False
    """Fills `Launch.written`."""
    watch_lanes: int | None = None
    """Fills `Trace.exchanges` for the launch with this index."""


@dataclass(frozen=True)
class Outcome:
    process: ProcessResult
    trace: Trace
