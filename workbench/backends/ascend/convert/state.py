"""What is known at one point of a kernel, for a thread that stands for all of them."""

from dataclasses import dataclass, field
from functools import reduce

from workbench.analysis.nodes import NO_TYPE, Node, Type
from workbench.backends.ascend.convert.expr import (
    FALSE,
    TRUE,
    Expr,
    Refusal,
    apply,
    cast,
    identity,
    node,
    select,
)
from workbench.backends.ascend.convert.indices import THREAD
from workbench.source.tokens import Span

_SCALARS = {"bool": "bool", "float": "f32", "double": "f64"}
_RECORDS = {"__half": "f16", "__nv_bfloat16": "bf16"}


class MissingBarrier(Refusal):
    pass


def scalar_type(type_: Type) -> str | None:
    type_ = type_.referred
    if type_.kind == "enum" and type_.arguments and isinstance(base := type_.arguments[0], Type):
        return scalar_type(base)
    if type_.kind in ("signed", "unsigned") and type_.size <= 8:
        return f"{'i' if type_.kind == 'signed' else 'u'}{type_.size * 8}"
    return (_RECORDS if type_.kind == "class" else _SCALARS).get(type_.name)


def spelling(type_: Type) -> str:
    """For a message."""
    if type_.element:
        return f"{spelling(type_.element)}{type_.name or '[]'}"
    return next(iter(type_.aliases), type_.name)


def flattened(type_: Type) -> tuple[Type, int]:
    """The elements of an array of any number of dimensions, and how many it has."""
    if type_.kind != "array" or not type_.element:
        return type_, 1
    element, count = flattened(type_.element)
    return element, count * type_.count


def pointee(type_: Type) -> Type:
    return type_.element if type_.kind == "pointer" and type_.element else NO_TYPE


def unset(type_: str, why: str) -> Expr:
    """Stands for a value that must not reach a result. `why` is the refusal if it does."""
    return node("unset", type_, value=why)


@dataclass(frozen=True)
class Pointer:
    array: str
    offset: Expr
    type: str
    is_shared: bool = False


@dataclass(frozen=True)
class Variable:
    declaration: Node | str
    frame: int
    """Which call of its function it belongs to."""


@dataclass(frozen=True)
class Cell:
    """An element of a global array. With `atomic`, what this thread adds to it, or the like."""

    array: str
    index: Expr
    type: str
    atomic: str | None = None

    @property
    def before(self) -> Expr:
        if self.atomic:
            return identity(self.atomic, self.type)
        return node("load", self.type, self.index, value=self.array)


@dataclass(frozen=True)
class Record:
    """A struct that the kernel takes by value."""

    path: str


Place = Variable | Pointer
"""What can be assigned to. A pointer stands for the element that it points at."""


@dataclass(frozen=True)
class Reference:
    place: Place


@dataclass(frozen=True)
class LocalArray:
    elements: tuple[Variable, ...]


NO_VALUE = unset("i32", "the result of a function that returns nothing")

Value = Expr | Pointer | Record | Reference | LocalArray
Values = dict[Variable | Cell, Value]


@dataclass
class State:
    values: Values = field(default_factory=dict)
    shared: dict[str, Expr] = field(default_factory=dict)
    """The writes to each shared array so far, as a chain of `write` nodes."""
    slots: dict[str, Variable] = field(default_factory=dict)
    """During a loop, these variables stand for each thread's own element of a shared array."""
    path: tuple[Expr, ...] = ()
    """The conditions of the enclosing branches."""
    frames: tuple[int, ...] = (0,)
    writes: dict[str, Span | None] = field(default_factory=dict)
    """Where each array is written last."""
    reads: list[tuple[Cell, Span | None]] = field(default_factory=list)
    assignments: dict[Variable | Cell, Span | None] = field(default_factory=dict)
    sum_place: Span | None = None
    """Where a loop last built a value on that of its previous step."""
    follows_tiles: bool = False
    """Whether the kernel is read as a matrix product, whose threads share tiles in a loop."""
    sums_in_half: bool = False
    shared_accesses: int = 0
    unfenced: dict[str, str] = field(default_factory=dict)
    """For each shared array, whether it was "read" or "written" since the last barrier."""

    def barrier(self) -> None:
        conditions = (*self.path, self.has_returned())
        variables = [one for condition in conditions for one in condition.variables]
        if not any(one in THREAD.values() or one.op == "loop" for one in variables):
            self.unfenced = {}

    def _access_shared(self, array: str, how: str) -> None:
        self.shared_accesses += 1
        if self.unfenced.setdefault(array, how) != how and self.follows_tiles:
            raise MissingBarrier(
                f"shared memory ({array.partition('@')[0]}) that is {self.unfenced[array]} and "
                f"then {how}, with no __syncthreads() between that all threads reach"
            )

    def exit_flag(self, frame: int | None = None) -> Variable:
        return Variable("returned", self.frames[-1] if frame is None else frame)

    def has_returned(self, since: int = 0) -> Expr:
        """Whether a function from frame `since` inwards has returned."""
        flags = (self.values.get(self.exit_flag(one), FALSE) for one in self.frames if one >= since)
        return reduce(lambda a, b: apply("or", a, b), (as_expr(flag) for flag in flags), FALSE)

    def get(self, key: Variable | Cell) -> Value:
        return self.values.get(key, key.before) if isinstance(key, Cell) else self.values[key]

    def put(self, key: Variable | Cell, value: Value) -> None:
        """A function's own variables do not matter once it has returned; all else does."""
        skipped = self.has_returned(0 if isinstance(key, Cell) else key.frame + 1)
        self.values[key] = value if skipped is FALSE else merged(skipped, self.get(key), value)

    def read(self, place: Place, where: Span | None) -> Value:
        place = self._slot_or(place)
        if isinstance(place, Variable):
            return self.values[place]
        if place.is_shared:
            self._access_shared(place.array, "read")
            return node("shared", place.type, self._chain(place), place.offset)
        cell = cell_at(place)
        self.reads.append((cell, where))
        return cast(place.type, as_expr(self.get(cell)))

    def write(self, place: Place, value: Value, where: Span | None) -> None:
        place = self._slot_or(place)
        if isinstance(place, Variable):
            self.assignments[place] = where
            self.put(place, value)
        elif place.is_shared:
            self.write_shared(place, as_expr(value))
        else:
            cell = cell_at(place)
            self.writes[place.array] = self.assignments[cell] = where
            self.put(cell, cast(cell.type, as_expr(value)))

    def write_shared(self, place: Pointer, value: Expr, atomic: str | None = None) -> None:
        self._access_shared(place.array, "written")
        conditions = (*self.path, apply("not", self.has_returned()))
        runs = reduce(lambda a, b: apply("and", a, b), conditions, TRUE)
        parts = self._chain(place), runs, place.offset, value
        self.shared[place.array] = node("write", place.type, *parts, value=atomic)

    def _slot_or(self, place: Place) -> Place:
        if isinstance(place, Variable) or place.array not in self.slots:
            return place
        if place.offset is not THREAD["x"]:
            raise Refusal("a loop over the data in which threads share values")
        return self.slots[place.array]

    def _chain(self, place: Pointer) -> Expr:
        why = f"a read of shared memory ({place.array}) that no thread of the block has written"
        return self.shared.get(place.array, unset(place.type, why))

    def merge(self, condition: Expr, taken: Values, other: Values) -> None:
        """Join two branches of an `if`."""
        flag, frame = self.exit_flag(), self.frames[-1]
        self.values = {}
        for key in {**taken, **other}:
            a, b = taken.get(key), other.get(key)
            if isinstance(key, Cell) or key == flag:
                before = key.before if isinstance(key, Cell) else FALSE
                a, b = a or before, b or before
            elif key.frame == frame and not isinstance(key.declaration, str):
                a = None if taken.get(flag) is TRUE and b else a
                b = None if other.get(flag) is TRUE and a else b
            if a and b:
                self.values[key] = merged(condition, a, b)
            elif only := a or b:
                self.values[key] = only


def cell_at(place: Pointer) -> Cell:
    return Cell(place.array, place.offset, "u8" if place.type == "bool" else place.type)


def merged(condition: Expr, a: Value, b: Value) -> Value:
    if isinstance(a, Expr) and isinstance(b, Expr):
        return select(condition, a, b)
    if a != b:
        raise Refusal("a pointer that depends on a condition")
    return a


def as_expr(value: Value | None) -> Expr:
    if not isinstance(value, Expr):
        raise Refusal("a pointer or a struct that is used as a number")
    return value
