"""The matrix product that a plan's passes finish."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from workbench.backends.ascend.convert.expr import Expr

PRODUCT = "cube.product"
"""The array, in float, from which the passes load the product."""


@dataclass(frozen=True)
class Matrix:
    array: str
    type: str
    start: Expr
    stride: Expr
    """The elements from one stored row to the next: BLAS's leading dimension."""
    is_transposed: bool = False


@dataclass(frozen=True)
class Product:
    left: Matrix
    right: Matrix
    rows: Expr
    columns: Expr
    depth: Expr
    checks: tuple[tuple[Expr, str], ...] = ()
    """What must hold at a launch for the kernel to be this product, and the words for it."""

    def mapped(self, change: Callable[[Expr], Expr], rename: Callable[[str], str]) -> "Product":
        left, right = (
            replace(
                one, array=rename(one.array), start=change(one.start), stride=change(one.stride)
            )
            for one in (self.left, self.right)
        )
        checks = tuple((change(test), words) for test, words in self.checks)
        rows, columns, depth = map(change, (self.rows, self.columns, self.depth))
        return Product(left, right, rows, columns, depth, checks)
