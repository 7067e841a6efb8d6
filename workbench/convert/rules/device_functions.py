import re

from workbench.convert import facts
from workbench.convert.rule import Results, Unit, fault, require, rule
from workbench.source.tokens import Token

_LACKING, _UNSUPPORTED = facts.groups("lacking"), facts.groups("unsupported")
_OVERLOADS = facts.table("lacking_overloads")


@rule("device-functions", "safe")
def device_functions(unit: Unit) -> Results:
    """Includes support headers for the device functions that HIP lacks.

    ## Why
    HIP has no packed-integer intrinsics, directed rounding, cache hints, block-scoped or half
    atomics or `__trap`, and only part of the half and bfloat16 functions. The calls stay as they
    are, and each file includes the headers in `cuda_compat/` that it needs. A program's own
    function of the same name is left alone, and wins over the header's. The few functions that
    cannot be supplied get an error. [Support headers](../support-headers.md) lists them all.

    ## Example
    ```diff
    +#include "cuda_compat/packed_integers.h"
     __device__ int dot(int a, int b) { return __dp4a(a, b, 0); }
    ```
    """
    uses = unit.code_uses(*_LACKING, *_OVERLOADS, *_UNSUPPORTED)
    for token in (one for one in uses if _is_cudas(unit, one)):
        name, reason = token.text, f"HIP lacks {token.text}, or some of its overloads."
        if name in _LACKING:
            yield require(token, _LACKING[name], reason)
        if name in _UNSUPPORTED:
            yield fault(token, f"{name} has no counterpart in HIP; {_UNSUPPORTED[name]}")
        for header, types in _OVERLOADS.get(name, {}).items() if unit.is_parsed else ():
            if _may_take(unit, token, f"({types})$"):
                yield require(token, header, reason)
    if not unit.includes("cuda_fp16.h") and unit.has("half", "half2", "__half", "__half2"):
        for directive in unit.includes("cuda_bf16.h"):
            reason = "cuda_bf16.h declares half too; hip_bf16.h does not."
            yield require(directive.hash, "hip/hip_fp16.h", reason)


def _is_cudas(unit: Unit, token: Token) -> bool:
    """Not in another namespace. A plain name such as `umin` must be called."""
    is_called = token.next.text == "(" or (token.in_macro_body and not token.next.text)
    is_called = is_called or any(node.role == "callee" for node in unit.passes.at(token))
    return (is_called or token.text.startswith(("__", "atomic"))) and not token.qualifier


def _may_take(unit: Unit, name: Token, types: str) -> bool:
    """Whether the call may mean CUDA's function for a type that fits the pattern."""
    uses = unit.passes.at(name)
    results = [node.target.type for node in uses if node.target and node.role == "callee"]
    # Other files may use a header's template or macro with other types.
    is_open = not results or (name.file is not unit.main and any(not one.target for one in uses))
    is_known = any(re.match(types, result.name) for result in results)
    return is_known or (is_open and bool(unit.like(types)))
