"""Tell where the parts of one text went in another. Where that is in doubt, say nothing."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

Pair = tuple[int, int]
Run = tuple[int, int, int]
"""Where an unchanged stretch starts in the old text and in the new one, and its length."""
Gap = tuple[int, int, int, int]
"""The start and end of what changed, in the old text and in the new one."""

CONFLICT_START = "<<<<<<< edited by hand\n"

_MOST_LINE_PAIRS = 50_000**2
"""Past this, a changed stretch counts as rewritten. Comparing it takes a bit for each pair."""
_MOST_LIKENESSES, _LONGEST_LINE, _ALIKE = 2_500, 2_000, 0.5
_WORD = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)


def plain(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def starts_of(parts: Sequence[str], first: int = 0) -> list[int]:
    return list(accumulate(map(len, parts), initial=first))


def likeness(old: str, new: str) -> float:
    """The share of their lines that two texts have in common, blank ones aside."""
    one, other = (Counter(filter(str.strip, lines_of(plain(text)))) for text in (old, new))
    return (one & other).total() / max(one.total(), other.total(), 1)


def gaps(runs: Sequence[Run], old_length: int, new_length: int) -> Iterator[Gap]:
    for (old, new, size), (old_end, new_end, _) in pairwise(
        [(0, 0, 0), *runs, (old_length, new_length, 0)]
    ):
        if old + size < old_end or new + size < new_end:
            yield old + size, old_end, new + size, new_end


def same_lines(old: Sequence[str], new: Sequence[str]) -> list[Run]:
    """The lines that every shortest way from `old` to `new` keeps, one run for each.

    So a line is left out if a twin was added next to it: nothing tells which is the older.
    """
    counts = Counter(old), Counter(new)

    def shared_edge(ones: Sequence[str], others: Sequence[str]) -> int:
        length = 0
        for index, (one, other) in enumerate(zip(ones, others, strict=False), 1):
            if one != other:
                break
            length = index if counts[0][one] == counts[1][one] == 1 else length
        return length

    head = len(old) if old == new else shared_edge(old, new)
    tail = shared_edge(old[head:][::-1], new[head:][::-1])
    ones, others = old[head : len(old) - tail], new[head : len(new) - tail]
    pairs: set[Pair] = set()
    if len(ones) * len(others) <= _MOST_LINE_PAIRS:
        pairs = _common(ones, others) & {(i, j) for j, i in _common(others, ones)}
    return [
        *((i, i, 1) for i in range(head)),
        *((head + i, head + j, 1) for i, j in sorted(pairs)),
        *((len(old) - back, len(new) - back, 1) for back in range(tail, 0, -1)),
    ]


def _common(old: Sequence[str], new: Sequence[str]) -> set[Pair]:
    """The longest common subsequence that lies earliest in `new`, a row of its table to an int."""
    places = dict.fromkeys(old, 0)
    for index, line in enumerate(new):
        if line in places:
            places[line] |= 1 << index
    rows = [(1 << len(new)) - 1]
    for line in old:
        matched = rows[-1] & places[line]
        rows.append((rows[-1] + matched | rows[-1] - matched) & rows[0])
    pairs, i, j = set(), len(old), len(new)
    while i and j:
        if rows[i] >> j - 1 & 1:
            j -= 1
        elif old[i := i - 1] == new[j - 1]:
            pairs.add((i, j := j - 1))
    return pairs


class Moves:
    """Where the characters of `old` are in `new`. `typed` is what an editor saw stay as it was."""

    def __init__(self, old: str, new: str, typed: Sequence[Run] | None = None) -> None:
        self.old, self.new = old, new
        runs = [
            (i, j, size) for i, j, size in typed or () if old[i : i + size] == new[j : j + size]
        ]
        for i, i_end, j, j_end in list(gaps(runs, len(old), len(new))):
            if typed is None or ("\n" in old[i:i_end] and "\n" in new[j:j_end]):
                runs += _compared(lines_of(old[i:i_end]), lines_of(new[j:j_end]), i, j)
        self._runs = [(-1, -1, 1), *sorted(run for run in runs if run[2]), (len(old), len(new), 1)]
        self._starts = [run[0] for run in self._runs]

    def _before(self, offset: int) -> Pair:
        """The end, in both texts, of the last character before `offset` that is left."""
        old, new, size = self._runs[bisect_left(self._starts, offset) - 1]
        size = min(size, offset - old)
        return old + size, new + size

    def _after(self, offset: int) -> Pair:
        """The start of the first character from `offset` on that is left."""
        index = bisect_right(self._starts, offset) - 1
        old, new, size = self._runs[index]
        return (offset, new + offset - old) if offset < old + size else self._runs[index + 1][:2]

    def inside(self, start: int, end: int) -> Pair | None:
        """The new range of what is left of an old one."""
        old, new = self._after(start)
        return (new, self._before(end)[1]) if old < end else None

    def around(self, start: int, end: int) -> Gap:
        """A range with all the changes that touch it."""
        (old, new), (old_end, new_end) = self._before(start), self._after(end)
        return old, old_end, new, new_end


def _compared(old: list[str], new: list[str], old_start: int, new_start: int) -> Iterator[Run]:
    """By lines, and then by words within the lines that were only changed."""
    olds, news, same = starts_of(old, old_start), starts_of(new, new_start), same_lines(old, new)
    yield from ((olds[i], news[j], len(old[i])) for i, j, _ in same)
    for first, end, new_first, new_end in gaps(same, len(old), len(new)):
        for i, j in _changed_lines(old[first:end], new[new_first:new_end]):
            one, other = _WORD.findall(old[first + i]), _WORD.findall(new[new_first + j])
            ones, others = starts_of(one, olds[first + i]), starts_of(other, news[new_first + j])
            for a, b, size in SequenceMatcher(None, one, other).get_matching_blocks():
                yield ones[a], others[b], ones[a + size] - ones[a]


def _changed_lines(old: list[str], new: list[str]) -> Iterator[Pair]:
    def score(one: str, other: str) -> float:
        if len(one) + len(other) > _LONGEST_LINE:
            return 0
        return SequenceMatcher(
            None, _WORD.findall(one.strip()), _WORD.findall(other.strip())
        ).ratio()

    if len(old) == len(new):
        still_there = set(new)
        for index, (one, other) in enumerate(zip(old, new, strict=True)):
            if one == other or (one not in still_there and score(one, other) >= _ALIKE):
                yield index, index
    elif 0 < len(old) * len(new) <= _MOST_LIKENESSES:
        scores, last = [[score(one, other) for other in new] for one in old], -1
        for i, row in enumerate(scores):
            j = row.index(best := max(row))
            rivals = sum(value >= best for value in (*row, *(other[j] for other in scores))) - 2
            if best >= _ALIKE and j > last and not rivals:
                yield i, (last := j)


def merged(base: str, edited: str, converted: str) -> str:
    """Both sets of changes to `base`. Where they touch the same lines, both stand in markers."""
    old, *sides = (lines_of(plain(text)) for text in (base, edited, converted))
    changes = sorted(
        (first, end, side, (new_end - new_first) - (end - first))
        for side, new in enumerate(sides)
        for first, end, new_first, new_end in gaps(same_lines(old, new), len(old), len(new))
    )
    parts, done, shifts = [], 0, [0, 0]
    while changes:
        first, end = changes[0][:2]
        starts = [first + shift for shift in shifts]
        while changes and (changes[0][0] < end or changes[0][:2] == (first, end)):
            _, last, side, growth = changes.pop(0)
            end, shifts[side] = max(end, last), shifts[side] + growth
        ours, theirs = ("".join(sides[n][starts[n] : end + shifts[n]]) for n in (0, 1))
        was = "".join(old[first:end])
        parts += old[done:first]
        if theirs in (was, ours) or ours == was:
            parts.append(theirs if ours == was else ours)
        else:
            ours, theirs = (text and text.removesuffix("\n") + "\n" for text in (ours, theirs))
            parts.append(f"{CONFLICT_START}{ours}=======\n{theirs}>>>>>>> converted now\n")
        done = end
    return "".join([*parts, *old[done:]])
