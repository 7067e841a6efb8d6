"""Compare one readback of the original with the port's, element by element."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from workbench.backends.trace import (
    FIRST_KERNEL,
    HOST_WRITTEN,
    UNWRITTEN,
    ElementType,
    Field,
    Readback,
    Region,
)
from workbench.verify.compare.scalars import (
    Array,
    Column,
    are_addresses,
    are_close,
    columns,
    errors,
)
from workbench.verify.compare.tally import DEPENDS_ON, Cause, Context, Tally
from workbench.verify.report import Difference
from workbench.wording import excerpt

_BYTE = ElementType("unsigned char", 1, (Field("", 0, "uint", 1),))
NEVER_WRITTEN = "bytes that the original never wrote"
_NOTHING = "nothing: it was never written"
_MOST_ROUNDING = 0.01
"""Floats that vary between the original's runs by less than this share vary by rounding."""
_SPREADS = 8
"""How many times the original's own rounding spread the port may be away."""
_SAMPLE = 4096
_FLIPS_AMONG = 20
"""One 16-bit float in this many may round to its neighbour."""
_STEP_OF_A_SUM = 2.0**-8
"""The step between halves that are four times an array's typical value, as a share of that."""


@dataclass(frozen=True)
class Side:
    readback: Readback
    kernels: Sequence[str]

    def kernel(self, position: int, size: int) -> str | None:
        index = int(self.readback.writers[position : position + size].max()) - FIRST_KERNEL
        return self.kernels[index] if 0 <= index < len(self.kernels) else None

    def writer(self, position: int, size: int) -> str | None:
        if name := self.kernel(position, size):
            return f"kernel {excerpt(name)}"
        last = self.readback.writers[position : position + size].max()
        return "the host" if last == HOST_WRITTEN else None


@dataclass(frozen=True)
class Varied:
    """The same readback in two runs of the original."""

    cause: Cause
    base: NDArray[np.uint8]
    varied: NDArray[np.uint8]


def compare_readback(
    original: Side, port: Side, context: Context, variations: Sequence[Varied] = ()
) -> Tally:
    """Both must have the same size."""
    tally = Tally(buffers=1)
    masks = _written_mask(original.readback), _written_mask(port.readback)
    wrong: list[tuple[int, Difference]] = []
    for region in _regions(original.readback, port.readback):
        for column in columns(region):
            if column.field.kind == "pointer":
                tally.excuse("pointers", column.name)
                continue
            scalars = _Scalars(column, original, port, masks, context)
            indices = scalars.compare(variations, tally)
            if indices.size:
                wrong.append((column.position(int(indices[0])), scalars.difference(indices)))
    if wrong:
        first = min(wrong, key=lambda found: found[0])[1]
        tally.differences.append(replace(first, count=sum(found.count for _, found in wrong)))
    if original.readback.launches_before == port.readback.launches_before == 0:
        tally.evidence = 0
    return tally


def _written_mask(readback: Readback) -> NDArray[np.uint8]:
    written: NDArray[np.bool_] = readback.writers != UNWRITTEN
    return written.view(np.uint8) * np.uint8(255)


def _regions(original: Readback, port: Readback) -> Sequence[Region]:
    """The original's types, or the port's where only they are known."""
    for readback in (original, port):
        if any(region.element.size > 1 for region in readback.regions):
            return readback.regions
    return original.regions or port.regions or [Region(0, original.data.size, 0, "bytes", _BYTE)]


class _Scalars:
    """One column on both sides. Bytes that the original never wrote read as zero."""

    def __init__(
        self,
        column: Column,
        original: Side,
        port: Side,
        masks: tuple[NDArray[np.uint8], NDArray[np.uint8]],
        context: Context,
    ) -> None:
        self.column, self.sides, self.context = column, (original, port), context
        self.present = np.broadcast_to(np.uint8(1), masks[0].shape)
        self.written, self.port_written = column.bits(masks[0]), column.bits(masks[1])
        self.original, self.port = (
            self._read(original.readback.data),
            self._read(port.readback.data),
        )

    def _read(self, data: NDArray[np.uint8]) -> Array:
        return self.column.values(self.column.bits(data) & self.written)

    def _raw(self, values: Array) -> Array:
        return values.view(f"u{values.itemsize}")

    def compare(self, variations: Sequence[Varied], tally: Tally) -> Array:
        """The indices of the scalars that the port has wrong."""
        count = int(np.count_nonzero(self.written))
        if count < self.written.size and count < np.count_nonzero(self.column.bits(self.present)):
            tally.excuse(NEVER_WRITTEN, self.column.name)
        unequal = np.flatnonzero(self._raw(self.original) != self._raw(self.port))
        wrong = self._beyond_tolerance(unequal, tally) if self.column.is_float else unequal
        for variation in variations:
            if wrong.size:
                kept = self._unexplained(wrong, variation, tally)
                if variation.cause == "clock":
                    count -= wrong.size - kept.size
                wrong = kept
        tally.elements += count
        tally.bytes += count * self.column.field.size
        tally.evidence += 0 if self._is_below_tolerance(unequal, tally) else count
        missing = np.flatnonzero((self.written != 0) & (self.port_written == 0))
        if self.sides[0].readback.origin == "managed" and count < self.written.size:
            missing = np.union1d(missing, self._overwritten(tally))
        return np.union1d(wrong, missing) if missing.size else wrong

    def _overwritten(self, tally: Tally) -> Array:
        """The host's values in managed memory that only the port's kernels change.

        The host's stores leave no mark, but any value that fresh memory does not hold is its own.
        """
        ours, theirs = (self.column.bits(side.readback.data) for side in self.sides)
        is_changed = (self.written == 0) & (self.port_written != 0) & (ours != theirs)
        if fresh := self.sides[0].readback.fresh:
            pattern = np.full(self.present.size // 4 + 1, fresh, np.uint32).view(np.uint8)
            is_changed &= ours != self.column.bits(pattern)
        changed = np.flatnonzero(is_changed)
        self.original[changed] = self.column.values(ours[changed])
        self.port[changed] = self.column.values(theirs[changed])
        if self.column.is_float:
            changed = self._beyond_tolerance(changed, tally)
        if fresh:
            return changed
        if (zeros := changed[ours[changed] == 0]).size:
            tally.doubts.append(
                f"only the port writes {self.column.place(int(zeros[0]))}, where the original's "
                "mapped memory holds a zero that the host may have put there"
            )
        return np.compress(ours[changed] != 0, changed)

    def _beyond_tolerance(self, unequal: Array, tally: Tally) -> Array:
        original, port = self.original[unequal], self.port[unequal]
        close = are_close(original, port, self.context.rtol, self.context.atol)
        if self.context.scales_atol and not close.all():
            close |= are_close(
                original, port, self.context.rtol, self.context.rtol * self._typical()
            )
        if self.column.field.size == 2 and self.context.rtol > 0:
            shift = 8 * (original.itemsize - 2)
            steps = (self._raw(original) >> shift).astype(int) - (self._raw(port) >> shift)
            is_step = np.abs(steps) == 1
            if self.context.rounded_matrices:
                is_step |= are_close(original, port, 0, _STEP_OF_A_SUM * self._typical())
            flipped = ~close & is_step & np.isfinite(original) & np.isfinite(port)
            if 0 < np.count_nonzero(flipped) * _FLIPS_AMONG <= self.original.size:
                tally.excuse("16-bit floats that round to their neighbours", self.column.name)
                close |= flipped
        largest = errors(original[close], port[close]).max(initial=0.0)
        tally.largest_error = max(tally.largest_error, float(largest))
        return np.compress(~close, unequal)

    def _typical(self) -> float:
        """The median size of the original's values, by a sample of them."""
        sample = np.abs(self.original[:: self.original.size // _SAMPLE + 1].astype(np.float64))
        return float(np.median(np.where(np.isfinite(sample), sample, 0.0)))

    def _is_below_tolerance(self, unequal: Array, tally: Tally) -> bool:
        """Whether the values differ, but are all so small that any would pass."""
        if not self.column.is_float or not unequal.size:
            return False
        if not 0 < np.abs(self.original).max() <= self.context.atol:
            return False
        if are_close(self.original[unequal], self.port[unequal], self.context.rtol, 0).all():
            return False
        reason = "values that differ, but are all smaller than atol; set a smaller one"
        tally.excuse(reason, self.column.name)
        return True

    def _unexplained(self, wrong: Array, variation: Varied, tally: Tally) -> Array:
        base, varied = self._read(variation.base), self._read(variation.varied)
        changed = np.flatnonzero(self._raw(base) != self._raw(varied))
        if not changed.size:
            return wrong
        reason = DEPENDS_ON[variation.cause]
        if variation.cause == "clock":
            explained = np.isin(wrong, changed) & _are_timings(base[changed], varied[changed])
        elif self._are_addresses(wrong) and np.isin(wrong, changed).all():
            explained, reason = np.full(wrong.size, True), "pointers"
        else:
            # An element between two that vary may have kept its value by chance.
            span = slice(changed[0], changed[-1] + 1)
            explained = (wrong >= span.start) & (wrong < span.stop)
            if explained.any():
                explained &= self._vouch(span, base, varied, wrong, reason, tally)
            return np.compress(~explained, wrong)
        if explained.any():
            tally.excuse(reason, self.column.name)
        return np.compress(~explained, wrong)

    def _are_addresses(self, indices: Array) -> bool:
        if self.column.is_float or self.column.field.size != 8:
            return False
        return all(are_addresses(side[indices]).all() for side in (self.original, self.port))

    def _vouch(
        self, span: slice, base: Array, varied: Array, wrong: Array, reason: str, tally: Tally
    ) -> Array | bool:
        """Which of `wrong` are not the port's fault, given that the original varies in `span`."""
        name = self.column.name
        if self._agree(varied[span], self.port[span]):
            tally.excuse(f"{reason}; the port agrees with one of its runs", name)
        elif self.column.is_float and (spread := _rounding_spread(base[span], varied[span])):
            tally.excuse(f"{reason}, by rounding of up to {spread:.3g}", name)
            near: Array = are_close(
                self.original[wrong], self.port[wrong], self.context.rtol, _SPREADS * spread
            )
            return near
        elif self._agree(np.sort(base[span]), np.sort(varied[span])):
            if not self._agree(np.sort(self.original[span]), np.sort(self.port[span])):
                return False
            tally.excuse(f"{reason}; the port holds the same values", f"the order of {name}")
        else:
            tally.doubts.append(f"{name} differs, but {reason}")
            tally.unsteady_data = True
        return True

    def _agree(self, original: Array, port: Array) -> bool:
        if self.column.is_float:
            return bool(are_close(original, port, self.context.rtol, self.context.atol).all())
        return np.array_equal(original, port)

    def difference(self, indices: Array) -> Difference:
        index = int(indices[0])
        where = self.column.position(index), self.column.field.size
        return Difference(
            "data",
            self.column.place(index),
            str(self.original[index]),
            str(self.port[index]) if self.port_written[index] else _NOTHING,
            indices.size,
            *(side.writer(*where) for side in self.sides),
        )


def holds_only_other_timings(base: Sequence[Readback], stretched: Sequence[Readback]) -> bool:
    """Whether stretching the clock changed nothing in the device data but timings."""
    if [one.data.size for one in base] != [one.data.size for one in stretched]:
        return False
    for ours, theirs in zip(base, stretched, strict=True):
        if np.array_equal(ours.data, theirs.data):
            continue
        mask = _written_mask(ours)
        for column in (column for region in ours.regions for column in columns(region)):
            before, after = (column.bits(one.data & mask) for one in (ours, theirs))
            changed = before != after
            values = column.values(before[changed]), column.values(after[changed])
            if column.field.kind != "pointer" and not _are_timings(*values):
                return False
    return True


def _are_timings(base: Array, stretched: Array) -> bool:
    """Timings grow when the clock is stretched. Data from a seed that changed goes both ways."""
    return bool(np.count_nonzero(stretched > base) >= 0.9 * base.size)


def _rounding_spread(base: Array, varied: Array) -> float:
    """The largest difference between two runs, or zero if it is more than rounding."""
    finite = np.isfinite(base)
    if not np.array_equal(finite, np.isfinite(varied)) or not finite.any():
        return 0.0
    spread = float(errors(base, varied).max())
    typical = float(np.abs(base[finite].astype(np.float64)).mean())
    permuted = np.array_equal(np.sort(base), np.sort(varied))
    return spread if spread <= _MOST_ROUNDING * typical and not permuted else 0.0
