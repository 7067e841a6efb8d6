"""`switch` and `continue`, as the branches of an `if`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from workbench.analysis.nodes import Node
from workbench.backends.ascend.convert.expr import Expr, apply, cast
from workbench.backends.ascend.convert.runner import Runner
from workbench.backends.ascend.convert.state import NO_VALUE, Value

_LABELS = ("CaseStmt", "DefaultStmt")


def statements(body: Node) -> list[Node]:
    return body.children if body.kind == "CompoundStmt" else [body]


def run_loop_body(interpreter: Runner, body: Sequence[Node]) -> Value:
    """`if (c) continue;` makes the rest of the body the other branch."""
    for number, statement in enumerate(body):
        parts = statement.children if statement.kind == "IfStmt" else []
        taken = [one.kind for one in statements(parts[1])] if len(parts) == 2 else []
        if taken == ["ContinueStmt"]:
            rest = partial(run_loop_body, interpreter, body[number + 1 :])
            return interpreter.evaluator.either(
                interpreter.condition(parts[0]), lambda: NO_VALUE, rest
            )
        interpreter.statement(statement)
    return NO_VALUE


def run_switch(interpreter: Runner, subject: Node, body: Node) -> None:
    evaluator, steps = interpreter.evaluator, list(_flattened(body))
    value = evaluator.number(subject)

    def enter(start: int) -> Value:
        for step in takewhile(lambda one: one.kind != "BreakStmt", steps[start:]):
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

    labels = {n: step.children[0] for n, step in enumerate(steps) if step.kind == _LABELS[0]}
    choose(
        [
            (apply("eq", value, cast(value.type, evaluator.number(one))), n)
            for n, one in labels.items()
        ]
    )


def _flattened(statement: Node) -> Iterator[Node]:
    """Labels and statements in a row. A label's last child is the statement after it."""
    if statement.kind == "CompoundStmt":
        for child in statement.children:
            yield from _flattened(child)
        return
    yield statement
    if statement.kind in _LABELS:
        yield from _flattened(statement.children[-1])
