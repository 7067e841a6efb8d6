"""Loops: those over data become ranges and reductions, and the rest are unrolled."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.analysis.nodes import Node
from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.branches import run_loop_body, statements
from workbench.backends.ascend.convert.counters import UNCOUNTED, Loop, count, followers
from workbench.backends.ascend.convert.expr import (
    FALSE,
    FLOATS,
    ONE,
    TRUE,
    Expr,
    Refusal,
    added_term,
    apply,
    cast,
    const,
    join,
    node,
    select,
    substitute,
    var,
)
from workbench.backends.ascend.convert.runner import Runner
from workbench.backends.ascend.convert.state import Cell, State, Values, Variable, as_expr, unset

_MOST_UNROLLED = 1024
_MOST_RESULTS = 16
"""Along one side of the patch of a product that a thread computes."""
_CARRIED = "a value that a loop carries from one element to the next, other than a sum, max or min"
_labels = itertools.count()


class NeedsBlockSize(Refusal):
    def __init__(self) -> None:
        super().__init__("threads that work together in blocks of a size that is not known")


class _TooLong(Refusal):
    pass


def run_loop(interpreter: Runner, syntax: Node) -> None:
    parts = list(syntax.children)
    if parts[0].role == "init":
        interpreter.statement(parts.pop(0))
    roles, body = [part.role for part in parts[:-1]], statements(parts[-1])
    if syntax.kind == "WhileStmt" and roles == ["condition"] and body:
        loop = Loop(parts[0], body[:-1], body[-1])
    elif roles == ["condition", "step"]:
        loop = Loop(parts[0], body, parts[1])
    else:
        raise Refusal(UNCOUNTED)
    state = interpreter.state
    values, shared, path = dict(state.values), dict(state.shared), state.path
    first = interpreter.condition(loop.condition)
    can_unroll = not first.variables and first.ops.isdisjoint({"param", "load"})
    can_unroll &= substitute(first, {indices.BLOCK_SIZE["x"]: ONE}).op == "const"
    if state.follows_tiles:
        _run_over_tiles(interpreter, loop, can_unroll)
        return
    if not (can_unroll and interpreter.prefers_unrolling):
        try:
            with _own_slots(state):
                is_over_data = _run_as_range(interpreter, loop)
            if is_over_data or not can_unroll:
                return
        except Refusal:
            if not can_unroll:
                raise
    state.values, state.shared, state.path = values, shared, path
    _unroll(interpreter, loop, _MOST_UNROLLED)


def _run_over_tiles(interpreter: Runner, loop: Loop, can_unroll: bool) -> None:
    """In a matrix product, only the loops over a thread's own arrays are unrolled."""
    state, refusal = interpreter.state, None
    saved = dict(state.values), dict(state.shared), dict(state.unfenced), state.path
    accesses = state.shared_accesses
    try:
        if _run_as_range(interpreter, loop) or state.shared_accesses > accesses or not can_unroll:
            return
    except Refusal as error:
        if not can_unroll:
            raise
        refusal = error
    state.values, state.shared, state.unfenced, state.path = saved
    try:
        _unroll(interpreter, loop, _MOST_RESULTS)
    except _TooLong as error:
        raise refusal or error from None


@contextmanager
def _own_slots(state: State) -> Iterator[None]:
    """Let a loop keep each thread's running result in `shared[threadIdx.x]`."""
    thread, outer = indices.THREAD["x"], state.slots
    last = {
        name: write
        for name, write in state.shared.items()
        if write.args[1:3] == (TRUE, thread) and not write.value
    }
    own = {name: Variable(f"{name}[threadIdx.x]", 0) for name in last if name not in outer}
    state.values.update({own[name]: last[name].args[3] for name in own})
    state.slots = outer | own
    try:
        yield
    finally:
        state.slots = outer
    for name, variable in own.items():
        value = as_expr(state.values.pop(variable))
        state.shared[name] = node("write", value.type, last[name], TRUE, thread, value)


def _unroll(interpreter: Runner, loop: Loop, most: int) -> None:
    size = indices.BLOCK_SIZE["x"]
    for _ in range(most + 1):
        again = interpreter.condition(loop.condition)
        if "launch" in again.ops:
            if not interpreter.block_size:
                raise NeedsBlockSize
            again = substitute(again, {size: const(interpreter.block_size)})
        if again is FALSE:
            return
        if again is not TRUE:
            raise Refusal("a loop whose number of steps depends on the data")
        run_loop_body(interpreter, loop.body)
        interpreter.statement(loop.step)
    raise _TooLong(f"a loop of over {most} steps that is no reduction over an array")


def _run_as_range(interpreter: Runner, loop: Loop) -> bool:
    """Returns whether the loop runs over an array."""
    state = interpreter.state
    before, shared, reads = dict(state.values), dict(state.shared), len(state.reads)
    # A tile that one loop loads must not pass for that of another loop with the same bounds.
    label = next(_labels) if state.follows_tiles else interpreter.loop_depth
    counted = count(interpreter, loop, label)
    counter, index, position = counted.counter, counted.index, counted.position
    moving = followers(interpreter, loop, counted) if state.follows_tiles else {}
    if not counted.others <= moving.keys():
        raise Refusal(UNCOUNTED)
    carried: dict[Variable | Cell, Expr] = {}
    interpreter.loop_depth += 1
    try:
        while True:  # Until every variable that the body changes is an unknown.
            start: Values = {**before, **carried, **moving, counter: position}
            state.values, state.shared = dict(start), dict(shared)
            run_loop_body(interpreter, loop.body)
            changed = _changed(start, state.values, index)
            if counter in changed or state.exit_flag() in changed:
                raise Refusal("a loop that returns, or changes its counter, in its body")
            new = [key for key in changed if key not in carried and key not in moving]
            rewritten = [
                name
                for name, chain in state.shared.items()
                if chain is not shared.get(name) and shared.get(name, ONE).op == "write"
            ]
            if not new and not rewritten:
                break
            shared.update({name: unset(shared[name].type, _CARRIED) for name in rewritten})
            for key in new:
                name = f"carried {interpreter.loop_depth} {len(carried)}"
                carried[key] = var(name, as_expr(state.values[key]).type)
    finally:
        interpreter.loop_depth -= 1
    after = state.values
    state.values = {**before, **carried, **moving}
    if count(interpreter, loop, label).index is not index:
        raise Refusal("a loop whose bound or step changes in its body")
    state.values = after
    _finish(state, before, carried, index)
    for key in (counter, *moving):
        state.values[key] = unset(position.type, "a use of a loop's counter after the loop")
    touched = [cell for cell, _ in state.reads[reads:]] + [k for k in after if isinstance(k, Cell)]
    return any(index in cell.index.variables for cell in touched)


def _changed(start: Values, end: Values, index: Expr) -> list[Variable | Cell]:
    """Leaves out the body's own variables, and the elements that belong to one step."""
    changed: list[Variable | Cell] = []
    for key, value in end.items():
        if isinstance(key, Cell):
            if index not in key.index.variables and value is not start.get(key, key.before):
                changed.append(key)
        elif (key in start or key.declaration == "returned") and value != start.get(key, FALSE):
            changed.append(key)
    return changed


def _finish(
    state: State, before: Values, carried: dict[Variable | Cell, Expr], index: Expr
) -> None:
    values, unknowns = state.values, set(carried.values())
    for key, unknown in carried.items():
        value, start = as_expr(values[key]), unknown
        if unknown in value.variables and (unknown.type in FLOATS or not state.sum_place):
            state.sum_place = state.assignments.get(key)
        if state.follows_tiles and unknown.type in ("f16", "bf16") and unknown in value.variables:
            value, start, state.sums_in_half = _in_float(value, unknown), cast("f32", unknown), True
        found = added_term(value, start)
        if found and unknowns.isdisjoint(found[1].variables):
            op, term = found
            initial = before.get(key, key.before) if isinstance(key, Cell) else before[key]
            fold = node("fold", term.type, index, term, value=op)
            values[key] = cast(unknown.type, join(op, cast(start.type, as_expr(initial)), fold))
        else:
            values[key] = unset(unknown.type, _CARRIED)
    for key, other in values.items():
        if isinstance(other, Expr) and not unknowns.isdisjoint(other.variables):
            values[key] = unset(other.type, _CARRIED)


def _in_float(value: Expr, total: Expr) -> Expr:
    """A sum in half that builds on `total`, without its roundings."""
    if value.op == "select":
        return select(value.args[0], *(_in_float(arm, total) for arm in value.args[1:]))
    if value.op == "cast" and total in value.variables and value.args[0].type in FLOATS:
        return _in_float(value.args[0], total)
    if value.op in ("add", "sub") and total in value.variables:
        return apply(value.op, *(_in_float(arg, total) for arg in value.args))
    return cast("f32", value)
