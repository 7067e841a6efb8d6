import re
from collections.abc import Iterator

from workbench.convert.language.brace_lists import lists_that_may_hold
from workbench.convert.language.results import BOTH, change_or_report
from workbench.convert.language.twins import by_cuda_tree
from workbench.convert.language.types import COMPLEX, VECTORS, aliases, type_of, vector_types
from workbench.convert.language.vector_lists import (
    braced,
    changes_by_tree,
    completed,
    elements,
    is_designated,
)
from workbench.convert.rule import Change, Result, replace, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.variables import occurrences, variable_of
from workbench.source.syntax import function_at
from workbench.source.tokens import Span, Token

_ADVICE = "Give each vector its own braces and all its elements, in order."
_COPIES = ("=", ",", "{", "return")
_LAMBDA = re.compile(r"(?:\)|mutable|noexcept)\s*->")
_ZERO = re.compile(r"0*\.?0*[fFuUlL]*")


@rule("vector-initializers", "safe", reads=BOTH, triggers={*VECTORS, *COMPLEX})
def vector_initializers(unit: Unit) -> Iterator[Result]:
    """Completes brace initialisers of vector types that name or leave out elements, or lack braces.

    ## Why
    CUDA's `float4` is a plain struct: elements that are left out are zero. HIP's is a class with
    constructors. It rejects `{1, 2}`, `= {0}` and `{.y = 1}`, and `float4 v{1}` sets all four
    elements to 1. For the same reason it cannot be called `struct float4`.

    The rule also covers arguments, assignments, results and the fields of structs. It does not see
    a list whose type depends on a template's parameter.

    ## Example
    ```cpp
    float4 sum = {0}, up = {.y = 1};
    int2 corners[2] = {1, 2, 3, 4};
    ```
    becomes
    ```cpp
    float4 sum = {0, 0, 0, 0}, up = {0, 1, 0, 0};
    int2 corners[2] = {{1, 2}, {3, 4}};
    ```
    """
    for token in unit.named(*_vector_names(unit)):
        if token.previous.text == "struct":
            yield from _without_tag(unit, token)
    for brace, change in unit.memo(_by_tokens).items():
        if change:
            yield from change_or_report(unit, change, brace, "error", _ADVICE)
        elif any(map(is_designated, elements(brace))) and not unit.is_likely_inactive(brace):
            yield report(brace, "error", f"HIP's vector types take no designators. {_ADVICE}")
    yield from by_cuda_tree(unit, _by_tree, _ADVICE)


def _vector_names(unit: Unit) -> list[str]:
    return [*VECTORS, *(name for name in unit.memo(aliases) if vector_types(unit, [name]))]


def _by_tokens(unit: Unit) -> dict[Token, Change | None]:
    """The lists that tokens settle, by their opening brace, each with its change."""
    settled: dict[Token, Change | None] = {}
    for token in unit.named(*_vector_names(unit)):
        vectors = vector_types(unit, [token.text])
        lengths = {VECTORS[vector][1] for vector in vectors}
        is_clear = len(vectors) == 1 or (len(lengths) == 1 and lengths != {1})
        if is_clear and (not token.directive or token.in_macro_body):
            for brace, rank in _initializers(token):
                _settle(unit, brace, rank, min(vectors), settled)
    return settled


def _by_tree(unit: Unit) -> Iterator[Change]:
    done = set(unit.memo(_by_tokens))
    for outermost in lists_that_may_hold(unit, _vector_names(unit)):
        for brace, change in changes_by_tree(unit, outermost) if outermost not in done else ():
            if brace not in done:
                done.add(brace)
                yield change


def _without_tag(unit: Unit, name: Token) -> Iterator[Result]:
    tag = name.previous
    if name.text in VECTORS and name.next.text not in ("{", ";", ":"):
        reason = f"HIP's {name.text} is a typedef, not a struct."
        change = replace(Span(tag.file, tag.start, name.start), reason=reason)
        yield from change_or_report(unit, change, tag, "error", "Remove `struct`.")


def _initializers(type_name: Token) -> Iterator[tuple[Token, int]]:
    """The opening brace and the number of array dimensions, for each declarator that has one."""
    token = type_name.next
    if token.text == "{" and type_name.previous.text != "->":
        yield token, 0
    if type_name.previous.text == "(" and (token.text, token.next.text) == (")", "{"):
        lead = type_name.previous.previous
        if lead.text in ("=", "(", ",", "{", "?", ":", "return") or (
            lead.directive and not lead.in_macro_body
        ):
            yield token.next, 0
    function = None if type_name.directive else function_at(type_name)
    if function and function.name.previous is type_name and not _LAMBDA.search(function.body.text):
        results = (keyword.next for keyword in occurrences("return", function.body))
        yield from ((brace, 0) for brace in results if brace.text == "{")
    while token.kind == "name":
        token, rank = token.next, 0
        while token.text == "[" and token.partner:
            token, rank = token.partner.next, rank + 1
        token = token.next if token.text == "=" else token
        if token.text == "{" and token.partner:
            yield token, rank
            token = token.partner.next
        if token.text != ",":
            return
        token = token.next


def _settle(
    unit: Unit, brace: Token, rank: int, vector: str, settled: dict[Token, Change | None]
) -> None:
    parts, length = elements(brace), VECTORS[vector][1]
    inner = [part.tokens[0] for part in parts if part.tokens[0].text == "{"]
    for opening in inner if rank else ():
        _settle(unit, opening, rank - 1, vector, settled)
    if all(part.tokens[0] in settled or _is_vector(unit, part) for part in parts):
        settled[brace] = None
    elif rank:
        if _are_scalars(unit, parts, rank):
            settled[brace] = braced(parts, vector)
    elif len(parts) == 1 and _ZERO.fullmatch(parts[0].text) and brace.previous.text not in _COPIES:
        settled[brace] = None
    elif len(parts) == length > 1 or any(map(is_designated, parts)) or _are_scalars(unit, parts, 0):
        settled[brace] = completed(brace, vector)


def _is_vector(unit: Unit, part: Span) -> bool:
    first, last = part.tokens[0], part.tokens[-1]
    if first.next.partner is last and first.next.text in ("(", "{"):
        return first.text.removeprefix("make_") in VECTORS
    variable = variable_of(unit, first) if first is last and first.kind == "name" else None
    return bool(variable and vector_types(unit, variable.words))


def _are_scalars(unit: Unit, parts: list[Span], rank: int) -> bool:
    """One element may be a vector to copy, and one macro may stand for several elements."""
    if any(part.tokens[0].text in ("{", ".") for part in parts):
        return False
    known = [type_of(unit, part.tokens) for part in parts]
    macros = (part.tokens[0].text in unit.macros for part in parts)
    return all(known) or (not rank and len(parts) > 1 and not any(macros))
