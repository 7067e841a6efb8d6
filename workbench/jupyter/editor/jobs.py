"""Compile, run and verify the program that a saved file is part of."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from workbench import api
from workbench.api.kernels.program import Program, shortened
from workbench.backends.protocol import Unsupported
from workbench.errors import WorkbenchError
from workbench.findings import Finding, has_errors
from workbench.jupyter.editor.links import findings_for
from workbench.jupyter.editor.options import member_for, settings_for
from workbench.jupyter.editor.places import SavedPort, saved_port
from workbench.jupyter.editor.request import Request, field
from workbench.jupyter.editor.stamps import stamped
from workbench.jupyter.editor.verdicts import Cell, Sources, cell_of
from workbench.jupyter.live import LiveSource
from workbench.jupyter.running import run_and_tell
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.verifying import ProjectReport
from workbench.settings import Settings
from workbench.toolchain.diagnostics import CompileError
from workbench.verify import Report


class _Work(NamedTuple):
    files: list[Path]
    settings: Settings
    cwd: Path
    with_headers: list[Path]
    stamp: dict[str, Any]


def compile_port(request: Request) -> dict[str, Any]:
    def compile_(program: Program, cwd: Path, findings: list[Finding]) -> Cell:
        arch = program.target.name
        if not program.compile():
            raise Unsupported(f"this machine has no compiler for {arch}")
        request.write("stdout", f"compiled for {arch}\n")
        return Cell(arch, True, "compiled", "The real compiler generated code. Nothing was run.")

    return _for_each_target(request, "compiling", compile_)


def run_port(request: Request) -> dict[str, Any]:
    arguments = _arguments(request)

    def run(program: Program, cwd: Path, findings: list[Finding]) -> Cell:
        arch = program.target.name
        program.build()
        request.tell(f"running it on {program.backend.ran_on}")
        result = run_and_tell(program, arguments, cwd, request.write)
        findings += result.faults
        label = "fault" if has_errors(result.faults) else f"exit {result.status}"
        return Cell(arch, label == "exit 0", label, f"on {program.backend.ran_on}")

    return _for_each_target(request, "building", run)


def verify_port(request: Request) -> dict[str, Any]:
    arguments, work = _arguments(request), _find_work(request)
    if port := saved_port(request):
        return _verify_saved_port(request, work, port, arguments)
    report = api.verify(
        work.files, args=arguments, settings=work.settings, cwd=work.cwd, progress=request.tell
    )
    if not arguments and any(t.both_failed for t in report.targets):
        request.write(
            "verdict", "If it needs arguments, give them in the box. Run shows its output.\n"
        )
    return _verified(request, work, report, {"": report})


def _verified(
    request: Request, work: _Work, whole: Report | ProjectReport, runs: dict[str, Report]
) -> dict[str, Any]:
    sources = Sources(request, work.with_headers, request.path.parent)
    for command, report in runs.items():
        request.write("verdict", command and f"{command}\n")
        for output in sources.output(report):
            request.send(output)
    cells = [cell_of(target, whole.findings) for target in whole.targets]
    return _result(request, work, cells, [*whole.findings, *sources.not_run(whole.targets)])


def _verify_saved_port(
    request: Request, work: _Work, port: SavedPort, arguments: list[str]
) -> dict[str, Any]:
    if not port.original:
        raise WorkbenchError(
            f"the original of {port.folder}/ is not beside it; in a terminal, run "
            f"`workbench verify ORIGINAL --port {port.folder}`"
        )
    original, folder = request.root / port.original, request.root / port.folder
    work = work._replace(stamp=stamped(request, [original, folder]))
    settings = settings_for(original, request.body)
    report = api.verify_project(
        original, arguments, port=folder, settings=settings, progress=request.tell
    )
    return _verified(request, work, report, {run.command: run.report for run in report.runs})


def _arguments(request: Request) -> list[str]:
    try:
        return shlex.split(field(request.body, "arguments", str))
    except ValueError as error:
        raise WorkbenchError(f"cannot read the program's arguments: {error}") from None


def _find_work(request: Request) -> _Work:
    """The program that the file is part of. It starts where the command line would start it."""
    member, path = member_for(request, request.body), request.path
    program = member.program()
    files, settings = program or ([path], member.settings)
    if not program:
        request.tell(f"no main() in {member.root.name}/ uses {path.name}, so it is built alone")
    elif files != [path]:
        names = ", ".join(os.path.relpath(file, member.root) for file in files)
        request.tell(f"the program in {member.root.name}/ is made of {names}")
    cwd = member.root if member.has_build_file else files[0].parent
    sources = member.with_headers(files)
    built = (n for n in member.project.listing.files if kind_of_build_file(n) or n.endswith(".in"))
    stamp = stamped(request, [*sources, *(member.root / name for name in built)])
    return _Work(files, settings, cwd, sources, stamp)


def _for_each_target(
    request: Request, doing: str, step: Callable[[Program, Path, list[Finding]], Cell]
) -> dict[str, Any]:
    work = _find_work(request)
    cells: list[Cell] = []
    findings: list[Finding] = []
    for target in work.settings.targets:
        request.tell(f"{doing} the port for {target.name}")
        try:
            program = Program(work.files, target, work.settings)
            findings += program.port.findings
            cell = step(program, work.cwd, findings)
            if cell.ok and has_errors(program.port.findings):
                cell = cell._replace(ok=False, label=f"{cell.label}, but with errors")
            cells.append(cell)
        except (CompileError, Unsupported) as error:
            request.write("stderr", f"{error}\n".replace(f"{work.cwd}/", ""))
            findings += error.findings
            label = "compile-error" if isinstance(error, CompileError) else "unsupported"
            cells.append(Cell(target.name, False, label, str(error)))
    return _result(request, work, cells, findings)


def _result(
    request: Request, work: _Work, cells: list[Cell], findings: list[Finding]
) -> dict[str, Any]:
    conversion = LiveSource(request.path).convert(work.settings)
    found = map(shortened, (*findings, *conversion.findings))
    return work.stamp | {
        "cells": [cell._asdict() for cell in cells],
        "findings": findings_for(request, conversion.main, found),
    }
