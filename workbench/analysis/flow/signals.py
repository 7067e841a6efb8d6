"""Loops that wait for memory to change, and the writes that tell other threads to go on."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from workbench.analysis.flow.events import Event, Location, Loop, Scope
from workbench.analysis.flow.terms import GRID_SIZE, NO, YES, Term, demands, loaded
from workbench.analysis.flow.traces import Trace
from workbench.analysis.nodes import Node

NEARBY = 200
"""How many accesses lie at most between two that belong together."""

_SIGNAL_NAME = re.compile(r"(?i)([dg]_?|is_?|data_?)?(flag|ready|done|signal|published)(_?flag)?s?")


def waits(trace: Trace) -> dict[Event, list[Term]]:
    """The reads and locks that their loop repeats until they succeed, with the tests of that."""
    by_loop: dict[Loop, list[Event]] = defaultdict(list)
    for event in trace.of("poll", "acquire", "update", "store", "call"):
        if event.context.loops:
            by_loop[event.context.loops[-1]].append(event)
    found: dict[Event, list[Term]] = defaultdict(list)
    for loop, events in by_loop.items():
        polls = [event for event in events if event.kind in ("poll", "acquire")]
        ends = [list(way.items())[-1] for way in loop.exits if way and polls]
        if any(_counts(loop, test) for end, holds in ends for test, _ in demands(end, not holds)):
            continue  # It gives up after a while.
        fresh = {e.result for e in events if e.kind == "update" or not e.operands}
        fresh.update(loop.steps, (loaded(e.operands[0]) for e in events if e.writes))
        for poll in polls:
            if fresh.isdisjoint(poll.operands[0].parts()):  # Else it moves on, as through a table.
                tests = (test for way in loop.exits for test in way)
                found[poll] += (t for t in tests if any(p.label is poll.node for p in t.parts()))
    return {poll: tests for poll, tests in found.items() if tests}


def _counts(loop: Loop, test: Term) -> bool:
    """Whether it tests the clock, or a variable that the rounds of `loop` count up or down."""
    while test.op in ("+", "-", "unsigned", "signed"):
        test = test.operands[0]
    if test in loop.steps:
        return any(p.op in ("+", "-") and test in p.operands for p in loop.steps[test].parts())
    sides = test.operands if test.op in ("<", "==") else ()
    return "clock" in test.op or any(_counts(loop, side) for side in sides)


class Publication(NamedTuple):
    """A thread writes `data`, and then tells other blocks or the host that it is there."""

    data: Event
    signal: Event
    fence: Event | None
    """The widest one between the two."""
    needed: Scope
    is_fenced_after: bool

    @property
    def scope(self) -> Scope:
        own = self.signal.scope if self.signal.is_ordered else Scope.NONE
        return max(own, self.fence.scope if self.fence else Scope.NONE)


def publications(traces: list[Trace]) -> Iterator[Publication]:
    polls = {poll: trace.on_device for trace in traces for poll in waits(trace)}
    awaited = {poll.location.name for poll, on_device in polls.items() if on_device}
    by_host = {poll.location.root for poll, on_device in polls.items() if not on_device}
    for call in (call for trace in traces for call in trace.of("call")):
        if "GetDevicePointer" in call.name and Location.of(call.operands[1]).root in by_host:
            by_host.add(call.location.root)
    for trace in (one for one in traces if one.on_device and any(map(_can_signal, one.events))):
        parameters = trace.function.parameters
        passed = (zip(parameters, launch.operands[4:], strict=False) for launch in trace.launches)
        mapped = {p for pairs in passed for p, given in pairs if Location.of(given).root in by_host}
        counters = {part.label for test in trace.of("operation") for part in _last_block(test)}
        last_reads = {read.location: at for at, read in enumerate(trace.events) if not read.writes}
        order = {e: at for at, e in enumerate(trace.events) if e.writes or e.kind == "fence"}
        events = list(order)
        for index, signal in enumerate(events):
            if not _can_signal(signal) or signal in polls or not signal.location.is_global:
                continue
            place = signal.location
            for_host = place.root in by_host or place.root.label in mapped
            names = {place.name, *(part.name for part in signal.node.walk())}
            is_flag = for_host or place.name in awaited or any(map(_SIGNAL_NAME.fullmatch, names))
            before = events[max(0, index - NEARBY) : index][::-1]
            for at, data in enumerate(before if is_flag or signal.node in counters else ()):
                if data.location == place and data in polls:
                    break  # A lock guards only what was written while it was held.
                is_read = is_flag or last_reads.get(data.location, 0) > order[signal]
                if is_read and _may_announce(signal, data):
                    fences = (event for event in before[:at] if event.kind == "fence")
                    needed = Scope.BLOCK if trace.has_one_block else Scope.DEVICE
                    needed = Scope.SYSTEM if for_host or "_system" in signal.name else needed
                    is_late = any(event.kind == "fence" for event in events[index + 1 : index + 2])
                    widest = max(fences, key=lambda fence: fence.scope, default=None)
                    yield Publication(data, signal, widest, needed, is_late)
                    break


def _can_signal(event: Event) -> bool:
    return event.writes and bool(event.scope or event.node.type.is_volatile)


def _may_announce(signal: Event, data: Event) -> bool:
    if data.kind != "store" or not data.location.is_global or data.location == signal.location:
        return False
    is_reset = data.operands[1] is NO and data.operands[0].op != "+"
    return not is_reset and not data.context.fork(signal.context)


def _last_block(test: Event) -> list[Term]:
    """What goes into a test like `ticket == gridDim.x - 1`."""
    parts = test.result.parts() if test.name in ("==", "!=") else []
    counts = (part.operands[0].label for part in parts if part.op == "-" and YES in part.operands)
    is_last = any(isinstance(one, Node) and "block" in one.name.lower() for one in counts)
    return parts if is_last or test.result.sources & GRID_SIZE else []
