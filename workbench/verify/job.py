"""One verification: the original's run, and the verdict on each port beside it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from workbench.backends.faults import located
from workbench.backends.protocol import Backend, Executable, Port, Unsupported
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.source.hip_switches import switched_off
from workbench.targets import Target, get_target
from workbench.toolchain.diagnostics import CompileError
from workbench.verify import faults, judge, not_checked, references
from workbench.verify.attempt import Attempt, compile_errors
from workbench.verify.cause import find_cause
from workbench.verify.compare import Context, Tally, compare
from workbench.verify.coverage import Code, kernel_coverage, line_coverage
from workbench.verify.explain import Explainer, cause_of_failure, gives_up
from workbench.verify.faults import Faults
from workbench.verify.leftovers import compare_left, has_wider_waves
from workbench.verify.observation import Invocation, Observation
from workbench.verify.original import PINNED, Prober, Reference, record
from workbench.verify.random_numbers import (
    OTHER_NUMBERS,
    draws_from_library,
    draws_in_kernels,
    with_original_numbers,
)
from workbench.verify.report import Coverage, Report, Ruling, TargetVerdict
from workbench.verify.saved_port import SavedPort
from workbench.wording import counted

Original = tuple[Target, Backend, Callable[[], Executable]]
"""The last waits for its build, and raises `CompileError` or `Unsupported`."""


class Job:
    def __init__(
        self,
        sources: Sequence[Path],
        settings: Settings,
        call: Invocation,
        progress: Callable[[str], None],
    ) -> None:
        self._sources, self._settings = sources, settings
        self._call, self._progress = call, progress
        self._as_cuda = switched_off(settings)
        self._ruling: Ruling | None = None
        self._findings: list[Finding] = []
        self._original_faults: Faults | None = None
        self._reference: Reference | None = None
        self._is_saved = False

    def verify(
        self,
        original: Original | Path,
        saved: SavedPort | None,
        prepared: Callable[[], list[Attempt]],
    ) -> Report:
        """`original` is being built, or is a saved reference. `prepared` waits for the ports."""
        sources, settings = self._sources, self._settings
        if isinstance(original, Path):
            self._is_saved = True
            self._take(loaded := references.load(original, sources, settings, self._call.args))
            arch, runner = loaded.arch, loaded.runner
        else:
            arch, runner = original[0].name, original[1].runner
            self._run_original(*original)
        attempts = prepared()
        # One run at a time: each uses every core, and has its own time limit.
        verdicts = tuple(map(self._finish, attempts))
        given = [*sources, *(saved.own.sources if saved else ())]
        findings = _as_given(self._all_findings(attempts), given)
        names = tuple(map(str, sources))
        return Report(names, arch, runner, settings.rtol, settings.atol, findings, verdicts)

    def judge_built(
        self, original: Original, attempts: Sequence[Attempt]
    ) -> tuple[list[TargetVerdict], list[Finding]]:
        """For ports that something else has built, such as a project's own build."""
        self._run_original(*original)
        return list(map(self._finish, attempts)), self._all_findings(attempts)

    def _run_original(
        self, target: Target, backend: Backend, built: Callable[[], Executable]
    ) -> None:
        self._progress(f"running the original as {target.name} on {backend.ran_on}")
        try:
            self._take(record(built(), target, self._as_cuda, backend, self._call))
        except CompileError as error:
            self._findings += error.findings
            reason = f"the original does not compile for {target.name}"
            self._ruling = Ruling("compile-error", reason)
        except Unsupported as error:
            self._findings += error.findings
            self._ruling = Ruling("unsupported", str(error))

    def _finish(self, attempt: Attempt) -> TargetVerdict:
        """Run the port, unless something has settled the verdict already."""
        ruling = self._ruling or attempt.ruling
        if not ruling and self._reference:
            ruling = judge.rule_on_original(self._reference.observed)
        verdict = self._verdict(attempt, ruling) if ruling else self._run_and_judge(attempt)
        notice = attempt.backend.notice
        reason = f"{verdict.reason} ({notice})" if notice else verdict.reason
        return replace(verdict, reason=reason, notice=notice)

    def _all_findings(self, attempts: Sequence[Attempt]) -> list[Finding]:
        ports = {one.target.name: one.faults for one in attempts if one.faults}
        # A port has the errors of an original that does not compile.
        is_broken = self._ruling and self._ruling.verdict == "compile-error"
        return [
            *self._findings,
            *(found for attempt in attempts for found in attempt.findings),
            *(() if is_broken else compile_errors(attempts)),
            *faults.merged(self._original_faults, ports),
        ]

    def _take(self, reference: Reference) -> None:
        self._reference, self._original_faults = reference, Faults.of(reference.observed)

    @cached_property
    def _probe(self) -> Prober:
        assert self._reference
        run = self._reference.observed
        known = {PINNED: run} if run.pinned and not self._is_saved else {}
        target = get_target(self._reference.arch)
        return Prober(self._sources, target, self._as_cuda, self._call, known)

    @cached_property
    def _original_code(self) -> Code:
        return Code(self._sources, self._as_cuda)

    def _run_and_judge(self, attempt: Attempt) -> TargetVerdict:
        reference, port, target = self._reference, attempt.port, attempt.target
        assert reference and port and attempt.executable
        self._progress(f"running the port for {target.name} on {attempt.backend.ran_on}")
        original = reference.observed
        observed = self._call.observe(
            attempt.backend, attempt.executable, port.settings, PINNED, port.locate
        )
        attempt.faults = Faults.of(observed, port.locate)
        code = Code(port.sources, port.settings)
        if ruling := self._rule_on_faults(original, observed, attempt.faults):
            verdict = self._verdict(attempt, ruling, ran=True)
            if ruling.verdict == "run-error":
                verdict = replace(verdict, cause=cause_of_failure(observed, target, self._probe))
        else:
            verdict = self._compare(attempt, port, code, observed)
        coverage = self._coverage(original, observed, code, port)
        quiet = [*original.silenced, *map(port.locate, observed.silenced)]
        gaps = not_checked.not_checked(original, observed, coverage, code, self._call.args)
        return replace(
            verdict,
            reason=_headline(verdict, coverage, quiet),
            coverage=coverage,
            sampled=not_checked.sampled(original, observed),
            silenced=tuple(faults.silenced(quiet, self._settings)),
            exit_statuses=(original.process.status, observed.process.status),
            not_checked=(*gaps, *verdict.not_checked, *attempt.backend.not_checked),
        )

    def _rule_on_faults(
        self, original: Observation, observed: Observation, found: Faults
    ) -> Ruling | None:
        if observed.errors and observed.is_checked and not original.is_checked:
            # Only the simulator can say whether the original has them too.
            self._probe(PINNED)
            original = self._probe.runs.get(PINNED, original)
            self._original_faults = Faults.of(original)
        assert self._original_faults
        new = faults.only_in_port(found, self._original_faults)
        return judge.rule_on_port(original, observed, new)

    def _compare(
        self, attempt: Attempt, port: Port, code: Code, observed: Observation
    ) -> TargetVerdict:
        reference, target, settings = self._reference, attempt.target, self._settings
        assert reference
        original = reference.observed
        sources = tuple(self._sources), port.sources, self._call.host_files
        context = Context(settings.rtol, settings.atol, *sources)
        if original.trace.rounded_matrices or observed.trace.rounded_matrices:
            context = replace(context, scales_atol=True, rounded_matrices=True)
        drawn, same_numbers = Tally(), not (draws_in_kernels(code) or draws_from_library(code))
        if not same_numbers and (
            _leaves_data(original) or compare(original, observed, context).differences
        ):
            port, observed = self._redraw(attempt, port, code, observed, drawn)
            same_numbers = bool(drawn.set_aside)
        explainer = Explainer(reference, observed, target, self._probe, context)
        tally = explainer.compare()
        if drawn.doubts and tally.differences:
            tally.differences.clear()
        else:
            drawn.doubts.clear()
        tally.add(drawn)
        if not same_numbers and _leaves_data(original):
            tally.excuse(OTHER_NUMBERS, "the data left on the device")
        elif not tally.differences and not tally.doubts:
            is_wider = has_wider_waves(code, target, get_target(reference.arch), settings)
            tally.add(compare_left(explainer, observed, self._probe, context, is_wider))
        ruling = judge.rule_on_comparison(original, observed, tally)
        ruling = judge.doubted(ruling, attempt.conversion_errors(self._sources, settings))
        cause = explainer.notes
        if ruling.verdict == "mismatch" and not cause and attempt.backend.runner == "sim":
            self._progress(f"looking for the cause of the mismatch on {target.name}")
            probes = self._probe, Prober(port.sources, target, port.settings, self._call)
            cause = find_cause(*probes, explainer.conditions, context, port.locate)
        verdict = judge.with_tally(self._verdict(attempt, ruling, ran=True), observed, tally)
        gaps = not_checked.data_not_compared(original, observed, tally)
        return replace(verdict, cause=tuple(cause), not_checked=tuple(gaps))

    def _redraw(
        self, attempt: Attempt, port: Port, code: Code, observed: Observation, tally: Tally
    ) -> tuple[Port, Observation]:
        """The port and its run with the original's random numbers, if that is a fair test."""
        self._progress(f"running the port for {attempt.target.name} with cuRAND's random numbers")
        adapted, backend, built = port, attempt.backend, attempt.executable
        assert built
        if draws_from_library(code) and not backend.steerable:
            tally.doubts.append(f"{OTHER_NUMBERS}, and only the simulator can give it cuRAND's")
            return port, observed
        try:
            if draws_in_kernels(code):
                adapted = with_original_numbers(port)
                built = backend.build(
                    adapted.sources, attempt.target, adapted.settings, record=True
                )
        except (CompileError, Unsupported):
            tally.doubts.append(f"{OTHER_NUMBERS}, and the port does not build with cuRAND's")
            return port, observed
        conditions = replace(PINNED, original_numbers=True)
        redrawn = self._call.observe(backend, built, adapted.settings, conditions, port.locate)
        if judge.rule_on_port(observed, redrawn, ()):
            tally.doubts.append(f"{OTHER_NUMBERS}, and the port does not run with cuRAND's")
        elif not gives_up(redrawn, observed):  # As one does that checks for known numbers.
            tally.excuse(f"{OTHER_NUMBERS}, so the port ran again with cuRAND's", "random numbers")
            return adapted, redrawn
        return port, observed

    def _coverage(
        self, original: Observation, observed: Observation, code: Code, port: Port
    ) -> Coverage:
        if observed.trace.own_kernels is None:  # The port launches what the original does.
            return kernel_coverage(original.trace, self._original_code)
        ran, idle = line_coverage(observed.trace, self._original_code, code, port)
        return replace(kernel_coverage(observed.trace, code), lines_run=ran, lines_not_run=idle)

    def _verdict(self, attempt: Attempt, ruling: Ruling, *, ran: bool = False) -> TargetVerdict:
        arch, backend, reference, steps = attempt.target.name, attempt.backend, self._reference, []
        if reference and not reference.observed.trace.unsupported:
            steps.append(f"the original ran as {reference.arch} on {reference.ran_on}")
        if attempt.compiled:
            steps.append(f"the port compiled for {arch}")
        if ran:
            steps.append(f"{'it' if attempt.compiled else 'the port'} ran on {backend.ran_on}")
        return TargetVerdict(
            arch,
            backend.runner,
            ruling.verdict,
            ruling.reason,
            compiled=attempt.compiled,
            ran=ran,
            steps=tuple(steps),
            shows_nothing=ruling.shows_nothing,
        )


def _leaves_data(run: Observation) -> bool:
    return any(buffer.parts for buffer in run.trace.left or ())


def _headline(verdict: TargetVerdict, coverage: Coverage, silenced: Sequence[Finding]) -> str:
    """A match leads with how much of the program it is about."""
    errors = {(one.rule, one.line) for one in silenced if one.severity == "error"}
    quiet = f"{counted(len(errors), 'fault')} silenced" if errors else ""
    limits = ", ".join(filter(None, [str(coverage), quiet]))
    if limits and verdict.verdict == "match":
        return f"{limits}; {verdict.reason}"
    is_partial = coverage.kernels_not_run or coverage.lines_not_run or errors
    return f"{verdict.reason} ({limits})" if is_partial else verdict.reason


def _as_given(findings: Iterable[Finding], sources: Sequence[Path]) -> tuple[Finding, ...]:
    """Each finding once, with the paths that the user gave."""
    names = {str(path.absolute()): str(path) for path in sources}

    def named(finding: Finding) -> Finding:
        return replace(finding, path=names.get(finding.path, finding.path))

    return tuple(dict.fromkeys(located(one, named) for one in findings))
