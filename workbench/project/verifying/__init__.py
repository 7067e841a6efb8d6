"""Verify a project: each of its programs, or every run that a test command makes."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.backends.registry import choose_backend
from workbench.errors import WorkbenchError, unknown_name
from workbench.findings import Finding, has_errors
from workbench.progress import Progress, Step
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.products import compiled_sources
from workbench.project.verifying.command import verify_command
from workbench.project.verifying.port_folder import PortFolder
from workbench.project.verifying.programs import Program, find_programs, without_twins
from workbench.project.verifying.report import ProjectReport, Run
from workbench.settings import Settings
from workbench.source.hip_switches import hip_switches, switched_off
from workbench.targets import get_target
from workbench.verify import Report, TargetVerdict, verify

__all__ = ["ProjectReport", "verify_project"]


def verify_project(
    root: Path,
    settings: Settings,
    args: Sequence[str],
    runs: Sequence[str],
    command: str | None,
    progress: Progress,
    port: Path | None = None,
) -> ProjectReport:
    """`runs` are command lines, each a program's name and its arguments. With none, every program
    runs with `args`. Programs start in the project's root, where their data files are.

    `port` is a saved port, which stands in for the conversion.
    """
    if command and (runs or args):
        raise WorkbenchError("a test command gives the programs their arguments itself")
    project = Project(root, switched_off(settings), without=port)
    sources = without_twins(compiled_sources(project), hip=False)
    programs = find_programs(project, sources, get_target(settings.reference_arch))
    if not programs:
        raise WorkbenchError(f"no source in {project.given_root} has a main(), so nothing can run")
    lines = _command_lines(programs, runs)
    if port:
        saved = PortFolder(port, project, sources, settings)
        report = ProjectReport((), root=str(root), port=str(port), switches=tuple(saved.switches))
        programs, findings = saved.ports_of(programs)
        report = replace(report, own_findings=tuple(findings))
        if has_errors(findings):
            return replace(report, overall=_does_not_build(settings))
    else:
        # The port is converted with the switches that were given, and the original without.
        given = [d for d in settings.defines if d not in project.settings.defines]
        programs = [program.with_defines(given) for program in programs]
        texts = list(map(project.text, project.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES)))
        report = ProjectReport((), root=str(root), switches=tuple(hip_switches(texts)))
    if command:
        made, overall = verify_command(project, programs, command, progress)
    else:
        made, overall = _verify_lines(project, programs, lines, args, progress), ()

    def shown(finding: Finding) -> Finding:
        path = project.shown(finding.path)
        return replace(finding, path=saved.shown(path) if port else path)

    def with_paths(one: Report) -> Report:
        return replace(one, findings=tuple(map(shown, one.findings)))

    made = tuple(replace(run, report=with_paths(run.report)) for run in made)
    return replace(report, runs=made, overall=overall)


def _command_lines(programs: Sequence[Program], runs: Sequence[str]) -> list[list[str]]:
    names = [name for program in programs for name in program.names]
    try:
        lines = [shlex.split(run) or [""] for run in runs] or [[p.names[0]] for p in programs]
    except ValueError as error:
        raise WorkbenchError(f"cannot read a program's command line: {error}") from None
    if unknown := [name for name, *_ in lines if name not in names]:
        raise unknown_name("program", unknown[0], names)
    return lines


def _verify_lines(
    project: Project,
    programs: Sequence[Program],
    lines: Sequence[Sequence[str]],
    args: Sequence[str],
    progress: Progress,
) -> tuple[Run, ...]:
    by_name = {name: program for program in programs for name in program.names}
    runs = []
    for number, (name, *own) in enumerate(lines, 1):
        line, program = shlex.join([name, *own, *args]), by_name[name]
        progress(Step(number, len(lines), f"verifying {line}"))
        report = verify(
            program.files, program.settings, [*own, *args], port=program.port, cwd=project.root
        )
        runs.append(Run(line, report))
    return tuple(runs)


def _does_not_build(settings: Settings) -> tuple[TargetVerdict, ...]:
    reason = "the port does not build as it stands, so nothing ran"
    return tuple(
        TargetVerdict(target.name, choose_backend(target, settings).runner, "compile-error", reason)
        for target in settings.targets
    )
