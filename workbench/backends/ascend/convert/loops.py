"""Loops: those over data become ranges and reductions, and the rest are unrolled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clang.cindex import Cursor, CursorKind

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.branches import run_loop_body, statements
from workbench.backends.ascend.convert.expr import (
    FALSE,
    INDEX,
    ONE,
    TRUE,
    Expr,
    Refusal,
    added_term,
    cast,
    const,
    join,
    node,
    substitute,
    var,
)
from workbench.backends.ascend.convert.state import Cell, State, Values, Variable, as_expr, unset

if TYPE_CHECKING:
    from workbench.backends.ascend.convert.interpret import Interpreter

_MOST_UNROLLED = 1024
_CARRIED = "a value that a loop carries from one element to the next, other than a sum, max or min"
_UNCOUNTED = "a loop that does not count up to a bound in equal steps"


class NeedsBlockSize(Refusal):
    def __init__(self) -> None:
        super().__init__("threads that work together in blocks of a size that is not known")


@dataclass(frozen=True)
class _Loop:
    condition: Cursor
    body: list[Cursor]
    step: Cursor


def run_loop(interpreter: Interpreter, cursor: Cursor, parts: list[Cursor]) -> None:
    if len(parts) == 4:
        interpreter.statement(parts.pop(0))
    body = statements(parts[-1])
    if cursor.kind == CursorKind.WHILE_STMT and body:
        loop = _Loop(parts[0], body[:-1], body[-1])
    elif len(parts) == 3 and parts[0].type.spelling == "bool":
        loop = _Loop(parts[0], body, parts[1])
    else:
        raise Refusal(_UNCOUNTED)
    state = interpreter.state
    values, shared, path = dict(state.values), dict(state.shared), state.path
    first = interpreter.condition(loop.condition)
    can_unroll = not first.variables and first.ops.isdisjoint({"param", "load"})
    can_unroll &= substitute(first, {indices.BLOCK_SIZE["x"]: ONE}).op == "const"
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
    _unroll(interpreter, loop)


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


def _unroll(interpreter: Interpreter, loop: _Loop) -> None:
    size = indices.BLOCK_SIZE["x"]
    for _ in range(_MOST_UNROLLED + 1):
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
    raise Refusal(f"a loop of over {_MOST_UNROLLED} steps that is no reduction over an array")


def _run_as_range(interpreter: Interpreter, loop: _Loop) -> bool:
    """Returns whether the loop runs over an array."""
    state = interpreter.state
    before, shared, reads = dict(state.values), dict(state.shared), len(state.reads)
    counter, index = _counter(interpreter, loop)
    position = cast(as_expr(before[counter]).type, index)
    carried: dict[Variable | Cell, Expr] = {}
    interpreter.loop_depth += 1
    try:
        while True:  # Until every variable that the body changes is an unknown.
            start: Values = {**before, **carried, counter: position}
            state.values, state.shared = dict(start), dict(shared)
            run_loop_body(interpreter, loop.body)
            changed = _changed(start, state.values, index)
            if counter in changed or state.exit_flag() in changed:
                raise Refusal("a loop that returns, or changes its counter, in its body")
            new = [key for key in changed if key not in carried]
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
    state.values = {**before, **carried}
    if _counter(interpreter, loop)[1] is not index:
        raise Refusal("a loop whose bound or step changes in its body")
    state.values = after
    _finish(state.values, before, carried, index)
    state.values[counter] = unset(position.type, "a use of a loop's counter after the loop")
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
    values: Values, before: Values, carried: dict[Variable | Cell, Expr], index: Expr
) -> None:
    unknowns = set(carried.values())
    for key, unknown in carried.items():
        found = added_term(as_expr(values[key]), unknown)
        if found and unknowns.isdisjoint(found[1].variables):
            op, term = found
            initial = before.get(key, key.before) if isinstance(key, Cell) else before[key]
            values[key] = join(op, as_expr(initial), node("fold", term.type, index, term, value=op))
        else:
            values[key] = unset(unknown.type, _CARRIED)
    for key, value in values.items():
        if isinstance(value, Expr) and not unknowns.isdisjoint(value.variables):
            values[key] = unset(value.type, _CARRIED)


def _counter(interpreter: Interpreter, loop: _Loop) -> tuple[Variable, Expr]:
    """The variable that counts, and a `loop` node of its start, bound and step."""
    state = interpreter.state
    before = dict(state.values)
    interpreter.statement(loop.step)
    changed = [key for key, value in before.items() if state.values[key] != value]
    if len(changed) != 1 or not isinstance(counter := changed[0], Variable):
        raise Refusal(_UNCOUNTED)
    start, unknown = as_expr(before[counter]), var("counter")
    if not indices.is_index(start):
        raise Refusal(_UNCOUNTED)
    state.values = {**before, counter: cast(start.type, unknown)}
    test = interpreter.condition(loop.condition)
    interpreter.statement(loop.step)
    step = indices.linear(as_expr(state.values[counter]), unknown)
    state.values = before
    is_ordered = test.op in ("lt", "le") and indices.is_index(test.args[0])
    room = (
        indices.linear(indices.minus(test.args[1], test.args[0]), unknown) if is_ordered else None
    )
    if not step or step[0] != 1 or not room or room[0] != -1:
        raise Refusal(_UNCOUNTED)
    bound = room[1] if test.op == "lt" else indices.plus(room[1], ONE)
    parts = indices.simplified(start), bound, step[1]
    return counter, node("loop", INDEX, *parts, value=interpreter.loop_depth)
