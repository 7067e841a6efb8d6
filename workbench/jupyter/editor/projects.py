"""What the side panel's buttons do to a whole project."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import escape

from workbench import api
from workbench.api.kernels.program import shortened
from workbench.convert.store.mirror import is_port
from workbench.errors import WorkbenchError
from workbench.findings import Finding, has_errors
from workbench.jupyter.editor.links import findings_for
from workbench.jupyter.editor.places import port_folder, saved_port
from workbench.jupyter.editor.ports import save_project
from workbench.jupyter.editor.request import Request, field
from workbench.jupyter.editor.stamps import stamped
from workbench.jupyter.editor.verdicts import Sources, cell_of
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.member import build_root
from workbench.project.verifying import ProjectReport
from workbench.settings_file import load_settings
from workbench.wording import counted


def root_of(request: Request) -> Path:
    """The project that the request's folder is part of, or is the saved port of."""
    if (port := saved_port(request)) and port.original:
        return request.root / port.original
    return build_root(request.path, request.root) or request.path


def convert(request: Request) -> dict[str, Any]:
    root = root_of(request)
    stamp = stamped(request, [root])
    conversion = api.convert(root, progress=request.tell)
    changed = sum(file.converted != file.source for file in conversion.files)
    summary = f"The port changes {counted(changed, 'file')}"
    return stamp | _result(request, root, summary, list(conversion.findings))


def save(request: Request) -> dict[str, Any]:
    root = root_of(request)
    if is_port(root):
        raise WorkbenchError(f"{root.name}/ is a port already")
    before = stamped(request, [root])
    output, findings = save_project(request, Project(root, load_settings(root)), root)
    stamp = stamped(request, [root, output]) if before == stamped(request, [root]) else before
    return stamp | _result(request, root, f"Saved {request.name(output)}/", findings)


def verify(request: Request) -> dict[str, Any]:
    """`runs` has a program's name and its arguments on each line. With none, all programs run.

    With `tests`, the project's own build and tests run instead.
    """
    root = root_of(request)
    port = port_folder(root, request.root) if request.body.get("saved") else None
    if port and not is_port(port):
        raise WorkbenchError("There is no saved port yet. Press Save port first.")
    stamp = stamped(request, filter(None, (root, port)))
    lines = [line for line in field(request.body, "runs", str).splitlines() if line.strip()]
    tests = bool(request.body.get("tests"))
    programs = () if tests else lines
    report = api.verify_project(
        root, port=port, programs=programs, tests=tests, progress=request.tell
    )
    checked = Project(port or root, load_settings(root))
    sources = Sources(request, checked.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES), root)
    runs = [
        {
            "command": run.command,
            "cells": [cell_of(one, run.report.findings)._asdict() for one in run.report.targets],
            "output": list(sources.output(run.report)),
        }
        for run in report.runs
    ]
    findings = [*report.findings, *sources.not_run(report.targets)]
    matched = sum(run.report.ok for run in report.runs)
    amount = counted(len(runs), "test" if tests else "run")
    summary = f"{'Saved port' if port else 'Port'}: {matched} of {amount} matched"
    summary += "".join(
        f". {one.arch}: {one.reason}" for one in report.overall if one.verdict != "match"
    )
    result = {"ok": report.ok, "runs": runs, "report": _page(request, root, report)}
    return stamp | _result(request, root, summary, findings) | result


def report(request: Request) -> str:
    return _page(request, root_of(request), None)


def _page(request: Request, root: Path, verification: ProjectReport | None) -> str:
    """Its paths are as the browser knows them."""
    page = api.report(root, verification=verification, progress=request.tell).to_html()
    return page.replace(escape(f"{request.root}/"), "")


def _result(request: Request, root: Path, summary: str, findings: list[Finding]) -> dict[str, Any]:
    ranked = sorted(map(shortened, findings), key=lambda one: "ewn".index(one.severity[0]))
    placed = findings_for(replace(request, body={"path": request.name(root)}), None, ranked)
    if errors := sum(one["severity"] == "error" for one in placed):
        summary += f", with {counted(errors, 'error')}"
    elif warnings := sum(one["severity"] == "warning" for one in placed):
        summary += f", with {counted(warnings, 'warning')}"
    return {"ok": not has_errors(findings), "summary": summary, "findings": placed, "runs": []}
