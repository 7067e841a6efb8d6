"""Warp idioms that give the same result on a whole wavefront, and their text in that form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from workbench.convert.rule import Replacement, replacement
from workbench.convert.unit import Unit
from workbench.convert.warps.blocks import (
    Reach,
    calls_of,
    entries,
    functions_named,
    has_many_callers,
)
from workbench.convert.warps.names import FULL_MASK, THREAD_NUMBERS, WARP_SIZE, WIDE_WAVE
from workbench.convert.warps.statements import Statement, body_of, guards, statement_at
from workbench.convert.warps.values import Threads, Values, combine
from workbench.convert.warps.variables import Variable, depends_on, variable_of
from workbench.source.syntax import Call, Function, call_at, function_at, functions
from workbench.source.tokens import Span, Token, span

_HALVING_LOOP = re.compile(
    r"for \( (?:\w+ )+(?P<step>\w+) = [^;]+ ; (?P=step)(?: > 0| >= 1| != 0)? ;"
    r" (?P=step) (?:/= 2|>>= 1) \)"
    r"(?: \{)? (?P<value>\w+) (?:\+=|= (?P=value) \+|= f?(?P<extreme>min|max)f? \( (?P=value) ,)"
    r" __shfl_(?:down|xor)_sync \( [^,]+ , (?P=value) , (?P=step)(?: , [^,)]+)? \)"
    r"(?: \))? ;(?: \})?"
)
_LEADER = "__lane_id() == 0"


@dataclass(frozen=True)
class Reduction:
    """A statement that leaves the sum, minimum or maximum of a warp in `result` of its lane 0."""

    statement: Statement
    result: Variable
    operation: str
    """As in the names of atomics: Add, Min or Max."""
    replacements: tuple[Replacement, ...] = ()
    helper_call: Token | None = None


@dataclass(frozen=True)
class Widening:
    replacements: tuple[Replacement, ...]
    helper_calls: tuple[Token, ...]
    """Calls of the user's reduction functions, which must be widened with it."""


def widenings(unit: Unit) -> Iterator[Widening]:
    for function in functions(unit.main):
        for statement in body_of(function).inner if function.on_device else ():
            found = _reduction(unit, statement)
            later = statement.following() if found or "__ballot_sync" in statement.span.text else []
            if not later or any(
                depends_on(unit, g.condition, THREAD_NUMBERS) for g in guards(statement.first)
            ):
                continue
            blocks = entries(unit, function, WARP_SIZE)
            if has_many_callers(blocks) or not all(
                b.from_kernel and b.exact and len(b.ranks) == b.threads.count for b in blocks
            ):
                continue
            if found:
                widened = _into_atomic(unit, blocks, found, later[0])
                widened = widened or _in_two_stages(unit, blocks, found, later)
            else:
                widened = _counted_votes(unit, blocks, statement, later[0])
            if widened:
                yield widened


def helper_reduction(unit: Unit, name: str) -> tuple[Function, Reduction] | None:
    """The function `name`, if all it does is to reduce its one parameter over a warp."""
    found = functions_named(unit, name)
    if len(found) != 1 or len(found[0].parameters) != 1 or found[0].name.file is not unit.main:
        return None
    inner = body_of(found[0]).inner
    loop = _reducing_loop(unit, inner[0]) if len(inner) == 2 else None
    if loop and _words(inner[1].span) == f"return {loop.result.name.text} ;":
        return found[0], loop
    return None


def _words(where: Span) -> str:
    return " ".join(token.text for token in where.tokens)


def _native(where: Span, text: str) -> Replacement:
    """Text that is put back as it was stays open to other rules, which would narrow `warpSize`."""
    return replacement(
        where, text.replace("warpSize", "::warpSize") if text == where.text else text
    )


def _is_full(unit: Unit, call: Call) -> bool:
    return (Threads(unit).constant(call.arguments[0]) or 0) & FULL_MASK == FULL_MASK


def _reducing_loop(unit: Unit, loop: Statement) -> Reduction | None:
    found = _HALVING_LOOP.fullmatch(_words(loop.span)) if loop.first.text == "for" else None
    call = found and call_at(next(t for t in loop.span.tokens if t.text.startswith("__shfl_")))
    if not found or not call or not _is_full(unit, call):
        return None
    value, step, *width = call.arguments[1:]
    result, counter = variable_of(unit, value.tokens[0]), variable_of(unit, step.tokens[0])
    threads = Threads(unit)
    if not result or not counter or not counter.initial or result.words & {"&", "__shared__"}:
        return None
    if threads.constant(counter.initial) != 16 or (width and threads.constant(width[0]) != 32):
        return None
    shuffle = f"{call.name.text.removesuffix('_sync')}({value.text}, {step.text})"
    edits = _native(counter.initial, "warpSize / 2"), replacement(call.span, shuffle)
    return Reduction(loop, result, (found["extreme"] or "add").title(), edits)


def _reduction(unit: Unit, statement: Statement) -> Reduction | None:
    """A halving loop, or `result = helper(...);`."""
    if statement.kind != "simple":
        return _reducing_loop(unit, statement)
    result, call = _assigned_call(unit, statement)
    helper = helper_reduction(unit, call.name.text) if call else None
    if not result or not call or not helper:
        return None
    return Reduction(statement, result, helper[1].operation, helper_call=call.name)


def _assigned_call(unit: Unit, statement: Statement) -> tuple[Variable | None, Call | None]:
    """The two sides of `variable = call(...);`, for a variable that the thread has to itself."""
    sign = next((token for token in statement.span.tokens if token.text == "="), None)
    call = call_at(sign.next) if sign else None
    if not sign or not call or call.closing.next is not statement.last:
        return None, None
    variable = variable_of(unit, sign.previous) if sign.previous.kind == "name" else None
    is_own = (
        variable and variable.place != "global" and not variable.words & {"*", "&", "__shared__"}
    )
    return (variable if is_own else None), call


def _equals(blocks: list[Reach], expression: Span, *steps: tuple[str, int]) -> bool:
    """Whether `expression` is what these steps make of each thread's number."""
    for block in blocks:
        wanted: Values = block.threads.ranks
        for sign, operand in steps:
            wanted = combine(sign, wanted, (operand,))
        if block.threads.values(expression) != wanted:
            return False
    return True


def _led_statement(blocks: list[Reach], branch: Statement) -> tuple[Span, Statement] | None:
    """The parts of `if (lane == 0) statement;`."""
    inner = branch.children[0].inner if branch.kind == "if" and len(branch.children) == 1 else []
    if (
        len(inner) == 1
        and branch.condition
        and _equals(blocks, branch.condition, ("%", 32), ("==", 0))
    ):
        return branch.condition, inner[0]
    return None


def _led_atomic(
    unit: Unit, blocks: list[Reach], branch: Statement, name: str
) -> tuple[Span, Span] | None:
    """The condition and the value of `if (lane == 0) atomic(address, value);` for one address."""
    led = _led_statement(blocks, branch)
    call = call_at(led[1].first) if led and led[1].first.text == name else None
    if not led or not call or len(call.arguments) != 2 or call.closing.next is not led[1].last:
        return None
    address = call.arguments[0]
    variables = [variable_of(unit, token) for token in address.tokens if token.kind == "name"]
    is_steady = not any(variable and variable.changes for variable in variables)
    is_shared = all(len(block.threads.values(address)) == 1 for block in blocks)
    if is_steady and is_shared and not depends_on(unit, address, THREAD_NUMBERS):
        return led[0], call.arguments[1]
    return None


def _fill_wavefronts(blocks: list[Reach]) -> bool:
    shapes = [block.threads.shape for block in blocks]
    return all(shape and shape[0] == prod(shape) and shape[0] % WIDE_WAVE == 0 for shape in shapes)


def _uses_after(variable: Variable, statement: Statement) -> list[Token]:
    return [use for use in variable.uses if use.start > statement.last.start]


def _widening(reductions: list[Reduction], *others: Replacement) -> Widening:
    edits = [*(edit for found in reductions for edit in found.replacements), *others]
    return Widening(tuple(edits), tuple(r.helper_call for r in reductions if r.helper_call))


def _into_atomic(
    unit: Unit, blocks: list[Reach], found: Reduction, branch: Statement
) -> Widening | None:
    """Each warp's result goes into one atomic. A shuffle reads 0 from a lane that a block lacks."""
    led = _led_atomic(unit, blocks, branch, f"atomic{found.operation}")
    if not led or led[1].text != found.result.name.text or _uses_after(found.result, branch):
        return None
    if found.operation != "Add" and not _fill_wavefronts(blocks):
        return None
    return _widening([found], replacement(led[0], _LEADER))


def _counted_votes(
    unit: Unit, blocks: list[Reach], vote: Statement, branch: Statement
) -> Widening | None:
    """Each warp adds the number of its votes to one counter."""
    result, outer = _assigned_call(unit, vote)
    led = _led_atomic(unit, blocks, branch, "atomicAdd")
    if not result or not outer or not led or _uses_after(result, branch):
        return None
    name, is_counted = result.name.text, outer.name.text == "__popc"
    ballot = call_at(outer.opening.next) if is_counted else outer
    if not ballot or ballot.name.text != "__ballot_sync" or not _is_full(unit, ballot):
        return None
    if _words(led[1]) != (name if is_counted else f"__popc ( {name} )"):
        return None
    if is_counted and ballot.closing.next is not outer.closing:
        return None
    count = replacement(outer.span, "__popcll(__ballot(", ballot.arguments[1], "))")
    return _widening([], count, replacement(led[0], _LEADER), replacement(led[1], name))


def _in_two_stages(
    unit: Unit, blocks: list[Reach], first: Reduction, later: list[Statement]
) -> Widening | None:
    """Warps leave their results in shared memory, and the first warp reduces those."""
    led = _led_statement(blocks, later[0])
    if not led or len(later) < 3 or later[1].first.text != "__syncthreads":
        return None
    slots, slot = variable_of(unit, led[1].first), _index(led[1].first)
    if not slots or not slot or "__shared__" not in slots.words or len(slots.uses) != 2:
        return None
    if not _words(led[1].span).endswith(f"] = {first.result.name.text} ;"):
        return None
    count = _guarded_read(blocks, slots.uses[1]) if _fill_wavefronts(blocks) else None
    second = _second_stage(unit, blocks, slots.uses[1], later[2:])
    if not count or not second or not _equals(blocks, slot, ("/", WARP_SIZE)):
        return None
    last, edits = second
    stale = _uses_after(first.result, later[0]) if first.result != last.result else []
    if last.operation != first.operation or stale:
        return None
    return _widening(
        [first, last],
        replacement(led[0], _LEADER),
        _native(slot, "threadIdx.x / warpSize"),
        _native(count, "threadIdx.x < blockDim.x / warpSize"),
        *edits,
    )


def _index(array: Token) -> Span | None:
    closing = array.next.partner if array.next.text == "[" else None
    return span(array.next.next, closing.previous) if closing else None


def _guarded_read(blocks: list[Reach], read: Token) -> Span | None:
    """The condition of `lane < warps ? slots[lane] : neutral`."""
    index, around = _index(read), guards(read)
    if not index or read.previous.text != "?" or not around:
        return None
    for block in blocks:
        in_range = combine("<", block.threads.ranks, (block.threads.count // WARP_SIZE,))
        tested, indices = block.threads.values(around[0].condition), block.threads.values(index)
        if tested[:WARP_SIZE] != in_range[:WARP_SIZE] or indices[:WARP_SIZE] != tuple(
            range(WARP_SIZE)
        ):
            return None
    return around[0].condition


def _second_stage(
    unit: Unit, blocks: list[Reach], read: Token, rest: list[Statement]
) -> tuple[Reduction, list[Replacement]] | None:
    """The reduction of what `read` loads, if only thread 0 goes on to use its result."""
    steps: list[Statement] = []
    edits = []
    for statement in rest[:2]:
        is_branch = statement.kind == "if" and len(statement.children) == 1
        if is_branch and statement.condition and _equals(blocks, statement.condition, ("<", 32)):
            edits.append(_native(statement.condition, "threadIdx.x < warpSize"))
            steps += statement.children[0].inner
            break
        steps.append(statement)
    if not steps or not steps[0].span.contains(read):
        return None
    found = _reduction(unit, steps[0]) or (_reduction(unit, steps[1]) if len(steps) > 1 else None)
    if not found or (found.statement is not steps[0] and not _feeds(steps[0], found)):
        return None
    for branch in steps[steps.index(found.statement) + 1 :] if edits else ():
        if (
            not branch.condition
            or len(branch.children) != 1
            or not _only_first(blocks, branch.children[0].first)
        ):
            return None
        edits.append(replacement(branch.condition, "threadIdx.x == 0"))
    return (
        (found, edits) if _only_first_reads(unit, blocks, found.result, found.statement) else None
    )


def _feeds(load: Statement, reduction: Reduction) -> bool:
    name = reduction.result.name.text
    call = call_at(reduction.helper_call) if reduction.helper_call else None
    takes_it = not call or [argument.text for argument in call.arguments] == [name]
    return takes_it and bool(re.match(rf"(\w+ )*{name} = ", _words(load.span)))


def _only_first(blocks: list[Reach], where: Token) -> bool:
    return all(block.at(where).ranks == {0} for block in blocks)


def _only_first_reads(
    unit: Unit, blocks: list[Reach], variable: Variable, after: Statement
) -> bool:
    """Whether only thread 0 reads `variable` after this, in this function and in its callers."""
    for use in _uses_after(variable, after):
        function = function_at(use)
        if function and (use.previous.text, use.next.text) == ("return", ";"):
            if not all(_only_first_gets(unit, call) for call in calls_of(unit, function)):
                return False
        elif not _only_first(blocks, use):
            return False
    return True


def _only_first_gets(unit: Unit, call: Call) -> bool:
    statement, caller = statement_at(call.name), function_at(call.name)
    result, assigned = _assigned_call(unit, statement) if statement else (None, None)
    if not statement or not caller or not result or not assigned or assigned.name is not call.name:
        return False
    is_once = statement.parent is body_of(caller)
    return is_once and _only_first_reads(unit, entries(unit, caller, WARP_SIZE), result, statement)
