"""Run the original, port it, build and run the port for each target, and judge each."""

import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from workbench.backends.outcome import Conditions
from workbench.backends.protocol import Backend, Executable, Port, Unsupported
from workbench.backends.registry import check_readable, choose_backend
from workbench.convert import enabled_rules
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.source.hip_switches import switched_off
from workbench.targets import Target, get_target
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.parallel import in_parallel
from workbench.verify import judge, references
from workbench.verify.cause import find_cause
from workbench.verify.compare import Context, Tally, compare
from workbench.verify.explain import Explainer, gives_up
from workbench.verify.judge import Ruling
from workbench.verify.observation import Invocation, Observation
from workbench.verify.original import PINNED, Prober, Reference, record
from workbench.verify.random_numbers import (
    OTHER_NUMBERS,
    draws_random_numbers,
    with_original_numbers,
)
from workbench.verify.report import Report, TargetVerdict
from workbench.verify.saved_port import SavedPort, port_in_files, targets_to_verify
from workbench.verify.shared_input import SharedInput

OnProgress = Callable[[str], None]


def verify(
    sources: Sequence[Path],
    settings: Settings,
    args: Sequence[str] = (),
    *,
    port: Sequence[Path] | SavedPort | None = None,
    reference: Path | None = None,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    on_progress: OnProgress | None = None,
) -> Report:
    """`port` stands in for the conversion, and a saved `reference` for the original's run."""
    given = port.own.sources if isinstance(port, SavedPort) else port or ()
    check_readable([*sources, *given])
    enabled_rules(settings)  # An unknown rule is an error, also where nothing is converted.
    call = Invocation(args, cwd or Path.cwd(), SharedInput(stdin))
    saved = port if isinstance(port, SavedPort) else port_in_files(port, settings) if port else None
    job = _Job(sources, settings, call, on_progress or (lambda _: None))
    targets = targets_to_verify(settings, saved)
    attempts = [_Attempt(target, choose_backend(target, settings)) for target in targets]
    if reference:
        job.reference = references.load(reference, sources, settings, args)
        arch, runner = job.reference.arch, job.reference.runner
        steps = []
    else:
        original = get_target(settings.reference_arch)
        backend = choose_backend(original, settings)
        arch, runner = original.name, backend.runner
        steps = [partial(job.run_original, original, backend)]
    in_parallel([*steps, *(partial(job.prepare, attempt, saved) for attempt in attempts)])
    # One run at a time: each uses every core, and has its own time limit.
    verdicts = tuple(job.finish(attempt) for attempt in attempts)
    findings = [*job.findings, *(found for attempt in attempts for found in attempt.findings)]
    names, tolerance = tuple(map(str, sources)), (settings.rtol, settings.atol)
    return Report(names, arch, runner, *tolerance, _as_given(findings, sources, given), verdicts)


def save_reference(
    sources: Sequence[Path],
    settings: Settings,
    args: Sequence[str],
    path: Path,
    *,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
) -> str:
    """Run the original alone, and save what it did. Returns a sentence that says so."""
    check_readable(sources)
    references.check_replaceable(path)
    target = get_target(settings.reference_arch)
    call = Invocation(args, cwd or Path.cwd(), SharedInput(stdin))
    reference = record(
        sources, target, switched_off(settings), choose_backend(target, settings), call
    )
    if ruling := judge.rule_on_original(reference.observed):
        raise Unsupported(f"no reference was saved: {ruling.reason}")
    references.save(reference, path, sources, settings, args)
    return f"saved the original's run as {target.name} on {reference.ran_on} in {path}"


@dataclass
class _Attempt:
    """The port for one target, as far as it got."""

    target: Target
    backend: Backend
    port: Port | None = None
    compiled: bool = False
    executable: Executable | None = None
    ruling: Ruling | None = None
    findings: list[Finding] = field(default_factory=list)

    def locate(self, findings: Iterable[Finding]) -> list[Finding]:
        return list(map(self.port.locate, findings) if self.port else findings)


class _Job:
    def __init__(
        self, sources: Sequence[Path], settings: Settings, call: Invocation, progress: OnProgress
    ) -> None:
        self._sources, self._settings, self._call, self._progress = (
            sources,
            settings,
            call,
            progress,
        )
        self._ruling: Ruling | None = None
        self._probe: Prober | None = None
        self._runs: dict[Conditions, Observation] = {}
        self.reference: Reference | None = None
        self.findings: list[Finding] = []

    def run_original(self, target: Target, backend: Backend) -> None:
        self._progress(f"running the original as {target.name} on {backend.ran_on}")
        try:
            self.reference = record(
                self._sources, target, switched_off(self._settings), backend, self._call
            )
            self.findings += self.reference.observed.trace.faults
            if backend.steerable:
                self._runs[PINNED] = self.reference.observed
        except CompileError as error:
            self.findings += error.findings
            self._ruling = Ruling(
                "compile-error", f"the original does not compile for {target.name}"
            )
        except Unsupported as error:
            self.findings += error.findings
            self._ruling = Ruling("unsupported", str(error))

    def prepare(self, attempt: _Attempt, saved: SavedPort | None) -> None:
        target, backend = attempt.target, attempt.backend
        self._progress(f"building the port for {target.name}")
        try:
            port = saved.on(target) if saved else None
            attempt.port = port = port or backend.port(self._sources, self._settings)
            attempt.findings += port.findings

            def compile_() -> None:
                attempt.compiled = backend.compile(port.sources, target, port.settings)

            def build() -> None:
                attempt.executable = backend.build(port.sources, target, port.settings, record=True)

            in_parallel([compile_, build])
        except CompileError as error:
            attempt.compiled = False
            attempt.findings += (
                replace(found, message=f"the port for {target.name}: {found.message}")
                for found in attempt.locate(error.findings)
            )
            attempt.ruling = Ruling("compile-error", f"the port does not compile for {target.name}")
        except Unsupported as error:
            attempt.findings += attempt.locate(error.findings)
            attempt.ruling = Ruling("unsupported", str(error))

    def finish(self, attempt: _Attempt) -> TargetVerdict:
        ruling = self._ruling or attempt.ruling
        if self._ruling and self._ruling.verdict == "compile-error":
            # The port has the original's errors.
            attempt.findings = [found for found in attempt.findings if found.rule != "compile"]
        if not ruling and self.reference:
            ruling = judge.rule_on_original(self.reference.observed)
        return self._verdict(attempt, ruling) if ruling else self._run_and_compare(attempt)

    def _run_and_compare(self, attempt: _Attempt) -> TargetVerdict:
        reference, port, target = self.reference, attempt.port, attempt.target
        assert reference and port and attempt.executable
        self._progress(f"running the port for {target.name} on {attempt.backend.ran_on}")
        observed = self._call.observe(attempt.backend, attempt.executable, port.settings, PINNED)
        attempt.findings += attempt.locate(observed.trace.faults)
        if ruling := judge.rule_on_port(reference.observed, observed):
            return self._verdict(attempt, ruling, ran=True)
        context = Context(
            self._settings.rtol, self._settings.atol, tuple(self._sources), port.sources
        )
        drawn = Tally()
        if (
            draws_random_numbers(port)
            and compare(reference.observed, observed, context).differences
        ):
            port, observed = self._redraw(attempt, port, observed, drawn)
        explainer = Explainer(reference, observed, target, self._prober(reference), context)
        tally = explainer.compare()
        if drawn.doubts:
            tally.differences.clear()
        tally.add(drawn)
        ruling = judge.rule_on_comparison(reference.observed, observed, tally)
        verdict = judge.with_tally(self._verdict(attempt, ruling, ran=True), observed, tally)
        cause = explainer.notes
        if ruling.verdict == "mismatch" and not cause and attempt.backend.runner == "sim":
            self._progress(f"looking for the cause of the mismatch on {target.name}")
            probes = (
                self._prober(reference),
                Prober(port.sources, target, port.settings, self._call),
            )
            cause = find_cause(*probes, explainer.conditions, context, port.locate)
        return replace(verdict, cause=tuple(cause))

    def _redraw(
        self, attempt: _Attempt, port: Port, observed: Observation, tally: Tally
    ) -> tuple[Port, Observation]:
        """The port and its run with the original's random numbers, if that is a fair test."""
        self._progress(f"running the port for {attempt.target.name} with cuRAND's random numbers")
        adapted, backend = with_original_numbers(port), attempt.backend
        try:
            built = backend.build(adapted.sources, attempt.target, adapted.settings, record=True)
        except (CompileError, Unsupported):
            tally.doubts.append(f"{OTHER_NUMBERS}, and the port does not build with cuRAND's")
            return port, observed
        redrawn = self._call.observe(backend, built, adapted.settings, PINNED)
        if judge.rule_on_port(observed, redrawn):
            tally.doubts.append(f"{OTHER_NUMBERS}, and the port does not run with cuRAND's")
        elif not gives_up(redrawn, observed):  # As one does that checks for known numbers.
            tally.excuse(f"{OTHER_NUMBERS}, so the port ran again with cuRAND's", "random numbers")
            return adapted, redrawn
        return port, observed

    def _prober(self, reference: Reference) -> Prober:
        if not self._probe:
            target = get_target(reference.arch)
            self._probe = Prober(
                self._sources, target, switched_off(self._settings), self._call, self._runs
            )
        return self._probe

    def _verdict(self, attempt: _Attempt, ruling: Ruling, *, ran: bool = False) -> TargetVerdict:
        arch, backend, steps = attempt.target.name, attempt.backend, []
        if self.reference and not self.reference.observed.trace.unsupported:
            steps.append(f"the original ran as {self.reference.arch} on {self.reference.ran_on}")
        if attempt.compiled:
            steps.append(f"the port compiled for {arch}")
        if ran:
            steps.append(f"{'it' if attempt.compiled else 'the port'} ran on {backend.ran_on}")
        return TargetVerdict(
            arch,
            backend.runner,
            ruling.verdict,
            f"{ruling.reason} ({backend.notice})" if backend.notice else ruling.reason,
            compiled=attempt.compiled,
            ran=ran,
            steps=tuple(steps),
            not_checked=backend.not_checked if ran else (),
        )


def _as_given(
    findings: Iterable[Finding], sources: Sequence[Path], port: Sequence[Path] | None
) -> tuple[Finding, ...]:
    """Each finding once, with the paths that the user gave."""
    names = {str(path.absolute()): str(path) for path in (*sources, *(port or ()))}
    return tuple(
        dict.fromkeys(replace(one, path=names.get(one.path, one.path)) for one in findings)
    )
