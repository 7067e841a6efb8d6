"""A report for planning a port: what converts, which libraries are used, and what is left."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from workbench.convert import Conversion, ConvertedFile
from workbench.convert.names import hip_name
from workbench.findings import Severity
from workbench.project.layout import without_comments
from workbench.table import text_table

FORMAT_VERSION = 1

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# The first pattern that fits a name decides.
_LIBRARIES = {
    "cuBLAS": r"(?i:cublas)\w+",
    "cuDNN": r"(?i:cudnn)\w+",
    "cuFFT": r"(?i:cufft)\w+",
    "cuRAND": r"(?i:curand)\w+",
    "cuSOLVER": r"(?i:cusolver)\w+",
    "cuSPARSE": r"(?i:cusparse)\w+",
    "NCCL": r"nccl[A-Z]\w+",
    "NPP": r"npp[is]?[A-Z]\w+",
    "NVRTC": r"(?i:nvrtc)\w+",
    "NVTX": r"nvtx[A-Z]\w+",
    "Thrust": r"thrust::\w+",
    "CUB": r"cub::\w+",
    "runtime": r"cuda[A-Z]\w+",
    "driver": r"cu[A-Z]\w+|CU[a-z]\w+|CU_\w+|CUDA_ERROR_\w+",
}
_API_NAME = re.compile("|".join(rf"\b({pattern})" for pattern in _LIBRARIES.values()))
_STYLE = """
.wb-report { font-family: sans-serif }
.wb-report td, .wb-report th { padding: 2px 10px; text-align: left; vertical-align: top }
.wb-report tr:nth-child(even) { background: rgba(128, 128, 128, .1) }
.wb-report pre { overflow-x: auto }
.wb-report ins, .wb-report del { display: block; text-decoration: none }
.wb-report ins { background: rgba(56, 160, 70, .18) }
.wb-report del { background: rgba(229, 57, 53, .16) }
"""

_Table = tuple[str, Sequence[str], list[Sequence[object]]]
"""A heading, the titles of the columns, and the rows."""


def unified_diff(file: ConvertedFile) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (file.source, file.converted))
    lines = difflib.unified_diff(before, after, file.path, file.path)
    return "".join(x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)


@dataclass(frozen=True)
class PortReport:
    title: str
    conversion: Conversion

    def api_use(self) -> dict[str, Counter[str]]:
        """By library, how often each name occurs. The user's own look-alikes do not count."""
        use: dict[str, Counter[str]] = {}
        libraries = list(_LIBRARIES)
        for file in self.conversion.files:
            for found in _API_NAME.finditer(without_comments(file.source)):
                library = libraries[(found.lastindex or 1) - 1]
                if library not in ("runtime", "driver") or self._is_cudas(found[0]):
                    use.setdefault(library, Counter())[found[0]] += 1
        return dict(sorted(use.items(), key=lambda item: -item[1].total()))

    def _is_cudas(self, name: str) -> bool:
        findings = self.conversion.findings
        return bool(hip_name(name)) or any(name in finding.message for finding in findings)

    def summary(self) -> str:
        files, findings = self.conversion.files, self.conversion.findings
        counts = Counter(finding.severity for finding in findings)
        changed = sum(file.converted != file.source for file in files)
        blocked = len({finding.path for finding in findings if finding.severity == "error"})
        amounts = ", ".join(f"{counts[severity]} {severity}(s)" for severity in _SEVERITIES)
        return (
            f"{self.title}: {changed} of {len(files)} file(s) change, and {blocked} need work by "
            f"hand; {amounts}"
        )

    def _tables(self) -> Iterator[_Table]:
        files, findings = self.conversion.files, self.conversion.findings
        edits = {file.path: len({edit.id for edit in file.edits}) for file in files}
        by_file = Counter((finding.path, finding.severity) for finding in findings)
        paths = sorted(edits.keys() | {finding.path for finding in findings})
        yield (
            "Files",
            ["file", "changes", "errors", "warnings", "notes"],
            [[p, edits.get(p, 0), *(by_file[p, s] for s in _SEVERITIES)] for p in paths],
        )
        yield (
            "API use by library",
            ["library", "uses", "names", "most used"],
            [
                [name, use.total(), len(use), ", ".join(word for word, _ in use.most_common(4))]
                for name, use in self.api_use().items()
            ],
        )
        changes = Counter(rule for f in files for rule, _ in {(e.rule, e.id) for e in f.edits})
        by_rule = Counter((finding.rule, finding.severity) for finding in findings)
        rules = sorted(changes.keys() | {finding.rule for finding in findings})
        yield (
            "Rules",
            ["rule", "changes", "errors", "warnings", "notes"],
            [[r, changes[r], *(by_rule[r, s] for s in _SEVERITIES)] for r in rules],
        )

    def __str__(self) -> str:
        tables = (
            f"{head}\n{text_table(titles, rows)}" for head, titles, rows in self._tables() if rows
        )
        return "\n\n".join([self.summary(), *tables])

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "findings": [finding.to_json() for finding in self.conversion.findings],
            "files": [{"path": f.path, "diff": unified_diff(f)} for f in self.conversion.files],
            "api_use": {library: dict(use) for library, use in self.api_use().items()},
        }

    def to_html(self) -> str:
        """A whole page that needs no other file."""
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8">'
            f'<meta name="color-scheme" content="light dark">'
            f"<title>Port of {escape(self.title)}</title>{self._repr_html_()}</html>\n"
        )

    def _repr_html_(self) -> str:
        findings: list[Sequence[object]] = [
            [f"{found.path}:{found.line}", found.severity, found.rule, found.message]
            for found in self.conversion.findings
        ]
        tables = [*self._tables(), ("Findings", ["where", "severity", "rule", "message"], findings)]
        diffs = (_diff_html(f) for f in self.conversion.files if f.converted != f.source)
        # Jupyter would typeset whatever stands between two dollar signs.
        return (
            f'<div class="wb-report tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>'
            f"<h2>{escape(self.summary())}</h2>"
            f"{''.join(_table_html(*table) for table in tables if table[2])}"
            f"<h3>Changes</h3>{''.join(diffs)}</div>"
        )


def _table_html(heading: str, titles: Sequence[str], rows: list[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<h3>{heading}</h3><table>{row('th', titles)}{body}</table>"


def _diff_html(file: ConvertedFile) -> str:
    lines = []
    for line in unified_diff(file).splitlines()[2:]:
        tag = {"+": "ins", "-": "del"}.get(line[:1])
        lines.append(f"<{tag}>{escape(line)}</{tag}>" if tag else f"{escape(line)}\n")
    return f"<details><summary>{escape(file.path)}</summary><pre>{''.join(lines)}</pre></details>"
