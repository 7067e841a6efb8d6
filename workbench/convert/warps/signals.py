"""Places where a thread writes data and then tells other blocks, or the host, that it is there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.convert.unit import Unit
from workbench.convert.warps.accesses import Access, Scope, accesses
from workbench.convert.warps.blocks import functions_named, has_one_block, kernel_launches
from workbench.convert.warps.statements import fork_between, guards, statement_at
from workbench.convert.warps.variables import (
    depends_on,
    is_changed,
    occurrences,
    parameter_name,
    variable_of,
)
from workbench.convert.warps.waits import synchronising_functions, waits
from workbench.source.syntax import Function, call_at, function_at, functions
from workbench.source.tokens import Token, span

_SIGNAL_NAME = re.compile(
    r"(?i)(?:[dg]_?|is_?|data_?)?(?:flag|ready|done|signal|published)(?:_?flag)?s?"
)
_NEARBY_ACCESSES = 200
_GRID_SIZES = frozenset({"gridDim", "hipGridDim_x", "num_blocks"})
_MAPPINGS = ("cudaHostGetDevicePointer", "hipHostGetDevicePointer")


@dataclass(frozen=True)
class Publication:
    data: Access
    signal: Access
    fence: Access | None
    """The widest one between the two."""
    needed: Scope
    is_fenced_after: bool

    @property
    def scope(self) -> Scope:
        own = self.signal.scope if self.signal.is_ordered else Scope.NONE
        return max(own, self.fence.scope if self.fence else Scope.NONE)


def publications(unit: Unit) -> list[Publication]:
    """Use it through `unit.memo`."""
    candidates = unit.memo(synchronising_functions)
    awaited = {
        wait.access.location.name
        for function in candidates
        for wait in waits(unit, function)
        if wait.access.location
    }
    found = {}
    for function in candidates:
        for publication in _in_function(unit, function, awaited):
            found[publication.signal.token] = publication
    return list(found.values())


def _in_function(unit: Unit, function: Function, awaited: set[str]) -> Iterator[Publication]:
    events = accesses(unit, function)
    polls = {wait.access.token for wait in waits(unit, function)}
    for index, signal in enumerate(events):
        location = signal.location
        can_signal = (
            signal.writes and (signal.scope or signal.is_volatile) and signal.token not in polls
        )
        if not can_signal or not location or not location.is_global:
            continue
        for_host = location.name in unit.memo(awaited_by_host)
        is_flag = for_host or location.name in awaited or _SIGNAL_NAME.fullmatch(location.name)
        if not is_flag and not _counts_blocks(unit, signal.token):
            continue
        stores = _data_before(events[:index], signal, polls)
        data = next((at for at in stores if is_flag or _is_read_after(events[at], signal)), None)
        if data is None:
            continue
        fences = [event for event in events[data:index] if event.kind == "fence"]
        needed = Scope.BLOCK if has_one_block(unit, function) else Scope.DEVICE
        is_system = for_host or signal.token.text.endswith("_system")
        yield Publication(
            events[data],
            signal,
            max(fences, key=lambda fence: fence.scope, default=None),
            Scope.SYSTEM if is_system else needed,
            any(event.kind == "fence" for event in events[index + 1 : index + 2]),
        )


def _data_before(events: list[Access], signal: Access, polls: set[Token]) -> Iterator[int]:
    """The stores to global memory that `signal` may announce, the latest first."""
    conditions = guards(signal.site)
    for index in reversed(range(len(events))[-_NEARBY_ACCESSES:]):
        event = events[index]
        if event.location == signal.location and event.token in polls:
            return  # A lock guards only what was written while it was held.
        is_data = event.kind == "store" and event.location and event.location.is_global
        if not is_data or event.location == signal.location or _is_reset(event):
            continue
        if not fork_between(guards(event.site), conditions):
            yield index


def _is_reset(store: Access) -> bool:
    """Whether it only sets a counter back to zero."""
    statement = statement_at(store.token)
    words = [token.text for token in statement.span.tokens] if statement else []
    return words[-3:] == ["=", "0", ";"] and "[" not in words


def _is_read_after(data: Access, signal: Access) -> bool:
    function = function_at(signal.site)
    if not function or not data.location:
        return False
    rest = span(signal.site, function.body)
    names = {data.token.text, data.location.variable.name.text}
    return any(occurrences(name, rest) for name in names)


def _counts_blocks(unit: Unit, atomic: Token) -> bool:
    """Whether its result is tested to find the last block that finishes."""
    statement, call = statement_at(atomic), call_at(atomic)
    if not statement or not call:
        return False
    holder = atomic.previous.previous if atomic.previous.text == "=" else None
    variable = variable_of(unit, holder) if holder and holder.kind == "name" else None
    for result in (
        atomic,
        *(use for use in (variable.uses if variable else ()) if not is_changed(use)),
    ):
        place = statement_at(result)
        test = place and (place.condition or place.span)
        if (
            test
            and "==" in test.text
            and (depends_on(unit, test, _GRID_SIZES) or _is_last(test.text))
        ):
            return True
    return False


def _is_last(test: str) -> bool:
    return bool(re.search(r"(?i)blocks?\w*\s*-\s*1\b", test))


def awaited_by_host(unit: Unit) -> set[str]:
    """The names, in kernels, of the flags that host code spins on. Use it through `unit.memo`."""
    names = {token.text for token in _host_polls(unit)}
    for call in filter(None, map(call_at, unit.named(*_MAPPINGS))):
        pointers = [{token.text for token in argument.tokens[-1:]} for argument in call.arguments]
        if len(pointers) >= 2 and pointers[1] & names:
            names |= pointers[0]
    found = set(names)
    for launch in unit.memo(kernel_launches) if names else ():
        for kernel in functions_named(unit, launch.kernel):
            for parameter, argument in zip(kernel.parameters, launch.arguments, strict=False):
                name = parameter_name(parameter)
                if name and any(token.text in names for token in argument.tokens):
                    found.add(name.text)
    return found


def _host_polls(unit: Unit) -> Iterator[Token]:
    """The volatile variables that the `while` loops of host functions test."""
    for file in unit.files:
        for function in functions(file) if "volatile" in file.names else ():
            for keyword in occurrences("while", function.body) if not function.on_device else ():
                test = span(keyword, keyword.next.partner)
                for token in test.tokens:
                    variable = variable_of(unit, token) if token.kind == "name" else None
                    if variable and "volatile" in (*variable.words, *re.findall(r"\w+", test.text)):
                        yield token
