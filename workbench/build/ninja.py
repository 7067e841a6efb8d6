"""Write and run a Ninja file, and tell why each step ran."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import write_if_different
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import core_count
from workbench.toolchain.process import Stream, run_process

_SECONDS = 24 * 3600
_DONE = "\x1fdone "
_RULES = """\
rule step
  command = $command_line
  description = $out
  restat = 1
rule pass
  command = $command_line
  description = $out
  restat = 1
  depfile = $out.d
  deps = gcc
"""
_OLDER = re.compile(
    r"(?:output|mtime of) (?P<output>.+) older than most recent input (?P<input>.+) \("
)
_OTHER_REASONS = (
    (re.compile(r"command line changed for (.+)"), "its flags or inputs changed"),
    (re.compile(r"deps for '(.+)' are missing"), "its last build did not finish"),
)


@dataclass(frozen=True)
class Step:
    """Paths are relative to the build folder, or absolute."""

    output: Path
    inputs: Sequence[Path]
    command: str
    """For the shell."""
    subject: str
    """What users know it by: a source file, or the output."""
    action: str
    source: Path | None = None
    """For a compiler pass, which writes `OUTPUT.d`."""


@dataclass
class Ran:
    step: Step
    reason: str
    log: str = ""
    failed: bool = False


def shell(*commands: Iterable[str | Path]) -> str:
    return " && ".join(shlex.join(map(str, command)) for command in commands)


def _escaped(path: Path) -> str:
    if re.search(r"[\n\r|]", str(path)):
        raise WorkbenchError(f"Ninja cannot take a path with a line break or |: {str(path)!r}")
    return re.sub(r"([$ :])", r"$\1", str(path))


def _statement(step: Step) -> str:
    if "\n" in step.command:
        raise WorkbenchError(f"Ninja cannot take a flag with a line break, for {step.subject}")
    rule, inputs = "pass" if step.source else "step", " ".join(map(_escaped, step.inputs))
    command = step.command.replace("$", "$$")
    return f"build {_escaped(step.output)}: {rule} {inputs}\n  command_line = {command}\n"


def run_ninja(
    folder: Path, name: str, steps: Sequence[Step], lock: int, on_done: Callable[[Ran], None]
) -> list[Ran]:
    """The steps that had to run. After a failure, those that do not depend on it still do."""
    text = _RULES + "".join(map(_statement, steps))
    write_if_different(folder / name, text.encode(errors="surrogateescape"))
    log = _Log({str(step.output): step for step in steps}, on_done)
    missing = (step.output for step in steps if not (folder / step.output).exists())
    log.reasons = dict.fromkeys(map(str, missing), "not built before")
    ninja = shlex.quote(str(find_toolchain().tool("ninja")))
    # Ninja gets the lock as its input, and so holds it until it has been ended, if we are killed.
    result = run_process(
        ["sh", "-c", f"exec {ninja} -f {name} -j {core_count()} -k 0 -d explain 2>&1"],
        timeout=_SECONDS,
        cwd=folder,
        env={"NINJA_STATUS": _DONE, "MAKEFLAGS": ""},
        stdin=lock,
        on_output=log.receive,
    )
    if result.status != 0 and not any(ran.failed for ran in log.ran):
        reason = result.abnormal_end or result.stdout.strip().splitlines()[-1]
        raise WorkbenchError(f"the build in {folder} stopped: {reason}")
    return log.ran


@dataclass
class _Log:
    steps: dict[str, Step]
    on_done: Callable[[Ran], None]
    ran: list[Ran] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    partial_line: str = ""

    def receive(self, _stream: Stream, chunk: str) -> None:
        *lines, self.partial_line = (self.partial_line + chunk).split("\n")
        for line in lines:
            if line.startswith("ninja explain: "):
                self._note_reason(line)
            elif line.startswith(_DONE):
                output = line.removeprefix(_DONE)
                step = self.steps.get(output) or self.steps[shlex.split(output)[0]]
                reason = self.reasons.get(str(step.output), "an input changed")
                self.ran.append(Ran(step, reason))
                self.on_done(self.ran[-1])
            elif self.ran and line.startswith("FAILED: "):
                self.ran[-1].failed = True
            elif self.ran and line != self.ran[-1].step.command and not line.startswith("ninja: "):
                self.ran[-1].log += f"{line}\n"

    def _note_reason(self, line: str) -> None:
        if found := _OLDER.search(line):
            maker = self.steps.get(found["input"])
            what = f"the {maker.action} of {maker.subject}" if maker else found["input"]
            self.reasons.setdefault(found["output"], f"{what} changed")
        for pattern, reason in _OTHER_REASONS:
            if found := pattern.search(line):
                self.reasons.setdefault(found[1], reason)
