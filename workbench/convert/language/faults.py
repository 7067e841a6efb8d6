"""The compiler's errors, by whose they are: the source's, the port's, or clang's alone."""

import re
from collections.abc import Callable, Iterable

from workbench.analysis.program import Diagnostic
from workbench.convert.names import is_known
from workbench.convert.prologue import offset_before_code
from workbench.convert.rule import Change, Results, Unit, insert_line, mend, replacement
from workbench.libraries.headers import hip_header
from workbench.source.memo import remembered
from workbench.source.tokens import SourceFile

_UNKNOWN = re.compile(r"(?:use of undeclared identifier|unknown type name|.* function) '(\w+)'")
_CLASH = re.compile(r"is ambiguous|^redefinition of|cannot (be overloaded|overload|be redeclared)")
_ADVICE = "`workbench convert` makes this change when it is given the CUDA original."


def line_of(error: Diagnostic) -> tuple[SourceFile, int] | None:
    place = error.users_place
    return (place.file, place.line) if place else None


def is_missing_header(error: Diagnostic) -> bool:
    return error.message.endswith("file not found")


def is_clash(error: Diagnostic) -> bool:
    return bool(error.place and _CLASH.search(error.message))


@remembered
def cuda_errors(unit: Unit) -> list[Diagnostic]:
    """Those that nvcc would raise too.

    The toolchain lacks a few of CUDA's headers, such as NCCL's. Where the program uses one, an
    error counts only if HIP, which has its counterpart, raises one there too.
    """
    real = [found for found in unit.cuda.errors if not _is_of_absent_library(found)]
    if len(real) == len(unit.cuda.errors):
        return real
    in_hip = set(map(line_of, unit.hip.errors))
    return [found for found in real if line_of(found) in in_hip]


def _is_of_absent_library(error: Diagnostic) -> bool:
    if is_missing_header(error):
        return hip_header(error.message.split("'")[1]) is not None
    name = _UNKNOWN.match(error.message)
    return bool(name and is_known(name[1]))


def mends(unit: Unit, is_wanted: Callable[[str], bool]) -> Results:
    """The changes, of the kinds that are wanted, by which the parse took what only nvcc takes."""
    made = (one for program in unit.passes.programs for one in program.mends if is_wanted(one.kind))
    for kind, reason, place, patches in made:
        for file in dict.fromkeys(where.file for where, _ in patches):
            # Plain C++ may read a header too.
            is_shared = kind == "device_pass_qualifier" and file.suffix != ".cu"
            both = "CUDA_COMPAT_HOST_DEVICE" if is_shared else "__host__ __device__"
            own = ((where, text) for where, text in patches if where.file is file)
            parts = (replacement(at, text.replace("__host__ __device__", both)) for at, text in own)
            needs = ("cuda_compat/host_device.h",) * is_shared
            yield mend(unit, Change(tuple(parts), reason, needs), place, _ADVICE)


def let_pass(unit: Unit, warnings: Iterable[Diagnostic]) -> Results:
    """A pragma for each kind in each file, since in the port these would be errors."""
    kinds = {(one.place.file, one.group): one.message for one in warnings if one.place}
    for (file, group), message in kinds.items() if unit.is_cuda else ():
        line = f'#pragma clang diagnostic ignored "-W{group}"'
        lines = line if file.suffix in (".cu", ".cuh") else f"#ifdef __clang__\n{line}\n#endif"
        reason = f"nvcc lets this pass, and clang does so only when it is asked to: {message}."
        yield insert_line(file, offset_before_code(file, unit.sources), lines, reason)
