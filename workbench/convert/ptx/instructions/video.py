"""The video instructions, which work on selected bytes and halves of words."""

import re

from workbench.convert import facts
from workbench.convert.ptx.instructions.selection import COMPARISONS
from workbench.convert.ptx.parser import Operand, Selection
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import S64, U32, U64, Type, cast, group, infix

_SIGNS = {"vadd": "+", "vsub": "-", "vshl": "<<", "vshr": ">>"}


def _selected(step: Step, operand: Operand, pattern: str) -> tuple[Operand, str]:
    if not isinstance(operand, Selection):
        return operand, ""
    if not re.fullmatch(pattern, operand.selector):
        step.refuse(f"it has no selector .{operand.selector}")
    return operand.operand, operand.selector


def _field(step: Step, operand: Operand, of: Type) -> tuple[Operand, Type, int]:
    """The register of a scalar operand, and the type and position of the part that it selects."""
    register, selector = _selected(step, operand, "b[0-3]|h[01]")
    part = of.resized({"b": 8, "h": 16}.get(selector[:1], 32))
    return register, part, part.bits * int(selector[1:] or 0)


def _scalar_source(step: Step, index: int, of: Type) -> str:
    register, part, position = _field(step, step.operands[index], of)
    if position:
        return cast(S64, cast(part, infix(step.read(register, U32), ">>", str(position))))
    return cast(S64, step.read(register, part))


def _types(step: Step) -> list[Type]:
    """Of the destination and the two sources. `vset` leaves out the first."""
    count = 2 if step.opcode.startswith("vset") else 3
    return [U32, *(step.type("u32", "s32") for _ in range(count))][-3:]


def _scalar_operation(step: Step, a: str, b: str) -> str:
    if step.opcode == "vset":
        return cast(S64, COMPARISONS[step.require(*COMPARISONS)].format(group(a), group(b)))
    if step.opcode in ("vshl", "vshr"):
        wraps = step.require("wrap", "clamp") == "wrap"
        b = infix(b, "&", "31") if wraps else step.call("min", b, "32", of=U32)
    if step.opcode in _SIGNS:
        return infix(a, _SIGNS[step.opcode], b)
    return step.call({"vabsdiff": "distance"}.get(step.opcode, step.opcode[1:]), a, b, of=S64)


@instruction("vadd vsub vabsdiff vmin vmax vshl vshr vset", 3, 4, header="ptx_integer.h")
def scalar(step: Step) -> None:
    of, first, second = _types(step)
    target, part, position = _field(step, step.operands[0], of)
    a, b = _scalar_source(step, 1, first), _scalar_source(step, 2, second)
    text = _scalar_operation(step, a, b)
    if step.take("sat"):
        text = step.call("clamp_to", text, of=part)
    then = step.take("add", "min", "max")
    if then or part.bits < 32:
        step.expect(4)
        c = step.read(step.operands[3], of)
        if then == "add":
            text = infix(cast(S64, text), "+", c)
        elif then:
            text = step.call(then, text, c, of=S64)
        else:
            text = step.call("bfi", text, c, str(position), str(part.bits), of=U32)
    step.write(target, text, U32)


@instruction("vmad", 4, header="ptx_integer.h")
def multiply_add(step: Step) -> None:
    _, first, second = _types(step)
    a, b = _scalar_source(step, 1, first), _scalar_source(step, 2, second)
    step.result(f"{cast(U64, a)} * {b} + {step.read(step.operands[3], U32)}", U32)


def _simd_source(step: Step, index: int, part: Type) -> str:
    """Each digit of a selector picks a part of the two sources taken together."""
    pattern = "b[0-7]{4}" if part.bits == 8 else "h[0-3]{2}"
    (a, _), (b, _) = sources = [_selected(step, operand, pattern) for operand in step.operands[1:3]]
    register, selector = sources[index - 1]
    word = step.read(register, U32, exact=False)
    if digits := selector[1:]:
        if part.bits == 16:
            digits = "".join(f"{2 * int(digit) + 1}{2 * int(digit)}" for digit in digits)
        word = step.call("prmt", *(step.read(x, U32, exact=False) for x in (a, b)), f"0x{digits}")
    return step.call("parts", word, of=part)


@instruction("v{add,sub,avrg,absdiff,min,max,set}{2,4}", 4, header="ptx_integer.h")
def simd(step: Step) -> None:
    name, count = step.opcode[:-1], int(step.opcode[-1])
    of, first, second = (found.resized(32 // count) for found in _types(step))
    target, selector = _selected(step, step.operands[0], "b3?2?1?0?" if count == 4 else "h1?0?")
    mask = bin(sum(1 << int(digit) for digit in selector[1:]) or 2**count - 1)
    a, b = _simd_source(step, 1, first), _simd_source(step, 2, second)
    comparison = COMPARISONS[step.require(*COMPARISONS)] if name == "vset" else ""
    values = facts.table("simd_operations").get(name, f"-({comparison})").format(a, b)
    c = step.read(step.operands[3], U32, exact=False)
    if step.take("add"):
        return step.write(target, step.call("sum_parts", values, c, mask), U32)
    saturates = "true" if step.take("sat") else "false"
    return step.write(target, step.call("merge_parts", values, saturates, c, mask, of=of), U32)
