"""A conversion, as plain data that every view renders."""

from dataclasses import dataclass
from typing import Any

from workbench.files import SourceText
from workbench.findings import Finding

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Edit:
    """Ranges count code points from 0, and leave out their end."""

    id: str
    """Outlives edits to other lines. The pieces of one change share it."""
    rule: str
    reason: str
    source_start: int
    source_end: int
    output_start: int
    output_end: int

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "rule": self.rule,
            "reason": self.reason,
            "source": [self.source_start, self.source_end],
            "output": [self.output_start, self.output_end],
        }


@dataclass(frozen=True)
class ConvertedFile:
    path: str
    """The input, as findings name it."""
    name: str
    """Where the output belongs, relative to the output folder."""
    source: str
    converted: str
    edits: tuple[Edit, ...]
    """In order in both texts, with no overlap. Between them the texts are the same."""
    line_map: tuple[int, ...]
    """`line_map[n - 1]` is the source line that output line `n` comes from."""
    rejected: tuple[Edit, ...] = ()
    """The changes that the user turned down, with the place where their text still stands."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def source_line(self, output_line: int) -> int:
        return self.line_map[min(max(output_line, 1), len(self.line_map)) - 1]

    def encode(self, text: str | None = None) -> bytes:
        """The converted text, or `text`, in the input's encoding."""
        form = SourceText(self.source, self.encoding, self.bom)
        return form.encode(self.converted if text is None else text)

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "name": self.name,
            "source": self.source,
            "converted": self.converted,
            "edits": [edit.to_json() for edit in self.edits],
            "rejected": [edit.to_json() for edit in self.rejected],
            "line_map": list(self.line_map),
        }


@dataclass(frozen=True)
class Conversion:
    files: tuple[ConvertedFile, ...]
    """The main file, then the local headers that it reaches."""
    support_headers: dict[str, str]
    """The text of each, by its name beside the output: `cuda_compat/NAME.h`."""
    findings: tuple[Finding, ...]

    @property
    def main(self) -> ConvertedFile:
        return self.files[0]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "files": [file.to_json() for file in self.files],
            "support_headers": list(self.support_headers),
            "findings": [finding.to_json() for finding in self.findings],
        }
