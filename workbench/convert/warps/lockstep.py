"""Pairs of places that threads of one wavefront would have to be at together."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from workbench.convert.unit import Unit
from workbench.convert.warps import names
from workbench.convert.warps.accesses import Access, accesses, is_barrier
from workbench.convert.warps.blocks import (
    Reach,
    entries,
    functions_named,
    has_one_block,
    users_of,
)
from workbench.convert.warps.statements import fork_between, guards
from workbench.convert.warps.values import Threads, combine
from workbench.convert.warps.variables import depends_on, variable_of
from workbench.convert.warps.waits import Wait, synchronising_functions, waits
from workbench.source.syntax import Function, call_at, function_at
from workbench.source.tokens import Span, Token

_LOOKAHEAD = 8
_NEARBY_ACCESSES = 200
_LANE_SETS = ("__activemask", "__ballot_sync")
_MASKED = names.MASKED | {name.removeprefix("__") for name in names.MASKED}


@dataclass(frozen=True)
class Clash:
    token: Token
    other: Token
    wave_size: int
    """The smallest at which it happens."""
    is_sure: bool


Judge = Callable[[Reach], bool | None]
"""Given the threads that enter a function: True for a sure clash, False for a likely one."""


def _clash(
    unit: Unit, token: Token, other: Token, function: Function, judge: Judge
) -> Clash | None:
    for size in names.WAVE_SIZES:
        verdicts = {judge(entry) for entry in entries(unit, function, size)} - {None}
        if verdicts:
            return Clash(token, other, size, True in verdicts)
    return None


def _pairs(unit: Unit, tokens: list[Token]) -> Iterator[tuple[Function, Token, Token]]:
    """One of `tokens` that only some threads get to, and one of the next few that others may."""
    by_function: dict[Token, list[Token]] = {}
    for token in sorted(tokens, key=lambda token: token.start) if len(tokens) > 1 else ():
        function = None if token.directive else function_at(token)
        if function and function.on_device and function.body.contains(token):
            by_function.setdefault(function.name, []).append(token)
    for name, own in by_function.items():
        function = function_at(name)
        if not function or len(own) < 2:
            continue
        # A run of calls under the same conditions counts once for each name.
        runs = groupby(own, key=guards)
        sites = [(around, token) for around, run in runs for token in _first_of_each_name(run)]
        for index, (around, token) in enumerate(sites):
            splits = [g for g in around if depends_on(unit, g.condition, names.THREAD_NUMBERS)]
            for theirs, other in sites[index + 1 : index + 1 + _LOOKAHEAD] if splits else ():
                if any(guard not in theirs for guard in splits):
                    yield function, token, other


def _first_of_each_name(tokens: Iterator[Token]) -> Iterable[Token]:
    found: dict[str, Token] = {}
    for token in tokens:
        found.setdefault(token.text, token)
    return found.values()


def _neighbours(first: Reach, others: frozenset[int], size: int) -> bool:
    """Whether one of the ranks `others` is in a group of `size` with a thread of `first`."""
    return not {rank // size for rank in first.ranks}.isdisjoint(rank // size for rank in others)


def split_barriers(unit: Unit) -> Iterator[Clash]:
    """Barriers that part of a wavefront gets to, while the rest makes for another."""
    tokens = [token for token in unit.named(*names.BARRIERS, "sync") if is_barrier(unit, token)]
    tokens += unit.named(*users_of(unit, names.BARRIERS))
    reported = set()
    for function, token, other in _pairs(unit, tokens):
        judge = partial(_barriers_clash, token, other)
        if token not in reported and (clash := _clash(unit, token, other, function, judge)):
            reported.add(token)
            yield clash


def _barriers_clash(token: Token, other: Token, entry: Reach) -> bool | None:
    here, there, size = entry.at(token), entry.at(other), entry.threads.wave_size
    if _neighbours(here, there.ranks - here.ranks, size):
        return True
    fork = fork_between(guards(token), guards(other))
    both = Reach(entry.threads, here.ranks & there.ranks, False, entry.from_kernel)
    return False if fork and both.differs_within(entry.threads.values(fork), size) else None


def split_collectives(unit: Unit) -> Iterator[Clash]:
    """Warp functions whose masks name lanes that call the same function in another branch."""
    tokens = [t for t in unit.named(*_MASKED) if names.warp_function(t) in names.MASKED]
    tokens += unit.named(*users_of(unit, _MASKED))
    reported = set()
    for function, token, other in _pairs(unit, tokens):
        fork = fork_between(guards(token), guards(other)) if token.text == other.text else None
        if fork and token not in reported:
            judge = partial(_collectives_clash, unit, token, other, fork)
            if clash := _clash(unit, token, other, function, judge):
                reported.add(token)
                yield clash


def _collectives_clash(
    unit: Unit, token: Token, other: Token, fork: Span, entry: Reach
) -> bool | None:
    threads = entry.threads
    mask = _mask(unit, threads, token)
    is_native = unit.language == "hip" and token.text in names.MASKED
    size = threads.wave_size if is_native else names.WARP_SIZE
    if mask is None or mask != _mask(unit, threads, other):
        return None
    here, there = entry.at(token), entry.at(other)
    named = frozenset(rank for rank in there.ranks - here.ranks if mask >> rank % size & 1)
    both = Reach(threads, here.ranks & there.ranks, False, entry.from_kernel)
    is_full = mask & names.FULL_MASK == names.FULL_MASK
    may_split = is_full and both.differs_within(threads.values(fork), size)
    return True if _neighbours(here, named, size) or may_split else None


def _mask(unit: Unit, threads: Threads, token: Token) -> int | None:
    """The constant mask of this warp function, or of the first one in the helper that it names."""
    if names.warp_function(token) in names.MASKED:
        call = call_at(token)
        if not call:
            return None
        if not call.arguments or _is_earlier_vote(unit, call.arguments[0]):
            return names.FULL_MASK
        return threads.constant(call.arguments[0])
    bodies = [function.body.tokens for function in functions_named(unit, token.text)]
    bodies += [macro.body for macro in unit.macros.get(token.text, ())]
    inner = (t for body in bodies[:1] for t in body if names.warp_function(t) in names.MASKED)
    return next((_mask(unit, threads, found) for found in inner), None)


def _is_earlier_vote(unit: Unit, mask: Span) -> bool:
    """Whether it is a variable that took the lanes of a warp before they parted."""
    variable = variable_of(unit, mask.tokens[0]) if len(mask.tokens) == 1 else None
    if not variable or not variable.fixed or guards(variable.name) == guards(mask):
        return False
    return any(names.warp_function(token) in _LANE_SETS for token in variable.fixed.tokens[:3])


def waits_within_wave(unit: Unit) -> Iterator[Clash]:
    """Loops that wait for a write by another thread of the same wavefront."""
    reported = set()
    for function in unit.memo(synchronising_functions):
        for wait in waits(unit, function):
            for write in _awaited_writes(unit, function, wait):
                judge = partial(_wait_clashes, wait, write)
                clash = _clash(unit, wait.access.token, write.site, function, judge)
                if clash and clash.token not in reported:
                    reported.add(clash.token)
                    yield clash


def _awaited_writes(unit: Unit, function: Function, wait: Wait) -> list[Access]:
    """The block's own writes that can end the wait, those after it first."""
    poll, events = wait.access, accesses(unit, function)
    if poll.kind != "load" or not poll.location or not poll.address:
        return []
    if not poll.location.is_shared and not has_one_block(unit, function):
        places = (poll.address, wait.test)
        names_block = any(depends_on(unit, place, names.BLOCK_NUMBERS) for place in places)
        if names_block or len(Threads(unit).values(poll.address)) > 1:
            return []  # It waits for other blocks.
    index, found = bisect_left(events, poll.site.start, key=lambda event: event.site.start), []
    earlier = events[max(0, index - _NEARBY_ACCESSES) : index]
    for stretch in (events[index : index + _NEARBY_ACCESSES], earlier[::-1]):
        for event in stretch:
            if event.kind == "barrier":
                break
            is_outside = not wait.loop.span.contains(event.token)
            if event.writes and event.location == poll.location and is_outside:
                found.append(event)
    return found[:_LOOKAHEAD]


def _wait_clashes(wait: Wait, write: Access, entry: Reach) -> bool | None:
    threads, poll = entry.threads, wait.access
    waiters, writers = entry.at(poll.site), entry.at(write.site)
    fork = fork_between(guards(poll.site), guards(write.site))
    comes_first = write.site.start < poll.site.start and not fork
    if _neighbours(waiters, writers.ranks - waiters.ranks, threads.wave_size):
        return not comes_first
    call = call_at(poll.site) if poll.site is not poll.token else None
    tests = [*(call.arguments if call else [wait.test]), *([fork] if fork else [])]
    roles = combine("roles", *(threads.values(test) for test in tests))
    if comes_first or len(roles) == 1:
        return None
    for wave in waiters.groups(threads.wave_size):
        if not writers.ranks.isdisjoint(wave) and len({roles[rank] for rank in wave}) > 1:
            return True
    return None
