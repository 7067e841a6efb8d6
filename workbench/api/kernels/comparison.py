"""A kernel's results beside a reference's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError


@dataclass(frozen=True)
class Comparison:
    """One output array on one target."""

    arch: str
    argument: int
    """The array's place among the kernel's arguments, from 1."""
    actual: NDArray[Any]
    expected: NDArray[Any]
    differs: NDArray[np.bool_]
    name: str = ""
    """The parameter's, where the kernel's own file shows it."""

    @property
    def ok(self) -> bool:
        return not self.differs.any()

    def __str__(self) -> str:
        head = f"{self.arch}, argument {self.argument}" + (f" ({self.name})" if self.name else "")
        if self.ok:
            return f"{head}: match, in all {self.differs.size:,} elements"
        first = tuple(map(int, np.argwhere(self.differs)[0]))
        return (
            f"{head}: mismatch, in {self.differs.sum():,} of {self.differs.size:,} elements; "
            f"the first is {list(first)}, which is {self.actual[first]}, "
            f"not {self.expected[first]}"
        )


class Comparisons(list[Comparison]):
    @property
    def ok(self) -> bool:
        return all(comparison.ok for comparison in self)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def differing(actual: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float) -> Any:
    """Integers must be equal. Floating-point values may differ by the tolerance."""
    if actual.dtype.kind in "fc":
        return ~np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    return actual != expected


def expected_arrays(result: Any, outputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """What a reference returned, in the shapes of the last of `outputs`."""
    arrays = [np.asarray(one) for one in (result if isinstance(result, tuple) else [result])]
    if not 0 < len(arrays) <= len(outputs):
        raise WorkbenchError(
            f"the reference gives {len(arrays)} results; the kernel can write to {len(outputs)}"
        )
    shaped = []
    for array, output in zip(arrays, outputs[-len(arrays) :], strict=True):
        if array.size != output.size:
            raise WorkbenchError(
                f"the reference gives shape {array.shape} for an array of shape {output.shape}"
            )
        shaped.append(array.reshape(output.shape))
    return shaped
