"""Small changes of text that make clang accept what nvcc lets pass.

Each answers one error of clang's. The result is valid for nvcc, for clang's CUDA and for HIP, so
the converter makes the same changes in a port. No change adds or removes a line.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.toolchain.dialect import qualifiers, syntax
from workbench.toolchain.dialect.spots import Patch, Spot

MOST_ROUNDS = 12
"""Some errors hide others, so a pass may need several rounds of repairs."""


@dataclass(frozen=True)
class Repair:
    kind: str
    reason: str
    patches: tuple[Patch, ...]


def repair(error: Spot, notes: Sequence[Spot]) -> Repair | None:
    """The answer to `error`, if it is one that nvcc does not raise."""
    for pattern, mend in (*qualifiers.MENDERS, *syntax.MENDERS):
        # An error in a library has no text here, and only its notes can lead to the user's.
        if not error.text and mend is not qualifiers.device_pass_qualifier:
            continue
        if pattern.match(error.message) and (patches := tuple(mend(error, notes))):
            reason = " ".join((mend.__doc__ or "").split())
            return Repair(mend.__name__.strip("_"), reason, patches)
    return None
