"""The value of each kind of C++ expression in a kernel."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from workbench.analysis.tree import Tree
from workbench.backends.ascend import cursors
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
    scalar_type,
)
from workbench.source.tokens import Span

K = CursorKind
_CASTS = (
    *(K.UNEXPOSED_EXPR, K.PAREN_EXPR, K.CSTYLE_CAST_EXPR, K.CXX_STATIC_CAST_EXPR),
    *(K.CXX_FUNCTIONAL_CAST_EXPR, K.CXX_REINTERPRET_CAST_EXPR, K.CXX_CONST_CAST_EXPR),
    K.INIT_LIST_EXPR,
)
_ARITHMETIC = (K.BINARY_OPERATOR, K.COMPOUND_ASSIGNMENT_OPERATOR, K.UNARY_OPERATOR)
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "<<": "shl", ">>": "shr"}
_OPERATORS |= {"&": "and", "|": "or", "^": "xor", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"}
_MIRRORED = {">": "<", ">=": "<="}
_BUILT_IN = {
    "threadIdx": indices.THREAD,
    "blockIdx": indices.BLOCK,
    "blockDim": indices.BLOCK_SIZE,
    "gridDim": indices.GRID_SIZE,
}


def without_casts(cursor: Cursor) -> Cursor:
    """What parentheses and the compiler's own conversions wrap."""
    while cursor.kind in (K.UNEXPOSED_EXPR, K.PAREN_EXPR) and (inner := cursors.operands(cursor)):
        cursor = inner[-1]
    return cursor


class Evaluator:
    """Calls are left to `call`, which the interpreter of statements supplies."""

    def __init__(self, tree: Tree, state: State, call: Callable[[Cursor], Value]) -> None:
        self.tree, self.state, self._call = tree, state, call
        self.doubles: list[Span] = []
        """Where arithmetic in double became arithmetic in float."""
        self.fixed: dict[Expr, Expr] = {}
        """Launch sizes that are taken as constants."""

    def where(self, cursor: Cursor) -> Span | None:
        return self.tree.span(cursor)

    def type_of(self, cursor: Cursor) -> str:
        """An expression in double is computed in float."""
        type_ = scalar_type(cursor.type)
        if not type_:
            raise Refusal(f"a value of type {cursor.type.spelling}", self.where(cursor))
        return "f32" if type_ == "f64" else type_

    def stored_type(self, type_: Type, what: str) -> str:
        found = scalar_type(type_)
        if found == "f64":
            raise Refusal(f"{what} of type double, which the vector unit does not have")
        if not found:
            raise Refusal(f"{what} of type {type_.spelling}")
        return found

    def number(self, cursor: Cursor) -> Expr:
        try:
            return as_expr(self.value(cursor))
        except Refusal as refusal:
            refusal.place = refusal.place or self.where(cursor)
            raise

    def value(self, cursor: Cursor) -> Value:
        try:
            value = self._value(cursor)
        except Refusal as refusal:
            refusal.place = refusal.place or self.where(cursor)
            raise
        if isinstance(value, Expr) and value.op != "const":
            self._note_double(cursor)
        return value

    def _note_double(self, cursor: Cursor) -> None:
        if scalar_type(cursor.type) == "f64" and (place := self.where(cursor)):
            self.doubles.append(place)

    def _value(self, cursor: Cursor) -> Value:
        kind, parts = cursor.kind, cursors.operands(cursor)
        if kind in _CASTS and len(parts) == 1:
            return self._converted(self.value(parts[0]), cursor)
        if kind == K.DECL_REF_EXPR:
            return self._named(cursor)
        if kind == K.MEMBER_REF_EXPR and parts:
            return self._member(cursor, parts[0])
        if kind == K.ARRAY_SUBSCRIPT_EXPR:
            return (
                self._row(cursor, *parts)
                if _is_array(cursor.type)
                else self.read(self.place(cursor), cursor)
            )
        if kind in _ARITHMETIC and any(
            _is_array(one.type.get_canonical().get_pointee()) for one in parts
        ):
            raise Refusal("arithmetic on a pointer to an array")
        if kind in (K.BINARY_OPERATOR, K.COMPOUND_ASSIGNMENT_OPERATOR):
            return self._binary(cursors.binary_operator(cursor), cursor, *parts)
        if kind == K.UNARY_OPERATOR:
            return self._unary(cursors.unary_operator(cursor), cursor, parts[0])
        if kind == K.CONDITIONAL_OPERATOR:
            a, b = (lambda: self.value(parts[1])), (lambda: self.value(parts[2]))
            return self.either(cast("bool", self.number(parts[0])), a, b)
        if kind == K.CALL_EXPR:
            return self._call(cursor)
        if (constant := self.constant(cursor)) is not None:
            return constant
        raise Refusal(describe(cursor))

    def _row(self, cursor: Cursor, owner: Cursor, subscript: Cursor) -> Value:
        """A part of an array of several dimensions."""
        array, index, size = self.value(owner), self.number(subscript), flattened(cursor.type)[1]
        if not isinstance(array, LocalArray):
            return _moved(array, indices.times(cast(INDEX, index), const(size)))
        first = _constant_index(index, len(array.elements) // size) * size
        return LocalArray(array.elements[first : first + size])

    def constant(self, cursor: Cursor) -> Expr | None:
        value = cursors.evaluate(cursor) if scalar_type(cursor.type) else None
        return None if value is None else const(value, self.type_of(cursor))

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

    def _converted(self, value: Value, cursor: Cursor) -> Value:
        type_ = cursor.type.get_canonical()
        if isinstance(value, Pointer) and type_.kind == TypeKind.POINTER:
            if type_.get_pointee().kind == TypeKind.VOID or _is_array(type_.get_pointee()):
                return value
            element = self.stored_type(type_.get_pointee(), "an access")
            if bits_of(element) != bits_of(value.type) and value.offset is not ZERO:
                raise Refusal("a pointer cast to elements of another size")
            return replace(value, type=element)
        if isinstance(value, Pointer) and type_.kind == TypeKind.BOOL and not value.is_shared:
            return node("param", "bool", value=f"{value.array} != nullptr")
        if isinstance(value, Expr) and type_.kind != TypeKind.VOID:
            return converted(self.type_of(cursor), value)
        return value

    def _variable(self, cursor: Cursor) -> Variable | None:
        key = Variable(cursor.referenced, self.state.frames[-1])
        return key if key in self.state.values else None

    def _named(self, cursor: Cursor) -> Value:
        if self._variable(cursor):
            return self.read(self.place(cursor), cursor)
        if cursor.spelling == "warpSize":
            return const(indices.WARP_SIZE, "i32")
        if (constant := self.constant(cursor)) is not None:
            return constant
        raise Refusal(f"the global variable {cursor.spelling}; pass it as a parameter")

    def _member(self, cursor: Cursor, owner: Cursor) -> Value:
        inner = without_casts(owner)
        if inner.spelling in _BUILT_IN and not self._variable(inner):
            found = _BUILT_IN[inner.spelling].get(cursors.property_name(cursor))
            if found is None:
                raise Refusal(f"a member of {inner.spelling} that a macro names")
            return cast("u32", self.fixed.get(found, found))
        if (constant := self.constant(cursor)) is not None:
            return constant
        record = self.value(owner)
        if not isinstance(record, Record):
            raise Refusal(f"the struct member {cursor.spelling}")
        return self.parameter(f"{record.path}.{cursor.spelling}", cursor.type)

    def parameter(self, name: str, type_: Type) -> Value:
        canonical = type_.get_canonical()
        if _is_array(canonical):
            return Pointer(
                name, ZERO, self.stored_type(flattened(canonical)[0], f"the array {name}")
            )
        if canonical.kind == TypeKind.POINTER:
            if canonical.get_pointee().kind == TypeKind.VOID:
                return Pointer(name, ZERO, "u8")
            return Pointer(
                name,
                ZERO,
                self.stored_type(flattened(canonical.get_pointee())[0], f"the array {name}"),
            )
        if canonical.kind == TypeKind.RECORD and not scalar_type(canonical):
            return Record(name)
        return node("param", self.stored_type(type_, f"the parameter {name}"), value=name)

    def place(self, cursor: Cursor) -> Place:
        cursor = without_casts(cursor)
        parts = cursors.operands(cursor)
        if cursor.kind == K.DECL_REF_EXPR and (variable := self._variable(cursor)):
            value = self.state.values[variable]
            return value.place if isinstance(value, Reference) else variable
        if cursor.kind == K.ARRAY_SUBSCRIPT_EXPR:
            if _is_array(cursor.type):
                raise Refusal("a reference to an array", self.where(cursor))
            array, index = self.value(parts[0]), self.number(parts[1])
            if not isinstance(array, LocalArray):
                return _moved(array, index)
            return array.elements[_constant_index(index, len(array.elements))]
        if cursor.kind == K.UNARY_OPERATOR and cursors.unary_operator(cursor) == "*":
            return self._target(self.value(parts[0]))
        raise Refusal(f"an assignment to {describe(cursor)}", self.where(cursor))

    def _target(self, pointer: Value) -> Place:
        if isinstance(pointer, Reference):
            return pointer.place
        if not isinstance(pointer, Pointer):
            raise Refusal("an access through a pointer that is no parameter of the kernel")
        return pointer

    def read(self, place: Place, cursor: Cursor) -> Value:
        return self.state.read(place, self.where(cursor))

    def update(self, target: Cursor, compute: Callable[[Callable[[], Value]], Value]) -> Value:
        """Assign to `target`. `compute` is given a function that reads the old value."""
        place = self.place(target)
        value = compute(lambda: self.read(place, target))
        if isinstance(value, Expr):
            value = converted(self.type_of(without_casts(target)), value)
        self.state.write(place, value, self.where(target))
        return value

    def _binary(self, operator: str, cursor: Cursor, left: Cursor, right: Cursor) -> Value:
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
        if cursor.kind == K.COMPOUND_ASSIGNMENT_OPERATOR:
            self._note_double(right)
            value = self.value(right)
            return self.update(left, lambda old: arithmetic(operator[:-1], old(), value))
        if operator in ("==", "!=") and (pointer := _compared_with_null([left, right])):
            is_set = self._converted(self.value(pointer), cursor)
            return is_set if operator == "!=" else apply("not", as_expr(is_set))
        return arithmetic(operator, self.value(left), self.value(right))

    def _unary(self, operator: str, cursor: Cursor, operand: Cursor) -> Value:
        if operator == "*":
            return self.read(self.place(cursor), cursor)
        if operator == "&":
            place = self.place(operand)
            return place if isinstance(place, Pointer) else Reference(place)
        if operator.endswith(("++", "--")):
            old = self.value(operand)
            new = self.update(operand, lambda _: arithmetic(operator[-1], old, const(1, "i32")))
            return old if operator.startswith("post") else new
        value = self.number(operand)
        return value if operator in ("+", "") else apply("neg" if operator == "-" else "not", value)


def _compared_with_null(sides: Sequence[Cursor]) -> Cursor | None:
    nulls = (K.CXX_NULL_PTR_LITERAL_EXPR, K.GNU_NULL_EXPR, K.INTEGER_LITERAL)
    others = [side for side in sides if without_casts(side).kind not in nulls]
    is_pointer = len(others) == 1 and others[0].type.get_canonical().kind == TypeKind.POINTER
    return others[0] if is_pointer else None


def _is_array(type_: Type) -> bool:
    return type_.get_canonical().kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)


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


def describe(cursor: Cursor) -> str:
    names = {
        K.LAMBDA_EXPR: "a lambda",
        K.ASM_STMT: "inline assembly",
        K.GOTO_STMT: "goto",
        K.BREAK_STMT: "break",
        K.CONTINUE_STMT: "a continue that is not directly under an if of the loop's body",
        K.CXX_THIS_EXPR: "a member function",
        K.MEMBER_REF_EXPR: f"the struct member {cursor.spelling}",
        K.DECL_REF_EXPR: f"the global variable {cursor.spelling}",
    }
    kind = cursor.kind.name.lower().replace("cxx_", "").replace("_expr", "").replace("_", " ")
    return names.get(cursor.kind, f"this construct ({kind})")
