from collections.abc import Iterator

from workbench.analysis.nodes import CALLS, CASTS, Node
from workbench.analysis.program import Passes
from workbench.convert import facts
from workbench.convert.rule import Results, Unit, rule, wrap

_VALUES = (*CALLS, *CASTS, "DeclRefExpr", "MemberExpr", "ArraySubscriptExpr")
_OPERATIONS = ("UnaryOperator", "ConditionalOperator")


@rule("enum-values", "safe")
def enum_values(unit: Unit) -> Results:
    """Keeps CUDA's numbers where a library's enum is made from an integer, or used as one.

    ## Why
    `CUBLAS_OP_N` is 0 and `HIPBLAS_OP_N` is 111. After a rename, a cast from 0 or 1 still compiles,
    and the call fails or does something else. The same holds for the fill, diagonal and side modes,
    and for cuSOLVER's eigenvalue options. The number is translated in a cast to such an enum, and
    where a value is cast to an integer, used as an index or a condition, or compared with a number.

    ## Example
    ```diff
    -auto operation = static_cast<cublasOperation_t>(flip);
    +auto operation = static_cast<hipblasOperation_t>(cuda_compat::blas_operation::to_rocm(flip));
    ```
    """
    for enum, numbering in facts.table("numberings").items():
        values = [(*pair, "to_rocm") for pair in made_from_numbers(unit.cuda, enum)]
        values += [(value, value, "to_cuda") for value in used_as_numbers(unit.cuda, enum)]
        for typed, value, way in values:
            # A template or a macro may do the same with other types.
            copies = unit.cuda.spelling(typed.kind, typed)
            if value.spelled and all(one.type.is_named(enum) for one in copies):
                function = f"cuda_compat::{numbering}::{way}"
                reason = f"ROCm numbers the values of {enum} differently."
                yield wrap(value.spelled, function, reason, "cuda_compat/enum_values.h")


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
