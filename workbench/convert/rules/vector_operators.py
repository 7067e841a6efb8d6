import re
from collections import Counter
from collections.abc import Iterator

from workbench.convert.language import operators
from workbench.convert.language.operators import HEADER, Operator, prefer
from workbench.convert.names import hip_name
from workbench.convert.rule import Result, after, replace, report, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import enclosing, function_at

_COMPOUND = frozenset({"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
_TIES_WITH_HIP = _COMPOUND | {"*", "/"}
_TAKES_ANY_SCALAR = {"+=", "-=", "*=", "/=", "==", "!="} | {sign[:-1] for sign in _COMPOUND}


@rule("vector-operators", "safe", triggers={"operator"})
def vector_operators(unit: Unit) -> Iterator[Result]:
    """Keeps a program's own operators on `float4` and the like in force beside HIP's.

    ## Why
    CUDA's vector types have no operators, so programs define theirs. HIP's types bring element-wise
    ones. Where both fit equally well, a call is ambiguous. Where HIP's fits better, as in `v * 2`
    for an operator that takes a `float`, it wins silently, and is wrong if the program's operator
    does something else. Deleting the program's operators has the same fault.

    The rule marks operators that would tie as preferred. After those that take a scalar it adds a
    forwarder, which converts the scalar first, unless HIP's operator is sure to do the same.

    ## Example
    ```cpp
    float4 operator*(float4 a, float4 b) { return quaternion_product(a, b); }
    ```
    becomes
    ```cpp
    float4 operator*(float4 a, float4 b) CUDA_COMPAT_PREFERRED { return quaternion_product(a, b); }
    ```
    """
    found = unit.memo(operators.vector_operators)
    for operator in found:
        if _ties(operator):
            reason = f"HIP has its own operator{operator.sign} for this type."
            yield prefer(operator.keyword, operator.closing, reason)
    # HIP's `v *= 2` returns the result of `v *= vector`, which the program's may not have.
    replaced = {(op.vectors, op.sign) for op in found if op.sign in _COMPOUND and _ties(op)}
    with_scalar = list(filter(_takes_scalar, found))
    unusual = unit.memo(operators.unusual_families) if with_scalar else set()
    yield from _forward(
        [op for op in with_scalar if op.family in unusual or (op.vectors, op.sign) in replaced]
    )


def _ties(operator: Operator) -> bool:
    first, *rest = operator.parameters
    if operator.sign in ("++", "--"):
        return bool(first.vectors)
    macro = operator.keyword.directive
    from_macro = bool(macro and any(name in operator.sign for name in macro.parameters or ()))
    same_type = len(rest) == 1 and bool(first.vectors & rest[0].vectors)
    return same_type and (from_macro or operator.sign in _TIES_WITH_HIP)


def _takes_scalar(operator: Operator) -> bool:
    has_scalar = len(operator.parameters) == 2 and any(p.scalar for p in operator.parameters)
    return has_scalar and operator.sign in _TAKES_ANY_SCALAR


def _forward(found: list[Operator]) -> Iterator[Result]:
    first_declared: dict[tuple[object, ...], Operator] = {}
    for operator in found:
        if not operator.keyword.directive:
            scalars = (parameter.scalar for parameter in operator.parameters)
            first_declared.setdefault((_slot(operator), *scalars), operator)
    rivals = Counter(map(_slot, first_declared.values()))
    for operator in first_declared.values():
        end = operator.body or operators.end_of_declarator(operator.closing)
        if rivals[_slot(operator)] > 1 or not _is_free_standing(operator):
            yield report(
                operator.keyword,
                "warning",
                f"on every target, HIP's element-wise operator{operator.sign} takes the calls "
                "whose scalar has another type than this parameter; cast the scalar at those "
                "calls, which `workbench check` lists",
            )
            continue
        left, right = (
            _in_hip(parameter.type) if parameter.vectors else _without_reference(parameter.type)
            for parameter in operator.parameters
        )
        side = "RIGHT" if operator.parameters[0].vectors else "LEFT"
        line = f"CUDA_COMPAT_FORWARD_{side}({left}, {operator.sign}, {right})"
        reason = f"HIP's operator{operator.sign} would take the calls with other types of scalar."
        indent = operator.keyword.file.indent(operator.keyword)
        yield replace(after(end), f"\n{indent}{line}", reason=reason, needs=[HEADER])


def _slot(operator: Operator) -> tuple[object, ...]:
    """Operators with the same slot differ only in the type of their scalar."""
    places = (parameter.vectors for parameter in operator.parameters)
    return operator.sign, operator.keyword.branch, *places


def _in_hip(written: str) -> str:
    return re.sub(r"\w+", lambda word: hip_name(word[0]) or word[0], written)


def _without_reference(written: str) -> str:
    return " ".join(word for word in written.replace("&", " ").split() if word != "const")


def _is_free_standing(operator: Operator) -> bool:
    """Whether a template can be declared after it: it is in no class and no function."""
    brace, function = enclosing(operator.keyword), function_at(operator.keyword)
    if function and function.body.contains(operator.keyword):
        return False
    return not brace or "namespace" in (brace.previous.text, brace.previous.previous.text)
