"""Tell each kernel which cores run it, and where its system workspace is.

A qualifier cannot run code, so the build reads the qualifiers, and starts the kernel's body with
the calls that they stand for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clang.cindex import Cursor, CursorKind, TranslationUnit

from workbench.analysis import libclang

Cores = tuple[int, int, bool]
"""The cube cores and the vector cores of a block, and whether they can signal each other."""

_VECTOR_ONLY: Cores = (0, 1, False)
_KERNEL_TYPES: dict[str, Cores] = {
    "KERNEL_TYPE_AIV_ONLY": _VECTOR_ONLY,
    "KERNEL_TYPE_AIC_ONLY": (1, 0, False),
    "KERNEL_TYPE_MIX_AIV_1_0": (0, 1, True),
    "KERNEL_TYPE_MIX_AIC_1_0": (1, 0, True),
    "KERNEL_TYPE_MIX_AIC_1_1": (1, 1, True),
    "KERNEL_TYPE_MIX_AIC_1_2": (1, 2, True),
}
_CUBE_CALLS = {"Mmad", "LoadData", "Fixpipe", "startMatmuls"}
_SIGNALS = {"SyncAll", "CrossCoreSetFlag", "CrossCoreWaitFlag"}
_VECTOR_HEADERS = {"arithmetic.h", "cast.h", "library.h", "reduce.h", "select.h"}
_SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL)
_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)


@dataclass(frozen=True)
class Entry:
    path: str
    offset: int
    """Of the brace that opens the kernel's body, in bytes."""
    code: str


def kernel_entries(unit: TranslationUnit, *, is_cube_only: bool) -> Iterator[Entry]:
    """`is_cube_only` says that the file's Matmul objects work on the cube cores alone."""
    declarations = list(libclang.declarations_outside_system_headers(unit))
    for kernel in _kernels(declarations):
        body = list(kernel.get_children())[-1]
        cores = _marked_cores(kernel) or _implied_cores(
            _instances(kernel, declarations), is_cube_only
        )
        code = ""
        if cores != _VECTOR_ONLY:
            cubes, vectors, is_mixed = cores
            mix = f"{{{cubes}, {vectors}, {str(is_mixed).lower()}}}"
            code += f" if (!::ascend_model::enterKernel({mix})) return;"
        for parameter in kernel.get_children():
            name = parameter.spelling if parameter.kind == CursorKind.PARM_DECL else ""
            if name and "ascend_workspace" in _marks(parameter):
                code += f" {name} = (decltype({name}))::ascend_model::takeWorkspace({name});"
        if code and body.kind == CursorKind.COMPOUND_STMT:
            yield Entry(body.location.file.name, body.location.offset, code)


def _marks(cursor: Cursor) -> list[str]:
    return [one.spelling for one in cursor.get_children() if one.kind == CursorKind.ANNOTATE_ATTR]


def _kernels(declarations: list[Cursor]) -> Iterator[Cursor]:
    for one in declarations:
        if one.kind in _SCOPES:
            yield from _kernels(list(one.get_children()))
        elif one.kind in _FUNCTIONS and one.is_definition() and "ascend_kernel" in _marks(one):
            yield one


def _marked_cores(kernel: Cursor) -> Cores | None:
    for word, *counts in map(str.split, _marks(kernel)):
        if word in ("ascend_only", "ascend_mix") and all(map(str.isdigit, counts)):
            return int(counts[0]), int(counts[1]), word == "ascend_mix"
    named = (_KERNEL_TYPES.get(node.spelling) for node in kernel.walk_preorder())
    return next(filter(None, named), None)


def _instances(kernel: Cursor, declarations: list[Cursor]) -> list[Cursor]:
    """Only the instances of a template show which calls it makes."""
    if kernel.kind != CursorKind.FUNCTION_TEMPLATE:
        return [kernel]
    uses = (node for one in declarations for node in one.walk_preorder())
    targets = (node.referenced for node in uses if node.kind == CursorKind.DECL_REF_EXPR)
    named = (one for one in targets if one is not None and one.spelling == kernel.spelling)
    return [kernel, *named]


def _implied_cores(functions: list[Cursor], is_cube_only: bool) -> Cores:
    """With no type, a kernel gets the cores that its calls need."""
    calls = _library_calls(functions)
    names = {name for name, _ in calls}
    has_vector_work = any(header in _VECTOR_HEADERS for _, header in calls)
    has_vector_work |= "startMatmuls" in names and not is_cube_only
    signals = not names.isdisjoint(_SIGNALS)
    if names.isdisjoint(_CUBE_CALLS):
        return 0, 1, signals
    return (1, 2, True) if has_vector_work or signals else (1, 0, False)


def _library_calls(functions: list[Cursor]) -> set[tuple[str, str]]:
    """The name and the header of each of the model's functions that these reach."""
    found, pending, seen = set(), list(functions), set()
    while pending:
        for node in pending.pop().walk_preorder():
            callee = node.referenced if node.kind == CursorKind.CALL_EXPR else None
            if callee is None or not callee.location.file or callee.get_usr() in seen:
                continue
            seen.add(callee.get_usr())
            if callee.location.is_in_system_header:
                found.add((callee.spelling, Path(callee.location.file.name).name))
            else:
                pending += filter(None, [callee.get_definition()])
    return found
