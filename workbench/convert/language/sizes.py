"""Constant expressions that count bytes."""

from collections.abc import Sequence

from workbench.convert.language.types import SIZES, VECTORS, named_type, vector_types
from workbench.convert.unit import Unit
from workbench.convert.warps.values import Threads, Values
from workbench.source.syntax import Call, Function
from workbench.source.tokens import Token, span

_HALVES = frozenset({"half", "__half", "__nv_bfloat16", "nv_bfloat16", "__hip_bfloat16"})
_QUALIFIERS = frozenset({"const", "volatile", "static", "struct", "__shared__", "__device__"})


class Bytes(Threads):
    """Also evaluates `sizeof`, `min` and `max`."""

    def of_call(self, call: Call) -> Values:
        name = call.name.text.lower()
        if name == "sizeof" and call.arguments:
            if size := size_of(self.unit, span(call.arguments[0], call.arguments[-1]).tokens):
                return (size,)
        elif name in ("min", "max") and len(call.arguments) == 2:
            first, second = map(self.constant, call.arguments)
            if first is not None and second is not None:
                return (min(first, second) if name == "min" else max(first, second),)
        return super().of_call(call)


def size_of(unit: Unit, type_tokens: Sequence[Token]) -> int | None:
    """Tokens tell for arithmetic and vector types, and the tree for the program's classes."""
    names = [token for token in type_tokens if token.text not in _QUALIFIERS]
    words = [token.text for token in names]
    if "*" in words:
        return SIZES["long"]
    if "<" in words or "[" in words or not names:
        return None
    if scalar := named_type(unit, words):
        return SIZES[scalar]
    if len(vectors := vector_types(unit, words)) == 1:
        element, length = VECTORS[vectors.pop()]
        return SIZES[element] * length
    if _HALVES.intersection(words):
        return SIZES["short"]
    cursor = unit.tree.cursor_at(names[-1])
    size = cursor.type.get_size() if cursor is not None else 0
    return size if size > 0 else None


def static_shared(unit: Unit, kernel: Function) -> list[tuple[Token, int]]:
    """The kernel's own `__shared__` arrays whose sizes are known, with their bytes."""
    found = []
    for shared in kernel.name.file.named("__shared__"):
        is_dynamic = "extern" in (shared.previous.text, shared.next.text)
        if kernel.body.contains(shared) and not is_dynamic and not unit.is_likely_inactive(shared):
            found += _arrays(unit, shared)
    return found


def _arrays(unit: Unit, shared: Token) -> list[tuple[Token, int]]:
    of_type, token = [], shared.next
    while token.next.text not in ("", "[", ";", ","):
        if token.next.text == "(" and token.next.partner:  # An alignment.
            token = token.next.partner
        else:
            of_type.append(token)
        token = token.next
    found = []
    while token.kind == "name":
        name, count, token = token, 1, token.next
        while token.text == "[" and token.partner:
            count *= Bytes(unit).constant(span(token, token.partner).tokens[1:-1]) or 0
            token = token.partner.next
        if count > 1 and (size := size_of(unit, of_type)):
            found.append((name, count * size))
        if token.text != ",":
            break
        token = token.next
    return found
