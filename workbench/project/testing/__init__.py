"""Build the original and the port with the project's own build, and run its own tests on both."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from workbench.backends.faults import located
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.progress import Progress, Step
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.building import cmake_options, steps
from workbench.project.building.copies import work_folder
from workbench.project.building.flags import original_side, write_database
from workbench.project.building.side import Side
from workbench.project.building.systems import BuildSystem, choose_system
from workbench.project.database import DATABASE_NAME
from workbench.project.layout import Project
from workbench.project.testing.discovery import Test, find_tests
from workbench.project.testing.judging import judge_test
from workbench.project.testing.memory import Memory
from workbench.project.testing.ports import PortUnderTest, check_saved_port
from workbench.project.testing.pytorch import end_sessions, sessions_within
from workbench.project.testing.report import TestResult, TestsReport
from workbench.project.testing.runs import Runs
from workbench.project.verifying.report import Run
from workbench.settings import Settings
from workbench.toolchain.parallel import in_background, in_parallel
from workbench.toolchain.patience import long_runs_shown_by
from workbench.verify import Report, TargetVerdict
from workbench.verify.coverage import Code
from workbench.verify.report import Line
from workbench.wording import excerpt

__all__ = ["TestsReport", "verify_tests"]

_Built = tuple[Side, Mapping[str, Test]]


def verify_tests(
    root: Path,
    settings: Settings,
    *,
    port: Path | None,
    build: str | None,
    command: str | None,
    progress: Progress,
) -> TestsReport:
    """`build` and `command` are shell commands, for where the project's own cannot be found."""
    _check(root, settings, port)
    project = Project(root, settings, without=port)
    system = choose_system(project, build)
    with work_folder(project.root) as work, sessions_within(work):
        original = original_side(project, work, progress)

        def build_ports(database: Path | None, compiled: Set[Path]) -> PortUnderTest:
            flagged = Project(root, settings, database, without=port)
            unbuilt = {one for one in flagged.sources if one.suffix == ".cu"} - compiled
            tested = PortUnderTest(flagged, port, work, build, progress, unbuilt)
            for side in filter(attrgetter("pytorch"), map(tested.build, tested.targets)):
                _tests_of_port(side, command, side.errors)  # Starts its session.
            return tested

        tests, tested = _build_all(original, system, command, build_ports)
        project = tested.original
        sides = list(map(tested.build, tested.targets))
        broken = {side.target.name: _new_errors(side, original, tested) for side in sides}
        built = [(side, _tests_of_port(side, command, broken[side.target.name])) for side in sides]
        results = _run_all((original, tests), built, tested, work, progress)
        for side in sides:
            steps.note_failed_loads(side)
            broken[side.target.name] = _new_errors(side, original, tested)
        return _report(project, port, original, sides, broken, results, tested)


def _check(root: Path, settings: Settings, port: Path | None) -> None:
    if not root.is_dir():
        raise WorkbenchError(f"--tests takes a project's folder, and {root} is not one")
    if settings.runner == "gpu":
        raise WorkbenchError("--tests runs on the simulator; drop --runner gpu")
    if foreign := [one.name for one in settings.targets if one.language not in ("cuda", "hip")]:
        raise WorkbenchError(f"--tests is for gfx… and sm_… targets, not for {foreign[0]}")
    if port:
        check_saved_port(port)


def _build_all(
    original: Side,
    system: BuildSystem,
    command: str | None,
    build_ports: Callable[[Path | None, Set[Path]], PortUnderTest],
) -> tuple[dict[str, Test], PortUnderTest]:
    """The conversion needs the flags of the original's build, and the files that it compiles.

    Much of a PyTorch extension's build runs on one core, so its port is built meanwhile, with the
    flags of the last run. It is built again if they turn out to have changed.
    """
    original.progress(f"configuring {original.name}")
    if not steps.configure(original, system):
        raise steps.failure(original, "configure")

    def build_original() -> dict[str, Test]:
        steps.build(original, system)
        return _tests_of_original(original, command)

    earlier, tested = original.home / DATABASE_NAME, None
    if original.pytorch and earlier.exists():
        flags, compiled = earlier.read_bytes(), original.compiled()
        with in_background(partial(build_ports, earlier, compiled)) as ports:
            tests, tested = build_original(), ports()
    else:
        tests = build_original()
    database = write_database(original, system)
    if tested:
        if earlier.read_bytes() == flags:
            return tests, tested
        for side in map(tested.build, tested.targets):
            end_sessions(side.home)
    return tests, build_ports(database, original.compiled())


def _tests_of_original(original: Side, command: str | None) -> dict[str, Test]:
    if original.pytorch and original.errors:
        raise steps.failure(original, "build")
    tests = find_tests(original, command)
    steps.note_failed_loads(original)
    if original.errors and not any(map(_survives_errors, tests.values())):
        raise steps.failure(original, "build")
    if not tests and original.untested:
        raise WorkbenchError(f"{original.untested}\nThe log is in {original.log}")
    if not tests:
        raise WorkbenchError(
            f"{original.project.given_root} has no tests: none for CTest or pytest, no goal `test` "
            "or `check` for Make, and no program named as a test. Say what to run with "
            f"--command COMMAND.\nThe build's log is in {original.log}"
        )
    return tests


def _survives_errors(test: Test) -> bool:
    """Whether it is known to run one program, which a build with errors has still made."""
    return bool(test.command) and test.prints_results and not test.is_suite


def _tests_of_port(side: Side, command: str | None, errors: Sequence[Finding]) -> dict[str, Test]:
    if errors and (side.pytorch or not side.binaries()):
        return {}
    tests = find_tests(side, command)
    steps.note_failed_loads(side)
    return {name: test for name, test in tests.items() if not errors or _survives_errors(test)}


def _new_errors(side: Side, original: Side, port: PortUnderTest) -> list[Finding]:
    """Those of the port's build, in files in which the original's has none."""
    known = {
        original.project.name(Path(one.path)) for one in original.errors + original.passed_over
    }
    errors = side.errors + side.passed_over
    new = (one for one in errors if side.project.name(Path(one.path)) not in known)
    return [port.locate(error) if error.line else error for error in new]


def _run_all(
    original: _Built, ports: Sequence[_Built], port: PortUnderTest, work: Path, progress: Progress
) -> list[TestResult]:
    memory, finished = Memory(work / "results", [original, *ports]), itertools.count(1)
    side, tests = original

    def run(test: Test) -> TestResult:
        if not (result := memory.recall(test.name)):
            result = judge_test(Runs(side, test), ports, port)
            memory.keep(result)
        statuses = ", ".join(dict.fromkeys(outcome.status for outcome in result.outcomes))
        progress(Step(next(finished), len(tests), f"{excerpt(test.name)}: {statuses}"))
        return result

    progress("running the tests")
    with long_runs_shown_by(progress):
        return in_parallel(partial(run, test) for test in tests.values())


def _report(
    project: Project,
    saved: Path | None,
    original: Side,
    sides: Sequence[Side],
    broken: Mapping[str, Sequence[Finding]],
    results: Sequence[TestResult],
    port: PortUnderTest,
) -> TestsReport:
    settings = project.settings
    tests = tuple(_with_paths(result, port) for result in results)
    runs = []
    for test in tests:
        if verdicts := tuple(filter(None, (outcome.verdict for outcome in test.outcomes))):
            limits = settings.rtol, settings.atol
            report = Report((), original.target.name, "sim", *limits, test.findings, verdicts)
            runs.append(Run(test.name, report))
    is_whole = not (original.errors or original.passed_over)
    gaps = [] if is_whole else [f"the original builds only in part; see {original.log}"]
    gaps += [f"the Python tests ({original.untested})"] if original.untested else []
    gaps += (
        f"the project's own version of {name} (it cannot be downloaded, so the installed one ran)"
        for name in cmake_options.not_downloaded(original)
    )
    return TestsReport(
        tuple(runs),
        str(project.given_root),
        tuple(filter(None, (_overall(side, broken[side.target.name], runs) for side in sides))),
        tuple(_build_findings(broken, port)),
        str(saved) if saved else None,
        tuple(port.switches),
        kernels_not_run=tuple(_kernels(project)),
        tests=tests,
        build_gaps=tuple(gaps),
    )


def _overall(side: Side, errors: Sequence[Finding], runs: Sequence[Run]) -> TargetVerdict | None:
    arch = side.target.name
    if errors:
        reason = f"the port does not build; the log is in {side.log}"
        return TargetVerdict(arch, "sim", "compile-error", reason)
    if not any(one.arch == arch for run in runs for one in run.report.targets):
        reason = "no test ran a kernel whose results could be compared"
        return TargetVerdict(arch, "sim", "inconclusive", reason)
    return None


def _build_findings(
    broken: Mapping[str, Sequence[Finding]], port: PortUnderTest
) -> Iterator[Finding]:
    """The errors of the port's builds, after what the conversion says about the same files."""
    targets: dict[Finding, list[str]] = {}
    for arch, errors in broken.items():
        for error in dict.fromkeys(map(port.shown, errors)):
            targets.setdefault(error, []).append(arch)
    paths = {error.path for error in targets}
    for found in port.conversion.findings if port.conversion and targets else ():
        is_near = found.path in paths or kind_of_build_file(found.path) not in (None, "other")
        if is_near and found.rule != "compile-errors":  # The build has given those itself.
            yield found
    for error, names in targets.items():
        yield replace(error, message=f"the port for {', '.join(names)}: {error.message}")


def _with_paths(result: TestResult, port: PortUnderTest) -> TestResult:
    def lines(own: Sequence[Line]) -> tuple[Line, ...]:
        places = (port.shown(Finding(one.path, one.line, 1, "", "note", "")) for one in own)
        return tuple(Line(place.path, place.line) for place in places)

    def moved(verdict: TargetVerdict) -> TargetVerdict:
        ran, idle = lines(verdict.coverage.lines_run), lines(verdict.coverage.lines_not_run)
        return replace(
            verdict, coverage=replace(verdict.coverage, lines_run=ran, lines_not_run=idle)
        )

    outcomes = (
        replace(one, processes=tuple((line, moved(own)) for line, own in one.processes))
        for one in result.outcomes
    )
    findings = (located(one, port.shown) for one in result.findings)
    return replace(result, outcomes=tuple(outcomes), findings=tuple(findings))


def _kernels(project: Project) -> Iterator[str]:
    """All that the project defines. Merging the coverage takes off those which a test ran."""
    for source in filter(project.is_for_gpu, project.sources):
        with contextlib.suppress(WorkbenchError):
            code = Code([source], project.settings_for(source))
            yield from (one.name.text for one in code.device_functions if one.is_kernel)
