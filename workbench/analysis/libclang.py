"""Load libclang, parse with it, and reach the calls that its Python bindings leave out."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from functools import cache
from typing import Any, Literal

from clang import cindex

from workbench.errors import WorkbenchError
from workbench.libraries.support import INCLUDE_DIR
from workbench.settings import Settings
from workbench.source.tokens import SourceFile
from workbench.targets import DEFAULT_ARCH, Language, get_target
from workbench.toolchain import commands
from workbench.toolchain.dialect.text import respell
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.passes import pass_command
from workbench.toolchain.precompiled import precompiled_header_flags

_DETAILED_RECORD, _KEEP_GOING = 0x1, 0x200
_READERS = {1: "clang_EvalResult_getAsLongLong", 2: "clang_EvalResult_getAsDouble"}


class _UnsavedFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", ctypes.c_ulong))


class _RangeList(ctypes.Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "Cursor_Evaluate": (c_void_p, cindex.Cursor),
    "EvalResult_dispose": (None, c_void_p),
    "EvalResult_getAsDouble": (ctypes.c_double, c_void_p),
    "EvalResult_getAsLongLong": (ctypes.c_longlong, c_void_p),
    "EvalResult_getKind": (c_int, c_void_p),
    "getCursorBinaryOperatorKind": (c_int, cindex.Cursor),
    "getCursorUnaryOperatorKind": (c_int, cindex.Cursor),
    "disposeSourceRangeList": (None, POINTER(_RangeList)),
    "disposeString": (None, _String),
    "getCString": (c_char_p, _String),
    "getFile": (cindex.c_object_p, cindex.TranslationUnit, c_char_p),
    "getFileContents": (c_void_p, cindex.TranslationUnit, cindex.File, c_void_p),
    "getFileLocation": (None, cindex.SourceLocation, c_void_p, c_void_p, c_void_p, c_void_p),
    "getFileName": (_String, c_void_p),
    "getSkippedRanges": (POINTER(_RangeList), cindex.TranslationUnit, cindex.File),
    "parseTranslationUnit2FullArgv": (
        *(c_int, cindex.Index, c_char_p, c_void_p, c_int),
        *(c_void_p, c_uint, c_uint, c_void_p),
    ),
}


@cache
def _library() -> ctypes.CDLL:
    """A handle of our own, so that these signatures do not disturb the bindings."""
    path = find_toolchain().libclang
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise WorkbenchError(f"cannot load libclang: {error}; run `workbench setup`") from None
    if not cindex.Config.loaded:
        cindex.Config.set_library_file(str(path))
        cindex.Config.set_compatibility_check(False)
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, parameters
    return library


@cache
def _index() -> cindex.Index:
    _library()
    return cindex.Index.create()


def encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _name(file: SourceFile) -> bytes:
    return os.fsencode(file.path.absolute())


def parse(
    files: Sequence[SourceFile], language: Language, settings: Settings
) -> cindex.TranslationUnit:
    """The device pass over the first of `files`."""
    target = get_target(settings.reference_arch if language == "cuda" else DEFAULT_ARCH)
    command = pass_command(files[0].path, target, "device", settings)
    command += precompiled_header_flags(command, target, files[0].text, settings)
    command += [
        *commands.include_flags(settings),
        f"-idirafter{INCLUDE_DIR}",
        "-ferror-limit=0",
        "-w",
    ]
    arguments = (*map(os.fsencode, command), _name(files[0]))
    spell = respell if language == "cuda" else str
    texts = [(_name(file), encode(spell(file.text))) for file in files]
    unsaved = (_UnsavedFile * len(texts))(*[_UnsavedFile(*pair, len(pair[1])) for pair in texts])
    handle = cindex.c_object_p()
    status = _library().clang_parseTranslationUnit2FullArgv(
        *(_index(), None, (c_char_p * len(arguments))(*arguments), len(arguments)),
        *(unsaved, len(texts), _DETAILED_RECORD | _KEEP_GOING, byref(handle)),
    )
    if status:
        raise WorkbenchError(f"libclang could not parse {files[0].path} (error {status})")
    return cindex.TranslationUnit(handle, _index())


def parse_command(command: Sequence[str]) -> cindex.TranslationUnit:
    """Parse what a whole compiler command line would."""
    compiler, *arguments = command
    found_by_driver = ["-ccc-install-dir", compiler.rpartition("/")[0], "-resource-dir"]
    resources = max((find_toolchain().prefix / "lib/clang").iterdir())
    return _index().parse(None, [*found_by_driver, str(resources), *arguments])


def evaluate(cursor: cindex.Cursor) -> int | float | None:
    """The value of a constant expression."""
    library = _library()
    if not (result := library.clang_Cursor_Evaluate(cursor)):
        return None
    reader = _READERS.get(library.clang_EvalResult_getKind(result))
    value = getattr(library, reader)(result) if reader else None
    library.clang_EvalResult_dispose(result)
    return value


def operator_kind(cursor: cindex.Cursor, arity: Literal["Unary", "Binary"]) -> int:
    return int(getattr(_library(), f"clang_getCursor{arity}OperatorKind")(cursor))


def file_handle(unit: cindex.TranslationUnit, file: SourceFile) -> cindex.File | None:
    """None if the parse never entered `file`."""
    pointer = _library().clang_getFile(unit, _name(file))
    handle = cindex.File(pointer) if pointer else None
    return handle if handle and _library().clang_getFileContents(unit, handle, None) else None


def file_location(location: cindex.SourceLocation) -> tuple[str, int]:
    """The file and byte offset. Unlike the bindings, this looks into a macro's arguments."""
    library, file, offset = _library(), c_void_p(), c_uint()
    library.clang_getFileLocation(location, byref(file), None, None, byref(offset))
    if not file:
        return "", 0
    string = library.clang_getFileName(file)
    name = os.fsdecode(library.clang_getCString(string))
    library.clang_disposeString(string)
    return name, offset.value


def skipped_ranges(unit: cindex.TranslationUnit, file: cindex.File) -> list[tuple[int, int]]:
    found = _library().clang_getSkippedRanges(unit, file)
    ranges = found.contents.ranges[: found.contents.count]
    offsets = [(skipped.start.offset, skipped.end.offset) for skipped in ranges]
    _library().clang_disposeSourceRangeList(found)
    return offsets


def declarations_outside_system_headers(unit: cindex.TranslationUnit) -> list[cindex.Cursor]:
    is_system = cindex.conf.lib.clang_Location_isInSystemHeader
    cursors = (found for found in unit.cursor.get_children() if not is_system(found.location))
    return [cursor for cursor in cursors if not cursor.kind.is_preprocessing()]


def template_of(cursor: cindex.Cursor) -> cindex.Cursor | None:
    result = cindex.conf.lib.clang_getSpecializedCursorTemplate(cursor)
    return cindex.Cursor.from_cursor_result(result, cursor)
