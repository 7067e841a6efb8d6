"""The simulator's speed against plain loops, on gfx942, and its memory."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from workbench.backends import simulator
from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.toolchain.commands import local_link_command

PROGRAMS = Path(__file__).parent / "programs"
MIB = 1 << 20
# The programs take turns, so that a busy spell of the machine does not fall on one alone.
ROUNDS = 5

# Each workload's size, and how many times as long as the plain loops it may take.
WORKLOADS = {
    "naive_matmul": (512, 1.2),
    "saxpy": (16 * MIB, 1.2),
    "strided_saxpy": (16 * MIB, 6),
    "tiled_matmul": (512, 3),
    "stencil": (4 * MIB, 3),
    "shuffle_sum": (4 * MIB, 6),
}


@contextlib.contextmanager
def _cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _simulated(port: Path, name: str, size: int, *, sanitize: bool = False) -> list[float]:
    """The time, the checksum, and the peak memory in MiB."""
    settings = Settings(sanitize=sanitize, timeout=600)
    program = simulator.build([port], settings.targets[0], settings)
    return list(
        map(float, simulator.run(program, [name, str(size)], settings).process.stdout.split())
    )


def _times(plain: Path, port: Path, name: str, size: int) -> tuple[float, float, float]:
    """As plain loops, simulated, and simulated with the checkers."""
    baseline, expected, _ = map(float, subprocess.check_output([plain, name, str(size)]).split())
    runs = [_simulated(port, name, size, sanitize=sanitize) for sanitize in (False, True)]
    for _, checksum, _ in runs:
        if checksum != expected:
            raise SystemExit(f"{name} gave the checksum {checksum}, not {expected}")
    return baseline, runs[0][0], runs[1][0]


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        port, plain = Path(scratch) / "kernels.hip", Path(scratch) / "plain"
        write_conversion(convert(PROGRAMS / "kernels.cu", Settings()), port)
        # The simulator compiles device code at -O2 for this CPU, and so is the baseline.
        flags = ["-std=c++17", "-O2", "-march=native", PROGRAMS / "plain_loops.cpp"]
        subprocess.run([*local_link_command(), *flags, "-o", plain], check=True)
        simulator.build([port], Settings().targets[0], Settings())
        one_core = {}
        with _cores(1):
            for name, (size, limit) in WORKLOADS.items():
                rounds = [_times(plain, port, name, size) for _ in range(ROUNDS)]
                baseline, one_core[name], checked = map(min, zip(*rounds, strict=True))
                yield Ratio(f"{name} / plain loops", one_core[name], baseline, at_most=limit)
                yield Ratio(
                    f"{name} with --sanitize / without", checked, one_core[name], at_most=10
                )
        with _cores(2):
            two_cores = min(_simulated(port, "naive_matmul", 512)[0] for _ in range(ROUNDS))
            yield Ratio(
                "naive_matmul on one core / two", one_core["naive_matmul"], two_cores, at_least=1.8
            )
            peak = _simulated(port, "huge_grid", 8 * MIB)[2]
            yield Ratio("memory for 2 billion threads / 200 MiB", peak, 200, at_most=1, unit="MiB")
