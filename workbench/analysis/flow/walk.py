"""Run a function for all threads at once, into its helpers and lambdas, and record what they do."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.analysis.flow import library, terms
from workbench.analysis.flow.events import Context, Guards, Loop
from workbench.analysis.flow.memory import Memory, local_root
from workbench.analysis.flow.terms import NO, UNSET, YES, Term, choose, constant, operate, term
from workbench.analysis.nodes import CALLS, CONSTRUCTIONS, FUNCTIONS, LOOPS, NO_TYPE, Node

_MEMBERS = ("MemberExpr", "CXXDependentScopeMemberExpr", "UnresolvedMemberExpr")
_PLACES = ("DeclRefExpr", "ArraySubscriptExpr", *_MEMBERS)
_LAUNCHES = ("LaunchKernel", "LaunchCooperativeKernel")


def _is_reference(declared: Node | None) -> bool:
    if declared and declared.type.kind == "dependent" and declared.token:
        return declared.token.previous.text in ("&", "&&")
    return declared is not None and declared.type.kind == "reference"


def _members(node: Node, kind: str) -> list[Node]:
    """Those of this kind in the class of `node`, if that is the user's."""
    record = node.type.referred.declaration
    return [found for found in record.children if found.kind == kind] if record else []


class Walk(Memory):
    """`definition` gives the function to walk into for a call, if there is one."""

    def __init__(self, root: Node, definition: Callable[[Node, Node | None], Node | None]) -> None:
        super().__init__()
        self._definition, self._functions = definition, [root]
        self._this = term("parameter", label=root)
        self._returns: list[Guards] = []
        self._starts: dict[object, tuple[int, Context]] = {}
        """For each label and function, how many events came before it, and who got there."""
        self._run(root.child("body"))

    # Statements. Each gives the condition under which a thread does not go on to the next.

    def _run(self, node: Node | None) -> Term:
        if node is None:
            return NO
        if node.kind in ("CompoundStmt", "AttributedStmt", "LabelStmt", "CXXTryStmt"):
            return self._block(node.children)
        if node.kind == "DeclStmt":
            for declared in node.children:
                self._declaration(declared)
        elif node.kind in ("ReturnStmt", "BreakStmt", "ContinueStmt", "GotoStmt"):
            self._jump(node)
            return YES
        elif node.kind in ("IfStmt", "SwitchStmt", *LOOPS):
            for leading in (part for part in node.children if part.role in ("", "init")):
                self._run(leading)
            if node.kind == "IfStmt":
                return self._branch(node, self._run)
            earlier = len(self._returns)
            self._loop(node) if node.kind in LOOPS else self._switch(node)
            return self._has_returned(self._returns[earlier:])
        else:
            self._value(node)
        return NO

    def _has_returned(self, ways: Sequence[Guards]) -> Term:
        found = NO
        for way in ways:
            taken = YES
            for test, holds in way.items():
                if test not in self.context.guards:
                    taken = choose(test, taken, NO) if holds else choose(test, NO, taken)
            found = choose(found, YES, taken)
        return found

    def _block(self, statements: Sequence[Node]) -> Term:
        left, entry, earlier = NO, self.context, len(self._returns)
        for statement in statements:
            if statement.kind == "LabelStmt":  # Those that took a `goto` are back.
                self.context = entry
                self.narrow(left := self._has_returned(self._returns[earlier:]), False)
                self._starts[self.context.calls, statement.name] = len(self.events), self.context
            if left is not YES and (leaves := self._run(statement)) is not NO:
                left = choose(left, YES, leaves) if self.narrow(leaves, False) else YES
        self.context = entry
        for declared in (one for s in statements if s.kind == "DeclStmt" for one in s.children):
            destructors = _members(declared, "CXXDestructorDecl")
            for destructor in () if _is_reference(declared) else destructors:
                self._enter(declared, destructor.target, term("local", label=declared), [])
        return left

    def _declaration(self, node: Node) -> None:
        if "shared" in node.flags:
            self.record("shared", node)
        elif node.kind == "VarDecl" and "local" in node.flags:
            value = self._given(node, node.child("init"))
            self.record("assign", node, value)
            self.declare(node, value)
        elif node.kind == "DecompositionDecl":
            whole, names = self._value(node.child("init")), node.children[1:]
            for name, part in zip(names, _members(node, "FieldDecl"), strict=False):
                self.declare(name, terms.member(whole, part.name))

    def _given(self, declared: Node | None, given: Node | None) -> Term:
        return self._place(given) if given and _is_reference(declared) else self._value(given)

    def _jump(self, node: Node) -> None:
        function, now = self._functions[-1], self.context
        if node.kind == "ReturnStmt" and node.children:
            given = node.children[0]
            self.write(term("local", label=function), self._given(function, given), given)
        if node.kind == "GotoStmt" and (start := self._starts.get((now.calls, node.name))):
            self.go_back(node, *start)
        left = [loop for loop in now.loops if len(loop.entry.calls) == len(now.calls)]
        if node.kind == "ReturnStmt" and not self.is_rehearsal:
            self._returns.append(now.guards)
        elif node.kind == "BreakStmt":
            owner = next(one for one in node.ancestors() if one.kind in ("SwitchStmt", *LOOPS))
            left = [loop for loop in left if loop.node is owner]
        for loop in left if node.kind != "ContinueStmt" else ():
            loop.exits.append({t: on for t, on in now.guards.items() if t not in loop.entry.guards})

    def _branch(self, node: Node, evaluate: Callable[[Node | None], Term]) -> Term:
        test, sides = self._value(node.child("condition")), []
        self.record("operation", node, test)
        for role in ("then", "else"):
            with self.aside():
                is_taken = self.narrow(test, role == "then")
                sides.append(evaluate(node.child(role)) if is_taken else UNSET)
        return choose(test, *sides)

    def _switch(self, node: Node) -> None:
        """Runs as a chain of `if`s, so a case that falls into the next ends there."""
        value, body = self._value(node.child("condition")), node.child("body")
        cases: list[tuple[Term, list[Node]]] = []
        for statement in body.children if body else ():
            test = NO
            while statement.kind in ("CaseStmt", "DefaultStmt") and statement.children:
                *label, statement = statement.children
                matches = operate("==", value, self._value(label[0])) if label else YES
                test = choose(matches, YES, test)
            cases += [(test, [])] if test is not NO or not cases else []
            cases[-1][1].append(statement)
        with self.aside():
            for test, statements in sorted(cases, key=lambda case: case[0] is YES):
                with self.aside():
                    if self.narrow(test, True):
                        self._block(statements)
                if not self.narrow(test, False):
                    break

    def _loop(self, node: Node) -> None:
        condition = node.child("condition")
        if node.kind == "DoStmt" and condition and condition.value == 0:
            self._run(node.child("body"))
            return
        loop, was_rehearsal = Loop(node, self.context), self.is_rehearsal
        self.is_rehearsal = True
        enters, second = self._round(loop, YES)
        self.is_rehearsal, loop.exits = was_rehearsal, []
        rounds = {at: term("round", old, second[at], label=loop) for at, old in loop.first.items()}
        for address, value in rounds.items():
            self.store(address, value)
        later = second if was_rehearsal else self._round(loop, enters)[1]
        for address, value in rounds.items():
            loop.steps[value] = later[address]
            self.store(address, term("after", value, later[address]))

    def _round(self, loop: Loop, enters: Term) -> tuple[Term, dict[Term, Term]]:
        """Runs a loop once for the threads that pass `enters`: its top test, and what it leaves."""
        condition, is_first = loop.node.child("condition"), loop.node.kind != "DoStmt"
        self.context = replace(loop.entry, loops=(*loop.entry.loops, loop))
        test = top = self._value(condition) if condition and is_first else YES
        # A test of memory is made anew, so it says nothing about who is in the loop.
        if self.narrow(enters if not enters.sources & terms.MEMORY else YES, True):
            self._run(loop.node.child("body"))
            self._value(loop.node.child("step"))
            test = top if is_first else self._value(condition)
        loop.exits.append(dict([terms.plain_test(test, False)]))
        left = {address: self.load(address) for address in loop.first}
        self.context = loop.entry
        return top, left

    # Expressions. A reference is kept as the address that it stands for.

    def _value(self, node: Node | None) -> Term:
        if node is None:
            return UNSET
        kind, parts = node.kind, node.children
        if node.value is not None:
            return constant(node.value)
        if kind == "BuiltinVariable":
            return library.variable(node.name)
        if kind in _PLACES or (kind == "UnaryOperator" and node.name == "*"):
            address = self._place(node)
            is_address = node.type.kind == "array" or address.op == "function"
            return address if is_address else self.read(address, node)
        if kind in ("UnaryOperator", "BinaryOperator", "CompoundAssignOperator"):
            return self._operator(node, node.name, parts)
        if kind.endswith("CastExpr") and parts:
            return self._cast(node, self._value(parts[0]))
        if kind in (*CALLS, "RecoveryExpr", "AtomicExpr", "GCCAsmStmt"):
            result, is_address = self._call(node)
            return self.read(result, node) if is_address else result
        if kind == "ConditionalOperator":
            return self._branch(node, self._value)
        if kind in CONSTRUCTIONS or (kind == "InitListExpr" and node.type.declaration):
            return self._construct(node)
        if kind == "LambdaExpr":
            for capture in (part for part in parts if part.role == "capture"):
                self._declaration(capture)
            return term("closure", self._this, label=node)
        if kind == "CXXThisExpr":
            return self._this
        if kind.endswith("Stmt"):
            return self._run(node) if kind == "CompoundStmt" else UNSET
        values = [self._value(part) for part in parts]
        return values[0] if len(values) == 1 else term(kind, *values, label=node)

    def _place(self, node: Node) -> Term:
        """The address of an expression. A value that has none gets a temporary."""
        kind, parts, target = node.kind, node.children, node.target
        if kind == "ParenExpr" or (kind.endswith("CastExpr") and "Derived" in node.name):
            return self._place(parts[0])
        if kind in _PLACES and target and target.kind in FUNCTIONS:
            return term("function", label=target)
        if kind in _PLACES and target and target.kind.endswith(("VarDecl", "BindingDecl")):
            address = self._variable(target)
        elif kind in _MEMBERS:
            address = term("field", self._object(node), label=node.name or "anonymous")
        elif kind == "ArraySubscriptExpr":
            return self._operate(node, "+", *map(self._value, parts))
        elif kind == "UnaryOperator" and node.name == "*":
            return self._value(parts[0])
        elif kind in CALLS:
            result, is_address = self._call(node)
            return result if is_address else self.declare(node, result)
        else:
            is_name = kind == "DeclRefExpr" and node.value is None
            return self.declare(node, term("name", label=target) if is_name else self._value(node))
        return self.read(address, node) if _is_reference(target) else address

    def _object(self, access: Node) -> Term:
        """The address of the object whose member this is."""
        if not access.children:
            return self._this
        is_pointer = access.token and access.token.previous.text == "->"
        is_pointer = is_pointer or "arrow" in access.flags
        return (self._value if is_pointer else self._place)(access.children[0])

    def _variable(self, declared: Node) -> Term:
        address, initial = term("local", label=declared), declared.child("init")
        if address not in self.values and declared.type.is_const and initial:
            self.declare(declared, UNSET)
            return self.declare(declared, self._value(initial))
        if declared.name == "threadIdx" and "library" in declared.flags:
            axes = {axis: library.variable(f"threadIdx.{axis}") for axis in "xyz"}
            return self.declare(declared, terms.with_fields(UNSET, axes))
        if address in self.values or "local" in declared.flags:
            return address
        return term("shared" if "shared" in declared.flags else "global", label=declared)

    def _operate(self, node: Node, op: str, *operands: Term) -> Term:
        result = operate(op, *operands)
        if op in ("-", "~", "<<") and node.type.kind == "unsigned":
            result = operate("unsigned", result, constant(8 * node.type.size))
        self.record("operation", node, *operands, result=result).name = op
        return result

    def _cast(self, node: Node, value: Term) -> Term:
        if node.name in ("IntegralToBoolean", "IntegralToFloating"):
            return choose(value, YES, NO) if node.type.kind == "bool" else term("float", value)
        if node.kind != "ImplicitCastExpr" and node.type.kind in ("signed", "unsigned"):
            return self._operate(node, node.type.kind, value, constant(8 * node.type.size))
        return value

    def _operator(self, node: Node, op: str, parts: Sequence[Node]) -> Term:
        if op in ("&&", "||"):
            left = self._value(parts[0])
            with self.aside():
                right = self._value(parts[1]) if self.narrow(left, op == "&&") else UNSET
            right = choose(right, YES, NO) if right is not UNSET else constant(int(op == "||"))
            return choose(left, right, NO) if op == "&&" else choose(left, YES, right)
        if op in ("++", "--") or (op.endswith("=") and op not in ("==", "!=", "<=", ">=")):
            value = YES if op in ("++", "--") else self._value(parts[1])
            address, old = self._place(parts[0]), UNSET
            if op != "=":
                old = self.read(address, parts[0])
                value = self._operate(node, op[:-1], old, value)
            self.write(address, value, parts[0])
            return old if "postfix" in node.flags else value
        if op == "&" and len(parts) == 1:
            return self._place(parts[0])
        values = [self._value(part) for part in parts]
        if op == ",":
            return values[-1]
        return self._operate(node, op, *([NO, *values] if op in ("+", "-", "*") else values)[-2:])

    def _construct(self, node: Node) -> Term:
        given = [part for part in node.children if part.role != "callee"]
        is_copy = len(given) == 1 and given[0].type.name == node.type.name
        if is_copy or (given and node.type.name == "atomic_ref"):
            return self._value(given[0]) if is_copy else self._place(given[0])
        this, members = self.declare(node, UNSET), _members(node, "FieldDecl")
        listed = dict(zip(members, given, strict=False)) if node.kind == "InitListExpr" else {}
        self._initialise(this, [(one, listed.get(one)) for one in members])
        if node.kind == "InitListExpr" or self._enter(node, node.target, this, given):
            return self.load(this)
        values = [self._value(part) for part in given]
        if node.type.name == "dim3" and len(values) == 3:
            return terms.with_fields(UNSET, dict(zip("xyz", values, strict=True)))
        made = self.record("call", node, *values, result=term(node.name, *values)).result
        return made if values else self.load(this)

    def _initialise(self, this: Term, members: Sequence[tuple[Node | None, Node | None]]) -> None:
        outer, self._this = self._this, this
        for part, given in members:
            if part and (not given or given.kind == "CXXDefaultInitExpr"):
                given = part.child("init")
            elif given and given.parent and given.parent.kind == "InitListExpr":
                self._this = outer
            if given:
                value = self._given(part, given)
                self.write(term("field", this, label=part.name) if part else this, value, given)
            self._this = this
        self._this = outer

    def _call(self, node: Node) -> tuple[Term, bool]:
        """The result, and whether that is the address which a reference stands for."""
        first = node.children[0] if node.children and node.kind == "RecoveryExpr" else None
        callee, function, this = node.child("callee") or first, node.target, None
        configuration = node.child("configuration")
        given = [part for part in node.children if part not in (callee, configuration)]
        owner, name = None, node.name or (callee.name if callee else "")
        if name in ("move", "forward") and len(given) == 1:
            return self._place(given[0]), True
        if callee and callee.bare.kind in _MEMBERS and (not function or "member" in function.flags):
            this, owner = self._object(callee.bare), next(iter(callee.bare.children), None)
        elif node.kind == "CXXOperatorCallExpr" and function and "member" in function.flags:
            is_plain = not function.child("body") and "atomic" not in given[0].bare.type.name
            if is_plain and name.endswith("="):
                return self._operator(node, name[8:], given), False
            owner, this, given = given[0], self._place(given[0]), given[1:]
        called = self._value(callee) if callee and not function and not this else UNSET
        called = self.load(this) if this and name == "operator()" and local_root(this) else called
        if called.op == "closure":
            operators = (one for one in called.label.walk() if one.kind == "CXXMethodDecl")
            function, this = function or next(operators, None), called.operands[0]
        elif called.op == "function":
            function = called.label
        if configuration:
            kernel = term("function", label=function or self._definition(node, None))
            sizes = [self._value(part) for part in configuration.arguments[:3]]
            self.record("launch", node, kernel, *sizes, *map(self._value, given))
            return UNSET, False
        if result := self._enter(node, function, this or self._this, given):
            return result, _is_reference(function) and result is not UNSET
        return self._call_library(node, name, owner, this, given), False

    def _enter(self, call: Node, named: Node | None, this: Term, given: list[Node]) -> Term | None:
        """Walks into one of the user's functions, and gives its result."""
        function = self._definition(call, named)
        if function in self._functions[1:]:
            self.go_back(call, *self._starts[function])
        if not function or function in self._functions:
            return None
        values = list(map(self._given, function.parameters, given))
        for parameter, argument, value in zip(function.parameters, given, values, strict=False):
            self.record("assign", argument, value)
            self.declare(parameter, value)
        outer, now, self._returns = (self._this, self._returns), self.context, []
        self._this, self.context = this, Context((*now.calls, call), now.guards, now.loops)
        self._functions.append(function)
        self._starts[function] = len(self.events), self.context
        result = self.declare(function, UNSET)
        parts = (part for part in function.children if part.kind == "CXXCtorInitializer")
        self._initialise(this, [(part.target, part.child("init")) for part in parts])
        self._run(function.child("body"))
        self._functions.pop()
        (self._this, self._returns), self.context = outer, now
        return self.load(result)

    def _call_library(
        self, node: Node, name: str, owner: Node | None, this: Term | None, given: Sequence[Node]
    ) -> Term:
        """Any call that is not followed. It may change the variables whose addresses it gets."""
        values, changed = [], []
        first = next((part.bare.type for part in (owner, *given) if part), NO_TYPE)
        first = first.element or first
        if this:
            is_atomic = "atomic" in first.name and "ref" not in first.name
            values.append(self.load(this) if local_root(this) and not is_atomic else this)
        wanted = [found.type for found in node.target.parameters] if node.target else []
        for part, taken in zip(given, wanted + [NO_TYPE] * len(given), strict=False):
            is_open = not (taken.element and taken.element.is_const)
            is_output = node.kind == "GCCAsmStmt" and part.kind in _PLACES
            is_output |= taken.kind == "reference" and is_open
            address = self._place(part) if is_output else self._value(part)
            values.append(self.load(address) if is_output and local_root(address) else address)
            changed += [address] if is_open and local_root(address) else []
        call = self.record("call", node, *values)
        call.name = f"__{name}" if library.is_logical(node) else name
        library.interpret(call, first)
        if name.endswith(_LAUNCHES) and len(values) > 4 and values[0].op == "function":
            call.kind, call.operands = "launch", (*values[:3], values[4])
        for address in changed if call.kind != "launch" else ():
            is_result = node.kind == "GCCAsmStmt"
            self.store(address, call.result if is_result else term("changed", address, call.result))
        return call.result
