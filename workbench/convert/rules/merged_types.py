import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from workbench.convert.language.types import named_type
from workbench.convert.names import cuda_names, hip_name
from workbench.convert.rule import Result, replace, report, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import call_at, enclosing, functions, split, template_end
from workbench.source.tokens import Directive, SourceFile, Span, Token, Where

_HEADER = "cuda_compat/driver_result.h"
_DRIVER_TYPES = ("CUresult", "cudaError_enum")
_DRIVER_CALL = re.compile(r"cu(?!C(?:add|sub|mul|div|abs|real|imag|fma|onj|omplex))[A-Z]\w*")
_DRIVER_CODE = re.compile(r"CUDA_(?:SUCCESS|ERROR_\w+)")
_VOID_POINTERS = frozenset(
    {"hipblasHandle_t", "hipblasLtHandle_t", "hipsparseHandle_t", "hipsparseMatDescr_t"}
    | {"hipsolverHandle_t", "hipsolverDnHandle_t", "hipsolverSpHandle_t", "hipDeviceptr_t"}
)
_REASON = "HIP has one type for CUresult and cudaError_t; this keeps their overloads apart."


@dataclass(frozen=True)
class _Definition:
    """Of a function, or of a class template's specialisation."""

    name: Token
    types: list[Token]


@rule("merged-types", "safe")
def merged_types(unit: Unit) -> Iterator[Result]:
    """Keeps apart overloads for types that are two in CUDA and one in HIP.

    ## Why
    `CUresult` and `cudaError_t` both become `hipError_t`, so overloads for the two become one
    function that is defined twice. In a program that has such a pair, the driver's results get a
    type of their own, and each call still reaches its overload.

    Other pairs, such as library handles that are all `void*` in HIP, are error findings.

    ## Example
    ```cpp
    void check(CUresult status) { ... }
    void check(cudaError_t status) { ... }
    check(cuInit(0));
    ```
    becomes
    ```cpp
    void check(cuda_compat::DriverResult status) { ... }
    void check(hipError_t status) { ... }
    check(cuda_compat::driver_result(hipInit(0)));
    ```
    """
    is_split = any(map(_is_compared, unit.named(*_DRIVER_TYPES)))
    for first, second in _collisions(unit):
        differing = [
            {a.text, b.text}
            for a, b in zip(first.types, second.types, strict=False)
            if a.text != b.text
        ]
        is_driver_result = any(pair.intersection(_DRIVER_TYPES) for pair in differing)
        if unit.is_likely_inactive(first.name) or unit.is_likely_inactive(second.name):
            continue
        if is_driver_result:
            is_split = True
            continue
        names = " and ".join(sorted(differing[0]))
        yield report(
            second.name,
            "error",
            f"{names} are one type in HIP, so on every target this repeats the definition on line "
            f"{first.name.line}; give one of them another name, or keep only one",
        )
    if is_split:
        yield from _split_driver_results(unit)


def _is_compared(type_name: Token) -> bool:
    """As in `std::is_same<T, CUresult>`, which would hold for the runtime's results too."""
    line = type_name.file.line_text(type_name.line)
    return bool(re.search(rf"(?:is_same(?:_v)?|same_as)\s*<[^;{{]*\b{type_name.text}\b", line))


def _split_driver_results(unit: Unit) -> Iterator[Result]:
    calls = [name for name in unit.names if _DRIVER_CALL.fullmatch(name) and hip_name(name)]
    for token in unit.uses(*_DRIVER_TYPES):
        yield replace(token, "cuda_compat::DriverResult", reason=_REASON, needs=[_HEADER])
    results: list[Where] = [call.span for call in map(call_at, unit.uses(*calls)) if call]
    codes = unit.uses(*filter(_DRIVER_CODE.fullmatch, unit.names))
    results += [code for code in codes if _is_passed_on(code)]
    for where in results:
        parts = ("cuda_compat::driver_result(", where, ")")
        yield replace(where, *parts, reason=_REASON, needs=[_HEADER])


def _is_passed_on(code: Token) -> bool:
    """Whether it is a whole argument or alternative. In comparisons its type does not matter."""
    return code.previous.text in ("(", ",", "?", ":") and code.next.text in (")", ",", ":", ";")


def _collisions(unit: Unit) -> Iterator[tuple[_Definition, _Definition]]:
    groups: dict[tuple[object, ...], list[_Definition]] = {}
    for file in unit.all_files:
        for found in _definitions(unit, file):
            name = found.name
            scope = name.previous.previous.text if name.previous.text == "::" else enclosing(name)
            sign = name.next.text if name.text == "operator" else ""
            key = (name.text + sign, scope, " ".join(map(_in_hip, found.types)))
            groups.setdefault(key, []).append(found)
    for group in groups.values():
        for first, second in combinations(group[:8], 2):
            same = [t.text for t in first.types] == [t.text for t in second.types]
            if not same and not _exclude_each_other(first.name, second.name):
                yield first, second


def _in_hip(token: Token) -> str:
    name = hip_name(token.text) or token.text
    return "void *" if name in _VOID_POINTERS else name


def _definitions(unit: Unit, file: SourceFile) -> Iterator[_Definition]:
    if cuda_names().keys().isdisjoint(file.names):
        return
    for function in functions(file):
        if any(hip_name(token.text) for part in function.parameters for token in part.tokens):
            yield _Definition(function.name, _types(unit, function.parameters))
    for keyword in file.named("template"):
        tag = keyword.next.next.next
        name = tag.next
        is_special = keyword.next.next.text == ">" and tag.text in ("struct", "class")
        if is_special and name.next.text == "<" and (end := template_end(name.next)):
            yield _Definition(name, _types(unit, split(name.next, end)))


def _types(unit: Unit, parameters: list[Span]) -> list[Token]:
    """The parameters without their names, default values and `const` on values."""
    types = []
    for parameter in parameters:
        tokens = parameter.tokens
        tokens = tokens[: next((at for at, t in enumerate(tokens) if t.text == "="), len(tokens))]
        if not any(token.text in ("*", "&") for token in tokens):
            tokens = [token for token in tokens if token.text != "const"]
        is_named = len(tokens) > 1 and tokens[-1].kind == "name" and tokens[-2].text != "::"
        types += tokens[:-1] if is_named and not named_type(unit, [tokens[-1].text]) else tokens
    return types


def _exclude_each_other(first: Token, second: Token) -> bool:
    def branches(branch: Directive | None) -> list[Directive]:
        return [branch, *branches(branch.branch)] if branch else []

    others = branches(second.branch)
    return any(a is not b and a.chain is b.chain for a in branches(first.branch) for b in others)
