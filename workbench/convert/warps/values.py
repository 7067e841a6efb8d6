"""The value of an integer expression in each thread of a block, as far as the source tells."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from workbench.convert.unit import Unit
from workbench.convert.warps.names import (
    SHUFFLES,
    VOTES,
    WARP_SIZE,
    WIDE_WAVE,
    is_logical,
    warp_function,
)
from workbench.convert.warps.statements import body_of
from workbench.convert.warps.variables import Variable, variable_of
from workbench.source.syntax import Call, call_at, functions, template_end
from workbench.source.tokens import Span, Token

Shape = tuple[int, int, int]

_USUAL_THREADS = 256
_DEEPEST = 40
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)[uUlL]*")
_TYPE_WORD = re.compile(r"const|unsigned|signed|int|long|short|uint|std|::|size_t|u?int\d+_t")
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_OPERATIONS: dict[str, Callable[..., int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    ">>": operator.rshift,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": lambda a, b: a << min(b, 64),
    "/": lambda a, b: int(a / b),
    "%": lambda a, b: a - b * int(a / b),
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "unary !": operator.not_,
    "unary ~": operator.invert,
    "unary -": operator.neg,
    "unary +": operator.pos,
}


@dataclass(frozen=True, slots=True)
class Unknown:
    """`offset` more than a value that only a run can tell, and that `key` stands for."""

    key: int
    offset: int = 0
    is_round: bool = False
    """Whether that value is a product like `blockIdx.x * blockDim.x`: taken as whole wavefronts."""


Value = int | Unknown
Values = tuple[Value, ...]
"""One for each thread, or a single one that all threads share."""


def integer(text: str) -> int | None:
    found = _INTEGER.fullmatch(text.replace("'", ""))
    if not found or len(text) > 70:
        return None
    digits = found[1]
    if not digits.isdigit():
        return int(digits, 0)
    return int(digits, 8 if re.fullmatch("0[0-7]+", digits) else 10)


@lru_cache(maxsize=256)  # Kernels share most of their index arithmetic, and so do keystrokes.
def combine(operation: str, *operands: Values) -> Values:
    count = max(map(len, operands), default=1)
    columns = [operand * count if len(operand) == 1 else operand for operand in operands]
    values = tuple(
        _apply(operation, row) for row in (zip(*columns, strict=True) if columns else [()])
    )
    return values[:1] if values.count(values[0]) == count else values


def _apply(operation: str, operands: Sequence[Value]) -> Value:
    known = [operand for operand in operands if isinstance(operand, int)]
    if operation == "?" and isinstance(operands[0], int):
        return operands[1] if operands[0] else operands[2]
    if operation == "&&" and not all(known):
        return 0
    if operation == "||" and any(known):
        return 1
    if operation in _OPERATIONS and len(known) == len(operands):
        try:
            return (int(_OPERATIONS[operation](*known)) + 2**64) % 2**65 - 2**64
        except (ZeroDivisionError, ValueError):
            pass
    partly_known = _apply_to_offset(operation, *operands) if len(operands) == 2 else None
    if partly_known is not None:
        return partly_known
    return Unknown(hash((operation, *operands)), is_round=operation == "*")


def _apply_to_offset(operation: str, left: Value, right: Value) -> Value | None:
    """Keeps track of lanes and warps through a global thread number."""
    if operation == "+" and isinstance(left, int):
        left, right = right, left
    if isinstance(right, Unknown):
        if operation == "+" and isinstance(left, Unknown):
            is_round = left.is_round and right.is_round
            return Unknown(hash((left.key, right.key)), left.offset + right.offset, is_round)
        if operation not in ("/", ">>") or not (isinstance(left, int) or left.is_round):
            return None
        # An unknown divisor of a thread's number is most likely a number of warps.
        key, offset = (0, left) if isinstance(left, int) else (left.key, left.offset)
        return Unknown(hash((key, offset // WARP_SIZE, right)))
    if isinstance(left, int):
        return None
    if operation in ("+", "-"):
        return Unknown(left.key, _OPERATIONS[operation](left.offset, right), left.is_round)
    if not left.is_round or right <= 0:
        return None
    if operation in ("<", ">=") and right % WARP_SIZE == 0:
        return Unknown(hash((left.key, operation, right, left.offset // WARP_SIZE)))
    if operation in ("/", ">>"):
        return Unknown(
            hash((left.key, operation, right)), _OPERATIONS[operation](left.offset, right)
        )
    is_lane = (operation == "%" and WIDE_WAVE % right == 0) or (
        operation == "&" and right < WIDE_WAVE
    )
    return _OPERATIONS[operation](left.offset, right) if is_lane else None


class Threads:
    """A block of `shape`, or else of a few warps in one row, on wavefronts of `wave_size`."""

    def __init__(self, unit: Unit, shape: Shape | None = None, wave_size: int = WARP_SIZE) -> None:
        self.unit = unit
        self.shape = shape
        self.wave_size = wave_size
        self.count = shape[0] * shape[1] * shape[2] if shape else _USUAL_THREADS
        self.ranks: Values = tuple(range(self.count))
        self.bound: dict[Token, Values] = {}
        """The values of the variables and parameters that are declared at these tokens."""
        self._macros: dict[str, Values] = {}
        self._known: dict[Span, Values] = {}
        self._depth = 0

    def values(self, expression: Span | Sequence[Token]) -> Values:
        if not isinstance(expression, Span):
            return self._evaluate(list(expression))
        if expression not in self._known:
            self._known[expression] = self._evaluate(expression.tokens)
        return self._known[expression]

    def _evaluate(self, tokens: list[Token]) -> Values:
        unknown = combine(" ".join(token.text for token in tokens))
        if not tokens or self._depth > _DEEPEST:
            return unknown
        self._depth += 1
        try:
            parser = _Parser(self, tokens)
            values = parser.expression()
            return values if parser.at == len(tokens) else unknown
        except (_NotUnderstood, RecursionError):
            return unknown
        finally:
            self._depth -= 1

    def constant(self, expression: Span | Sequence[Token]) -> int | None:
        values = self.values(expression)
        return values[0] if len(values) == 1 and isinstance(values[0], int) else None

    def of_name(self, name: Token) -> Values:
        if name.text in ("true", "false"):
            return (int(name.text == "true"),)
        if name.text == "warp_size" and is_logical(name):
            return (WARP_SIZE,)
        if name.text in self.unit.macros:
            return self._of_macro(name.text)
        if variable := variable_of(self.unit, name):
            return self._of_variable(variable)
        if name.text == "warpSize":
            return (self.wave_size if self.unit.language == "hip" else WARP_SIZE,)
        return combine(name.text)

    def of_axis(self, vector: str, axis: str) -> Values:
        index = "xyz".index(axis)
        if not self.shape and (vector, axis) == ("threadIdx", "y"):  # Rows are often warps.
            return combine("row", combine("/", self.ranks, (WARP_SIZE,)))
        if not self.shape:
            return self.ranks if (vector, axis) == ("threadIdx", "x") else combine(vector + axis)
        if vector == "blockDim":
            return (self.shape[index],)
        step = (1, self.shape[0], self.shape[0] * self.shape[1])[index]
        return combine("%", combine("/", self.ranks, (step,)), (self.shape[index],))

    def of_call(self, call: Call) -> Values:
        name = warp_function(call.name)
        arguments = [self.values(argument) for argument in call.arguments]
        if name == "__lane_id":
            size = WARP_SIZE if is_logical(call.name) else self.wave_size
            return combine("%", self.ranks, (size,))
        if name == "__warp_id":
            return combine("/", self.ranks, (WARP_SIZE,))
        if len(arguments) == 1 and (name.endswith("_cast") or _TYPE_WORD.fullmatch(name)):
            return arguments[0]
        if name in VOTES or name in SHUFFLES:  # In a condition, a shuffle is a broadcast.
            return combine(call.span.text, combine("/", self.ranks, (WARP_SIZE,)))
        if name.startswith(("atomicAdd", "atomicInc", "atomicSub")) and arguments[1:] != [(0,)]:
            return combine(call.span.text, self.ranks)  # Each thread draws its own number.
        if not arguments and (result := self._only_result(name)):
            return self.values(result)
        return combine(f"call {name}", *arguments)

    def of_group(self, group: Token, method: str) -> Values:
        """The result of a method of a cooperative group."""
        variable = variable_of(self.unit, group)
        if variable and method == "thread_rank" and is_block_group(variable):
            return self.ranks
        origin = variable.initial.tokens if variable and variable.initial else []
        calls = (call_at(token) for token in origin if token.text == "tiled_partition")
        for call in filter(None, calls):
            size = self.values((call.template_arguments or call.arguments)[-1])
            if method in ("thread_rank", "meta_group_rank"):
                return combine("%" if method == "thread_rank" else "/", self.ranks, size)
        varies = [self.ranks] if method == "thread_rank" else []
        return combine(f"{group.text}.{method}", *varies)

    def _of_macro(self, name: str) -> Values:
        if name not in self._macros:
            self._macros[name] = combine(name)
            found = {self.values(macro.body) for macro in self.unit.macros[name]}
            if len(found) == 1:
                self._macros[name] = found.pop()
        return self._macros[name]

    def _of_variable(self, variable: Variable) -> Values:
        name = variable.name
        if name not in self.bound:
            self.bound[name] = combine(f"{name.text} {name.start}")
            if variable.fixed:
                self.bound[name] = self.values(variable.fixed)
            elif variable.initial and variable.place == "local":
                self.bound[name] = combine(f"later {name.start}", self.values(variable.initial))
        return self.bound[name]

    def _only_result(self, name: str) -> list[Token] | None:
        """The expression that the user's function `name` returns, if it does nothing else."""
        for file in self.unit.all_files:
            for function in functions(file) if name in file.names else ():
                inner = body_of(function).inner if function.name.text == name else []
                if len(inner) == 1 and inner[0].first.text == "return":
                    return inner[0].span.tokens[1:-1]
        return None


def is_block_group(variable: Variable) -> bool:
    origin = {token.text for token in variable.initial.tokens} if variable.initial else set()
    whole = "this_thread_block" in origin and "tiled_partition" not in origin
    return whole or "thread_block" in variable.words


class _NotUnderstood(Exception):
    pass


class _Parser:
    """Evaluates as it parses, by precedence climbing."""

    def __init__(self, threads: Threads, tokens: list[Token]) -> None:
        self.threads, self.tokens, self.at = threads, tokens, 0

    def expression(self) -> Values:
        values = self._binary(1)
        if not self._take("?"):
            return values
        chosen = self.expression()
        self._expect(":")
        return combine("?", values, chosen, self.expression())

    def _peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    def _take(self, text: str) -> bool:
        found = self._peek() == text
        self.at += found
        return found

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise _NotUnderstood

    def _binary(self, lowest: int) -> Values:
        values = self._unary()
        while _PRECEDENCE.get(sign := self._peek(), 0) >= lowest:
            self.at += 1
            values = combine(sign, values, self._binary(_PRECEDENCE[sign] + 1))
        return values

    def _unary(self) -> Values:
        sign = self._peek()
        if (
            sign == "&"
            and self._peek(2) == "["
            and self.tokens[self.at + 2].partner is self.tokens[-1]
        ):
            array = self.threads.of_name(self.tokens[self.at + 1])
            self.at += 3
            index = self.expression()
            self._expect("]")
            return combine("+", array, index)
        if sign in ("!", "~", "-", "+", "*", "&"):
            self.at += 1
            return combine(f"unary {sign}", self._unary())
        length = 1
        while sign == "(" and _TYPE_WORD.fullmatch(self._peek(length)):
            length += 1
        if length > 1 and self._peek(length) == ")":
            self.at += length + 1
            return self._unary()
        values = self._primary()
        while self._peek() in ("[", ".", "->"):
            if self._take("["):
                values = combine("[]", values, self.expression())
                self._expect("]")
            else:
                self.at += 2
                values = combine(f"member {self._peek(-1)}", values)
        return values

    def _primary(self) -> Values:
        if not self._peek():
            raise _NotUnderstood
        token = self.tokens[self.at]
        self.at += 1
        if token.text in ("(", "{"):
            values = self.expression()
            self._expect(")" if token.text == "(" else "}")
            return values
        if token.kind == "number":
            number = integer(token.text)
            return combine(token.text) if number is None else (number,)
        if token.kind != "name":
            raise _NotUnderstood
        return self._primary() if self._take("::") else self._named(token)

    def _named(self, name: Token) -> Values:
        member = self._peek(1) if self._peek() == "." else ""
        if name.text in ("threadIdx", "blockDim") and member in ("x", "y", "z"):
            self.at += 2
            return self.threads.of_axis(name.text, member)
        if name.text in ("hipThreadIdx_x", "hipThreadIdx_y", "hipThreadIdx_z"):
            return self.threads.of_axis("threadIdx", name.text[-1])
        if member and (self._peek(2), self._peek(3)) == ("(", ")"):
            self.at += 4
            return self.threads.of_group(name, member)
        is_call = self._peek() == "(" or (self._peek() == "<" and template_end(name.next))
        if is_call and (call := call_at(name)):
            self.at += call.closing.index - name.index
            return self.threads.of_call(call)
        return self.threads.of_name(name)
