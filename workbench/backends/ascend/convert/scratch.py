"""Share out scratch tiles among the results of vector calls, and write the calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from workbench.backends.ascend.convert.lower import Buffer, Call, Tensor
from workbench.backends.ascend.convert.scalars import C_TYPES

_SUFFIXES = {"f32": "", "i32": "Int", "f16": "Half", "bf16": "Bf16", "T": "T"}


@dataclass(frozen=True)
class Code:
    lines: list[str]
    tiles: int
    """Of four bytes an element."""
    masks: int


def write_calls(calls: Sequence[Call]) -> Code:
    last_use = {
        tensor.buffer: number for number, call in enumerate(calls) for tensor in call.tensors
    }
    slots: dict[Buffer, tuple[bool, int]] = {}
    live: set[Buffer] = set()
    declarations: dict[str, str] = {}
    lines = []
    for number, call in enumerate(calls):
        scratch = [tensor.buffer for tensor in call.tensors if not tensor.buffer.name]
        ending = {buffer for buffer in scratch if last_use[buffer] == number}
        for buffer in scratch:
            if buffer not in slots:
                taken = {slots[other] for other in (live - ending if call.in_place else live)}
                is_mask = buffer.type == "bool"
                slots[buffer] = next((is_mask, n) for n in count() if (is_mask, n) not in taken)
                live.add(buffer)
        live -= ending
        names = (_name(tensor, slots, declarations) for tensor in call.tensors)
        lines.append(call.text.format(*names) + ";")
    tiles, masks = (
        len({n for is_mask, n in slots.values() if is_mask == kind}) for kind in (False, True)
    )
    return Code([declarations[name] for name in sorted(declarations)] + lines, tiles, masks)


def _name(
    tensor: Tensor, slots: dict[Buffer, tuple[bool, int]], declarations: dict[str, str]
) -> str:
    buffer, type_ = tensor.buffer, "u8" if tensor.type == "bool" else tensor.type
    if buffer.name:
        view = f".template ReinterpretCast<{C_TYPES[type_]}>()"
        return buffer.name + (view if type_ != buffer.type else "")
    is_mask, slot = slots[buffer]
    if is_mask:
        name = f"mask{slot}{'' if type_ == 'u8' else 'Words'}"
        length = f"TILE / {8 if type_ == 'u8' else 16}"
        place = f"masks.GetWithOffset<{C_TYPES[type_]}>({length}, {slot} * TILE / 8)"
    else:
        name = f"tmp{slot}{_SUFFIXES.get(type_, type_.upper())}"
        place = f"scratch.GetWithOffset<{C_TYPES[type_]}>(TILE, {slot} * TILE * 4)"
    declarations[name] = f"auto {name} = {place};"
    return name
