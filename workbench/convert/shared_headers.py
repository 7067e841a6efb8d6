"""One port of a header that several sources include.

Each source may instantiate other templates of it and take other branches, and so need other edits.
"""

from dataclasses import replace
from pathlib import Path

from workbench.convert import edits
from workbench.convert.model import ConvertedFile, Edit
from workbench.convert.rule import Change, replacement
from workbench.files import SourceText
from workbench.source.tokens import SourceFile, Span


def joined(first: ConvertedFile, other: ConvertedFile) -> ConvertedFile:
    """With the edits of both. Where two meet, a plain rename gives way, or else `other`."""
    known = {_identity(first, edit) for edit in first.edits}
    added = [edit for edit in other.edits if _identity(other, edit) not in known]
    if not added:
        return first
    file = SourceFile(Path(first.path), SourceText(first.source))

    def proposal(origin: ConvertedFile, edit: Edit) -> edits.Proposal:
        made = replacement(Span(file, edit.source_start, edit.source_end), _text(origin, edit))
        change = Change((made,), edit.reason, priority=-(edit.rule == "api-names"))
        return edits.Proposal(edit.id, edit.rule, change)

    proposals = [proposal(first, edit) for edit in first.edits]
    applied = edits.apply_changes(file, [*proposals, *(proposal(other, edit) for edit in added)])
    places = (
        edits.output_range(applied.edits, e.source_start, e.source_end) for e in first.rejected
    )
    rejected = (
        replace(edit, output_start=start, output_end=end)
        for edit, (start, end) in zip(first.rejected, places, strict=True)
    )
    return replace(
        first,
        converted=applied.text,
        edits=tuple(applied.edits),
        line_map=edits.line_map(file, applied),
        rejected=tuple(rejected),
    )


def _text(file: ConvertedFile, edit: Edit) -> str:
    return file.converted[edit.output_start : edit.output_end]


def _identity(file: ConvertedFile, edit: Edit) -> tuple[int, int, str]:
    return edit.source_start, edit.source_end, _text(file, edit)
