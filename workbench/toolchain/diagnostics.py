"""Run a compiler or linker, and turn what it prints into findings on the user's own lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.findings import Finding, Severity
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_TOOL_SECONDS = 900
_PACKAGE = Path(__file__).parents[1]

_DIAGNOSTIC = re.compile(
    r"(?:(?P<path>.+?):(?P<line>\d+):(?P<column>\d+): |[\w.+-]+: )?"
    r"(?:fatal )?(?P<kind>error|warning|note): (?P<message>.*)"
)
_INCLUDED_FROM = re.compile(r"In file included from (?P<path>.+):(?P<line>\d+):")


class CompileError(WorkbenchError):
    """The user's program does not compile or link."""

    exit_status = 1

    def __init__(self, findings: Sequence[Finding], log: str = "") -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = tuple(findings)
        self.log = log
        """All that the tool printed."""


def is_users_file(path: Path) -> bool:
    """False for the headers of the toolchain and of the workbench."""
    toolchain = find_toolchain()
    own = (toolchain.prefix, toolchain.rocm.include_dir, _PACKAGE)
    made_up = path.name.startswith("<") or path.parent.name.startswith("pch-")
    return not made_up and not any(map(path.is_relative_to, own))


def run_tool(command: Sequence[str | Path], source: Path) -> str:
    """What the tool printed. If it fails, errors with no place of their own go on `source`."""
    result = run_process(command, timeout=_TOOL_SECONDS)
    log = result.stderr + result.stdout
    if result.status != 0:
        errors = [found for found in parse_diagnostics(log, source) if found.severity == "error"]
        reason = f"{Path(command[0]).name} {result.abnormal_end or 'failed'}: {log.strip()[-2000:]}"
        raise CompileError(errors or [Finding(str(source), 1, 1, "compile", "error", reason)], log)
    return log


def parse_diagnostics(log: str, source: Path) -> list[Finding]:
    """One finding for each error or warning.

    One that lies in a system header moves to the user's line that instantiated or included it.
    """
    groups: list[tuple[re.Match[str], list[re.Match[str]], list[re.Match[str]]]] = []
    includes: list[re.Match[str]] = []
    for line in log.splitlines():
        if include := _INCLUDED_FROM.match(line):
            includes.insert(0, include)
        elif not line.startswith(" ") and (found := _DIAGNOSTIC.match(line)):
            if found["kind"] != "note":
                groups.append((found, [], includes))
            elif groups:
                groups[-1][1].append(found)
            includes = []
    findings = (_place(head, [head, *notes, *via], source) for head, notes, via in groups)
    return list(dict.fromkeys(found for found in findings if "command failed" not in found.message))


def _place(head: re.Match[str], places: list[re.Match[str]], source: Path) -> Finding:
    path, line, column = str(source), 1, 1
    message = head["message"]
    for place in places:
        if place["path"] and is_users_file(Path(place["path"])):
            path, line = place["path"], max(int(place["line"]), 1)
            column = max(int(place.groupdict().get("column", 1)), 1)
            break
    if head["path"] and head["path"] != path:
        message += f" (in {Path(head['path']).name}:{head['line']})"
    severity: Severity = "error" if head["kind"] == "error" else "warning"
    return Finding(path, line, column, "compile", severity, message)
