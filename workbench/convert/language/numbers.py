"""Where a value of an enum is taken for a number, or made from one."""

from collections.abc import Collection, Iterator

from workbench.analysis.nodes import CASTS, Node
from workbench.analysis.program import Passes

_VALUES = ("DeclRefExpr", "MemberExpr", "CallExpr", "CXXMemberCallExpr", "ArraySubscriptExpr")
_OTHER_VALUES = ("CXXOperatorCallExpr", "UnaryOperator", "ConditionalOperator", *CASTS)


def made_from_numbers(passes: Passes, enums: Collection[str]) -> Iterator[tuple[Node, Node]]:
    """Each cast to one of `enums` from another type, with its operand."""
    for cast in passes.of(*CASTS):
        if cast.type.kind == "enum" and cast.type.is_named(*enums):
            operand = cast.children[0].unconverted
            if not operand.type.is_named(*enums) and operand.type.kind != "dependent":
                yield cast, operand


def used_as_numbers(passes: Passes, enums: Collection[str]) -> Iterator[Node]:
    for node in passes.of(*_VALUES, *_OTHER_VALUES):
        if node.type.kind == "enum" and node.type.is_named(*enums) and _is_number(node):
            yield node


def _is_number(node: Node) -> bool:
    value = node.wrapped
    user = value.parent
    if not user:
        return False
    if user.kind == "CaseStmt":
        user = next(found for found in user.ancestors() if found.kind == "SwitchStmt")
    if user.kind == "SwitchStmt":
        labels = (found.children[0] for found in user.walk() if found.kind == "CaseStmt")
        return any(one.bare.type.kind != "enum" for one in (user.children[0], *labels))
    if user.kind == "BinaryOperator" and user.name in ("==", "!="):
        return any(one.bare.type.kind != "enum" for one in user.children)
    is_cast = user.kind in CASTS and user.type.is_arithmetic
    return is_cast or value.type.is_arithmetic or user.kind == "ArraySubscriptExpr"
