"""What loops and branches need from the interpreter that runs them."""

from typing import Protocol

from workbench.analysis.nodes import Node
from workbench.backends.ascend.convert.evaluate import Evaluator
from workbench.backends.ascend.convert.expr import Expr
from workbench.backends.ascend.convert.state import State, Value


class Runner(Protocol):
    state: State
    evaluator: Evaluator
    block_size: int | None
    prefers_unrolling: bool
    loop_depth: int

    def statement(self, syntax: Node) -> Value: ...

    def condition(self, syntax: Node) -> Expr: ...
