"""The time and the memory of converting a project of 500 files, beside one of 50."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from benchmarks._project import generate

_FILES_A_STAGE = 5


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        projects = {files: Path(name) / str(files) for files in (5, 50, 500)}
        for files, folder in projects.items():
            generate(folder, files // _FILES_A_STAGE, secrets.token_hex(4))
        _convert(projects[5])  # The first conversion on a machine precompiles headers.
        (small, small_memory), (large, large_memory) = (
            _convert(projects[50]),
            _convert(projects[500]),
        )
        yield Ratio("time for 500 files, to 50", large, small, at_most=12)
        yield Ratio(
            "memory for 500 files, to 50", large_memory, small_memory, at_most=10, unit="MB"
        )
        again, _ = _convert(projects[500])
        yield Ratio("500 files again with no edit, to the first time", again, large)


def _convert(folder: Path) -> tuple[float, float]:
    """The whole command's seconds, and the peak memory of its largest process."""
    command = [sys.executable, "-m", "workbench.cli", "convert", folder, "-o", f"{folder}-port"]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024
