"""The verdicts on a project's own tests, as plain data and as text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from workbench.findings import Finding
from workbench.project.verifying.report import ProjectReport, worst_of
from workbench.verify import TargetVerdict, Verdict
from workbench.verify.not_checked import never_ran, unsampled
from workbench.verify.report import Compared, Coverage, Sampled, differences_and_cause
from workbench.wording import counted

Status = Verdict | Literal["passed", "skipped"]
"""A test that has only `passed`, or was `skipped`, speaks neither for nor against the port."""


@dataclass(frozen=True)
class TestOutcome:
    """One test on one target."""

    __test__ = False

    arch: str
    status: Status
    reason: str
    processes: tuple[tuple[str, TargetVerdict], ...] = ()
    """Each with its command line."""

    @property
    def verdict(self) -> TargetVerdict | None:
        """With what its processes compared and covered together."""
        if self.status == "passed" or self.status == "skipped":
            return None
        own = [one for _, one in self.processes if not one.shows_nothing]
        if not own:
            return TargetVerdict(self.arch, "sim", self.status, self.reason)
        sums = (sum(column) for column in zip(*(astuple(one.compared) for one in own), strict=True))
        error = max(one.compared.largest_error for one in own)
        return replace(
            worst_of(own),
            verdict=self.status,
            reason=self.reason,
            compared=replace(Compared(*sums), largest_error=error),
            coverage=Coverage.merged(one.coverage for one in own),
            sampled=Sampled(*map(sum, zip(*(astuple(one.sampled) for one in own), strict=True))),
            set_aside=tuple(dict.fromkeys(item for one in own for item in one.set_aside)),
            silenced=tuple(dict.fromkeys(item for one in own for item in one.silenced)),
            not_checked=tuple(
                dict.fromkeys(
                    item
                    for one in own
                    for item in one.not_checked
                    if item not in {*never_ran(one.coverage), *unsampled(one.sampled)}
                )
            ),
        )

    def details(self) -> Iterator[str]:
        if self.status != "match" and (verdict := self.verdict):
            yield from differences_and_cause(verdict)


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    name: str
    outcomes: tuple[TestOutcome, ...]
    findings: tuple[Finding, ...] = ()
    seconds: float = 0.0
    binaries: tuple[Path, ...] = ()
    """The simulated programs and libraries that it ran."""
    is_remembered: bool = False
    """Whether it is from an earlier verification, since which nothing that it uses has changed."""

    def to_json(self) -> dict[str, Any]:
        targets = [
            {
                "arch": one.arch,
                "status": one.status,
                "reason": one.reason,
                "processes": [{"command": line, **asdict(own)} for line, own in one.processes],
            }
            for one in self.outcomes
        ]
        return {"name": self.name, "rerun": not self.is_remembered, "targets": targets}

    def __str__(self) -> str:
        lines = []
        for one in self.outcomes:
            verdict = one.verdict
            reason = _amount(verdict) if verdict and one.status == "match" else one.reason
            note = " (unchanged, so not run again)" if self.is_remembered else ""
            lines.append(f"{one.arch}: {one.status}: {self.name}: {reason}{note}")
            if len(one.processes) > 1:
                lines += (f"  {_word(own)}: {line}" for line, own in one.processes)
            lines += (f"  {line}" for line in one.details())
        return "\n".join(lines)


def _amount(verdict: TargetVerdict) -> str:
    compared = verdict.compared
    amount = counted(compared.elements, "element") if compared.elements else "only the output"
    return f"{counted(compared.launches, 'launch')}, {amount} compared"


def _word(process: TargetVerdict) -> str:
    return "no result" if process.shows_nothing else process.verdict


@dataclass(frozen=True)
class TestsReport(ProjectReport):
    """Its `runs` are those of its `tests` that say something about the port."""

    __test__ = False

    tests: tuple[TestResult, ...] = ()
    build_gaps: tuple[str, ...] = ()

    def own_gaps(self) -> Iterator[str]:
        yield from self.build_gaps

    def tally(self, arch: str) -> str:
        """Such as `38 match, 2 skipped`."""
        own = (one.status for test in self.tests for one in test.outcomes if one.arch == arch)
        return ", ".join(f"{count:,} {status}" for status, count in Counter(own).most_common())

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "tests": [test.to_json() for test in self.tests]}

    def __str__(self) -> str:
        parts = [*map(str, self.findings), *map(str, self.tests)]
        parts += (f"{one.arch}: {one.verdict}: {one.reason}" for one in self.overall)
        parts.append(f"== {counted(len(self.tests), 'test')} in all")
        for target in self.targets:
            amounts = "; ".join(filter(None, [self.tally(target.arch), str(target.coverage)]))
            parts.append(": ".join(filter(None, [target.arch, target.verdict, amounts])))
            parts += (f"  silenced: {item}" for item in target.silenced)
            parts += (f"  not checked: {item}" for item in target.not_checked)
        return "\n".join([*parts, self.subject])
