"""Rewrite lists that initialise CUDA's plain vector structs for HIP's constructors."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.convert.language.types import VECTORS
from workbench.convert.rule import Change, after, before, replacement
from workbench.convert.unit import Unit
from workbench.source.syntax import split
from workbench.source.tokens import Span, Token

if TYPE_CHECKING:
    from workbench.analysis.tree import Cursor

_AXES = ("x", "y", "z", "w")


def elements(brace: Token) -> list[Span]:
    return [part for part in split(brace, brace.partner or brace) if part.tokens]


def is_designated(part: Span) -> bool:
    return part.tokens[0].text == "."


def completed(brace: Token, vector: str) -> Change | None:
    """For a list of the elements of one vector: a change that gives all of them, in order."""
    length, parts = VECTORS[vector][1], elements(brace)
    replacements, position = [], 0
    reason = "HIP's vector types do not set missing elements to zero."
    for part in parts:
        if is_designated(part):
            axis = part.tokens[0].next
            if axis.text not in _AXES[position:length]:
                return None
            value = axis.next.next if axis.next.text == "=" else axis.next
            gap = _AXES.index(axis.text) - position
            replacements.append(replacement(Span(part.file, part.start, value.start), "0, " * gap))
            position, reason = position + gap, "HIP's vector types take no designators."
        position += 1
    if 0 < position < length:
        replacements.append(replacement(after(parts[-1]), ", 0" * (length - position)))
    if parts and length == 1 and brace.previous.text in ("=", "(", ",", "{", "return"):
        replacements.insert(0, replacement(before(brace), vector))
        reason = f"HIP's {vector} has only an explicit constructor."
    return Change(tuple(replacements), reason) if replacements else None


def braced(parts: list[Span], vector: str) -> Change:
    """For the elements of vectors that stand in the list of an array, with no braces."""
    length = VECTORS[vector][1]
    groups = (parts[start : start + length] for start in range(0, len(parts), length))
    return _with_braces(_around_vector(group, vector) for group in groups)


class _Braces(NamedTuple):
    first: Span
    last: Span
    opening: str = "{"
    closing: str = "}"


def _around_vector(group: list[Span], vector: str) -> _Braces:
    length = VECTORS[vector][1]
    opening, closing = vector * (length == 1) + "{", ", 0" * (length - len(group)) + "}"
    return _Braces(group[0], group[-1], opening, closing)


def _with_braces(inner_first: Iterable[_Braces]) -> Change:
    added: dict[Span, str] = {}
    for braces in inner_first:
        start, end = before(braces.first), after(braces.last)
        added[start] = braces.opening + added.get(start, "")
        added[end] = added.get(end, "") + braces.closing
    places = sorted(added, key=lambda place: place.start)
    reason = "HIP's vector types need braces of their own in an array or a struct."
    return Change(tuple(replacement(place, added[place]) for place in places), reason)


def changes_by_tree(unit: Unit, outermost: Token) -> Iterator[tuple[Token, Change]]:
    """For this list and those inside it, each with its opening brace. The unit is CUDA."""
    tree = unit.tree
    root = tree.cursor_at(outermost)
    for node in tree.walk(root) if root is not None else ():
        where = tree.span(node) if node.kind.name == "INIT_LIST_EXPR" else None
        brace = where.file.token_at(where.start) if where else None
        if brace and brace.text == "{" and (change := _change(node, brace)):
            yield brace, change


def _change(node: "Cursor", brace: Token) -> Change | None:
    values, parts, own = list(node.get_children()), elements(brace), node.type.get_canonical()
    if not parts or len(values) != len(parts):  # One macro stands for several elements.
        return None
    if _name(own) and _name(values[0].type) == _name(own):  # A copy.
        return None
    if _name(own) in VECTORS:
        return completed(brace, _name(own))
    if any(map(is_designated, parts)):
        return None
    missing = list(_elided(own, deque(zip(parts, values, strict=True)), []))
    return _with_braces(missing) if missing else None


def _name(type_: Any) -> str:
    return str(type_.get_canonical().get_declaration().spelling)


def _members(type_: Any) -> Iterator[Any]:
    """The types that the elements of a list initialise, if `type_` is an array or a C struct."""
    if type_.kind.name == "CONSTANTARRAY":
        yield from (type_.element_type.get_canonical() for _ in range(type_.element_count))
    elif type_.kind.name == "RECORD":
        kinds = {child.kind.name for child in type_.get_declaration().get_children()}
        if kinds.isdisjoint(("CONSTRUCTOR", "CXX_BASE_SPECIFIER")):
            fields = [field.type.get_canonical() for field in type_.get_fields()]
            yield from fields[:1] if type_.get_declaration().kind.name == "UNION_DECL" else fields


def _elided(
    type_: Any, pending: deque[tuple[Span, "Cursor"]], used: list[Span]
) -> Iterator[_Braces]:
    """Hands the values out to the members, as the compiler does where braces are left out."""
    for member in _members(type_):
        if not pending:
            return
        part, value = pending[0]
        is_whole = value.type.get_canonical().kind.name in ("RECORD", "CONSTANTARRAY")
        is_whole &= _name(value.type) == _name(member)
        if is_whole or part.text.startswith("{") or next(_members(member), None) is None:
            used.append(pending.popleft()[0])
        elif _name(member) in VECTORS:
            count = min(VECTORS[_name(member)][1], len(pending))
            used += [pending.popleft()[0] for _ in range(count)]
            yield _around_vector(used[-count:], _name(member))
        elif inner := list(_elided(member, pending, used)):
            yield from (*inner, _Braces(part, used[-1]))
