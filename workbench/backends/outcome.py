"""The conditions of one run on any back end, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.private_files import PrivateFiles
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
    files: PrivateFiles | None = None
    """The view of the files that the program gets. By default it has the real ones."""

    def command(self, program: Path, args: Sequence[str], *keep: Path) -> list[str | Path]:
        """What starts `program`. The back end reads its trace from the folders `keep`."""
        return self.files.command([program, *args], keep) if self.files else [program, *args]


@dataclass(frozen=True)
class Outcome:
    process: ProcessResult
    trace: Trace
