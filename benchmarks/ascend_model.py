"""The Ascend CPU model, with all of its checks, against a plain C++ loop."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from workbench import api


def run() -> Iterator[Ratio]:
    outcome = api.run(Path(__file__).with_name("_ascend_add.asc"))
    if outcome.process.status:
        raise RuntimeError(f"the model's sums are wrong: {outcome.trace.faults}")
    model, plain, extra_bytes = map(float, outcome.process.stdout.split())
    yield Ratio("Ascend model: Add over 16 million floats", model, plain, at_most=5)
    yield Ratio(
        "Ascend model: memory beyond the data", extra_bytes / 1e6, 100, at_most=1, unit="MB"
    )
