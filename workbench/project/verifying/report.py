"""The verdicts on a project, as plain data."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from workbench.findings import Finding, has_errors
from workbench.verify import Report, TargetVerdict, Verdict
from workbench.verify.faults import silenced_in_all
from workbench.verify.not_checked import STAND_IN, never_ran, unsampled
from workbench.verify.report import Coverage, Sampled
from workbench.wording import abridged, counted

FORMAT_VERSION = 1

_WORST_FIRST: tuple[Verdict, ...] = (
    *("mismatch", "compile-error", "run-error", "unsupported", "inconclusive", "match"),
)


def worst_of(verdicts: Iterable[TargetVerdict]) -> TargetVerdict:
    return min(verdicts, key=lambda found: _WORST_FIRST.index(found.verdict))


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
    files_not_run: tuple[str, ...] = ()
    """The sources that are in none of the programs that ran."""
    kernels_not_run: tuple[str, ...] = ()
    """The kernels of those sources."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        of_runs = (found for run in self.runs for found in run.report.findings)
        return tuple(dict.fromkeys([*self.own_findings, *of_runs]))

    @cached_property
    def targets(self) -> tuple[TargetVerdict, ...]:
        """For each target, its worst verdict, with what all the runs together cover."""
        return tuple(map(self._total, dict.fromkeys(found.arch for found in self._verdicts)))

    @property
    def _verdicts(self) -> list[TargetVerdict]:
        return [*(found for run in self.runs for found in run.report.targets), *self.overall]

    def _total(self, arch: str) -> TargetVerdict:
        own = [found for found in self._verdicts if found.arch == arch]
        worst = worst_of(own)
        idle = Coverage(kernels_not_run=self.kernels_not_run)
        coverage = Coverage.merged([*(found.coverage for found in own), idle])
        reason = worst.reason
        if worst.verdict == "match":
            runs = counted(len(self.runs), "run")
            reason = "; ".join(filter(None, [str(coverage), f"the results are the same in {runs}"]))
            reason += f" ({worst.notice})" if worst.notice else ""
        return replace(
            worst,
            reason=reason,
            coverage=coverage,
            sampled=self._sampled(arch),
            not_checked=(*never_ran(coverage), *self.other_gaps(arch)),
            silenced=silenced_in_all(item for found in own for item in found.silenced),
        )

    def other_gaps(self, arch: str) -> list[str]:
        """What was not checked on this target, apart from kernels and lines."""
        gaps = dict.fromkeys(
            item
            for found in self._verdicts
            if found.arch == arch
            for item in found.not_checked
            if item not in {*never_ran(found.coverage), *unsampled(found.sampled)}
        )
        if sum(item.startswith(STAND_IN) for item in gaps) > 1:
            merged = f"{STAND_IN} their calls)"
            gaps = dict.fromkeys(merged if item.startswith(STAND_IN) else item for item in gaps)
        return [*self.own_gaps(), *unsampled(self._sampled(arch)), *gaps]

    def _sampled(self, arch: str) -> Sampled:
        own = [found.sampled for found in self._verdicts if found.arch == arch]
        return Sampled(sum(one.checked for one in own), sum(one.blocks for one in own))

    def own_gaps(self) -> Iterator[str]:
        if files := self.files_not_run:
            yield f"{counted(len(files), 'source')} in no program that ran: {abridged(files)}"
        if self.port and self.runs:
            yield "the port's own build (its files were read for sources and flags, but not run)"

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
        parts.append(f"== {counted(len(self.runs), 'run')} in all")
        for target in self.targets:
            headline = [target.arch, target.verdict, str(target.coverage)]
            parts.append(": ".join(filter(None, headline)))
            parts += (f"  not checked: {item}" for item in never_ran(target.coverage))
        parts += (f"not checked: {item}" for item in self.own_gaps())
        if any("file not found" in finding.message for finding in self.findings):
            parts.append("If the build generates that header, add --tests, which runs the build.")
        return "\n".join([*parts, self.subject])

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
