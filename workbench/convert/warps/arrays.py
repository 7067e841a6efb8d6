"""Arrays that have room for a warp of 32 lanes, and are indexed by the lanes of a wavefront."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.convert.unit import Unit
from workbench.convert.warps import names
from workbench.convert.warps.blocks import Reach, entries
from workbench.convert.warps.statements import guards, statement_at
from workbench.convert.warps.values import Threads, combine
from workbench.convert.warps.variables import depends_on, variable_of
from workbench.source.syntax import Function
from workbench.source.tokens import Span, Token, span

_WAVE_SIZED = frozenset({"warpSize", "__lane_id"})


@dataclass(frozen=True)
class Overrun:
    array: Token
    length: int
    index: int
    is_sure: bool


def overruns(unit: Unit, function: Function) -> Iterator[Overrun]:
    """The first access to each array that is in bounds on 32 lanes, and out of them on 64."""
    reported = set()
    for name in function.body.tokens:
        if name.kind != "name" or name.next.text != "[" or name.previous.text in (".", "->", "&"):
            continue
        array = variable_of(unit, name)
        if not array or array.name is name or array.place == "parameter" or array in reported:
            continue
        for size, index in zip(_subscripts(array.name), _subscripts(name), strict=False):
            length = Threads(unit).constant(size) if _follows_wave(unit, index) else None
            if length and (found := _overrun(unit, function, name, length, index)):
                reported.add(array)
                yield found
                break


def _follows_wave(unit: Unit, index: Span) -> bool:
    return depends_on(unit, _loop_limit(unit, index) or index, _WAVE_SIZED)


def _subscripts(name: Token) -> Iterator[Span]:
    opening = name.next
    while opening.text == "[" and opening.partner:
        yield Span(name.file, opening.end, opening.partner.start)
        opening = opening.partner.next


def _overrun(
    unit: Unit, function: Function, name: Token, length: int, index: Span
) -> Overrun | None:
    blocks = (entries(unit, function, size) for size in names.WAVE_SIZES)
    for narrow, wide in zip(*blocks, strict=True):
        fitting, largest = _largest(unit, narrow, index), _largest(unit, wide, index)
        if fitting is not None and largest is not None and fitting < length <= largest:
            is_uniform = len(wide.threads.values(_loop_limit(unit, index) or index)) == 1
            return Overrun(name, length, largest, is_uniform or wide.threads.shape is not None)
    return None


def _largest(unit: Unit, entry: Reach, index: Span) -> int | None:
    """The largest index that a thread uses, unless a condition that we cannot follow limits it."""
    if not entry.exact or _may_be_limited(unit, entry.threads, index):
        return None
    limit, threads = _loop_limit(unit, index), entry.threads
    values = combine("-", threads.values(limit), (1,)) if limit else threads.values(index)
    used = (values[rank % len(values)] for rank in entry.at(index).ranks)
    return max((value for value in used if isinstance(value, int)), default=None)


def _may_be_limited(unit: Unit, threads: Threads, index: Span) -> bool:
    statement = statement_at(index)
    if not statement:
        return True
    before = Span(index.file, statement.first.start, index.start)
    if "&&" in before.text or "||" in before.text:
        return True
    words = _WAVE_SIZED | {token.text for token in index.tokens if token.kind == "name"}
    for guard in guards(index):
        values, test = threads.values(guard.condition), guard.condition
        is_open = not all(isinstance(value, int) for value in values)
        is_by_thread = len(values) > 1 and not depends_on(unit, test, names.BLOCK_NUMBERS)
        if is_open and (is_by_thread or any(token.text in words for token in test.tokens)):
            return True
    return False


def _loop_limit(unit: Unit, index: Span) -> Span | None:
    """`limit`, if the index is the counter of `for (int i = 0; i < limit; ++i)`."""
    counter = variable_of(unit, index.tokens[0]) if len(index.tokens) == 1 else None
    loop = statement_at(counter.name) if counter and len(counter.changes) == 1 else None
    test = loop.condition.tokens if loop and loop.kind == "loop" and loop.condition else []
    if not counter or len(test) < 3 or (test[0].text, test[1].text) != (counter.name.text, "<"):
        return None
    step = counter.changes[0]
    is_by_one = "++" in (step.previous.text, step.next.text)
    is_plain = not any(token.text in ("&&", "||") for token in test)
    return span(test[2], test[-1]) if is_by_one and is_plain else None
