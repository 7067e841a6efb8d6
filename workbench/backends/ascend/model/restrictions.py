"""What plain C++ allows in a function and the device's compiler does not."""

import re
from collections.abc import Iterator
from pathlib import Path

from workbench.analysis.nodes import CALLS, CONSTRUCTIONS, Node
from workbench.analysis.program import Program
from workbench.backends.ascend.model.entries import marks
from workbench.findings import Finding

_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl")
_BANNED = {
    "CXXNewExpr": "device code has no heap, so no new",
    "CXXDeleteExpr": "device code has no heap, so no delete",
    "CXXThrowExpr": "device code has no exceptions",
}
_FROM_THE_COMPILER = re.compile(r"printf|__assert_fail|__builtin_\w+")
_BAD_CONVERSION = re.compile(r"%(?!l{0,2}[diuxfsp])[^a-zA-Z%]*[a-zA-Z]")
_MODEL = Path(__file__).parent

Violation = tuple[Node, str]


def check_device_code(program: Program) -> list[Finding]:
    """The findings hold only if the program compiles."""
    walker = _Walker()
    for function in filter(_is_device, program.of(*_FUNCTIONS)):
        walker.check_function(function)
    findings = (
        Finding(str(at.file.path), *at.file.position(at.start), "device-code", "error", message)
        for node, message in walker.violations
        if (at := node.span)
    )
    unique = {(found.path, found.line, found.message): found for found in findings}
    return sorted(unique.values())


def _is_device(function: Node) -> bool:
    return any(mark in ("ascend_kernel", "ascend_device") for mark in marks(function))


class _Walker:
    """Follows calls, to find recursion."""

    def __init__(self) -> None:
        self.violations: list[Violation] = []
        self._done: set[Node] = set()
        self._active: list[Node] = []

    def check_function(self, function: Node) -> None:
        if function in self._done or not function.child("body"):
            return
        self._done.add(function)
        self._active.append(function)
        if "virtual" in function.flags:
            self.violations.append((function, "device code has no virtual functions"))
        self._check(function)
        self._active.pop()

    def _check(self, node: Node) -> None:
        if node.kind in _BANNED:
            self.violations.append((node, _BANNED[node.kind]))
        elif node.kind in (*CALLS, *CONSTRUCTIONS):
            self.violations += self._check_call(node)
        elif node.kind.endswith("CastExpr"):
            self.violations += _check_cast(node)
        # What the compiler adds is not the user's to mend.
        for child in node.children[-1:] if node.kind == "CXXForRangeStmt" else node.children:
            if child.kind != "CXXDefaultArgExpr" and "implicit" not in child.flags:
                self._check(child)

    def _check_call(self, call: Node) -> Iterator[Violation]:
        callee = call.target
        if callee is None or callee.kind not in _FUNCTIONS:
            return
        name = callee.name
        if name in ("printf", "PRINTF"):
            yield from _check_format(call)
        if callee in self._active:
            yield call, f"device code has no recursion, and this calls {name} again"
        elif _is_device(callee):
            self.check_function(callee)
        elif not _needs_no_mark(callee) and call.number is None:
            if callee.span:
                yield call, f"{name} is a host function; mark it __aicore__ inline"
            else:
                yield call, f"device code has no C or C++ standard library, so no {name}"


def _needs_no_mark(callee: Node) -> bool:
    """The model's calls, built-ins, lambdas, and members that the compiler writes."""
    if _FROM_THE_COMPILER.fullmatch(callee.name):
        return True
    if not callee.span:
        return not callee.detail or Path(callee.detail).is_relative_to(_MODEL)
    is_lambda = any(one.kind == "LambdaExpr" for one in callee.ancestors())
    return is_lambda or not callee.flags.isdisjoint(("implicit", "defaulted"))


def _check_cast(cast: Node) -> Iterator[Violation]:
    for operand in cast.children:
        if {cast.type.kind, operand.type.kind} == {"unsigned", "float"} and operand.number is None:
            message = "the device has no cast between unsigned and floating types"
            yield cast, f"{message}; go through int32_t"


def _check_format(call: Node) -> Iterator[Violation]:
    for node in call.arguments[0].walk() if call.arguments else ():
        text = node.detail.replace("%%", "") if node.kind == "StringLiteral" else ""
        if bad := _BAD_CONVERSION.search(text):
            yield call, f"device printf takes only %d %i %u %x %f %s %p, not {bad[0]}"
