"""Run a program for someone who is watching its output."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.api.kernels.program import Program, printable
from workbench.backends.registry import exit_status, problems
from workbench.findings import Finding

MOST_SHOWN = 50_000
"""Characters of one run. More would slow the browser, and swell a saved notebook."""

Write = Callable[[str, str], None]
"""Takes `stdout`, `stderr` or `status`, and text."""


@dataclass(frozen=True)
class Run:
    arch: str
    status: int
    stdout: str
    stderr: str
    faults: tuple[Finding, ...]


class Runs(dict[str, Run]):
    """By target."""

    def _ipython_display_(self) -> None:
        """Their output has been shown already."""


def write_to_cell(stream: str, text: str) -> None:
    print(text, end="", file=sys.stderr if stream == "stderr" else sys.stdout, flush=True)


def run_and_tell(program: Program, args: Sequence[str], cwd: Path | None, write: Write) -> Run:
    room, ends_line = MOST_SHOWN, True

    def show(stream: str, text: str) -> None:
        nonlocal room, ends_line
        if room > 0:
            write(stream, printable(text[:room]))
            ends_line = text[:room].endswith("\n")
        room -= len(text)

    arch = program.target.name
    outcome = program.run(args, cwd, show)
    status = exit_status(outcome, program.port.settings, checked=True)
    if not ends_line:
        write("stdout", "\n")
    if room < 0:
        write("status", f"[{-room:,} more characters of output are not shown]\n")
    for problem in problems(outcome):
        write("stderr", f"{printable(problem)}\n")
    write("status", f"[{arch}, on {program.backend.ran_on}: exit status {status}]\n")
    process = outcome.process
    return Run(arch, status, process.stdout, process.stderr, outcome.trace.faults)
