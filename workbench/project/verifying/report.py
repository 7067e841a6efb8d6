"""The verdicts on a project, as plain data."""

import shlex
from dataclasses import asdict, dataclass
from typing import Any

from workbench.findings import Finding, has_errors
from workbench.verify import Report, TargetVerdict, Verdict
from workbench.wording import counted

FORMAT_VERSION = 1

_WORST_FIRST: tuple[Verdict, ...] = (
    *("mismatch", "compile-error", "run-error", "unsupported", "inconclusive", "match"),
)


@dataclass(frozen=True)
class Run:
    command: str
    report: Report


@dataclass(frozen=True)
class ProjectReport:
    runs: tuple[Run, ...]
    root: str
    overall: tuple[TargetVerdict, ...] = ()
    """How the whole fared on each target: a test command, or a port that does not build."""
    own_findings: tuple[Finding, ...] = ()
    port: str | None = None
    """The saved port that was checked. With none, the project was converted afresh."""
    switches: tuple[str, ...] = ()
    """The macros that choose the project's own HIP branches."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        of_runs = (found for run in self.runs for found in run.report.findings)
        return tuple(dict.fromkeys([*self.own_findings, *of_runs]))

    @property
    def targets(self) -> tuple[TargetVerdict, ...]:
        """For each target, its worst verdict."""
        verdicts = [*(found for run in self.runs for found in run.report.targets), *self.overall]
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
            "port": self.port,
            "findings": [finding.to_json() for finding in self.findings],
            "targets": [asdict(target) for target in self.targets],
            "runs": [{"command": run.command, **run.report.to_json()} for run in self.runs],
        }

    def __str__(self) -> str:
        parts = [f"== {run.command}\n{run.report}" for run in self.runs]
        parts += map(str, self.own_findings)
        parts += (f"{found.arch}: {found.verdict}: {found.reason}" for found in self.overall)
        totals = ", ".join(f"{target.arch}: {target.verdict}" for target in self.targets)
        return "\n".join(
            [*parts, f"== {counted(len(self.runs), 'run')} in all; {totals}", self.subject]
        )

    @property
    def subject(self) -> str:
        """What the verdicts are about."""
        macros = " ".join(f"-D{switch}" for switch in self.switches)
        if self.port:
            through = f", through its HIP branches ({macros})" if macros else ""
            return f"Checked the port in {self.port} as it stands{through}."
        root = shlex.quote(self.root)
        own = (
            f" For the project's own HIP branches ({macros}), add --port {root}." if macros else ""
        )
        return (
            f"Checked a fresh conversion of {self.root}, not a saved port. "
            f"To check one with its edits, add --port FOLDER.{own}"
        )
