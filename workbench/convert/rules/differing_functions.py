from collections.abc import Callable

from workbench.analysis.nodes import CASTS, Node
from workbench.convert import facts
from workbench.convert.rule import Results, Unit, rule, supply, wrap
from workbench.source.syntax import Call
from workbench.source.tokens import span

_DIFFERING = facts.groups("differing")
_ONLY_FOR_BFLOAT16 = {"__hfma", "__hfma2", "__hgt2", "__hisnan2"}
_RESULT_TYPES, _PARAMETER_TYPES = facts.table("result_types"), facts.table("parameter_types")
_BLIND_TO_SIGN = ("=", "+=", "|=", "==", "!=", "&&", "||", "!")


@rule("differing-functions", "safe", triggers={*_DIFFERING, *_RESULT_TYPES, *_PARAMETER_TYPES})
def differing_functions(unit: Unit) -> Results:
    """Replaces the device functions that HIP has under the same name, but with other results.

    ## Why
    These compile unchanged and then compute something else. HIP's `__half2int_rn` truncates,
    its `__fmul_rn` may be fused with an addition, its `__fsqrt_rn` is an approximation, and
    several of its half comparisons treat NaN otherwise. Each call goes to a function in
    `cuda_compat/` that agrees with NVIDIA's GPUs. HIP's `__popc` is unsigned and its `__umul24`
    signed, so these get a cast where the sign can matter. Its `__ffs` and `__ffsll` have two
    overloads, between which a `uint64_t` is ambiguous, so such arguments get CUDA's type.
    [Support headers](../support-headers.md) lists them all.

    ## Example
    ```diff
    -int nearest = __half2int_rn(value);
    -bool fewer = __popc(a) - __popc(b) < 0;
    +int nearest = cuda_compat::half2int_rn(value);
    +bool fewer = int(__popc(a)) - int(__popc(b)) < 0;
    ```
    """
    harmless = set() if unit.like(".*bfloat16") else _ONLY_FOR_BFLOAT16
    for token in unit.code_uses(*_DIFFERING.keys() - harmless):
        reason = f"HIP's {token.text} gives other results than CUDA's."
        yield supply(token, token.text.removeprefix("__"), reason, _DIFFERING[token.text])
    for call in unit.calls(*_RESULT_TYPES):
        name, result = call.name.text, _RESULT_TYPES[call.name.text]
        first = call.name.previous if call.name.previous.text == "::" else call.name
        is_cast = first.previous.text == "(" and first.previous.previous.text == result
        if not is_cast and (result == "unsigned" or not _all(unit, call, _is_blind_to_sign)):
            reason = f"CUDA's {name} returns {result}; HIP's has the other sign."
            yield wrap(span(first, call.closing), result, reason)
    for call in unit.calls(*_PARAMETER_TYPES):
        if len(call.arguments) == 1 and not _all(unit, call, _has_own_type):
            wanted = _PARAMETER_TYPES[call.name.text]
            reason = f"CUDA's {call.name.text} takes only {wanted}; HIP's has two overloads."
            yield wrap(call.arguments[0], f"static_cast<{wanted}>", reason)


def _all(unit: Unit, call: Call, holds: Callable[[Node], bool]) -> bool:
    """Whether the compiler shows that it holds for each instance of the call."""
    nodes = [node for node in unit.passes.at(call.name) if node.kind == "CallExpr" and node.target]
    return all(map(holds, nodes)) and (bool(nodes) or not unit.is_parsed)


def _has_own_type(call: Node) -> bool:
    given = call.arguments[0].unconverted.type
    return given.name.endswith("long long") if call.name == "__ffsll" else given.size <= 4


def _is_blind_to_sign(call: Node) -> bool:
    """Whether its value is only stored, tested or cast."""
    value = call.wrapped
    user = value.parent or value
    if user.kind == "VarDecl":
        return user.span is not None and "auto" not in user.span.text.partition(user.name + " =")[0]
    is_plain = user.kind in ("IfStmt", "ReturnStmt", "ArraySubscriptExpr", *CASTS)
    return is_plain or user.name in _BLIND_TO_SIGN
