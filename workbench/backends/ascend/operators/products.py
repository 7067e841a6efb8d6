"""The shapes of an operator that multiplies two matrices."""

from dataclasses import replace

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    INDEX,
    ONE,
    ZERO,
    Expr,
    Refusal,
    cast,
    node,
    substitute,
    transform,
)
from workbench.backends.ascend.convert.matmul.bounds import arms
from workbench.backends.ascend.convert.plan import ROW, Plan, tidy
from workbench.backends.ascend.convert.product import PRODUCT, Product
from workbench.backends.ascend.convert.ranges import ELEMENT, Range

NUMEL, ROWS, COLUMNS, DEPTH = (
    node("param", INDEX, value=f"size.{name}") for name in ("numel", "rows", "columns", "depth")
)
NO_SHAPE = "sizes that do not follow from a tensor's shape (its length, rows and last dimension)"


def _written_size(size: Expr) -> Expr | None:
    """The parameter or the constant that a size comes from, unless only the launch gives it."""
    given = [one for one in arms(size) if "launch" not in one.ops]
    if not given:
        return None
    terms = indices.polynomial(given[0])
    tiles = [one for factors in terms for one in factors if one.op == "div"]
    if tiles:  # A kernel with no guard takes whole tiles of it.
        terms = indices.polynomial(tiles[0].args[0])
        terms.pop((), 0)
    found = indices.expression(terms)
    found = found.args[0] if found.op == "cast" else found
    if found.op not in ("param", "const") or (len(given) > 1 and not tiles):
        raise Refusal(NO_SHAPE)
    return found


def with_matrix_shapes(plan: Plan, product: Product) -> tuple[Plan, list[tuple[Expr, Expr]]]:
    """The plan for contiguous tensors, and the sizes that the kernel takes to be equal."""
    left, right = product.left, product.right
    if left.start is not ZERO or right.start is not ZERO:
        raise Refusal(NO_SHAPE)
    stores = [store for one in plan.passes for store in one.stores]
    strides = (
        indices.minus(*(substitute(store.index, {ROW: row}) for row in (ONE, ZERO)))
        for store in stores
    )
    left_width = ROWS if left.is_transposed else DEPTH
    right_width = DEPTH if right.is_transposed else COLUMNS
    meanings: dict[Expr, Expr] = {}
    equal = []
    for size, meaning in (
        *((stride, COLUMNS) for stride in strides),
        (product.columns, COLUMNS),
        (product.rows, ROWS),
        (product.depth, DEPTH),
        (left.stride, left_width),
        (right.stride, right_width),
    ):
        if written := _written_size(size):
            first = (
                cast(INDEX, written)
                if written.op == "const"
                else meanings.setdefault(written, meaning)
            )
            equal += [] if first is meaning else [(meaning, first)]
    replacements = {name: cast(name.type, meaning) for name, meaning in meanings.items()}
    replacements |= {cast(INDEX, name): meaning for name, meaning in meanings.items()}
    width = next((size for meaning, size in equal if meaning is COLUMNS), None)
    whole = indices.plus(indices.times(ROW, COLUMNS), ELEMENT)
    fixed = indices.plus(indices.times(ROW, width), ELEMENT) if width else whole

    def resized(expr: Expr) -> Expr:
        def address(one: Expr) -> Expr:
            is_whole = one.op == "load" and (one.value == PRODUCT or one.args[0] is fixed)
            return node("load", one.type, whole, value=one.value) if is_whole else one

        launched = {product.columns: COLUMNS} if "launch" in product.columns.ops else {}
        return transform(tidy(substitute(expr, launched | replacements)), address)

    plan = plan.mapped(resized)
    passes = tuple(
        replace(
            one,
            elements=replace(one.elements, end=COLUMNS)
            if one.elements.end is resized(product.columns)
            else one.elements,
            stores=tuple(
                replace(store, index=whole) if indices.simplified(store.index) is fixed else store
                for store in one.stores
            ),
        )
        for one in plan.passes
    )
    sized = Product(
        replace(left, stride=left_width), replace(right, stride=right_width), ROWS, COLUMNS, DEPTH
    )
    return Plan(Range(ROW, ZERO, ROWS), passes, product=sized), list(dict.fromkeys(equal))
