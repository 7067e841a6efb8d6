"""Compile, run and verify the saved file, and disassemble the draft."""

import os
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from workbench import api
from workbench.api.kernels.program import Program, shortened
from workbench.backends.protocol import Unsupported
from workbench.binary.assembly import disassemble
from workbench.convert import write_conversion
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.jupyter.editor.documents import convert_draft, findings_for, member_for
from workbench.jupyter.editor.places import require_original
from workbench.jupyter.editor.request import Request, field
from workbench.jupyter.live import LiveSource
from workbench.jupyter.running import run_and_tell
from workbench.settings import Settings
from workbench.toolchain.compile import device_code
from workbench.toolchain.diagnostics import CompileError


class _Work(NamedTuple):
    files: list[Path]
    settings: Settings
    cwd: Path
    inputs: list[Path]
    """The sources and their headers."""


class _Cell(NamedTuple):
    """One place in the grid of verdicts."""

    arch: str
    ok: bool
    label: str
    detail: str = ""


def compile_port(request: Request) -> dict[str, Any]:
    def compile_(program: Program, cwd: Path, findings: list[Finding]) -> _Cell:
        arch = program.target.name
        if not program.compile():
            raise Unsupported(f"this machine has no compiler for {arch}")
        request.write("stdout", f"compiled for {arch}\n")
        return _Cell(arch, True, "compiled", "The real compiler generated code. Nothing was run.")

    return _for_each_target(request, "compiling", compile_)


def run_port(request: Request) -> dict[str, Any]:
    arguments = _arguments(request)

    def run(program: Program, cwd: Path, findings: list[Finding]) -> _Cell:
        result = run_and_tell(program, arguments, cwd, request.write)
        findings += result.faults
        label = f"exit {result.status}"
        return _Cell(program.target.name, not result.status, label, f"on {program.backend.ran_on}")

    return _for_each_target(request, "building", run)


def verify_port(request: Request) -> dict[str, Any]:
    require_original(request, "Verify")
    arguments = _arguments(request)
    files, settings, cwd, _ = work = _find_work(request)
    report = api.verify(files, args=arguments, settings=settings, cwd=cwd, progress=request.tell)
    if not arguments and any(t.both_failed for t in report.targets):
        request.write(
            "verdict", "If it needs arguments, give them in the box. Run shows its output.\n"
        )
    request.write("verdict", f"{replace(report, findings=())}\n")
    cells = [_Cell(t.arch, t.verdict == "match", t.verdict, t.reason) for t in report.targets]
    return _result(request, work, cells, list(report.findings))


def assembly(request: Request) -> dict[str, Any]:
    """For the first AMD target. An instruction from a header counts for the line before it."""
    draft = field(request.body, "draft", dict)
    settings = member_for(request, draft).settings
    target = next((one for one in settings.targets if one.vendor == "amd"), None)
    if not target:
        raise WorkbenchError("Choose a gfx… target to see its assembly.")
    settings = replace(settings, flags=(*settings.flags, "-gline-tables-only"))
    conversion = convert_draft(
        request, draft | {"options": draft["options"] | {"arch": [target.name]}}
    )
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        port = Path(folder, conversion.main.name)
        write_conversion(conversion, port, protect=False)
        try:
            image = device_code(port, target, settings).output.read_bytes()
        except CompileError as error:
            raise WorkbenchError(str(error).replace(f"{folder}/", "")) from None
        functions = disassemble(image, target.name)
    lines = []
    for instructions in functions.values():
        line = 0
        for instruction in instructions:
            if instruction.line and Path(instruction.path or "").name == port.name:
                line = instruction.line
            lines.append((line, instruction.text))
    return {"arch": target.name, "lines": lines}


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
    return _Work(files, settings, cwd, member.with_headers(files))


def _for_each_target(
    request: Request, doing: str, step: Callable[[Program, Path, list[Finding]], _Cell]
) -> dict[str, Any]:
    files, settings, cwd, _ = work = _find_work(request)
    cells: list[_Cell] = []
    findings: list[Finding] = []
    for target in settings.targets:
        request.tell(f"{doing} the port for {target.name}")
        try:
            program = Program(files, target, settings)
            findings += program.port.findings
            cells.append(step(program, cwd, findings))
        except (CompileError, Unsupported) as error:
            request.write("stderr", f"{error}\n".replace(f"{cwd}/", ""))
            findings += error.findings
            label = "compile-error" if isinstance(error, CompileError) else "unsupported"
            cells.append(_Cell(target.name, False, label, str(error)))
    return _result(request, work, cells, findings)


def _result(
    request: Request, work: _Work, cells: list[_Cell], findings: list[Finding]
) -> dict[str, Any]:
    """It adds the findings that take a parse too slow for every keystroke."""
    settings = replace(work.settings, thorough=True)
    conversion = LiveSource(request.path).convert(settings)
    found = list(dict.fromkeys(map(shortened, (*findings, *conversion.findings))))
    return {
        "cells": [cell._asdict() for cell in cells],
        "inputs": [request.name(path) for path in work.inputs],
        "findings": findings_for(request, conversion.main, found),
    }
