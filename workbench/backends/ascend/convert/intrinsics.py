"""CUDA's device functions, as expressions."""

import math
import re
import struct
from collections.abc import Callable, Sequence

from workbench.backends.ascend.convert.expr import (
    FLOATS,
    Expr,
    apply,
    cast,
    const,
    node,
    reinterpret,
    select,
)

_PRIMITIVE = (
    "exp log sqrt tanh erf erfc sin cos tan asin acos atan sinh cosh log2 log10 floor ceil trunc "
    "rint pow fmod"
)
_ROUNDINGS = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}
_CONVERSION = re.compile(
    r"__(?:float|double|half|bfloat16|u?int|u?short)2(?:float|half|bfloat16|u?int|u?short)"
    r"(?:_(r[nzdu]))?"
)
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "<": "lt", ">": "gt", "<=": "le"}
_OPERATORS |= {">=": "ge", "==": "eq", "!=": "ne"}


def _real(value: float) -> Expr:
    return const(value, "f32")


def _call(name: str, *args: Expr) -> Expr:
    return apply("sqrt", *args) if name == "sqrt" else node(name, "f32", *args)


def _is_negative(x: Expr) -> Expr:
    return apply("lt", reinterpret("i32", x), const(0, "i32"))


def _copysign(x: Expr, sign: Expr) -> Expr:
    bit = apply("and", reinterpret("i32", sign), const(1 << 31, "i32"))
    return reinterpret("f32", apply("or", reinterpret("i32", apply("abs", x)), bit))


def _round(x: Expr) -> Expr:
    """Ties go away from zero. Adding 0.5 itself would round 0.49999997 up."""
    return _call("trunc", apply("add", x, _copysign(_real(0.49999997), x)))


def _log1p(x: Expr) -> Expr:
    """Corrects for the rounding of 1 + x."""
    u = apply("add", x, _real(1))
    corrected = apply("mul", _call("log", u), apply("div", x, apply("sub", u, _real(1))))
    is_plain = apply("or", apply("eq", u, _real(1)), apply("eq", u, _real(math.inf)))
    return select(is_plain, x, corrected)


def _expm1(x: Expr) -> Expr:
    """2 t / (1 - t) with t = tanh(x / 2) does not cancel near 0."""
    t = _call("tanh", apply("mul", x, _real(0.5)))
    near_zero = apply("div", apply("add", t, t), apply("sub", _real(1), t))
    return select(apply("lt", x, _real(1)), near_zero, apply("sub", _call("exp", x), _real(1)))


def _pow(x: Expr, y: Expr) -> Expr:
    if y in (_real(2), _real(3)):
        square = apply("mul", x, x)
        return square if y is _real(2) else apply("mul", square, x)
    return _call("pow", x, y)


def _sum_of_squares(x: Expr, y: Expr) -> Expr:
    return apply("add", apply("mul", x, x), apply("mul", y, y))


_COMPOSED: dict[str, Callable[..., Expr]] = {
    "add": lambda a, b: apply("add", a, b),
    "sub": lambda a, b: apply("sub", a, b),
    "mul": lambda a, b: apply("mul", a, b),
    "div": lambda a, b: apply("div", a, b),
    "divide": lambda a, b: apply("div", a, b),
    "neg": lambda x: apply("neg", x),
    "abs": lambda x: apply("abs", x),
    "max": lambda a, b: apply("max", a, b),
    "min": lambda a, b: apply("min", a, b),
    "lt": lambda a, b: apply("lt", a, b),
    "le": lambda a, b: apply("le", a, b),
    "gt": lambda a, b: apply("lt", b, a),
    "ge": lambda a, b: apply("le", b, a),
    "eq": lambda a, b: apply("eq", a, b),
    "ne": lambda a, b: apply("ne", a, b),
    "fma": lambda a, b, c: apply("add", apply("mul", a, b), c),
    "fdim": lambda a, b: select(apply("le", a, b), _real(0), apply("sub", a, b)),
    "rcp": lambda x: apply("div", _real(1), x),
    "rsqrt": lambda x: apply("div", _real(1), _call("sqrt", x)),
    "cbrt": lambda x: _copysign(_call("pow", apply("abs", x), _real(1 / 3)), x),
    "hypot": lambda x, y: _call("sqrt", _sum_of_squares(x, y)),
    "pow": _pow,
    "exp2": lambda x: _call("pow", _real(2), x),
    "exp10": lambda x: _call("pow", _real(10), x),
    "expm1": _expm1,
    "log1p": _log1p,
    "normcdf": lambda x: apply(
        "mul", _call("erfc", apply("mul", x, _real(-math.sqrt(0.5)))), _real(0.5)
    ),
    "round": _round,
    "lround": _round,
    "nearbyint": lambda x: _call("rint", x),
    "lrint": lambda x: _call("rint", x),
    "copysign": _copysign,
    "saturate": lambda x: apply("min", apply("max", x, _real(0)), _real(1)),
    "signbit": _is_negative,
    "isnan": lambda x: apply("not", apply("eq", x, x)),
    "isinf": lambda x: apply("eq", apply("abs", x), _real(math.inf)),
    "isfinite": lambda x: apply("lt", apply("abs", x), _real(math.inf)),
}


def _base_name(name: str) -> str | None:
    """`exp` for `expf`, `__expf` and `hexp`; `add` for `__fadd_rn`, `__hadd` and `operator+`."""
    if name.startswith("operator"):
        return _OPERATORS.get(name.removeprefix("operator"))
    name = name.removeprefix("__builtin_").lstrip("_").removesuffix("_rn")
    spellings = [name, name.removesuffix("f")]
    spellings += [spelling[1:] for spelling in spellings if spelling[:1] in ("f", "h")]
    return next((one for one in spellings if one in _COMPOSED or one in _PRIMITIVE.split()), None)


def intrinsic(name: str, args: Sequence[Expr], result: str) -> Expr | None:
    """A call of one of CUDA's own functions, whose C++ type is `result`. None if it is unknown."""
    if not args:
        return None
    if re.fullmatch(r"__(?:float_as_u?int|u?int_as_float)", name):
        if result == "f32" and args[0].op == "const":  # Such as CUDART_INF_F.
            return _real(struct.unpack("f", struct.pack("I", args[0].value & 0xFFFFFFFF))[0])
        return reinterpret(result, args[0])
    if conversion := _CONVERSION.fullmatch(name):
        return _conversion(args[0], conversion[1], result)
    if not any(arg.type in FLOATS for arg in args) and result not in FLOATS:
        is_known = name in ("min", "max", "umin", "umax", "abs")
        return apply(name.lstrip("u"), *(cast(result, arg) for arg in args)) if is_known else None
    reals = [cast("f32", arg) for arg in args]
    if name in ("operator-", "operator+") and len(args) == 1:
        return cast(result, apply("neg", reals[0])) if name == "operator-" else args[0]
    if name == "__hisinf":  # Unlike isinf, it keeps the sign.
        sign = select(_is_negative(reals[0]), const(-1, result), const(1, result))
        return select(_COMPOSED["isinf"](*reals), sign, const(0, result))
    if name == "__hne":  # Unlike !=, it is false for NaN.
        return cast(result, apply("or", apply("lt", *reals), apply("lt", *reals[::-1])))
    if not (base := _base_name(name)):
        return None
    return cast(result, _COMPOSED[base](*reals) if base in _COMPOSED else _call(base, *reals))


def _conversion(value: Expr, rounding: str | None, result: str) -> Expr | None:
    if result in FLOATS:
        return cast(result, cast("f32", value)) if rounding in (None, "rn") else None
    whole = cast("f32", value)
    if rounding not in (None, "rz"):
        whole = _call(_ROUNDINGS[rounding], whole)
    return cast(result, whole) if result in ("i32", "u32") else None
