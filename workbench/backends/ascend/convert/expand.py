"""Operations that the vector unit lacks, in terms of those that it has."""

import math
from collections.abc import Callable

from workbench.backends.ascend.convert.expr import (
    FLOATS,
    Expr,
    Refusal,
    apply,
    bits_of,
    cast,
    const,
    is_integer,
    node,
    reinterpret,
    select,
)

_SIGN = 1 << 31


def _int(value: int) -> Expr:
    return const(value, "i32")


def _signed(value: Expr) -> Expr:
    """An int32 that is ordered as `value` is."""
    return (
        apply("add", cast("i32", value), _int(_SIGN)) if value.type == "u32" else cast("i32", value)
    )


def expanded(expr: Expr, is_scalar: Callable[[Expr], bool]) -> Expr | None:
    """An equal expression that is nearer to the vector calls. None if there is a call for it."""
    op, args, type_ = expr.op, expr.args, expr.type
    operand_type = args[-1].type if args else type_
    if op == "cast":
        return _cast(type_, args[0])
    if op == "select" and type_ != "f32":
        wide = "f32" if type_ in FLOATS else "i32"
        a, b = (reinterpret("f32", cast(wide, arm)) for arm in args[1:])
        return cast(type_, reinterpret(wide, node("select", "f32", args[0], a, b)))
    if op == "neg":
        return apply("mul", args[0], const(-1, type_))
    if op == "sub" and is_scalar(args[1]):
        return apply("add", args[0], apply("neg", args[1]))
    if op == "sub" and is_scalar(args[0]) and is_integer(type_):
        return apply("add", apply("neg", args[1]), args[0])
    if op == "ne":
        return apply("not", apply("eq", *args))
    if op == "xor":
        return apply("and", apply("or", *args), apply("not", apply("and", *args)))
    if op in ("max", "min") and type_ == "f32":
        return _extreme(op, *sorted(args, key=is_scalar))
    if is_integer(operand_type) and op != "load":
        return _integer(expr)
    return None


def _extreme(op: str, a: Expr, b: Expr) -> Expr:
    """CUDA's fmaxf and fminf ignore a NaN; what Max and Min do with one is not documented."""
    beats = apply("lt", *((b, a) if op == "max" else (a, b)))
    if b.op != "const" or math.isnan(b.value):
        beats = apply("or", beats, apply("ne", b, b))
    return node("select", "f32", beats, a, b)


def _integer(expr: Expr) -> Expr | None:
    op, args, type_ = expr.op, expr.args, expr.type
    if op in ("lt", "le"):  # Compare takes integers for equality only.
        a, b = map(_signed, args)
        return (
            apply("eq", node("min", "i32", a, b), a)
            if op == "le"
            else apply("not", apply("le", b, a))
        )
    if op in ("max", "min") and type_ == "u32":
        return cast(type_, apply("add", apply(op, *map(_signed, args)), _int(_SIGN)))
    if op == "abs":
        return apply("max", args[0], apply("neg", args[0]))
    divisor = args[-1].value if op in ("div", "mod") and args[-1].op == "const" else 0
    if divisor <= 0 or divisor & (divisor - 1):
        return None
    value, low_bits = args[0], const(divisor - 1, type_)
    if op == "mod":
        return apply("sub", value, apply("mul", apply("div", *args), args[1]))
    if type_[0] == "i":  # Division rounds towards zero, and a shift down.
        value = apply("add", value, apply("and", apply("shr", value, const(31, type_)), low_bits))
    return apply("shr", value, const(divisor.bit_length() - 1, type_))


def _cast(to: str, value: Expr) -> Expr | None:
    source = value.type
    if source == "bool":
        is_real = to in FLOATS or bits_of(to) == 8
        one, zero = (const(number, "f32" if is_real else "i32") for number in (1, 0))
        chosen = node("select", one.type, value, one, zero)
        return _call(to, _call("f16", chosen)) if bits_of(to) == 8 else cast(to, chosen)
    if bits_of(to) == 64 and source in FLOATS:
        raise Refusal("a conversion to a 64-bit integer, which the vector unit cannot compute with")
    if bits_of(source) < 32 and is_integer(source):
        return cast(to, _from_small(value))
    if source in FLOATS and to in FLOATS:
        return None
    if to in FLOATS:
        return _to_real(to, value)
    if source in FLOATS:
        return _from_real(to, cast("f32", value))
    return _to_small(to, cast("i32", value)) if bits_of(to) < 32 else None


def _call(to: str, value: Expr) -> Expr:
    """One Cast call, on a value that is known to fit."""
    return node("convert", to, value)


def _from_small(value: Expr) -> Expr:
    whole = _call("i32", _call("f16" if bits_of(value.type) == 8 else "f32", value))
    return apply("and", whole, _int(0xFFFF)) if value.type == "u16" else whole


def _to_small(to: str, value: Expr) -> Expr:
    """C wraps, where Cast saturates."""
    spare = _int(32 - bits_of(to))
    if to == "u8":
        wrapped = apply("and", value, _int(0xFF))
    else:
        wrapped = apply("shr", apply("shl", value, spare), spare)
    return _call(to, wrapped if bits_of(to) == 16 else _call("f16", _call("f32", wrapped)))


def _to_real(to: str, value: Expr) -> Expr:
    if value.type != "u32":
        return cast(to, _call("f32", value))
    high, low = apply("shr", value, const(16, "u32")), apply("and", value, const(0xFFFF, "u32"))
    scaled = apply("mul", _call("f32", high), const(65536, "f32"))
    return cast(to, apply("add", scaled, _call("f32", low)))


def _from_real(to: str, value: Expr) -> Expr:
    if to != "u32":
        return cast(to, _call("i32", value))
    limit = const(_SIGN, "f32")
    low = _call("i32", apply("max", value, const(0, "f32")))
    high = apply("add", _call("i32", apply("sub", value, limit)), _int(_SIGN))
    return cast(to, select(apply("le", limit, value), high, low))
