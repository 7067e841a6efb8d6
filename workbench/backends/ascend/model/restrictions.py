"""What plain C++ allows in a function and the device's compiler does not."""

import re
from collections.abc import Iterator
from pathlib import Path

from clang import cindex
from clang.cindex import Cursor, CursorKind, TypeKind

from workbench.analysis import libclang
from workbench.backends.ascend import cursors
from workbench.findings import Finding
from workbench.toolchain.diagnostics import is_users_file

_FUNCTIONS = (
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
)
_CASTS = (
    CursorKind.UNEXPOSED_EXPR,
    CursorKind.CSTYLE_CAST_EXPR,
    CursorKind.CXX_STATIC_CAST_EXPR,
    CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
)
_BANNED = {
    CursorKind.CXX_NEW_EXPR: "device code has no heap, so no new",
    CursorKind.CXX_DELETE_EXPR: "device code has no heap, so no delete",
    CursorKind.CXX_THROW_EXPR: "device code has no exceptions",
}
_UNSIGNED = {TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT, TypeKind.ULONG, TypeKind.ULONGLONG}
_FLOATING = {"float", "double", "_Float16", "__bf16"}
_FROM_THE_COMPILER = re.compile(r"printf|__assert_fail|__builtin_\w+")
_BAD_CONVERSION = re.compile(r"%(?!l{0,2}[diuxfsp])[^a-zA-Z%]*[a-zA-Z]")
_MODEL = Path(__file__).parent

Violation = tuple[Cursor, str]


def check_device_code(unit: cindex.TranslationUnit) -> list[Finding]:
    """The findings hold only if the unit compiles."""
    walker = _Walker()
    for declaration in libclang.declarations_outside_system_headers(unit):
        if _is_users(declaration):
            walker.find_device_code(declaration)
    findings = (
        Finding(place.file.name, place.line, place.column, "device-code", "error", message)
        for cursor, message in walker.violations
        if (place := cursor.location).file
    )
    return list({(found.path, found.line, found.message): found for found in findings}.values())


def _is_users(cursor: Cursor) -> bool:
    place = cursor.location
    return (
        bool(place.file) and not place.is_in_system_header and is_users_file(Path(place.file.name))
    )


def _is_device(function: Cursor) -> bool:
    marks = (child for child in function.get_children() if child.kind == CursorKind.ANNOTATE_ATTR)
    return any(mark.spelling in ("ascend_kernel", "ascend_device") for mark in marks)


def _is_constant(cursor: Cursor) -> bool:
    return cursors.evaluate(cursor) is not None


class _Walker:
    """Follows calls, so that templates are checked as they are instantiated."""

    def __init__(self) -> None:
        self.violations: list[Violation] = []
        self._done: set[str] = set()
        self._active: list[str] = []

    def find_device_code(self, declaration: Cursor) -> None:
        if declaration.kind in _FUNCTIONS and _is_device(declaration):
            self._check_function(declaration)
        elif declaration.kind == CursorKind.DECL_REF_EXPR:
            target = declaration.referenced
            if target is not None and target.kind in _FUNCTIONS and _is_device(target):
                self._check_function(target)
        else:
            for child in declaration.get_children():
                self.find_device_code(child)

    def _check_function(self, function: Cursor) -> None:
        name, definition = function.get_usr(), function.get_definition()
        if name in self._done or definition is None:
            return
        self._done.add(name)
        self._active.append(name)
        if definition.kind == CursorKind.CXX_METHOD and definition.is_virtual_method():
            self.violations.append((definition, "device code has no virtual functions"))
        for child in definition.get_children():
            self._check(child)
        self._active.pop()

    def _check(self, node: Cursor) -> None:
        if node.kind in _BANNED:
            self.violations.append((node, _BANNED[node.kind]))
        elif node.kind == CursorKind.CALL_EXPR:
            self.violations += self._check_call(node)
        elif node.kind in _CASTS:
            self.violations += _check_cast(node)
        for child in node.get_children():
            self._check(child)

    def _check_call(self, call: Cursor) -> Iterator[Violation]:
        callee = call.referenced
        if callee is None or callee.kind not in _FUNCTIONS:
            return
        name = callee.spelling
        if name in ("printf", "PRINTF"):
            yield from _check_format(call)
        if callee.get_usr() in self._active:
            yield call, f"device code has no recursion, and this calls {name} again"
        elif _is_device(callee):
            self._check_function(callee)
        elif not _needs_no_mark(callee) and not _is_constant(call):
            if _is_users(callee):
                yield call, f"{name} is a host function; mark it __aicore__ inline"
            else:
                yield call, f"device code has no C or C++ standard library, so no {name}"


def _needs_no_mark(callee: Cursor) -> bool:
    """The model's calls, built-ins, lambdas, and members that the compiler writes."""
    parent, file = callee.semantic_parent, callee.location.file
    if not file or Path(file.name).is_relative_to(_MODEL):
        return True
    if _FROM_THE_COMPILER.fullmatch(callee.spelling):
        return True
    is_written_for_us = callee.is_default_method() or callee.location == parent.location
    return _is_users(callee) and (is_written_for_us or parent.is_anonymous())


def _check_cast(cast: Cursor) -> Iterator[Violation]:
    operands = cursors.operands(cast)
    if len(operands) != 1:
        return
    types: list[cindex.Type] = [cast.type.get_canonical(), operands[0].type.get_canonical()]
    unsigned = any(type_.kind in _UNSIGNED for type_ in types)
    floating = any(type_.spelling.removeprefix("const ") in _FLOATING for type_ in types)
    if unsigned and floating and not _is_constant(operands[0]):
        message = "the device has no cast between unsigned and floating types; go through int32_t"
        yield cast, message


def _check_format(call: Cursor) -> Iterator[Violation]:
    first = next(iter(call.get_arguments()), None)
    for node in first.walk_preorder() if first is not None else ():
        text = node.spelling.replace("%%", "") if node.kind == CursorKind.STRING_LITERAL else ""
        if bad := _BAD_CONVERSION.search(text):
            yield call, f"device printf takes only %d %i %u %x %f %s %p, not {bad[0]}"
