"""Run a CUDA kernel once, symbolically, to find what it leaves in global memory."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count, repeat

from workbench.analysis.nodes import CONSTRUCTIONS, Node
from workbench.backends.ascend.convert import branches, indices, loops
from workbench.backends.ascend.convert.evaluate import (
    Evaluator,
    arithmetic,
    converted,
    describe,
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
    spelling,
    unset,
)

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
        block_size: int | None = None,
        *,
        fixed: bool = False,
        unroll: bool = False,
        follows_tiles: bool = False,
    ) -> None:
        self.state = State(follows_tiles=follows_tiles)
        self.evaluator = Evaluator(self.state, self._call)
        self.block_size, self.prefers_unrolling = block_size, unroll
        if fixed and block_size:
            self.evaluator.fixed[indices.BLOCK_SIZE["x"]] = const(block_size)
        self.loop_depth = 0
        self._frames = count(1)
        self._functions: list[Node] = []
        self._swap: Callable[[Pointer, Expr, Expr], Expr] | None = None

    def run(self, kernel: Node) -> dict[Cell, Expr]:
        """The last value of each element that a thread may write."""
        for parameter in kernel.parameters:
            try:
                value = self.evaluator.parameter(parameter.name, parameter.type)
            except Refusal as refusal:
                refusal.place = parameter.span
                raise
            self.state.values[Variable(parameter, 0)] = value
        self.statement(kernel.children[-1])
        values = self.state.values.items()
        cells = {key: as_expr(value) for key, value in values if isinstance(key, Cell)}
        return {cell: value for cell, value in cells.items() if value is not cell.before}

    def statement(self, syntax: Node) -> Value:
        try:
            if self.state.values.get(self.state.exit_flag()) is not TRUE:
                self._statement(syntax, syntax.children)
        except Refusal as refusal:
            refusal.place = refusal.place or syntax.span
            raise
        return NO_VALUE

    def _statement(self, syntax: Node, parts: list[Node]) -> None:
        kind = syntax.kind
        if kind in ("CompoundStmt", "AttributedStmt", "NullStmt"):  # The second is a pragma.
            for part in parts:
                self.statement(part)
        elif kind == "DeclStmt":
            for part in parts:
                if part.kind == "VarDecl":
                    self._declare(part)
        elif kind == "IfStmt" and parts[0].role == "condition":
            other = (lambda: self.statement(parts[2])) if parts[2:] else (lambda: NO_VALUE)
            self.evaluator.either(self.condition(parts[0]), lambda: self.statement(parts[1]), other)
        elif kind == "ReturnStmt":
            self._return(self.evaluator.value(parts[0]) if parts else NO_VALUE)
        elif kind in ("ForStmt", "WhileStmt"):
            loops.run_loop(self, syntax)
        elif kind == "SwitchStmt" and len(parts) == 2:
            branches.run_switch(self, *parts)
        elif kind == "DoStmt":
            self._do(*parts)
        elif kind.endswith("Stmt"):
            raise Refusal(describe(syntax))
        else:
            self.evaluator.value(syntax)

    def condition(self, syntax: Node) -> Expr:
        return cast("bool", self.evaluator.number(syntax))

    def _declare(self, declaration: Node) -> None:
        name, type_, initial = declaration.name, declaration.type, declaration.child("init")
        value: Value
        if "shared" in declaration.flags:
            stored = self.evaluator.stored_type(flattened(type_)[0], f"the shared array {name}")
            # All dynamic shared arrays are the same memory.
            is_dynamic = type_.kind == "array" and not type_.count
            label = "dynamic" if is_dynamic else f"{name}@{_offset(declaration)}"
            pointer = Pointer(label, ZERO, stored, is_shared=True)
            value = pointer if type_.kind == "array" else Reference(pointer)
        elif type_.kind == "array":
            value = self._local_array(declaration, initial)
        elif type_.kind == "pointer":
            value = self.evaluator.value(initial) if initial else NO_VALUE
        elif initial and _is_writable_reference(declaration):
            value = Reference(self.evaluator.place(initial))
        elif initial and type_.is_const and type_.name == "double" and initial.number is not None:
            value = const(initial.number, "f32")
        else:
            stored = self.evaluator.stored_type(type_, f"the variable {name}")
            value = unset(stored, f"a read of {name} where it may have no value")
            value = converted(stored, self.evaluator.number(initial)) if initial else value
        self.state.values[Variable(declaration.target or declaration, self.state.frames[-1])] = (
            value
        )

    def _local_array(self, declaration: Node, initial: Node | None) -> LocalArray:
        name, type_ = declaration.name, declaration.type
        element, length = flattened(type_)
        stored = self.evaluator.stored_type(element, f"the array {name}")
        if length > _LONGEST_LOCAL_ARRAY:
            raise Refusal(f"the local array {name}, of over {_LONGEST_LOCAL_ARRAY} elements")
        lists = [initial] if initial and initial.kind == "InitListExpr" else []
        given = [
            converted(stored, self.evaluator.number(one))
            for found in lists
            for one in _initial_values(found)
        ]
        if length != type_.count and any(one is not const(0, stored) for one in given):
            raise Refusal(f"first values other than 0 for the array {name}, of several dimensions")
        rest = (
            const(0, stored)
            if lists
            else unset(stored, f"a read of {name} where it may have no value")
        )
        keys = [
            Variable(f"{name}@{_offset(declaration)}[{n}]", self.state.frames[-1])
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

    def _do(self, body: Node, condition: Node) -> None:
        if condition.value == 0:
            self.statement(body)
        elif not self._compare_and_swap_loop(body, condition):
            raise Refusal("a do-while loop")

    def _compare_and_swap_loop(self, body: Node, condition: Node) -> bool:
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

    def _call(self, syntax: Node) -> Value:
        callee, arguments = syntax.target, syntax.arguments
        if callee is None:
            raise Refusal("a call through a function pointer")
        if syntax.kind in CONSTRUCTIONS:
            return self._construct(syntax, arguments)
        if "library" in callee.flags:
            return self._call_cuda(syntax, callee, arguments)
        if callee.kind != "FunctionDecl" and "static" not in callee.flags:
            raise Refusal(f"the member function {callee.name}")
        return self._inline(callee, arguments)

    def _construct(self, syntax: Node, arguments: list[Node]) -> Value:
        type_ = scalar_type(syntax.type)
        is_copy = [one.type.name for one in arguments] == [syntax.type.name]
        is_plain = syntax.target and not syntax.target.flags.isdisjoint(("defaulted", "library"))
        if not type_ and not (is_copy and is_plain):
            raise Refusal(f"an object of type {spelling(syntax.type)}")
        if not arguments:
            return unset(type_ or "i32", "a read of a variable where it may have no value")
        value = self.evaluator.value(arguments[0])
        return converted(type_, as_expr(value)) if type_ else value

    def _inline(self, function: Node, arguments: list[Node]) -> Value:
        state, body = self.state, function.child("body")
        if body is None:
            raise Refusal(f"a call of {function.name}, which this file does not define")
        if function in self._functions:
            raise Refusal(f"recursion ({function.name})")
        bound = {
            parameter: self._argument(parameter, argument)
            for parameter, argument in zip(function.parameters, arguments, strict=True)
        }
        frame = next(self._frames)
        state.values.update(
            {Variable(parameter, frame): value for parameter, value in bound.items()}
        )
        state.frames += (frame,)
        self._functions.append(function)
        try:
            self.statement(body)
        finally:
            self._functions.pop()
            state.frames = state.frames[:-1]
        result = state.values.get(Variable("result", frame), NO_VALUE)
        state.values = {
            k: v for k, v in state.values.items() if isinstance(k, Cell) or k.frame != frame
        }
        return result

    def _argument(self, parameter: Node, argument: Node) -> Value:
        if _is_writable_reference(parameter):
            return Reference(self.evaluator.place(argument))
        return self.evaluator.value(argument)

    def _call_cuda(self, syntax: Node, callee: Node, arguments: list[Node]) -> Value:
        evaluator, name = self.evaluator, callee.name
        if name in _BARRIERS:
            if name == "__syncthreads":
                self.state.barrier()
            return NO_VALUE
        if name in _ASSIGNMENTS and scalar_type(arguments[0].type):
            new, operator = evaluator.value(arguments[1]), name.removeprefix("operator")[:-1]
            return evaluator.update(
                arguments[0], lambda old: arithmetic(operator, old(), new) if operator else new
            )
        if callee.kind == "CXXConversionDecl":
            owner = syntax.children[0].bare.children[0]
            return converted(evaluator.type_of(syntax), evaluator.number(owner))
        if (constant := evaluator.constant(syntax)) is not None:
            return constant
        if name in _SHUFFLES:
            value, delta, width = map(evaluator.number, arguments[1:])
            return node("shuffle", value.type, value, cast(INDEX, delta), width, value=name)
        takes_numbers = all(scalar_type(one.type) for one in arguments) and scalar_type(syntax.type)
        if takes_numbers:
            numbers = [evaluator.number(argument) for argument in arguments]
            if (result := intrinsic(name, numbers, evaluator.type_of(syntax))) is not None:
                return result
        elif name in (*_LOADS, *_ATOMICS) or (name == "atomicCAS" and self._swap):
            return self._access(syntax, name, arguments)
        raise Refusal(f"a call of {'assert' if name == '__assert_fail' else name}")

    def _access(self, syntax: Node, name: str, arguments: list[Node]) -> Value:
        pointer = self.evaluator.value(arguments[0])
        numbers = [self.evaluator.number(argument) for argument in arguments[1:]]
        if not isinstance(pointer, Pointer):
            raise Refusal(f"{name} on a variable of the thread's own")
        if name in _LOADS:
            return self.evaluator.read(pointer, syntax)
        self.state.writes[pointer.array] = syntax.span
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


def _initial_values(syntax: Node) -> list[Node]:
    if syntax.kind != "InitListExpr":
        return [syntax]
    return [value for part in syntax.children for value in _initial_values(part)]


def _is_writable_reference(declaration: Node) -> bool:
    return declaration.type.name == "&" and not declaration.type.referred.is_const


def _offset(declaration: Node) -> int:
    return declaration.span.start if declaration.span else 0
