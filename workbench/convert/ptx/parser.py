"""A recursive-descent parser for the PTX in an `asm` statement's template, and its tree."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

T = TypeVar("T")

MAX_DEPTH = 64
"""Of brackets and operators in one operand."""

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %%")
PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}

_BLANK = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_NAME = re.compile(r"(?:%%?[A-Za-z_$]|[A-Za-z_$])(?:[\w$]|%=)*", re.ASCII)
_ARGUMENT = re.compile(r"%([0-9]{1,4})\b")
_MODIFIER = re.compile(r"\.(\w+(?:::\w+)*)", re.ASCII)
_HEX_REAL = re.compile(r"0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))\b")
_REAL = re.compile(r"(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+", re.ASCII)
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|0[0-7]{0,32}|[1-9][0-9]{0,19})U?\b")
_UNARY = re.compile(r"[-+!~]")
_BINARY = re.compile(r"\|\||&&|<<|>>|[<>=!]=|%%(?=[\s\d(])|[-+*/&|^<>]")
_PRAGMA = re.compile(r'\.pragma\s*"[^"]*"\s*;')
_STARTS_LIKE_PTX = re.compile(
    r"(?:^|[;{}\n])[ \t]*(?:[\w$%=]+:[ \t]*)?(?:@!?[\w$%]+\s+)?"
    r"(?:\.reg\b|[a-z][a-z0-9]*\.[A-Za-z0-9]|(?:trap|exit|brkpt)\s*;)"
)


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
    operand: "Operand"


@dataclass(frozen=True)
class Binary:
    """Also `d|p`, the two destinations of `setp` and `shfl`."""

    operator: str
    left: "Operand"
    right: "Operand"


@dataclass(frozen=True)
class Selection:
    """`%tid.x`, or `a.b0` in a video instruction."""

    operand: Argument | str
    selector: str


@dataclass(frozen=True)
class Address:
    """`[a + 4]`. Those of textures and tensors have several parts."""

    parts: tuple["Operand", ...]


@dataclass(frozen=True)
class Vector:
    elements: tuple["Operand", ...]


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


def looks_like_ptx(text: str) -> bool:
    """Whether `text` is PTX, valid or not, and not the assembly of a CPU or an AMD GPU."""
    return bool(_STARTS_LIKE_PTX.search(re.sub(r"/\*.*?\*/", " ", text, flags=re.DOTALL)))


def parse(text: str) -> list[Statement]:
    """The statements in `text`. Raises `PtxError`."""
    return _Parser(text).statements()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.subject = "the PTX"

    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        while self._skip_blanks() < len(self.text):
            self.subject = "the PTX"
            if not (self._accept(";") or self._match(_PRAGMA)):
                found.append(self._statement())
        return found

    def _statement(self) -> Statement:
        offset = self.position
        if self._accept("{") or self._accept("}"):
            return self.text[offset]
        if modifiers := self._modifiers():
            return self._declaration(modifiers)
        guard: Operand | None = None
        if self._accept("@"):
            guard = Unary("!", self._name()) if self._accept("!") else self._name()
        opcode = self._name("an instruction")
        if guard is None and self._accept(":"):
            return Label(opcode)
        modifiers = self._modifiers()
        self.subject = f"`{'.'.join((opcode, *modifiers))}`"
        operands = () if self._accept(";") else self._list(lambda: self._expression(0), ";")
        return Instruction(opcode, modifiers, operands, guard, offset)

    def _declaration(self, modifiers: tuple[str, ...]) -> Declaration:
        if modifiers[0] != "reg":
            raise PtxError(f"the PTX directive `.{modifiers[0]}` has no translation")
        self.subject = "`.reg`"
        return Declaration(modifiers[1:], self._list(self._declarator, ";"))

    def _declarator(self) -> tuple[str, int | None]:
        name = self._name("a register")
        if not self._accept("<"):
            return name, None
        count = self._match(_INTEGER) or self._fail("a count")
        self._expect(">")
        return name, _integer(count[1])

    def _modifiers(self) -> tuple[str, ...]:
        return tuple(found[1] for found in iter(lambda: self._match(_MODIFIER), None))

    def _expression(self, depth: int, weakest: int = 1) -> Operand:
        left = self._term(depth)
        while found := _BINARY.match(self.text, self._skip_blanks()):
            if PRECEDENCE[found[0]] < weakest:
                break
            self.position, depth = found.end(), depth + 1
            left = Binary(found[0], left, self._expression(depth, PRECEDENCE[found[0]] + 1))
        return left

    def _term(self, depth: int) -> Operand:
        if depth > MAX_DEPTH:
            raise PtxError(f"an operand of {self.subject} nests deeper than {MAX_DEPTH} levels")
        if sign := self._match(_UNARY):
            return Unary(sign[0], self._term(depth + 1))
        if self._accept("("):
            inner = self._expression(depth + 1)
            self._expect(")")
            return inner
        for opening, closing, kind in (("[", "]", Address), ("{", "}", Vector)):
            if self._accept(opening):
                return kind(self._list(lambda: self._expression(depth + 1), closing))
        return self._atom()

    def _atom(self) -> Operand:
        if found := self._match(_HEX_REAL):
            return Real(int(found[1] or found[2], 16), 32 if found[1] else 64)
        if found := self._match(_REAL):
            return Real(int.from_bytes(struct.pack(">d", float(found[0]))), 64)
        if found := self._match(_INTEGER):
            return _integer(found[1])
        found = self._match(_ARGUMENT)
        variable = Argument(int(found[1])) if found else self._name("an operand")
        selector = self._match(_MODIFIER)
        return Selection(variable, selector[1]) if selector else variable

    def _name(self, expected: str = "a predicate") -> str:
        return (self._match(_NAME) or self._fail(expected))[0].replace("%%", "%")

    def _list(self, item: Callable[[], T], closing: str) -> tuple[T, ...]:
        items = [item()]
        while self._accept(","):
            items.append(item())
        self._expect(closing)
        return tuple(items)

    def _skip_blanks(self) -> int:
        if blank := _BLANK.match(self.text, self.position):
            self.position = blank.end()
        return self.position

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self._skip_blanks()):
            self.position = found.end()
        return found

    def _accept(self, sign: str) -> bool:
        is_next = self.text.startswith(sign, self._skip_blanks())
        self.position += is_next
        return is_next

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            self._fail(f"`{sign}`")

    def _fail(self, expected: str) -> NoReturn:
        rest = " ".join(self.text[self.position : self.position + 24].split())
        place = f"at `{rest}`" if rest else "at its end"
        raise PtxError(f"cannot read {self.subject}: expected {expected} {place}")


def _integer(text: str) -> int:
    return int(text, 8) if text.startswith("0") and text.isdigit() else int(text, 0)
