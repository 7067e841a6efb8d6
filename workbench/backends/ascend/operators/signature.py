"""Read an operator's schema and shapes off a kernel's plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    GENERIC,
    INDEX,
    ONE,
    ZERO,
    Expr,
    Refusal,
    apply,
    cast,
    const,
    node,
    substitute,
    transform,
    walk,
)
from workbench.backends.ascend.convert.plan import ROW, SINGLE, Pass, Plan, Store
from workbench.backends.ascend.convert.product import PRODUCT
from workbench.backends.ascend.convert.ranges import ELEMENT, Range
from workbench.backends.ascend.operators.products import (
    COLUMNS,
    DEPTH,
    NO_SHAPE,
    NUMEL,
    ROWS,
    with_matrix_shapes,
)

Shape = Literal["full", "rows", "columns", "single", "left", "right"]
"""The main tensor's shape; that less its last dimension; that dimension alone; one element;
or that of a factor of a matrix product, which has the main shape."""

_MANY = const(1 << 24)


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    shape: Shape
    atomic: str | None = None


@dataclass(frozen=True)
class Signature:
    plan: Plan
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    scalars: tuple[Expr, ...]
    equal_sizes: tuple[tuple[Expr, Expr], ...] = ()
    """What the kernel takes for granted of a product's rows, columns and depth."""

    @property
    def takes_shape(self) -> bool:
        """Whether no tensor gives the shape of the result."""
        return not self.main and not self.plan.product

    @property
    def main(self) -> Tensor | None:
        """The input that gives the shape."""
        return next((one for one in self.inputs if one.shape == "full"), None)

    @property
    def generic(self) -> Tensor | None:
        """The input whose type all floating-point tensors have."""
        return next((one for one in self.inputs if one.type == GENERIC), None)


def signature_of(plan: Plan, order: Sequence[str]) -> Signature:
    """`order` is that of the kernel's parameters. Raises `Refusal`."""
    plan, equal = (
        with_matrix_shapes(plan, plan.product)
        if plan.product
        else (_with_shape_sizes(plan.mapped(_unlimited)), [])
    )
    plan = _generic(plan)
    stores = [store for one in plan.passes for store in one.stores]
    loads = [one for one in walk(*plan.expressions) if one.op == "load" and one.value != PRODUCT]
    inputs = {Tensor(one.value, one.type, _shape(plan, one.args[0], one.value)) for one in loads}
    if product := plan.product:
        left, right = product.left, product.right
        inputs.add(Tensor(left.array, left.type, "left"))
        if right.array != left.array:
            inputs.add(Tensor(right.array, right.type, "right"))
        elif left.is_transposed == right.is_transposed:
            equal += [(ROWS, DEPTH), (COLUMNS, DEPTH)]
    outputs = {
        Tensor(s.array, s.value.type, _shape(plan, s.index, s.array), s.atomic) for s in stores
    }
    scalars = [
        one
        for one in walk(*plan.expressions)
        if one.op == "param" and one not in (NUMEL, ROWS, COLUMNS, DEPTH)
    ]
    for name in [one.name for one in (*inputs, *outputs)] + [one.value for one in scalars]:
        if name not in order:
            raise Refusal(f"a struct or an optional pointer among its parameters ({name})")
    # The first element of a whole array is a usual start for its maximum.
    inputs -= {replace(one, shape="single") for one in inputs if one.shape == "full"}
    if any(len({one.name for one in side}) < len(side) for side in (inputs, outputs)):
        raise Refusal(NO_SHAPE)
    return Signature(
        plan,
        tuple(sorted(inputs, key=lambda one: order.index(one.name))),
        tuple(sorted(outputs, key=lambda one: order.index(one.name))),
        tuple(sorted(scalars, key=lambda one: order.index(one.value))),
        tuple(equal),
    )


def _unlimited(expr: Expr) -> Expr:
    """As if the kernel were launched with enough threads."""

    def drop(one: Expr) -> Expr:
        kept = [arg for arg in one.args if "launch" not in arg.ops] if one.op == "min" else []
        return kept[0] if len(kept) == 1 else one

    return transform(expr, drop)


def _with_shape_sizes(plan: Plan) -> Plan:
    """Replace the parameters that hold sizes."""
    has_rows = plan.rows is not None and plan.rows.end is not ONE
    nodes = list(walk(*plan.expressions))
    spans = [one.elements for one in plan.passes if one.elements != SINGLE]
    ends = {one.end for one in spans} | {one.args[2] for one in nodes if one.op == "reduce"}
    if len(ends) != 1 or any(one.begin is not ZERO for one in [*spans, *filter(None, [plan.rows])]):
        raise Refusal(NO_SHAPE)
    addresses = [one.args[0] for one in nodes if one.op == "load"]
    sizes = {one.args[1]: COLUMNS for one in addresses if one.op in ("div", "mod")}
    end = ends.pop()
    if plan.rows and has_rows:
        sizes |= {end: COLUMNS, plan.rows.end: ROWS}
    elif end.op == "mul":
        first, last = sorted(end.args, key=lambda factor: factor in sizes)
        sizes |= {first: ROWS, last: COLUMNS}
    else:
        sizes[end] = NUMEL
    replacements: dict[Expr, Expr] = {}
    for size, meaning in sizes.items():
        size = size.args[0] if size.op == "cast" else size
        if size.op not in ("param", "launch"):
            raise Refusal(NO_SHAPE)
        replacements |= {size: cast(size.type, meaning), cast(INDEX, size): meaning}
    for axis in indices.AXES:  # What is left decides only whether some thread has no element.
        replacements = {
            indices.GRID_SIZE[axis]: _MANY,
            indices.BLOCK_SIZE[axis]: _MANY,
            **replacements,
        }
    return plan.mapped(lambda expr: substitute(expr, replacements))


def _generic(plan: Plan) -> Plan:
    """A kernel for float serves half and bfloat16 too: it computes in float, and rounds once."""
    read = {one.type for one in walk(*plan.expressions) if one.op == "load"}
    if "f32" not in read or {"f16", "bf16"} & set(plan.arrays.values()):
        return plan

    def widened(one: Expr) -> Expr:
        is_real = one.op == "load" and one.type == "f32" and one.value != PRODUCT
        return cast("f32", node("load", GENERIC, *one.args, value=one.value)) if is_real else one

    def narrowed(store: Store) -> Store:
        is_real = store.value.type == "f32" and not store.atomic
        return Store(store.array, store.index, cast(GENERIC, store.value)) if is_real else store

    plan = plan.mapped(lambda expr: transform(expr, widened))
    passes = (
        Pass(one.elements, tuple(map(narrowed, one.stores)), one.is_total) for one in plan.passes
    )
    product = plan.product and replace(
        plan.product,
        left=replace(plan.product.left, type=GENERIC),
        right=replace(plan.product.right, type=GENERIC),
    )
    return Plan(plan.rows, tuple(passes), product=product)


def _shape(plan: Plan, index: Expr, array: str) -> Shape:
    row_start = indices.times(ROW, COLUMNS)
    shapes: dict[Expr, Shape] = {ZERO: "single"}
    if plan.rows and plan.rows != Range(ROW, ZERO, ONE):
        shapes |= {
            indices.plus(row_start, ELEMENT): "full",
            row_start: "full",
            ROW: "rows",
            ELEMENT: "columns",
        }
    else:
        shapes |= {
            ELEMENT: "full",
            apply("div", ELEMENT, COLUMNS): "rows",
            apply("mod", ELEMENT, COLUMNS): "columns",
        }
    if (index := indices.simplified(index)) not in shapes:
        raise Refusal(
            f"an index into {array} that does not follow from a tensor's shape", array=array
        )
    return shapes[index]
