"""Floating-point arithmetic, from 16-bit pairs to double."""

from collections.abc import Callable

from workbench.convert.ptx.step import InstructionSet, Step
from workbench.convert.ptx.values import F32, F64, PREDICATE, Type, group, infix

instruction = InstructionSet("ptx_float.h")

ROUNDINGS = ("rn", "rz", "rm", "rp")
_TYPES = ("f32", "f64", "f16", "f16x2", "bf16", "bf16x2")
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_APPROXIMATIONS = {"sqrt": "sqrt", "rsqrt": "rsqrt", "lg2": "log2", "sin": "sin", "cos": "cos"}
_CLASSES = {
    "finite": "__builtin_isfinite({})",
    "infinite": "__builtin_isinf({})",
    "number": "!__builtin_isnan({})",
    "notanumber": "__builtin_isnan({})",
    "subnormal": "__builtin_issubnormal({})",
    "normal": "__builtin_fpclassify(0, 0, 1, 0, 1, {})",  # PTX counts zero as normal.
}


def flushed(step: Step, text: str) -> str:
    return step.call("ftz", text, header=instruction.header)


def _compute(step: Step, count: int, formula: Callable[[Type, list[str]], str]) -> None:
    """Applies the modifiers that all these instructions share around `formula`."""
    of, flushes = step.type(*_TYPES), step.take("ftz")
    sources = step.sources(*[of] * count)
    text = formula(of, [flushed(step, source) for source in sources] if flushes else sources)
    if flushes:
        text = flushed(step, text)
    _finish(step, text, of)


def _flushed_product(step: Step, name: str, count: int) -> bool:
    """Translates the `.ftz` form of an instruction whose result may round up out of underflow."""
    if not {"approx", "full"}.isdisjoint(step.modifiers) or not step.take("ftz"):
        return False
    of = step.type("f32", "f16", "f16x2")
    mode = [step.helper(step.take(*ROUNDINGS) or "rn")] if of == F32 else []
    step.take("rn")
    _finish(step, step.call(f"{name}_ftz", *step.sources(*[of] * count), *mode), of)
    return True


def _finish(step: Step, text: str, of: Type) -> None:
    if clamp := step.take("sat", "relu"):
        text = step.call(clamp, text)
    step.result(text, of)


def _rounded(step: Step, name: str, of: Type, sources: list[str]) -> str:
    if of in (F32, F64):
        return step.call(name, *sources, step.helper(step.require(*ROUNDINGS)))
    step.take("rn")
    return step.call(name, *sources)


@instruction("add", "sub", "mul", "div")
def arithmetic(step: Step) -> None:
    def formula(of: Type, sources: list[str]) -> str:
        if set(step.modifiers).isdisjoint(ROUNDINGS):
            step.take("approx", "full")
            return infix(sources[0], _SIGNS[step.opcode], sources[1])
        return _rounded(step, step.opcode, of, sources)

    if step.opcode in ("add", "sub") or not _flushed_product(step, step.opcode, 2):
        _compute(step, 2, formula)


@instruction("fma", "mad")
def fused_multiply_add(step: Step) -> None:
    def formula(of: Type, sources: list[str]) -> str:
        if of in (F32, F64) and step.take("rn"):
            return f"__builtin_fma{'f' if of == F32 else ''}({', '.join(sources)})"
        return _rounded(step, "fma", of, sources)

    if not _flushed_product(step, "fma", 3):
        _compute(step, 3, formula)


@instruction("rcp", "sqrt", "rsqrt", "lg2", "sin", "cos", "ex2", "tanh")
def function(step: Step) -> None:
    """An approximation becomes HIP's accurate function, which lies within its error bound."""

    def formula(of: Type, sources: list[str]) -> str:
        if step.opcode in ("rcp", "sqrt") and "approx" not in step.modifiers:
            return _rounded(step, step.opcode, of, sources)
        step.require("approx")
        if step.opcode == "rcp":
            return infix("1", "/", sources[0])
        if step.opcode in _APPROXIMATIONS:
            return f"::{_APPROXIMATIONS[step.opcode]}{'f' if of == F32 else ''}({sources[0]})"
        return step.call(step.opcode, *sources)

    _compute(step, 1, formula)


@instruction("neg")
def negate(step: Step) -> None:
    _compute(step, 1, lambda _, sources: "-" + group(sources[0]))


@instruction("abs")
def absolute(step: Step) -> None:
    _compute(step, 1, lambda _, sources: step.call("abs", *sources))


@instruction("min", "max")
def extreme(step: Step) -> None:
    name = f"f{step.opcode}{'_nan' if step.take('NaN') else ''}"

    def formula(_: Type, sources: list[str]) -> str:
        if not step.take("xorsign"):
            return step.call(name, *sources)
        step.require("abs")
        magnitude = step.call(name, *(step.call("abs", source) for source in sources))
        return step.call("xorsign", magnitude, *sources)

    _compute(step, 2, formula)


@instruction("copysign")
def copy_sign(step: Step) -> None:
    of = step.type("f32", "f64")
    sign, magnitude = step.sources(of, of)
    step.result(f"__builtin_copysign{'f' if of == F32 else ''}({magnitude}, {sign})", of)


@instruction("testp")
def classify(step: Step) -> None:
    test = _CLASSES[step.require(*_CLASSES)]
    step.result(test.format(*step.sources(step.type("f32", "f64"))), PREDICATE)
