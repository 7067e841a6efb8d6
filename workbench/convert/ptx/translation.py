"""Translates the instructions of one `asm` statement, with its labels and branches."""

from workbench.convert import facts
from workbench.convert.ptx import instructions as instructions  # It fills `HANDLERS`.
from workbench.convert.ptx.instructions.forms import FORMS, by_form
from workbench.convert.ptx.parser import Declaration, Instruction, Label, PtxError, Statement, parse
from workbench.convert.ptx.registers import Registers
from workbench.convert.ptx.statement import AsmStatement
from workbench.convert.ptx.step import HANDLERS, Line, Step, Translation, instruction, placeholder
from workbench.convert.ptx.values import PREDICATE

INDENT = "  "
_OF_MEMORY = facts.expand("ld{,u,matrix} st{,matrix} atom red cp bar{,rier} membar fence")


def translate(statement: AsmStatement, registers: Registers, *, may_return: bool) -> Translation:
    """Raises `PtxError`, which names every instruction that has no translation."""
    if statement.problem:
        advice = "write the statement out in full"
        raise PtxError(f"this PTX cannot be translated because {statement.problem}; {advice}")
    registers.start_statement()
    whole = Translation(statement, registers, may_return)
    for index, binding in enumerate(statement.bindings):
        is_tied = binding.letter.isdecimal() and int(binding.letter) < index
        if is_tied:  # An input that starts in the register of an output.
            whole.lines.append(Line(f"{placeholder(int(binding.letter))} = {placeholder(index)};"))
    if "" in statement.variants:
        _translate_template(statement.template, whole)
    else:
        _translate_variants(whole)
    return whole


def _translate_variants(whole: Translation) -> None:
    """The compiler picks among them. A later use of the macro with other text fails to compile."""
    variants = whole.statement.variants
    is_known = " || ".join(variants)
    whole.lines.append(Line(f'static_assert({is_known}, "this PTX has not been translated");'))
    for condition, template in variants.items():
        whole.statement.choose(condition)
        whole.lines.append(Line(f"if constexpr ({condition}) {{"))
        start = len(whole.lines)
        _translate_template(f"{{{template}\n}}", whole)
        for line in whole.lines[start:]:
            line.text = INDENT + line.text
        whole.lines.append(Line("}"))
    if whole.carry_accesses:  # One variant's flag may be meant for another's.
        whole.carry_accesses = ["read", "write"]


def _translate_template(template: str, whole: Translation) -> None:
    parsed = parse(template)
    for label in (item for item in parsed if isinstance(item, Label)):
        if label.name in whole.labels:
            raise PtxError(f"the PTX label `{label.name}` is defined twice; rename one")
        whole.labels[label.name] = whole.new_name(label.name)
    problems: dict[str, None] = {}
    for item in parsed:
        try:
            _translate(item, whole)
        except PtxError as error:
            problems[str(error)] = None
    if problems:
        raise PtxError("; ".join(problems))


def _translate(item: Statement, whole: Translation) -> None:
    match item:
        case str():
            whole.registers.follow(item)
        case Declaration():
            whole.registers.declare(item)
        case Label(name):
            whole.lines.append(Line(f"{whole.labels[name]}:;"))
        case Instruction():
            try:
                lines = _lines(item, whole)
            except PtxError as error:
                raise PtxError(f"`{item.name}` has no translation to HIP: {error}") from None
            whole.lines += (Line(text, item.opcode in _OF_MEMORY, item.offset) for text in lines)


def _lines(written: Instruction, whole: Translation) -> list[str]:
    for word in (written.opcode, *written.modifiers):
        if way_forward := facts.table("untranslated_ptx").get(word):
            raise PtxError(way_forward)
    if written.opcode not in HANDLERS and written.opcode not in FORMS:
        raise PtxError("write it in C++, or for AMD under `#ifdef __HIP_PLATFORM_AMD__`")
    handler, counts, header = HANDLERS.get(written.opcode, (by_form, (), "ptx_float.h"))
    step = Step(written, whole, header)
    step.expect(*counts)
    handler(step)
    if step.modifiers:
        raise PtxError(f"its modifier .{step.modifiers[0]} is not supported")
    guard = f"if ({step.read(written.guard, PREDICATE)}) " if written.guard else ""
    if len(step.lines) == 1 and step.lines[0].endswith(";"):
        return [guard + step.lines[0]]
    if not guard and not whole.labels:  # A goto must not pass a declaration.
        return step.lines
    return [guard + "{", *(INDENT + line for line in step.lines), "}"]


@instruction("bra", 1)
def branch(step: Step) -> None:
    step.take("uni")
    (target,) = step.operands
    if not isinstance(target, str) or target not in step.whole.labels:
        step.refuse("its label is not in the same statement")
    step.emit(f"goto {step.whole.labels[target]};")


@instruction("exit")
def exit_thread(step: Step) -> None:
    if not step.whole.may_return:
        advice = "return from each caller instead"
        step.refuse(f"HIP ends a single thread only when its kernel returns; {advice}")
    step.emit("return;")


@instruction("prefetch prefetchu applypriority discard pmevent setmaxnreg griddepcontrol")
def hint(step: Step) -> None:
    step.modifiers.clear()
    step.emit(f"/* {step.opcode} changes no result, and HIP has no such hint. */")
