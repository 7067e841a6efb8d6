"""PTX's types and constants, and how they are spelled in C++."""

import math
import re
import struct
from ctypes import c_double, c_float
from dataclasses import dataclass

from workbench.analysis.flow import terms
from workbench.convert import facts
from workbench.convert.ptx.parser import Binary, Operand, PtxError, Real, Unary

NAMESPACE = "ptx_compat::"


@dataclass(frozen=True)
class Type:
    name: str
    bits: int
    cxx: str
    is_integer: bool = False
    is_signed: bool = False
    is_float: bool = False
    is_pair: bool = False

    @property
    def element(self) -> "Type":
        return TYPES[self.name.removesuffix("x2")]

    @property
    def unsigned(self) -> "Type":
        return TYPES[f"u{self.bits}"]

    def resized(self, bits: int) -> "Type":
        """The integer type of the same signedness with `bits` bits."""
        if bits not in (8, 16, 32, 64):
            raise PtxError(f"there is no integer of {bits} bits")
        return TYPES[f"{'s' if self.is_signed else 'u'}{bits}"]


TYPES = {name: Type(name, **keys) for name, keys in facts.table("ptx_types").items()}
U16, U32, S32, U64, S64 = (TYPES[name] for name in ("u16", "u32", "s32", "u64", "s64"))
F32, F64, PREDICATE = TYPES["f32"], TYPES["f64"], TYPES["pred"]


def group(text: str) -> str:
    """`text`, in parentheses unless it binds as tightly as a call."""
    outside, count = text, 1
    while count:
        outside, count = re.subn(r"\([^()]*\)|\{[^{}]*\}", "", outside)
    return f"({text})" if " " in outside or outside.startswith(("-", "~", "!")) else text


def infix(left: str, sign: str, right: str) -> str:
    return f"{group(left)} {sign} {group(right)}"


def cast(to: Type, text: str) -> str:
    return f"{to.cxx}({text})"


def reinterpret(to: Type, text: str) -> str:
    return f"{NAMESPACE}as<{to.cxx}>({text})"


def convert_bits(text: str, source: Type, target: Type) -> str:
    """The bits of a `source` value as a `target`, cut or extended as an integer's would be."""
    if source.cxx == target.cxx:
        return text
    if PREDICATE in (source, target):
        raise PtxError(f"a .{source.name} operand stands where .{target.name} belongs")
    if source.bits == target.bits and (source.is_float or target.is_float):
        return reinterpret(target, text)
    if source.is_float:
        return convert_bits(reinterpret(source.unsigned, text), source.unsigned, target)
    if target.is_float:
        return reinterpret(target, cast(target.unsigned, text))
    return cast(target, text)


def fold(operand: Operand) -> Operand:
    """`operand` with its constant expressions worked out."""
    match operand:
        case Unary(sign, inner):
            match fold(inner):
                case int(value):
                    return _apply(sign, 0, value) if sign in "+-" else _apply(sign, value)
                case Real(bits, width) if sign in "+-":
                    return Real(bits ^ (sign == "-") << width - 1, width)
        case Binary(sign, left, right):
            left, right = fold(left), fold(right)
            if isinstance(left, int) and isinstance(right, int):
                return _apply(sign, left, right)
            return Binary(sign, left, right)
    return 32 if operand == "WARP_SZ" else operand


def _apply(sign: str, *numbers: int) -> int:
    if sign in ("/", "%%") and not numbers[1]:
        raise PtxError("a constant expression divides by zero")
    if sign in ("&&", "||"):
        return int(all(numbers) if sign == "&&" else any(numbers))
    if sign == "%%":  # PTX takes both operands for unsigned.
        sign, numbers = "%", tuple(number % 2**64 for number in numbers)
    return int(terms.operate(sign, *map(terms.constant, numbers)).label)


def literal(constant: int | Real, of: Type, *, exact: bool) -> str:
    """With `exact`, the literal has that type or promotes as it does, and not just its value."""
    if of == PREDICATE:
        return "false" if constant == 0 else "true"
    if isinstance(constant, int):
        if of in (F32, F64):
            return _real_literal(float(constant % 2**64 - (constant < 0) * 2**64), of)
        text = _integer_literal(constant, of, exact)
        return convert_bits(text, S32, of) if of.is_float else text
    if of in (F32, F64):
        packed = constant.bits.to_bytes(constant.width // 8)
        return _real_literal(struct.unpack(">f" if constant.width == 32 else ">d", packed)[0], of)
    if constant.width != of.bits:
        raise PtxError(f"a floating-point constant stands where .{of.name} belongs")
    return literal(constant.bits, of, exact=exact)


def _integer_literal(value: int, of: Type, exact: bool) -> str:
    value %= 2**of.bits
    if of.is_signed and value >> of.bits - 1:
        value -= 2**of.bits
        if value == -(2 ** (of.bits - 1)):
            return f"INT{of.bits}_MIN"
    suffix = {"uint32_t": "u", "uint64_t": "ull", "int64_t": "ll"}.get(of.cxx, "")
    digits = str(value) if value < 256 else hex(value)
    return digits + suffix if exact or value >= 2**31 else digits


def _real_literal(value: float, of: Type) -> str:
    suffix, stored = ("f", c_float) if of == F32 else ("", c_double)
    value = stored(value).value
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}__builtin_inf{suffix}()"
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(next(x for x in candidates if stored(x).value == value)) + suffix
