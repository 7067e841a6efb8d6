"""The verdict on one test: from how it ends on each side, and from each process that it starts."""

import shlex
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from workbench.backends.faults import split_silenced
from workbench.findings import Finding
from workbench.project.building.side import Side
from workbench.project.testing.discovery import Test
from workbench.project.testing.ports import PortUnderTest
from workbench.project.testing.processes import judge_process
from workbench.project.testing.report import Status, TestOutcome, TestResult
from workbench.project.testing.runs import Key, Runs, TestRun
from workbench.project.verifying.report import worst_of
from workbench.settings import Settings
from workbench.toolchain.process import ProcessResult
from workbench.verify import TargetVerdict
from workbench.verify.original import PINNED
from workbench.wording import excerpt

_LAST_LINES = 3
_LOCKSTEP = "if the code counts on warps in lockstep, --disable shared-race runs it so"
_Ruling = tuple[Status, str]


def judge_test(
    original: Runs, sides: Sequence[tuple[Side, Mapping[str, Test]]], port: PortUnderTest
) -> TestResult:
    """`sides` are the port's, each with its tests."""
    name, start = original.test.name, time.monotonic()
    rulings: dict[str, _Ruling] = {}
    ports = []
    for side, tests in sides:
        if ruling := _rule_before_run(original.test, side, tests.get(name)) or _rule_on_original(
            original
        ):
            rulings[side.target.name] = ruling
        else:
            ports.append(Runs(side, tests[name]))
    processes: dict[str, dict[Key, TargetVerdict]] = {side.target.name: {} for side, _ in sides}
    findings: list[Finding] = []
    for key in original.get(PINNED).observed if ports else ():
        having = [runs for runs in ports if key in runs.get(PINNED).observed]
        verdicts, found = judge_process(key, original, having, port)
        findings += found
        for verdict in verdicts:
            processes[verdict.arch][key] = verdict
    for runs in ports:
        arch = runs.side.target.name
        rulings[arch] = _rule(
            original.get(PINNED), runs.get(PINNED), processes[arch], runs.side.settings
        )
    outcomes = (
        TestOutcome(arch, *rulings[arch], tuple((_line(key), own[key]) for key in own))
        for arch, own in processes.items()
    )
    used = {path for runs in (original, *ports) for path in runs.binaries()}
    return TestResult(
        name, tuple(outcomes), tuple(dict.fromkeys(findings)), time.monotonic() - start, tuple(used)
    )


def _rule_on_original(runs: Runs) -> _Ruling | None:
    """Such that the port need not run."""
    if runs.test.is_disabled:
        return "skipped", "it is disabled"
    if not runs.test.command:
        return "inconclusive", f"its program does not build as CUDA; the log is in {runs.side.log}"
    run = runs.get(PINNED)
    if run.ending == "skipped":
        return "skipped", f"it does not run with the original: {_ending(run.whole)}"
    if run.whole.limit:
        return "inconclusive", f"with the original it {run.whole.abnormal_end}"
    return None


def _rule_before_run(original: Test, side: Side, test: Test | None) -> _Ruling | None:
    if original.is_disabled or not original.command:
        return None
    if (side.errors or side.passed_over) and not (test and test.command):
        return "compile-error", "its program does not build in the port"
    if not test or not test.command or test.is_disabled:
        return "mismatch", "the original has this test, and the port's build leaves it out"
    return None


def _rule(
    original: TestRun, port: TestRun, processes: Mapping[Key, TargetVerdict], settings: Settings
) -> _Ruling:
    telling = {key: one for key, one in processes.items() if not one.shows_nothing}
    found: _Ruling | None = None
    if telling:
        worst = worst_of(telling.values())
        key = next(key for key in telling if telling[key] is worst)
        found = worst.verdict, f"{_line(key)}: " * (len(processes) > 1) + worst.reason
    if original.ending == "failed":
        differs = any(d.kind == "data" for one in telling.values() for d in one.differences)
        if found and (found[0] == "unsupported" or (differs and port.ending == "failed")):
            return found
        too = "too" if port.ending == "failed" else "though not with the port"
        return "inconclusive", f"it fails with the original {too}: {_why(original, settings)}"
    if found and found[0] in ("mismatch", "run-error", "unsupported"):
        fails = "; the test fails with the port" * (port.ending == "failed")
        return found[0], found[1] + fails
    if port.whole.limit:
        return "run-error", f"with the port it {port.whole.abnormal_end}"
    if (
        port.ending == "failed"
        and "Error building extension" in port.whole.stdout + port.whole.stderr
    ):
        return "compile-error", "the extension that it loads does not build in the port"
    if port.ending != "passed":
        what = "fails" if port.ending == "failed" else "skips itself"
        why = _why(port, settings)
        return "mismatch", f"it passes with the original, but {what} with the port: {why}"
    if found and found[0] == "inconclusive":
        found = found[0], f"it passes on both sides, but {found[1]}"
    return (
        _rule_on_unpaired(original, port)
        or found
        or ("passed", "it passes on both sides, and no kernel's result shows in it")
    )


def _rule_on_unpaired(original: TestRun, port: TestRun) -> _Ruling | None:
    ours, theirs = (
        [
            key
            for key, run in one.observed.items()
            if run.trace.launches and key not in other.observed
        ]
        for one, other in ((original, port), (port, original))
    )
    if not ours and not theirs:
        return None
    if Counter(key[0][0] for key in ours) == Counter(key[0][0] for key in theirs):
        lines = f"`{_line(ours[0])}` and `{_line(theirs[0])}`"
        return "inconclusive", f"its arguments differ from run to run, as in {lines}"
    side = "the original" if ours else "the port"
    return "mismatch", f"only with {side} does it run `{_line((ours or theirs)[0])}`"


def _line(key: Key) -> str:
    words, earlier = key
    return excerpt(shlex.join(words)) + (f" (run {earlier + 1})" if earlier else "")


def _why(run: TestRun, settings: Settings) -> str:
    """A fault, or a process that was stopped, says more than the last lines of the output."""
    for key, observed in run.observed.items():
        errors, _ = split_silenced(observed.errors, settings)
        if any(error.rule == "shared-race" for error in errors):
            return f"{errors[0].message}; {_LOCKSTEP}"
        if errors:
            return errors[0].message
        if observed.process.limit:
            return f"`{_line(key)}` {observed.process.abnormal_end}"
    return f"{_ending(run.whole)}; its output is in {run.kept_output()}"


def _ending(result: ProcessResult) -> str:
    lines = [line.strip() for line in (result.stdout + result.stderr).splitlines() if line.strip()]
    head = result.abnormal_end or f"exit status {result.status}"
    return " | ".join([head, *map(excerpt, lines[-_LAST_LINES:])])
