"""Turn the places that findings and verdicts name into ones that the browser can open."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbench.convert import ConvertedFile
from workbench.findings import Finding
from workbench.jupyter.editor.request import Request
from workbench.jupyter.view import findings_in


def findings_for(
    request: Request, file: ConvertedFile | None, findings: Iterable[Finding]
) -> list[dict[str, Any]]:
    """One that is about another file than `file` has a `path`, if the editor can open that."""
    folder = request.path.parent if file else request.path
    placed = findings_in(file, dict.fromkeys(findings), folder)
    for finding in placed:
        finding["message"] = finding["message"].replace(f"{folder}/", "")
        if finding["file"] and (path := served(request, folder / finding["file"])):
            finding |= {"file": os.path.relpath(request.root / path, folder), "path": path}
    return placed


def served(request: Request, path: Path) -> str | None:
    """The browser's name for a file, if the server has it."""
    for root in (request.root, request.root.resolve()):
        file = Path(os.path.normpath(path))
        if file.is_relative_to(root) and os.path.isfile(file) and request.holds(file):  # noqa: PTH113
            return str(file.relative_to(root))
    return None
