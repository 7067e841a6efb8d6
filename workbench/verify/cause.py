"""Find where a mismatch starts: the first launch whose results differ, and the lanes at fault."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from workbench.backends.faults import Locate
from workbench.backends.outcome import Conditions
from workbench.backends.trace import Exchange, Trace
from workbench.findings import Finding
from workbench.verify.compare import Context, compare_data
from workbench.verify.coverage import Code
from workbench.verify.original import PINNED, Prober
from workbench.verify.report import Difference
from workbench.verify.rounding import source_of_rounding
from workbench.wording import abridged

_WARP = 32
_MASK = (1 << _WARP) - 1
_SHOWN_LANES = 8
_SHOWN_VOTES = 4
_GROWTH = 100
"""An error that has crept over the tolerance is still within this many times of it."""
_LOGICAL_WARPS = "cuda_compat/warp.h"
_LIBRARY = re.compile(r"\b(?:cub|thrust|rocprim|hipcub)::")

Thread = tuple[int, int]
Pair = tuple[Exchange, Exchange]
Parting = tuple[int, Difference]
"""The index of a launch, and the first of its results that differs."""


def find_cause(
    original: Prober, port: Prober, conditions: Conditions, context: Context, locate: Locate
) -> list[str]:
    """Sentences for a report, from further runs. `conditions` are those for the original."""

    def traces(**watch: int) -> tuple[Trace, Trace] | None:
        ours = original(replace(conditions, **watch))  # type: ignore[arg-type]
        theirs = ours and port(replace(PINNED, **watch))  # type: ignore[arg-type]
        return (ours.trace, theirs.trace) if ours and theirs else None

    watched = traces(watch_launches=True)
    if not watched:
        return []
    first = _first_launch(*watched, context)
    sentences = list(_rounding(*watched, first, context, original))
    if not first:
        return sentences
    sentences.append(f"first launch whose results differ: {_shown(watched[0], *first)}")
    sentences += _operator(*watched, first[0], context, locate)
    index = sum(earlier.completed for earlier in watched[0].launches[: first[0]])
    lanes = traces(watch_lanes=index)
    if not lanes:
        return sentences
    ported: Sequence[Exchange] = lanes[1].exchanges
    if any((source.parent / _LOGICAL_WARPS).exists() for source in port.sources):
        ported = [_within_warp(exchange, port.target.wave_size) for exchange in ported]
    wrong = _first_exchange(lanes[0].exchanges, ported)
    as_given = {str(path.absolute()): str(path) for path in (*original.sources, *port.sources)}
    return [*sentences, *(_describe(wrong, locate, as_given) if wrong else ())]


def _within_warp(exchange: Exchange, wave_size: int) -> Exchange:
    """The support header keeps only the thread's own 32 lanes of a ballot."""
    if exchange.kind != "ballot":
        return exchange
    first_lane = exchange.thread % wave_size // _WARP * _WARP
    return replace(exchange, received=exchange.received >> first_lane & _MASK)


def _first_launch(original: Trace, port: Trace, context: Context) -> Parting | None:
    counts = len(original.launches), len(port.launches)
    for index, (ours, theirs) in enumerate(zip(original.launches, port.launches, strict=False)):
        if ours.kernel != theirs.kernel and _LIBRARY.search(ours.kernel + theirs.kernel):
            continue  # The vendors' libraries take other steps to the same result.
        if counts[0] != counts[1] and ours.kernel != theirs.kernel:
            break
        if differences := _differences(original, port, index, context):
            return index, differences[0]
    return None


def _differences(original: Trace, port: Trace, index: int, context: Context) -> list[Difference]:
    ours, theirs = (replace(one, readbacks=one.launches[index].written) for one in (original, port))
    return compare_data(ours, theirs, context).differences


def _shown(original: Trace, index: int, difference: Difference) -> str:
    kernel = original.launches[index].kernel
    return f"{index + 1} of {len(original.launches)}, kernel {kernel}: {_short(difference)}"


def _rounding(
    original: Trace, port: Trace, first: Parting | None, context: Context, program: Prober
) -> Iterator[str]:
    """If an earlier launch than the `first` to differ has differed within the tolerance."""
    start = _first_launch(original, port, replace(context, rtol=0, atol=0))
    if not start or not first or start[0] == first[0]:
        return
    loose = replace(context, rtol=context.rtol * _GROWTH, atol=context.atol * _GROWTH)
    is_small = not _differences(original, port, first[0], loose)
    # One integer is often a decision, such as whether a fit has converged.
    is_decision = first[1].count == 1 and {first[1].original, first[1].port} == {"0", "1"}
    if is_small or is_decision:
        code = Code(program.sources, program.settings)
        why = source_of_rounding(original.launches[start[0]].kernel, code, original)
        effect = "enlarge" if is_small else "decide by"
        yield f"likely cause: rounding, which later launches {effect}"
        yield f"first launch that rounds differently: {_shown(original, *start)}; {why}"


def _operator(
    original: Trace, port: Trace, index: int, context: Context, locate: Locate
) -> Iterator[str]:
    """In PyTorch: which operator this launch is part of, and the lines of its stores."""
    ours, launch = original.launches[index], port.launches[index]
    if not ours.caller:
        return
    yield f"operator: {ours.caller}"
    pairs = zip(ours.written, launch.written, strict=False)
    wrong = [
        other.destination
        for one, other in pairs
        if compare_data(
            replace(original, readbacks=(one,)), replace(port, readbacks=(other,)), context
        ).differences
    ]
    stores = (place.rpartition(":") for into, place in launch.stores if into in wrong[:1])
    found = (locate(Finding(path, int(line), 1, "", "note", "")) for path, _, line in stores)
    # If the port stores nothing there, the original's lines say what is missing.
    places = [f"{one.path}:{one.line}" for one in found] or [place for _, place in ours.stores]
    yield f"stored at: {abridged(list(dict.fromkeys(places)))}"


def _short(difference: Difference) -> str:
    place = difference.place.partition(" in copy ")[0]
    return f"{place} is {difference.original} in the original, and {difference.port} in the port"


def _by_thread(exchanges: Iterable[Exchange], kind: str) -> dict[Thread, list[Exchange]]:
    threads = defaultdict(list)
    for exchange in exchanges:
        if exchange.kind == kind:
            threads[exchange.block, exchange.thread].append(exchange)
    return threads


def _first_exchange(original: Sequence[Exchange], port: Sequence[Exchange]) -> list[Pair]:
    """The earliest shuffle or vote to which a warp gave the same values, and got other ones."""
    for kind in ("shuffle", "ballot"):
        ours, theirs = _by_thread(original, kind), _by_thread(port, kind)
        for block in sorted({block for block, _ in ours}):
            threads = [thread for thread in sorted(ours) if thread[0] == block]
            for step in range(max(len(ours[thread]) for thread in threads)):
                pairs = [
                    (ours[thread][step], theirs[thread][step])
                    for thread in threads
                    if step < min(len(ours[thread]), len(theirs.get(thread, ())))
                ]
                if any(not _gave_alike(one, other) for one, other in pairs):
                    break  # The fault lies earlier, in other code.
                if wrong := [pair for pair in pairs if _received(pair[0]) != _received(pair[1])]:
                    return wrong
    return []


def _gave_alike(original: Exchange, port: Exchange) -> bool:
    return original.given & _MASK == port.given & _MASK


def _received(exchange: Exchange) -> int:
    return exchange.received & _MASK if exchange.kind == "shuffle" else exchange.received


def _describe(wrong: Sequence[Pair], locate: Locate, names: Mapping[str, str]) -> list[str]:
    # A wider vote harms first those threads whose low bits change: CUDA code keeps no others.
    wrong = [pair for pair in wrong if (pair[0].received ^ pair[1].received) & _MASK] or wrong
    first, ported = wrong[0]
    most = _SHOWN_LANES if first.kind == "shuffle" else _SHOWN_VOTES
    shown = [pair for pair in wrong if pair[0].line == first.line][:most]
    place = locate(Finding(ported.path, ported.line, 1, "", "note", ""))
    ours, theirs = (f"{names.get(one.path, one.path)}:{one.line}" for one in (first, place))
    also = "" if ours == theirs else f" (the port's {theirs})"
    operation = "shuffle" if first.kind == "shuffle" else "vote"
    rows = {
        "thread": [str(one.thread) for one, _ in shown],
        "gave": [_value(one.given, "shuffle") for one, _ in shown],
        "original got": [_value(one.received, first.kind) for one, _ in shown],
        "port got": [_value(other.received, first.kind) for _, other in shown],
    }
    width = max(len(cell) for cells in rows.values() for cell in cells)
    return [
        f"first {operation} that differs: {ours}{also}, in block {first.block}",
        *(
            f"  {name:<13}{' '.join(cell.rjust(width) for cell in cells)}"
            for name, cells in rows.items()
        ),
    ]


def _value(bits: int, kind: str) -> str:
    """A shuffle moves 32 bits of no known type. Those of ordinary floats are huge as integers."""
    if kind == "ballot":
        return hex(bits)
    raw = (bits & _MASK).to_bytes(4, "little")
    integer, (number,) = int.from_bytes(raw, "little", signed=True), struct.unpack("<f", raw)
    return f"{number:#.6g}" if 1e-9 < abs(number) < 1e9 else str(integer)
