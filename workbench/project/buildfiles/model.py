"""What the translators of build files share."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.findings import Finding, Severity

RULE = "build-file"
CUDA_FOLDER = re.compile(r"/(?:usr/local|opt)/cuda(?:-[\d.]+)?(?![\w-])")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


@dataclass
class BuildFile:
    """One file's text, which a translator edits."""

    path: Path
    name: str
    """Relative to the project's root."""
    source: str
    changes: list[tuple[int, int, str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def replace(self, start: int, end: int, text: str) -> None:
        if "\r\n" in self.source:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        if text != self.source[start:end]:
            self.changes.append((start, end, text))

    def report(self, offset: int, message: str, severity: Severity = "warning") -> None:
        line = self.source.count("\n", 0, offset) + 1
        column = offset - self.source.rfind("\n", 0, offset)
        self.findings.append(Finding(str(self.path), line, column, RULE, severity, message))

    def line_start(self, line: int) -> int:
        """In a Python file, whose lines count from 1."""
        return sum(map(len, _LINE.findall(self.source)[: line - 1]))

    def range_of(self, node: ast.expr) -> tuple[int, int]:
        """In a Python file, whose tree counts columns in bytes."""
        lines = _LINE.findall(self.source)
        places = (node.lineno, node.col_offset), (node.end_lineno or 1, node.end_col_offset)
        start, end = (
            self.line_start(line) + len(lines[line - 1].encode()[:column].decode())
            for line, column in places
        )
        return start, end

    @property
    def converted(self) -> str:
        return spliced(self.source, self.changes)

    @property
    def to_root(self) -> str:
        """The way from this file's folder to the project's root, with a slash if there is one."""
        return "../" * self.name.count("/")


@dataclass(frozen=True)
class Options:
    arch: tuple[str, ...]
    one_source: bool = False
    """Keep the CUDA build, behind a `USE_HIP` switch."""
    template_folders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By file name, the folders of the templates whose ports include support headers."""
    puns_types: bool = False
    """Whether the sources read memory as another type than it has."""

    @property
    def arch_flags(self) -> str:
        return " ".join(f"--offload-arch={name}" for name in self.arch)


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    parts, position = [], 0
    for start, end, new in sorted(changes, key=lambda change: change[:2]):
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])
