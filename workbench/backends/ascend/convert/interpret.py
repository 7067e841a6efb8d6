"""Run a CUDA kernel once, symbolically, to find what it leaves in global memory."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count, repeat

from clang.cindex import Cursor, CursorKind, TypeKind

from workbench.analysis.tree import Tree
from workbench.backends.ascend import cursors
from workbench.backends.ascend.convert import branches, indices, loops
from workbench.backends.ascend.convert.evaluate import (
    Evaluator,
    arithmetic,
    converted,
    describe,
    without_casts,
)
from workbench.backends.ascend.convert.expr import (
    FALSE,
    INDEX,
    TRUE,
    ZERO,
    Expr,
    Refusal,
    added_term,
    apply,
    cast,
    const,
    join,
    node,
    reinterpret,
    var,
)
from workbench.backends.ascend.convert.intrinsics import intrinsic
from workbench.backends.ascend.convert.state import (
    NO_VALUE,
    Cell,
    LocalArray,
    Pointer,
    Reference,
    State,
    Value,
    Variable,
    as_expr,
    cell_at,
    flattened,
    merged,
    scalar_type,
    unset,
)

K = CursorKind
_BARRIERS = ("__syncthreads", "__syncwarp", "__threadfence_block")
_LONGEST_LOCAL_ARRAY = 4096
_ATOMICS = {"atomicAdd": "add", "atomicSub": "add", "atomicMax": "max", "atomicMin": "min"}
_SHUFFLES = ("__shfl_sync", "__shfl_down_sync", "__shfl_up_sync", "__shfl_xor_sync")
_LOADS = ("__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv")
_ASSIGNMENTS = ("operator=", "operator+=", "operator-=", "operator*=", "operator/=")


class Interpreter:
    """`block_size` decides the loops that depend on it; `fixed` makes it a constant as well."""

    def __init__(
        self,
        tree: Tree,
        block_size: int | None = None,
        *,
        fixed: bool = False,
        unroll: bool = False,
        follows_tiles: bool = False,
    ) -> None:
        self.state = State(follows_tiles=follows_tiles)
        self.evaluator = Evaluator(tree, self.state, self._call)
        self.block_size, self.prefers_unrolling = block_size, unroll
        if fixed and block_size:
            self.evaluator.fixed[indices.BLOCK_SIZE["x"]] = const(block_size)
        self.loop_depth = 0
        self._frames = count(1)
        self._functions: list[Cursor] = []
        self._swap: Callable[[Pointer, Expr, Expr], Expr] | None = None

    def run(self, kernel: Cursor) -> dict[Cell, Expr]:
        """The last value of each element that a thread may write."""
        for parameter in kernel.get_arguments():
            try:
                value = self.evaluator.parameter(parameter.spelling, parameter.type)
            except Refusal as refusal:
                refusal.place = self.evaluator.where(parameter)
                raise
            self.state.values[Variable(parameter, 0)] = value
        self.statement(_body(kernel))
        values = self.state.values.items()
        cells = {key: as_expr(value) for key, value in values if isinstance(key, Cell)}
        return {cell: value for cell, value in cells.items() if value is not cell.before}

    def statement(self, cursor: Cursor) -> Value:
        try:
            if self.state.values.get(self.state.exit_flag()) is not TRUE:
                self._statement(cursor, list(cursor.get_children()))
        except Refusal as refusal:
            refusal.place = refusal.place or self.evaluator.where(cursor)
            raise
        return NO_VALUE

    def _statement(self, cursor: Cursor, parts: list[Cursor]) -> None:
        kind = cursor.kind
        if kind in (K.COMPOUND_STMT, K.UNEXPOSED_STMT, K.NULL_STMT):  # The second is a pragma.
            for part in parts:
                self.statement(part)
        elif kind == K.DECL_STMT:
            for part in parts:
                if part.kind == K.VAR_DECL:
                    self._declare(part)
        elif kind == K.IF_STMT and parts[0].kind.is_expression():
            other = (lambda: self.statement(parts[2])) if parts[2:] else (lambda: NO_VALUE)
            self.evaluator.either(self.condition(parts[0]), lambda: self.statement(parts[1]), other)
        elif kind == K.RETURN_STMT:
            self._return(self.evaluator.value(parts[0]) if parts else NO_VALUE)
        elif kind in (K.FOR_STMT, K.WHILE_STMT):
            loops.run_loop(self, cursor, parts)
        elif kind == K.SWITCH_STMT and len(parts) == 2:
            branches.run_switch(self, *parts)
        elif kind == K.DO_STMT:
            self._do(*parts)
        elif kind.is_expression():
            self.evaluator.value(cursor)
        else:
            raise Refusal(describe(cursor))

    def condition(self, cursor: Cursor) -> Expr:
        return cast("bool", self.evaluator.number(cursor))

    def _declare(self, declaration: Cursor) -> None:
        name, type_ = declaration.spelling, declaration.type.get_canonical()
        key, initial = Variable(declaration, self.state.frames[-1]), cursors.operands(declaration)
        is_array = type_.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
        value: Value
        if any(child.kind == K.CUDASHARED_ATTR for child in declaration.get_children()):
            stored = self.evaluator.stored_type(flattened(type_)[0], f"the shared array {name}")
            # All dynamic shared arrays are the same memory.
            label = (
                "dynamic"
                if type_.kind == TypeKind.INCOMPLETEARRAY
                else f"{name}@{declaration.location.line}"
            )
            pointer = Pointer(label, ZERO, stored, is_shared=True)
            value = pointer if is_array else Reference(pointer)
        elif is_array:
            value = self._local_array(declaration, initial[-1:])
        elif type_.kind == TypeKind.POINTER:
            value = self.evaluator.value(initial[-1]) if initial else NO_VALUE
        elif _is_writable_reference(declaration):
            value = Reference(self.evaluator.place(initial[-1]))
        elif initial and (constant := _double_constant(declaration)) is not None:
            value = constant
        else:
            stored = self.evaluator.stored_type(type_, f"the variable {name}")
            value = unset(stored, f"a read of {name} where it may have no value")
            value = converted(stored, self.evaluator.number(initial[-1])) if initial else value
        self.state.values[key] = value

    def _local_array(self, declaration: Cursor, initial: list[Cursor]) -> LocalArray:
        name, type_ = declaration.spelling, declaration.type.get_canonical()
        element, length = flattened(type_)
        stored = self.evaluator.stored_type(element, f"the array {name}")
        if length > _LONGEST_LOCAL_ARRAY:
            raise Refusal(f"the local array {name}, of over {_LONGEST_LOCAL_ARRAY} elements")
        lists = [one for one in initial if one.kind == K.INIT_LIST_EXPR]
        given = [
            converted(stored, self.evaluator.number(one))
            for found in lists
            for one in _initial_values(found)
        ]
        if length != type_.get_array_size() and any(one is not const(0, stored) for one in given):
            raise Refusal(f"first values other than 0 for the array {name}, of several dimensions")
        rest = (
            const(0, stored)
            if lists
            else unset(stored, f"a read of {name} where it may have no value")
        )
        keys = [
            Variable(f"{name}@{declaration.location.offset}[{n}]", self.state.frames[-1])
            for n in range(length)
        ]
        self.state.values.update(zip(keys, chain(given, repeat(rest)), strict=False))
        return LocalArray(tuple(keys))

    def _return(self, value: Value) -> None:
        state = self.state
        flag, result = state.exit_flag(), Variable("result", state.frames[-1])
        earlier = as_expr(state.values.get(flag, FALSE))
        state.values[result] = (
            value if earlier is FALSE else merged(earlier, state.values[result], value)
        )
        state.values[flag] = TRUE

    def _do(self, body: Cursor, condition: Cursor) -> None:
        if cursors.evaluate(condition) == 0:
            self.statement(body)
        elif not self._compare_and_swap_loop(body, condition):
            raise Refusal("a do-while loop")

    def _compare_and_swap_loop(self, body: Cursor, condition: Cursor) -> bool:
        """The usual loop that makes a float atomic of atomicCAS."""
        assumed, seen, swaps = var("assumed", "i32"), var("seen", "i32"), []

        def swap(pointer: Pointer, expected: Expr, new: Expr) -> Expr:
            start = reinterpret("f32", expected)
            found = (
                added_term(reinterpret("f32", new), start) if new.type in ("i32", "u32") else None
            )
            if not found or assumed not in expected.variables or assumed in found[1].variables:
                raise Refusal("atomicCAS, other than to add, or to take a maximum or a minimum")
            self._atomic(replace(pointer, type="f32"), *found)
            swaps.append(expected)
            return cast(expected.type, seen)

        for key, value in list(self.state.values.items()):  # Find the value that was read first.
            is_local = isinstance(key, Variable) and key.frame == self.state.frames[-1]
            if is_local and isinstance(value, Expr) and value.op == "load" and value.type != "f32":
                self.state.values[key] = cast(value.type, assumed)
        self._swap = swap
        self.statement(body)
        self._swap = None
        again = self.condition(condition)
        return len(swaps) == 1 and again.op == "ne" and again.variables == {assumed, seen}

    def _call(self, cursor: Cursor) -> Value:
        callee, arguments = cursor.referenced, list(cursor.get_arguments())
        if callee is None:  # A copy that the compiler leaves out.
            arguments = cursors.operands(cursor)
            if len(arguments) == 1:
                return self.evaluator.value(arguments[0])
        if callee is None or callee.kind in (K.PARM_DECL, K.VAR_DECL):
            raise Refusal("a call through a function pointer")
        if callee.kind == K.CONSTRUCTOR:
            return self._construct(cursor, arguments)
        is_built_in = callee.spelling.startswith("__builtin_")
        if is_built_in or not self.evaluator.tree.in_users_file(callee.canonical):
            return self._call_cuda(cursor, callee, arguments)
        if callee.kind != K.FUNCTION_DECL and not (
            callee.kind == K.CXX_METHOD and callee.is_static_method()
        ):
            raise Refusal(f"the member function {callee.spelling}")
        return self._inline(callee, arguments)

    def _construct(self, cursor: Cursor, arguments: list[Cursor]) -> Value:
        type_ = scalar_type(cursor.type)
        if not type_ and not (len(arguments) == 1 and cursor.referenced.is_copy_constructor()):
            raise Refusal(f"an object of type {cursor.type.spelling}")
        if not arguments:
            return unset(type_ or "i32", "a read of a variable where it may have no value")
        value = self.evaluator.value(arguments[0])
        return converted(type_, as_expr(value)) if type_ else value

    def _inline(self, callee: Cursor, arguments: list[Cursor]) -> Value:
        state, function = self.state, callee.get_definition()
        if function is None:
            raise Refusal(f"a call of {callee.spelling}, which this file does not define")
        if function in self._functions:
            raise Refusal(f"recursion ({callee.spelling})")
        bound = {
            parameter: self._argument(parameter, argument)
            for parameter, argument in zip(function.get_arguments(), arguments, strict=True)
        }
        frame = next(self._frames)
        state.values.update(
            {Variable(parameter, frame): value for parameter, value in bound.items()}
        )
        state.frames += (frame,)
        self._functions.append(function)
        try:
            self.statement(_body(function))
        finally:
            self._functions.pop()
            state.frames = state.frames[:-1]
        result = state.values.get(Variable("result", frame), NO_VALUE)
        state.values = {
            k: v for k, v in state.values.items() if isinstance(k, Cell) or k.frame != frame
        }
        return result

    def _argument(self, parameter: Cursor, argument: Cursor) -> Value:
        if _is_writable_reference(parameter):
            return Reference(self.evaluator.place(argument))
        return self.evaluator.value(_or_default(parameter, argument))

    def _call_cuda(self, cursor: Cursor, callee: Cursor, arguments: list[Cursor]) -> Value:
        evaluator, name = self.evaluator, callee.spelling
        if name in _BARRIERS:
            if name == "__syncthreads":
                self.state.barrier()
            return NO_VALUE
        if name in _ASSIGNMENTS and scalar_type(arguments[0].type):
            new, operator = evaluator.value(arguments[1]), name.removeprefix("operator")[:-1]
            return evaluator.update(
                arguments[0], lambda old: arithmetic(operator, old(), new) if operator else new
            )
        if callee.kind == K.CONVERSION_FUNCTION:
            owner = cursors.operands(without_casts(cursors.operands(cursor)[0]))[0]
            return converted(evaluator.type_of(cursor), evaluator.number(owner))
        if (constant := evaluator.constant(cursor)) is not None:
            return constant
        if name in _SHUFFLES:
            value, delta = (evaluator.number(argument) for argument in arguments[1:3])
            width = evaluator.number(_or_default(list(callee.get_arguments())[3], arguments[3]))
            return node("shuffle", value.type, value, cast(INDEX, delta), width, value=name)
        takes_numbers = all(scalar_type(one.type) for one in arguments) and scalar_type(cursor.type)
        if takes_numbers:
            numbers = [evaluator.number(argument) for argument in arguments]
            if (result := intrinsic(name, numbers, evaluator.type_of(cursor))) is not None:
                return result
        elif name in (*_LOADS, *_ATOMICS) or (name == "atomicCAS" and self._swap):
            return self._access(cursor, name, arguments)
        raise Refusal(f"a call of {'assert' if name == '__assert_fail' else name}")

    def _access(self, cursor: Cursor, name: str, arguments: list[Cursor]) -> Value:
        pointer = self.evaluator.value(arguments[0])
        numbers = [self.evaluator.number(argument) for argument in arguments[1:]]
        if not isinstance(pointer, Pointer):
            raise Refusal(f"{name} on a variable of the thread's own")
        if name in _LOADS:
            return self.evaluator.read(pointer, cursor)
        self.state.writes[pointer.array] = self.evaluator.where(cursor)
        if self._swap and name == "atomicCAS":
            return self._swap(pointer, *numbers)
        self._atomic(
            pointer, _ATOMICS[name], apply("neg", *numbers) if name == "atomicSub" else numbers[0]
        )
        return unset(pointer.type, f"a use of what {name} returns")

    def _atomic(self, pointer: Pointer, op: str, value: Expr) -> None:
        if pointer.is_shared:
            self.state.write_shared(pointer, value, op)
        else:
            cell = replace(cell_at(pointer), atomic=op)
            self.state.put(cell, join(op, as_expr(self.state.get(cell)), value))


def _initial_values(cursor: Cursor) -> list[Cursor]:
    if cursor.kind != K.INIT_LIST_EXPR:
        return [cursor]
    return [value for part in cursors.operands(cursor) for value in _initial_values(part)]


def _body(function: Cursor) -> Cursor:
    return next(child for child in function.get_children() if child.kind == K.COMPOUND_STMT)


def _is_writable_reference(declaration: Cursor) -> bool:
    type_ = declaration.type.get_canonical()
    return type_.kind == TypeKind.LVALUEREFERENCE and not type_.get_pointee().is_const_qualified()


def _double_constant(declaration: Cursor) -> Expr | None:
    is_constant = scalar_type(declaration.type) == "f64" and declaration.type.is_const_qualified()
    value = cursors.evaluate(declaration) if is_constant else None
    return None if value is None else const(value, "f32")


def _or_default(parameter: Cursor, argument: Cursor) -> Cursor:
    """An argument that the call leaves out has no children in libclang's tree."""
    is_left_out = argument.kind == K.UNEXPOSED_EXPR and not cursors.operands(argument)
    defaults = cursors.operands(parameter) if is_left_out else []
    return defaults[-1] if defaults else argument
