"""Run a test command in copies of the project, in which launchers stand in for its programs."""

import contextlib
import os
import pickle
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from workbench.backends.private_files import private_files
from workbench.backends.registry import choose_backend
from workbench.files import write_atomically
from workbench.project.layout import Project
from workbench.project.verifying.programs import Program
from workbench.project.verifying.report import Run
from workbench.targets import Target, get_target
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.launcher import run_folder
from workbench.toolchain.patience import (
    DEFAULT_SECONDS,
    LONGEST_SECONDS,
    PROGRAMS_IN_A_SUITE,
    Patience,
    long_runs_shown_by,
)
from workbench.toolchain.process import ProcessResult, run_process
from workbench.verify import TargetVerdict, Verdict
from workbench.verify.saved_port import targets_to_verify

_PROGRAM_FOLDERS = (".", "bin", "build")


def verify_command(
    project: Project, programs: Sequence[Program], command: str, progress: Callable[[str], None]
) -> tuple[tuple[Run, ...], tuple[TargetVerdict, ...]]:
    """The runs that the command made, and how it fared as a whole on each target."""
    settings = project.settings
    with run_folder(settings) as scratch, long_runs_shown_by(progress):

        def run(target: Target, reports: Path | None) -> ProcessResult:
            progress(f"running the test command for {target.name}")
            copy = Path(tempfile.mkdtemp(dir=scratch)) / project.root.name
            _copy(project, copy)
            news = copy.with_name(f"{copy.name}.progress")
            for program in programs:
                _write_launchers(program, (target, reports, news), copy)
            path = os.pathsep.join([str(copy.parent / "launchers"), *os.get_exec_path()])
            # Each program is launched with its own limit, so this one is for the time between them.
            patience = Patience((settings.timeout or DEFAULT_SECONDS) * PROGRAMS_IN_A_SUITE, news)
            limit = max(settings.timeout or 0, LONGEST_SECONDS) * PROGRAMS_IN_A_SUITE
            cache_dir().mkdir(parents=True, exist_ok=True)
            with private_files(copy, settings) as view:  # For paths that lead out of the copy.
                guarded = view.command(["sh", "-c", command], [scratch, cache_dir().resolve()])
                result = run_process(
                    guarded, timeout=limit, cwd=copy, env={"PATH": path}, is_stuck=patience
                )
                view.raise_refusal()
            return result

        original = run(get_target(settings.reference_arch), scratch)
        runs: list[Run] = [pickle.loads(p.read_bytes()) for p in sorted(scratch.glob("*.run"))]
        verdicts = []
        ruling: tuple[Verdict, str]
        for target in targets_to_verify(settings, programs[0].port):
            if original.status != 0:
                ruling = ("inconclusive", f"fails with the CUDA original: {_ending(original)}")
            elif not runs:
                names = ", ".join(name for program in programs for name in program.names)
                ruling = ("inconclusive", f"ran none of the project's programs ({names})")
            else:
                ruling = _judge(run(target, None))
            runner = choose_backend(target, settings).runner
            verdicts.append(
                TargetVerdict(target.name, runner, ruling[0], f"the test command {ruling[1]}")
            )
    return tuple(runs), tuple(verdicts)


def _copy(project: Project, copy: Path) -> None:
    for name in (".", *project.listing.folders):
        (copy / name).mkdir(exist_ok=True)
    for name in project.listing.files:
        with contextlib.suppress(PermissionError):  # The command cannot read it either.
            shutil.copy2(project.root / name, copy / name)
    for name in project.listing.links:
        target = (project.root / name).resolve()
        inside = target.is_relative_to(project.root)
        (copy / name).symlink_to(copy / project.name(target) if inside else target)


def _judge(port: ProcessResult) -> tuple[Verdict, str]:
    if port.status == 0:
        return "match", "passes with the original and with the port"
    return "mismatch", f"passes with the original, but fails with the port: {_ending(port)}"


def _ending(result: ProcessResult) -> str:
    last_lines = (result.stdout + result.stderr).strip().splitlines()[-3:]
    return " | ".join([result.abnormal_end or f"exit status {result.status}", *last_lines])


def _write_launchers(program: Program, job: tuple[Target, Path | None, Path], copy: Path) -> None:
    descriptor, plan = tempfile.mkstemp(dir=copy.parent)
    with os.fdopen(descriptor, "wb") as file:
        pickle.dump((program, *job), file)
    launcher = shlex.join(
        [sys.executable, "-P", "-m", "workbench.project.verifying.launcher", plan]
    )
    folders = [copy.parent / "launchers", *(copy / folder for folder in _PROGRAM_FOLDERS)]
    for path in (folder / name for folder in folders for name in program.names):
        if not path.is_dir() and not path.parent.is_file() and not path.is_symlink():
            write_atomically(path, os.fsencode(f'#!/bin/sh\nexec {launcher} "$@"\n'), 0o755)
