"""Proves that all threads of a block get to a place together, or agree on a value.

Unlike the walks in `flow`, this never guesses: what it does not understand may differ.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from workbench.analysis.nodes import CALLS, CONSTRUCTIONS, FUNCTIONS, LOOPS, Node
from workbench.analysis.program import Passes

_BRANCHES = ("IfStmt", "SwitchStmt", "ConditionalOperator", *LOOPS)
_JUMPS = ("ReturnStmt", "BreakStmt", "ContinueStmt", "GotoStmt")
_PLAIN = re.compile(
    r"\w+(Literal|LiteralExpr|Operator|CastExpr)|(Paren|Member|ArraySubscript|CXXDefaultArg)Expr"
    r"|(Compound|Decl|Null|If|Attributed)Stmt|VarDecl|SubstNonTypeTemplateParmExpr"
)
_PURE = re.compile(
    r"operator.*|_*f?(min|max|abs|r?sqrt|exp2?|log2?|tanh|erf|fma|ceil|floor)f?|__h[a-z]+"
    r"|__\w+(2|_to_)(half|float|bfloat16|tf32)\w*|__half|__nv_bfloat16|__ldg|__builtin_expect"
)

Claim = tuple[Callable[[Node], Iterator["Claim | None"]], Node]
"""It holds if all the claims that the function gives for the node do. None stands for false."""


def is_assignment(node: Node) -> bool:
    operator = node.name.removeprefix("operator")
    is_operator = node.kind.endswith("Operator") or node.kind == "CXXOperatorCallExpr"
    return is_operator and bool(re.fullmatch(r"\+\+|--|([-+*/%&|^]|<<|>>)?=", operator))


class Uniformity:
    """`is_given` accepts an expression as it is. `is_whole` accepts a statement's conditions."""

    def __init__(
        self,
        program: Passes,
        is_given: Callable[[Node], bool] = lambda _: False,
        is_whole: Callable[[Node], bool] = lambda _: False,
    ) -> None:
        self._is_given, self._is_whole = is_given, is_whole
        self._order = {node: index for index, node in enumerate(program.nodes)}
        self._uses: dict[Node, list[Node]] = defaultdict(list)
        for node in self._order:
            if node.target and node.target is not node and "dependent" not in node.flags:
                self._uses[node.target].append(node)
        self._jumps: dict[Node | None, list[Node]] = defaultdict(list)
        for jump in program.of(*_JUMPS):
            self._jumps[jump.function].append(jump)
        self._proved: set[Claim] = set()

    def is_same(self, value: Node) -> bool:
        return self._prove((self._value, value))

    def is_reached_together(self, place: Node) -> bool:
        """Threads that have left the kernel at its top level do not count."""
        return self._prove((self._place, place))

    def functions(self) -> set[Node]:
        """Those through which the places that were asked about are reached."""
        return {node for check, node in self._proved if check == self._function}

    def _prove(self, goal: Claim) -> bool:
        """Claims may rest on each other in a circle, as a loop's counter and its test do."""
        seen, pending = {goal}, [goal]
        while pending:
            check, node = pending.pop()
            for claim in check(node):
                if claim is None:
                    return False
                if claim not in seen and claim not in self._proved:
                    seen.add(claim)
                    pending.append(claim)
        self._proved |= seen
        return True

    def _value(self, node: Node) -> Iterator[Claim | None]:
        is_enumerator = node.target and node.target.kind == "EnumConstantDecl"
        if node.value is not None or is_enumerator or self._is_given(node):
            return
        if node.kind == "BuiltinVariable":
            yield from [None] * node.name.startswith("threadIdx")
        elif node.kind == "DeclRefExpr" and node.target:
            yield self._variable, node.target
        elif node.kind in (*CALLS, *CONSTRUCTIONS) and node.target:
            yield self._pure, node.target
            callee = node.child("callee")
            owner = callee.children if callee and callee.kind == "MemberExpr" else []
            yield from ((self._value, part) for part in (*owner, *node.arguments))
        elif _PLAIN.fullmatch(node.kind) and (node.kind, node.name) != ("UnaryOperator", "&"):
            yield from ((self._value, part) for part in node.children)
        else:
            yield None

    def _pure(self, function: Node) -> Iterator[Claim | None]:
        """Its result depends on its arguments alone."""
        body = function.child("body")
        if not body:
            yield from [None] * (not _PURE.fullmatch(function.name))
        for node in body.walk() if body else ():
            is_outside = node.target and node.target.function is not function
            if node.kind in (*CALLS, *CONSTRUCTIONS):
                yield (self._pure, node.target) if node.target else None
            elif node.kind in ("BuiltinVariable", "GCCAsmStmt", "CXXThisExpr", "AtomicExpr") or (
                node.kind == "DeclRefExpr" and is_outside and node.role != "callee"
            ):
                yield self._value, node

    def _variable(self, variable: Node) -> Iterator[Claim | None]:
        """All lanes of a wavefront read memory at one moment, so only their own may differ."""
        function = variable.function
        if variable.kind == "ParmVarDecl" and function and "global" not in function.flags:
            yield self._parameter, variable
        elif variable.kind != "ParmVarDecl" and "local" not in variable.flags:
            is_known = variable.kind == "VarDecl" and "library" not in variable.flags
            yield from [None] * (not is_known)
            return
        if variable.type.kind in ("reference", "array"):
            yield None
        if initial := variable.child("init"):
            yield self._value, initial
        for use in () if variable.type.is_const else self._uses[variable]:
            while use.parent and use.parent.kind in ("ParenExpr", "MemberExpr"):
                use = use.parent
            user = use.parent
            if user and is_assignment(user) and use in user.children[:1] + user.arguments[:1]:
                yield from ((self._value, user), (self._place, user))
            elif not user or use.role == "callee" or not _only_reads(user):
                yield None

    def _calls(self, function: Node) -> Iterator[Node | None]:
        """None stands for a use that is no plain call."""
        uses = self._uses[function]
        if function.kind != "FunctionDecl" and (function.kind != "CXXMethodDecl" or not uses):
            yield None
        yield from (use if use.kind in CALLS else None for use in uses if use.role != "callee")

    def _parameter(self, parameter: Node) -> Iterator[Claim | None]:
        function = parameter.function
        assert function
        from_end = function.parameters.index(parameter) - len(function.parameters)
        for call in self._calls(function):
            if not call or len(call.arguments) < -from_end:
                yield None
            elif not call.function or call.function.flags & {"device", "global"}:
                yield self._value, call.arguments[from_end]

    def _function(self, function: Node) -> Iterator[Claim | None]:
        if "global" not in function.flags:
            yield from ((self._place, call) if call else None for call in self._calls(function))

    def _place(self, node: Node) -> Iterator[Claim | None]:
        function = node.function
        loops: list[Node] = []
        for outer in node.ancestors():
            if outer.kind in FUNCTIONS:
                break
            loops += [outer] * (outer.kind in LOOPS)
            if outer.kind in _BRANCHES and not self._is_whole(outer):
                yield from ((self._value, one) for one in outer.children if one.role == "condition")
            elif outer.kind == "BinaryOperator" and outer.name in ("&&", "||"):
                yield self._value, outer.children[0]
        for jump in self._jumps[function]:
            if self._can_pass_over(jump, node, loops):
                yield None if jump.kind == "GotoStmt" else (self._place, jump)
        yield (self._function, function) if function else None

    def _can_pass_over(self, jump: Node, node: Node, loops: list[Node]) -> bool:
        if jump is node or jump.kind == "GotoStmt":
            return jump is not node
        is_earlier = self._order[jump] < self._order[node]
        if jump.kind == "ReturnStmt":
            left = jump.function
            is_earlier &= not _only_leaves(jump)
        else:
            kinds = LOOPS if jump.kind == "ContinueStmt" else (*LOOPS, "SwitchStmt")
            left = next(outer for outer in jump.ancestors() if outer.kind in kinds)
        if not left or left not in node.ancestors() or self._is_whole(left):
            return False
        return is_earlier or any(outer in loops for outer in jump.ancestors())


def _only_reads(user: Node) -> bool:
    called = user.target if user.kind in (*CALLS, *CONSTRUCTIONS) else None
    if not called or (called.kind == "CXXMethodDecl" and "library" not in called.flags):
        return user.name == "LValueToRValue"
    taken = (parameter.type for parameter in called.parameters)
    return all(found.kind != "reference" or found.referred.is_const for found in taken)


def _only_leaves(jump: Node) -> bool:
    """As in `if (row >= rows) return;` at the top level of a kernel."""
    branch = jump.parent
    if branch and branch.kind == "CompoundStmt" and len(branch.children) == 1:
        branch = branch.parent
    function = jump.function
    return bool(
        branch
        and function
        and "global" in function.flags
        and branch.kind == "IfStmt"
        and branch.parent is function.child("body")
        and not branch.child("else")
    )
