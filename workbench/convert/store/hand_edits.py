"""Turn typing in a port into hand edits, and make those edits in what the rules give."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from workbench.convert.collect import edit_id
from workbench.convert.model import ConvertedFile, Edit
from workbench.convert.store.decisions import Choices, HandEdit, core, whole_lines
from workbench.convert.store.tracking import Moves, Run, gaps, lines_of, plain, starts_of
from workbench.findings import Finding
from workbench.libraries.support import FOLDER, relative_name

RULE = "hand-edit"

_SUPPORT = re.compile(rf'(?<=#include )"(?:\.\./)*({FOLDER}/[\w/]+\.h)"')


class _Cut(NamedTuple):
    """The number of lines before a place where both texts start a line, outside every edit."""

    source: int
    output: int


class _Placed(NamedTuple):
    start: _Cut
    end: _Cut
    edit: HandEdit


class _Alignment:
    def __init__(self, file: ConvertedFile) -> None:
        self.base = plain(file.source)
        self.source_starts = starts_of(lines_of(file.source))
        self.output_starts = starts_of(lines_of(file.converted))
        self._base_starts = starts_of(lines_of(self.base))
        self.first: dict[int, _Cut] = {0: _Cut(0, 0)}
        self.last = dict(self.first)
        """By source line. The two differ where rules add whole lines before it."""
        for cut in self._cuts(file):
            self.first.setdefault(cut.source, cut)
            self.last[cut.source] = cut

    def _cuts(self, file: ConvertedFile) -> Iterator[_Cut]:
        output_line = {offset: line for line, offset in enumerate(self.output_starts)}
        starts = self.source_starts
        begins = [(0, 0), *((edit.source_end, edit.output_end) for edit in file.edits)]
        ends = [*(edit.source_start for edit in file.edits), len(file.source)]
        for (begin, output), end in zip(begins, ends, strict=True):
            for line in range(bisect_left(starts, begin), bisect_right(starts, end)):
                if (found := output_line.get(starts[line] - begin + output)) is not None:
                    yield _Cut(line, found)

    def place(self, edits: Sequence[HandEdit]) -> list[_Placed]:
        """In order. Of two edits to the same lines, the earlier in `edits` is placed."""
        found, fitting = [], list[_Placed]()
        for edit in edits:
            low, high = whole_lines(self.base, edit.start, edit.end)
            first, last = (bisect_left(self._base_starts, offset) for offset in (low, high))
            start = (self.first if edit.takes_added_before else self.last).get(first)
            end = (self.last if edit.takes_added_after else self.first).get(last)
            fits = self.base[low:high].removesuffix("\n") == edit.source.removesuffix("\n")
            if start and end and fits and not edit.lost:
                found.append(_Placed(start, max(start, end), edit))
        for placed in sorted(found, key=lambda one: one[:2]):
            if not fitting or fitting[-1].end <= placed.start:
                fitting.append(placed)
        return fitting

    def hand_edit(self, start: _Cut, end: _Cut, output: str) -> HandEdit:
        low = self._base_starts[start.source]
        source = self.base[low : self._base_starts[end.source]]
        first, last = core(source, low)
        return HandEdit(
            id=edit_id(self.base, str((start, end)), output),
            start=first,
            end=last,
            source=source,
            output=output,
            takes_added_before=start != self.last[start.source],
            takes_added_after=end != self.first[end.source],
        )


def with_typing(
    choices: Choices, file: ConvertedFile, typed: str, kept: Sequence[Run] | None = None
) -> Choices:
    """`choices`, with the hand edits that make the port `typed`.

    `file` is what the rules give. `kept` is what the typing left of the port with the old edits.
    """
    alignment = _Alignment(file)
    earlier = alignment.place(choices.hand_edits)
    old, new = lines_of(plain(file.converted)), lines_of(typed)
    pairs = list(_line_pairs(old, earlier, typed, kept))
    changed = ((i, i + 1, j, j + 1) for i, j, _ in pairs if old[i] != new[j])
    cuts = sorted({*alignment.first.values(), *alignment.last.values()})
    outputs = [cut.output for cut in cuts]
    hunks: list[tuple[_Cut, _Cut, int, int]] = []
    for first, last, new_first, new_last in sorted([*gaps(pairs, len(old), len(new)), *changed]):
        start = cuts[bisect_right(outputs, first) - 1]
        end = max(start, cuts[bisect_left(outputs, last)])
        new_first -= first - start.output
        if hunks and start < hunks[-1][1]:
            start, _, new_first, _ = hunks.pop()
        hunks.append((start, end, new_first, new_last + end.output - last))
    unchanged = {(start, end, edit.output): edit for start, end, edit in earlier}
    edits = (
        unchanged.get((start, end, text)) or alignment.hand_edit(start, end, text)
        for start, end, i, j in hunks
        if (text := "".join(new[i:j])) != "".join(old[start.output : end.output])
    )
    conflicts = choices.without({placed.edit.id for placed in earlier}).hand_edits
    return replace(choices, hand_edits=(*edits, *conflicts))


def _line_pairs(
    by_rules: list[str], edits: list[_Placed], typed: str, kept: Sequence[Run] | None
) -> Iterator[Run]:
    """Each line of the rules' port with the typed line that it has become, changed or not."""
    shown: list[tuple[int | None, str]] = list(enumerate(by_rules))
    for start, end, edit in reversed(edits):
        lines = enumerate(lines_of(edit.output), start.output)
        shown[start.output : end.output] = [(n if n < end.output else None, s) for n, s in lines]
    texts = [text for _, text in shown]
    moves, starts, last = Moves("".join(texts), typed, kept), starts_of(lines_of(typed)), -1
    for (origin, text), offset in zip(shown, starts_of(texts), strict=False):
        if origin is not None and (left := moves.inside(*core(text, offset))):
            line = bisect_right(starts, left[0]) - 1
            if line > last:
                yield origin, (last := line), 1


def insisting_on(choices: Choices, file: ConvertedFile, id_: str) -> Choices:
    """A hand edit that is in conflict replaces its lines as they are now, or else is inserted."""
    alignment, edits = _Alignment(file), []
    for edit in (edit for edit in choices.hand_edits if edit.id == id_):
        low, high = whole_lines(choices.base, edit.start, edit.start if edit.lost else edit.end)
        first, last = (len(lines_of(choices.base[:offset])) for offset in (low, high))
        start = alignment.last[max(line for line in alignment.last if line <= first)]
        end = alignment.first[min(line for line in alignment.first if line >= last)]
        edits.append(alignment.hand_edit(start, start if low == high else end, edit.output))
    return replace(choices, hand_edits=(*edits, *choices.without({id_}).hand_edits))


def with_hand_edits(file: ConvertedFile, edits: Sequence[HandEdit]) -> ConvertedFile:
    """`file` with the edits that still fit its source."""
    if edits:
        alignment = _Alignment(file)
        for placed in reversed(alignment.place(edits)):  # So that earlier places stay true.
            file = _splice(file, alignment, placed)
    return file


def _splice(file: ConvertedFile, alignment: _Alignment, placed: _Placed) -> ConvertedFile:
    start, end, hand_edit = placed
    source_start, source_end = (alignment.source_starts[cut.source] for cut in (start, end))
    output_start, output_end = (alignment.output_starts[cut.output] for cut in (start, end))
    # The way to the support headers differs between a project's port and a single file's.
    text = _SUPPORT.sub(lambda found: f'"{relative_name(found[1], file.name)}"', hand_edit.output)
    if text and output_end < len(file.converted):
        text = text.removesuffix("\n") + "\n"
    text = text.replace("\n", "\r\n") if "\r\n" in file.source else text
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
    lines = (min(start.source + 1 + index, last) for index in range(len(lines_of(text))))
    return replace(
        file,
        converted=file.converted[:output_start] + text + file.converted[output_end:],
        edits=around(file.edits, Edit(hand_edit.id, RULE, "Written by hand.", *ranges)),
        rejected=around(file.rejected),
        line_map=(*file.line_map[: start.output], *lines, *file.line_map[end.output :]) or (1,),
    )


def noting_hand_edit(finding: Finding, file: ConvertedFile) -> Finding:
    """A finding in the port, which says so if its line is written by hand: the source lacks it."""
    offset = sum(map(len, lines_of(file.converted)[: finding.line - 1]))
    if any(e.rule == RULE and e.output_start <= offset < e.output_end for e in file.edits):
        note = f"(in line {finding.line} of the port, which is written by hand)"
        return replace(finding, message=f"{finding.message} {note}")
    return finding


def port_line(finding: Finding) -> int | None:
    """The line that `noting_hand_edit` has noted."""
    found = re.search(r"\(in line (\d+) of the port, which is written by hand\)", finding.message)
    return int(found[1]) if found else None
