"""Configure and build one side, and say in one message why that failed."""

import os
import re
import textwrap
from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.libraries import support
from workbench.project.building.side import Side
from workbench.project.building.systems import BuildSystem, Make
from workbench.project.layout import Project
from workbench.project.shell.pytorch import failure_log
from workbench.toolchain.diagnostics import is_users_file, read_messages
from workbench.toolchain.parallel import core_count
from workbench.toolchain.process import ProcessResult
from workbench.wording import abridged, excerpt

RULE = "build"

_MOST_ERRORS = 20
_MOST_SHOWN = 5
_CMAKE_ERROR = re.compile(r"^CMake Error(?: at (.+?):(\d+))?[^:\n]*:(.*(?:\n(?:  .*)?$)*)", re.M)
_NO_PACKAGE = re.compile(r'package configuration file provided by "(.+?)"')
_INSTALL = "install it, or add its folder to CMAKE_PREFIX_PATH"
_MISSING_FILE = re.compile(r"not found|No such file")
_CAUSE = re.compile(
    r"(?i)undefined reference|cannot find|not found|No such file|No rule to|No module"
    r"|\berror\b(?! \d)|\*\*\* (?!\[)"
)


def configure(side: Side, system: BuildSystem) -> bool:
    """If that fails, `side.errors` says why."""
    side.start = system.start
    side.prepare(system)
    result = system.configure(side)
    side.errors = _errors(side, result) if result and result.status else []
    return not side.errors


def build(side: Side, system: BuildSystem) -> None:
    """If some of it fails, `side.errors` says why, and no program of an earlier build is left."""
    side.progress(f"building {side.name}")
    earlier = side.binaries()
    result = system.build(side, core_count())
    if result.status and (earlier or (isinstance(system, Make) and _may_lack_order(side, result))):
        for path in earlier:
            path.unlink(missing_ok=True)
        # Many Makefiles leave out a dependency, and work only in order.
        result = system.build(side, 1 if isinstance(system, Make) else core_count())
    errors = _errors(side, result)
    side.errors = errors if result.status else []
    side.passed_over = [] if result.status else [one for one in errors if one.line]


def _may_lack_order(side: Side, result: ProcessResult) -> bool:
    """An error in the code would only come again, and failed compiles are not cached."""
    return any(not one.line or _MISSING_FILE.search(one.message) for one in _errors(side, result))


def note_failed_loads(side: Side) -> None:
    """Tests build what PyTorch's `load` asks for. Its errors become the side's."""
    if (log := failure_log(side.scratch)).exists() and not side.errors:
        text = log.read_text(errors="replace")
        with side.log.open("a") as whole:
            whole.write(text)
        side.errors = _errors(side, ProcessResult(1, text, "", 0.0))


def failure(side: Side, step: str) -> WorkbenchError:
    """For a failure that leaves nothing to do."""
    first, *others = (
        f"{side.project.shown(one.path)}:{one.line}: " * bool(one.line) + one.message
        for one in side.errors[:_MOST_SHOWN]
    )
    lines = [f"{side.name} does not {step}: {first}", *(f"  {one}" for one in others)]
    if empty := _empty_submodules(side.project):
        lines.append(f"Nothing is in {abridged(empty)}; run `git submodule update --init`.")
    return WorkbenchError("\n".join([*lines, f"The log is in {side.log}"]))


def _empty_submodules(project: Project) -> list[str]:
    names = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", project.text(project.root / ".gitmodules"))
    return [name for name in names if not any((project.root / name).glob("*"))]


def _errors(side: Side, result: ProcessResult) -> list[Finding]:
    """With paths into the side's project. One with no place has the line 0."""
    log = f"{result.stdout}\n{result.stderr}"
    found = [*_cmake_errors(side, log), *_compiler_errors(side, log)]
    # FindCUDA runs each compile through a script, which only repeats that it failed.
    found = [one for one in found if not one.message.startswith("Error generating")]
    if not found:
        lines = log.strip().splitlines() or [f"exit status {result.status}"]
        cause = result.abnormal_end or next(filter(_CAUSE.search, lines), lines[-1])
        found = [Finding(str(side.folder), 0, 1, RULE, "error", excerpt(side.in_project(cause)))]
    moved = (
        replace(one, path=side.in_project(one.path), message=side.in_project(one.message))
        for one in found
    )
    return list(dict.fromkeys(moved))[:_MOST_ERRORS]


def _cmake_errors(side: Side, log: str) -> list[Finding]:
    findings = []
    for error in _CMAKE_ERROR.finditer(log):
        # An error in one of CMake's modules belongs to the project's line that led there.
        stack = log[error.end() :].partition("\n\n")[0]
        places = [(error[1], error[2]), *re.findall(r"(?m)^  (\S+):(\d+) \(", stack)]
        own = ((side.folder / path, int(line)) for path, line in places if path)
        path, line = next((one for one in own if side.folder in one[0].parents), (side.folder, 0))
        message = textwrap.shorten(error[3], 400, placeholder=" …")
        if package := _NO_PACKAGE.search(message):
            message = f'CMake cannot find the package "{package[1]}"; {_INSTALL}'
        findings.append(Finding(str(path), line, 1, RULE, "error", message))
    return findings


def _compiler_errors(side: Side, log: str) -> list[Finding]:
    findings = []
    for head, notes, includes in read_messages(log):
        if head.kind != "error" or re.match("ld returned|linker command", head.text):
            continue
        places = ((_found(side, one.path), one) for one in (head, *notes, *includes) if one.line)
        own = (
            (path, one.line, one.column)
            for path, one in places
            if is_users_file(path) and path.parent.name != support.FOLDER
        )
        path, line, column = next(own, (side.folder, 0, 1))
        findings.append(Finding(str(path), line, column, "compile", "error", head.text))
    return findings


def _found(side: Side, name: str) -> Path:
    """A compiler names files from the folder in which it runs, and the log does not say which."""
    tail = re.sub(r"^(?:\.\.?/)+", "", name)
    if Path(name).is_absolute() or (side.folder / tail).exists():
        return Path(os.path.normpath(side.folder / tail))
    own = (one for one in side.project.listing.files if one.endswith(f"/{tail}"))
    return side.folder / next(own, tail)
