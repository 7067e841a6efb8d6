"""Follow values through shared memory and shuffles, thread by thread, for one block size.

No reduction is recognised by its looks. It is one if the value that a thread stores turns out to
combine the same expression from every thread of the block, or of the warp, once.
"""

from functools import partial, reduce

from workbench.backends.ascend.convert.expr import (
    FALSE,
    FOLDS,
    TRUE,
    Expr,
    Refusal,
    apply,
    as_extreme,
    const,
    identity,
    join,
    node,
    rebuild,
    select,
    substitute,
    transform,
    var,
    walk,
)
from workbench.backends.ascend.convert.indices import BLOCK_SIZE, THREAD, WARP_SIZE, split_by_lane
from workbench.backends.ascend.convert.state import Cell

COOPERATIVE = frozenset({"shared", "shuffle"})
LANE, WARP = var("lane"), var("warp")

_THREAD = THREAD["x"]
_WHOLE_WARP = (1 << WARP_SIZE) - 1
_NO_REDUCTION = (
    "an exchange between threads, through shared memory or shuffles, that is not a sum, max or min "
    "over a whole block or warp"
)


def _held(expr: Expr, threads: int, op: str | None = None) -> Expr:
    """`expr` of the threads in the bit set, combined by `op`."""
    return node("held", expr.type, expr, value=(op, threads))


class Block:
    def __init__(self, size: int) -> None:
        self._size = size
        self._numbers: dict[tuple[Expr, int], int | None] = {}
        self._values: dict[tuple[Expr, int], Expr] = {}
        self._writers: dict[Expr, dict[int, list[int]]] = {}

    def stored(self, cell: Cell, value: Expr) -> tuple[Expr, Expr]:
        """The index and the value of a store, with `across` nodes for what threads combine."""
        values = [self._resolve(value, thread) for thread in range(self._size)]
        if cell.atomic and _THREAD not in cell.index.variables:
            op = cell.atomic
            total = reduce(partial(self._combine, op), values)
            if "held" not in total.ops:
                return cell.index, total
        own = {thread: self._own(one, thread) for thread, one in enumerate(values)}
        stores = {thread: one for thread, one in own.items() if one is not cell.before}
        if len(set(stores.values())) != 1:
            raise Refusal(_NO_REDUCTION)
        first, result = next(iter(stores.items()))
        if LANE in walk(result):
            if list(stores) != list(range(first, self._size, WARP_SIZE)):
                raise Refusal(_NO_REDUCTION)
            return _in_warp(cell.index, const(first)), _in_warp(result, const(first))
        if len(stores) == self._size:
            return cell.index, result
        if len(stores) != 1:
            raise Refusal(_NO_REDUCTION)
        chosen = {_THREAD: const(first)}
        return substitute(cell.index, chosen), substitute(result, chosen)

    def _own(self, value: Expr, thread: int) -> Expr:
        def localise(one: Expr) -> Expr:
            if one.op != "held":
                return one
            op, threads = one.value
            if threads == 1 << thread:
                return one.args[0]
            if threads != _WHOLE_WARP << thread // WARP_SIZE * WARP_SIZE:
                raise Refusal(_NO_REDUCTION)
            return node("across", one.type, LANE, _in_warp(one.args[0], LANE), value=op)

        return transform(value, localise) if "held" in value.ops else value

    def _number(self, expr: Expr, thread: int) -> int | None:
        """The value for one thread, if the thread's number and the block's size decide it."""
        key = expr, thread if _THREAD in expr.variables else 0
        if key not in self._numbers:
            self._numbers[key] = self._compute(expr, thread)
        return self._numbers[key]

    def _compute(self, expr: Expr, thread: int) -> int | None:
        known = {_THREAD: thread, BLOCK_SIZE["x"]: self._size}
        if expr in known or expr.op == "const":
            return known.get(expr, expr.value)
        if expr.op not in FOLDS and expr.op not in ("cast", "select"):
            return None
        args = [self._number(arg, thread) for arg in expr.args]
        if expr.op == "select":
            return None if args[0] is None else args[1 if args[0] else 2]
        if expr.type == "bool" and expr.op in ("and", "or") and (expr.op == "or") in args:
            return expr.op == "or"
        if None in args or (expr.op in ("div", "mod") and not args[1]):
            return None
        result = args[0] if expr.op == "cast" else FOLDS[expr.op](*args)
        assert result is not None
        is_plain = type(result) is bool and expr.type == "bool"
        number: int = result if is_plain else const(result, expr.type).value
        return number

    def _required(self, expr: Expr, thread: int) -> int:
        number = self._number(expr, thread)
        if number is None:
            raise Refusal(
                "a shared index or a shuffle that depends on more than the thread's number"
            )
        return number

    def _resolve(self, expr: Expr, thread: int) -> Expr:
        if expr.ops.isdisjoint(COOPERATIVE):
            return _held(expr, 1 << thread) if _THREAD in expr.variables else expr
        key = expr, thread
        if key not in self._values:
            self._values[key] = self._follow(expr, thread)
        return self._values[key]

    def _follow(self, expr: Expr, thread: int) -> Expr:
        if expr.op == "shared":
            return self._read(expr.args[0], self._required(expr.args[1], thread))
        if expr.op == "shuffle":
            return self._resolve(expr.args[0], self._source(expr, thread))
        if expr.op == "select":
            condition = self._condition(expr.args[0], thread)
            if condition.op == "const":
                return self._resolve(expr.args[1 if condition is TRUE else 2], thread)
            return self._choose(condition, *(self._resolve(arg, thread) for arg in expr.args[1:]))
        args = [self._resolve(arg, thread) for arg in expr.args]
        if expr.op in ("add", "max", "min"):
            return self._combine(expr.op, *args)
        return _lifted(rebuild(expr, args))

    def _condition(self, expr: Expr, thread: int) -> Expr:
        if (known := self._number(expr, thread)) is not None:
            return TRUE if known else FALSE
        if expr.op in ("and", "or", "not"):
            return _lifted(apply(expr.op, *(self._condition(arg, thread) for arg in expr.args)))
        return self._resolve(expr, thread)

    def _choose(self, condition: Expr, a: Expr, b: Expr) -> Expr:
        chosen = as_extreme(select(condition, a, b))
        return (
            self._combine(chosen.op, *chosen.args)
            if chosen.op in ("max", "min")
            else _lifted(chosen)
        )

    def _source(self, shuffle: Expr, thread: int) -> int:
        delta, width = (self._required(arg, thread) for arg in shuffle.args[1:])
        first = thread // width * width
        source = {
            "__shfl_sync": first + delta % width,
            "__shfl_down_sync": thread + delta,
            "__shfl_up_sync": thread - delta,
            "__shfl_xor_sync": thread ^ delta,
        }[shuffle.value]
        source = source if first <= source < first + width else thread
        if source >= self._size:
            raise Refusal("a shuffle from a thread that the block does not have")
        return source

    def _read(self, write: Expr, address: int) -> Expr:
        while write.op == "write" and address not in self._written_by(write):
            write = write.args[0]
        if write.op != "write":
            return write
        earlier, runs, _, value = write.args
        if op := write.value:  # An atomic update.
            term = select(runs, value, identity(op, value.type))
            terms = (self._update(term, thread) for thread in self._written_by(write)[address])
            return self._combine(
                op, reduce(partial(self._combine, op), terms), self._read(earlier, address)
            )
        thread, *others = self._written_by(write)[address]
        result = self._resolve(value, thread)
        if any(self._resolve(value, other) is not result for other in others):
            raise Refusal("several threads that write different values to one shared element")
        condition = self._condition(runs, thread)
        return (
            result
            if condition is TRUE
            else self._choose(condition, result, self._read(earlier, address))
        )

    def _update(self, term: Expr, thread: int) -> Expr:
        """A constant, such as the 1 of a count, is each thread's own here."""
        is_decided = term.op == "select" and self._number(term.args[0], thread)
        found = self._resolve(term.args[1] if is_decided else term, thread)
        return found if "held" in found.ops else _held(found, 1 << thread)

    def _written_by(self, write: Expr) -> dict[int, list[int]]:
        if write not in self._writers:
            self._writers[write] = {}
            for thread in range(self._size):
                if self._number(write.args[1], thread) is not False:
                    address = self._required(write.args[2], thread)
                    self._writers[write].setdefault(address, []).append(thread)
        return self._writers[write]

    def _combine(self, op: str, a: Expr, b: Expr) -> Expr:
        (left, left_rest), (right, right_rest) = _parts(op, a), _parts(op, b)
        if not left or not right:
            only = left or right
            whole = join(op, a, b)
            if not only or only.value[0] is None:
                return _lifted(whole)
            return join(op, only, join(op, left_rest, right_rest))
        overlap = op == "add" and left.value[1] & right.value[1]
        if left.args != right.args or overlap or left is right:
            return _lifted(apply(op, a, b))
        threads, term = left.value[1] | right.value[1], left.args[0]
        is_whole = threads == (1 << self._size) - 1
        merged = (
            node("across", term.type, _THREAD, term, value=op)
            if is_whole
            else _held(term, threads, op)
        )
        return join(op, merged, join(op, left_rest, right_rest))


def _parts(op: str, expr: Expr) -> tuple[Expr | None, Expr]:
    """What threads hold, and the rest, which is the same for all of them."""
    if expr.op == "held" and expr.value[0] in (None, op):
        return expr, identity(op, expr.type)
    if expr.op == op and "held" not in expr.args[1].ops and (held := _parts(op, expr.args[0]))[0]:
        return held[0], join(op, held[1], expr.args[1])
    return None, expr


def _lifted(expr: Expr) -> Expr:
    """An operation on what one thread holds is a value of that thread."""
    holders = {arg.value for arg in expr.args if arg.op == "held"}
    if expr.op == "held" or len(holders) != 1:
        return expr
    op, threads = holders.pop()
    args = [arg.args[0] if arg.op == "held" else arg for arg in expr.args]
    if op or any("held" in arg.ops for arg in args):
        return expr
    return _held(rebuild(expr, args), threads)


def _in_warp(expr: Expr, lane: Expr) -> Expr:
    thread = apply("add", apply("mul", WARP, const(WARP_SIZE)), LANE)
    split = split_by_lane(substitute(expr, {_THREAD: thread}), LANE)
    return substitute(split, {LANE: lane})
