import re

from workbench.analysis.nodes import Node
from workbench.convert.language.rivals import forward, is_free_template, pin, prefer
from workbench.convert.language.vectors import has_hip_operators, is_hip_vector
from workbench.convert.rule import Results, Unit, rule

_BINARY = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")
_MEMBERS = {f"operator{sign}" for sign in ("++", "--", *(f"{sign}=" for sign in _BINARY))}
_FRIENDS = {"operator*", "operator/"}
_IN_HIP = _MEMBERS | {f"operator{sign}" for sign in (*_BINARY, "==", "!=", "~")}


@rule("vector-operators", "safe", triggers={"operator"})
def vector_operators(unit: Unit) -> Results:
    """Keeps a program's own operators on `float4` and the like in force beside HIP's.

    ## Why
    CUDA's vector types have no operators, so programs define theirs. HIP's types bring element-wise
    ones. Where both fit equally well, a call is ambiguous. Where HIP's fits better, as in `v * 2`
    for an operator that takes a `float`, it wins silently, and is wrong if the program's operator
    does something else. Deleting the program's operators has the same fault.

    The rule marks operators that would tie as preferred. Where a call converts an operand, as from
    an `int` to a `float` or from a vector to a class, the conversion becomes a cast. An operator
    template gets a forwarder for each of its instances on vectors: a plain function that fits
    exactly, and calls the template by name.

    ## Example
    ```diff
    -float4 operator*(float4 a, float4 b) { return quaternion_product(a, b); }
    -float4 twice(float4 q) { return q * 2; }
    +float4 operator*(float4 a, float4 b) CUDA_COMPAT_PREFERRED { return quaternion_product(a, b); }
    +float4 twice(float4 q) { return q * static_cast<float>(2); }
    ```
    """
    for function in unit.passes.named(*sorted(_IN_HIP)):
        if not any(has_hip_operators(one.type) for one in function.parameters):
            continue
        if "instance" not in function.flags and _ties(function):
            yield from prefer(function)
        elif "instance" in function.flags and is_free_template(function):
            yield from forward(unit, function)
    for call in unit.passes.of("CXXOperatorCallExpr"):
        callee = call.target
        if callee and call.name in _IN_HIP and callee.flags.isdisjoint(("library", "implicit")):
            operands = (*callee.parameters, *(one.unconverted for one in call.arguments))
            if any(has_hip_operators(one.type) for one in operands) and not _is_output(call):
                yield from pin(unit, call)


def _ties(operator: Node) -> bool:
    """Only HIP's templates give way to a plain function that fits exactly."""
    types = [parameter.type.referred for parameter in operator.parameters]
    if "dependent" in operator.flags or "member" in operator.flags:
        return operator.role == "pattern"
    is_alike = len(types) == 2 and types[0].name == types[1].name
    ties = is_alike or operator.name in ("operator++", "operator--")
    return ties and is_hip_vector(types[0]) and operator.name in _MEMBERS | _FRIENDS


def _is_output(call: Node) -> bool:
    """HIP shifts only vectors of integers, so it leaves a stream to the others."""
    elements = (one.unconverted.type.name for one in call.arguments)
    return call.name[8:] in ("<<", ">>") and any(re.match("float|double", e) for e in elements)
