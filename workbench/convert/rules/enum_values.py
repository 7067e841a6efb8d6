from collections.abc import Iterator

from workbench.convert.rule import Result, replace, rule
from workbench.convert.rules._usage import free_uses, uses_of_type
from workbench.convert.unit import Unit
from workbench.source.tokens import Span, Token, span

_HEADER = "cuda_compat/enum_values.h"
_ENUMS = {
    "cublasOperation_t": ("blas_operation", "CUBLAS_OP_"),
    "cublasFillMode_t": ("blas_fill", "CUBLAS_FILL_MODE_"),
    "cublasDiagType_t": ("blas_diagonal", "CUBLAS_DIAG_"),
    "cublasSideMode_t": ("blas_side", "CUBLAS_SIDE_"),
    "cusolverEigMode_t": ("solver_eigen_mode", "CUSOLVER_EIG_MODE_"),
    "cusolverEigType_t": ("solver_eigen_type", "CUSOLVER_EIG_TYPE_"),
}
_INTEGERS = ("int", "unsigned", "long", "bool", "size_t", "char", "short")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


@rule("enum-values", "safe", triggers={*_ENUMS, "cublasHandle_t"})
def enum_values(unit: Unit) -> Iterator[Result]:
    """Keeps CUDA's numbers where a library's enum is made from an integer, or used as one.

    ## Why

    `CUBLAS_OP_N` is 0 and `HIPBLAS_OP_N` is 111. After a rename, a cast from 0 or 1 still compiles,
    and the call fails or does something else. The same holds for the fill, diagonal and side modes,
    and for cuSOLVER's eigenvalue options. The number is translated in a cast to such an enum, and
    where a value is cast to an integer, used as an index or a condition, or compared with a number.

    ## Example

    ```cpp
    auto operation = static_cast<cublasOperation_t>(flip);
    ```

    becomes

    ```cpp
    auto operation = static_cast<hipblasOperation_t>(cuda_compat::blas_operation::to_rocm(flip));
    ```
    """
    for enum, (numbering, prefix) in _ENUMS.items():
        reason = f"ROCm numbers the values of {enum} differently."
        for operand in filter(None, map(_cast_operand, free_uses(unit, enum))):
            call = f"cuda_compat::{numbering}::to_rocm("
            yield replace(operand, call, operand, ")", reason=reason, needs=[_HEADER])
        constants = unit.named(*sorted(name for name in unit.names if name.startswith(prefix)))
        for token in filter(_is_used_as_number, uses_of_type(unit, enum) + constants):
            call = f"cuda_compat::{numbering}::to_cuda("
            yield replace(token, call, token, ")", reason=reason, needs=[_HEADER])


def _cast_operand(enum: Token) -> Span | None:
    previous, following = enum.previous, enum.next
    if (previous.text, following.text) == ("(", ")"):
        is_parameter = previous.previous.kind == "name" and previous.previous.text != "return"
        is_macro = previous.directive and not previous.previous.in_macro_body
        return None if is_parameter and not is_macro else _unary_expression(following.next)
    is_named_cast = previous.previous.text == "static_cast" and following.text == ">"
    opening = following.next if is_named_cast else following
    closing = opening.partner if opening.text == "(" else None
    if not closing or closing is opening.next or closing.next.text == "(":
        return None
    return span(opening.next, closing.previous)


def _unary_expression(first: Token) -> Span | None:
    last = first
    while last.text in ("-", "+", "!", "*", "++", "--"):
        last = last.next
    if last.kind not in ("name", "number") and last.text != "(":
        return None
    last = last.partner or last
    while True:
        following = last.next
        if following.text in ("(", "[") and following.partner:
            last = following.partner
        elif following.text in (".", "->", "::"):
            last = following.next
        elif following.text in ("++", "--") or (last.text == ")" and following.kind == "name"):
            last = following
        else:
            return span(first, last)


def _is_plain_number(token: Token) -> bool:
    return token.kind == "number" and token.previous.text != ")"


def _is_used_as_number(token: Token) -> bool:
    previous, following = token.previous, token.next
    around = previous.text, following.text
    if previous.text in (".", "->", "::"):
        return False
    if around == ("(", ")"):
        before = previous.previous
        is_cast = before.text == ">" and before.previous.text in _INTEGERS
        return is_cast or before.text in ("if", "while", *_INTEGERS)
    return (
        around == ("[", "]")
        or previous.text == "!"
        or (following.text == "?" and previous.text not in _COMPARISONS)
        or (previous.text == ")" and previous.previous.text in _INTEGERS)
        or (following.text in _COMPARISONS and following.next.kind == "number")
        or (previous.text in _COMPARISONS and _is_plain_number(previous.previous))
    )
