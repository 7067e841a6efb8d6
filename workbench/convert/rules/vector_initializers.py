from collections import defaultdict
from collections.abc import Iterator

from workbench.analysis.nodes import Node
from workbench.convert.language.vectors import VECTORS, is_hip_vector
from workbench.convert.rule import (
    BOTH,
    Change,
    Replacement,
    Results,
    Unit,
    after,
    before,
    mend,
    remove,
    replace,
    replacement,
    report,
    rule,
)
from workbench.source.syntax import split
from workbench.source.tokens import Span, Token, span

_AXES = ("x", "y", "z", "w")
_COPIES = ("=", "(", ",", "{", "return")
_ADVICE = "Give each vector its own braces and all its elements, in order."


@rule("vector-initializers", "safe", reads=BOTH)
def vector_initializers(unit: Unit) -> Results:
    """Completes brace initialisers of vector types that name or leave out elements, or lack braces.

    ## Why
    CUDA's `float4` is a plain struct: elements that are left out are zero. HIP's is a class with
    constructors. It rejects `{1, 2}`, `= {0}` and `{.y = 1}`, and `float4 v{1}` sets all four
    elements to 1. For the same reason it cannot be called `struct float4`.

    The rule also covers arguments, assignments, results and the fields of structs, also in
    templates and macros.

    ## Example
    ```diff
    -float4 sum = {0}, up = {.y = 1};
    -int2 corners[2] = {1, 2, 3, 4};
    +float4 sum = {0, 0, 0, 0}, up = {0, 1, 0, 0};
    +int2 corners[2] = {{1, 2}, {3, 4}};
    ```
    """
    for name in unit.uses(*VECTORS):
        tag = name.previous
        if tag.text == "struct" and name.next.text not in ("{", ";", ":"):
            reason = f"HIP's {name.text} is a typedef, not a struct."
            yield mend(unit, remove(tag, reason), tag, "Remove `struct`.")
    for node in unit.cuda.of("InitListExpr"):
        where = node.spelled if "braces" in node.flags and node.type.size else None
        if not where or (brace := where.first).text != "{":
            continue
        if change := _change_for_all(unit, node, brace):
            yield mend(unit, change, brace, _ADVICE)
        elif is_hip_vector(node.type) and brace.next.text == ".":
            yield report(brace, "error", f"HIP's vector types take no designators. {_ADVICE}")


def _change_for_all(unit: Unit, node: Node, brace: Token) -> Change | None:
    """One that suits each instance of the list's template, and each use of its macro."""
    change = _change(node, brace)
    copies = unit.cuda.spelling(node.kind, node) if change else ()
    if all(_change(one, brace) == change for one in copies):
        return change
    if brace.next.text == "0" and brace.next.next is brace.partner:
        return replace(brace.next, reason="An empty list sets any type to zero, also in HIP.")
    return None


def _change(node: Node, brace: Token) -> Change | None:
    return _completed(node, brace) if is_hip_vector(node.type) else _braced(node)


def _completed(node: Node, brace: Token) -> Change | None:
    """For the list of one vector: a change that gives all its elements, in order."""
    parts = [part for part in split(brace, brace.partner or brace) if part.tokens]
    length, changes = VECTORS[node.type.name], list[Replacement]()
    reason = "HIP's vector types do not set missing elements to zero."
    position = 0
    for part in parts:
        first = part.tokens[0]
        if first.text == ".":
            if first.next.text not in _AXES[position:length]:
                return None
            value = first.next.next.next if first.next.next.text == "=" else first.next.next
            gap = _AXES.index(first.next.text) - position
            changes.append(replacement(Span(part.file, part.start, value.start), "0, " * gap))
            position, reason = position + gap, "HIP's vector types take no designators."
        position += 1
    if parts and (missing := _missing(node)):
        changes.append(replacement(after(parts[-1]), ", 0" * missing))
    if parts and length == 1 and brace.previous.text in _COPIES:
        changes.insert(0, replacement(before(brace), node.type.name))
        reason = f"HIP's {node.type.name} has only an explicit constructor."
    return Change(tuple(changes), reason) if changes else None


def _braced(node: Node) -> Change | None:
    """For a list in braces: a change that adds those that are left out around its vectors."""
    added: dict[Span, str] = defaultdict(str)
    for inner in _elided(node):
        values = [value.spelled for value in inner.children if value.span]
        if not values or not values[0] or not values[-1] or values[0].file is not values[-1].file:
            return None
        whole, is_vector = span(values[0], values[-1]), is_hip_vector(inner.type)
        name = inner.type.name if is_vector and VECTORS[inner.type.name] == 1 else ""
        added[before(whole)] = f"{name}{{" + added[before(whole)]
        added[after(whole)] += ", 0" * is_vector * _missing(inner) + "}"
    places = sorted(added, key=lambda place: place.start)
    reason = "HIP's vector types need braces of their own in an array or a struct."
    return Change(tuple(replacement(at, added[at]) for at in places), reason) if added else None


def _missing(node: Node) -> int:
    """How many elements follow the last that is written."""
    written = [at for at, one in enumerate(node.children, 1) if one.kind != "ImplicitValueInitExpr"]
    return len(node.children) - max(written, default=0)


def _elided(node: Node) -> Iterator[Node]:
    """The lists without braces that are or hold a vector, each before the one that holds it."""
    for child in node.children:
        if "elided" in child.flags and child.span:
            inner = list(_elided(child))
            yield from (*inner, child) if inner or is_hip_vector(child.type) else ()
