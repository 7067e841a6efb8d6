"""Verify a project: each of its programs, or every run that a test command makes."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from workbench.errors import WorkbenchError, unknown_name
from workbench.project.layout import Project
from workbench.project.products import (
    Product,
    compiled_sources,
    needed_files,
    program_names,
    shared_settings,
)
from workbench.project.verifying.command import verify_command
from workbench.project.verifying.report import Program, ProjectReport, Run
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.verify import verify

__all__ = ["ProjectReport", "verify_project"]


def verify_project(
    root: Path,
    settings: Settings,
    args: Sequence[str],
    runs: Sequence[str],
    command: str | None,
    progress: Callable[[str], None],
) -> ProjectReport:
    """`runs` are command lines, each a program's name and its arguments. With none, every program
    runs with `args`. Programs start in the project's root, where their data files are.
    """
    project = Project(root, settings)
    programs = _programs(project)
    if command:
        if runs or args:
            raise WorkbenchError("a test command gives the programs their arguments itself")
        return verify_command(project, programs, command, progress)
    by_name = {name: program for program in programs for name in program.names}
    try:
        lines = [shlex.split(run) or [""] for run in runs] or [[p.names[0]] for p in programs]
    except ValueError as error:
        raise WorkbenchError(f"cannot read a program's command line: {error}") from None
    if unknown := [name for name, *_ in lines if name not in by_name]:
        raise unknown_name("program", unknown[0], by_name)
    results = []
    for name, *own in lines:
        line, program = shlex.join([name, *own, *args]), by_name[name]
        progress(f"verifying {line}")
        report = verify(program.files, program.settings, [*own, *args], cwd=project.root)
        results.append(Run(line, report))
    return ProjectReport(tuple(results))


def _programs(project: Project) -> list[Program]:
    sources = compiled_sources(project)
    mains = [source for source in sources if project.has_main(source)]
    if not mains:
        raise WorkbenchError(f"no source in {project.given_root} has a main(), so nothing can run")
    others = tuple(source for source in sources if source not in mains)
    reference = get_target(project.settings.reference_arch)
    programs = []
    for main, names in program_names(project, mains).items():
        files = [main, *others]
        if len(mains) > 1:
            files = needed_files(project, Product(main, main, others), reference)
        programs.append(Program(names, tuple(files), shared_settings(project, files)))
    return programs
