"""What a kernel computes, as a graph of expressions. Equal expressions are the same object."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from workbench.source.tokens import Span

INDEX = "i64"
GENERIC = "T"
"""The element type of a kernel that is a template over float, half and bfloat16."""
FLOATS = frozenset({"f16", "bf16", "f32", GENERIC})
COMPARISONS = frozenset({"lt", "le", "eq", "ne"})
BINDERS = frozenset({"fold", "across", "reduce"})
"""Their first argument is a variable that they range over; `value` is "add", "max" or "min"."""


class Refusal(Exception):
    """The kernel is outside the class that converts. The message names the construct."""

    def __init__(self, message: str, place: Span | None = None, array: str | None = None) -> None:
        super().__init__(message)
        self.place, self.array = place, array


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    op: str
    type: str
    args: tuple[Expr, ...]
    value: Any
    """A constant's number, or the name of a variable, parameter, array or function."""
    free: frozenset[Expr]
    """The variables among its arguments that it does not bind."""
    ops: frozenset[str]
    """Every `op` in it."""
    number: int
    """The order of creation, for a repeatable order of terms."""

    @property
    def variables(self) -> frozenset[Expr]:
        return self.free | {self} if self.op in ("var", "loop") else self.free

    def __repr__(self) -> str:
        inside = [*([] if self.value is None else [str(self.value)]), *map(repr, self.args)]
        return f"{self.op}({', '.join(inside)})"


_known: WeakValueDictionary[object, Expr] = WeakValueDictionary()
_numbers = iter(range(1 << 62))


def node(op: str, type_: str, *args: Expr, value: Any = None) -> Expr:
    """An expression as it is, with no folding."""
    key = (op, type_, args, repr(value))
    if (found := _known.get(key)) is None:
        free = frozenset[Expr]().union(*(arg.variables for arg in args))
        if op in BINDERS:
            free -= {args[0]}
        ops = frozenset({op}).union(*(arg.ops for arg in args))
        found = _known[key] = Expr(op, type_, args, value, free, ops, next(_numbers))
    return found


def bits_of(type_: str) -> int:
    return {"bool": 8, "bf16": 16, GENERIC: 32}.get(type_) or int(type_[1:])


def is_integer(type_: str) -> bool:
    return type_[0] in "iu"


def const(value: float, type_: str = INDEX) -> Expr:
    if type_ == "bool":
        value = bool(value)
    elif is_integer(type_):
        size = 1 << bits_of(type_)
        value = int(value) % size
        value -= size if type_[0] == "i" and value >= size // 2 else 0
    else:
        value = _rounded(value, type_)
    return node("const", type_, value=value)


def _rounded(value: float, type_: str) -> float:
    with np.errstate(all="ignore"):
        if type_ == "f16":
            return float(np.float16(value))
        single = np.float32(value)
    if type_ == "bf16" and math.isfinite(single):
        bits = int(single.view(np.uint32))
        single = np.uint32((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return float(single)


def var(name: str, type_: str = INDEX) -> Expr:
    return node("var", type_, value=name)


TRUE, FALSE, ZERO, ONE = const(True, "bool"), const(False, "bool"), const(0), const(1)


def _quotient(a: Any, b: Any) -> Any:
    if isinstance(a, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b


FOLDS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _quotient,
    "mod": lambda a, b: a - _quotient(a, b) * b,
    "neg": operator.neg,
    "abs": abs,
    "max": lambda a, b: b if a != a else max(a, b),
    "min": lambda a, b: b if a != a else min(a, b),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": lambda a: not a if isinstance(a, bool) else ~a,
    "shl": lambda a, b: a << min(b, 64),
    "shr": operator.rshift,
    "sqrt": math.sqrt,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
}


def apply(op: str, *args: Expr) -> Expr:
    """An arithmetic or logical operation on operands of one type."""
    first, type_ = args[0], "bool" if op in COMPARISONS else args[0].type
    if op in FOLDS and all(arg.op == "const" for arg in args):
        try:
            return const(FOLDS[op](*(arg.value for arg in args)), type_)
        except (ZeroDivisionError, ValueError):
            pass
    if op == "not" and first.op == "not":
        return first.args[0]
    if op in ("and", "or") and type_ == "bool":
        decides = FALSE if op == "and" else TRUE
        kept = [arg for arg in dict.fromkeys(args) if arg is not apply("not", decides)]
        if decides in args or len(kept) == 1:
            return decides if decides in args else kept[0]
    if op in ("add", "max", "min") and is_integer(type_) and identity(op, type_) in args:
        return args[1] if first is identity(op, type_) else first
    if op in ("max", "min") and first is args[1]:
        return first
    return node(op, type_, *args)


def identity(op: str, type_: str) -> Expr:
    if op == "add":
        return const(0, type_)
    if type_ in FLOATS:
        return const(-math.inf if op == "max" else math.inf, type_)
    lowest = -(1 << bits_of(type_) - 1) if type_[0] == "i" else 0
    return const(lowest if op == "max" else lowest - 1, type_)


def join(op: str, a: Expr, b: Expr) -> Expr:
    """Two parts of one reduction."""
    neutral = identity(op, a.type)
    return b if a is neutral else a if b is neutral else apply(op, a, b)


def select(condition: Expr, a: Expr, b: Expr) -> Expr:
    if condition.op == "not":
        return select(condition.args[0], b, a)
    a = a.args[1] if a.op == "select" and a.args[0] is condition else a
    b = b.args[2] if b.op == "select" and b.args[0] is condition else b
    if condition.op == "const" or a is b:
        return b if condition is FALSE else a
    if a.type == "bool" and "unset" not in (a.op, b.op):
        if TRUE in (a, b):
            return apply("or", *((condition, b) if a is TRUE else (apply("not", condition), a)))
        return apply("or", apply("and", condition, a), apply("and", apply("not", condition), b))
    return node("select", a.type, condition, a, b)


def cast(type_: str, value: Expr) -> Expr:
    source = value.type
    if source == type_:
        return value
    if type_ == "bool":
        wide = cast(
            "f32" if source in FLOATS else source if bits_of(source) >= 32 else "i32", value
        )
        is_flag = wide.op == "cast" and wide.args[0].type == "bool"
        return wide.args[0] if is_flag else apply("ne", wide, const(0, wide.type))
    if value.op == "const" and (
        type_ in FLOATS or source not in FLOATS or abs(value.value) < 2**31
    ):
        return const(value.value, type_)
    if value.op == "cast" and value.args[0].type == type_ and _holds(source, type_):
        return value.args[0]
    return node("cast", type_, value)


def _holds(wide: str, narrow: str) -> bool:
    if is_integer(wide) and is_integer(narrow):
        return bits_of(wide) >= bits_of(narrow)
    return wide == "f32" and narrow in FLOATS


def reinterpret(type_: str, value: Expr) -> Expr:
    """The same 32 bits as another type."""
    value = value.args[0] if value.op == "bits" else value
    if value.type == type_:
        return value
    if value.op == "const" and (value.type == "f32" or value.value == 0):
        return const(np.float32(value.value).view(np.int32).item(), type_)
    return node("bits", type_, value)


def rebuild(expr: Expr, args: Iterable[Expr]) -> Expr:
    args = tuple(args)
    if args == expr.args:
        return expr
    if expr.op == "select":
        return select(*args)
    if expr.op == "cast":
        return cast(expr.type, args[0])
    if expr.op in FOLDS:
        return apply(expr.op, *args)
    return node(expr.op, expr.type, *args, value=expr.value)


def transform(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, after its arguments."""
    done: dict[Expr, Expr] = {}
    for one in walk(expr):
        done[one] = change(rebuild(one, (done[arg] for arg in one.args)))
    return done[expr]


def substitute(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """What a binder makes of its own variable is left alone."""
    done = dict(replacements)

    def visit(one: Expr) -> Expr:
        if one not in done:
            if one.op in BINDERS and any(one.args[0] in key.variables for key in replacements):
                outer = {k: v for k, v in replacements.items() if one.args[0] not in k.variables}
                done[one] = substitute(one, outer)
            else:
                done[one] = rebuild(one, [visit(arg) for arg in one.args])
        return done[one]

    return visit(expr)


def walk(*roots: Expr, stop: Callable[[Expr], bool] = lambda _: False) -> Iterator[Expr]:
    """Each node once, after its arguments. Those of a node that `stop` accepts are left out."""
    seen: set[Expr] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        one, is_ready = pending.pop()
        if is_ready:
            yield one
        elif one not in seen:
            seen.add(one)
            pending.append((one, True))
            pending += ((arg, False) for arg in reversed(() if stop(one) else one.args))


def as_extreme(expr: Expr) -> Expr:
    """`a > b ? a : b` and its kin as max or min. They differ only for NaN."""
    if expr.op == "select" and expr.args[0].op in ("lt", "le"):
        condition, a, b = expr.args
        if condition.args in ((a, b), (b, a)):
            return apply("min" if condition.args == (a, b) else "max", a, b)
    return expr


def added_term(total: Expr, start: Expr) -> tuple[str, Expr] | None:
    """The operation and the term, if `total` is `start` combined with a term that lacks `start`."""
    total = as_extreme(total)
    if total.op == "select":
        parts = [None if arm is start else added_term(arm, start) for arm in total.args[1:]]
        ops = {part[0] for part in parts if part}
        is_whole = all(
            part or arm is start for part, arm in zip(parts, total.args[1:], strict=True)
        )
        if len(ops) != 1 or not is_whole or start in walk(total.args[0]):
            return None
        op = ops.pop()
        a, b = (part[1] if part else identity(op, start.type) for part in parts)
        return op, select(total.args[0], a, b)
    if total.op == "sub":
        total = apply("add", total.args[0], apply("neg", total.args[1]))
    if total.op in ("add", "max", "min"):
        for inner, term in (total.args, total.args[::-1]):
            if start in walk(term):
                continue
            if inner is start:
                return total.op, term
            if (found := added_term(inner, start)) and found[0] == total.op:
                return total.op, join(total.op, found[1], term)
    return None
