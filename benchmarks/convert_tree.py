"""Converting a folder, beside hipify-perl, on one core each. And ten times that input."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks._harness import MATMUL, ROOT, Ratio
from benchmarks._hipify import hipify_perl

COPIES = 3
PROGRAMS = (MATMUL, *sorted((ROOT / "tests/cases/port").glob("*.cu")))
GIGABYTE = 1e9


def run() -> Iterator[Ratio]:
    peer = ["perl", hipify_perl(), "-inplace"]
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)
        _convert(_tree(scratch, 1))  # The first conversion on a machine precompiles a header.
        ours, _ = _convert(_tree(scratch, COPIES))
        count = COPIES * len(PROGRAMS)
        quiet, _ = _measure([*peer, "-quiet-warnings", *_tree(scratch, COPIES).rglob("*.cu")])
        yield Ratio(f"{count} files, to hipify-perl -quiet-warnings", ours, quiet, at_most=3)
        default, _ = _measure([*peer, *_tree(scratch, COPIES).rglob("*.cu")])
        yield Ratio(f"hipify-perl's default, to ours on {count} files", default, ours, at_least=10)
        larger, memory = _convert(_tree(scratch, 10 * COPIES))
        yield Ratio("ten times the files", larger, ours, at_most=12)
        yield Ratio("memory for them, in GB", memory, GIGABYTE, at_most=2, unit="bytes")
        short, _ = _convert(_long_file(scratch, 100))
        long, memory = _convert(_long_file(scratch, 1000))
        yield Ratio("ten times the lines in one file", long, short, at_most=12)
        yield Ratio("memory for them, in GB", memory, GIGABYTE, at_most=2, unit="bytes")


def _tree(scratch: Path, copies: int) -> Path:
    """The porting cases and the walkthrough's matmul, in files that no cache has seen."""
    root = scratch / secrets.token_hex(4)
    for copy in range(copies):
        (root / str(copy)).mkdir(parents=True)
        for program in PROGRAMS:
            text = f"{program.read_text()}\nint copy_{root.name}_{copy};\n"
            (root / str(copy) / program.name).write_text(text)
    return root


def _long_file(scratch: Path, copies: int) -> Path:
    lines = MATMUL.read_text().splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#include"))
    code = "".join(line for line in lines if not line.startswith("#include"))
    path = scratch / f"{secrets.token_hex(4)}.cu"
    path.write_text(includes + "".join(f"namespace n{n} {{\n{code}}}\n" for n in range(copies)))
    return path


def _convert(path: Path) -> tuple[float, int]:
    output = path.with_name(f"{path.stem}-port")
    return _measure([sys.executable, "-m", "workbench.cli", "convert", path, "-o", output])


def _measure(command: Sequence[str | Path]) -> tuple[float, int]:
    """The seconds that `command` takes on one core, and its peak memory in bytes."""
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
