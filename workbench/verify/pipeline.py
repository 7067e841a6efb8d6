"""Run the original, port it, build and run the port for each target, and judge each."""

import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from workbench.backends.faults import located
from workbench.backends.protocol import Unsupported
from workbench.backends.registry import check_readable, choose_backend
from workbench.convert import enabled_rules
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.source.hip_switches import switched_off
from workbench.targets import get_target
from workbench.toolchain.parallel import in_parallel
from workbench.verify import judge, references
from workbench.verify.attempt import Attempt
from workbench.verify.job import Job, OnProgress
from workbench.verify.observation import Invocation
from workbench.verify.original import record
from workbench.verify.report import Report
from workbench.verify.saved_port import SavedPort, port_in_files, targets_to_verify
from workbench.verify.shared_input import SharedInput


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
    progress = on_progress or (lambda _: None)
    job = Job(sources, settings, call, progress)
    targets = targets_to_verify(settings, saved)
    attempts = [Attempt(target, choose_backend(target, settings)) for target in targets]
    if reference:
        job.take_saved(loaded := references.load(reference, sources, settings, args))
        arch, runner = loaded.arch, loaded.runner
        steps = []
    else:
        original = get_target(settings.reference_arch)
        backend = choose_backend(original, settings)
        arch, runner = original.name, backend.runner
        steps = [partial(job.run_original, original, backend)]

    def prepare(attempt: Attempt) -> None:
        progress(f"building the port for {attempt.target.name}")
        attempt.prepare(sources, settings, saved)

    in_parallel([*steps, *(partial(prepare, attempt) for attempt in attempts)])
    # One run at a time: each uses every core, and has its own time limit.
    verdicts = tuple(job.finish(attempt) for attempt in attempts)
    findings = _as_given(job.findings(attempts), [*sources, *given])
    names = tuple(map(str, sources))
    return Report(names, arch, runner, settings.rtol, settings.atol, findings, verdicts)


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
    if ending := reference.observed.process.abnormal_end:
        raise Unsupported(f"no reference was saved: the original {ending}")
    references.save(reference, path, sources, settings, args)
    return f"saved the original's run as {target.name} on {reference.ran_on} in {path}"


def _as_given(findings: Iterable[Finding], sources: Sequence[Path]) -> tuple[Finding, ...]:
    """Each finding once, with the paths that the user gave."""
    names = {str(path.absolute()): str(path) for path in sources}

    def named(finding: Finding) -> Finding:
        return replace(finding, path=names.get(finding.path, finding.path))

    return tuple(dict.fromkeys(located(one, named) for one in findings))
