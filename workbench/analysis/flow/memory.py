"""The state of a walk: where its threads are, and what their variables hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from workbench.analysis.flow import terms
from workbench.analysis.flow.events import Context, Event, Kind, Loop
from workbench.analysis.flow.terms import UNSET, Term, choose, plain_test, term
from workbench.analysis.nodes import Node

_MOST_GUARDS = 32
_COUNTING = ("++", "--", "+=", "-=", "+", "-")


def local_root(address: Term) -> Term | None:
    """The thread's own variable that `address` lies in."""
    while address.op in ("field", "+", "-"):
        address = address.operands[0]
    return address if address.op == "local" else None


class Memory:
    """As on a GPU, all threads take both sides of a branch, and a write counts for some of them."""

    def __init__(self) -> None:
        self.context = Context()
        self.events: list[Event] = []
        self.is_rehearsal = False
        """A loop is walked twice: first only to learn which variables it changes."""
        self.values: dict[Term, Term] = {}
        self._declared: dict[Term, Context] = {}

    def record(self, kind: Kind, node: Node, *operands: Term, result: Term = UNSET) -> Event:
        event = Event(kind, node.name, node, self.context, operands, result)
        if not self.is_rehearsal:
            self.events.append(event)
        return event

    def narrow(self, test: Term, holds: bool) -> bool:
        """Goes on with the threads for which `test` comes out so. False if there can be none."""
        test, holds = plain_test(test, holds)
        now = self.context
        known = bool(test.label) if test.op == "constant" else now.guards.get(test)
        if known is None:
            guards = now.guards | {test: holds}
            if len(guards) > _MOST_GUARDS:  # The oldest check of a bound tells least.
                del guards[min(guards, key=lambda one: one.op != "<")]
            self.context = Context(now.calls, guards, now.loops)
        return known in (None, holds) or self.is_rehearsal

    @contextmanager
    def aside(self) -> Iterator[None]:
        """All threads that are here now are here again afterwards."""
        before = self.context
        yield
        self.context = before

    def go_back(self, jump: Node, first: int, entry: Context) -> None:
        """A `goto` or a recursion makes a loop of the events since `first`, unless it counts."""
        tests = [guard for guard in self.context.guards.items() if guard[0] not in entry.guards]
        events = self.events[first:]
        if tests and not any(one.node.name in _COUNTING or one.context.loops for one in events):
            loop = Loop(jump, entry, exits=[{test: not holds} for test, holds in tests])
            for event in events:
                event.context = replace(event.context, loops=(loop,))

    def declare(self, node: Node, value: Term) -> Term:
        """The address of a new variable or temporary."""
        address = term("local", label=node)
        self.values[address], self._declared[address] = value, self.context
        return address

    def read(self, address: Term, node: Node) -> Term:
        if local_root(address):
            return self.load(address)
        is_poll = node.type.is_volatile
        value = terms.loaded(address, node if is_poll else None)
        return self.record("poll" if is_poll else "read", node, address, result=value).result

    def write(self, address: Term, value: Term, node: Node) -> None:
        if local_root(address):
            self.record("assign", node, value)
            self.store(address, value)
        else:
            self.record("store", node, address, value)

    def load(self, address: Term) -> Term:
        """What the threads that are here have in one of their variables."""
        value, guards = self._whole(address), self.context.guards
        while value.op == "?" and value.operands[0] in guards:
            value = value.operands[1 if guards[value.operands[0]] else 2]
        return value

    def store(self, address: Term, value: Term) -> None:
        while address.op in ("+", "-"):  # The elements of an array are not told apart.
            array, index = address.operands
            address, value = array, term("array", self.load(array), index, value)
        old = self._whole(address)
        since = self._declared.get(local_root(address) or UNSET, Context())
        for loop in self.context.loops[len(since.loops) :]:
            loop.first.setdefault(address, self.load(address))
        for test, holds in reversed(self.context.guards.items()):
            if test not in since.guards:
                value = choose(test, value, old) if holds else choose(test, old, value)
        while address.op != "local":
            whole = self._whole(address.operands[0])
            value = terms.with_fields(whole, {address.label: value}) if address.label else value
            address = address.operands[0]
        self.values[address] = value

    def _whole(self, address: Term) -> Term:
        if address.op == "local":  # A lambda may use variables of a function that is out of sight.
            return self.values.get(address) or term("parameter", label=address.label)
        outer = self.load(address.operands[0])
        if address.op == "field":
            return terms.member(outer, address.label)
        return terms.loaded(term("+", outer, address.operands[1]))
