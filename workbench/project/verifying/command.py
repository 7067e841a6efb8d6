"""Run a test command in copies of the project, in which launchers stand in for its programs."""

import os
import pickle
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from workbench.backends.registry import choose_backend
from workbench.convert import Conversion
from workbench.files import write_atomically
from workbench.project.layout import Project
from workbench.project.output import write_project
from workbench.project.verifying.report import Program, ProjectReport, Run
from workbench.targets import Target, get_target
from workbench.toolchain.process import ProcessResult, run_process
from workbench.verify import TargetVerdict, Verdict

_PROGRAM_FOLDERS = (".", "bin", "build")
_RUNS_IN_THE_TIME_LIMIT = 60
"""Each program has the usual limit. The whole command gets this many times as long."""


def verify_command(
    project: Project, programs: Sequence[Program], command: str, progress: Callable[[str], None]
) -> ProjectReport:
    settings = project.settings
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)

        def run(target: Target, reports: Path | None) -> ProcessResult:
            progress(f"running the test command for {target.name}")
            copy = Path(tempfile.mkdtemp(dir=scratch)) / project.root.name
            write_project(project, Conversion((), {}, ()), copy, lambda _: None)
            for program in programs:
                _write_launchers(program, target, reports, copy)
            path = os.pathsep.join([str(copy.parent / "launchers"), *os.get_exec_path()])
            limit = settings.timeout * _RUNS_IN_THE_TIME_LIMIT
            return run_process(["sh", "-c", command], timeout=limit, cwd=copy, env={"PATH": path})

        original = run(get_target(settings.reference_arch), scratch)
        runs: list[Run] = [pickle.loads(p.read_bytes()) for p in sorted(scratch.glob("*.run"))]
        verdicts = []
        ruling: tuple[Verdict, str]
        for target in settings.targets:
            if original.status != 0:
                ruling = ("inconclusive", f"fails with the CUDA original: {_ending(original)}")
            elif not runs:
                names = ", ".join(name for program in programs for name in program.names)
                ruling = ("inconclusive", f"ran none of the project's programs ({names})")
            else:
                ruling = _judge(run(target, None))
            runner = choose_backend(target, settings).runner
            verdicts.append(TargetVerdict(target.name, runner, *ruling))
    return ProjectReport(tuple(runs), tuple(verdicts))


def _judge(port: ProcessResult) -> tuple[Verdict, str]:
    if port.status == 0:
        return "match", "passes with the original and with the port"
    return "mismatch", f"passes with the original, but fails with the port: {_ending(port)}"


def _ending(result: ProcessResult) -> str:
    last_lines = (result.stdout + result.stderr).strip().splitlines()[-3:]
    return " | ".join([result.abnormal_end or f"exit status {result.status}", *last_lines])


def _write_launchers(program: Program, target: Target, reports: Path | None, copy: Path) -> None:
    descriptor, plan = tempfile.mkstemp(dir=copy.parent)
    with os.fdopen(descriptor, "wb") as file:
        pickle.dump((program, target, reports), file)
    launcher = shlex.join(
        [sys.executable, "-P", "-m", "workbench.project.verifying.launcher", plan]
    )
    folders = [copy.parent / "launchers", *(copy / folder for folder in _PROGRAM_FOLDERS)]
    for path in (folder / name for folder in folders for name in program.names):
        if not path.is_dir() and not path.parent.is_file() and not path.is_symlink():
            write_atomically(path, os.fsencode(f'#!/bin/sh\nexec {launcher} "$@"\n'), 0o755)
