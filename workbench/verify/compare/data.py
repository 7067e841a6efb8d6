"""Pair the original's readbacks with the port's, which may be cut or ordered differently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.backends.trace import Readback, Trace
from workbench.verify.compare.elements import Side, Varied, compare_readback
from workbench.verify.compare.tally import (
    HOST_THREADS,
    MOST_DIFFERENCES,
    Context,
    Tally,
    Variation,
)
from workbench.verify.report import Difference
from workbench.wording import counted

_FLAG_AND_INDEX_BYTES = 16


def compare_data(
    original: Trace, port: Trace, context: Context, variations: Sequence[Variation] = ()
) -> Tally:
    """The first pairing under which the data agrees, or else the most direct one."""
    failed = None
    for tally in _Pairer(original, port, context, variations).pairings():
        if not tally.differences:
            return tally
        failed = failed or tally
    assert failed
    if original.has_host_threads or port.has_host_threads:
        ours, theirs = (replace(run, readbacks=_final(run.readbacks)) for run in (original, port))
        return _Pairer(ours, theirs, context, ()).in_any_order() or failed
    return failed


def array_name(readback: Readback) -> str:
    return readback.regions[0].name if readback.regions else "a buffer"


@dataclass(frozen=True)
class _Pairer:
    original: Trace
    port: Trace
    context: Context
    variations: Sequence[Variation]

    def pairings(self) -> Iterator[Tally]:
        ours, theirs = self.original.readbacks, self.port.readbacks
        if sum(one.data.size for one in ours) != sum(one.data.size for one in theirs):
            yield self._one_by_one()
            return
        in_order = list(range(len(ours)))
        yield self._as_streams(in_order, theirs)
        # Copies in another order are the same copies only if they reach the same host arrays.
        by_place = sorted(in_order, key=lambda index: ours[index].destination)
        if any(one.destination for one in theirs):
            yield self._as_streams(by_place, sorted(theirs, key=lambda one: one.destination))

    def in_any_order(self) -> Tally | None:
        """Give each copy a counterpart of its own. One that has none differs from the nearest."""
        tally, left = Tally(), list(self.port.readbacks)
        if len(left) != len(self.original.readbacks):
            return None
        for index, ours in enumerate(self.original.readbacks):
            alike = [n for n, other in enumerate(left) if other.data.size == ours.data.size]
            alike.sort(key=lambda n: not np.array_equal(left[n].data[:64], ours.data[:64]))
            failed = []
            for n in alike:
                found = self._compare(index, left[n])
                if not found.differences:
                    break
                failed.append(found)
            else:
                return min(failed, key=lambda one: one.differences[0].count, default=None)
            del left[n]
            tally.add(found)
        tally.excuse(HOST_THREADS, "the order of copies to the host")
        return tally

    def _as_streams(self, order: Sequence[int], theirs: Sequence[Readback]) -> Tally:
        tally = Tally()
        sizes = [self.original.readbacks[index].data.size for index in order]
        for index, other in zip(order, _recut(theirs, sizes), strict=True):
            tally.add(self._compare(index, other))
            if len(tally.differences) >= MOST_DIFFERENCES:
                break
        return tally

    def _one_by_one(self) -> Tally:
        """Let the port copy back more than the original, but nothing less that matters."""
        tally, left = Tally(), list(self.port.readbacks)
        latest: dict[tuple[str, int, int], Readback] = {}
        for index, ours in enumerate(self.original.readbacks):
            spare = len(left) - (len(self.original.readbacks) - index)
            attempts = (self._compare(index, other) for other in left[: max(spare, 0) + 1])
            found = next(((n, one) for n, one in enumerate(attempts) if not one.differences), None)
            if found:
                for extra in left[: found[0]]:
                    self._judge_extra(extra, None, tally)
                tally.add(found[1])
                latest[_identity(left[found[0]])] = left[found[0]]
                del left[: found[0] + 1]
            elif spare < 0 and self._is_redundant(index):
                tally.excuse("repeated copies that only the original makes", array_name(ours))
            else:
                tally.add(self._compare(index, left[0] if left else None))
                return tally
        for extra in left:
            self._judge_extra(extra, latest.get(_identity(extra)), tally)
        return tally

    def _is_redundant(self, index: int) -> bool:
        """Whether the host saw this data before, or sees its managed memory again later."""
        readbacks = self.original.readbacks
        ours = readbacks[index]
        if ours.origin == "managed" and any(
            _identity(later) == _identity(ours) for later in readbacks[index + 1 :]
        ):
            return True
        return any(
            (_identity(earlier), earlier.destination) == (_identity(ours), ours.destination)
            and np.array_equal(earlier.data, ours.data)
            for earlier in readbacks[:index]
        )

    def _judge_extra(self, extra: Readback, earlier: Readback | None, tally: Tally) -> None:
        """A last copy that replaces compared data with other values changes the result."""
        if extra.origin == "tensor":
            deeds = "no kernel writes to it", "a kernel does"
            tally.differences.append(Difference("data", f"the tensor {array_name(extra)}", *deeds))
            return
        if earlier and earlier.destination == extra.destination:
            sides = Side(earlier, self.port.kernels), Side(extra, self.port.kernels)
            for found in compare_readback(*sides, self.context).differences:
                place = f"{found.place}, which the port copies back once more"
                tally.differences.append(replace(found, place=place, original_writer=None))
                return
        tally.excuse("data that only the port copies back", array_name(extra))

    def _compare(self, index: int, other: Readback | None) -> Tally:
        ours = self.original.readbacks[index]
        size, copied = ours.data.size, other.data.size if other else 0
        if not other or copied < size:
            amounts = counted(size, "byte"), counted(copied, "byte") if other else "no such copy"
            place = f"the size of {array_name(ours)} in {self._label(index)}"
            tally = Tally()
            if other:
                sides = (
                    Side(ours.cut(copied), self.original.kernels),
                    Side(other, self.port.kernels),
                )
                tally = compare_readback(*sides, self.context)
            tally.differences.append(Difference("data", place, *amounts))
            return tally
        if _found_nothing(Side(ours, self.original.kernels)):
            ours, size, copied = ours.cut(1), 1, 1
        sides = Side(ours, self.original.kernels), Side(other.cut(size), self.port.kernels)
        tally = compare_readback(*sides, self.context, list(self._varied(index)))
        if copied > size:
            tally.excuse("data that only the port copies back", f"the end of {array_name(other)}")
        if len(self.original.readbacks) > 1:
            tally.differences = [
                replace(found, place=f"{found.place} in {self._label(index)}")
                for found in tally.differences
            ]
        return tally

    def _label(self, index: int) -> str:
        if self.original.readbacks[index].origin == "tensor":
            return f"result {index + 1} of {len(self.original.readbacks)}"
        return f"copy {index + 1} of {len(self.original.readbacks)} to the host"

    def _varied(self, index: int) -> Iterator[Varied]:
        size = self.original.readbacks[index].data.size
        for variation in self.variations:
            runs = variation.base.trace.readbacks, variation.varied.trace.readbacks
            alike = all(index < len(run) and run[index].data.size == size for run in runs)
            if alike and variation.cause in ("clock", "order", "repeat"):
                yield Varied(variation.cause, runs[0][index].data, runs[1][index].data)


def _found_nothing(side: Side) -> bool:
    """Thrust's searches, such as `equal`, fetch a flag and an index that means nothing without."""
    is_pair = side.readback.data.size == _FLAG_AND_INDEX_BYTES
    return is_pair and not side.readback.data[0] and "::__find_if::" in (side.kernel(0, 1) or "")


def _final(readbacks: Sequence[Readback]) -> tuple[Readback, ...]:
    """Managed memory only as it was last: one thread may synchronise while another is at work."""
    managed = {one.destination: one for one in readbacks if one.origin == "managed"}
    return (*(one for one in readbacks if one.origin != "managed"), *managed.values())


def _identity(readback: Readback) -> tuple[str, int, int]:
    offset = readback.regions[0].offset if readback.regions else 0
    return array_name(readback), offset, readback.data.size


def _recut(readbacks: Sequence[Readback], sizes: Sequence[int]) -> Sequence[Readback]:
    """The same bytes in the same order, in pieces of these sizes."""
    if [readback.data.size for readback in readbacks] == list(sizes) or not readbacks:
        return readbacks
    ends = np.cumsum(sizes)[:-1]
    data = np.split(np.concatenate([readback.data for readback in readbacks]), ends)
    writers = np.split(np.concatenate([readback.writers for readback in readbacks]), ends)
    return [
        replace(readbacks[0], data=one, writers=other, regions=())
        for one, other in zip(data, writers, strict=True)
    ]
