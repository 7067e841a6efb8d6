"""`switch` and `continue`, as the branches of an `if`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from clang.cindex import Cursor, CursorKind

from workbench.backends.ascend.convert.expr import Expr, apply, cast
from workbench.backends.ascend.convert.runner import Runner
from workbench.backends.ascend.convert.state import NO_VALUE, Value

_LABELS = (CursorKind.CASE_STMT, CursorKind.DEFAULT_STMT)


def statements(body: Cursor) -> list[Cursor]:
    return list(body.get_children()) if body.kind == CursorKind.COMPOUND_STMT else [body]


def run_loop_body(interpreter: Runner, body: Sequence[Cursor]) -> Value:
    """`if (c) continue;` makes the rest of the body the other branch."""
    for number, statement in enumerate(body):
        parts = list(statement.get_children()) if statement.kind == CursorKind.IF_STMT else []
        taken = [one.kind for one in statements(parts[1])] if len(parts) == 2 else []
        if taken == [CursorKind.CONTINUE_STMT]:
            rest = partial(run_loop_body, interpreter, body[number + 1 :])
            return interpreter.evaluator.either(
                interpreter.condition(parts[0]), lambda: NO_VALUE, rest
            )
        interpreter.statement(statement)
    return NO_VALUE


def run_switch(interpreter: Runner, subject: Cursor, body: Cursor) -> None:
    evaluator, steps = interpreter.evaluator, list(_flattened(body))
    value = evaluator.number(subject)

    def enter(start: int) -> Value:
        for step in takewhile(lambda one: one.kind != CursorKind.BREAK_STMT, steps[start:]):
            if step.kind not in _LABELS:
                interpreter.statement(step)
        return NO_VALUE

    def choose(cases: list[tuple[Expr, int]]) -> Value:
        if cases:
            return evaluator.either(
                cases[0][0], partial(enter, cases[0][1]), partial(choose, cases[1:])
            )
        kinds = [step.kind for step in steps]
        return enter(kinds.index(_LABELS[1]) if _LABELS[1] in kinds else len(steps))

    labels = {
        n: next(step.get_children()) for n, step in enumerate(steps) if step.kind == _LABELS[0]
    }
    choose(
        [
            (apply("eq", value, cast(value.type, evaluator.number(one))), n)
            for n, one in labels.items()
        ]
    )


def _flattened(statement: Cursor) -> Iterator[Cursor]:
    """Labels and statements in a row. A label's last child is the statement after it."""
    if statement.kind == CursorKind.COMPOUND_STMT:
        for child in statement.get_children():
            yield from _flattened(child)
        return
    yield statement
    if statement.kind in _LABELS:
        yield from _flattened(list(statement.get_children())[-1])
