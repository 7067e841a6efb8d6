"""Symbolic values. Equal terms are one object, so `is` compares them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

THREAD, BLOCK, GRID_SIZE, WAVE_SIZE, MEMORY, BALLOT = (1 << bit for bit in range(6))
"""What can go into a value: the bits of `Term.sources`."""

_DEEPEST = 64
_MOST_PARTS = 200
OPERATIONS: dict[str, Callable[..., int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "==": operator.eq, "<": operator.lt,
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "~": operator.invert,
    "!": operator.not_, "min": min, "max": max,
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    "/": lambda a, b: b and (a // b if a * b > 0 else -(-a // b)),
    "%": lambda a, b: b and (a % abs(b) if a > 0 else -(-a % abs(b))),
    "unsigned": lambda a, bits: a % 2**bits,
    "signed": lambda a, bits: (a + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1),
}  # fmt: skip


@dataclass(eq=False)
class Term:
    op: str
    """One of `OPERATIONS`, "?" for a choice, or the name of a value that only a run can tell."""
    operands: tuple[Term, ...]
    label: Any
    """A constant's number, a field's name, or the node that tells like terms apart."""
    sources: int
    depth: int

    @property
    def constant(self) -> int | None:
        return self.label if self.op == "constant" else None

    def parts(self) -> list[Term]:
        """The term, and the nearest of those that it is made of."""
        found, seen = [self], {self}
        for part in found:
            if len(found) < _MOST_PARTS:
                found += (inner for inner in part.operands if inner not in seen)
                seen.update(part.operands)
        return found


_terms: WeakValueDictionary[object, Term] = WeakValueDictionary()


def term(op: str, *operands: Term, label: Any = None, sources: int = 0) -> Term:
    key = op, operands, label
    if found := _terms.get(key):
        return found
    depth = 0
    for operand in operands:
        sources, depth = sources | operand.sources, max(depth, operand.depth + 1)
    if depth > _DEEPEST:  # All that is kept of a long history is whether threads differ in it.
        kept = (RANK,) if sources & THREAD else ()
        return term("long", *kept, label=object(), sources=sources)
    _terms[key] = found = Term(op, operands, label, sources, depth)
    return found


def constant(number: int) -> Term:
    return term("constant", label=number)


NO, YES = constant(0), constant(1)
UNSET = term("unset")
RANK = term("rank", sources=THREAD)
"""The number of a thread in its block."""
WARP = term("/", RANK, constant(32))


def loaded(address: Term, reader: object = None) -> Term:
    """What memory holds. Reads differ only if they name their `reader`, as volatile ones do."""
    return term("load", address, label=reader, sources=MEMORY)


def fold(op: str, *numbers: int) -> int:
    return (int(OPERATIONS[op](*numbers)) + 2**64) % 2**65 - 2**64


def operate(op: str, *operands: Term) -> Term:
    """Applies one of C's operators. Every test is put in terms of `!`, `==` and `<`."""
    if op in (">", "<="):
        return operate("<" if op == ">" else ">=", *reversed(operands))
    if op in ("!=", ">="):
        return operate("!", operate("==" if op == "!=" else "<", *operands))
    if op == "==" and NO in operands:
        return operate("!", operands[operands[0] is NO])
    if op in OPERATIONS and all(operand.op == "constant" for operand in operands):
        return constant(fold(op, *(operand.label for operand in operands)))
    return term(op, *operands)


def plain_test(test: Term, holds: bool = True) -> tuple[Term, bool]:
    """The same demand, with no `!` around the test."""
    return plain_test(test.operands[0], not holds) if test.op == "!" else (test, holds)


def demands(test: Term, holds: bool) -> Iterator[tuple[Term, bool]]:
    """The tests that must all come out so, such as both sides of `a && b`."""
    test, holds = plain_test(test, holds)
    sides = [side.op == "constant" and bool(side.label) != holds for side in test.operands[1:]]
    if test.op == "?" and any(sides):
        yield from demands(test.operands[0], sides[1])
        yield from demands(test.operands[1 if sides[1] else 2], holds)
    else:
        yield test, holds


def choose(test: Term, chosen: Term, other: Term) -> Term:
    test, holds = plain_test(test)
    chosen, other = (chosen, other) if holds else (other, chosen)
    if test.op == "constant":
        return chosen if test.label else other
    chosen, other = (
        side.operands[index] if side.op == "?" and side.operands[0] is test else side
        for index, side in enumerate((chosen, other), 1)
    )
    if {chosen, other} == {YES, NO}:
        return term("!", term("!", test) if chosen is YES else test)
    if chosen is other or UNSET in (chosen, other):
        return other if chosen is UNSET else chosen
    return term("?", test, chosen, other)


def fields(record: Term) -> dict[str, Term]:
    """The members of an object that have been set. The last operand is the object before that."""
    return dict(zip(record.label, record.operands, strict=False)) if record.op == "record" else {}


def with_fields(record: Term, changed: dict[str, Term]) -> Term:
    known, rest = fields(record) | changed, record.operands[-1] if fields(record) else record
    return term("record", *known.values(), rest, label=tuple(known))


def member(record: Term, name: str) -> Term:
    if known := fields(record):
        return known.get(name) or member(record.operands[-1], name)
    return term("member", record, label=name)
