"""Index arithmetic as polynomials, so that equal addresses compare equal however they are written.

Like the kernels themselves, this takes it that indices do not overflow.
"""

from collections import Counter
from functools import reduce

from workbench.backends.ascend.convert.expr import (
    INDEX,
    ONE,
    ZERO,
    Expr,
    apply,
    bits_of,
    cast,
    const,
    is_integer,
    node,
    transform,
    var,
)

AXES = "xyz"
THREAD = {axis: var(f"threadIdx.{axis}") for axis in AXES}
BLOCK = {axis: var(f"blockIdx.{axis}") for axis in AXES}
BLOCK_SIZE = {axis: node("launch", INDEX, value=f"block.{axis}") for axis in AXES}
GRID_SIZE = {axis: node("launch", INDEX, value=f"grid.{axis}") for axis in AXES}
WARP_SIZE = 32

Polynomial = dict[tuple[Expr, ...], int]
"""The coefficient of each product of factors."""


def is_index(expr: Expr) -> bool:
    return is_integer(expr.type) and bits_of(expr.type) >= 32


def _sum(*parts: Polynomial) -> Polynomial:
    total: Counter[tuple[Expr, ...]] = Counter()
    for part in parts:
        total.update(part)
    return {factors: count for factors, count in total.items() if count}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    return _sum(
        *(
            {tuple(sorted(left + right, key=lambda factor: factor.number)): x * y}
            for left, x in a.items()
            for right, y in b.items()
        )
    )


def _negated(a: Polynomial) -> Polynomial:
    return {factors: -count for factors, count in a.items()}


def polynomial(expr: Expr) -> Polynomial:
    op, args = expr.op, expr.args
    if op == "const":
        return _sum({(): expr.value})
    if op == "cast" and is_index(args[0]) and is_index(expr):
        return polynomial(args[0])
    number = args[1].value if len(args) == 2 and args[1].op == "const" else -1
    if op == "shl" and 0 <= number < 31:
        op, args = "mul", (args[0], const(1 << number))
    elif op == "shr" and 0 <= number < 31 and _counts_up(args[0]):
        op, args = "div", (args[0], const(1 << number))
    elif op == "and" and number > 0 and number & (number + 1) == 0 and _counts_up(args[0]):
        op, args = "mod", (args[0], const(number + 1))
    elif op in ("div", "mod", "min", "max") and expr.type[0] == "u" and not expr.variables:
        return {(expr,): 1}
    if op in ("add", "sub"):
        right = polynomial(args[1])
        return _sum(polynomial(args[0]), right if op == "add" else _negated(right))
    if op == "mul":
        return _product(*map(polynomial, args))
    if op == "neg":
        return _negated(polynomial(args[0]))
    if op in ("div", "mod", "min", "max"):
        a, b = map(simplified, args)
        expr = (
            (a if op == "div" else ZERO) if op in ("div", "mod") and b is ONE else apply(op, a, b)
        )
        if expr.op != op:
            return polynomial(expr)
    return {(expr,): 1}


def _counts_up(expr: Expr) -> bool:
    """Whether it is a plain index, which is never negative."""
    terms = polynomial(expr).items()
    return "load" not in expr.ops and all(
        count > 0 and (not factors or any(one.variables for one in factors))
        for factors, count in terms
    )


def may_wrap(expr: Expr) -> bool:
    """Whether it is unsigned and subtracts from an index, as in the test `i - 1u < n`."""
    is_unsigned = expr.type[0] == "u" and bool(expr.variables)
    return is_unsigned and any(not 0 < count < 1 << 31 for count in polynomial(expr).values())


def expression(terms: Polynomial, type_: str = INDEX) -> Expr:
    def order(term: tuple[tuple[Expr, ...], int]) -> tuple[bool, int, list[int]]:
        return term[1] < 0, -len(term[0]), [factor.number for factor in term[0]]

    total = const(0, type_)
    for factors, count in sorted(terms.items(), key=order):
        parts = [cast(type_, factor) for factor in factors]
        if abs(count) != 1 or not parts:
            parts.append(const(abs(count), type_))
        total = apply(
            "add" if count > 0 else "sub", total, reduce(lambda a, b: apply("mul", a, b), parts)
        )
    return total


def simplified(expr: Expr) -> Expr:
    terms = polynomial(expr)
    for factors in list(terms):  # a / b * b + a % b is a.
        if len(factors) == 1 and factors[0].op == "mod" and terms.get(factors) == 1:
            a, b = factors[0].args
            parts = _sum(_product({(apply("div", a, b),): 1}, polynomial(b)), {factors: 1})
            if all(terms.get(key) == count for key, count in parts.items()):
                terms = _sum(terms, _negated(parts), polynomial(a))
    return expression(terms)


def plus(a: Expr, b: Expr) -> Expr:
    return simplified(node("add", INDEX, a, b))


def minus(a: Expr, b: Expr) -> Expr:
    return simplified(node("sub", INDEX, a, b))


def times(a: Expr, b: Expr) -> Expr:
    return simplified(node("mul", INDEX, a, b))


def linear(expr: Expr, variable: Expr) -> tuple[int, Expr] | None:
    """`k` and `rest`, if `expr` is `k * variable + rest`."""
    terms = polynomial(expr)
    count = terms.pop((variable,), 0)
    rest = expression(terms)
    return None if variable in rest.variables else (count, rest)


def merge_variables(expr: Expr, inner: Expr, outer: Expr, width: Expr, merged: Expr) -> Expr:
    """Write `merged` for each `outer * width + inner`."""
    parts = _sum(_product({(outer,): 1}, polynomial(width)), {(inner,): 1})

    def merge(one: Expr) -> Expr:
        if one.op not in ("add", "sub") or not is_index(one) or not {inner, outer} <= one.free:
            return one
        terms = polynomial(one)
        scale = {
            tuple(factor for factor in factors if factor is not inner): count
            for factors, count in terms.items()
            if factors.count(inner) == 1
        }
        whole = _product(parts, scale)
        if not scale or any(terms.get(key) != count for key, count in whole.items()):
            return one
        return expression(_sum(terms, _negated(whole), _product({(merged,): 1}, scale)), one.type)

    return transform(expr, merge)


def split_by_lane(expr: Expr, lane: Expr) -> Expr:
    """Work out `(32 * k + lane) / 32` and `% 32`, for a lane below 32."""

    def split(one: Expr) -> Expr:
        if one.op not in ("div", "mod", "shr", "and") or not is_index(one) or lane not in one.free:
            return one
        atom = simplified(one)
        if atom.op not in ("div", "mod") or atom.args[1] is not const(WARP_SIZE):
            return one
        terms = polynomial(atom.args[0])
        if terms.pop((lane,), 0) != 1 or any(count % WARP_SIZE for count in terms.values()):
            return one
        warps = {factors: count // WARP_SIZE for factors, count in terms.items()}
        return expression(warps if atom.op == "div" else {(lane,): 1}, one.type)

    return transform(expr, split)


def stride(expr: Expr, variable: Expr, periods: set[tuple[Expr, Expr]]) -> int | None:
    """How much `expr` grows with `variable` within a tile, if that is constant.

    `a / b` and `a % b` have a stride where no tile crosses a multiple of `b`: such pairs are added
    to `periods`.
    """
    if variable not in expr.variables:
        return 0
    total = 0
    for factors, count in polynomial(expr).items():
        steps = [_factor_stride(factor, variable, periods) for factor in factors]
        if None in steps or (any(steps) and len(steps) > 1):
            return None
        total += count * sum(filter(None, steps))
    return total


def _factor_stride(factor: Expr, variable: Expr, periods: set[tuple[Expr, Expr]]) -> int | None:
    if factor is variable or variable not in factor.variables:
        return int(factor is variable)
    if factor.op not in ("div", "mod", "min", "max", "load"):
        return None
    steps = [stride(arg, variable, periods) for arg in factor.args]
    if all(step == 0 for step in steps):
        return 0
    if factor.op not in ("div", "mod") or steps != [1, 0]:
        return None
    periods.add((factor.args[0], factor.args[1]))
    return int(factor.op == "mod")


def lowest(a: Expr, b: Expr) -> Expr:
    gap = minus(a, b)
    return (a if gap.value <= 0 else b) if gap.op == "const" else apply("min", a, b)


def highest(a: Expr, b: Expr) -> Expr:
    gap = minus(a, b)
    return (a if gap.value >= 0 else b) if gap.op == "const" else apply("max", a, b)
