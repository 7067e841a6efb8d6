"""Write expressions as C++ for the scalar unit, or for the host."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from workbench.backends.ascend.convert.expr import (
    FLOATS,
    GENERIC,
    Expr,
    Refusal,
    bits_of,
    is_integer,
)
from workbench.backends.ascend.convert.plan import ROW
from workbench.backends.ascend.convert.ranges import ELEMENT

C_TYPES = {"bool": "bool", "f32": "float", "f16": "half", "bf16": "bfloat16_t", GENERIC: "T"}
C_TYPES |= {f"i{n}": f"int{n}_t" for n in (8, 16, 32, 64)}
C_TYPES |= {f"u{n}": f"uint{n}_t" for n in (8, 16, 32, 64)}
SHORT_FLOATS = FLOATS - {"f32"}

_BINARY = {"mul": ("*", 3), "div": ("/", 3), "mod": ("%", 3), "add": ("+", 4), "sub": ("-", 4)}
_BINARY |= {"shl": ("<<", 5), "shr": (">>", 5), "lt": ("<", 6), "le": ("<=", 6)}
_BINARY |= {"eq": ("==", 6), "ne": ("!=", 6), "and": ("&", 7), "or": ("|", 7), "xor": ("^", 7)}
_LEAVES = ("const", "param", "launch", "var", "reduce")
_OTHERS = ("load", "cast", "select", "neg", "not", "abs", "max", "min")
_LONGEST_INLINE = 72


def storage(type_: str) -> str:
    """The element type of a tensor that holds this type. Few vector calls take unsigned types."""
    return {"u16": "i16", "u32": "i32", "i64": "i32", "u64": "i32"}.get(type_, type_)


def identifier(name: str) -> str:
    """`pScale` for `p.scale`, and `hasBias` for `bias != nullptr`."""
    if name.endswith(" != nullptr"):
        name = "has." + name.removesuffix(" != nullptr")
    return re.sub(r"\.(\w)", lambda found: found[1].upper(), name)


def is_scalar_step(expr: Expr) -> bool:
    """Whether the scalar unit can do this operation, with CUDA's result."""
    if expr.op == "cast":
        source = expr.args[0].type
        return expr.type not in SHORT_FLOATS and not (source in FLOATS and is_integer(expr.type))
    return expr.op in _LEAVES or expr.op in _BINARY or expr.op in _OTHERS


def is_known_to_host(expr: Expr) -> bool:
    return not expr.variables and expr.ops.isdisjoint({"load", "reduce"})


def literal(expr: Expr) -> str:
    value = expr.value
    if expr.type == "bool":
        return str(value).lower()
    if is_integer(expr.type):
        if value == -(1 << 31) and expr.type == "i32":
            return "INT32_MIN"
        return f"{value}{'u' if expr.type in ('u32', 'u64') else ''}"
    if math.isnan(value):
        return '__builtin_nanf("")'
    return f"{'-' if value < 0 else ''}INF" if math.isinf(value) else f"{np.float32(value)!s}f"


@dataclass
class Names:
    """What one kernel's code calls things."""

    fields: dict[Expr, str] = field(default_factory=dict)
    """The members of the tiling struct, which the host fills."""
    totals: dict[Expr, str] = field(default_factory=dict)

    def field_for(self, expr: Expr, wish: str) -> str:
        if expr not in self.fields:
            names = (wish if number == 1 else f"{wish}{number}" for number in range(1, 1000))
            self.fields[expr] = next(name for name in names if name not in self.fields.values())
        return f"tiling.{self.fields[expr]}"

    def total_for(self, expr: Expr) -> str:
        kind = {"add": "sum", "max": "largest", "min": "smallest"}[expr.value]
        return self.totals.setdefault(expr, f"{kind}{len(self.totals) + 1}")


class Printer:
    """With no `names` it writes for the host. Long parts go to `lines` as named constants."""

    def __init__(self, names: Names | None, lines: list[str] | None = None) -> None:
        self._names, self._lines = names, lines
        self._done: dict[Expr, tuple[str, int]] = {}

    def text(self, expr: Expr, wish: str = "limit") -> str:
        if self._names and "launch" in expr.ops and is_known_to_host(expr):
            return self._names.field_for(expr, wish)
        return self._written(expr)[0]

    def operand(self, expr: Expr, loosest: int) -> str:
        text, level = self._written(expr)
        return f"({text})" if level > loosest else text

    def _written(self, expr: Expr) -> tuple[str, int]:
        if expr not in self._done:
            text, level = self._write(expr)
            can_move = expr.ops.isdisjoint({"load", "mod"}) and (
                expr.type == "f32" or "div" not in expr.ops
            )
            if self._lines is not None and len(text) > _LONGEST_INLINE and can_move:
                name = f"scalar{len(self._lines)}"
                self._lines.append(f"const {value_type(expr)} {name} = {text};")
                text, level = name, 0
            self._done[expr] = text, level
        return self._done[expr]

    def _write(self, expr: Expr) -> tuple[str, int]:
        """The text, and how loosely it binds."""
        op, args, names = expr.op, expr.args, self._names
        if not is_scalar_step(expr):
            raise Refusal(f"an index or a bound that needs the vector unit ({op})")
        if names and "launch" in expr.ops and is_known_to_host(expr):
            return names.field_for(expr, "limit"), 0
        if op in _LEAVES or op == "load":
            return self._leaf(expr), 2 if op == "const" and expr.value < 0 else 0
        if op == "cast":
            return self._cast(expr)
        if op in _BINARY:
            sign, level = _BINARY[op]
            tightest = level if level < 5 else 4 if level == 6 else 2
            if expr.type == "bool" and op in ("and", "or"):
                sign, tightest = sign * 2, 6
            left = self.operand(args[0], tightest)
            return f"{left} {sign} {self.operand(args[1], min(tightest, level - 1))}", level
        if op == "select":
            return "{} ? {} : {}".format(*(self.operand(arg, 7) for arg in args)), 8
        if op in ("max", "min"):
            function = "Larger" if op == "max" else "Smaller"
            name = f"{function}<{value_type(expr)}>" if names else f"ascend_compat::{op.title()}"
            return f"{name}({self.text(args[0])}, {self.text(args[1])})", 0
        value = self.operand(args[0], 1)
        if op == "abs":
            return f"{value} <= 0 ? 0 - {value} : {value}", 8
        return {"neg": "-", "not": "!" if expr.type == "bool" else "~"}[op] + value, 2

    def _leaf(self, expr: Expr) -> str:
        names = self._names
        if expr.op == "const":
            return literal(expr)
        if expr.op == "launch":
            return f"int64_t{{{expr.value}}}"
        if expr.op == "param":
            if names:
                return names.field_for(expr, identifier(expr.value))
            return (
                f"static_cast<float>({expr.value})"
                if expr.type in SHORT_FLOATS
                else f"({expr.value})"
                if " " in expr.value
                else expr.value
            )
        assert names
        if expr.op == "reduce":
            return names.total_for(expr)
        if expr.op == "load":
            if bits_of(expr.type) == 64:
                raise Refusal(f"the 64-bit array {expr.value}", array=expr.value)
            text = f"{identifier(expr.value)}Gm.GetValue({self.text(expr.args[0])})"
            if expr.type in SHORT_FLOATS:
                return f"Widen({text})"
            return (
                text
                if storage(expr.type) == expr.type
                else f"static_cast<{C_TYPES[expr.type]}>({text})"
            )
        if expr not in (ELEMENT, ROW):
            raise Refusal("a result that depends on which thread computes it")
        return "offset" if expr is ELEMENT else "row"

    def _cast(self, expr: Expr) -> tuple[str, int]:
        source = expr.args[0]
        if self._names and source.op == "param" and expr.type == "i64":  # The host widens it.
            return self._names.field_for(expr, identifier(source.value)), 0
        if source.type in SHORT_FLOATS:  # Such scalars are held as float.
            return self._written(source)
        text = self.text(source)
        if source.type[0] == "u" and expr.type == "f32":
            text = f"static_cast<int64_t>({text})"
        return f"static_cast<{C_TYPES[expr.type]}>({text})", 0


def value_type(expr: Expr) -> str:
    return "float" if expr.type in FLOATS else C_TYPES[expr.type]
