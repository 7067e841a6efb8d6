"""The syntax tree of PTX."""

from __future__ import annotations

from dataclasses import dataclass, field


class PtxError(Exception):
    """PTX that cannot be read or translated. The message says what, for a finding."""


@dataclass(frozen=True)
class Argument:
    """`%0`: an operand of the `asm` statement."""

    index: int


@dataclass(frozen=True)
class Real:
    """A floating-point constant, as the bits of a float or a double."""

    bits: int
    width: int


@dataclass(frozen=True)
class Unary:
    operator: str
    operand: Operand


@dataclass(frozen=True)
class Binary:
    """Also `d|p`, the two destinations of `setp` and `shfl`."""

    operator: str
    left: Operand
    right: Operand


@dataclass(frozen=True)
class Selection:
    """`%tid.x`, or `a.b0` in a video instruction."""

    operand: Argument | str
    selector: str


@dataclass(frozen=True)
class Address:
    """`[a + 4]`. Those of textures and tensors have several parts."""

    parts: tuple[Operand, ...]


@dataclass(frozen=True)
class Vector:
    elements: tuple[Operand, ...]


Operand = Argument | str | int | Real | Unary | Binary | Selection | Address | Vector
"""A `str` is a register, a special register, a label or the sink `_`."""


@dataclass(frozen=True)
class Instruction:
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Operand | None = None
    offset: int = field(default=0, compare=False)

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


@dataclass(frozen=True)
class Declaration:
    """`.reg .u32 a, r<4>;`: a name with a count stands for that many numbered registers."""

    modifiers: tuple[str, ...]
    names: tuple[tuple[str, int | None], ...]


@dataclass(frozen=True)
class Label:
    name: str


Statement = Instruction | Declaration | Label | str
"""A `str` is a brace. They do not nest here, since a scope may close in a later `asm` statement."""
