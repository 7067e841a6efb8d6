"""Moves, shifts and comparisons."""

from workbench.convert import facts
from workbench.convert.ptx.parser import Binary, Operand, Vector
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import PREDICATE, U32, Type, cast, group, infix

COMPARISONS = facts.table("comparisons")
_LOGIC = {"and": "&&", "or": "||", "xor": "!="}


def destinations(step: Step) -> tuple[Operand, Operand | None]:
    """Those of `d|p`, or of a plain `d`."""
    first = step.operands[0]
    if isinstance(first, Binary) and first.operator == "|":
        return first.left, first.right
    return first, None


@instruction("mov", 2, header="ptx_integer.h")
def move(step: Step) -> None:
    of = step.type()
    target, source = step.operands
    if isinstance(source, Vector):
        part = U32.resized(of.bits // len(source.elements))
        parts = (cast(of.unsigned, step.read(element, part)) for element in source.elements)
        shifted = (f"{text} << {i * part.bits}" if i else text for i, text in enumerate(parts))
        step.result(" | ".join(shifted), of.unsigned)
    elif isinstance(target, Vector):
        part, whole = U32.resized(of.bits // len(target.elements)), step.read(source, of.unsigned)
        for i, element in enumerate(target.elements):
            if element != "_":
                step.write(element, infix(whole, ">>", str(i * part.bits)) if i else whole, part)
    else:
        step.result(step.read(source, of, exact=False), of)


@instruction("shl shr", 3, header="ptx_integer.h")
def shift(step: Step) -> None:
    of = step.type(*facts.expand("{b,u,s}{16,32,64}"))
    count = step.constant(step.operands[2])
    if count is not None and 0 <= count < of.bits:
        sign = "<<" if step.opcode == "shl" else ">>"
        step.result(infix(step.read(step.operands[1], of), sign, str(count)), of)
    else:
        step.result(step.call(step.opcode, *step.sources(of, U32, exact=False), of=of), of)


def _comparisons(step: Step, of: Type) -> list[str]:
    """Whether the first two sources compare so: one answer, or one for each half of a pair."""
    forms = COMPARISONS | facts.table(f"{'float' if of.is_float else 'unsigned'}_comparisons")
    form = forms[step.require(*forms)]
    sources = [step.read(operand, of) for operand in step.operands[1:3]]
    if step.take("ftz"):
        sources = [step.flushed(source) for source in sources]
    a, b = map(group, sources)
    pairs = [(f"{a}.{half}", f"{b}.{half}") for half in "xy"] if of.is_pair else [(a, b)]
    return [form.format(*pair) for pair in pairs]


def _combined(step: Step, answers: list[str]) -> list[str]:
    """With the third source, if the instruction has `.and`, `.or` or `.xor`."""
    operation = step.take("and", "or", "xor")
    step.expect(4 if operation else 3)
    if not operation:
        return answers
    other = step.read(step.operands[3], PREDICATE)
    if len(answers) > 1:
        other = step.remember("other", other)
    return [infix(answer, _LOGIC[operation], other) for answer in answers]


@instruction("setp", 3, 4, header="ptx_integer.h")
def set_predicate(step: Step) -> None:
    of, (first, second) = step.type(), destinations(step)
    answers = _comparisons(step, of)
    if second and not of.is_pair:
        holds = step.remember("holds", answers[0])
        answers = [holds, f"!{holds}"]
    for target, answer in zip((first, second), _combined(step, answers), strict=False):
        if target:
            step.write(target, answer, PREDICATE)


@instruction("set", 3, 4, header="ptx_integer.h")
def set_value(step: Step) -> None:
    target, source = step.type(), step.type()
    answers = _combined(step, _comparisons(step, source))
    if target.is_float:
        ones = [cast(target.element, f"{group(answer)} ? 1.0f : 0.0f") for answer in answers]
        text = f"{target.cxx}{{{', '.join(ones)}}}" if target.is_pair else ones[0]
    elif source.is_pair:
        low, high = map(group, answers)
        text = f"({low} ? 0xffffu : 0u) | ({high} ? 0xffff0000u : 0u)"
    else:
        text = f"{group(answers[0])} ? ~0u : 0u"
    step.result(text, target)
