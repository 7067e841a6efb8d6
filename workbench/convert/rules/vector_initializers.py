import re
from collections.abc import Iterator

from workbench.convert.language.results import BOTH, change_or_report
from workbench.convert.language.types import COMPLEX, VECTORS, aliases, type_of, vector_types
from workbench.convert.rule import Change, Result, after, before, replace, replacement, rule
from workbench.convert.syntax import split
from workbench.convert.tokens import Span, Token
from workbench.convert.unit import Unit

_ZERO = re.compile(r"0*\.?0*[fFuUlL]*")


@rule("vector-initializers", "safe", reads=BOTH, triggers={*VECTORS, *COMPLEX})
def vector_initializers(unit: Unit) -> Iterator[Result]:
    """Completes brace initialisers of vector types that leave out elements or inner braces.

    ## Why
    CUDA's `float4` is a plain struct: elements that are left out are zero. HIP's is a class with
    constructors. It rejects `{1, 2}` and `= {0}`, and `float4 v{1}` sets all four elements to 1.
    For the same reason it cannot be called `struct float4`.

    ## Example
    ```cpp
    float4 sum = {0};
    int2 corners[2] = {1, 2, 3, 4};
    ```
    becomes
    ```cpp
    float4 sum = {0, 0, 0, 0};
    int2 corners[2] = {{1, 2}, {3, 4}};
    ```
    """
    names = [name for name in unit.memo(aliases) if vector_types(unit, [name])]
    for token in unit.named(*VECTORS, *names):
        lengths = {VECTORS[vector][1] for vector in vector_types(unit, [token.text])}
        if token.previous.text == "struct":
            yield from _without_tag(unit, token)
        elif len(lengths) == 1 and (not token.directive or token.in_macro_body):
            for brace, rank in _initializers(token):
                for change in _completed(unit, brace, rank, min(lengths)):
                    advice = "Give each vector its own braces and all its elements."
                    yield from change_or_report(unit, change, brace, "error", advice)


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


def _completed(unit: Unit, brace: Token, rank: int, length: int) -> Iterator[Change]:
    if not brace.partner:
        return
    parts = [part for part in split(brace, brace.partner) if part.tokens]
    for part in parts if rank else ():
        if part.tokens[0].text == "{":
            yield from _completed(unit, part.tokens[0], rank - 1, length)
    has_gaps = rank or len(parts) < length
    if not parts or not has_gaps or not _are_scalars(unit, parts, rank):
        return
    if not rank:
        if brace.previous.text == "=" or len(parts) > 1 or not _ZERO.fullmatch(parts[0].text):
            reason = "HIP's vector types do not set missing elements to zero."
            yield replace(after(parts[-1]), ", 0" * (length - len(parts)), reason=reason)
        return
    replacements = []
    for start in range(0, len(parts), length):
        group = parts[start : start + length]
        closing = ", 0" * (length - len(group)) + "}"
        replacements += [replacement(before(group[0]), "{"), replacement(after(group[-1]), closing)]
    yield Change(tuple(replacements), "HIP's vector types need braces of their own in an array.")


def _are_scalars(unit: Unit, parts: list[Span], rank: int) -> bool:
    """One element may be a vector to copy, and one macro may stand for several elements."""
    if any(part.tokens[0].text in ("{", ".") for part in parts):
        return False
    known = [type_of(unit, part.tokens) for part in parts]
    macros = (part.tokens[0].text in unit.macros for part in parts)
    return all(known) or (not rank and len(parts) > 1 and not any(macros))
