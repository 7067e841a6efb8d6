"""Index expressions for all the threads of a block at once.

An index is a polynomial in what the threads share, such as the parameters and `blockIdx`. Each of
its coefficients is an array, with an exact integer for each thread and step of a short loop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import COMPARISONS, FOLDS, Expr, Refusal

Numbers = NDArray[np.int64]
Index = dict[tuple[Expr, ...], Numbers]

_MOST_POINTS = 1 << 20
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        op: FOLDS[op]
        for op in ("add", "sub", "mul", "neg", "and", "or", "xor", "shr", *COMPARISONS)
    },
    "div": lambda a, b: (a - np.fmod(a, b)) // b,
    "mod": np.fmod,
    "shl": np.left_shift,
    "min": np.minimum,
    "max": np.maximum,
    "select": np.where,
}


class WrongShape(Refusal):
    """A block of another shape may mend it."""


@dataclass(frozen=True)
class Points:
    """The value of each thread index and loop counter, at each point."""

    values: dict[Expr, Numbers]

    @staticmethod
    def of_block(width: int, height: int) -> "Points":
        y, x = np.divmod(np.arange(width * height), width)
        return Points({indices.THREAD["x"]: x, indices.THREAD["y"]: y, indices.THREAD["z"]: 0 * x})

    def __len__(self) -> int:
        return len(self.values[indices.THREAD["x"]])

    def __getitem__(self, chosen: NDArray[Any]) -> "Points":
        return Points({name: values[chosen] for name, values in self.values.items()})

    def knows(self, expr: Expr) -> bool:
        """Whether it is a plain number at each point."""
        if expr in self.values or expr.op == "const":
            return True
        is_whole = indices.is_index(expr) or expr.type == "bool"
        is_known = (
            expr.op in _OPERATIONS or expr.op == "cast" or (expr.op, expr.type) == ("not", "bool")
        )
        return is_whole and is_known and all(map(self.knows, expr.args))

    def numbers(self, expr: Expr) -> Numbers:
        if not self.knows(expr):
            raise Refusal(
                "an index into a tile, or a loop over it, that is not fixed for each thread"
            )
        if expr in self.values:
            return self.values[expr]
        if expr.op == "const":
            return np.full(len(self), int(expr.value))
        args = [self.numbers(arg) for arg in expr.args]
        if expr.op in ("div", "mod") and not args[1].all():
            raise WrongShape("a division by 0")
        found = (
            args[0]
            if expr.op == "cast"
            else 1 - args[0]
            if expr.op == "not"
            else _OPERATIONS[expr.op](*args)
        )
        return (
            np.asarray(found, np.int64) % (1 << 32)
            if expr.type == "u32"
            else np.asarray(found, np.int64)
        )

    def repeated(self, loop: Expr, bound: Expr) -> "Points":
        """A point for each step that each of these takes in the loop."""
        start, end, step = map(self.numbers, (loop.args[0], bound, loop.args[2]))
        if (step <= 0).any():
            raise WrongShape("a loop that does not count up")
        counts = np.maximum(-((start - end) // step), 0)
        if counts.sum() > _MOST_POINTS:
            raise WrongShape(f"a block that does over {_MOST_POINTS} steps for one tile")
        owners = np.repeat(np.arange(len(self)), counts)
        turn = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        return Points({**self[owners].values, loop: start[owners] + turn * step[owners]})

    def through_loops(self, *exprs: Expr) -> "Points":
        """Repeated for each loop that these depend on."""
        loops = {one for expr in exprs for one in expr.variables if one.op == "loop"}
        ordered = sorted(loops - self.values.keys(), key=lambda loop: loop.value)
        return reduce(lambda points, loop: points.repeated(loop, loop.args[1]), ordered, self)

    def index(self, expr: Expr) -> Index:
        found: Index = {}
        for factors, count in indices.polynomial(expr).items():
            shared = tuple(one for one in factors if not self.knows(one))
            if any(not one.variables.isdisjoint(self.values) for one in shared):
                raise Refusal("an index that is no plain sum of a row and a column")
            own = (self.numbers(one) for one in factors if self.knows(one))
            found[shared] = found.get(shared, 0) + reduce(
                np.multiply, own, np.full(len(self), count)
            )
        return found


def joined(parts: list[Index], sizes: list[int]) -> Index:
    """One index for the points of all parts."""
    keys = dict.fromkeys(key for part in parts for key in part)
    return {
        key: np.concatenate(
            [
                part.get(key, np.zeros(size, np.int64))
                for part, size in zip(parts, sizes, strict=True)
            ]
        )
        for key in keys
    }
