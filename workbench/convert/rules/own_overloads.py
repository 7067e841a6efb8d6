from collections.abc import Iterator

from workbench.convert.language.operators import prefer
from workbench.convert.language.types import named_type
from workbench.convert.rule import Result, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import call_at, function_at

_FLOATS = {"float", "double"}
_WIDE = {"long", "unsigned long"}
_ONLY_IN_HIP = {
    "atomicAdd": _WIDE,
    "atomicSub": _FLOATS | _WIDE,
    "atomicMin": _FLOATS | _WIDE,
    "atomicMax": _FLOATS | _WIDE,
    "atomicCAS": _FLOATS | _WIDE,
    "atomicExch": {"double"} | _WIDE,
    "atomicAnd": _WIDE,
    "atomicOr": _WIDE,
    "atomicXor": _WIDE,
}
"""The types for which HIP may have an overload where CUDA has none."""


@rule("own-overloads", "safe", triggers=_ONLY_IN_HIP)
def own_overloads(unit: Unit) -> Iterator[Result]:
    """Keeps a program's own overloads of the atomics, where HIP has the same ones built in.

    ## Why
    CUDA has no `atomicMax` for `float`, so programs write one. HIP has it, and rejects the second
    definition. The program's version may treat NaN or its result in its own way, so it stays, and
    is marked as the preferred one.

    ## Example
    ```cpp
    __device__ float atomicMax(float* address, float value) { ... }
    ```
    becomes
    ```cpp
    __device__ float atomicMax(float* address, float value) CUDA_COMPAT_PREFERRED { ... }
    ```
    """
    for token in unit.named(*_ONLY_IN_HIP):
        function = function_at(token)
        if token.directive or (function and function.name is not token):
            continue
        call = call_at(token)
        if not call or not call.arguments or token.previous.text == "::":
            continue
        words = [word.text for word in call.arguments[0].tokens]
        if "*" in words and named_type(unit, words) in _ONLY_IN_HIP[token.text]:
            yield prefer(token, call.closing, f"HIP has its own {token.text} for this type.")
