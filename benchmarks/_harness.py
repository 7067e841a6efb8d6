"""What benchmarks share. Each `benchmarks/NAME.py` has a `run()` that yields `Ratio`s."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.toolchain.commands import gpu_command
from workbench.toolchain.linking import library_flags

ROOT = Path(__file__).parents[1]
MATMUL = ROOT / "notebooks/matmul.cu"


@dataclass(frozen=True)
class Ratio:
    """`measured / baseline`, and the limit that it must keep."""

    name: str
    measured: float
    baseline: float
    at_most: float | None = None
    at_least: float | None = None
    unit: str = "s"

    @property
    def value(self) -> float:
        return self.measured / self.baseline

    @property
    def holds(self) -> bool:
        below = self.at_most is None or self.value <= self.at_most
        return below and (self.at_least is None or self.value >= self.at_least)


def seconds(
    action: Callable[[], object], *, repeats: int = 3, before: Callable[[], object] | None = None
) -> float:
    """The median wall time of `action`. `before` runs ahead of each repeat, and is not timed."""
    times = []
    for _ in range(repeats):
        if before:
            before()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@cache
def plain_hip_compile_seconds() -> float:
    """One `clang++` command that builds the HIP port of the walkthrough's matmul for gfx942."""
    settings = Settings()
    target = settings.targets[0]
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        source = Path(scratch) / "matmul.hip"
        write_conversion(convert(MATMUL, settings), source)
        link = ["-no-hip-rt", "-fuse-ld=lld", *library_flags(target, settings)]
        command = [*gpu_command(target), "-std=c++17", "-O2", str(source), *link, "-o", "matmul"]
        return seconds(lambda: subprocess.run(command, cwd=scratch, check=True))
