"""Integer arithmetic and carry chains."""

from workbench.convert.ptx.step import CARRY, InstructionSet, Step
from workbench.convert.ptx.values import S32, S64, U32, U64, Type, cast, group, infix

instruction = InstructionSet("ptx_integer.h")

_TYPES = ("u16", "u32", "u64", "s16", "s32", "s64")


def _wrapping(of: Type) -> Type:
    """The type in which C++ computes the low bits of `of` with no undefined overflow."""
    return U64 if of.bits == 64 else U32


def _saturated(step: Step, left: str, sign: str, right: str) -> str:
    return step.call("clamp_to", infix(cast(S64, left), sign, right), of=S32)


def _packed(step: Step, function: str) -> str:
    step.whole.headers.add("packed_integers.h")
    return f"{function}({', '.join(step.arguments(U32, U32))})"


def _with_carry(step: Step, name: str, of: Type, a: str, b: str) -> str:
    """`name` ends in `c` if the instruction reads the flag, and `.cc` writes it."""
    writes = step.take("cc")
    step.whole.carry_accesses += ["read"] * name.endswith("c") + ["write"] * bool(writes)
    return step.call(name + ("_cc" if writes else ""), a, b, CARRY, of=of.unsigned)


@instruction("add", "sub", "addc", "subc")
def add(step: Step) -> None:
    sign = "+" if step.opcode.startswith("add") else "-"
    if step.opcode == "add" and step.take("u16x2", "s16x2"):
        return step.result(_packed(step, "__vadd2"), U32)
    of = step.type(*_TYPES)
    if step.opcode.endswith("c") or "cc" in step.modifiers:
        text = _with_carry(step, step.opcode, of, *step.arguments(of.unsigned, of.unsigned))
    elif of == S32 and step.take("sat"):
        a, b = step.sources(of, of)
        text = _saturated(step, a, sign, b)
    else:
        a, b = step.sources(_wrapping(of), _wrapping(of))
        text = infix(a, sign, b)
    return step.result(text, of)


def _product(step: Step, of: Type) -> tuple[str, Type]:
    """Of the first two sources. Its C++ type is unsigned, unless the product cannot overflow."""
    part, (a, b) = step.require("lo", "hi", "wide"), step.operands[1:3]
    if step.opcode.endswith("24"):
        full = step.call("mul24", *(step.read(x, of, exact=False) for x in (a, b)), of=of)
        return cast(U32, f"{full} >> 16" if part == "hi" else full), of
    if part == "lo":
        return infix(step.read(a, _wrapping(of)), "*", step.read(b, _wrapping(of))), of
    if part == "hi":
        return step.call("mul_hi", *(step.read(x, of, exact=False) for x in (a, b)), of=of), of
    wide = of.resized(2 * of.bits)
    return infix(cast(wide, step.read(a, of)), "*", step.read(b, of)), wide


@instruction("mul", "mul24")
def multiply(step: Step) -> None:
    step.expect(3)
    step.result(*_product(step, step.type(*_TYPES)))


@instruction("mad", "mad24", "madc")
def multiply_add(step: Step) -> None:
    step.expect(4)
    product, of = _product(step, step.type(*_TYPES))
    if step.opcode == "madc" or "cc" in step.modifiers:
        addend = step.read(step.operands[3], of.unsigned, exact=False)
        text = _with_carry(step, step.opcode.replace("mad", "add"), of, product, addend)
    elif of == S32 and step.take("sat"):
        text = _saturated(step, cast(S32, product), "+", step.read(step.operands[3], of))
    else:
        text = f"{product} + {group(step.read(step.operands[3], _wrapping(of)))}"
    step.result(text, of)


@instruction("div", "rem")
def divide(step: Step) -> None:
    of = step.type(*_TYPES)
    a, b = step.sources(of, of)
    step.result(infix(a, "/" if step.opcode == "div" else "%", b), of)


@instruction("neg")
def negate(step: Step) -> None:
    of = step.type("s16", "s32", "s64")
    step.result("-" + group(*step.sources(_wrapping(of))), of)


@instruction("abs")
def absolute(step: Step) -> None:
    of = step.type("s16", "s32", "s64")
    step.result(step.call("distance", *step.arguments(of), "0", of=of), of)


@instruction("sad")
def sum_of_distance(step: Step) -> None:
    of = step.type(*_TYPES)
    a, b, c = step.arguments(of, of, of)
    step.result(infix(step.call("distance", a, b, of=of), "+", c), of)


@instruction("min", "max")
def extreme(step: Step) -> None:
    relu = step.take("relu")
    if pair := step.take("u16x2", "s16x2"):
        text = _packed(step, f"__v{step.opcode}{pair[0]}2")
        return step.result(f"__vmaxs2({text}, 0)" if relu else text, U32)
    of = step.type(*_TYPES)
    text = step.call(step.opcode, *step.arguments(of, of), of=of)
    return step.result(step.call("max", text, "0", of=of) if relu else text, of)


@instruction("dp4a", "dp2a")
def dot_product(step: Step) -> None:
    first, second = step.type("u32", "s32"), step.type("u32", "s32")
    a, b, c = step.arguments(U32, U32, U32)
    if step.opcode == "dp2a" and step.require("lo", "hi") == "hi":
        b = infix(b, ">>", "16")
    parts = first.resized(8 if step.opcode == "dp4a" else 16), second.resized(8)
    step.result(step.call(f"dot<{parts[0].cxx}, {parts[1].cxx}>", a, b, c), U32)
