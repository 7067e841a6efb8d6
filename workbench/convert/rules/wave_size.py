import re
from collections.abc import Iterator
from functools import partial

from workbench.analysis.flow import library
from workbench.analysis.flow.events import Event, Loop
from workbench.analysis.flow.terms import BALLOT, BLOCK, THREAD, WAVE_SIZE, YES, Term, operate
from workbench.analysis.flow.threads import WARP_SIZE, WIDE_WAVE, Block, combine, groups
from workbench.analysis.flow.traces import Trace
from workbench.analysis.nodes import Node
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.convert.warps.checks import FROM, FULL_MASK, ON_WIDE_WAVES, checked, site

_SHUFFLES = library.SHUFFLES | library.MASKLESS_SHUFFLES
_COLLECTIVES = ("WarpReduce", "WarpScan")
_TRIGGERS = {*library.WARP_FUNCTIONS, *library.BALLOTS, *_COLLECTIVES, "warpSize", "__lane_id"}
_LANE_OPERATIONS = {("%", 32), ("&", 31), ("/", 32), (">>", 5)}
_TAKE_32_BITS = ("signed", "unsigned", "__popc", "__ffs", "__clz", "__brev")
_SIZE_NAME = "(?i)(k?_?(warp|wave|wavefront)_?(size|sz|width)?|threads_?per_?warp)$"
_WAVE_TEST = "(?i)gfx|wave|rdna|warp_?size"
"""An `#if` that tests such a macro has told the sizes of wavefronts apart."""
_NO_MASK = "pass __activemask(), or use the function without a mask"
_finding = partial(report, when=ON_WIDE_WAVES)


@rule("wave-size", "report", triggers=_TRIGGERS)
def wave_size(unit: Unit) -> Results:
    """Finds assumptions about 32 lanes in code that works on whole wavefronts.

    It reads HIP, and CUDA when `logical-warps` is off. A 32 alone is no finding: it must meet a
    shuffle without a width, a vote, a ballot or `warpSize`.

    | What | Severity |
    |---|---|
    | A 32-bit mask, which does not compile | error |
    | A constant mask that differs from the lanes that make the call, which traps | error |
    | A ballot or a match that is cut to 32 bits | error |
    | Shuffles whose distances stop at 16 | warning; error beside `warpSize` |
    | An index from `warpSize` that overruns its array | error; warning in blocks of unknown size |
    | `% 32`, `& 31`, `/ 32` or `>> 5` of a thread's number | warning |
    | `1u << lane` as a mask of lanes | warning |
    | A constant named like `WARP_SIZE` that is 32 | warning |

    ## Why
    On gfx9 (MI50 to MI350) a wavefront has 64 lanes. Code that mixes the two sizes often compiles,
    and is right on RDNA, but drops or double-counts half of its values there.

    ## Example
    ```cpp
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down(value, offset);
    if (threadIdx.x % warpSize == 0) atomicAdd(out, value);
    ```
    should start at `warpSize / 2`.
    """
    return checked(unit, _findings)


def _findings(unit: Unit, traces: list[Trace]) -> Iterator[Report]:
    found: list[Report] = []
    has_wide_call = False
    for trace in (trace for trace in traces if trace.on_device):
        events = [event for event in trace.events if not _is_told_apart(event)]
        calls = [e for e in events if e.kind == "warp" and not library.is_logical(e.node)]
        found += (one for call in calls for one in _mask(unit, trace, call))
        if any(len(block.ranks) > WARP_SIZE for block in trace.blocks(WIDE_WAVE)):
            wide = [call for call in (*calls, *trace.of("call")) if _spans_wave(call)]
            knows_size = any(e.result.sources & WAVE_SIZE for e in events if e.kind == "operation")
            found += _short_shuffles(unit, trace.blocks(WIDE_WAVE)[0], wide, knows_size)
            if wide or knows_size:
                found += _arithmetic(unit, trace, events, wide)
            has_wide_call |= bool(wide)
    for one in (*found, *(_size_constants(unit) if has_wide_call else ())):
        if unit.is_cuda:
            message = f"{one.message.partition('; ')[0]}; enable logical-warps"
            when = one.when._replace(off=("logical-warps",))
            one = one._replace(message=message, when=when, unless_edited=True)
        yield one


def _is_told_apart(event: Event) -> bool:
    tests = (test for test in event.context.guards if test.op == "==")
    token = event.node.token
    return bool(token and token.is_under(_WAVE_TEST)) or any(t.sources == WAVE_SIZE for t in tests)


def _spans_wave(call: Event) -> bool:
    if call.name in _SHUFFLES:
        width = call.operands[3 if call.name in library.SHUFFLES else 2 :]
        return not width or bool(width[0].sources & WAVE_SIZE)
    if call.name in _COLLECTIVES and call.node.span:  # In CUDA, the default width reads as 32.
        return not re.search(rf"{call.name}\s*<[^,<>]+,", call.node.span.file.text)
    return call.kind == "warp" and call.name != "__syncwarp"


def _has_32_bits(node: Node) -> bool:
    """In CUDA a ballot has 32 bits too, and so has an `auto` that takes it. HIP gives them 64."""
    declared = node.target.token if node.target else None
    is_deduced = declared is not None and declared.previous.text == "auto"
    return node.type.size == 4 and not is_deduced and node.name not in library.BALLOTS


def _mask(unit: Unit, trace: Trace, call: Event) -> Iterator[Report]:
    given = [part for part in call.node.arguments[:1] if part.kind != "CXXDefaultArgExpr"]
    if call.name not in library.MASKED or not given:
        return
    mask = call.operands[0].constant
    if _has_32_bits(given[0].bare) or (mask is not None and given[0].bare.type.size == 4):
        message = (
            f"HIP's {call.name} needs a 64-bit mask, so this does not compile for {{targets}}; "
            f"{_NO_MASK}, and check the code around it for other 32s: a wider mask alone does not "
            "make it right on 64 lanes"
        )
        yield report(site(unit, call), "error", message)
    for size in (WARP_SIZE, WIDE_WAVE) if mask is not None else ():
        sure = [one for one in trace.blocks(size) if trace.is_kernel and one.is_exact(call.context)]
        waves = [wave for block in sure for wave in groups(block.reaching(call.context), size)]
        wanted = [lane for lane in range(size) if (mask or 0) >> lane & 1]
        differs = any([rank % size for rank in wave] != wanted for wave in waves)
        if differs or (not sure and mask == FULL_MASK and size == WIDE_WAVE):
            message = (
                f"on {{targets}} the mask differs from the wavefront's lanes that call "
                f"{call.name}, so HIP's check of it traps; {_NO_MASK}"
            )
            yield report(site(unit, call), "error", message, when=FROM[size])


def _highest(value: Term) -> Term:
    """For the counter of a loop that goes up to a limit, that limit. Else the value itself."""
    tests = value.label.exits[-1].items() if isinstance(value.label, Loop) else ()
    for test, ends in tests:
        if test.op == "<" and test.operands[ends] is value:
            return test.operands[0] if ends else operate("-", test.operands[1], YES)
    return value


def _short_shuffles(
    unit: Unit, block: Block, wide: list[Event], knows_size: bool
) -> Iterator[Report]:
    """Reductions and scans whose longest step is 16 lanes."""
    longest: dict[object, tuple[int, Event]] = {}
    for call in (one for one in wide if one.name in _SHUFFLES - {"__shfl", "__shfl_sync"}):
        distance = call.operands[2 if call.name in library.SHUFFLES else 1]
        is_counter, limit = distance.op == "round", _highest(distance)
        step = block.constant(limit.operands[0] if limit.op == "round" else limit) or 0
        group = distance.label if is_counter else None
        if step > longest.get(group, (0,))[0]:
            longest[group] = step if limit is distance else 1 << step.bit_length() >> 1, call
    for call in (call for step, call in longest.values() if step == WARP_SIZE // 2):
        message = (
            "these shuffles go no further than 16 lanes, so on {targets} they cover only half of "
            f"a wavefront{', while warpSize is 64' * knows_size}; go up to warpSize / 2, or pass "
            "a width of 32 and use groups of 32 throughout"
        )
        yield _finding(site(unit, call), "error" if knows_size else "warning", message)


def _arithmetic(
    unit: Unit, trace: Trace, events: list[Event], wide: list[Event]
) -> Iterator[Report]:
    whole = {call.result: call for call in wide if call.name in library.BALLOTS}
    has_ballot, block, overrun = bool(whole), trace.blocks(WIDE_WAVE)[0], set()
    for event in (event for event in events if event.operands):
        left, right = event.operands[0], event.operands[-1]
        if ballot := next(filter(None, map(whole.get, event.operands)), None):
            if event.name in ("&", "|", "^", "~") or event.name.endswith("signed"):
                whole[event.result] = ballot
            takes_it = event.kind in ("assign", "store") or event.name in _TAKE_32_BITS
            is_tested = event.name in ("==", "!=") and FULL_MASK in (left.label, right.label)
            if is_tested or (takes_it and _has_32_bits(event.node)):
                whole = {bits: made for bits, made in whole.items() if made is not ballot}
                message = (
                    f"the result of {ballot.name} is cut to 32 bits, which on {{targets}} loses "
                    "lanes 32 to 63; keep it in an unsigned long long, and use __popcll, __ffsll "
                    "and 1ull"
                )
                yield _finding(site(unit, event), "error", message)
        elif event.name == "<<" and has_ballot and left is YES and event.node.type.size == 4:
            message = (
                "this mask of lanes has 32 bits, but a ballot on {targets} has 64; shift 1ull, by "
                "the lane in the wavefront"
            )
            if right.sources & (THREAD | BALLOT) == THREAD:
                yield _finding(site(unit, event), "warning", message)
        elif (event.name, right.constant) in _LANE_OPERATIONS and not left.sources & WAVE_SIZE:
            values = block.values(left)
            if combine("+", values[:1], (1,)) == values[1:2]:  # It numbers the threads.
                message = (
                    f"`{event.name} {right.label}` takes a warp to have 32 lanes, but on "
                    "{targets} the warp functions that this code uses span 64; use warpSize, or "
                    "give shuffles a width of 32 and take each half of a ballot apart"
                )
                yield _finding(site(unit, event), "warning", message)
        elif event.node.kind == "ArraySubscriptExpr" and event.name == "+":
            for found in _overrun(unit, trace, event) if event.location not in overrun else ():
                overrun.add(event.location)
                yield found


def _overrun(unit: Unit, trace: Trace, access: Event) -> Iterator[Report]:
    """An index that is in bounds on 32 lanes, and out of them on 64."""
    length, index = access.node.children[0].bare.type.count, _highest(access.operands[1])
    is_used = not (access.node.parent and access.node.parent.name == "&")
    if not (length and is_used and index.sources & WAVE_SIZE):
        return
    guards = access.context.guards
    limits = [t for t in guards if t.sources & WAVE_SIZE or t.sources & (THREAD | BLOCK) == THREAD]
    for blocks in zip(trace.blocks(WARP_SIZE), trace.blocks(WIDE_WAVE), strict=True):
        if all(isinstance(one, int) for value in (index, *limits) for one in blocks[1].each(value)):
            used = ([b.each(index)[rank] for rank in b.reaching(access.context)] for b in blocks)
            fitting, largest = (max((i for i in u if isinstance(i, int)), default=0) for u in used)
            if fitting < length <= largest:
                is_sure = blocks[1].shape or not index.sources & THREAD
                message = (
                    f"{access.location.name} has room for {length} here, but on {{targets}} a "
                    f"wavefront has 64 lanes, and the index reaches {largest}; size the array for "
                    "64 lanes"
                )
                yield _finding(site(unit, access), "error" if is_sure else "warning", message)


def _size_constants(unit: Unit) -> Iterator[Report]:
    for name in unit.named(*unit.like(_SIZE_NAME)):
        body = name.directive.body if name.directive and name.directive.macro is name else []
        declared = (one for one in unit.passes.at(name) if one.kind.endswith("Decl"))
        values = {part.value for one in declared for part in one.children}
        is_32 = values == {WARP_SIZE} or "".join(t.text for t in body).strip("()uU") == "32"
        if is_32 and not unit.program.skips(name) and not name.is_under(_WAVE_TEST):
            message = (
                f"{name.text} is 32, but on {{targets}} the warp functions that this file uses "
                f"span 64 lanes; use warpSize, or pass {name.text} as the width of every shuffle"
            )
            yield _finding(name, "warning", message)
