"""Turn threads, guards and strided loops into plain ranges of elements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    BINDERS,
    COMPARISONS,
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    Refusal,
    apply,
    as_extreme,
    identity,
    join,
    node,
    select,
    substitute,
    var,
    walk,
)

ELEMENT = var("element")
"""The variable of every range that tiles are cut from."""

_MOST_PIECES = 24


@dataclass(frozen=True)
class Range:
    variable: Expr
    begin: Expr
    end: Expr

    @property
    def is_empty(self) -> bool:
        length = indices.minus(self.end, self.begin)
        return length.op == "const" and length.value <= 0

    def before(self, limit: Expr) -> "Range":
        return replace(self, end=indices.lowest(self.end, limit))

    def since(self, limit: Expr) -> "Range":
        return replace(self, begin=indices.highest(self.begin, limit))


def visible(value: Expr) -> Iterator[Expr]:
    """The nodes of `value`, without the insides of reductions."""
    return walk(value, stop=lambda one: one.op in BINDERS or one.op == "loop")


def _cases(test: Expr, whole: Range) -> list[tuple[Range, Expr]] | None:
    """The parts of the range in which a comparison of the variable is true, and false."""
    if test.op not in COMPARISONS or not indices.is_index(test.args[0]):
        return None
    crossing = (
        None
        if any(map(indices.may_wrap, test.args))
        else _crossing(indices.minus(*test.args), whole.variable)
    )
    if not crossing:
        return None
    rises, equal, after = crossing
    if test.op in ("eq", "ne"):
        at, elsewhere = (TRUE, FALSE) if test.op == "eq" else (FALSE, TRUE)
        parts = whole.before(equal), whole.since(equal).before(after), whole.since(after)
        return list(zip(parts, (elsewhere, at, elsewhere), strict=True))
    limit = equal if (test.op == "lt") == rises else after
    low, high = (TRUE, FALSE) if rises else (FALSE, TRUE)
    return [(whole.before(limit), low), (whole.since(limit), high)]


def _crossing(gap: Expr, variable: Expr) -> tuple[bool, Expr, Expr] | None:
    """Whether `gap` rises with the variable, and the range of the variable in which it is 0."""
    rows = [one for one in visible(gap) if one.op == "div" and one.args[0] is variable]
    rows = [one for one in rows if variable not in one.args[1].variables]
    row = var("quotient")
    found = (
        indices.linear(substitute(gap, {rows[0]: row}), row)
        if rows
        else indices.linear(gap, variable)
    )
    if not found or abs(found[0]) != 1 or variable in found[1].variables:
        return None
    zero = indices.minus(ZERO, found[1]) if found[0] == 1 else found[1]
    size = rows[0].args[1] if rows else ONE
    return found[0] == 1, indices.times(zero, size), indices.times(indices.plus(zero, ONE), size)


def _risks(value: Expr) -> set[Expr]:
    """What must not be done for a branch that is not taken: reading, and dividing integers."""
    return {
        one
        for one in visible(value)
        if one.op == "load"
        or one.op in BINDERS
        or (one.op in ("div", "mod") and indices.is_index(one) and one.args[1].op != "const")
    }


def _split_once(
    whole: Range, value: Expr, nothing: Expr, inner: frozenset[Expr]
) -> list[tuple[Range, Expr]] | None:
    nodes = [one for one in visible(value) if inner.isdisjoint(one.variables)]
    for test in reversed(nodes):
        if cases := _cases(test, whole):
            return [(part, substitute(value, {test: truth})) for part, truth in cases]
    # Then the conditions that are the same for all elements.
    for test in () if inner else reversed(nodes):
        is_atom = test.type == "bool" and test.op not in ("const", "and", "or", "not")
        if not is_atom or whole.variable in test.variables or not test.ops <= _SCALAR_TESTS:
            continue
        a, b = (substitute(value, {test: truth}) for truth in (TRUE, FALSE))
        if nothing in (a, b) or _risks(a) != _risks(b):
            ends = select(test, whole.end, whole.begin), select(test, whole.begin, whole.end)
            return [(replace(whole, end=end), one) for end, one in zip(ends, (a, b), strict=True)]
    return None


_SCALAR_TESTS = COMPARISONS | {"const", "param", "launch", "var", "cast", "load", "select", "neg"}
_SCALAR_TESTS |= {"add", "sub", "mul", "div", "mod", "min", "max", "and", "or", "not", "shr", "shl"}


def pieces(
    whole: Range, value: Expr, nothing: Expr, inner: frozenset[Expr] = frozenset()
) -> list[tuple[Range, Expr]]:
    """Split at each test of the index, and drop the parts in which the value is `nothing`.

    Tests that depend on the `inner` variables are left for later.
    """
    done: list[tuple[Range, Expr]] = []
    pending = [(whole, value)]
    while pending:
        part, one = pending.pop(0)
        if one is nothing or part.is_empty:
            continue
        if (split := _split_once(part, one, nothing, inner)) is None:
            _check_bounded(part, one, nothing)
            done.append((part, one))
        else:
            pending = split + pending
        if len(done) + len(pending) > _MOST_PIECES:
            raise Refusal(
                f"conditions on the index that cut the array into over {_MOST_PIECES} parts"
            )
    return done


def _check_bounded(part: Range, value: Expr, nothing: Expr) -> None:
    """A guard that is left over costs reads of all elements, so the range must end by itself."""
    if "launch" not in part.end.ops or "min" in part.end.ops:
        return
    for one in visible(value):
        if one.op == "select" and nothing in one.args[1:]:
            tests = [test for test in visible(one.args[0]) if test.op in COMPARISONS]
            if any(test.variables == {part.variable} and "load" not in test.ops for test in tests):
                raise Refusal("a guard that is no plain bound on the index, such as i < n")


def absorbed(loop: Expr, threads: Range) -> Expr | None:
    """Where the range of all `threads` starts, if each runs `loop` from its own place."""
    start, bound, step = loop.args
    found = indices.linear(start, threads.variable)
    is_apart = threads.variable not in bound.variables | step.variables
    return indices.plus(found[1], threads.begin) if found and found[0] == 1 and is_apart else None


def width(threads: Range) -> Expr:
    return indices.minus(threads.end, threads.begin)


def reduction(op: str, whole: Range, term: Expr, segment: Expr = ZERO, step: Expr = ZERO) -> Expr:
    """`term` over a range; with a `segment`, over only that many elements of every `step`."""
    neutral, totals = identity(op, term.type), []
    origin = ZERO if segment is ZERO else whole.begin
    for part, one in pieces(whole, term, neutral):
        if any(inner.op in BINDERS and whole.variable in inner.variables for inner in visible(one)):
            raise Refusal("a reduction of reductions")

        if whole.variable not in one.variables and op != "add" and segment is ZERO:
            totals.append(select(apply("lt", part.begin, part.end), one, neutral))
            continue
        one = substitute(one, {whole.variable: ELEMENT})
        totals.append(
            node(
                "reduce",
                one.type,
                ELEMENT,
                part.begin,
                part.end,
                one,
                segment,
                step,
                origin,
                value=op,
            )
        )
    return reduce(lambda a, b: join(op, a, b), totals, neutral)


def over_threads(op: str, threads: Range, value: Expr) -> Expr:
    """Combine what each of these threads has, with the loops that they run."""
    variable, value = threads.variable, as_extreme(value)

    def is_partial(one: Expr) -> bool:
        return one.op == "fold" and variable in one.variables

    if not any(map(is_partial, visible(value))):
        return reduction(op, threads, value)
    if value.op == op:
        return join(op, *(over_threads(op, threads, part) for part in value.args))
    is_scaled = value.op in ("mul", "div") and variable not in value.args[1].variables
    if is_scaled and (op, value.type) == ("add", "f32"):
        return apply(value.op, over_threads(op, threads, value.args[0]), value.args[1])
    if value.op == "select" and variable not in value.args[0].variables:
        return select(value.args[0], *(over_threads(op, threads, arm) for arm in value.args[1:]))
    if value.op == "fold" and value.value == op:
        loop, term = value.args
        begin, position = absorbed(loop, threads), var("position")
        term = substitute(term, {loop: position})
        if begin is not None and variable not in term.variables:
            whole, size, step = Range(position, begin, loop.args[1]), width(threads), loop.args[2]
            return reduction(op, whole, term, *(() if step is size else (size, step)))
    raise Refusal("threads whose loops do not cover one range of elements together")


def plain_fold(fold: Expr) -> Expr:
    """The reduction that one thread makes by itself."""
    loop, term = fold.args
    if loop.args[2] is not ONE:
        raise Refusal("a reduction over elements that do not lie side by side")
    position = var("position")
    return reduction(
        fold.value, Range(position, *loop.args[:2]), substitute(term, {loop: position})
    )
