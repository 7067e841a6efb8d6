from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.convert.language import operators
from workbench.convert.language.twins import Side, twins
from workbench.convert.language.types import SIZES, VECTORS
from workbench.convert.rule import Result, report, rule
from workbench.convert.rules.implicit_includes import STRING_FUNCTIONS
from workbench.convert.unit import Unit
from workbench.source.syntax import function_at, functions
from workbench.source.tokens import Span, Token

if TYPE_CHECKING:
    from workbench.convert.language.resolution import Callee

_CLASH = re.compile(
    r"is ambiguous|^redefinition of|cannot be overloaded|cannot overload|cannot be redeclared"
    r"|^no matching (?:member )?function for call|^invalid operands to binary"
)
_FLOATS = ("float", "double")


@rule("overload-resolution", "report")
def overload_resolution(unit: Unit) -> Iterator[Result]:
    """Finds calls that reach another overload or template instance in HIP than in CUDA.

    ## Why
    HIP's headers declare other overloads than CUDA's, and some of their functions return other
    types. A call can then compile on both sides and run different code. The rule parses the
    program as CUDA and as HIP, and compares what each call resolves to. HIP from another tool is
    renamed back to get its CUDA side.

    It takes two parses, so it runs in `workbench check`, or with the setting `thorough`. It does
    not see calls inside templates that depend on their parameters, or in inactive branches.

    ## Example
    ```cpp
    float low = max(host[0], 0.25f);
    ```
    is reported in HIP, where it calls `max(int, int)`.
    """
    if not (unit.settings.thorough or _has_operator_templates(unit)) or not unit.main.tokens:
        return
    from workbench.convert.language.resolution import callees

    cuda, hip = twins(unit)
    broken = _words_on_error_lines(cuda)
    in_cuda = callees(cuda)
    for where, ported in callees(hip).items():
        original = in_cuda.get(where)
        word = ported.name if ported.name.isidentifier() else "operator"
        if original and original.name == ported.name and not (ported.is_support or word in broken):
            yield from _compare(unit, where, original, ported)
    yield from _clashes(cuda, hip)


def _has_operator_templates(unit: Unit) -> bool:
    """HIP's vector operators win over `template <class V> V operator+(V, V)`."""
    if not unit.has("operator") or not unit.has(*VECTORS):
        return False
    for function in (function for file in unit.files for function in functions(file)):
        head = function.head.tokens
        if function.name.text == "operator" and head[0].text == "template":
            generic = {token.next.text for token in head if token.text in ("class", "typename")}
            types = [{token.text for token in part.tokens} for part in function.parameters]
            if len(types) == 2 and all("<" not in words for words in types) and types[0] & generic:
                return True
    return False


def _error_lines(side: Side) -> set[tuple[object, int]]:
    places = (side.to_input(place) for place, _ in side.unit.tree.errors if place)
    return {(place.file, place.file.position(place.start)[0]) for place in places}


def _words_on_error_lines(side: Side) -> set[str]:
    """A declaration that does not parse is missing from its overload set."""
    words: set[str] = set()
    for place, _ in side.unit.tree.errors:
        function = function_at(place) if place else None
        if place and not (function and function.body.contains(place)):
            words.update(
                re.findall(r"\w+", place.file.line_text(place.file.position(place.start)[0]))
            )
    return words


def _compare(unit: Unit, where: Span, cuda: Callee, hip: Callee) -> Iterator[Result]:
    if _differ_by_vendor(cuda.declared, hip.declared):
        return
    if cuda.declared is not hip.declared:
        if not (cuda.declared and not hip.declared and _is_elementwise(unit, cuda.declared)):
            yield report(
                where,
                "warning",
                f"this calls {_describe(cuda, 'CUDA', where)} in CUDA, but "
                f"{_describe(hip, 'HIP', where)} in HIP, on every target; cast the arguments to "
                "the parameters' exact types, or give the function a name of its own",
            )
        return
    pairs = zip(cuda.parameters, hip.parameters, strict=False)
    changed = [(old, new) for old, new in pairs if old and new and old != new]
    if not cuda.declared:
        changed = [pair for pair in changed if _loses(cuda.name, *pair)]
        if cuda.name in ("min", "max") and hip.result in _FLOATS and cuda.result not in _FLOATS:
            changed += [(cuda.result, hip.result)] if cuda.result and hip.result else []
    if changed and len(cuda.parameters) == len(hip.parameters):
        old, new = changed[0]
        truncates = old in _FLOATS and new not in _FLOATS
        way = "cast the argument, or name the template's arguments"
        if cuda.name in ("min", "max") and not cuda.declared:
            way = f"use std::{cuda.name} with arguments of one type"
        yield report(
            where,
            "error" if truncates else "warning",
            f"{cuda.name} works on {old} here in CUDA, but on {new} in HIP, so the result can "
            f"differ on every target; {way}",
        )


def _differ_by_vendor(cuda: Token | None, hip: Token | None) -> bool:
    """Whether the program itself declares the function for one compiler only."""
    branches = (token.branch for token in (cuda, hip) if token and token.branch)
    words = (word.text for branch in branches for test in branch.chain for word in test.tokens)
    return cuda is not hip and any(re.search("CUDA|HIP|NVCC|ROCM", word) for word in words)


def _is_elementwise(unit: Unit, declared: Token) -> bool:
    """Then HIP's operator gives the same result as the program's."""
    own = (found for found in unit.memo(operators.vector_operators) if found.keyword is declared)
    return any(found.family not in unit.memo(operators.unusual_families) for found in own)


def _describe(callee: Callee, vendor: str, call: Span) -> str:
    if not (token := callee.declared):
        return f"{vendor}'s own {callee.name}"
    file = "" if token.file is call.file else f" of {token.file.path.name}"
    return f"the {callee.name} on line {token.line}{file}"


def _loses(name: str, old: str, new: str) -> bool:
    """Whether a built-in function's parameter in HIP cannot hold what CUDA's could."""
    if old in _FLOATS and new not in _FLOATS:
        return True
    if name in ("min", "max", "abs") and old.startswith("unsigned") != new.startswith("unsigned"):
        return True
    return SIZES[new] < SIZES[old] and (name in ("min", "max", "abs") or old in _FLOATS)


def _clashes(cuda: Side, hip: Side) -> Iterator[Result]:
    """Calls and declarations that are in order as CUDA, and not as HIP."""
    fails_anyway = _error_lines(cuda)
    if any("file not found" in message for _, message in hip.unit.tree.errors):
        return
    for place, message in hip.unit.tree.errors:
        where = hip.to_input(place) if place and _CLASH.search(message) else None
        if not where or (where.file, where.file.position(where.start)[0]) in fails_anyway:
            continue
        name, function = where.file.token_at(where.start), function_at(where)
        if name and name.text in STRING_FUNCTIONS:
            continue  # It only lacks its header, which another rule reports.
        way = "cast the arguments to exact types, or rename the program's own function"
        if name and name.text.startswith(("hip", "cuda")) and function and function.on_device:
            way = "HIP's runtime can be called only from host code"
        yield report(
            where,
            "error",
            f"HIP's overloads differ from CUDA's, so this compiles for no target: {message}; {way}",
        )
