from collections.abc import Iterator

from workbench.convert.rule import Result, include_instead, report, require, rule
from workbench.convert.rules._usage import free_uses, severity_at
from workbench.convert.supplied import LACKING, LACKING_OVERLOADS, UNSUPPORTED
from workbench.convert.unit import Unit
from workbench.source.syntax import call_at
from workbench.source.tokens import Span, Token

_PLAIN_TYPES = ("int", "unsigned", "float", "double")
_PIPELINE_HEADERS = ("cuda_pipeline.h", "cuda_pipeline_primitives.h")


@rule("device-functions", "safe")
def device_functions(unit: Unit) -> Iterator[Result]:
    """Includes support headers for the device functions that HIP lacks.

    ## Why

    HIP has no packed-integer intrinsics, directed rounding, cache hints, block-scoped or half
    atomics or `__trap`, and only part of the half and bfloat16 functions. The calls stay as they
    are, and each file includes the headers in `cuda_compat/` that it needs. A program's own
    function of the same name is left alone, and wins over the header's. The few functions that
    cannot be supplied get an error. [Support headers](../support-headers.md) lists them all.

    ## Example

    ```cpp
    __device__ int dot(int a, int b) { return __dp4a(a, b, 0); }
    ```

    becomes

    ```cpp
    #include "cuda_compat/packed_integers.h"
    __device__ int dot(int a, int b) { return __dp4a(a, b, 0); }
    ```
    """
    for token in free_uses(unit, *sorted(LACKING.keys() & unit.names)):
        if _is_cudas(token):
            yield _require(token, LACKING[token.text])
    yield from _overloads(unit)
    for directive in unit.includes(*_PIPELINE_HEADERS):
        header = LACKING["__pipeline_commit"]
        yield include_instead(directive, header, reason=f"HIP has no {directive.header}.")
    if not unit.includes("cuda_fp16.h") and unit.has("half", "half2", "__half", "__half2"):
        for directive in unit.includes("cuda_bf16.h"):
            reason = "cuda_bf16.h declares half too; hip_bf16.h does not."
            yield require(directive.hash, "hip/hip_fp16.h", reason=reason)
    for token in free_uses(unit, *sorted(UNSUPPORTED.keys() & unit.names)):
        if _is_cudas(token) and (severity := severity_at(unit, token)):
            message = f"{token.text} has no counterpart in HIP; {UNSUPPORTED[token.text]}"
            yield report(token, severity, message)


def _is_cudas(token: Token) -> bool:
    """Not in a condition, nor in another namespace. A plain name such as `umin` must be called."""
    is_code = not token.directive or token.in_macro_body
    is_qualified = token.previous.text == "::" and token.previous.previous.kind == "name"
    is_reserved = token.text.startswith(("__", "atomic"))
    is_called = (
        is_reserved or token.next.text == "(" or (token.in_macro_body and not token.next.text)
    )
    return is_code and is_called and (not is_qualified or token.previous.previous.text == "return")


def _require(token: Token, header: str) -> Result:
    return require(token, header, reason=f"HIP lacks {token.text}, or some of its overloads.")


def _overloads(unit: Unit) -> Iterator[Result]:
    for functions, types, header in LACKING_OVERLOADS:
        if unit.has(*functions) and _has_type(unit, types):
            for token in unit.named(*functions):
                if _is_cudas(token) and _may_take(unit, token, types):
                    yield _require(token, header)


def _has_type(unit: Unit, types: list[str]) -> bool:
    """`unsigned long long` is another type, and `half` may be a variable."""
    tokens = (token for file in unit.all_files for token in file.named(*types))
    if types == ["long"]:
        return any(t.next.text == "long" and t.previous.text != "unsigned" for t in tokens)
    return any(token.text != "half" or not unit.declares("half") for token in tokens)


def _points_to_plain_type(unit: Unit, address: Span) -> bool:
    """Whether tokens show that it is `p`, `p + i` or `&p[i]` of an int, a float or a double.

    That spares most files the parse.
    """
    tokens = [token for token in address.tokens if token.text != "&"]
    if not tokens or tokens[0].in_macro_body or tokens[0].next.text not in (",", ")", "+", "["):
        return False
    types = [_type_before(name) for name in unit.ownership.declarations(tokens[0].text)]
    return bool(types) and all(
        found.text in _PLAIN_TYPES and found.previous.text != "long" for found in types
    )


def _type_before(name: Token) -> Token:
    token = name.previous
    while token.text in ("*", "&", "const", "volatile", "__restrict", "__restrict__"):
        token = token.previous
    return token


def _may_take(unit: Unit, token: Token, types: list[str]) -> bool:
    """Whether the call may mean CUDA's function for one of `types`."""
    call = call_at(token)
    if call and call.arguments and _points_to_plain_type(unit, call.arguments[0]):
        return False
    cursor = unit.tree.cursor_at(token) if call else None
    function = cursor.referenced if cursor is not None else None
    if function is None or function.kind.name != "FUNCTION_DECL":
        return True
    returned = function.result_type.get_canonical().spelling
    return returned.split()[0] in types and not unit.tree.is_users(token)
