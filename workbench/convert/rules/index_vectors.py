from collections.abc import Iterator

from workbench.convert.language.results import BOTH
from workbench.convert.language.twins import by_cuda_tree
from workbench.convert.rule import Change, Report, Result, replace, report, rule
from workbench.convert.rules._usage import free_uses
from workbench.convert.unit import Unit
from workbench.source.syntax import function_at
from workbench.source.tokens import Span, Token

_HEADER = "cuda_compat/index_vectors.h"
_WRAPPERS = {"threadIdx": "index3", "blockIdx": "index3", "blockDim": "size3", "gridDim": "size3"}
_UINT3 = ("uint3", "make_uint3")
_ADVICE = "Pass x, y and z one by one."


@rule("index-vectors", "safe", reads=BOTH, triggers=_UINT3)
def index_vectors(unit: Unit) -> Iterator[Result]:
    """Keeps the conversions between `uint3`, `dim3`, and `threadIdx` and its kin.

    ## Why
    In CUDA, `threadIdx` and `blockIdx` are `uint3`s, and `blockDim` and `gridDim` convert to one.
    In HIP all four convert only to `dim3`, and a `dim3` and a `uint3` do not convert to each other.
    A program that never names `uint3` stays as it is.

    ## Example
    ```cpp
    __device__ uint3 place() { return threadIdx; }
    dim3 shape(uint3 size) { return size; }
    ```
    becomes
    ```cpp
    __device__ uint3 place() { return cuda_compat::index3{threadIdx}; }
    dim3 shape(uint3 size) { return cuda_compat::to_dim3(size); }
    ```
    """
    if unit.language == "cuda" and unit.has("uint3"):
        yield from _whole_indices(unit)
    names = (token for file in unit.all_files for token in file.named(*_UINT3))
    if unit.settings.thorough or not all(map(_is_in_vector_library, names)):
        yield from by_cuda_tree(unit, _conversions, _ADVICE)


def _whole_indices(unit: Unit) -> Iterator[Result]:
    for token in free_uses(unit, *_WRAPPERS):
        function = None if token.directive else function_at(token)
        is_whole = token.next.text in (",", ")", ";", "}", ":") and token.previous.text != "&"
        if is_whole and function and function.on_device:
            whole = f"cuda_compat::{_WRAPPERS[token.text]}{{{token.text}}}"
            yield replace(token, whole, reason=f"HIP's {token.text} is no uint3.", needs=[_HEADER])


def _is_in_vector_library(name: Token) -> bool:
    """Such a header defines operators for every vector type. That alone is not worth a parse."""
    return "operator" in name.file.names and "dim3" not in name.file.names


def _conversions(unit: Unit) -> Iterator[Change | Report]:
    for operand, target in dict(_converted_operands(unit)).items():
        reason = "HIP does not convert between dim3 and uint3."
        if operand.tokens[0].text in unit.macros:
            yield report(operand, "error", f"{reason} This macro needs that. {_ADVICE}")
        elif operand.text not in _WRAPPERS or unit.is_users(operand.tokens[0]):
            call = f"cuda_compat::to_{target}("
            yield replace(operand, call, operand, ")", reason=reason, needs=[_HEADER])


def _converted_operands(unit: Unit) -> Iterator[tuple[Span, str]]:
    for call in unit.tree.walk():
        callee = call.referenced if call.kind.name == "CALL_EXPR" else None
        if callee is None or callee.spelling not in ("dim3", "operator uint3"):
            continue
        if callee.spelling == "dim3":
            types = [part.type.spelling.removeprefix("const ") for part in callee.get_arguments()]
            operand, target = next(call.get_arguments()) if types == ["uint3"] else None, "dim3"
        else:
            operand, target = call if callee.semantic_parent.spelling == "dim3" else None, "uint3"
        where = unit.tree.span(operand) if operand is not None else None
        if where and where.tokens:
            yield where, target
