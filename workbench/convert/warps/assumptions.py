"""Places where 32 lanes are taken for granted, though the code works on whole wavefronts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from workbench.convert.unit import Unit
from workbench.convert.warps import names
from workbench.convert.warps.arrays import overruns
from workbench.convert.warps.blocks import calls_of, entries, users_of
from workbench.convert.warps.statements import statement_at
from workbench.convert.warps.values import Threads, combine, integer
from workbench.convert.warps.variables import depends_on, occurrences, operand_start, variable_of
from workbench.findings import Severity
from workbench.source.syntax import Call, Function, call_at, enclosing, function_at, functions
from workbench.source.tokens import Span, Token, Where, span

_SHUFFLES = names.SHUFFLES | names.MASKLESS_SHUFFLES
_BALLOTS = names.MATCHES | {
    "__ballot",
    "__ballot64",
    "__ballot_sync",
    "__activemask",
    "__match_any",
}
_DEFAULT_WIDTH = frozenset({"WarpReduce", "WarpScan"})
WHOLE_WAVE = names.WARP_FUNCTIONS | _BALLOTS | _DEFAULT_WIDTH | {"warpSize", "__lane_id"}

_NARROW_TYPES = frozenset({"int", "unsigned", "uint", "uint32_t", "int32_t"})
_NARROW_BIT_FUNCTIONS = frozenset({"__popc", "__ffs", "__clz", "__brev"})
_NOT_THE_BITS = frozenset({">>", "==", "!=", ">", "<", "?", "!", "&&", "||"})
_LANE_OPERATIONS = {("%", 32), ("&", 31), ("/", 32), (">>", 5)}
_SIZE_NAME = re.compile(r"(?i)k?_?(warp|wave|wavefront)_?(size|sz|width)?|threads_?per_?warp")
_WAVE_TEST = re.compile(r"(?i)gfx|wave|rdna|warp_?size")


@dataclass(frozen=True)
class Assumption:
    where: Where
    severity: Severity
    fault: str
    advice: str
    wave_size: int = names.WIDE_WAVE
    """The smallest on which it is wrong."""


def assumptions(unit: Unit) -> Iterator[Assumption]:
    uses = [
        token
        for token in names.builtin_uses(unit, WHOLE_WAVE - _DEFAULT_WIDTH)
        if not unit.is_likely_inactive(token) and not _is_for_one_size(token)
    ]
    uses += [token for token in unit.named(*_DEFAULT_WIDTH) if _has_default_width(token)]
    calls = [call for token in uses if (call := call_at(token))]
    for call in calls:
        if call.name.text in names.MASKED and call.arguments:
            yield from _mask(unit, call)
    wide = [token for token in uses if names.spans_wave(token) and not _has_one_warp(unit, token)]
    for call in filter(None, map(call_at, wide)):
        if call.name.text in _BALLOTS:
            yield from _cut_ballot(unit, call)
    yield from _short_shuffles(unit, [token for token in wide if token.text in _SHUFFLES])
    for function in _functions_using(unit, wide):
        yield from _lane_arithmetic(unit, function)
        yield from _short_arrays(unit, function)
    if any(token.text != "warpSize" for token in wide):
        yield from _size_constants(unit)


def _is_for_one_size(token: Token) -> bool:
    """Whether an `#if` has already told the sizes of wavefronts apart."""
    branch = token.branch
    while branch and not any(_WAVE_TEST.search(test.span.text) for test in branch.chain):
        branch = branch.branch
    return branch is not None


def _has_default_width(name: Token) -> bool:
    text = name.file.text[name.end : name.end + 200]
    return name.previous.text == "::" and bool(re.match(r"\s*<[^,<>]+>", text))


def _has_one_warp(unit: Unit, token: Token) -> bool:
    """Whether every block that gets here has at most 32 threads."""
    function = None if token.directive else function_at(token)
    found = entries(unit, function, names.WIDE_WAVE) if function else []
    shapes = [entry.threads.shape for entry in found]
    return bool(shapes) and all(shape and prod(shape) <= names.WARP_SIZE for shape in shapes)


def _is_narrow_type(words: frozenset[str] | set[str]) -> bool:
    return "long" not in words and not _NARROW_TYPES.isdisjoint(words)


def _is_narrow(unit: Unit, tokens: list[Token], depth: int = 0) -> bool:
    """Whether this is plainly a 32-bit literal, macro or variable."""
    core = [token for token in tokens if token.text not in ("(", ")", "~", "-")]
    if len(core) != 1 or depth > 8:
        return False
    if (value := integer(core[0].text)) is not None:
        return value <= names.FULL_MASK and "l" not in core[0].text.lower()
    if macros := unit.macros.get(core[0].text):
        active = [macro for macro in macros if not unit.is_likely_inactive(macro.hash)]
        return bool(active) and all(_is_narrow(unit, macro.body, depth + 1) for macro in active)
    variable = variable_of(unit, core[0])
    return bool(variable and _is_narrow_type(variable.words))


def _mask(unit: Unit, call: Call) -> Iterator[Assumption]:
    name, mask = call.name.text, call.arguments[0]
    if _is_narrow(unit, mask.tokens):
        yield Assumption(
            call.name,
            "error",
            f"HIP's {name} needs a 64-bit mask, so this does not compile for {{targets}}",
            "pass __activemask(), or use the function without a mask, and check the code around "
            "it for other 32s: a wider mask alone does not make it right on 64 lanes",
            names.WARP_SIZE,
        )
        return
    value = Threads(unit).constant(mask)
    function = function_at(call.name) if statement_at(call.name) else None
    for size in names.WAVE_SIZES if value is not None else ():
        wanted = {lane for lane in range(size) if (value or 0) >> lane & 1}
        found = [entry.at(call.name) for entry in entries(unit, function, size)] if function else []
        sure = [reach for reach in found if reach.exact and reach.from_kernel]
        waves = [{rank % size for rank in wave} for reach in sure for wave in reach.groups(size)]
        if any(lanes != wanted for lanes in waves) or (
            not waves and value == names.FULL_MASK < 2**size - 1
        ):
            yield Assumption(
                call.name,
                "error",
                f"on {{targets}} the mask differs from the wavefront's lanes that call {name}, "
                "so HIP's check of it traps",
                "pass __activemask(), or use the function without a mask",
                size,
            )
            return


def _cut_ballot(unit: Unit, call: Call) -> Iterator[Assumption]:
    results = [call.span]
    target = _assigned_to(call.span)
    variable = variable_of(unit, target) if target else None
    if variable and not _is_narrow_type(variable.words):
        results += [span(use) for use in variable.uses]
    for result in results:
        if _is_cut(unit, result):
            yield Assumption(
                result,
                "error",
                f"the result of {call.name.text} is cut to 32 bits, which on {{targets}} loses "
                "lanes 32 to 63",
                "keep it in an unsigned long long, and use __popcll, __ffsll and 1ull",
            )
            return


def _assigned_to(value: Span) -> Token | None:
    """The name that starts the left side, if `value`'s bits are what the statement assigns."""
    first, last = value.tokens[0], value.tokens[-1]
    if first.previous.text != "=" or _changes_meaning(last):
        return None
    return operand_start(first.previous.previous)


def _changes_meaning(last: Token) -> bool:
    """Whether the rest of the expression shifts or tests the value that ends at `last`."""
    token = last.next
    while token.text not in ("", ";", ",", ")", *_NOT_THE_BITS):
        token = ((token.text == "(" and token.partner) or token).next
    return token.text in _NOT_THE_BITS


def _is_cut(unit: Unit, value: Span) -> bool:
    first, last = value.tokens[0], value.tokens[-1]
    if last.next.text in ("==", "!="):
        return Threads(unit).constant([last.next.next]) == names.FULL_MASK
    if _changes_meaning(last):
        return False
    before, opening = first.previous, enclosing(first)
    if opening and opening.text == "(" and opening.previous.text in _NARROW_BIT_FUNCTIONS:
        return True
    if before.text == ")" and before.partner:
        return _is_narrow_type({token.text for token in span(before.partner, before).tokens})
    if before.text == "return" and (function := function_at(first)):
        return _is_narrow_type({token.text for token in span(function.head, function.name).tokens})
    target = _assigned_to(value)
    variable = variable_of(unit, target) if target else None
    return bool(variable and _is_narrow_type(variable.words))


def _short_shuffles(unit: Unit, shuffles: list[Token]) -> Iterator[Assumption]:
    """Reductions and scans whose longest step is 16 lanes."""
    longest: dict[object, tuple[int, Token]] = {}
    for call in filter(None, map(call_at, shuffles)):
        distances = call.arguments[2 if call.name.text in names.SHUFFLES else 1 :]
        if distances and call.name.text not in ("__shfl", "__shfl_sync"):
            statement = statement_at(call.name)
            group = call.name.directive or (statement and statement.parent)
            step = _longest_step(unit, distances[0]), call.name
            longest[group] = max(longest.get(group, step), step, key=lambda found: found[0])
    for distance, token in longest.values():
        if distance == names.WARP_SIZE // 2:
            function = None if token.directive else function_at(token)
            around = (
                [function, *(function_at(c.name) for c in calls_of(unit, function))]
                if function
                else []
            )
            is_mixed = any(found and occurrences("warpSize", found.body) for found in around)
            yield Assumption(
                token,
                "error" if is_mixed else "warning",
                "these shuffles go no further than 16 lanes, so on {targets} they cover only half "
                "of a wavefront" + (", while warpSize is 64" if is_mixed else ""),
                "go up to warpSize / 2, or pass a width of 32 and use groups of 32 throughout",
            )


def _longest_step(unit: Unit, distance: Span) -> int:
    """The greatest value of a constant, or of a loop's counter that halves or doubles."""
    threads = Threads(
        unit, wave_size=names.WIDE_WAVE if unit.language == "hip" else names.WARP_SIZE
    )
    if depends_on(unit, distance, frozenset({"warpSize"})):
        return names.WIDE_WAVE
    if (constant := threads.constant(distance)) is not None:
        return constant
    counter = variable_of(unit, distance.tokens[0]) if len(distance.tokens) == 1 else None
    loop = statement_at(counter.name) if counter else None
    if not counter or not counter.initial or not loop or loop.kind != "loop" or not loop.condition:
        return 0
    test = loop.condition.tokens
    if len(test) > 2 and test[1].text in ("<", "<="):
        limit = (
            None
            if depends_on(unit, loop.condition, frozenset({"warpSize"}))
            else threads.constant(test[2:])
        )
        return 1 << (limit - (test[1].text == "<")).bit_length() >> 1 if limit and limit > 0 else 0
    return threads.constant(counter.initial) or 0


def _functions_using(unit: Unit, wide: list[Token]) -> list[Function]:
    """Those that hold one of these tokens, or call a function or a macro that does."""
    holders = {(token.directive.macro if token.directive else None) for token in wide}
    holders |= {function.name for token in wide if (function := function_at(token))}
    direct = frozenset(holder.text for holder in holders if holder)
    reached = direct | users_of(unit, direct)
    return [
        function
        for file in unit.files
        for function in (functions(file) if reached else ())
        if function.on_device
        and (function.name in holders or any(occurrences(name, function.body) for name in reached))
    ]


def _lane_arithmetic(unit: Unit, function: Function) -> Iterator[Assumption]:
    threads = Threads(unit)
    has_ballot = any(occurrences(name, function.body) for name in _BALLOTS)
    for sign in function.body.tokens:
        if sign.text not in ("%", "&", "/", ">>", "<<") or _is_for_one_size(sign):
            continue
        right = span(sign.next, sign.next.partner if sign.next.text == "(" else None)
        left = span(operand_start(sign.previous), sign.previous)
        if sign.text == "<<":
            is_bit = has_ballot and integer(left.text) == 1 and "l" not in left.text.lower()
            if is_bit and depends_on(unit, right, names.THREAD_NUMBERS):
                fault = "this mask of lanes has 32 bits, but a ballot on {targets} has 64"
                yield Assumption(left, "warning", fault, "shift 1ull, by the lane in the wavefront")
        elif (
            (sign.text, threads.constant(right)) in _LANE_OPERATIONS
            and _numbers_threads(threads, left)
            and not depends_on(unit, right, frozenset({"warpSize"}))
        ):
            yield Assumption(
                span(left, right),
                "warning",
                f"`{sign.text} {right.text}` takes a warp to have 32 lanes, but on {{targets}} the "
                "warp functions that this code uses span 64",
                "use warpSize, or give shuffles a width of 32 and take each half of a ballot apart",
            )


def _short_arrays(unit: Unit, function: Function) -> Iterator[Assumption]:
    for found in overruns(unit, function):
        if not unit.is_likely_inactive(found.array) and not _is_for_one_size(found.array):
            yield Assumption(
                found.array,
                "error" if found.is_sure else "warning",
                f"{found.array.text} has room for {found.length} here, but on {{targets}} a "
                f"wavefront has 64 lanes, and the index reaches {found.index}",
                "size the array for 64 lanes",
            )


def _numbers_threads(threads: Threads, expression: Span) -> bool:
    """Whether it rises by one from thread to thread, unlike an index into a vector of bits."""
    values = threads.values(expression)
    return combine("+", values[:1], (1,)) == values[1:2]


def _size_constants(unit: Unit) -> Iterator[Assumption]:
    for name in filter(_SIZE_NAME.fullmatch, sorted(unit.names)):
        for token in unit.named(name):
            own = token.directive
            value = own.body if own and own.macro is token else [token.next.next]
            is_definition = (
                own.macro is token
                if own
                else token.next.text == "=" and token.next.next.next.text in (";", ",", "}")
            )
            is_live = not unit.is_likely_inactive(token) and not _is_for_one_size(token)
            if is_definition and is_live and "".join(t.text for t in value).strip("()uU") == "32":
                yield Assumption(
                    token,
                    "warning",
                    f"{name} is 32, but on {{targets}} the warp functions that this file uses span "
                    "64 lanes",
                    f"use warpSize, or pass {name} as the width of every shuffle",
                )
