import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from workbench.analysis.flow.events import Context, Event, Location
from workbench.analysis.flow.library import SHUFFLES, VOTES
from workbench.analysis.flow.terms import NO, THREAD, YES, Term, constant, term
from workbench.analysis.flow.threads import WARP_SIZE, WIDE_WAVE
from workbench.analysis.flow.traces import MOST_LAUNCHES, Trace
from workbench.analysis.nodes import Node
from workbench.convert.rule import Change, Replacement, Results, Unit, replacement, report, rule
from workbench.convert.warps.checks import FULL_MASK, ON_WIDE_WAVES, traces
from workbench.source.tokens import Span

_Widening = dict[Event, list[Replacement]]
"""Edits that belong together, under the events whose code they change."""

_WIDENED = ("__shfl_down_sync", "__shfl_xor_sync", "__ballot_sync")
_ATOMICS = {"+": "atomicAdd", "min": "atomicMin", "max": "atomicMax"}
_REASON = "This gives the same result on a whole wavefront, with half as many partial results."


@rule("native-waves", "opt-in", triggers=SHUFFLES | VOTES)
def native_waves(unit: Unit) -> Results:
    """Widens the warp idioms that it can prove to the native wavefront.

    | Idiom | What must hold |
    |---|---|
    | A warp's sum that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | The same with a minimum or maximum | Also, every launch has a multiple of 64 threads. |
    | A count of votes that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | A block's reduction in two stages | Multiples of 64 threads; only thread 0 reads it. |

    Every thread must get to the idiom, and nothing else may read its partial results. A helper
    or a template is widened if all of its uses are in these idioms. The rest stays on logical
    warps, with a note.

    ## Why
    One wavefront of 64 lanes then makes one atomic or one partial result instead of two. The rule
    is opt-in because floating-point sums change their order: let `verify` compare the results.

    ## Example
    ```diff
    -for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    -if (threadIdx.x % 32 == 0) atomicAdd(out, value);
    +for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down(value, step);
    +if (__lane_id() == 0) atomicAdd(out, value);
    ```
    """
    found = _agreed(unit, [one for trace in traces(unit) for one in _Idioms(trace).widenings()])
    edits = [{edit for made in widening.values() for edit in made} for widening in found]
    counts = Counter(edit for own in edits for edit in own)
    groups = [own for own in edits if all(counts[edit] == 1 for edit in own)]
    for own in filter(None, [*groups, set(counts).difference(*groups)]):
        yield Change(tuple(sorted(own, key=lambda edit: edit.span.start)), _REASON, priority=1)
    widened = {token for edit in counts for token in edit.span.tokens}
    narrow = {}
    for token in reversed(unit.code_uses(*SHUFFLES | VOTES)):
        if token not in widened:
            functions = (node.function for node in unit.passes.at(token)[:1])
            narrow[next((one.token for one in functions if one), token)] = token
    for token in narrow.values():
        message = "this is not widened: it is no idiom that is provably right on {targets}"
        yield report(token, "note", message, when=ON_WIDE_WAVES)


def _agreed(unit: Unit, found: list[_Widening]) -> list[_Widening]:
    """Drops those that share a helper or a template with code that stays narrow."""
    found = [widening for widening in found if all(_is_editable(unit, e.path) for e in widening)]
    anchors = {(event.node.token, event.kind) for widening in found for event in widening}
    names = {event.node.name for widening in found for event in widening}
    events = (event for trace in traces(unit) for event in trace.events if event.node.name in names)
    alike = [event for event in events if (event.node.token, event.kind) in anchors]
    while True:
        covered = {event for widening in found for event in widening}
        narrow = {event.node.token for event in alike if event not in covered}
        kept = [one for one in found if narrow.isdisjoint(event.node.token for event in one)]
        if len(kept) == len(found):
            return kept
        found = kept


def _is_editable(unit: Unit, path: tuple[Node, ...]) -> bool:
    """A macro, a header's helper or one that dead code names may have uses out of sight."""
    *calls, node = path
    callers = (token for call in calls for token in unit.named(call.name))
    is_seen = not calls or (unit.main.suffix == ".cu" and not any(map(unit.program.skips, callers)))
    is_plain = node.token is not None and node.token.file is unit.main and not node.token.directive
    return is_seen and is_plain


class _Unproven(Exception):
    pass


def _need(condition: object) -> None:
    if not condition:
        raise _Unproven


def _text(node: Node | None) -> Span:
    if not node or not node.span or "macro" in node.flags:
        raise _Unproven
    return node.span


def _edit(node: Node | None, text: str) -> list[Replacement]:
    """Text that is put back as it was stays open to other rules, which would narrow `warpSize`."""
    where = _text(node)
    return [replacement(where, text.replace("warpSize", "::warpSize", text == where.text))]


def _statements(body: Node | None) -> list[Node]:
    return [] if not body else body.children if body.kind == "CompoundStmt" else [body]


class _Idioms:
    """Those of a kernel that give the same result on a whole wavefront, and their new text."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._blocks = trace, trace.blocks(WARP_SIZE)
        is_known = trace.is_kernel and trace.is_whole and len(self._blocks) < MOST_LAUNCHES
        self._calls = [call for call in trace.of("warp") if is_known and call.name in _WIDENED]
        self._known: dict[Term, set[Term]] = {}
        self._events: dict[tuple[Node, ...], Event] = {}
        self._readers: dict[Term, list[Event]] = defaultdict(list)
        for event in trace.events if self._calls else ():
            self._events.setdefault(event.path, event)
            for origin in self._origins(event.operands) if event.kind != "assign" else ():
                self._readers[origin].append(event)

    def _origins(self, values: tuple[Term, ...]) -> set[Term]:
        """The warp functions and the shared memory that `values` come from."""
        for value in (one for one in values if one not in self._known):
            is_read = value.op == "load" and Location.of(value).root.op == "shared"
            own = [value] * (is_read or value.op in (*_WIDENED, "shared"))
            self._known[value] = self._origins(value.operands).union(own)
        return set[Term]().union(*(self._known[value] for value in values))

    def widenings(self) -> Iterator[_Widening]:
        for call in self._calls:
            with suppress(_Unproven):
                _need(self._is_whole(call.context))
                yield self._votes(call) if call.name == "__ballot_sync" else self._reduced(call)

    def _is_whole(self, context: Context) -> bool:
        return not any(test.sources & THREAD for test in context.guards)

    def _is(self, value: Term, wanted: Callable[[int, int], int], count: int | None = None) -> bool:
        """Whether the first `count` threads have the value wanted for their rank and block size."""
        return all(
            block.each(value)[:count]
            == tuple(wanted(r, len(block.ranks)) for r in block.ranks)[:count]
            for block in self._blocks
        )

    def _fills_wavefronts(self) -> bool:
        shapes = [block.shape for block in self._blocks]
        return all(s and s[1:] == (1, 1) and s[0] % WIDE_WAVE == 0 for s in shapes)

    def _branch(self, inner: Event) -> Event:
        """The `if` with no `else` that is nearest around `inner`, or around the calls to it."""
        for depth in reversed(range(len(inner.path))):
            for node in inner.path[depth].ancestors():
                if node.kind == "IfStmt" and not node.child("else"):
                    return self._events[*inner.path[:depth], node]
        raise _Unproven

    def _led(self, event: Event) -> _Widening:
        """For `if (lane == 0) event;`."""
        branch = self._branch(event)
        statement, *more = _statements(branch.node.child("then"))
        _need(statement in (event.node, event.node.parent) and not more and not event.context.loops)
        _need(self._is_whole(branch.context))
        _need(self._is(branch.operands[0], lambda rank, _: rank % WARP_SIZE == 0))
        return {branch: _edit(branch.node.child("condition"), "__lane_id() == 0")}

    def _into_atomic(self, atomic: Event, op: str, value: Term) -> _Widening:
        """A shuffle reads 0 from a lane that a block lacks, which only a sum can bear."""
        _need(atomic.name == _ATOMICS[op] and atomic.operands[1] is value)
        _need(not atomic.operands[0].sources & THREAD and (op == "+" or self._fills_wavefronts()))
        return self._led(atomic)

    def _votes(self, vote: Event) -> _Widening:
        """Each warp adds the number of its votes to one counter."""
        _need(len(self._readers[vote.result]) == 2 and vote.operands[0].label in (FULL_MASK, -1))
        count, atomic = self._readers[vote.result]
        _need(count.name == "__popc" and count.operands == (vote.result,))
        parts = "__popcll(__ballot(", _text(vote.node.arguments[1]), "))"
        edits = {vote: [replacement(_text(count.node), *parts)], count: []}
        if count.node.arguments[0].bare is not vote.node:
            kept = replacement(_text(count.node), _text(count.node.arguments[0]))
            edits = {vote: [replacement(_text(vote.node), *parts)], count: [kept]}
        return edits | self._into_atomic(atomic, "+", count.result)

    def _reduction(self, shuffle: Event) -> tuple[str, Term, _Widening]:
        """For a loop that halves a distance from 16: its operation, its result and its edits."""
        _need(len(shuffle.operands) == 4 and len(shuffle.context.loops) == 1)
        (mask, value, step, width), loop = shuffle.operands, shuffle.context.loops[0]
        _need(mask.label in (FULL_MASK, -1) and self._is(width, lambda *_: WARP_SIZE))
        _need(loop.steps.keys() == {value, step} and self._is(step.operands[0], lambda *_: 16))
        _need(loop.steps[step] in (term("/", step, constant(2)), term(">>", step, YES)))
        ends = [{step: False}], [{term("<", NO, step): False}], [{term("<", step, YES): True}]
        made, start = loop.steps[value], loop.node.child("init")
        _need(loop.exits in ends and len(_statements(loop.node.child("body"))) == 1)
        _need(made.op in _ATOMICS and set(made.operands) == {value, shuffle.result})
        _need(shuffle.context.calls == loop.entry.calls and start and start.kind == "DeclStmt")
        given = ", ".join(_text(part).text for part in shuffle.node.arguments[1:3])
        edits = _edit(start and start.children[0].child("init"), "warpSize / 2")
        edits += _edit(shuffle.node, f"{shuffle.name.removesuffix('_sync')}({given})")
        return made.op, term("after", value, made), {shuffle: edits}

    def _reduced(self, shuffle: Event) -> _Widening:
        op, result, edits = self._reduction(shuffle)
        uses = self._uses_after(shuffle, shuffle.result)
        _need(len(uses) == 1)
        use = uses[0]
        if use.kind != "store":
            return edits | self._into_atomic(use, op, result)
        _need(use.operands[1] is result and self._fills_wavefronts())
        return edits | self._led(use) | self._second_stage(use, op)

    def _second_stage(self, store: Event, op: str) -> _Widening:
        """Warps leave their results in shared memory, and the first warp reduces those."""
        uses = [e for e in self._readers[store.location.root] if e.location == store.location]
        uses = [event for event in uses if event.kind != "operation"]
        reads = [e for e in uses if e.kind == "read" and e.context.calls == store.context.calls]
        _need(len({event.node for event in uses}) == 2 and reads and store.operands[0].op == "+")
        slot, read, events = self._events[store.path], reads[0], self._trace.events
        _need(any(e.kind == "barrier" for e in events[events.index(store) : events.index(read)]))
        _need(self._is(slot.operands[1], lambda rank, _: rank // WARP_SIZE))
        _need(self._is(read.operands[0].operands[1], lambda rank, _: rank, WARP_SIZE))
        choice = read.node.wrapped.parent
        if not choice or choice.kind != "ConditionalOperator":
            raise _Unproven
        test = self._events[*read.context.calls, choice]
        _need(self._is(test.operands[0], lambda rank, size: rank < size // WARP_SIZE, WARP_SIZE))
        _need(op != "+" or re.fullmatch(r"(\w+\()?[0.]+f?\)?", _text(choice.child("else")).text))
        readers = self._readers[read.result]
        _need(readers and readers[0] in self._calls)
        shuffle = readers[0]
        last_op, _, edits = self._reduction(shuffle)
        _need(last_op == op)
        _need(all(map(self._is_first_alone, self._uses_after(shuffle, read.result))))
        edits[slot] = _edit(slot.node.children[1], "threadIdx.x / warpSize")
        edits[test] = _edit(choice.child("condition"), "threadIdx.x < blockDim.x / warpSize")
        return edits if self._is_whole(shuffle.context) else edits | self._first_warp(shuffle, read)

    def _uses_after(self, shuffle: Event, value: Term) -> list[Event]:
        return [one for one in self._readers[value] if one.context.loops != shuffle.context.loops]

    def _is_first_alone(self, event: Event) -> bool:
        return all(block.reaching(event.context) == {0} for block in self._blocks)

    def _first_warp(self, shuffle: Event, read: Event) -> _Widening:
        """`if (warp == 0)` around the second stage may hold more only for thread 0."""
        branch = self._branch(shuffle)
        _need(self._is_whole(branch.context))
        _need(self._is(branch.operands[0], lambda rank, _: rank < WARP_SIZE))
        edits = {branch: _edit(branch.node.child("condition"), "threadIdx.x < warpSize")}
        own = {node for last in (*shuffle.path, read.node) for node in last.ancestors()}
        for statement in set(_statements(branch.node.child("then"))) - own:
            _need(statement.kind == "IfStmt" and not statement.child("else"))
            inner = self._events[*branch.context.calls, statement]
            _need(self._is(inner.operands[0], lambda rank, _: rank == 0, WARP_SIZE))
            edits[inner] = _edit(statement.child("condition"), "threadIdx.x == 0")
        return edits
