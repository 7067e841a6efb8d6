import re
from collections.abc import Iterator

from workbench.analysis.nodes import FUNCTIONS, Node, Type
from workbench.convert import facts
from workbench.convert.language.vectors import spelling
from workbench.convert.names import hip_name
from workbench.convert.rule import Results, Unit, report, rule, supply, wrap
from workbench.source.syntax import call_at
from workbench.source.tokens import Token, span

_HEADER = "cuda_compat/driver_result.h"
_DRIVER_TYPES = ("CUresult", "cudaError_enum")
_DRIVER_CALL = "cu(?!C(?:add|sub|mul|div|abs|real|imag|fma|onj|omplex))[A-Z]"
_REASON = "HIP has one type for CUresult and cudaError_t; this keeps their overloads apart."


@rule("merged-types", "safe")
def merged_types(unit: Unit) -> Results:
    """Keeps apart overloads for types that are two in CUDA and one in HIP.

    ## Why
    `CUresult` and `cudaError_t` both become `hipError_t`, so overloads for the two become one
    function that is defined twice. In a program that has such a pair, the driver's results get a
    type of their own, and each call still reaches its overload.

    Other pairs, such as library handles that are all `void*` in HIP, are error findings.

    ## Example
    ```diff
    -void check(CUresult status) { ... }
    -void check(cudaError_t status) { ... }
    -check(cuInit(0));
    +void check(cuda_compat::DriverResult status) { ... }
    +void check(hipError_t status) { ... }
    +check(cuda_compat::driver_result(hipInit(0)));
    ```
    """
    is_split = any(map(_is_compared, unit.named(*_DRIVER_TYPES)))
    for first, second, names in _collisions(unit):
        if not names.isdisjoint(_DRIVER_TYPES):
            is_split = True
        elif first.token and second.token:
            message = (
                f"{' and '.join(sorted(names))} are one type in HIP, so on every target this "
                f"repeats the definition on line {first.token.line}; give one of them another "
                "name, or keep only one"
            )
            yield report(second.token, "error", message)
    if is_split:
        yield from _split_driver_results(unit)


def _is_compared(type_name: Token) -> bool:
    """As in `std::is_same<T, CUresult>`, which would hold for the runtime's results too."""
    line = type_name.file.line_text(type_name.line)
    return bool(re.search(rf"(?:is_same(?:_v)?|same_as)\s*<[^;{{]*\b{type_name.text}\b", line))


def _split_driver_results(unit: Unit) -> Results:
    for token in unit.uses(*_DRIVER_TYPES):
        yield supply(token, "DriverResult", _REASON, _HEADER)
    calls = map(call_at, unit.uses(*filter(hip_name, unit.like(_DRIVER_CALL))))
    results = [call.span for call in calls if call]
    for code in unit.uses(*unit.like("CUDA_(SUCCESS$|ERROR_)")):
        # It must be a whole argument or alternative. In comparisons its type does not matter.
        if code.previous.text in ("(", ",", "?", ":") and code.next.text in (")", ",", ":", ";"):
            results.append(span(code))
    yield from (wrap(one, "cuda_compat::driver_result", _REASON, _HEADER) for one in results)


def _collisions(unit: Unit) -> Iterator[tuple[Node, Node, set[str]]]:
    """Definitions that are two in CUDA and one in HIP, with the types that tell them apart."""
    seen: dict[object, Node] = {}
    for node in unit.program.of(*FUNCTIONS, "ClassTemplateSpecializationDecl"):
        if "defined" in node.flags and "instance" not in node.flags:
            first = seen.setdefault((node.scope, node.name, *map(_in_hip, _types(node))), node)
            pairs = zip(_types(first), _types(node), strict=True)
            for pair in (pair for pair in pairs if len({one.innermost.name for one in pair}) > 1):
                names = (_cudas_name(one) or _cudas_name(one.innermost) for one in pair)
                yield first, node, {name or "void *" for name in names}


def _types(definition: Node) -> list[Type]:
    if definition.kind not in FUNCTIONS:
        return [one for one in definition.type.arguments if isinstance(one, Type)]
    parts = (one for one in definition.children if one.kind in ("ParmVarDecl", "TemplateArgument"))
    return [part.type for part in parts]


def _cudas_name(type_: Type) -> str | None:
    return next(filter(hip_name, (*type_.aliases, type_.name)), None)


def _in_hip(type_: Type) -> str:
    if name := hip_name(_cudas_name(type_) or ""):
        return "void pointer" if name in facts.table("void_pointers") else name
    return f"{_in_hip(type_.element)} {type_.kind}" if type_.element else spelling(type_)
