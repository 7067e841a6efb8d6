"""The value of a term in each thread of a block, as far as the source tells."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import groupby
from math import gcd, prod
from typing import NamedTuple

from workbench.analysis.flow.events import Context
from workbench.analysis.flow.terms import MEMORY, OPERATIONS, THREAD, Term, demands, fold

WARP_SIZE, WIDE_WAVE = 32, 64
_USUAL_THREADS = 256
_MOST_RECENT = 2000
_KEYS = 2**61 - 1

Shape = tuple[int, int, int]


class Unknown(NamedTuple):
    """`offset` more than a multiple of `step` that only a run can tell, and `key` stands for.

    Keys add and multiply as their values do, so that `(n + 1) - n` is 1.
    """

    key: int
    step: int = 1
    offset: int = 0


Value = int | Unknown
Values = tuple[Value, ...]
"""One for each thread, or a single one that all threads share."""


@lru_cache(maxsize=512)  # Kernels share most of their index arithmetic.
def combine(op: str, *operands: Values) -> Values:
    count = max(map(len, operands), default=1)
    rows = zip(*(each * (count // len(each)) for each in operands), strict=True)
    values = tuple(_apply(op, row) for row in (rows if operands else [()]))
    return values[:1] if values.count(values[0]) == count else values


def _apply(op: str, operands: Sequence[Value]) -> Value:
    known = [operand for operand in operands if isinstance(operand, int)]
    if op in OPERATIONS and len(known) == len(operands):
        return fold(op, *known)
    if op == "?":
        test, chosen, other = operands
        if isinstance(test, int) or chosen == other:
            return chosen if test else other
    found = _in_part(op, *operands) if op in OPERATIONS and len(operands) == 2 else None
    return Unknown(hash((op, *operands)) % _KEYS) if found is None else found


def _in_part(op: str, left: Value, right: Value) -> Value | None:
    """Keeps track of lanes and warps through a number like `blockIdx.x * blockDim.x + rank`."""
    a, b = (Unknown(0, 0, one) if isinstance(one, int) else one for one in (left, right))
    if op in ("signed", "unsigned"):
        return left
    if op in ("+", "-", "<"):
        sign = 1 if op == "+" else -1
        key, offset = (a.key + sign * b.key) % _KEYS, a.offset + sign * b.offset
        if not key:
            return int(offset < 0) if op == "<" else offset
        step = gcd(a.step, b.step)
        return Unknown(hash((op, key, offset // step))) if op == "<" else Unknown(key, step, offset)
    if op == "*" and a.key and b.key:  # Such a product is taken to count whole wavefronts.
        return Unknown(hash((a, b)) % _KEYS, WIDE_WAVE)
    if b.key and op != "*":  # An unknown divisor of a thread's number most likely counts warps.
        return Unknown(hash((a.key, a.offset // WARP_SIZE, b))) if op in ("/", ">>") else None
    a, number = (b, a.offset) if b.key else (a, b.offset)
    number = 1 << number % 64 if op in ("<<", ">>") else number % 2**64 if op == "&" else number
    if op in ("*", "<<"):
        return number and Unknown(a.key * number % _KEYS, a.step * abs(number), a.offset * number)
    if op == "&" and number > 0 and not number & 1 and a.step % (1 << number.bit_length()):
        return Unknown(hash((a.key, number, a.offset // gcd(a.step, number & -number))))
    if op in ("%", "&") and number > 0:
        period = number if op == "%" else 1 << number.bit_length()
        return fold(op, a.offset % period, number) if a.step % period == 0 else None
    if op in ("/", ">>") and number > 0:
        key = hash((a.key, number)) % _KEYS
        if a.step % number == 0:
            return Unknown(key, a.step // number, a.offset // number)
        return Unknown(hash((key, a.offset // gcd(a.step, number))))
    return None


@dataclass(eq=False)
class Block:
    """The threads of one launch. With no `shape`, they are a few warps in one row."""

    shape: Shape | None
    known: dict[Term, Values]
    """`warpSize`, and the arguments that the launch makes constant."""
    recent: dict[tuple[Block, Term], Values]
    """Values are large, so all blocks of a program share one small store of them."""
    _failing: dict[tuple[Term, bool], tuple[int, ...]] = field(default_factory=dict)

    @cached_property
    def ranks(self) -> tuple[int, ...]:
        return tuple(range(prod(self.shape) if self.shape else _USUAL_THREADS))

    def values(self, value: Term) -> Values:
        found = self.known.get(value) or self.recent.get((self, value))
        if not found:
            if len(self.recent) > _MOST_RECENT:
                self.recent.clear()
            found = self.recent[self, value] = self._evaluate(value)
        return found

    def each(self, value: Term) -> Values:
        """One value for each thread."""
        values = self.values(value)
        return values * (len(self.ranks) // len(values))

    def constant(self, value: Term) -> int | None:
        first, *others = self.values(value)
        return first if isinstance(first, int) and not others else None

    def _evaluate(self, value: Term) -> Values:
        op, operands = value.op, [self.values(operand) for operand in value.operands]
        vector, _, axis = op.partition(".")
        if op == "constant":
            return (value.label,)
        if op == "rank" or (not self.shape and _is_rank_in_rows(value)):
            return self.ranks
        if self.shape and (op == "threads" or vector in ("threadIdx", "blockDim")):
            index = "xyz".index(axis)
            if vector != "threadIdx":
                return (self.shape[index] if axis else len(self.ranks),)
            rows = combine("/", self.ranks, (prod(self.shape[:index]),))
            return combine("%", rows, (self.shape[index],))
        if op in ("threadIdx.x", "threadIdx.y"):  # Rows are often warps.
            return self.ranks if axis == "x" else combine("row", combine("/", self.ranks, (32,)))
        if op == "__shfl_sync":  # It changes nothing in a value that a warp's lanes agree on.
            if not self.differs(value.operands[1], self.ranks, WARP_SIZE):
                return operands[1]
            del operands[1]
        if op == "round" and len(operands[0]) > 1:
            stride, *others = combine("-", operands[1], operands[0])
            if not others:  # All threads move on alike, as in a loop that strides over a grid.
                step = abs(stride) if isinstance(stride, int) else WIDE_WAVE
                return combine("+", operands[0], (Unknown(id(value), step or 1),))
        return combine(op if value.label is None else f"{op} {hash(value.label)}", *operands)

    def reaching(self, context: Context) -> set[int]:
        """The threads that may get to a place."""
        for test, holds in (one for one in context.guards.items() if one not in self._failing):
            outcomes = enumerate(self.each(test))
            failing = (r for r, one in outcomes if isinstance(one, int) and bool(one) != holds)
            self._failing[test, holds] = tuple(failing)
        return set(self.ranks).difference(*map(self._failing.__getitem__, context.guards.items()))

    def is_exact(self, context: Context) -> bool:
        """False if the way there differs between threads in a manner that only a run can tell."""
        ranks = self.reaching(context)
        outcomes = ({values[r] for r in ranks} for values in map(self.each, context.guards))
        return all(sum(not isinstance(one, int) for one in found) <= 1 for found in outcomes)

    def picks(self, context: Context) -> list[Values]:
        """Of tests like `lane == leader`, the side that must agree for two threads to pass."""
        found = []
        for test, holds in (one for guard in context.guards.items() for one in demands(*guard)):
            is_zero = not holds and test.op not in ("==", "<", "?")
            sides = (test,) if is_zero else test.operands * (holds and test.op == "==")
            sides = tuple(side for side in sides if side.sources & (THREAD | MEMORY) == THREAD)
            if sides:
                found.append(max(map(self.each, sides), key=lambda side: len(set(side))))
        return found

    def differs(self, value: Term, ranks: Iterable[int], size: int) -> bool:
        """Whether some of `ranks` disagree on `value` within one group of `size`."""
        values = self.each(value)
        return any(len({values[r] for r in group}) > 1 for group in groups(ranks, size))


def _is_rank_in_rows(value: Term) -> bool:
    ops = sorted(part.op for part in value.parts()) if (value.op, value.depth) == ("+", 2) else []
    return ops == ["*", "+", "blockDim.x", "threadIdx.x", "threadIdx.y"]


def groups(ranks: Iterable[int], size: int) -> list[list[int]]:
    """The ranks, by warp or by wavefront."""
    return [list(group) for _, group in groupby(sorted(ranks), lambda rank: rank // size)]
