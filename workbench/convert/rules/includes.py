from collections.abc import Iterator

from workbench.convert.headers import HIP_HEADERS, HIP_RUNTIME
from workbench.convert.rule import Result, replace, require, rule
from workbench.convert.unit import Unit


@rule("includes", "safe", reads=("cuda", "hip"))
def includes(unit: Unit) -> Iterator[Result]:
    """Replaces CUDA's headers with HIP's, and adds the runtime that nvcc includes unasked."""
    for directive in unit.includes(*HIP_HEADERS):
        header = HIP_HEADERS[directive.header or ""]
        reason = f"{header} takes the place of {directive.header}."
        yield replace(directive.tokens[0], f"<{header}>", reason=reason, priority=-1)
    if unit.language == "cuda" and unit.main.tokens:
        yield require(unit.main, HIP_RUNTIME, reason="nvcc includes its runtime unasked.")
