"""Loads, stores, atomics, asynchronous copies and cache policies."""

from workbench.convert import facts
from workbench.convert.ptx.parser import Address, Binary, Operand
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import PREDICATE, S64, U32, U64, Type, fold, group, literal

_SPACES, _SCOPES, _COHERENT_HINTS = map(facts.table, ("ptx_spaces", "ptx_scopes", "coherent_hints"))
_ORDERS = ("relaxed", "acquire", "release", "acq_rel")
_ATOMICS = ("add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas")


def address_of(step: Step, operand: Operand, space: str = "") -> str:
    """By default, in the space that the instruction names."""
    if not isinstance(operand, Address) or len(operand.parts) != 1:
        step.refuse("an operand that should be an address is none")
    base, offsets = fold(operand.parts[0]), ""
    while isinstance(base, Binary) and base.operator in "+-":
        offsets = f" {base.operator} {group(step.read(base.right, S64, exact=False))}{offsets}"
        base = base.left
    text = literal(base, U64, exact=True) if isinstance(base, int) else step.variable(base)[0]
    return step.call(space or _SPACES[step.take(*_SPACES) or "global"], text) + offsets


def _ordering(step: Step) -> list[str]:
    """The arguments for the scope and, unless it is relaxed, the order."""
    scope, order = step.helper(_SCOPES[step.take(*_SCOPES) or "gpu"]), step.take(*_ORDERS)
    return [scope] if order in (None, "relaxed") else [scope, f"__ATOMIC_{str(order).upper()}"]


def _access(step: Step) -> tuple[str, list[str]]:
    """The end of the name of the function that loads or stores so, and its last arguments."""
    step.take("weak", "nc")
    hint = step.take("ca", "wb", "cs", "lu", *_COHERENT_HINTS)
    if step.take("volatile", "mmio"):
        step.take("relaxed"), step.take("sys")
        return "_volatile", []
    if not set(step.modifiers).isdisjoint(_ORDERS):
        return "_coherent", _ordering(step)
    if hint in _COHERENT_HINTS:
        return "_coherent", [step.helper(_COHERENT_HINTS[hint])]
    return "_streaming" if hint in ("cs", "lu") else "", []


def _data(step: Step, operand: Operand) -> tuple[tuple[Operand, ...], Type, str]:
    """The registers of the data operand, the type of each, and the C++ type of them all."""
    count, of = int((step.take("v2", "v4", "v8") or "v1")[1]), step.type()
    if of == PREDICATE:
        step.refuse("its data does not fit its type")
    elements = step.elements(operand, count)
    of = of.unsigned if of.is_pair else of
    return elements, of, step.helper(f"vector<{of.cxx}, {count}>") if count > 1 else of.cxx


@instruction("ld ldu", 2, header="ptx_memory.h")
def load(step: Step) -> None:
    suffix, extra = _access(step)
    targets, of, whole = _data(step, step.operands[0])
    address = address_of(step, step.operands[1])
    text = step.call(f"load{suffix}<{whole}>", address, *extra)
    if len(targets) == 1:
        return step.write(targets[0], text, of)
    return step.deal_out(targets, "loaded", text, of)


@instruction("st", 2, header="ptx_memory.h")
def store(step: Step) -> None:
    suffix, extra = _access(step)
    sources, of, whole = _data(step, step.operands[1])
    values = ", ".join(step.read(source, of, exact=len(sources) > 1) for source in sources)
    address = address_of(step, step.operands[0])
    data = f"{whole}{{{values}}}" if len(sources) > 1 else values
    step.emit(step.call(f"store{suffix}<{whole}>", address, data, *extra) + ";")


@instruction("atom red", header="ptx_memory.h")
def atomic(step: Step) -> None:
    operation, of, ordering = step.require(*_ATOMICS), step.type(), _ordering(step)
    step.expect(2 + (step.opcode == "atom") + (operation == "cas"))
    address, *sources = step.operands[step.opcode == "atom" :]
    if of.is_float and of.element.bits == 16:
        if operation != "add":
            step.refuse("only .add takes 16-bit floats")
        operation += "_" + step.require("noftz")
    values = (step.read(source, of, exact=False) for source in sources)
    place = address_of(step, address)
    text = step.call(f"atom_{operation}", place, *values, *ordering, of=of)
    return step.result(text, of) if step.opcode == "atom" else step.emit(text + ";")


@instruction("cp", header="ptx_memory.h")
def copy_async(step: Step) -> None:
    step.require("async")
    if step.take("commit_group", "wait_group", "wait_all"):
        return step.emit("/* The copies are complete already. */")
    step.require("ca", "cg"), step.require("shared", "shared::cta"), step.require("global")
    step.expect(3, 4)
    target, source, size, *rest = step.operands
    size_text = step.read(size, U32, exact=False)
    arguments = [address_of(step, target, "shared"), address_of(step, source, "generic")]
    for filled in rest:
        if isinstance(filled, str) and step.variable(filled)[1] == PREDICATE:
            arguments.append(f"{step.read(filled, PREDICATE)} ? 0 : {group(size_text)}")
        else:
            arguments.append(step.read(filled, U32, exact=False))
    return step.emit(step.call(f"copy_or_zero<{group(size_text)}>", *arguments) + ";")


@instruction("createpolicy", 1, 2, 3, 4, header="ptx_memory.h")
def create_policy(step: Step) -> None:
    step.modifiers.clear()
    step.result("0", U64)
