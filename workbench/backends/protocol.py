"""How a program is ported, compiled and run for one kind of target."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from workbench.backends.outcome import Conditions, Outcome
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.process import OnOutput


class Unsupported(WorkbenchError):
    """The program needs something that a backend lacks. The message names it."""

    exit_status = 1

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


@dataclass(frozen=True)
class Port:
    """A ported program on disk."""

    sources: tuple[Path, ...]
    settings: Settings
    """The settings to build it with."""
    findings: tuple[Finding, ...] = ()
    locate: Callable[[Finding], Finding] = lambda finding: finding
    """Moves a finding from the port's text to the line of the original that it came from."""


class Executable(Protocol):
    """A built program. Runs it once, as `workbench.backends.simulator.run` does."""

    def __call__(
        self,
        args: Sequence[str],
        settings: Settings,
        *,
        conditions: Conditions,
        cwd: Path | None = None,
        stdin: int = subprocess.DEVNULL,
        env: Mapping[str, str] | None = None,
        on_output: OnOutput | None = None,
    ) -> Outcome: ...


class Backend(Protocol):
    """Each method may raise `CompileError` or `Unsupported`."""

    runner: str
    """The runner's name in reports, such as `sim`."""
    ran_on: str
    """The rest of "ran on ...", such as `the simulator`."""
    not_checked: tuple[str, ...]
    """What a match on this backend does not show."""
    steerable: bool
    """Whether its programs honour `Conditions`, and its traces are complete."""

    def port(self, sources: Sequence[Path], settings: Settings) -> Port:
        """Convert a CUDA program."""

    def compile(self, sources: Sequence[Path], target: Target, settings: Settings) -> bool:
        """Generate real code for `target`. False if there is no compiler for it here."""

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        """With `record`, the traces of the program's runs hold the data that it copies back."""


ChooseBackend = Callable[[Target, Settings], Backend]
