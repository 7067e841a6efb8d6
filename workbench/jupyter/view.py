"""A conversion in the form that the side-by-side view takes (`View` in the extension)."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from workbench.convert.model import Conversion, ConvertedFile, Edit
from workbench.convert.store import hand_edits
from workbench.findings import Finding

MIME_TYPE = "application/vnd.workbench.view.v1+json"

View = dict[str, Any]

_NOT_ONE_UNIT = re.compile("\r(?=\n)|[\U00010000-\U0010ffff]")


def view_of(conversion: Conversion) -> View:
    file = conversion.main
    in_source, in_output = _browser_offsets(file.source), _browser_offsets(file.converted)

    def change(edit: Edit, state: str) -> dict[str, Any]:
        return {
            "id": edit.id,
            "rule": edit.rule,
            "reason": edit.reason,
            "state": "manual" if edit.rule == hand_edits.RULE else state,
            "source": [in_source(edit.source_start), in_source(edit.source_end)],
            "output": [in_output(edit.output_start), in_output(edit.output_end)],
        }

    changes = [change(edit, "applied") for edit in file.edits]
    changes += (change(edit, "rejected") for edit in file.rejected)
    language = "Ascend C" if file.name.endswith(".asc") else "HIP"
    name = Path(file.path).name
    return {
        "version": 1,
        "takesChoices": language == "HIP",
        "titles": {
            "source": f"{'HIP' if name.endswith('.hip') else 'CUDA'} · {name}",
            "output": f"{language} · {Path(file.name).name}",
        },
        "source": file.source.replace("\r\n", "\n"),
        "output": file.converted.replace("\r\n", "\n"),
        "changes": sorted(changes, key=lambda one: (one["source"], one["output"])),
        "findings": findings_in(file, conversion.findings, Path(file.path).absolute().parent),
    }


def findings_in(
    file: ConvertedFile | None, findings: Iterable[Finding], folder: Path
) -> list[dict[str, Any]]:
    """`findings`, each with its line on both sides of `file`, or its file's name from `folder`."""
    output_lines = {line: index for index, line in enumerate(file.line_map if file else (), 1)}
    own = Path(file.path).absolute() if file else None

    def placed(finding: Finding) -> dict[str, Any]:
        path, by_hand = Path(finding.path).absolute(), hand_edits.port_line(finding)
        near = path.relative_to(folder) if path.is_relative_to(folder) else path
        return {
            "file": None if path == own else str(near),
            "line": finding.line,
            "outputLine": by_hand or (output_lines.get(finding.line) if path == own else None),
            "rule": finding.rule,
            "severity": finding.severity,
            "message": finding.message,
        } | ({"byHand": True} if by_hand else {})

    return [placed(finding) for finding in findings]


def _browser_offsets(text: str) -> Callable[[int], int]:
    """From code points in `text` to UTF-16 units in `text` with plain line ends."""
    returns: list[int] = []
    pairs: list[int] = []
    for found in _NOT_ONE_UNIT.finditer(text):
        (returns if found[0] == "\r" else pairs).append(found.start())
    return lambda offset: offset - bisect_left(returns, offset) + bisect_left(pairs, offset)
