"""Matrix products, and the loads, stores and transposes that feed them."""

from workbench.convert.ptx.instructions.memory import address_of
from workbench.convert.ptx.parser import Operand
from workbench.convert.ptx.step import Step, instruction
from workbench.convert.ptx.values import F32, F64, NAMESPACE, S32, U32, Type

# For each type of A and B: its bits, the types of the sums, and the shapes.
_INPUTS = {
    "f16": (16, "f32 f16", "m16n8k8 m16n8k16 m8n8k4"),
    "bf16": (16, "f32", "m16n8k8 m16n8k16"),
    "tf32": (32, "f32", "m16n8k4 m16n8k8"),
    "f64": (32, "f64", "m8n8k4 m16n8k4 m16n8k8 m16n8k16"),  # One to a register, like tf32.
    "e4m3 e5m2": (8, "f32 f16", "m16n8k16 m16n8k32"),
    "s8 u8": (8, "s32", "m8n8k16 m16n8k16 m16n8k32"),
    "s4 u4": (4, "s32", "m8n8k32 m16n8k32 m16n8k64"),
    "b1": (1, "s32", "m8n8k128 m16n8k128 m16n8k256"),
}
_LACKING = ("e2m1", "e2m3", "e3m2")
_SUMS = {"f32": F32, "f64": F64, "s32": S32, "f16": U32}
_CXX = {"f32": "float", "f64": "double", "s32": "int", "s8": "int8_t", "u8": "uint8_t"}


def _listed(step: Step, operand: Operand, count: int, of: Type) -> str:
    texts = (step.read(one, of, exact=False) for one in step.elements(operand, count))
    return f"{{{', '.join(texts)}}}"


@instruction("mma", header="ptx_matrix.h")
def multiply(step: Step) -> None:
    if any(name.startswith(("sp", "kind::", "block_scale")) for name in step.modifiers):
        step.refuse("sparse and block-scaled products do not convert; use a dense mma, or rocWMMA")
    step.require("sync"), step.take("aligned")
    step.expect(4)
    if lacking := next((name for name in step.modifiers if name in _LACKING), None):
        step.refuse(f"elements of .{lacking} do not convert; widen them to .e4m3 first")
    orders = [step.require("row", "col") for _ in "ab"]
    d = step.require(*_SUMS)
    a = step.require(*" ".join(_INPUTS).split())
    kin, (bits, sums, shapes) = next(row for row in _INPUTS.items() if a in row[0].split())
    b, c = step.require(*kin.split()), step.require(*sums.split())
    shape = step.take(*shapes.split()) or step.refuse(f"for .{a}, the shapes are {shapes}")
    is_volta = (a, shape) == ("f16", "m8n8k4")
    if d not in sums.split() or (orders != ["row", "col"] and not is_volta):
        step.refuse("PTX has no such form")
    if a == "b1":
        a = b = f"b1_{step.require('and', 'xor')}"
        step.require("popc")
    extra = [step.helper("saturate")] if d == "s32" and step.take("satfinite") else []
    step.take("rn")

    m, k = int(shape[1 : shape.index("n")]), int(shape.partition("k")[2])
    of_b, of_sums = (2, 8) if is_volta else (k * bits // 128, m // 4)
    types = [a, b, c, d] if "f16" in (c, d) else [a] if a == b else [a, b]
    names = [_CXX.get(name, NAMESPACE + name) for name in ([*orders, c, d] if is_volta else types)]
    function = "mma_m8n8k4<" if is_volta else f"mma<{m}, 8, {k}, "
    of = F64 if a == "f64" else U32
    operands = (
        _listed(step, step.operands[1], of_b * m // 8, of),
        _listed(step, step.operands[2], of_b, of),
        _listed(step, step.operands[3], of_sums // (2 if c == "f16" else 1), _SUMS[c]),
    )
    text = step.call(f"{function}{', '.join(names)}>", *operands, *extra)
    targets = step.elements(step.operands[0], of_sums // (2 if d == "f16" else 1))
    step.deal_out(targets, "sums", text, _SUMS[d])


@instruction("ldmatrix stmatrix", 2, header="ptx_matrix.h")
def move(step: Step) -> None:
    step.require("sync"), step.take("aligned")
    if not (step.take("m8n8") and step.take("b16")):
        step.refuse("only matrices of .m8n8 elements of .b16 convert; load the others in C++")
    count, stores = int(step.require("x1", "x2", "x4")[1]), step.opcode == "stmatrix"
    name = f"{step.opcode}{'_trans' if step.take('trans') else ''}<{count}>"
    space = "shared" if step.take("shared", "shared::cta") else "generic"
    row = address_of(step, step.operands[not stores], space)
    if stores:
        return step.emit(step.call(name, row, _listed(step, step.operands[1], count, U32)) + ";")
    targets = step.elements(step.operands[0], count)
    return step.deal_out(targets, "loaded", step.call(name, row), U32)
