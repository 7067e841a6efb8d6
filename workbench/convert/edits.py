"""Apply changes that may nest or collide, and say where each one ends up."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from workbench.convert.model import ConvertedFile, Edit
from workbench.convert.rule import Change, Replacement
from workbench.files import SourceText
from workbench.source.tokens import LINE_END, SourceFile, Span, Token


def as_patch(edit: Edit, file: SourceFile, output: str) -> tuple[Span, str]:
    where = Span(file, edit.source_start, edit.source_end)
    return where, output[edit.output_start : edit.output_end]


@dataclass(frozen=True, eq=False)
class Proposal:
    """A change, with the rule that made it."""

    id: str
    rule: str
    change: Change

    @classmethod
    def again(cls, edit: Edit, file: SourceFile, text: str, priority: int = 0) -> "Proposal":
        """One that makes an edit of `file` once more. `text` is the output that had it."""
        where, new = as_patch(edit, file, text)
        change = Change((Replacement(where, (new,)),), edit.reason, priority=priority)
        return cls(edit.id, edit.rule, change)


@dataclass
class Applied:
    text: str
    edits: list[Edit]
    used: set[Proposal]
    replaced: list[Span]
    """The text that the changes took out, also within text that was moved."""
    collisions: list[tuple[Proposal, Proposal]]
    """Each change that was left out because it crosses another, with that other."""

    @cached_property
    def replaced_tokens(self) -> set[Token]:
        return {token for where in self.replaced for token in where.tokens}


@dataclass
class _Node:
    proposal: Proposal
    replacement: Replacement
    start: int
    end: int
    children: list["_Node"] = field(default_factory=list)


class _Piece(NamedTuple):
    start: int
    end: int
    text: str
    proposal: Proposal


def apply_changes(file: SourceFile, proposals: Sequence[Proposal]) -> Applied:
    collisions: list[tuple[Proposal, Proposal]] = []
    roots, crossing = _nest(proposals)
    while crossing:
        collisions += crossing.items()
        roots, crossing = _nest(proposals := [one for one in proposals if one not in crossing])
    applied = Applied("", [], set(), [], collisions)
    pieces = [piece for node in roots for piece in _pieces(node, applied)]
    applied.text = _join(Span(file, 0, len(file.text)), pieces)
    shift = 0
    for piece in pieces:
        start, by = piece.start + shift, piece.proposal
        places = piece.start, piece.end, start, start + len(piece.text)
        applied.edits.append(Edit(by.id, by.rule, by.change.reason, *places))
        shift += len(piece.text) - (piece.end - piece.start)
    return applied


def _order(node: _Node) -> tuple[int, bool, int, bool, int]:
    """Outer before inner. Of changes to the same text, those that keep it go outside."""
    keeps_all = node.replacement.span in node.replacement.parts
    is_insertion = node.start == node.end
    return node.start, not is_insertion, -node.end, not keeps_all, -node.proposal.change.priority


def _nest(proposals: Sequence[Proposal]) -> tuple[list[_Node], dict[Proposal, Proposal]]:
    parts = ((one, part) for one in proposals for part in one.change.replacements)
    nodes = [_Node(one, part, part.span.start, part.span.end) for one, part in parts]
    roots: list[_Node] = []
    stack: list[_Node] = []
    crossing: dict[Proposal, Proposal] = {}
    for node in sorted(nodes, key=_order):
        while stack and stack[-1].end <= node.start:
            stack.pop()
        if stack and stack[-1].end < node.end:
            first, second = stack[-1].proposal, node.proposal
            if second.change.priority > first.change.priority:
                first, second = second, first
            if first not in crossing:
                crossing[second] = first
        else:
            (stack[-1].children if stack else roots).append(node)
            stack.append(node)
    return roots, crossing


def _pieces(node: _Node, applied: Applied) -> Iterator[_Piece]:
    """Flat replacements. Text that stays in order is left between them; moved text is copied."""
    applied.used.add(node.proposal)
    whole, parts = node.replacement.span, node.replacement.parts
    position, text = whole.start, ""
    unplaced = node.children
    for part in (*parts, None):
        if isinstance(part, str):
            text += part
            continue
        if part and not Span(whole.file, position, whole.end).contains(part):
            inside = [child for child in node.children if part.contains(child.replacement.span)]
            text += _join(part, [piece for child in inside for piece in _pieces(child, applied)])
            continue
        stop = part.start if part else whole.end
        if text != whole.file.text[position:stop]:
            applied.replaced.append(Span(whole.file, position, stop))
            yield _Piece(position, stop, text, node.proposal)
        else:
            # The same text again, so the edits within it still apply.
            stop = position
        end = part.end if part else whole.end
        for child in unplaced:
            is_rival = child.replacement.span == whole and whole not in parts
            if stop <= child.start and child.end <= end and not is_rival:
                yield from _pieces(child, applied)
        unplaced = [child for child in unplaced if child.end > end]
        position, text = end, ""


def _join(whole: Span, pieces: list[_Piece]) -> str:
    parts: list[str] = []
    position = whole.start
    for piece in pieces:
        parts += whole.file.text[position : piece.start], piece.text
        position = piece.end
    return "".join(parts) + whole.file.text[position : whole.end]


def output_range(edits: Sequence[Edit], start: int, end: int) -> tuple[int, int]:
    """Where a range of the source lands. An edit that it cuts through is taken whole."""

    def carry(offset: int, count: int, edge: str) -> int:
        if not count:
            return offset
        edit = edits[count - 1]
        past = offset - edit.source_end
        return edit.output_end + past if past >= 0 else int(getattr(edit, edge))

    first = carry(start, bisect_right(edits, start, key=attrgetter("source_start")), "output_start")
    last = carry(end, bisect_left(edits, end, key=attrgetter("source_start")), "output_end")
    return first, max(first, last)


def converted_file(
    file: SourceFile, name: str, applied: Applied, rejected: Iterable[Proposal]
) -> ConvertedFile:
    def unapplied(proposal: Proposal) -> Edit:
        _, start, end = proposal.change.span
        places = start, end, *output_range(applied.edits, start, end)
        return Edit(proposal.id, proposal.rule, proposal.change.reason, *places)

    all_edits = tuple(applied.edits), line_map(file, applied), tuple(map(unapplied, rejected))
    form = file.form.encoding, file.form.bom
    return ConvertedFile(str(file.path), name, file.text, applied.text, *all_edits, *form)


def line_map(file: SourceFile, applied: Applied) -> tuple[int, ...]:
    """The source line of each output line. The lines of one edit pair off from its start."""
    lines, line = [1], 1
    for edit in applied.edits:
        first = bisect_right(file.line_starts, edit.source_start)
        last = first + len(LINE_END.findall(file.text, edit.source_start, edit.source_end))
        added = len(LINE_END.findall(applied.text, edit.output_start, edit.output_end))
        lines += range(line + 1, first + 1)
        lines += (min(first + step, last) for step in range(1, added + 1))
        starts_line = edit.source_start == file.line_starts[first - 1]
        if added or (starts_line and edit.output_start == edit.output_end):
            lines[-1] = last  # What follows the edit on its last line comes from there.
        line = last
    lines += range(line + 1, len(file.line_starts) + 1)
    return tuple(lines)


def joined(first: ConvertedFile, other: ConvertedFile) -> ConvertedFile:
    """One port of a header, of which each includer may use other templates and other branches.

    It has the edits of both. Where two meet, a plain rename gives way, or else `other`.
    """
    if other.converted == first.converted:
        return first
    file = SourceFile(Path(first.path), SourceText(first.source, first.encoding, first.bom))
    own, others = (
        [Proposal.again(e, file, port.converted, -(e.rule == "api-names")) for e in port.edits]
        for port in (first, other)
    )
    known = {one.change.replacements for one in own}
    added = (one for one in others if one.change.replacements not in known)
    applied = apply_changes(file, [*own, *added])
    rejected = (Proposal.again(edit, file, first.converted) for edit in first.rejected)
    return converted_file(file, first.name, applied, rejected)
