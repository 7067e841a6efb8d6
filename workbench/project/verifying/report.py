"""The verdicts on a project, as plain data."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from workbench.findings import Finding, has_errors
from workbench.settings import Settings
from workbench.verify import Report, TargetVerdict, Verdict

FORMAT_VERSION = 1

_WORST_FIRST: tuple[Verdict, ...] = (
    *("mismatch", "compile-error", "run-error", "unsupported", "inconclusive", "match"),
)


@dataclass(frozen=True)
class Program:
    names: tuple[str, ...]
    files: tuple[Path, ...]
    settings: Settings


@dataclass(frozen=True)
class Run:
    command: str
    report: Report


@dataclass(frozen=True)
class ProjectReport:
    runs: tuple[Run, ...]
    command: tuple[TargetVerdict, ...] = ()
    """How a test command as a whole fared on each target."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(dict.fromkeys(found for run in self.runs for found in run.report.findings))

    @property
    def targets(self) -> tuple[TargetVerdict, ...]:
        """For each target, its worst verdict."""
        verdicts = [*(found for run in self.runs for found in run.report.targets), *self.command]
        return tuple(
            min(
                (found for found in verdicts if found.arch == arch),
                key=lambda found: _WORST_FIRST.index(found.verdict),
            )
            for arch in dict.fromkeys(found.arch for found in verdicts)
        )

    @property
    def ok(self) -> bool:
        matches = all(target.verdict == "match" for target in self.targets)
        return matches and not has_errors(self.findings)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "findings": [finding.to_json() for finding in self.findings],
            "targets": [asdict(target) for target in self.targets],
            "runs": [{"command": run.command, **run.report.to_json()} for run in self.runs],
        }

    def __str__(self) -> str:
        parts = [f"== {run.command}\n{run.report}" for run in self.runs]
        parts += (f"{found.arch}: the test command {found.reason}" for found in self.command)
        totals = ", ".join(f"{target.arch}: {target.verdict}" for target in self.targets)
        return "\n".join([*parts, f"== {len(self.runs)} run(s) in all; {totals}"])
