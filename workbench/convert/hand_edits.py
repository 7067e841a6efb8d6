"""Lines of a port that someone wrote by hand, tied to the source lines that they stand for.

A hand edit replaces whatever the rules make of those source lines. It finds them by their text, so
it outlives edits elsewhere in the source, and rules that are switched on or off.
"""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from workbench.convert.model import ConvertedFile, Edit

RULE = "hand-edit"

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class HandEdit:
    """Every text is whole lines, with `\\n` for any kind of line end."""

    line: int
    """Where `source` began when the edit was made."""
    source: str
    output: str
    before: str = ""
    after: str = ""
    """With `before`, as much of the surroundings as made `source` unique."""
    takes_added_before: bool = False
    takes_added_after: bool = False
    """Whether it also replaces the lines, such as includes, that rules add next to `source`."""

    @property
    def id(self) -> str:
        content = repr((self.before, self.source, self.after, self.output))
        return hashlib.sha256(content.encode()).hexdigest()[:12]


class _Cut(NamedTuple):
    """The number of lines before a place where both texts start a line, outside every edit."""

    source: int
    output: int


class _Placed(NamedTuple):
    start: _Cut
    end: _Cut
    edit: HandEdit


class _Lines:
    def __init__(self, text: str) -> None:
        raw = _LINE.findall(text)
        self.starts = [0, *accumulate(map(len, raw))]
        self.lines = [line.replace("\r\n", "\n") for line in raw]

    def text(self, first: int, end: int) -> str:
        return "".join(self.lines[max(first, 0) : end])

    def find(self, text: str) -> list[int]:
        wanted = _LINE.findall(text)
        if not wanted:
            return [] if self.lines else [0]
        firsts = (index for index, line in enumerate(self.lines) if line == wanted[0])
        return [index for index in firsts if self.lines[index : index + len(wanted)] == wanted]


class _Alignment:
    def __init__(self, file: ConvertedFile) -> None:
        self.source, self.output = _Lines(file.source), _Lines(file.converted)
        self.first: dict[int, _Cut] = {0: _Cut(0, 0)}
        self.last = dict(self.first)
        """By source line. The two differ where rules add whole lines before it."""
        for cut in self._cuts(file):
            self.first.setdefault(cut.source, cut)
            self.last[cut.source] = cut

    def _cuts(self, file: ConvertedFile) -> Iterator[_Cut]:
        output_line = {offset: line for line, offset in enumerate(self.output.starts)}
        starts = self.source.starts
        begins = [(0, 0), *((edit.source_end, edit.output_end) for edit in file.edits)]
        ends = [*(edit.source_start for edit in file.edits), len(file.source)]
        for (begin, output), end in zip(begins, ends, strict=True):
            for line in range(bisect_left(starts, begin), bisect_right(starts, end)):
                if (found := output_line.get(starts[line] - begin + output)) is not None:
                    yield _Cut(line, found)

    def place(self, edit: HandEdit) -> _Placed | None:
        skipped = len(_LINE.findall(edit.before))
        found = [at + skipped for at in self.source.find(edit.before + edit.source + edit.after)]
        first = min(found, key=lambda at: abs(at + 1 - edit.line), default=-1)
        start = (self.first if edit.takes_added_before else self.last).get(first)
        ends = self.last if edit.takes_added_after else self.first
        end = ends.get(first + len(_LINE.findall(edit.source)))
        return _Placed(start, max(start, end), edit) if start and end else None

    def hand_edit(self, start: _Cut, end: _Cut, output: str) -> HandEdit:
        lines, first, last = self.source, start.source, end.source
        reach = 0 if first < last else 1
        while len(lines.find(lines.text(first - reach, last + reach))) > 1:
            reach = reach * 2 or 1
        return HandEdit(
            first + 1,
            lines.text(first, last),
            output,
            lines.text(first - reach, first),
            lines.text(last, last + reach),
            takes_added_before=start != self.last[first],
            takes_added_after=end != self.first[last],
        )


def record_hand_edits(file: ConvertedFile, typed: str) -> list[HandEdit]:
    """The hand edits that turn what the rules made of `file` into `typed`."""
    alignment, new = _Alignment(file), _Lines(typed)
    cuts = sorted({*alignment.first.values(), *alignment.last.values()})
    outputs = [cut.output for cut in cuts]
    hunks: list[tuple[_Cut, _Cut, int, int]] = []
    matcher = SequenceMatcher(None, alignment.output.lines, new.lines)
    for kind, old_first, old_end, new_first, new_end in matcher.get_opcodes():
        if kind != "equal":
            start = cuts[bisect_right(outputs, old_first) - 1]
            end = max(start, cuts[bisect_left(outputs, old_end)])
            new_first -= old_first - start.output
            if hunks and start < hunks[-1][1]:
                start, _, new_first, _ = hunks.pop()
            hunks.append((start, end, new_first, new_end + end.output - old_end))
    return [alignment.hand_edit(start, end, new.text(i, j)) for start, end, i, j in hunks]


def apply_hand_edits(
    file: ConvertedFile, edits: Sequence[HandEdit]
) -> tuple[ConvertedFile, list[HandEdit]]:
    """`file` with the edits made, and those that no longer fit its source."""
    if not edits:
        return file, []
    alignment = _Alignment(file)
    fitting: list[_Placed] = []
    for placed in sorted(filter(None, map(alignment.place, edits)), key=lambda it: it[:2]):
        if not fitting or fitting[-1].end <= placed.start:
            fitting.append(placed)
    for placed in reversed(fitting):  # From the end, so that earlier places stay true.
        file = _splice(file, alignment, placed)
    used = {placed.edit for placed in fitting}
    return file, [edit for edit in edits if edit not in used]


def _splice(file: ConvertedFile, alignment: _Alignment, placed: _Placed) -> ConvertedFile:
    start, end, hand_edit = placed
    source_start, source_end = (alignment.source.starts[cut.source] for cut in (start, end))
    output_start, output_end = (alignment.output.starts[cut.output] for cut in (start, end))
    text = hand_edit.output.replace("\n", "\r\n") if "\r\n" in file.source else hand_edit.output
    count = len(_LINE.findall(text))
    shift = len(text) - (output_end - output_start)

    def around(edits: Sequence[Edit], *middle: Edit) -> tuple[Edit, ...]:
        before = [e for e in edits if e.source_end <= source_start and e.output_end <= output_start]
        after = (
            replace(e, output_start=e.output_start + shift, output_end=e.output_end + shift)
            for e in edits[len(before) :]
            if e.source_start >= source_end and e.output_start >= output_end
        )
        return (*before, *middle, *after)

    ranges = (source_start, source_end, output_start, output_start + len(text))
    last = max(end.source, start.source + 1)
    lines = (min(start.source + 1 + index, last) for index in range(count))
    return replace(
        file,
        converted=file.converted[:output_start] + text + file.converted[output_end:],
        edits=around(file.edits, Edit(hand_edit.id, RULE, "Written by hand.", *ranges)),
        rejected=around(file.rejected),
        line_map=(*file.line_map[: start.output], *lines, *file.line_map[end.output :]) or (1,),
    )
