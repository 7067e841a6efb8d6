"""Locks that the lanes of one wavefront compete for."""

from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.accesses import SYNCHRONISING, accesses
from workbench.convert.warps.blocks import Reach, entries
from workbench.convert.warps.names import WARP_SIZE, WAVE_SIZES, on_waves
from workbench.convert.warps.statements import statement_at
from workbench.convert.warps.values import Unknown
from workbench.convert.warps.waits import Wait, leaves_loop, synchronising_functions, waits
from workbench.findings import Severity
from workbench.source.syntax import Function


@rule("spin-lock", "report", triggers=SYNCHRONISING)
def spin_lock(unit: Unit) -> Iterator[Result]:
    """Finds spin locks that two lanes of one wavefront can compete for.

    A lock that one thread of each block takes is fine, and so are a lock that is released inside
    its loop and the retry loop of a lock-free update.

    ## Why
    Since Volta, NVIDIA's lanes make progress independently. AMD's move in lockstep: the lane that
    wins the lock waits at the end of the loop for the lanes that lost, and never releases it.
    One lane of each warp is not safe either, since a 64-lane wavefront holds two warps.

    ## Example
    ```cpp
    while (atomicCAS(lock, 0, 1) != 0) {}
    update();
    atomicExch(lock, 0);
    ```
    should be, with its fences,
    ```cpp
    for (bool done = false; !done;) {
      if (atomicCAS(lock, 0, 1) == 0) {
        __threadfence();
        update();
        __threadfence();
        atomicExch(lock, 0);
        done = true;
      }
    }
    ```
    """
    for function in unit.memo(synchronising_functions):
        for wait in waits(unit, function):
            if wait.access.kind == "acquire" and wait.access.site is wait.access.token:
                yield from _judge(unit, function, wait)


def _judge(unit: Unit, function: Function, wait: Wait) -> Iterator[Result]:
    lock = wait.access
    releases = [
        statement_at(access.site)
        for access in accesses(unit, function)
        if access.writes and access is not lock and access.location == lock.location
        if wait.loop.span.contains(access.site)
    ]
    # The compiler moves a branch that leaves the loop to after the loop.
    if any(found and found.parent and not leaves_loop(found.parent) for found in releases):
        return
    for size in WAVE_SIZES:
        found = [_contention(entry.at(lock.token), wait) for entry in entries(unit, function, size)]
        if not any(found):
            continue
        is_sure = "error" in found and not releases
        rivals = "lanes of one wavefront" if size == WARP_SIZE else "the two warps of a wavefront"
        yield report(
            lock.token,
            "error" if is_sure else "warning",
            f"{rivals} {'' if is_sure else 'may '}compete for this spin lock, which deadlocks on "
            "{targets}: they move in lockstep, so the winner waits for the losers and never "
            "releases it; do the work and the release inside the loop (`if (atomicCAS(...) == 0) "
            "{ ...; done = true; }`), let one thread of the block take the lock, or use atomics",
            when=on_waves(size),
        )
        return


def _contention(reach: Reach, wait: Wait) -> Severity | None:
    """An error if two lanes surely want one lock, and a warning if they may."""
    threads = reach.threads
    addresses = threads.values(wait.access.address or [])
    addresses *= threads.count // len(addresses)
    found: Severity | None = None
    for wave in reach.groups(threads.wave_size):
        rivals: dict[object, list[object]] = {}
        for rank in wave:
            rivals.setdefault(tuple(pick[rank] for pick in reach.picks), []).append(addresses[rank])
        for wanted in rivals.values():
            if len(set(wanted)) < len(wanted):
                return "error" if reach.from_kernel else "warning"
            if len({address.key for address in wanted if isinstance(address, Unknown)}) > 1:
                found = "warning"
    return found
