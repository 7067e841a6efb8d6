"""What this target needs from libclang beyond its Python bindings."""

from clang import cindex
from clang.cindex import Cursor

from workbench.analysis.libclang import evaluate as evaluate
from workbench.analysis.libclang import operator_kind
from workbench.analysis.libclang import parse_command as parse_command

_UNARY = ("", "post++", "post--", "++", "--", "&", "*", "+", "-", "~", "!")
_BINARY = (
    "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
)


def unary_operator(cursor: Cursor) -> str:
    kind = operator_kind(cursor, "Unary")
    return _UNARY[kind] if kind < len(_UNARY) else ""


def binary_operator(cursor: Cursor) -> str:
    return _BINARY.split()[operator_kind(cursor, "Binary")]


def property_name(cursor: Cursor) -> str:
    """The `x` of `blockIdx.x`, which has no name in the tree, from where it is spelled."""
    unit = cursor.translation_unit
    start = cindex.SourceRange.from_locations(cursor.location, cursor.location)
    words: list[str] = []
    place = next(unit.get_tokens(extent=start)).extent.end
    while len(words) < 2:
        token = next(unit.get_tokens(extent=cindex.SourceRange.from_locations(place, place)))
        words.append(str(token.spelling))
        place = token.extent.end
    return words[1] if words[0] == "." else ""


def operands(cursor: Cursor) -> list[Cursor]:
    """The children that are expressions, without the names of types and namespaces."""
    return [child for child in cursor.get_children() if child.kind.is_expression()]
