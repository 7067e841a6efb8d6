"""Prove that a kernel multiplies two matrices, and plan it.

Raises `Refusal` with what keeps a look-alike from being a product.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from workbench.backends.ascend.convert import indices, ranges
from workbench.backends.ascend.convert.expr import (
    FLOATS,
    ONE,
    ZERO,
    Expr,
    Refusal,
    apply,
    const,
    node,
    substitute,
    walk,
)
from workbench.backends.ascend.convert.indices import AXES, BLOCK, BLOCK_SIZE, GRID_SIZE, THREAD
from workbench.backends.ascend.convert.matmul.bounds import Check, arms, without_guards
from workbench.backends.ascend.convert.matmul.form import STEP, SUM, Form, Result, only_sum
from workbench.backends.ascend.convert.matmul.lattice import WrongShape
from workbench.backends.ascend.convert.matmul.tiles import untiled
from workbench.backends.ascend.convert.plan import (
    ROW,
    Pass,
    Plan,
    Planner,
    Store,
    check_updates,
    tidy,
)
from workbench.backends.ascend.convert.product import PRODUCT, Matrix, Product
from workbench.backends.ascend.convert.ranges import ELEMENT, Range
from workbench.backends.ascend.convert.state import Cell, State

_POWERS = [1 << n for n in range(11)]
_USUAL_SHAPES = [
    *((side, side) for side in (16, 32, *range(2, 32))),
    *((x, y) for y in _POWERS for x in _POWERS if x != y and 16 <= x * y <= 1024),
]
_NO_PRODUCT = "a sum of terms that are not the product of two matrices' elements"


def resembles_product(state: State) -> bool:
    """Whether a loop reads two things, in a kernel that has rows and columns."""
    reads = {
        place: cell.index
        for cell, place in state.reads
        if "loop" in cell.index.ops or state.shared_accesses
    }
    used = {one for index in reads.values() for one in index.variables}
    is_split = any(not index.ops.isdisjoint({"div", "mod"}) for index in reads.values())
    return len(reads) > 1 and (is_split or not used.isdisjoint({THREAD["y"], BLOCK["y"]}))


def plan_product(
    cells: Mapping[Cell, Expr], state: State, shapes: Sequence[tuple[int, int]]
) -> Plan:
    """`shapes` are those of the launches' blocks, if they are known."""
    if not cells or not state.sum_place:
        raise Refusal("a result that is no sum")
    for cell in cells:
        if cell.atomic:
            raise Refusal(
                f"an atomic update of {cell.array} with a part of a product",
                array=cell.array,
            )
    folds = {only_sum(value) for value in cells.values()}
    refusal = None
    if len(folds) == 1 and not state.shared_accesses:
        try:
            return _plan(_by_thread(cells, folds.pop()), state)
        except WrongShape:
            pass
        except Refusal as error:
            refusal = error
    if not resembles_product(state):
        raise refusal or Refusal(_NO_PRODUCT)
    failures: list[Refusal] = []
    for shape in shapes[:1] or _USUAL_SHAPES:
        try:
            return _plan(untiled(cells, *shape), state)
        except Refusal as error:
            failures.append(error)
            if not isinstance(error, WrongShape):
                raise refusal or error from None
    raise refusal or failures[0]


def _by_thread(cells: Mapping[Cell, Expr], fold: Expr) -> Form:
    """For a kernel whose threads share nothing. It holds for blocks of any shape."""
    loop, term = fold.args
    if any(part.variables for part in loop.args):
        raise Refusal("a sum whose length differs from one element to another")
    parts = [substitute(term, {loop: STEP})]
    for cell, value in cells.items():
        parts += cell.index, substitute(value, {fold: SUM}), cell.before
    everything = node("form", "f32", *parts)
    # Threads that differ only in an index that is not used would all store the same element.
    spare = [BLOCK_SIZE[axis] for axis in AXES if THREAD[axis] not in everything.variables]
    fixed = {BLOCK_SIZE[axis]: size for axis in AXES if (size := _fixed_size(everything, axis))}
    everything, dimensions = Planner(None, fixed).dimensions(substitute(everything, fixed))
    if len(dimensions) > 2 and any(one.variable in THREAD.values() for one in dimensions):
        raise WrongShape("threads whose rows and columns do not follow from their indices")
    term, *rest = everything.args
    results = tuple(Result(cell.array, *rest[3 * n : 3 * n + 3]) for n, cell in enumerate(cells))
    return Form(
        tuple(dimensions),
        Range(STEP, *loop.args[:2]),
        term,
        results,
        dict.fromkeys(spare, (1,)) | {name: (size.value,) for name, size in fixed.items()},
    )


def _fixed_size(expr: Expr, axis: str) -> Expr | None:
    """The 16 of `blockIdx.x * 16 + threadIdx.x`."""
    both = {THREAD[axis], BLOCK[axis]}
    numbers = {one.value for one in walk(expr) if one.op == "const" and indices.is_index(one)}
    for size in (const(number) for number in sorted(numbers) if 1 < number <= _POWERS[-1]):
        merged = indices.merge_variables(expr, THREAD[axis], BLOCK[axis], size, STEP)
        if both <= expr.variables and both.isdisjoint(merged.variables):
            return size
    return None


def _plan(form: Form, state: State) -> Plan:
    form, checks = without_guards(form)
    for one in walk(form.term, *(result.value for result in form.results)):
        if one.op in ("unset", "shuffle"):
            raise Refusal(one.value if one.op == "unset" else "an exchange between threads")
    across, down = _sides(form)
    names = {down.variable: ROW, across.variable: ELEMENT}
    form = form.mapped(lambda expr: tidy(substitute(expr, names)))
    scale, left, right = _factors(form.term, state)
    rows, columns, depth = down.end, across.end, _depth(form.steps)
    product = Product(_matrix(left, ROW, STEP), _matrix(right, STEP, ELEMENT), rows, columns, depth)
    checks += _apart(product.left, rows, depth) + _apart(product.right, depth, columns)
    loaded = node("load", "f32", indices.plus(indices.times(ROW, columns), ELEMENT), value=PRODUCT)
    total = reduce(partial(apply, "mul"), scale, loaded)
    passes: dict[Range, list[Store]] = {}
    for result in form.results:
        if result.array in (product.left.array, product.right.array):
            raise Refusal(
                f"a product that overwrites its own factor {result.array}", array=result.array
            )
        checks += _apart(_stored(result), rows, columns)
        value = substitute(result.value, {SUM: total})
        if not value.variables <= {ROW, ELEMENT}:
            raise Refusal("a result that depends on which thread computes it", array=result.array)
        for part, piece in ranges.pieces(Range(ELEMENT, ZERO, columns), value, result.before):
            passes.setdefault(part, []).append(
                Store(result.array, indices.simplified(result.index), piece)
            )
    used = {one for cell in state.values if isinstance(cell, Cell) for one in cell.index.variables}
    spare = {GRID_SIZE[axis]: (1,) for axis in AXES if BLOCK[axis] not in used}
    plan = Plan(
        Range(ROW, ZERO, rows),
        tuple(Pass(part, tuple(stores)) for part, stores in passes.items()),
        {**form.requirements, **spare},
        replace(product, checks=tuple(checks)),
    )
    check_updates(plan)
    return plan


def _sides(form: Form) -> tuple[Range, Range]:
    """The dimension along which the result's elements lie side by side, and the other one."""
    result = form.results[0]
    if any(one.begin is not ZERO or one.end.variables for one in form.dimensions):
        raise Refusal("a result that is only a part of the product", array=result.array)
    for across, down in (form.dimensions[::-1], form.dimensions):
        found = indices.linear(indices.simplified(result.index), across.variable)
        if found and found[0] == 1:
            return across, down
    raise Refusal(
        f"stores to {result.array} that do not lie side by side (a scatter, or a stride)",
        array=result.array,
    )


def _depth(steps: Range) -> Expr:
    """Whole tiles count as the whole: a kernel with no guard is meant for such sizes."""
    for limit in arms(steps.end):
        terms = indices.polynomial(limit)
        is_tiled = any(
            one.op == "div" and one.args[1].value == count
            for factors, count in terms.items()
            for one in factors
        )
        is_plain = len(terms) == 1 and "div" not in limit.ops
        if steps.begin is not ZERO or not (is_tiled or is_plain) or "load" in limit.ops:
            raise Refusal("a sum over only a part of the inner index")
    return steps.end


def _multiplied(term: Expr, state: State) -> Iterator[Expr]:
    if term.op == "mul":
        for part in term.args:
            yield from _multiplied(part, state)
    elif term.op == "neg":
        yield from (const(-1, "f32"), *_multiplied(term.args[0], state))
    elif (
        term.op == "cast" and term.type == "f32" and term.args[0].type in FLOATS and term.variables
    ):
        inner = term.args[0]
        if inner.op == "cast" and inner.args[0].op == "mul":  # The product is rounded to half.
            state.sums_in_half = True
            yield from _multiplied(inner.args[0], state)
        else:
            yield inner
    else:
        yield term


def _factors(term: Expr, state: State) -> tuple[list[Expr], Expr, Expr]:
    """What scales every term alike, and the loads of the left and the right matrix."""
    if term.op == "select":
        raise Refusal("a condition that leaves out some of the terms")
    factors = list(_multiplied(term, state))
    loads = sorted(
        (one for one in factors if one.variables), key=lambda one: ROW not in one.variables
    )
    if any(one.op == "select" for one in loads):
        raise Refusal("a condition that replaces some elements of a factor")
    if len(loads) != 2 or any(one.op != "load" for one in loads):
        raise Refusal(_NO_PRODUCT)
    if [one.variables for one in loads] != [{ROW, STEP}, {STEP, ELEMENT}]:
        raise Refusal("factors that are not one from the result's row and one from its column")
    if loads[0].type != loads[1].type or loads[0].type not in FLOATS:
        raise Refusal("factors of two types; the cube unit takes both in float, half or bfloat16")
    return [one for one in factors if not one.variables], loads[0], loads[1]


def _strides(array: str, index: Expr, down: Expr, across: Expr) -> tuple[Expr, Expr, Expr]:
    """The start, and the steps of both variables."""
    parts: dict[Expr | None, indices.Polynomial] = {None: {}, down: {}, across: {}}
    for factors, count in indices.polynomial(index).items():
        moving = [one for one in factors if one.variables or "load" in one.ops]
        if moving not in ([], [down], [across]) or (moving and count < 0):
            raise Refusal(f"an index into {array} that is no plain row * width + column")
        parts[moving[0] if moving else None][tuple(one for one in factors if one not in moving)] = (
            count
        )
    if () in parts[None]:
        raise Refusal(f"an index into {array} that is shifted off its row or column")
    start, first, second = map(indices.expression, parts.values())
    if (first is ONE) == (second is ONE) or ZERO in (first, second):
        raise Refusal(
            f"an index into {array} whose rows overlap, or have gaps between their elements"
        )
    return start, first, second


def _matrix(load: Expr, down: Expr, across: Expr) -> Matrix:
    start, first, second = _strides(load.value, load.args[0], down, across)
    return Matrix(load.value, load.type, start, second if first is ONE else first, first is ONE)


def _stored(result: Result) -> Matrix:
    try:
        matrix = _matrix(node("load", "f32", result.index, value=result.array), ROW, ELEMENT)
        if matrix.is_transposed:
            raise Refusal("two results of which one is transposed")
    except Refusal as refusal:
        refusal.array = result.array
        raise
    return matrix


def _apart(matrix: Matrix, rows: Expr, columns: Expr) -> list[Check]:
    """The cube unit takes no matrix whose stored rows overlap."""
    rows, columns = (columns, rows) if matrix.is_transposed else (rows, columns)
    gaps = [indices.minus(matrix.stride, limit) for limit in arms(columns)]
    if any(gap.op == "const" and gap.value >= 0 for gap in gaps):
        return []
    if all(gap.op == "const" for gap in gaps):
        raise Refusal(f"an index into {matrix.array} whose rows overlap")
    test = apply("or", apply("le", columns, matrix.stride), apply("le", rows, ONE))
    return [(test, f"needs the rows of {matrix.array} to lie apart")]
