"""Compare the data that two programs' kernels left on the device."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.backends.trace import FIRST_KERNEL, UNWRITTEN, Leftover, Readback, Trace
from workbench.verify.compare.elements import NEVER_WRITTEN, Side, Varied, compare_readback
from workbench.verify.compare.tally import (
    DEPENDS_ON,
    MOST_DIFFERENCES,
    Context,
    Tally,
    Variation,
)
from workbench.verify.report import Difference
from workbench.wording import counted

_GENERATOR_STATE = re.compile(r"(?:cu|hip|roc)rand|xorwow|philox|mrg32|sobol|mtgp", re.IGNORECASE)
_GROWN_ROUNDING = 100
"""How many times the tolerance the values of a step on the way may differ by."""
_HALF = (0.4, 0.7)
"""Waves of 64 lanes write about this share of what warps of 32 do."""
_KEYS: tuple[Callable[[Leftover], Hashable], ...] = (
    lambda one: (one.name, one.size, one.is_passed_on),
    lambda one: (one.name, one.size),
    lambda one: one.size,
    lambda one: one.name,
)

_Varied = tuple[Variation, Leftover | None, Leftover | None]
"""One of the original's buffers, in the two runs of a variation."""


@dataclass(frozen=True)
class LeftComparer:
    original: Trace
    port: Trace
    context: Context
    has_wider_waves: bool
    """Whether the port's own code works in waves that are not the original's warps."""
    variations: Sequence[Variation] = ()

    def compare(self) -> Tally:
        tally = Tally()
        others = [
            (one, self._paired(one.base.trace), self._paired(one.varied.trace))
            for one in self.variations
        ]
        paired = self._paired(self.port)
        for index, ours in enumerate(self.original.left or ()):
            if self.original.has_host_threads:
                self._repair(ours, paired, index)
            theirs = paired[index]
            if ours.is_fetched:
                continue
            if not ours.parts or (theirs and not theirs.parts):
                tally.left_out += not (theirs and theirs.is_fetched)
                continue
            varied = [(one, base[index], moved[index]) for one, base, moved in others]
            tally.add(self._judge(ours, theirs, varied))
            if len(tally.differences) >= MOST_DIFFERENCES:
                break
        return tally

    def _paired(self, other: Trace) -> list[Leftover | None]:
        """For each of the original's buffers, the one of `other` that is most like it."""
        ours, free = self.original.left or (), dict(enumerate(other.left or ()))
        paired: list[Leftover | None] = [None] * len(ours)
        for key in _KEYS:
            alike: dict[Hashable, list[int]] = {}
            for number, one in reversed(free.items()):
                alike.setdefault(key(one), []).append(number)
            for index, one in enumerate(ours):
                if not paired[index] and (numbers := alike.get(key(one))):
                    paired[index] = free.pop(numbers.pop())
        return paired

    def _repair(self, ours: Leftover, paired: list[Leftover | None], index: int) -> None:
        """Host threads make their buffers in any order, so a later one may be the counterpart."""
        alike = [
            (later, theirs)
            for later, theirs in enumerate(paired[index:], index)
            if ours.parts and theirs and (theirs.name, theirs.size) == (ours.name, ours.size)
        ]
        for later, theirs in sorted(alike, key=lambda one: not one[1].parts):
            if not theirs.parts or not self._compare(ours, theirs, (), self.context).differences:
                paired[index], paired[later] = theirs, paired[index]
                return

    def _judge(self, ours: Leftover, theirs: Leftover | None, varied: Sequence[_Varied]) -> Tally:
        if _holds_generators(ours):
            return _excused("the states of random number generators", ours)
        if theirs and _differ_in_layout(ours, theirs):
            return _excused("data of types that the vendors lay out differently", ours)
        tally = self._compare(ours, theirs, varied, self.context)
        if tally.doubts:
            return _excused(DEPENDS_ON[varied[-1][0].cause], ours)
        if not tally.differences:
            return tally
        for variation, base, moved in varied:
            if variation.cause != "clock" and base and _written(base) != _written(moved):
                return _excused(DEPENDS_ON[variation.cause], ours)
        share = _written(theirs) / max(_written(ours), 1)
        if self.has_wider_waves and (ours.is_passed_on or _HALF[0] <= share <= _HALF[1]):
            return _excused("workspace that may depend on the wave size", ours)
        if not ours.is_passed_on:
            return tally
        if _steps(self.original) != _steps(self.port):
            return _excused("workspace of a port that takes other steps to its results", ours)
        loose = replace(self.context, rtol=self.context.rtol * _GROWN_ROUNDING)
        tally = self._compare(ours, theirs, varied, loose)
        if tally.differences:
            return tally
        return _excused("rounding in values that later kernels take in", ours)

    def _compare(
        self, ours: Leftover, theirs: Leftover | None, varied: Sequence[_Varied], context: Context
    ) -> Tally:
        tally, context = Tally(), replace(context, scales_atol=True)
        if theirs and theirs.size != ours.size and (len(ours.parts) > 1 or theirs.size < ours.size):
            sizes = counted(ours.size, "byte"), counted(theirs.size, "byte")
            tally.differences.append(Difference("data", f"the size of {ours.name}", *sizes))
        for part in () if tally.differences else ours.parts:
            other = _part_like(part, theirs) or replace(part, writers=np.zeros_like(part.writers))
            # What the host put there is no result, and may hold handles or the device's properties.
            computed = (part.writers >= FIRST_KERNEL) | (other.writers >= FIRST_KERNEL)
            own = replace(part, writers=np.where(computed, part.writers, np.uint16(UNWRITTEN)))
            sides = Side(own, self.original.kernels), Side(other, self.port.kernels)
            tally.add(compare_readback(*sides, context, list(_varied_parts(part, varied))))
        tally.set_aside.pop(NEVER_WRITTEN, None)
        if tally.differences:
            first, count = tally.differences[0], sum(one.count for one in tally.differences)
            place = f"{first.place}, which is left on the device"
            tally.differences = [replace(first, place=place, count=count)]
        tally.buffers = tally.left_buffers = 1
        tally.left_in_part = int(ours.parts[0].data.size < ours.size)
        return tally


def _varied_parts(part: Readback, varied: Sequence[_Varied]) -> Iterator[Varied]:
    for variation, *buffers in varied:
        base, moved = (_part_like(part, one) for one in buffers)
        if base and moved:
            yield Varied(variation.cause, base.data, moved.data)


def _part_like(part: Readback, buffer: Leftover | None) -> Readback | None:
    size = part.data.size
    for other in buffer.parts if buffer else ():
        if other.position == part.position and other.data.size >= size:
            return other.cut(size)
    return None


def _excused(reason: str, buffer: Leftover) -> Tally:
    tally = Tally()
    tally.excuse(reason, f"{buffer.name} on the device")
    return tally


def _holds_generators(buffer: Leftover) -> bool:
    elements = (region.element for region in buffer.parts[0].regions)
    return any(
        _GENERATOR_STATE.search(name)
        for element in elements
        for name in (element.name, *(field.name for field in element.fields))
    )


def _differ_in_layout(ours: Leftover, theirs: Leftover) -> bool:
    """Whether a type of one name has two sizes."""
    sizes = {region.element.name: region.element.size for region in ours.parts[0].regions}
    elements = (region.element for region in theirs.parts[0].regions)
    return any(sizes.get(one.name, one.size) != one.size for one in elements)


def _written(buffer: Leftover | None) -> int:
    """The bytes that kernels wrote."""
    parts = buffer.parts if buffer else ()
    return sum(int(np.count_nonzero(part.writers >= FIRST_KERNEL)) for part in parts)


def _steps(trace: Trace) -> list[object]:
    own = {*(trace.own_kernels or ()), *trace.library_calls}
    return [(one.grid, one.block) for one in trace.launches if one.kernel in own]
