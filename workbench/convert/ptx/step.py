"""One instruction while it is translated: its modifiers and operands in, lines of C++ out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from workbench.convert import facts
from workbench.convert.ptx import parser, values
from workbench.convert.ptx.parser import Argument, Operand, PtxError
from workbench.convert.ptx.registers import Register, Registers
from workbench.convert.ptx.statement import AsmStatement, Binding
from workbench.convert.ptx.values import NAMESPACE, PREDICATE, S64, TYPES, Type, cast, convert_bits

CARRY = "ptx_carry"
_CONSTRAINTS = facts.table("ptx_constraints")


def placeholder(index: int) -> str:
    """Stands for an operand of the statement until the layout knows how to spell it."""
    return f"«{index}»"


@dataclass
class Line:
    text: str
    touches_memory: bool = False
    offset: int = -1
    """Of its instruction in the template, if it has one."""


@dataclass
class Translation:
    """What one `asm` statement becomes."""

    statement: AsmStatement
    registers: Registers
    may_return: bool
    """Whether `return` ends the thread here."""
    lines: list[Line] = field(default_factory=list)
    used_registers: list[Register] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    headers: set[str] = field(default_factory=set)
    carry_accesses: list[str] = field(default_factory=list)
    """Each is "read" or "write", in order."""
    warnings: list[str] = field(default_factory=list)
    written: set[int] = field(default_factory=set)
    """The operands that it writes. nvcc lets it use an input as scratch space."""
    names: set[str] = field(default_factory=set)

    def new_name(self, hint: str) -> str:
        return self.registers.new_name(hint, self.names)

    def register(self, name: str) -> Register | None:
        if (found := self.registers.find(name, self.names)) and found not in self.used_registers:
            self.used_registers.append(found)
            found.users.add(self.statement)
        return found


class Step:
    """A handler must take every modifier that it understands: one that is left is an error."""

    def __init__(self, written: parser.Instruction, whole: Translation, header: str) -> None:
        self.opcode, self.whole, self._header = written.opcode, whole, header
        # Hints for NVIDIA's caches are dropped. One of them has an operand, the last.
        self.modifiers = [one for one in written.modifiers if not one.startswith(("L1::", "L2::"))]
        self.operands = written.operands[: -1 if "L2::cache_hint" in written.modifiers else None]
        self.lines: list[str] = []

    def refuse(self, why: str) -> NoReturn:
        raise PtxError(why)

    def take(self, *choices: str) -> str | None:
        """Removes and returns the first modifier that is one of these."""
        found = next((modifier for modifier in self.modifiers if modifier in choices), None)
        if found:
            self.modifiers.remove(found)
        return found

    def require(self, *choices: str) -> str:
        if not (found := self.take(*choices)) and self.modifiers and self.modifiers[0] not in TYPES:
            self.refuse(f"its modifier .{self.modifiers[0]} is not supported")
        return found or self.refuse(f"it lacks one of .{', .'.join(choices)}")

    def type(self, *names: str) -> Type:
        """Takes the next type, which must be one of `names` if there are any."""
        return TYPES[self.require(*(names or TYPES))]

    def expect(self, *counts: int) -> None:
        if counts and len(self.operands) not in counts:
            self.refuse(f"it has {len(self.operands)} operands, not {counts[0]}")

    def constant(self, operand: Operand) -> int | None:
        if isinstance(operand, Argument) and operand.index not in self.whole.written:
            return self._binding(operand).integer
        folded = values.fold(operand)
        return folded if isinstance(folded, int) else None

    def read(self, operand: Operand, of: Type, *, exact: bool = True) -> str:
        """Without `exact`, an integer may keep its own signedness, for C++ to convert."""
        match operand := values.fold(operand):
            case int() | parser.Real():
                return values.literal(operand, of, exact=exact)
            case parser.Unary("!", inner) if of == PREDICATE:
                return "!" + values.group(self.read(inner, of))
            case parser.Unary(sign, inner) if of.is_integer:
                return cast(of, sign + values.group(self.read(inner, S64)))
            case parser.Binary(sign, left, right) if of.is_integer:
                a, b = self.read(left, S64), self.read(right, S64)
                return cast(of, values.infix(a, sign.replace("%%", "%"), b))
        text, source = self.variable(operand)
        if source.is_integer and of.is_integer and source.bits == of.bits and not exact:
            return cast(of, text) if self._may_be_pointer(operand) else text
        if isinstance(operand, Argument) and source.is_integer:
            # C++ gives it a size, but it may be signed, unsigned or a pointer.
            if of.is_integer and not (self._may_be_pointer(operand) and of.bits < 64):
                return cast(of, text) if exact or source != S64 else text
            text = cast(source, text) if source.bits == 64 else text
        elif isinstance(operand, Argument) and len(self.whole.statement.variants) > 1:
            text = cast(source, text)  # It must compile with the operands of the other variants.
        return convert_bits(text, source, of)

    def sources(self, *types: Type, exact: bool = True) -> list[str]:
        """All operands after the destination, as these types."""
        self.expect(len(types) + 1)
        pairs = zip(self.operands[1:], types, strict=True)
        return [self.read(operand, of, exact=exact) for operand, of in pairs]

    def elements(self, operand: Operand, count: int) -> tuple[Operand, ...]:
        """Those of a vector. One alone needs no braces."""
        found = operand.elements if isinstance(operand, parser.Vector) else (operand,)
        if len(found) != count:
            self.refuse(f"one of its operands has {len(found)} registers, not {count}")
        return found

    def variable(self, operand: Operand) -> tuple[str, Type]:
        if isinstance(operand, Argument):
            return placeholder(operand.index), TYPES[_CONSTRAINTS[self._binding(operand).letter]]
        if isinstance(operand, parser.Selection) and isinstance(operand.operand, str):
            operand = f"{operand.operand}.{operand.selector}"
        if not isinstance(operand, str):
            self.refuse("one of its operands has the wrong form")
        if register := self.whole.register(operand):
            return register.variable, register.type
        special = facts.table("special_registers").get(operand) or self.refuse(
            f"`{operand}` is neither a register of this function nor a special "
            "register that AMD has"
        )
        self.whole.headers.update(special.get("headers", ()))
        self.whole.warnings += special.get("warnings", ())
        end = operand[1:].rpartition(".")[2]
        return special["text"].format(end), TYPES[special.get("type", "u32")]

    def write(self, operand: Operand, text: str, of: Type) -> None:
        """An integer `text` may have any type: it is cut to `of`, then extended to the register."""
        if operand == "_":
            self.emit(f"(void){values.group(text)};")
            return
        if isinstance(operand, Argument):
            self.whole.written.add(operand.index)
        elif not isinstance(operand, str) or not self.whole.register(operand):
            self.refuse("it writes to something that is neither an operand nor a register")
        variable, target = self.variable(operand)
        if of.is_integer and (of.bits < target.bits or target.is_float):
            text = cast(of, text)
        if not (of.is_integer and target.is_integer):
            text = convert_bits(text, of, target)
        form = NAMESPACE + "assign({}, {});" if self._may_be_pointer(operand) else "{} = {};"
        self.emit(form.format(variable, text))

    def deal_out(self, targets: Sequence[Operand], hint: str, text: str, of: Type) -> None:
        """Writes each element of the array `text` to its target."""
        array = self.remember(hint, text)
        for index, target in enumerate(targets):
            if target != "_":
                self.write(target, f"{array}[{index}]", of)

    def result(self, text: str, of: Type) -> None:
        self.write(self.operands[0], text, of)

    def emit(self, text: str) -> None:
        self.lines.append(text)

    def remember(self, hint: str, text: str) -> str:
        """A variable that holds the value of `text`."""
        name = self.whole.new_name(hint)
        self.emit(f"const auto {name} = {text};")
        return name

    def helper(self, name: str, header: str = "") -> str:
        """A name from the handler's support header, or from `header`."""
        self.whole.headers.add(header or self._header)
        return NAMESPACE + name

    def call(self, name: str, *arguments: str, of: Type | None = None, header: str = "") -> str:
        template = f"<{of.cxx}>" if of else ""
        return f"{self.helper(name, header)}{template}({', '.join(arguments)})"

    def flushed(self, text: str) -> str:
        return self.call("ftz", text, header="ptx_float.h")

    def _binding(self, operand: Argument) -> Binding:
        bindings = self.whole.statement.bindings
        if operand.index >= len(bindings):
            self.refuse(f"the statement has no operand %{operand.index}")
        binding = bindings[operand.index]
        if binding.letter not in _CONSTRAINTS:
            self.refuse(f'the constraint "{binding.constraint}" is not supported')
        return binding

    def _may_be_pointer(self, operand: Operand) -> bool:
        return isinstance(operand, Argument) and self._binding(operand).may_be_pointer


Handler = Callable[[Step], None]
HANDLERS: dict[str, tuple[Handler, tuple[int, ...], str]] = {}


def instruction(opcodes: str, *counts: int, header: str = "") -> Callable[[Handler], None]:
    """Registers a handler, with its numbers of operands and the header that has its functions."""
    names = facts.expand(opcodes)
    return lambda handler: HANDLERS.update(dict.fromkeys(names, (handler, counts, header)))
