"""Turn the expressions of one pass into vector calls on a tile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expand import expanded
from workbench.backends.ascend.convert.expr import (
    FLOATS,
    Expr,
    Refusal,
    apply,
    bits_of,
    cast,
    const,
    is_integer,
    node,
    walk,
)
from workbench.backends.ascend.convert.ranges import ELEMENT
from workbench.backends.ascend.convert.scalars import (
    C_TYPES,
    SHORT_FLOATS,
    Names,
    Printer,
    is_scalar_step,
    storage,
)

_ARITHMETIC = {"add": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "max": "Max", "min": "Min"}
_INSTRUCTIONS = {"abs": "Abs", "exp": "Exp", "log": "Ln", "sqrt": "Sqrt"}
_ROUTINES = "tanh erf erfc sin cos tan asin acos atan sinh cosh log2 log10 pow fmod"
_ROUNDINGS = {"floor": "FLOOR", "ceil": "CEIL", "trunc": "TRUNC", "rint": "RINT"}
_EXACT_CASTS = {("f16", "f32"), ("i8", "f16"), ("u8", "f16"), ("i16", "f32"), ("i32", "i16")}


@dataclass(eq=False)
class Buffer:
    """A tile of values. One that is no queue's tensor gets its name when scratch is shared out."""

    type: str
    name: str = ""


@dataclass(frozen=True)
class Tensor:
    buffer: Buffer
    type: str
    """May differ from the buffer's, which is then reinterpreted."""

    def viewed(self, type_: str) -> Tensor:
        return replace(self, type=type_)


@dataclass(frozen=True)
class Call:
    text: str
    """With `{0}`, `{1}` and so on for the tensors."""
    tensors: tuple[Tensor, ...]
    in_place: bool = False
    """Whether the result may take the buffer of a source."""


class Lowering:
    def __init__(self, names: Names) -> None:
        self.calls: list[Call] = []
        self.scalar_lines: list[str] = []
        self.inputs: dict[Expr, Buffer] = {}
        self.periods: set[tuple[Expr, Expr]] = set()
        """No tile may cross a multiple of the second in the first."""
        self.used: set[str] = set()
        """The names of the calls."""
        self._printer = Printer(names, self.scalar_lines)
        self._tensors: dict[Expr, Tensor] = {}
        self._scalars: dict[Expr, bool] = {}
        self._uniform: set[Expr] = set()

    def find_periods(self, values: Sequence[Expr]) -> None:
        """Tiles end where an address wraps around, as that of `bias[i % columns]` does."""
        for load in walk(*values, stop=lambda one: one.op == "reduce"):
            if load.op == "load":
                step = indices.stride(load.args[0], ELEMENT, self.periods)
                if step not in (0, 1):
                    message = (
                        f"reads of {load.value} that are not side by side (a gather or stride)"
                    )
                    raise Refusal(message, array=load.value)
                if step == 0:
                    self._uniform.add(load)

    def is_scalar(self, expr: Expr) -> bool:
        """Whether it is the same in the whole tile, and the scalar unit can work it out."""
        if expr not in self._scalars:
            if expr.op in ("reduce", "load"):
                found = expr.op == "reduce" or expr in self._uniform
            else:
                found = (
                    expr is not ELEMENT
                    and is_scalar_step(expr)
                    and all(map(self.is_scalar, expr.args))
                )
            self._scalars[expr] = found
        return self._scalars[expr]

    def store(self, expr: Expr, output: Buffer) -> None:
        """Compute into a queue's tensor."""
        result = self.tensor(expr)
        if result.buffer.name or storage(result.buffer.type) != output.type:
            self._emit("Move({0}, {1}, count)", Tensor(output, output.type), result)
        else:
            result.buffer.name = output.name

    def accumulate(self, op: str, term: Expr, total: str) -> None:
        if term.type != "f32" and (
            term.type not in ("i32", "u32") or (term.type, op) in (("u32", "max"), ("u32", "min"))
        ):
            raise Refusal(f"a reduction in {C_TYPES[term.type]}; float and int convert")
        if op != "add" and term.type == "f32":  # As fmaxf and fminf do, leave NaN out.
            term = node(
                "select",
                "f32",
                apply("eq", term, term),
                term,
                const(float("-inf" if op == "max" else "inf"), "f32"),
            )
        source = self.tensor(term)
        part = f"Reduce<Reduction::{op.upper().replace('ADD', 'SUM')}>({{1}}, {{0}}, count)"
        combined = (
            f"+= {part}"
            if op == "add"
            else f"= {'Larger' if op == 'max' else 'Smaller'}({total}, {part})"
        )
        self._emit(f"{total} {combined}", _new(source.type), source)

    def tensor(self, expr: Expr) -> Tensor:
        if expr not in self._tensors:
            self._tensors[expr] = self._compute(expr)
        return self._tensors[expr]

    def _emit(self, text: str, *tensors: Tensor, in_place: bool = False) -> Tensor:
        self.calls.append(Call(text, tensors, in_place))
        self.used.add(text.partition("(")[0].removeprefix("AscendC::"))
        return tensors[0]

    def _call(
        self, name: str, result: Tensor, *operands: Tensor | str, in_place: bool = True
    ) -> Tensor:
        """Operands that are text are passed as they are; the last one is the count."""
        tensors, words = [result], ["{0}"]
        for operand in operands:
            if isinstance(operand, str):
                words.append(operand.replace("{", "{{").replace("}", "}}"))
            else:
                words.append(f"{{{len(tensors)}}}")
                tensors.append(operand)
        return self._emit(f"AscendC::{name}({', '.join(words)})", *tensors, in_place=in_place)

    def _scalar(self, expr: Expr) -> str:
        type_ = storage(expr.type)
        if expr.op == "const" and type_ in ("i32", "f32"):
            return self._printer.text(const(expr.value, type_))
        text = self._printer.text(expr)
        return text if type_ == expr.type == "f32" else f"static_cast<{C_TYPES[type_]}>({text})"

    def _compute(self, expr: Expr) -> Tensor:
        op, type_ = expr.op, expr.type
        if bits_of(type_) == 64 and not _fits_32_bits(expr):
            message = "64-bit integers, which the vector unit cannot compute with"
            raise Refusal(message, array=expr.value if op == "load" else None)
        if self.is_scalar(expr):
            return self._duplicate(expr)
        if op == "load":
            buffer = self.inputs.setdefault(expr, Buffer(storage(type_), "input"))
            return Tensor(buffer, buffer.type)
        if indices.is_index(expr) and "load" not in expr.ops and _is_offset(expr):
            first = self._scalar(cast("i64", expr))
            return self._call("CreateVecIndex", _new("i32"), first, "count")
        if (simpler := expanded(expr, self.is_scalar)) is not None:
            return self.tensor(simpler)
        if op in ("cast", "bits", "convert"):
            return self._convert(expr)
        if op in ("lt", "le", "eq"):
            return self._compare(expr)
        if op == "select":
            return self._select(*expr.args)
        if op in ("and", "or", "not"):
            count = "MaskWords(count)" if type_ == "bool" else "2 * count"
            result, sources = (
                _new(storage(type_)),
                [self.tensor(arg).viewed("u16") for arg in expr.args],
            )
            self._call(op.title(), result.viewed("u16"), *sources, count)
            return result
        if is_integer(type_) and op in ("div", "mod", "shl", "shr"):
            return self._integer(expr)
        return self._arithmetic(expr)

    def _duplicate(self, expr: Expr) -> Tensor:
        if expr.type == "bool":
            result, bits = (
                _new("bool"),
                f"static_cast<uint16_t>({self._printer.operand(expr, 7)} ? 0xffff : 0)",
            )
            self._call("Duplicate", result.viewed("u16"), bits, "MaskWords(count)")
            return result
        if expr.type in SHORT_FLOATS or bits_of(expr.type) < 32:
            wide = self.tensor(
                cast("f32" if expr.type in FLOATS or bits_of(expr.type) == 8 else "i32", expr)
            )
            if bits_of(expr.type) == 8:
                wide = self._cast("f16", wide)
            return (
                self._narrow(expr.type, wide)
                if expr.type in FLOATS
                else self._cast(storage(expr.type), wide)
            )
        return self._call("Duplicate", _new(storage(expr.type)), self._scalar(expr), "count")

    def _convert(self, expr: Expr) -> Tensor:
        source, to = expr.args[0], storage(expr.type)
        if expr.op == "convert":
            return self._cast(to, self.tensor(source))
        if expr.op == "bits" or is_integer(to):
            return self.tensor(source).viewed(to)
        if to == "f32":
            widened = self.tensor(source)
            return (
                self._cast(to, widened)
                if source.type != "T"
                else self._emit("Widen({0}, {1}, count)", _new(to), widened)
            )
        halves = [
            arg.args[0] for arg in source.args if arg.op == "cast" and arg.args[0].type == "f16"
        ]
        if to == "f16" and source.op in ("add", "sub", "mul", "div") and len(halves) == 2:
            return self._call(_ARITHMETIC[source.op], _new(to), *map(self.tensor, halves), "count")
        return self._narrow(to, self.tensor(source))

    def _narrow(self, to: str, source: Tensor) -> Tensor:
        if to == "bf16":
            return self._cast(to, source)
        return self._emit(
            "Narrow({0}, {1}, {2}, {3}, count)", _new(to), source, _new("f32"), _new("bool")
        )

    def _cast(self, to: str, source: Tensor, mode: str | None = None) -> Tensor:
        is_exact = (source.type, to) in _EXACT_CASTS or source.type == "bf16"
        mode = mode or ("NONE" if is_exact else "TRUNC" if is_integer(to) else "RINT")
        return self._call(
            "Cast", _new(to), source, f"AscendC::RoundMode::CAST_{mode}", "count", in_place=False
        )

    def _compare(self, expr: Expr) -> Tensor:
        (a, b), mode = expr.args, expr.op.upper()
        if self.is_scalar(a):
            a, b, mode = b, a, mode.replace("L", "G")
        name, second = (
            ("CompareScalar", self._scalar(b)) if self.is_scalar(b) else ("Compare", self.tensor(b))
        )
        return self._call(
            name,
            _new("bool"),
            self.tensor(a),
            second,
            f"AscendC::CMPMODE::{mode}",
            "WholeRepeats(count)",
            in_place=False,
        )

    def _select(self, condition: Expr, a: Expr, b: Expr) -> Tensor:
        mask, first = self.tensor(condition), self.tensor(a)
        second, kind = (
            (self._scalar(b), "SCALAR") if self.is_scalar(b) else (self.tensor(b), "TENSOR")
        )
        return self._call(
            "Select",
            _new("f32"),
            mask,
            first,
            second,
            f"AscendC::SELMODE::VSEL_TENSOR_{kind}_MODE",
            "count",
        )

    def _integer(self, expr: Expr) -> Tensor:
        (a, b), result = expr.args, _new("i32")
        type_ = "u32" if expr.type[0] == "u" else "i32"
        if expr.op in ("shl", "shr") and self.is_scalar(b):
            # A signed ShiftLeft keeps the sign bit, unlike C's.
            name, view = ("ShiftLeft", "u32") if expr.op == "shl" else ("ShiftRight", type_)
            places = f"static_cast<{C_TYPES[view]}>({self._printer.text(b)})"
            self._call(name, result.viewed(view), self.tensor(a).viewed(view), places, "count")
            return result
        self.used.add("OneByOne")
        text = f"OneByOne<Integer::{expr.op.upper()}, {C_TYPES[type_]}>({{0}}, {{1}}, {{2}}, count)"
        return self._emit(text, result, self.tensor(a), self.tensor(b))

    def _arithmetic(self, expr: Expr) -> Tensor:
        op, args, result = expr.op, expr.args, _new(storage(expr.type))
        if op in ("add", "mul", "max", "min") and any(map(self.is_scalar, args)):
            a, b = sorted(args, key=self.is_scalar)
            return self._call(
                f"{_ARITHMETIC[op]}s", result, self.tensor(a), self._scalar(b), "count"
            )
        if op in _ROUNDINGS:
            return self._cast("f32", self.tensor(args[0]), _ROUNDINGS[op])
        if name := _ARITHMETIC.get(op) or _INSTRUCTIONS.get(op):
            return self._call(name, result, *map(self.tensor, args), "count")
        if op not in _ROUTINES.split():
            raise Refusal(f"an operation that has no vector call ({op})")
        self.used.add("a library routine")
        name = "Power" if op == "pow" else op.title()
        return self._call(name, result, *map(self.tensor, args), "count", in_place=False)


def _new(type_: str) -> Tensor:
    return Tensor(Buffer(type_), type_)


def _fits_32_bits(expr: Expr) -> bool:
    """An index does, and so does a 32-bit value that was only widened."""
    if expr.op == "cast":
        return expr.args[0].type != "u32"
    if expr.op == "const":
        return bool(-(1 << 31) <= expr.value < 1 << 31)
    return "load" not in expr.ops and (
        expr.op in ("div", "mod", "and", "shr", "param")
        or _is_offset(expr)
        or ELEMENT not in expr.variables
    )


def _is_offset(expr: Expr) -> bool:
    """Whether it is the element's index plus a scalar."""
    found = indices.linear(expr, ELEMENT)
    return bool(found and found[0] == 1 and all(map(is_scalar_step, walk(found[1]))))
