"""`cvt`, between all integer and floating-point types."""

from typing import NamedTuple

from workbench.convert import facts
from workbench.convert.ptx.instructions.forms import by_form
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import F32, F64, TYPES, U16, U32, Type, cast, convert_bits

_ROUNDINGS = ("rn", "rz", "rm", "rp")
_TO_INTEGRAL = tuple(f"{mode}i" for mode in _ROUNDINGS)
_FORMATS = facts.table("float_formats")
_FP8_PAIRS = ("e4m3x2", "e5m2x2")


class _Narrowing(NamedTuple):
    """The modifiers of a conversion to a floating-point format."""

    step: Step
    rounding: str | None
    stays_finite: bool
    rectifies: bool

    def encode(self, format_name: str, value: str) -> str:
        """The bits of `value`, a float or a double, in that format."""
        rounding = self.step.helper(self.rounding or "rn")
        arguments = [self.input(value), rounding, *["true"] * self.stays_finite]
        return self.step.call(f"{_FORMATS[format_name]}::encode", *arguments)

    def input(self, value: str) -> str:
        return self.step.call("relu", value) if self.rectifies else value

    def convert(self, value: str, source: Type, target: Type) -> str:
        """`value` is an integer, a float or a double."""
        is_nearest = self.rounding in ("rn", None) and not self.stays_finite
        is_exact = target == F64 and (source.is_float or source.bits < 64)
        if is_exact or (is_nearest and (target.bits > 16 or source == F32)):
            return cast(target, self.input(value))
        if target == F64:
            return self.step.call("to_double", value, self.step.helper(self.rounding or "rn"))
        if source.is_integer:
            value = self.step.call("to_sticky_double", value)
        return convert_bits(self.encode(target.name, value), U32, target)


@instruction("cvt", header="ptx_float.h")
def convert(step: Step) -> None:
    if "pack" in step.modifiers:
        return by_form(step)
    names = (*(name for name in TYPES if name != "pred"), "tf32", *_FP8_PAIRS)
    target, source = step.require(*names), step.require(*names)
    if target in TYPES and TYPES[target].is_integer and source in TYPES:
        return _to_integer(step, TYPES[source], TYPES[target])
    rounding = step.take(*_ROUNDINGS, "rna")
    narrowing = _Narrowing(step, rounding, bool(step.take("satfinite")), bool(step.take("relu")))
    if target == "tf32":
        return step.result(f"{narrowing.encode(target, *step.sources(F32))} << 13", U32)
    if target.endswith("x2"):
        return _to_pair(step, source, target, narrowing)
    if source not in TYPES or TYPES[source].is_pair:
        step.refuse(f"there is no conversion from .{source} to .{target}")
    return _to_float(step, TYPES[source], TYPES[target], narrowing)


def _source(step: Step, source: Type, flushes: bool) -> tuple[str, Type]:
    """The only source, with the 16-bit floating-point types widened to float."""
    (value,) = step.sources(source)
    if source.is_float and source.bits == 16:
        return cast(F32, value), F32
    return step.flushed(value) if flushes and source == F32 else value, source


def _to_integer(step: Step, source: Type, target: Type) -> None:
    saturates = step.take("sat")
    value, source = _source(step, source, bool(step.take("ftz")))
    if source.is_float:
        rounding = step.helper(step.require(*_TO_INTEGRAL)[:2])
        value = step.call("to_integer", value, rounding, of=target)
    elif saturates:
        value = step.call("clamp_to", value, of=target, header="ptx_integer.h")
    step.result(value, target)


def _to_float(step: Step, source: Type, target: Type, narrowing: _Narrowing) -> None:
    flushes = bool(step.take("ftz"))
    value, source = _source(step, source, flushes)
    if integral := step.take(*_TO_INTEGRAL):
        value = step.call("round_to_integral", value, step.helper(integral[:2]))
    if source != target:
        value = narrowing.convert(value, source, target)
    if flushes and target == F32 and source == F64:
        value = step.flushed(value)
    step.result(step.call("sat", value) if step.take("sat") else value, target)


def _to_pair(step: Step, source: str, target: str, narrowing: _Narrowing) -> None:
    """The first of two sources goes to the high half."""
    if source == "f32":
        high, low = step.sources(F32, F32)
    elif source in _FP8_PAIRS:
        pair = step.remember("pair", *step.sources(U16))
        high, low = (step.call(f"{_FORMATS[source]}::decode", x) for x in (f"{pair} >> 8", pair))
    elif source in TYPES and TYPES[source].is_pair:
        pair = step.remember("pair", *step.sources(TYPES[source]))
        high, low = cast(F32, f"{pair}.y"), cast(F32, f"{pair}.x")
    else:
        step.refuse(f"there is no conversion from .{source} to .{target}")
    if target in _FP8_PAIRS:
        step.result(f"{narrowing.encode(target, high)} << 8 | {narrowing.encode(target, low)}", U16)
    else:
        of = TYPES[target]
        low, high = (narrowing.convert(half, F32, of.element) for half in (low, high))
        step.result(f"{of.cxx}{{{low}, {high}}}", of)
