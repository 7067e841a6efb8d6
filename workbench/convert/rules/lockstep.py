from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby, takewhile

from workbench.analysis.flow import library, signals
from workbench.analysis.flow.events import Event
from workbench.analysis.flow.terms import BLOCK, THREAD, Term, term
from workbench.analysis.flow.threads import WARP_SIZE, Block
from workbench.analysis.flow.traces import Trace
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.convert.warps.checks import FROM, FULL_MASK, checked, first_failure, site

_LOOKAHEAD = 8
_BARRIERS = (
    "{who} go different ways, to this barrier and to the one on line {line}; on {targets} they "
    "move in lockstep, so the wavefront takes both in turn and the block falls out of step; move "
    "the barrier out of the branches, or branch at multiples of 64 threads"
)
_CALLS = (
    "the mask names lanes that make this call on line {line}, in the other branch; on {targets} "
    "lanes cannot meet across two call sites, and get wrong values; choose the arguments in the "
    "branches, and make one call after them"
)
_WAITS = (
    "{who} wait here for each other's write on line {line}; on {targets} they move in lockstep, "
    "so the wait may never end; order them with __syncthreads(), or give the roles to groups of "
    "64 threads"
)


@rule("lockstep", "report")
def lockstep(unit: Unit) -> Results:
    """Finds code that needs the lanes or the two warps of a wavefront to move independently.

    | What | Fails on |
    |---|---|
    | Named barriers | every target |
    | Barriers in branches that differ between neighbouring warps | 64 lanes |
    | A warp that spins until its neighbour sets a flag | 64 lanes |
    | The same two between the lanes of one warp | every target |
    | One shuffle, vote or `__syncwarp` whose lanes come from two call sites | every target |

    Branches at multiples of 64 threads are fine. Each condition is worked out for every thread of
    a block, through macros, templates, helpers and lambdas. [Warps](../warps.md) has the limits.

    ## Why
    A wavefront has one program counter. It runs one side of a branch to its end before it starts
    the other, so the two sides cannot meet or wait for each other. No rewrite can mend that.

    ## Example
    This mends such a kernel:
    ```diff
    -if (threadIdx.x < 32) { produce(); __syncthreads(); } else { __syncthreads(); consume(); }
    +if (threadIdx.x < 32) produce();
    +__syncthreads();
    +if (threadIdx.x >= 32) consume();
    ```
    """
    yield from checked(unit, lambda _, traces: chain(*(_findings(unit, one) for one in traces)))


def _findings(unit: Unit, trace: Trace) -> Iterator[Report]:
    if not trace.is_whole and trace.on_device and (name := trace.function.token):
        message = (
            f"{trace.function.name} is nested too deeply, or makes too many calls, for the checks "
            "of barriers, locks and fences to follow it all; run `workbench verify` for {targets}"
        )
        yield report(name, "note", message)
    masked = [call for call in trace.of("warp") if call.name in library.MASKED]
    suspects: list[tuple[str, Event, Event, Callable[..., bool | None]]] = [
        *((_BARRIERS, one, other, _parted) for one, other in _pairs(trace.of("barrier"))),
        *((_CALLS, one, other, partial(_calls_clash, unit)) for one, other in _pairs(masked)),
        *((_WAITS, poll, write, partial(_wait_clashes, on)) for on, poll, write in _awaited(trace)),
    ]
    for message, event, other, judge in suspects:
        if found := first_failure(unit, trace, partial(judge, event, other)):
            size, is_sure = found
            who = "the lanes of a warp" if size == WARP_SIZE else "the two warps of a wavefront"
            who += "" if is_sure else " may"
            text = message.format(who=who, line=site(unit, other, event).line, targets="{targets}")
            where = site(unit, event, None if message is _WAITS else other)
            yield report(where, "error" if is_sure else "warning", text, when=FROM[size])


def _pairs(events: list[Event]) -> Iterator[tuple[Event, Event]]:
    """One of `events` that only some threads get to, and one of the next few that others may."""
    runs = (list(run) for _, run in groupby(events, key=lambda event: event.context.guards))
    sites = [event for run in runs for event in {one.name: one for one in run[::-1]}.values()]
    for index, event in enumerate(sites):
        splits = {guard for guard in event.context.guards.items() if guard[0].sources & THREAD}
        for other in sites[index + 1 : index + 1 + _LOOKAHEAD] if splits else ():
            can_meet = all(test.sources & THREAD for test in event.context.fork(other.context))
            if can_meet and not splits <= other.context.guards.items():
                yield event, other


def _parted(event: Event, other: Event, block: Block, size: int, mask: int = -1) -> bool | None:
    """Whether threads of one group go to the two places: surely, or as a run decides."""
    here, there = block.reaching(event.context), block.reaching(other.context)
    others = {rank // size for rank in there - here if mask >> rank % size & 1}
    if not others.isdisjoint(rank // size for rank in here):
        return True
    forks = event.context.fork(other.context)
    return False if any(block.differs(test, here & there, size) for test in forks) else None


def _calls_clash(unit: Unit, call: Event, other: Event, block: Block, size: int) -> bool | None:
    if call.name != other.name or not call.context.fork(other.context):
        return None
    masks = {block.constant(one.operands[0]) if one.operands else -1 for one in (call, other)}
    if call.operands[:1] == other.operands[:1] and masks == {None}:
        is_earlier_vote = call.operands[0].op in ("__activemask", "__ballot_sync")
        masks = {-1 if is_earlier_vote else None}
    if (mask := masks.pop()) is None or masks:
        return None
    is_native = not unit.is_cuda and not library.is_logical(call.node)
    verdict = _parted(call, other, block, size if is_native else WARP_SIZE, mask)
    # After a butterfly of shuffles, the lanes most likely hold one value.
    parts = term("forks", *call.context.fork(other.context)).parts()
    is_open = mask & FULL_MASK == FULL_MASK and all("shfl_xor" not in part.op for part in parts)
    return verdict or (verdict is False and is_open) or None


def _awaited(trace: Trace) -> Iterator[tuple[list[Term], Event, Event]]:
    """Each wait, with the block's own writes that can end it."""
    waits = signals.waits(trace) if trace.on_device else {}
    events = [e for e in trace.events if e.writes or e.kind == "barrier" or e in waits]
    for index, poll in enumerate(events):
        if poll not in waits or poll.kind != "poll":
            continue
        address, tests = poll.operands[0], waits[poll]
        is_for_others = address.sources & THREAD or term("any", address, *tests).sources & BLOCK
        if is_for_others and poll.location.root.op != "shared" and not trace.has_one_block:
            continue  # It waits for other blocks.
        later = events[index : index + signals.NEARBY]
        for stretch in (later, events[max(0, index - signals.NEARBY) : index][::-1]):
            writes = [
                event
                for event in takewhile(lambda event: event.kind != "barrier", stretch)
                if event.writes and event.location == poll.location
                if poll.context.loops[-1] not in event.context.loops
                if stretch is later or poll.context.fork(event.context)
            ]
            yield from ((tests, poll, write) for write in writes[:_LOOKAHEAD])


def _wait_clashes(
    tests: list[Term], poll: Event, write: Event, block: Block, size: int
) -> bool | None:
    if _parted(poll, write, block, size):
        return True
    waves = {rank // size for rank in block.reaching(write.context)}
    waiters = [rank for rank in block.reaching(poll.context) if rank // size in waves]
    roles = term("roles", *tests, *poll.context.fork(write.context))
    return block.differs(roles, waiters, size) or None
