"""Tell each kernel which cores run it, and where its system workspace is.

A qualifier cannot run code, so the build reads the qualifiers, and starts the kernel's body with
the calls that they stand for.
"""

from collections.abc import Iterator
from pathlib import Path

from workbench.analysis.nodes import CALLS, CONSTRUCTIONS, Node
from workbench.analysis.program import Program
from workbench.analysis.views import Patch
from workbench.source.tokens import Span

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


def kernel_entries(program: Program, *, is_cube_only: bool) -> Iterator[Patch]:
    """`is_cube_only` says that the file's Matmul objects work on the cube cores alone."""
    kernels = [one for one in program.of("FunctionDecl") if "ascend_kernel" in marks(one)]
    for kernel in (one for one in kernels if "instance" not in one.flags):
        body = kernel.child("body")
        # Only the instances of a template show which calls it makes.
        instances = [one for one in kernels if one.token is kernel.token]
        cores = _marked_cores(kernel) or _implied_cores(instances, is_cube_only)
        code = ""
        if cores != _VECTOR_ONLY:
            cubes, vectors, is_mixed = cores
            mix = f"{{{cubes}, {vectors}, {str(is_mixed).lower()}}}"
            code += f" if (!::ascend_model::enterKernel({mix})) return;"
        for parameter in kernel.parameters:
            if (name := parameter.name) and "ascend_workspace" in marks(parameter):
                code += f" {name} = (decltype({name}))::ascend_model::takeWorkspace({name});"
        if code and body and (where := body.span) and where.first.text == "{":
            yield Span(where.file, where.start + 1, where.start + 1), code


def marks(declaration: Node) -> list[str]:
    """What the model's qualifiers on it stand for."""
    return [one.detail for one in declaration.children if one.kind == "Annotation"]


def _marked_cores(kernel: Node) -> Cores | None:
    for word, *counts in map(str.split, marks(kernel)):
        if word in ("ascend_only", "ascend_mix") and all(map(str.isdigit, counts)):
            return int(counts[0]), int(counts[1]), word == "ascend_mix"
    named = (_KERNEL_TYPES.get(node.name) for node in kernel.walk())
    return next(filter(None, named), None)


def _implied_cores(functions: list[Node], is_cube_only: bool) -> Cores:
    """With no type, a kernel gets the cores that its calls need."""
    calls = _library_calls(functions)
    names = {name for name, _ in calls}
    has_vector_work = any(header in _VECTOR_HEADERS for _, header in calls)
    has_vector_work |= "startMatmuls" in names and not is_cube_only
    signals = not names.isdisjoint(_SIGNALS)
    if names.isdisjoint(_CUBE_CALLS):
        return 0, 1, signals
    return (1, 2, True) if has_vector_work or signals else (1, 0, False)


def _library_calls(functions: list[Node]) -> set[tuple[str, str]]:
    """The name and the header of each of the model's functions that these reach."""
    found, pending, seen = set(), list(functions), set()
    while pending:
        for node in pending.pop().walk():
            callee = node.target if node.kind in (*CALLS, *CONSTRUCTIONS) else None
            if callee and callee not in seen:
                seen.add(callee)
                if callee.span:
                    pending.append(callee)
                else:
                    found.add((callee.name, Path(callee.detail).name))
    return found
