"""What each call in the user's files resolves to, in one tree."""

from dataclasses import dataclass

from clang.cindex import TypeKind

from workbench.analysis.tree import Cursor, CursorKind
from workbench.convert.language.twins import Side
from workbench.source.tokens import Span, Token

_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD)
_ARITHMETIC = {
    TypeKind.BOOL: "bool",
    TypeKind.CHAR_S: "char",
    TypeKind.SCHAR: "char",
    TypeKind.UCHAR: "unsigned char",
    TypeKind.SHORT: "short",
    TypeKind.USHORT: "unsigned short",
    TypeKind.INT: "int",
    TypeKind.UINT: "unsigned",
    TypeKind.LONG: "long",
    TypeKind.ULONG: "unsigned long",
    TypeKind.LONGLONG: "long",
    TypeKind.ULONGLONG: "unsigned long",
    TypeKind.FLOAT: "float",
    TypeKind.DOUBLE: "double",
}


@dataclass(frozen=True)
class Callee:
    name: str
    declared: Token | None
    """In the user's input. None for a function of the vendor's or of a support header."""
    parameters: tuple[str | None, ...]
    """The arithmetic types among them."""
    result: str | None
    is_support: bool


def callees(side: Side) -> dict[Span, Callee]:
    """By the place of the call in the user's input. Of calls at one place, the outermost."""
    tree, found = side.unit.tree, dict[Span, Callee]()
    for call in tree.walk():
        callee = call.referenced if call.kind == CursorKind.CALL_EXPR else None
        if callee is not None and callee.kind in _FUNCTIONS and (where := tree.span(call)):
            place = side.to_input(where)
            is_implicit = callee.spelling.startswith("operator ") or callee.spelling == "operator="
            if place not in found and not is_implicit:
                found[place] = _callee(side, callee)
    return found


def _callee(side: Side, function: Cursor) -> Callee:
    definition = function.get_definition()
    token = side.unit.tree.token(function.canonical if definition is None else definition)
    place = side.to_input(Span(token.file, token.start, token.end)) if token else None
    declared = place.file.token_at(place.start) if place else None
    file = function.location.file
    is_support = bool(file and "cuda_compat/" in file.name)
    if token and token.text.startswith("CUDA_COMPAT"):
        declared, is_support = None, True
    is_prototype = function.type.kind == TypeKind.FUNCTIONPROTO
    types = [t.get_canonical() for t in function.type.argument_types()] if is_prototype else []
    is_reference = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
    kinds = (t.get_pointee().kind if t.kind in is_reference else t.kind for t in types)
    parameters = tuple(map(_ARITHMETIC.get, kinds))
    result = _ARITHMETIC.get(function.result_type.get_canonical().kind)
    return Callee(function.spelling, declared, parameters, result, is_support)
