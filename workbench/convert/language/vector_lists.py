"""Rewrite lists that initialise CUDA's plain vector structs for HIP's constructors."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.analysis.nodes import Node
from workbench.convert.language.vectors import VECTORS, is_hip_vector
from workbench.convert.rule import Change, Replacement, after, before, replacement
from workbench.source.syntax import split
from workbench.source.tokens import Span, Token, span

_AXES = ("x", "y", "z", "w")
_COPIES = ("=", "(", ",", "{", "return")


def completed(node: Node, brace: Token) -> Change | None:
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


def braced(node: Node) -> Change | None:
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
