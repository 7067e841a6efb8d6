"""Logic, shifts, bit fields and permutations."""

from workbench.convert.ptx.step import InstructionSet, Step
from workbench.convert.ptx.values import PREDICATE, S32, U32, group, infix

instruction = InstructionSet("ptx_integer.h")

_BITS = ("b16", "b32", "b64")
_SIGNED_OR_NOT = ("u32", "u64", "s32", "s64")
_SIGNS = {"and": ("&", "&&"), "or": ("|", "||"), "xor": ("^", "!=")}
_PRMT_MODES = {
    "f4e": "0x6543543243213210",
    "b4e": "0x0123701267015670",
    "rc8": "0x3333222211110000",
    "ecl": "0x3333322232113210",
    "ecr": "0x3210221011100000",
    "rc16": "0x3232101032321010",
}


def combine_predicates(left: str, operation: str, right: str) -> str:
    return infix(left, _SIGNS[operation][1], right)


@instruction("and", "or", "xor")
def logic(step: Step) -> None:
    of = step.type(*_BITS, "pred")
    a, b = step.arguments(of, of)
    step.result(infix(a, _SIGNS[step.opcode][of == PREDICATE], b), of)


@instruction("not", "cnot")
def invert(step: Step) -> None:
    of = step.type(*_BITS, "pred")
    sign = "~" if step.opcode == "not" and of != PREDICATE else "!"
    step.result(sign + group(*step.arguments(of)), of)


@instruction("lop3")
def three_input_logic(step: Step) -> None:
    of = step.type("b32")
    step.result(step.call("lop3", *step.arguments(of, of, of, of)), of)


@instruction("shl", "shr")
def shift(step: Step) -> None:
    of = step.type(*_BITS, *_SIGNED_OR_NOT, "u16", "s16")
    step.expect(3)
    count = step.constant(step.operands[2])
    if count is not None and 0 <= count < of.bits:
        sign = "<<" if step.opcode == "shl" else ">>"
        step.result(infix(step.read(step.operands[1], of), sign, str(count)), of)
    else:
        step.result(step.call(step.opcode, *step.arguments(of, U32), of=of), of)


@instruction("shf")
def funnel_shift(step: Step) -> None:
    of, direction = step.type("b32"), step.require("l", "r")
    suffix = "c" if step.require("wrap", "clamp") == "clamp" else ""
    step.result(f"__funnelshift_{direction}{suffix}({', '.join(step.arguments(of, of, of))})", of)


@instruction("popc", "clz", "brev")
def count_or_reverse(step: Step) -> None:
    of = step.type("b32", "b64")
    text = f"__{step.opcode}{'ll' if of.bits == 64 else ''}({step.arguments(of)[0]})"
    step.result(text, of if step.opcode == "brev" else U32)


@instruction("bfind")
def find_highest(step: Step) -> None:
    of, name = step.type(*_SIGNED_OR_NOT), "bfind_shiftamt" if step.take("shiftamt") else "bfind"
    step.result(step.call(name, *step.arguments(of), of=of), U32)


@instruction("fns")
def find_nth(step: Step) -> None:
    of = step.type("b32")
    step.result(f"__fns({', '.join(step.arguments(of, of, S32))})", of)


@instruction("bfe")
def extract_field(step: Step) -> None:
    of = step.type(*_SIGNED_OR_NOT)
    step.result(step.call("bfe", *step.arguments(of, U32, U32), of=of), of)


@instruction("bfi")
def insert_field(step: Step) -> None:
    of = step.type("b32", "b64")
    step.result(step.call("bfi", *step.arguments(of, of, U32, U32), of=of), of)


def bounded_count(step: Step, count: str, mode: str) -> str:
    """A count of at most 32, by the instruction's `.wrap` or `.clamp`."""
    return infix(count, "&", "31") if mode == "wrap" else step.call("min", count, "32", of=U32)


@instruction("szext")
def extend(step: Step) -> None:
    of, mode = step.type("u32", "s32"), step.require("wrap", "clamp")
    value, length = step.arguments(of, U32)
    step.result(step.call("bfe", value, "0", bounded_count(step, length, mode), of=of), of)


@instruction("bmsk")
def mask(step: Step) -> None:
    of, mode = step.type("b32"), step.require("wrap", "clamp")
    counts = (bounded_count(step, count, mode) for count in step.arguments(of, of))
    step.result(step.call("bmsk", *counts), of)


@instruction("prmt")
def permute(step: Step) -> None:
    of = step.type("b32")
    a, b, selector = step.arguments(of, of, of)
    if mode := step.take(*_PRMT_MODES):
        selector = step.call("prmt_mode", f"/* {mode} */ {_PRMT_MODES[mode]}", selector)
    step.result(step.call("prmt", a, b, selector), of)
