"""Where a value of an enum is taken for a number, or made from one."""

from collections.abc import Iterator

from workbench.analysis.nodes import CALLS, CASTS, Node
from workbench.analysis.program import Passes

_VALUES = (*CALLS, *CASTS, "DeclRefExpr", "MemberExpr", "ArraySubscriptExpr")
_OPERATIONS = ("UnaryOperator", "ConditionalOperator")


def made_from_numbers(passes: Passes, enum: str) -> Iterator[tuple[Node, Node]]:
    """Each cast to `enum` from another type, with its operand."""
    for cast in (node for node in passes.of_type(enum) if node.kind in CASTS):
        operand = cast.children[0].unconverted
        # Clang writes a template's argument as a cast of its number.
        is_written = cast.parent and cast.parent.kind != "SubstNonTypeTemplateParmExpr"
        if is_written and not operand.type.is_named(enum) and operand.type.kind != "dependent":
            yield cast, operand


def used_as_numbers(passes: Passes, enum: str) -> list[Node]:
    return [n for n in passes.of_type(enum) if n.kind in (*_VALUES, *_OPERATIONS) and _is_number(n)]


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
