"""Compare two texts line by line: integers exactly, and other numbers within tolerance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from workbench.verify.compare import names
from workbench.verify.compare.error_figures import heading, is_error_figure, names_an_error
from workbench.verify.compare.leeway import Leeway, reads_as_speed_up, reads_as_timing
from workbench.verify.compare.scalars import are_close
from workbench.verify.compare.tally import DEPENDS_ON, Context, Tally
from workbench.verify.compare.tokens import (
    are_similar,
    changes,
    is_integer,
    is_number,
    last_digit,
    shape,
    tokens,
    value,
)
from workbench.verify.report import Difference
from workbench.wording import excerpt

THREADS_PRINT = "threads print in no fixed order"

_MOST_COUNTED = 10_000
_WITHIN_TOLERANCE = ""
_FILE_NAMES = "file names and line numbers"

Lines = Sequence[tuple[int, str]]


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


@dataclass(frozen=True)
class TextComparer:
    kind: Literal["output", "file"]
    name: str
    original: Sequence[str]
    context: Context
    leeways: Sequence[Leeway]
    data: Tally
    """The comparison of the device data, from which the printed results come."""
    timed: Literal["no", "virtual", "real"]
    """The clock that the programs read."""

    def compare(self, port: Sequence[str], any_order: bool) -> Tally:
        original = self.original
        if original == port:
            return Tally()
        tally = self._walk(list(enumerate(original)), list(enumerate(port)))
        if tally.differences and (any_order or any(one.reorders for one in self.leeways)):
            unordered = self._walk(_unmatched(original, port), _unmatched(port, original))
            if not unordered.differences:
                unordered.excuse(THREADS_PRINT, f"the order of lines in {self.name}")
                return unordered
        return tally

    def _walk(self, original: Lines, port: Lines) -> Tally:
        tally, ours, theirs = Tally(), 0, 0
        while ours < len(original) or theirs < len(port):
            left = original[ours] if ours < len(original) else None
            right = port[theirs] if theirs < len(port) else None
            reasons = self._reasons(*left, right[1]) if left and right else None
            if left and right and reasons is not None and not self._is_added(left[1], right[1]):
                self._note(reasons, left[0], tally)
                ours, theirs = ours + 1, theirs + 1
            elif left and (reason := self._why_optional(left[1])):
                tally.excuse(reason, self._place(left[0]))
                ours += 1
            elif right and (reason := self._why_optional(right[1])):
                tally.excuse(reason, f"the port's {self._place(right[0])}")
                theirs += 1
            else:
                tally.differences.append(self._difference(original[ours:], port[theirs:]))
                break
        return tally

    def _note(self, reasons: set[str], index: int, tally: Tally) -> None:
        for reason in sorted(reasons - {_WITHIN_TOLERANCE}):
            # What varies by itself is excused only by the device data that it was made from.
            if reason in (DEPENDS_ON["order"], DEPENDS_ON["repeat"]) and not self.data.evidence:
                tally.doubts.append(f"{self._place(index)} differs, but {reason}")
            else:
                tally.excuse(reason, self._place(index))

    def _place(self, index: int) -> str:
        return f"{self.name}, line {index + 1}"

    def _is_added(self, original: str, port: str) -> bool:
        """A line that comes and goes could pass for another whose words are free."""
        is_optional = self._why_optional(port) and not self._why_optional(original)
        return bool(is_optional) and not are_similar(original, port)

    def _why_optional(self, line: str) -> str | None:
        causes = (one.variation.cause for one in self.leeways if one.is_optional(line))
        return next((DEPENDS_ON[cause] for cause in causes), None)

    def _difference(self, original: Lines, port: Lines) -> Difference:
        pairs = zip(original[:_MOST_COUNTED], port[:_MOST_COUNTED], strict=False)
        count = sum(self._reasons(*left, right[1]) is None for left, right in pairs)
        texts = [side[0][1] if side else "" for side in (original, port)]
        characters = enumerate(zip_longest(*texts))
        around = next((index for index, (one, other) in characters if one != other), 0)
        ours, theirs = (
            excerpt(side[0][1], around) if side else "(no such line)" for side in (original, port)
        )
        place = self._place((original or port)[0][0])
        aligned = len(original) == len(port) <= _MOST_COUNTED
        return Difference(self.kind, place, ours, theirs, count if aligned else 1)

    def _reasons(self, index: int, original: str, port: str) -> set[str] | None:
        """Why the differences between two lines do not count. None if one does."""
        if original == port:
            return set()
        original, our_files = names.take_file_names(original, self.context)
        port, their_files = names.take_file_names(port, self.context)
        original, our_times = names.take_build_times(original, self.context)
        port, their_times = names.take_build_times(port, self.context)
        ours, theirs = tokens(original), tokens(port)
        reasons = set() if our_files == their_files else {_FILE_NAMES}
        if our_times != their_times:
            reasons.add("the time of the build")
        for mine, other in changes(ours, theirs):
            reason = None
            if len(mine) == len(other) == 1:
                reason = self._why_alike(ours, mine.start, theirs[other.start])
                if reason is None and self._is_error_figure(
                    index, ours, mine.start, theirs[other.start]
                ):
                    reason = "measures of rounding error, from device data within tolerance"
            if reason is None:
                reason = self._why_free(index, ours, mine, [theirs[n] for n in other])
            if reason is None:
                return None
            reasons.add(reason)
        return reasons or None  # With no other change, the spacing is the program's result.

    def _why_alike(self, line: Sequence[str], index: int, port: str) -> str | None:
        original, before = line[index], line[max(index - 20, 0) : index]
        if not (is_number(original) and is_number(port)):
            return "the vendors' names" if names.are_counterparts(original, port) else None
        if not (is_integer(original) and is_integer(port)) and self._are_close(
            line, original, port
        ):
            return _WITHIN_TOLERANCE
        if names.are_same_enumerator(original, port, self.context):
            return "the vendors' numbers for an enumerator"
        if names.are_pointers(original, port, before, self.context):
            return "pointers"
        if names.are_same_source_line(line, index, port, self.context):
            return _FILE_NAMES
        timing = self.timed == "real" and reads_as_timing(line, index)
        if timing or (self.timed != "no" and reads_as_speed_up(line, index)):
            return DEPENDS_ON["clock"]
        return None

    def _are_close(self, line: Sequence[str], original: str, port: str) -> bool:
        atol = self.context.atol
        if self.data.largest_error:
            # Data that differs within tolerance may round the other way, or be the number itself.
            atol += 1.01 * max(last_digit(original), last_digit(port))
            if names_an_error(line):
                atol += self.data.largest_error
        return bool(are_close(value(original), value(port), self.context.rtol, atol))

    def _is_error_figure(self, index: int, line: Sequence[str], where: int, port: str) -> bool:
        if not self.data.largest_error or self.data.differences:
            return False
        are_numbers = is_number(line[where]) and is_number(port)
        return are_numbers and is_error_figure(line, where, port, heading(self.original, index))

    def _why_free(
        self, index: int, line: Sequence[str], where: range, port: Sequence[str]
    ) -> str | None:
        for leeway in self.leeways:
            if not (runs := leeway.lines(index)):
                continue
            base, varied = (tokens(names.take_file_names(run, self.context)[0]) for run in runs)
            varying = leeway.varying(line, base, varied)
            fixed = [line[n] for n in where if n not in varying]
            touches = varying.intersection(where or (where.start - 1, where.start))
            as_varied = leeway.variation.cause != "warp size" or set(port) <= set(varied)
            if touches and as_varied and not any(map(is_number, fixed)):
                return DEPENDS_ON[leeway.variation.cause]
        return None


def _unmatched(lines: Sequence[str], others: Sequence[str]) -> Lines:
    """The lines that `others` does not have anywhere, with like ones in like places."""
    available, left = Counter(others), []
    for index, line in enumerate(lines):
        available[line] -= 1
        if available[line] < 0:
            left.append((index, line))
    return sorted(left, key=lambda numbered: shape(names.without_vendor(numbered[1])))
