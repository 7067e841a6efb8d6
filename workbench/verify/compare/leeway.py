"""The words and lines of the original's output that two of its own runs show to vary."""

import re
from collections.abc import Sequence

from workbench.verify.compare.scalars import are_close
from workbench.verify.compare.tally import Context, Variation
from workbench.verify.compare.tokens import (
    changes,
    is_integer,
    is_number,
    paired_lines,
    shape,
    value,
)

_TIME_UNIT = re.compile(
    r"[mun\u00b5]?s(?:ecs?)?|(?:milli|micro|nano)?seconds?|cycles|clocks|ticks|fps"
    r"|[kmgt]?(?:fl)?ops?(?:/s)?|[kmgt]i?b(?:ps)|\w+/s(?:ec)?",
    re.IGNORECASE,
)
_TIME_LABEL = re.compile(
    r"time|elapsed|took|duration|latency|bandwidth|throughput|performance|speed", re.IGNORECASE
)
_SPEED_UP = re.compile(r"speed[- ]?up|faster|slower", re.IGNORECASE)
_WARPS = re.compile(r"\b(?:warps|waves|wavefronts)\b", re.IGNORECASE)
_OCCUPANCY = re.compile(
    r"\bocc(?:up|\b)|(?:active|resident)\W*(?:blocks|threads|warps)"
    r"|blocks?\W*(?:per|/)\W*(?:sm|cu|mp|multiprocessor)\b",
    re.IGNORECASE,
)


class Leeway:
    def __init__(
        self,
        variation: Variation,
        expected: Sequence[str],
        base: Sequence[str],
        varied: Sequence[str],
        context: Context,
    ) -> None:
        """`expected` is the same as `base`, unless it comes from a real GPU."""
        self.variation, self._context = variation, context
        self._base, self._varied = base, varied
        pairs = list(paired_lines(base, varied))
        self._varied_index = {one: other for one, other in pairs if one is not None}
        self._base_index = _corresponding(expected, base)
        self._optional = set()
        if variation.cause == "device" or (variation.cause == "clock" and variation.steady):
            self._optional = {
                shape(base[one]) for one, other in pairs if other is None and one is not None
            }
            self._optional |= {
                shape(varied[other]) for one, other in pairs if one is None and other is not None
            }
        self.reorders = bool(pairs) and sorted(base) == sorted(varied)
        """Whether only the order of the lines varies."""

    def is_optional(self, line: str) -> bool:
        """Whether lines like this one come and go."""
        return bool(self._optional) and shape(line) in self._optional

    def lines(self, index: int) -> tuple[str, str] | None:
        """Line `index` of the expected output in the two runs, if it varies."""
        base = self._base_index.get(index)
        varied = None if base is None else self._varied_index.get(base)
        if base is None or varied is None or self.reorders:
            return None
        return self._base[base], self._varied[varied]

    def varying(
        self, expected: Sequence[str], base: Sequence[str], varied: Sequence[str]
    ) -> set[int]:
        """The indices of the tokens of an expected line that vary."""
        found: set[int] = set()
        for ours, theirs in changes(base, varied):
            if self._counts(base, ours, [varied[index] for index in theirs]):
                found.update(ours or (ours.start - 1, ours.start))
        if list(expected) == list(base):
            return found
        moved: set[int] = set()
        shift = done = 0
        for ours, theirs in (*changes(base, expected), (range(len(base), len(base)), range(0))):
            moved.update(index + shift for index in range(done, ours.start) if index in found)
            if found.intersection(ours or (ours.start - 1, ours.start)):
                moved.update(theirs)
            shift, done = theirs.stop - ours.stop, ours.stop
        return moved

    def _counts(self, line: Sequence[str], where: range, varied: Sequence[str]) -> bool:
        """Whether this change shows that the words are free, rather than that a result moved."""
        cause, steady = self.variation.cause, self.variation.steady
        base = [line[index] for index in where]
        numbers = len(base) == len(varied) == 1 and is_number(base[0]) and is_number(varied[0])
        if cause == "warp size":
            pair = (value(base[0]), value(varied[0])) if numbers else (0, 1)
            counts_warps = pair[0] == 2 * pair[1] and bool(_WARPS.search(" ".join(line)))
            is_occupancy = numbers and bool(_OCCUPANCY.search(" ".join(line)))
            return pair == (32, 64) or counts_warps or is_occupancy
        if cause == "device":
            return steady or not numbers
        if cause == "clock":
            return steady or (numbers and reads_as_timing(line, where.start))
        if numbers and not (is_integer(base[0]) and is_integer(varied[0])):
            tolerance = self._context.rtol, self._context.atol
            return not are_close(value(base[0]), value(varied[0]), *tolerance)
        return True


def _corresponding(expected: Sequence[str], base: Sequence[str]) -> dict[int, int]:
    """For each expected line, the index of its counterpart in `base`."""
    if len(expected) == len(base):
        return {index: index for index in range(len(base))}
    pairs = list(paired_lines(expected, base))
    alone = {one for one, other in pairs if other is None}
    extra = {other for one, other in pairs if one is None}
    ours = (index for index in range(len(expected)) if index not in alone)
    return dict(zip(ours, (index for index in range(len(base)) if index not in extra), strict=True))


def reads_as_timing(line: Sequence[str], index: int) -> bool:
    """Whether a unit of time or speed follows the number, or such a label leads to it."""
    after = line[index + 1 : index + 4]
    if any(_TIME_UNIT.fullmatch(unit) for unit in ("".join(after[:1]), "".join(after))):
        return True
    return bool(_TIME_LABEL.search(_label(line, index)))


def reads_as_speed_up(line: Sequence[str], index: int) -> bool:
    """A ratio of timings stays the same when the whole clock is stretched."""
    return bool(_SPEED_UP.search(_label(line, index) + "".join(line[index + 1 : index + 3])))


def _label(line: Sequence[str], index: int) -> str:
    """The words between a number and the number or comma before it."""
    start = index
    while start > 0 and not is_number(line[start - 1]) and line[start - 1] not in ",;|":
        start -= 1
    return "".join(line[start:index])
