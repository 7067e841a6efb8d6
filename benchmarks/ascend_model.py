"""The Ascend CPU model, with all of its checks, against plain C++ loops."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio
from workbench import api

_PRODUCTS = ("the Matmul object, in float", "the Matmul object, in half", "Mmad, in half")


def _figures(name: str) -> list[float]:
    outcome = api.run(Path(__file__).with_name(name))
    if outcome.process.status:
        raise RuntimeError(f"the model's results in {name} are wrong: {outcome.trace.faults}")
    return list(map(float, outcome.process.stdout.split()))


def run() -> Iterator[Ratio]:
    model, plain, extra_bytes = _figures("_ascend_add.asc")
    yield Ratio("Ascend model: Add over 16 million floats", model, plain, at_most=5)
    yield Ratio(
        "Ascend model: memory beyond the data", extra_bytes / 1e6, 100, at_most=1, unit="MB"
    )
    plain, *products = _figures("_ascend_matmul.asc")
    for name, model in zip(_PRODUCTS, products, strict=True):
        yield Ratio(f"Ascend model: a 512-cube product by {name}", model, plain, at_most=3)
