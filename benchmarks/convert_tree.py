"""The whole `workbench convert` command beside hipify-perl, on one core each, and how it grows."""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks._harness import Ratio
from benchmarks._hipify import hipify_perl
from benchmarks._sources import realistic_source

REPEATS = 3


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)
        _convert(_file(scratch, 500))  # The first conversion on a machine precompiles headers.
        for lines in (500, 2000):
            runs = [_convert(_file(scratch, lines)) for _ in range(REPEATS)]
            ours, memory = statistics.median(runs)
            peer, _ = _measure(["perl", hipify_perl(), _file(scratch, lines)])
            yield Ratio(f"hipify-perl's default, to ours: {lines} lines", peer, ours, at_least=10)
        quiet, _ = _measure(["perl", hipify_perl(), "-quiet-warnings", _file(scratch, 2000)])
        yield Ratio("ours, to hipify-perl -quiet-warnings: 2000 lines", ours, quiet)
        long, more = _convert(_file(scratch, 20_000))
        yield Ratio("20,000 lines, to 2,000: time", long, ours, at_most=12)
        yield Ratio("20,000 lines, to 2,000: memory", more, memory, at_most=12, unit="bytes")


def _file(scratch: Path, lines: int) -> Path:
    """One that no cache has seen."""
    path = scratch / f"{secrets.token_hex(4)}.cu"
    path.write_text(f"{realistic_source(lines)}int own_{path.stem};\n")
    return path


def _convert(path: Path) -> tuple[float, int]:
    output = path.with_name(f"{path.stem}-port") / "port.hip"
    return _measure([sys.executable, "-m", "workbench.cli", "convert", path, "-o", output])


def _measure(command: Sequence[str | Path]) -> tuple[float, int]:
    """The seconds that `command` takes on one core, and its largest process's peak memory."""
    core = {min(os.sched_getaffinity(0))}
    start = time.perf_counter()
    child = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, core),
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command[:5])
    return time.perf_counter() - start, usage.ru_maxrss * 1024
