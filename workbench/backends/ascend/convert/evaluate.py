"""The value of each kind of C++ expression in a kernel."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.analysis.nodes import CALLS, CONSTRUCTIONS, Node, Type
from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    FALSE,
    FLOATS,
    INDEX,
    TRUE,
    ZERO,
    Expr,
    Refusal,
    apply,
    bits_of,
    cast,
    const,
    node,
)
from workbench.backends.ascend.convert.state import (
    LocalArray,
    Place,
    Pointer,
    Record,
    Reference,
    State,
    Value,
    Variable,
    as_expr,
    flattened,
    merged,
    pointee,
    scalar_type,
    spelling,
)
from workbench.source.tokens import Span

_WRAPPERS = ("CastExpr", "ParenExpr", "InitListExpr", "CXXDefaultArgExpr")
_ARITHMETIC = ("BinaryOperator", "CompoundAssignOperator", "UnaryOperator")
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "<<": "shl", ">>": "shr"}
_OPERATORS |= {"&": "and", "|": "or", "^": "xor", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"}
_MIRRORED = {">": "<", ">=": "<="}
_BUILT_IN = {
    "threadIdx": indices.THREAD,
    "blockIdx": indices.BLOCK,
    "blockDim": indices.BLOCK_SIZE,
    "gridDim": indices.GRID_SIZE,
}


class Evaluator:
    """Calls are left to `call`, which the interpreter of statements supplies."""

    def __init__(self, state: State, call: Callable[[Node], Value]) -> None:
        self.state, self._call = state, call
        self.doubles: list[Span] = []
        """Where arithmetic in double became arithmetic in float."""
        self.fixed: dict[Expr, Expr] = {}
        """Launch sizes that are taken as constants."""

    def type_of(self, syntax: Node) -> str:
        """An expression in double is computed in float."""
        type_ = scalar_type(syntax.type)
        if not type_:
            raise Refusal(f"a value of type {spelling(syntax.type)}", syntax.span)
        return "f32" if type_ == "f64" else type_

    def stored_type(self, type_: Type, what: str) -> str:
        found = scalar_type(type_)
        if found == "f64":
            raise Refusal(f"{what} of type double, which the vector unit does not have")
        if not found:
            raise Refusal(f"{what} of type {spelling(type_)}")
        return found

    def number(self, syntax: Node) -> Expr:
        try:
            return as_expr(self.value(syntax))
        except Refusal as refusal:
            refusal.place = refusal.place or syntax.span
            raise

    def value(self, syntax: Node) -> Value:
        try:
            value = self._value(syntax)
        except Refusal as refusal:
            refusal.place = refusal.place or syntax.span
            raise
        if isinstance(value, Expr) and value.op != "const":
            self._note_double(syntax)
        return value

    def _note_double(self, syntax: Node) -> None:
        if scalar_type(syntax.type) == "f64" and (place := syntax.span):
            self.doubles.append(place)

    def _value(self, syntax: Node) -> Value:
        kind, parts = syntax.kind, syntax.children
        if kind.endswith(_WRAPPERS) and len(parts) == 1:
            return self._converted(self.value(parts[0]), syntax)
        if kind == "BuiltinVariable":
            return self._built_in(syntax.name)
        if kind == "MemberExpr" and syntax.target and syntax.target.kind == "FieldDecl":
            return self._member(syntax, parts[0])
        if kind in ("DeclRefExpr", "MemberExpr"):
            return self._named(syntax)
        if kind == "ArraySubscriptExpr":
            is_row = syntax.type.kind == "array"
            return self._row(syntax, *parts) if is_row else self.read(self.place(syntax), syntax)
        if kind in _ARITHMETIC and any(pointee(one.type).kind == "array" for one in parts):
            raise Refusal("arithmetic on a pointer to an array")
        if kind == "UnaryOperator":
            return self._unary(syntax.name, syntax, parts[0])
        if kind in _ARITHMETIC:
            return self._binary(syntax.name, syntax, *parts)
        if kind == "ConditionalOperator":
            a, b = (lambda: self.value(parts[1])), (lambda: self.value(parts[2]))
            return self.either(cast("bool", self.number(parts[0])), a, b)
        if kind in (*CALLS, *CONSTRUCTIONS):
            return self._call(syntax)
        if (constant := self.constant(syntax)) is not None:
            return constant
        raise Refusal(describe(syntax))

    def _row(self, syntax: Node, owner: Node, subscript: Node) -> Value:
        """A part of an array of several dimensions."""
        array, index, size = self.value(owner), self.number(subscript), flattened(syntax.type)[1]
        if not isinstance(array, LocalArray):
            return _moved(array, indices.times(cast(INDEX, index), const(size)))
        first = _constant_index(index, len(array.elements) // size) * size
        return LocalArray(array.elements[first : first + size])

    def constant(self, syntax: Node) -> Expr | None:
        value = syntax.number if scalar_type(syntax.type) else None
        return None if value is None else const(value, self.type_of(syntax))

    def either(
        self, condition: Expr, first: Callable[[], Value], second: Callable[[], Value]
    ) -> Value:
        """Run both branches, and join what they do."""
        if condition.op == "const":
            return first() if condition is TRUE else second()
        state = self.state
        path, before = state.path, dict(state.values)
        state.path = (*path, condition)
        a, taken = first(), state.values
        state.path, state.values = (*path, apply("not", condition)), before
        b = second()
        state.path = path
        state.merge(condition, taken, state.values)
        return merged(condition, a, b)

    def _converted(self, value: Value, syntax: Node) -> Value:
        type_, target = syntax.type, pointee(syntax.type)
        if isinstance(value, Pointer) and type_.kind == "pointer":
            if target.name == "void" or target.kind == "array":
                return value
            element = self.stored_type(target, "an access")
            if bits_of(element) != bits_of(value.type) and value.offset is not ZERO:
                raise Refusal("a pointer cast to elements of another size")
            return replace(value, type=element)
        if isinstance(value, Pointer) and type_.kind == "bool" and not value.is_shared:
            return node("param", "bool", value=f"{value.array} != nullptr")
        if isinstance(value, Expr) and type_.name != "void":
            return converted(self.type_of(syntax), value)
        return value

    def _variable(self, syntax: Node) -> Variable | None:
        key = Variable(syntax.target or "", self.state.frames[-1])
        return key if key in self.state.values else None

    def _named(self, syntax: Node) -> Value:
        if self._variable(syntax):
            return self.read(self.place(syntax), syntax)
        if (constant := self.constant(syntax)) is not None:
            return constant
        # Such as a constant that is made of `warpSize`, or a static member of an object.
        initial = syntax.target.child("init") if syntax.target and syntax.type.is_const else None
        if initial and scalar_type(syntax.type):
            return self.value(initial)
        raise Refusal(f"the global variable {syntax.name}; pass it as a parameter")

    def _built_in(self, name: str) -> Expr:
        if name == "warpSize":
            return const(indices.WARP_SIZE, "i32")
        vector, _, axis = name.partition(".")
        found = _BUILT_IN[vector][axis]
        return cast("u32", self.fixed.get(found, found))

    def _member(self, syntax: Node, owner: Node) -> Value:
        if (constant := self.constant(syntax)) is not None:
            return constant
        record = self.value(owner)
        if not isinstance(record, Record):
            raise Refusal(f"the struct member {syntax.name}")
        return self.parameter(f"{record.path}.{syntax.name}", syntax.type)

    def parameter(self, name: str, type_: Type) -> Value:
        if pointee(type_).name == "void":
            return Pointer(name, ZERO, "u8")
        if type_.element and type_.kind in ("array", "pointer"):
            element = flattened(type_.element)[0]
            return Pointer(name, ZERO, self.stored_type(element, f"the array {name}"))
        if type_.kind in ("class", "union") and not scalar_type(type_):
            return Record(name)
        return node("param", self.stored_type(type_, f"the parameter {name}"), value=name)

    def place(self, syntax: Node) -> Place:
        syntax = syntax.bare
        parts = syntax.children
        if syntax.kind == "DeclRefExpr" and (variable := self._variable(syntax)):
            value = self.state.values[variable]
            return value.place if isinstance(value, Reference) else variable
        if syntax.kind == "ArraySubscriptExpr":
            if syntax.type.kind == "array":
                raise Refusal("a reference to an array", syntax.span)
            array, index = self.value(parts[0]), self.number(parts[1])
            if not isinstance(array, LocalArray):
                return _moved(array, index)
            return array.elements[_constant_index(index, len(array.elements))]
        if syntax.kind == "UnaryOperator" and syntax.name == "*":
            return self._target(self.value(parts[0]))
        raise Refusal(f"an assignment to {describe(syntax)}", syntax.span)

    def _target(self, pointer: Value) -> Place:
        if isinstance(pointer, Reference):
            return pointer.place
        if not isinstance(pointer, Pointer):
            raise Refusal("an access through a pointer that is no parameter of the kernel")
        return pointer

    def read(self, place: Place, syntax: Node) -> Value:
        return self.state.read(place, syntax.span)

    def update(self, target: Node, compute: Callable[[Callable[[], Value]], Value]) -> Value:
        """Assign to `target`. `compute` is given a function that reads the old value."""
        place = self.place(target)
        value = compute(lambda: self.read(place, target))
        if isinstance(value, Expr):
            value = converted(self.type_of(target.bare), value)
        self.state.write(place, value, target.span)
        return value

    def _binary(self, operator: str, syntax: Node, left: Node, right: Node) -> Value:
        if operator in ("&&", "||"):
            first, other = cast("bool", self.number(left)), lambda: cast("bool", self.number(right))
            if operator == "&&":
                return self.either(first, other, lambda: FALSE)
            return self.either(first, lambda: TRUE, other)
        if operator == ",":
            self.value(left)
            return self.value(right)
        if operator == "=":
            value = self.value(right)
            return self.update(left, lambda _: value)
        if syntax.kind == "CompoundAssignOperator":
            self._note_double(right)
            value = self.value(right)
            return self.update(left, lambda old: arithmetic(operator[:-1], old(), value))
        if operator in ("==", "!=") and (pointer := _compared_with_null([left, right])):
            is_set = self._converted(self.value(pointer), syntax)
            return is_set if operator == "!=" else apply("not", as_expr(is_set))
        return arithmetic(operator, self.value(left), self.value(right))

    def _unary(self, operator: str, syntax: Node, operand: Node) -> Value:
        if operator == "*":
            return self.read(self.place(syntax), syntax)
        if operator == "&":
            place = self.place(operand)
            return place if isinstance(place, Pointer) else Reference(place)
        if operator in ("++", "--"):
            old = self.value(operand)
            new = self.update(operand, lambda _: arithmetic(operator[-1], old, const(1, "i32")))
            return old if "postfix" in syntax.flags else new
        value = self.number(operand)
        is_idle = operator not in ("-", "~", "!")
        return value if is_idle else apply("neg" if operator == "-" else "not", value)


def _compared_with_null(sides: Sequence[Node]) -> Node | None:
    nulls = ("CXXNullPtrLiteralExpr", "GNUNullExpr", "IntegerLiteral")
    others = [side for side in sides if side.bare.kind not in nulls]
    return others[0] if len(others) == 1 and others[0].type.kind == "pointer" else None


def _constant_index(index: Expr, length: int) -> int:
    if index.op != "const" or not 0 <= index.value < length:
        raise Refusal("an index into a local array that is not a constant within it")
    return int(index.value)


def _moved(pointer: Value, count: Expr) -> Pointer:
    if not isinstance(pointer, Pointer):
        raise Refusal("an access through a pointer that is no parameter of the kernel")
    return replace(pointer, offset=indices.plus(pointer.offset, cast(INDEX, count)))


def converted(type_: str, value: Expr) -> Expr:
    """Half and bfloat16 convert by way of float."""
    is_short = type_ != value.type and {type_, value.type} & {"f16", "bf16"}
    return cast(type_, cast("f32", value) if is_short else value)


def arithmetic(operator: str, a: Value, b: Value) -> Value:
    if isinstance(b, Pointer) and operator == "+":
        a, b = b, a
    if isinstance(a, Pointer) and operator in "+-":
        count = cast(INDEX, as_expr(b))
        return _moved(a, count if operator == "+" else apply("neg", count))
    x, y = as_expr(a), as_expr(b)
    if operator in _MIRRORED:
        operator, x, y = _MIRRORED[operator], y, x
    type_ = _common_type(x.type, x.type if operator in ("<<", ">>") else y.type)
    return apply(_OPERATORS[operator], cast(type_, x), cast(type_, y))


def _common_type(*types: str) -> str:
    if not FLOATS.isdisjoint(types):
        return "f32"
    return max(("i32", *types), key=lambda one: (max(bits_of(one), 31), one[0] == "u"))


def describe(syntax: Node) -> str:
    names = {
        "LambdaExpr": "a lambda",
        "GCCAsmStmt": "inline assembly",
        "GotoStmt": "goto",
        "BreakStmt": "break",
        "ContinueStmt": "a continue that is not directly under an if of the loop's body",
        "CXXThisExpr": "a member function",
        "MemberExpr": f"the struct member {syntax.name}",
        "DeclRefExpr": f"the global variable {syntax.name}",
    }
    words = re.findall("[A-Z][a-z]+", syntax.kind.removesuffix("Expr"))
    return names.get(syntax.kind, f"this construct ({' '.join(words).lower()})")
