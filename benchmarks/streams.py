"""What the checks of stream order and of the host's accesses cost."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from workbench.backends import simulator
from workbench.backends.outcome import Conditions
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.commands import local_link_command

PROGRAMS = Path(__file__).parent / "programs"
ROUNDS = 3


def _simulated(name: str, *, checked: bool) -> tuple[float, float]:
    """The processor time, and the checksum."""
    settings = Settings()
    source = PROGRAMS / "pipeline.cu"
    program = simulator.build([source], get_target("sm_80"), settings, record=checked)
    conditions = Conditions(only_checks=True)
    runs = [simulator.run(program, [name], settings, conditions=conditions) for _ in range(ROUNDS)]
    if faults := [fault for fault in runs[0].trace.faults if fault.severity == "error"]:
        raise SystemExit(f"{name} has a fault: {faults[0]}")
    time, checksum = min(tuple(map(float, run.process.stdout.split())) for run in runs)
    return time, checksum


def run() -> Iterator[Ratio]:
    (plain, expected), (checked, checksum) = (
        _simulated("chunks", checked=c) for c in (False, True)
    )
    if checksum != expected:
        raise SystemExit(f"the checked run gave the checksum {checksum}, not {expected}")
    yield Ratio("chunks on streams, checked / unchecked", checked, plain, at_most=6)
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        native = Path(scratch) / "host"
        source = PROGRAMS / "pipeline.cu"
        subprocess.run([*local_link_command(), "-O2", "-xc++", source, "-o", native], check=True)
        outputs = [subprocess.check_output([native, "host"]) for _ in range(ROUNDS)]
    baseline = min(float(output.split()[0]) for output in outputs)
    watched, _ = _simulated("host", checked=True)
    yield Ratio("host loops, watched / plain", watched, baseline, at_most=2)
