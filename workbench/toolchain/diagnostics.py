"""Run a compiler or linker, and turn what it prints into findings on the user's own lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.findings import Finding, Severity
from workbench.toolchain.locate import cache_dir, find_toolchain
from workbench.toolchain.process import HUGE_PAGES, run_process
from workbench.toolchain.symbols import place_of_symbol

PROLOGUE = "workbench-prologue.h"
"""The name of the file that precompiled headers are made from."""

_TOOL_SECONDS = 900
_NOT_THE_USERS = (Path(__file__).parents[1], Path("/usr/include"), Path("/usr/lib/gcc"))

_DIAGNOSTIC = re.compile(
    r"(?:(?P<path>.+?):(?P<line>\d+):(?P<column>\d+): |[\w.+-]+: )?"
    r"(?:fatal )?(?P<kind>error|warning|note): (?P<text>.*)"
)
_PLACE_IN_TEXT = re.compile(r"(?P<path>.+?):(?P<line>\d+):(?P<column>\d+): (?P<text>.*)")
_PTXAS = re.compile(r"ptxas (?:.*, line \d+; )?(?P<kind>error|fatal|warning) *: (?P<text>.*)")
_INCLUDED_FROM = re.compile(r"In file included from (?P<path>.+):(?P<line>\d+):")
_REFERENCED_BY = re.compile(r">>> (?:referenced by|defined at) (?P<path>[^:]+)")
_NO_NEWS = re.compile(r"command failed|Ptx assembly aborted|too many errors emitted")


@dataclass(frozen=True)
class Message:
    """One line that a tool printed. `path` is empty, and `line` 0, where it names none."""

    kind: str
    text: str
    path: str = ""
    line: int = 0
    column: int = 1


class Diagnostic(NamedTuple):
    head: Message
    notes: list[Message]
    includes: list[Message]
    """The `#include` lines that led to it, innermost first."""


class CompileError(WorkbenchError):
    """The user's program does not compile or link."""

    exit_status = 1

    def __init__(self, findings: Sequence[Finding], log: str = "") -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = tuple(findings)
        self.log = log
        """All that the tool printed."""


def is_users_file(path: Path) -> bool:
    """False for the headers of the toolchain, of the machine and of the workbench."""
    return can_change(path) and not any(map(path.is_relative_to, _NOT_THE_USERS))


def system_folders() -> tuple[Path, ...]:
    """Where the files lie that are not the user's."""
    return (*_toolchain_folders(), *_NOT_THE_USERS)


def pytorch_folder() -> Path:
    """Where builds and parses find PyTorch's headers, and Python's."""
    return cache_dir() / "roots/pytorch"


def _toolchain_folders() -> tuple[Path, ...]:
    toolchain = find_toolchain()
    return toolchain.prefix, toolchain.rocm.include_dir, pytorch_folder()


def changeable(paths: Iterable[Path]) -> list[Path]:
    """All but the toolchain's headers, which its identity in the cache's keys stands for."""
    fixed = (*(f"{folder}/" for folder in _toolchain_folders()), "<")
    return [path for path in paths if not str(path).startswith(fixed) and path.name != PROLOGUE]


def can_change(path: Path) -> bool:
    return bool(changeable([path]))


def run_tool(command: Sequence[str | Path], source: Path) -> str:
    """What the tool printed. If it fails, errors with no place of their own go on `source`."""
    result = run_process(command, timeout=_TOOL_SECONDS, env=HUGE_PAGES)
    log = result.stderr + result.stdout
    if result.status != 0:
        errors = [found for found in parse_diagnostics(log, source) if found.severity == "error"]
        reason = f"{Path(command[0]).name} {result.abnormal_end or 'failed'}: {log.strip()[-2000:]}"
        raise CompileError(errors or [Finding(str(source), 1, 1, "compile", "error", reason)], log)
    return log


def read_messages(log: str) -> list[Diagnostic]:
    """The errors and warnings of clang, ptxas and lld, each with its notes."""
    diagnostics: list[Diagnostic] = []
    includes: list[Message] = []
    for line in log.split("\n"):
        if include := _INCLUDED_FROM.match(line):
            includes.insert(0, Message("note", "", include["path"], int(include["line"])))
        elif message := _read_message(line):
            if message.kind != "note":
                # Clang prints the chain of includes only when it changes.
                same = diagnostics and diagnostics[-1].head.path == message.path
                chain = includes or (diagnostics[-1].includes if same else [])
                diagnostics.append(Diagnostic(message, [], chain))
            elif diagnostics:
                diagnostics[-1].notes.append(message)
            includes = []
    return [found for found in diagnostics if not _NO_NEWS.search(found.head.text)]


def _read_message(line: str) -> Message | None:
    if found := _REFERENCED_BY.match(line):
        return Message("note", "", found["path"].strip())
    if found := _PTXAS.match(line):
        return Message("warning" if found["kind"] == "warning" else "error", found["text"])
    if line.startswith(" ") or not (found := _DIAGNOSTIC.match(line)):
        return None
    # The code generator puts its place after the kind.
    place = found if found["path"] else _PLACE_IN_TEXT.match(found["text"])
    if not place:
        return Message(found["kind"], found["text"])
    row, column = int(place["line"]), max(int(place["column"]), 1)
    return Message(found["kind"], place["text"], place["path"], row, column)


def parse_diagnostics(log: str, source: Path) -> list[Finding]:
    """One finding for each error or warning.

    One that lies in a system header moves to the user's line that instantiated or included it. One
    with no place moves to the line that has the name which it speaks of.
    """
    return list(dict.fromkeys(_finding(found, source) for found in read_messages(log)))


def _finding(diagnostic: Diagnostic, source: Path) -> Finding:
    head, notes, includes = diagnostic
    for place in (head, *notes, *includes):
        if place.line and is_users_file(Path(place.path)):
            path, line, column = place.path, place.line, place.column
            break
    else:
        named = [source.parent / note.path for note in notes if note.path and not note.line]
        path, line, column = place_of_symbol(head.text, [*reversed(named), source])
    text = head.text
    if head.line and head.path != path and not head.path.startswith("<"):
        text += f" (in {Path(head.path).name}:{head.line})"
    severity: Severity = "error" if head.kind == "error" else "warning"
    return Finding(path, line, column, "compile", severity, text)
