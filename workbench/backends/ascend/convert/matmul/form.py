"""A kernel in its plainest form: each place of a grid adds up terms, and stores a result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from workbench.backends.ascend.convert.expr import Expr, Refusal, var, walk
from workbench.backends.ascend.convert.ranges import Range

SUM = var("sum", "f32")
"""Stands for the sum in what is stored."""
STEP = var("step")
"""Counts the terms."""


@dataclass(frozen=True)
class Result:
    array: str
    index: Expr
    value: Expr
    before: Expr
    """The value that stands for no store."""


@dataclass(frozen=True)
class Form:
    dimensions: tuple[Range, ...]
    steps: Range
    term: Expr
    results: tuple[Result, ...]
    requirements: Mapping[Expr, tuple[int, ...]]

    def mapped(self, change: Callable[[Expr], Expr]) -> "Form":
        results = tuple(
            Result(one.array, *map(change, (one.index, one.value, one.before)))
            for one in self.results
        )
        return replace(self, term=change(self.term), results=results)


def only_sum(*values: Expr) -> Expr:
    """The one `fold` that the values are made from."""
    nodes = list(walk(*values, stop=lambda one: one.op in ("fold", "shared")))
    if why := next((one.value for one in nodes if one.op == "unset"), None):
        raise Refusal(why)
    folds = [one for one in nodes if one.op == "fold"]
    if len(folds) != 1:
        raise Refusal("several sums for one element" if folds else "a result that is no sum")
    if folds[0].value != "add":
        raise Refusal(f"a {folds[0].value} over the inner index, where a matrix product has a sum")
    if folds[0].type != "f32":
        raise Refusal("a product of integers; those of float, half and bfloat16 convert")
    return folds[0]
