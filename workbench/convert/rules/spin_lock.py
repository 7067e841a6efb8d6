from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain

from workbench.analysis.flow.events import Event
from workbench.analysis.flow.signals import waits
from workbench.analysis.flow.threads import WARP_SIZE, Block, Unknown
from workbench.analysis.flow.traces import Trace
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.convert.warps.checks import FROM, checked, first_failure, site


@rule("spin-lock", "report")
def spin_lock(unit: Unit) -> Results:
    """Finds spin locks that two lanes of one wavefront can compete for.

    The loop and its atomic may stand in different helpers, lambdas or macros, or in inline PTX. A
    lock that one thread of each block takes is fine. So are a lock that is released inside its
    loop, a loop that gives up after some rounds, and the retry loop of a lock-free update.

    ## Why
    Since Volta, NVIDIA's lanes make progress independently. AMD's move in lockstep: the lane that
    wins the lock waits at the end of the loop for the lanes that lost, and never releases it.
    One lane of each warp is not safe either, since a 64-lane wavefront holds two warps.

    ## Example
    This mends such a lock, and gives it its fences:
    ```diff
    -while (atomicCAS(lock, 0, 1) != 0) {}
    +for (bool done = false; !done;)
    +  if (atomicCAS(lock, 0, 1) == 0) {
    +    __threadfence();
         update();
    +    __threadfence();
         atomicExch(lock, 0);
    +    done = true;
    +  }
    ```
    """
    return checked(unit, lambda _, traces: chain(*(_findings(unit, one) for one in traces)))


def _findings(unit: Unit, trace: Trace) -> Iterator[Report]:
    writes = defaultdict(list)
    for write in trace.of("store", "update"):
        for loop in write.context.loops:
            writes[loop, write.location].append(write.context.guards)
    for lock in (event for event in waits(trace) if event.kind == "acquire" and trace.on_device):
        loop = lock.context.loops[-1]
        releases = writes[loop, lock.location]
        # The compiler moves a branch that leaves the loop to after the loop.
        ways_out = [way.items() for way in loop.exits[:-1]]
        if any(not any(way <= guards.items() for way in ways_out) for guards in releases):
            continue
        if found := first_failure(unit, trace, partial(_competes, lock)):
            size, is_sure = found[0], found[1] and trace.is_kernel and not releases
            who = "lanes of one wavefront" if size == WARP_SIZE else "the two warps of a wavefront"
            message = (
                f"{who} {'' if is_sure else 'may '}compete for this spin lock, which deadlocks on "
                "{targets}: they move in lockstep, so the winner waits for the losers and never "
                "releases it; do the work and the release inside the loop (`if (atomicCAS(...) == "
                "0) { ...; done = true; }`), let one thread of the block take the lock, or use "
                "atomics"
            )
            yield report(
                site(unit, lock), "error" if is_sure else "warning", message, when=FROM[size]
            )


def _competes(lock: Event, block: Block, size: int) -> bool | None:
    """True if two lanes surely want one lock, and False if they may."""
    addresses, picks = block.each(lock.operands[0]), block.picks(lock.context)
    rivals = defaultdict(list)
    for rank in block.reaching(lock.context):
        rivals[rank // size, *(pick[rank] for pick in picks)].append(addresses[rank])
    if any(len(set(wanted)) < len(wanted) for wanted in rivals.values()):
        return not any(test.op == "atomic" for test in lock.context.guards)  # One may win that.
    bases = ({one.key for one in wanted if isinstance(one, Unknown)} for wanted in rivals.values())
    return False if any(len(keys) > 1 for keys in bases) else None
