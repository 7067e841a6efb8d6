"""What this target needs from libclang beyond its Python bindings."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_int, c_longlong, c_void_p
from functools import cache

from clang import cindex
from clang.cindex import Cursor

from workbench.analysis import libclang
from workbench.toolchain.locate import find_toolchain

_INTEGER, _FLOAT = 1, 2
_UNARY = ("", "post++", "post--", "++", "--", "&", "*", "+", "-", "~", "!")
_BINARY = (
    "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
)


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(find_toolchain().libclang))
    for name, result, parameter in (
        ("Cursor_Evaluate", c_void_p, Cursor),
        ("EvalResult_getKind", c_int, c_void_p),
        ("EvalResult_getAsLongLong", c_longlong, c_void_p),
        ("EvalResult_getAsDouble", c_double, c_void_p),
        ("EvalResult_dispose", None, c_void_p),
        ("getCursorUnaryOperatorKind", c_int, Cursor),
        ("getCursorBinaryOperatorKind", c_int, Cursor),
    ):
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, [parameter]
    return library


def parse_command(command: Sequence[str]) -> cindex.TranslationUnit:
    """Parse what a whole compiler command line would."""
    compiler, *arguments = command
    libclang.load()
    found_by_driver = ["-ccc-install-dir", compiler.rpartition("/")[0], "-resource-dir"]
    resources = max((find_toolchain().prefix / "lib/clang").iterdir())
    return cindex.Index.create().parse(None, [*found_by_driver, str(resources), *arguments])


def evaluate(cursor: Cursor) -> int | float | None:
    """The value of a constant expression."""
    library = _library()
    result = library.clang_Cursor_Evaluate(cursor)
    if not result:
        return None
    kind, value = library.clang_EvalResult_getKind(result), None
    if kind == _INTEGER:
        value = library.clang_EvalResult_getAsLongLong(result)
    elif kind == _FLOAT:
        value = library.clang_EvalResult_getAsDouble(result)
    library.clang_EvalResult_dispose(result)
    return value


def unary_operator(cursor: Cursor) -> str:
    kind: int = _library().clang_getCursorUnaryOperatorKind(cursor)
    return _UNARY[kind] if kind < len(_UNARY) else ""


def binary_operator(cursor: Cursor) -> str:
    kind: int = _library().clang_getCursorBinaryOperatorKind(cursor)
    return _BINARY.split()[kind]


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
