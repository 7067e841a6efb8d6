"""How a loop counts, and which other variables move in step with its counter."""

from dataclasses import dataclass, replace

from workbench.analysis.nodes import Node
from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.branches import run_loop_body
from workbench.backends.ascend.convert.expr import (
    INDEX,
    ONE,
    ZERO,
    Expr,
    Refusal,
    apply,
    as_extreme,
    cast,
    node,
    transform,
    var,
)
from workbench.backends.ascend.convert.runner import Runner
from workbench.backends.ascend.convert.state import Cell, Pointer, Value, Values, Variable, as_expr

UNCOUNTED = "a loop that does not count up to a bound in equal steps"
_UPDATES = ("=", "+=", "-=", "++", "--")


@dataclass(frozen=True)
class Loop:
    condition: Node
    body: list[Node]
    step: Node


@dataclass(frozen=True)
class Count:
    counter: Variable
    index: Expr
    """A `loop` node of its start, bound and step."""
    position: Expr
    """The counter's value in the step of `index`."""
    others: frozenset[Variable | Cell]
    """What else the loop's step changes."""


def count(runner: Runner, loop: Loop, label: int) -> Count:
    """`label` tells this loop's node from that of the loops around it."""
    state = runner.state
    before = dict(state.values)
    runner.statement(loop.step)
    changed = [key for key, value in before.items() if state.values[key] != value]
    stepped = frozenset(changed)
    if len(changed) > 1 and state.follows_tiles:
        tested = [one.target for one in loop.condition.walk() if one.kind == "DeclRefExpr"]
        changed = [key for key in changed if isinstance(key, Variable) and _is_among(key, tested)]
    if len(changed) != 1 or not isinstance(counter := changed[0], Variable):
        raise Refusal(UNCOUNTED)
    start, unknown = as_expr(before[counter]), var("counter")
    if not indices.is_index(start):
        raise Refusal(UNCOUNTED)
    state.values = {**before, counter: cast(start.type, unknown)}
    test = runner.condition(loop.condition)
    runner.statement(loop.step)
    found = indices.linear(as_expr(state.values[counter]), unknown)
    state.values = before
    if not found or found[0] != 1:
        raise Refusal(UNCOUNTED)
    first, bound, step = (
        indices.simplified(start),
        _bound(transform(test, _whole), unknown),
        found[1],
    )
    length = indices.minus(bound, first)
    if (
        state.follows_tiles
        and not (length.variables or step.variables)
        and (first.variables or step is not ONE)
    ):
        steps = apply("div", indices.plus(length, indices.minus(step, ONE)), step)
        index = node("loop", INDEX, ZERO, indices.simplified(steps), ONE, value=label)
        position = indices.plus(first, indices.times(index, step))
    else:
        position = index = node("loop", INDEX, first, bound, step, value=label)
    return Count(counter, index, cast(start.type, position), stepped - {counter})


def _is_among(variable: Variable, declarations: list[Node | None]) -> bool:
    return not isinstance(variable.declaration, str) and variable.declaration in declarations


def _bound(test: Expr, counter: Expr) -> Expr:
    if test.op == "and":
        return indices.lowest(*(_bound(part, counter) for part in test.args))
    is_ordered = test.op in ("lt", "le") and indices.is_index(test.args[0])
    room = indices.linear(indices.minus(*test.args[::-1]), counter) if is_ordered else None
    if not room or room[0] != -1:
        raise Refusal(UNCOUNTED)
    return room[1] if test.op == "lt" else indices.plus(room[1], ONE)


def _whole(expr: Expr) -> Expr:
    """Bounds such as `ceil(n / 16.0)` and `a < b ? a : b`, in integer operations."""

    def integer(real: Expr) -> Expr | None:
        if real.op == "const" and real.type == "f32" and real.value.is_integer():
            return cast(INDEX, real)
        is_cast = real.op == "cast" and real.type == "f32" and indices.is_index(real.args[0])
        return cast(INDEX, real.args[0]) if is_cast else None

    is_ceiling = expr.op == "ceil" and expr.args[0].op == "div"
    parts = [
        found for arg in (expr.args[0].args if is_ceiling else expr.args) if (found := integer(arg))
    ]
    if is_ceiling and len(parts) == 2:
        return cast(
            "f32", apply("div", indices.plus(parts[0], indices.minus(parts[1], ONE)), parts[1])
        )
    if expr.op in ("lt", "le") and len(parts) == 2:
        return apply(expr.op, *parts)
    if expr.op == "cast" and indices.is_index(expr) and parts:
        return cast(expr.type, parts[0])
    return as_extreme(expr) if indices.is_index(expr) else expr


def followers(runner: Runner, loop: Loop, counted: Count) -> Values:
    """The indices and pointers that each step moves by a fixed amount, as they are in a step."""
    state = runner.state
    before, shared = dict(state.values), dict(state.shared)
    updated = [one for part in (*loop.body, loop.step) for one in _updated(part)]
    offsets = {
        key: offset
        for key, value in before.items()
        if isinstance(key, Variable) and key != counted.counter and key.frame == state.frames[-1]
        if (offset := _offset(value)) and _is_among(key, updated)
    }
    if not offsets:
        return {}
    unknowns = {key: var(f"follower {counted.index.value} {n}") for n, key in enumerate(offsets)}
    state.values = {**before, counted.counter: counted.position}
    state.values |= {key: _at(before[key], unknown) for key, unknown in unknowns.items()}
    run_loop_body(runner, loop.body)
    runner.statement(loop.step)
    after, state.values, state.shared = state.values, before, shared
    found: Values = {}
    first, _, step = counted.index.args
    for key, unknown in unknowns.items():
        offset = _offset(after[key])
        move = offset and indices.linear(offset, unknown)
        is_fixed = move and move[0] == 1 and not move[1].variables and "load" not in move[1].ops
        if move and is_fixed and step is ONE and _at(after[key], ZERO) == _at(before[key], ZERO):
            moved = indices.times(indices.minus(counted.index, first), move[1])
            found[key] = _at(before[key], indices.plus(offsets[key], moved))
    return found


def _updated(statement: Node) -> list[Node | None]:
    """The declarations of the variables that are assigned to."""
    operators = (one for one in statement.walk() if one.kind.endswith("Operator"))
    targets = (one.children[0].bare for one in operators if one.name in _UPDATES)
    return [one.target for one in targets if one.kind == "DeclRefExpr"]


def _offset(value: Value) -> Expr | None:
    if isinstance(value, Pointer):
        return value.offset
    is_index = isinstance(value, Expr) and indices.is_index(value) and value.op != "unset"
    return as_expr(value) if is_index else None


def _at(value: Value, offset: Expr) -> Value:
    return (
        replace(value, offset=offset)
        if isinstance(value, Pointer)
        else cast(as_expr(value).type, offset)
    )
