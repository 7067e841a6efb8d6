"""The nodes and types of a parsed program."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from workbench.source.tokens import Span, Token

FUNCTIONS = (
    "FunctionDecl",
    "CXXMethodDecl",
    "CXXConstructorDecl",
    "CXXDestructorDecl",
    "CXXConversionDecl",
)
CALLS = ("CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr", "CUDAKernelCallExpr")
CONSTRUCTIONS = ("CXXConstructExpr", "CXXTemporaryObjectExpr")
CASTS = ("CStyleCastExpr", "CXXStaticCastExpr", "CXXFunctionalCastExpr", "CXXReinterpretCastExpr")
VARIABLES = ("VarDecl", "ParmVarDecl", "FieldDecl")

_WRAPPERS = ("ImplicitCastExpr", "ParenExpr")

Locate = Callable[[int, int, int], Span | None]
"""Makes a span of a file's number and two offsets in the bytes that clang read."""


@dataclass(eq=False, slots=True)
class Type:
    kind: Literal[
        "bool", "signed", "unsigned", "float", "enum", "pointer", "reference", "array", "class",
        "union", "dependent", "other",
    ]  # fmt: skip
    name: str = ""
    """Of a built-in type, a class or an enum, behind all aliases: "unsigned int", "vector". For a
    pointer or a reference, it is the sign."""
    scope: str = ""
    size: int = 0
    """In bytes, like `alignment`. It is 0 where the type has none."""
    alignment: int = 0
    element: Type | None = None
    """What an array holds, or a pointer or reference refers to."""
    count: int = 0
    declaration: Node | None = None
    """Of a class or an enum of the user's."""
    aliases: Sequence[str] = ()
    """The typedefs by which it was named here, from the outermost."""
    arguments: Sequence[Type | int] = ()
    """Those of a class template's instance that are types or integers."""
    is_const: bool = False
    is_volatile: bool = False

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned", "bool")

    @property
    def is_arithmetic(self) -> bool:
        return self.is_integer or self.kind == "float"

    @property
    def referred(self) -> Type:
        """The type itself, unless it is a reference."""
        return self.element if self.element and self.kind == "reference" else self

    @property
    def innermost(self) -> Type:
        """What is behind all pointers, references and arrays."""
        return self.element.innermost if self.element else self

    def is_named(self, *names: str) -> bool:
        return self.name in names or any(alias in names for alias in self.aliases)


NO_TYPE = Type("other")


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """A declaration, a statement or an expression.

    A template is there once as it is written, and once more for each instance.
    """

    kind: str
    """Clang's name for it, such as "IfStmt". `threadIdx.x` and `warpSize` are "BuiltinVariable"."""
    role: str
    """What it is to its parent, where the order does not tell: "condition", "then", "else", "init",
    "step", "body", "callee", "configuration", "argument", "parameter", "pattern", "instance"."""
    name: str
    """What it declares, uses or calls; or its operator, or its kind of cast."""
    scope: str
    """The namespaces and classes around a declaration: "cooperative_groups::thread_block"."""
    type: Type
    """For a function, its result's."""
    flags: frozenset[str]
    """Of any node: `dependent` (in a template as it is written), `instance` (in an instance), and
    `macro` (partly from a macro's body). Of declarations: `library` (first declared outside the
    user's files), `support`, `global`, `device`, `host`, `shared`, `constant`, `static`, `extern`,
    `local`, `constexpr`, `defined`, `specialized`, `member`, `friend`, `implicit` and `invalid`.
    Of expressions: `arrow`, `postfix`, `braces`, and `elided` for a list that has no braces."""
    value: int | None
    """Of an integer constant, unless it comes from `warpSize`. For a field, its offset."""
    parent: Node | None
    _places: Sequence[int]
    _locate: Locate
    children: list[Node] = field(default_factory=list)
    target: Node | None = None
    """The declaration that it uses or calls, which is the definition if there is one. That of a
    library has parameters and template arguments, but no body and no place."""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name} at {self.span}>"

    @property
    def span(self) -> Span | None:
        """Where the user's code has it. For a node from a macro's body, that is the macro's use."""
        return self._locate(*self._places[:3])

    @property
    def spelled(self) -> Span | None:
        """The text to edit: exactly this node, also in a macro's body. None if no text is."""
        return self._locate(*self._places[3:6])

    @property
    def token(self) -> Token | None:
        """Its name, literal or operator, also in a macro's body."""
        place = self._locate(*self._places[6:])
        return place.file.token_at(place.start) if place else None

    def child(self, role: str) -> Node | None:
        return next((child for child in self.children if child.role == role), None)

    @property
    def arguments(self) -> list[Node]:
        """Those of a call. For an operator that is a member, the object is the first."""
        return [child for child in self.children if child.role == "argument"]

    @property
    def parameters(self) -> list[Node]:
        return [child for child in self.children if child.role == "parameter"]

    @property
    def bare(self) -> Node:
        """The expression within its parentheses and implicit casts."""
        node = self
        while node.kind in _WRAPPERS and node.children:
            node = node.children[0]
        return node

    @property
    def wrapped(self) -> Node:
        """The expression with its parentheses and implicit casts."""
        node = self
        while node.parent and node.parent.kind in _WRAPPERS:
            node = node.parent
        return node

    @property
    def function(self) -> Node | None:
        """The innermost function or lambda that holds it."""
        return next((node for node in self.ancestors() if node.kind in FUNCTIONS), None)

    @property
    def may_run_on_host(self) -> bool:
        return all("host" in node.flags for node in self.ancestors() if node.kind in FUNCTIONS)

    @property
    def unconverted(self) -> Node:
        """The expression as it is written, before all implicit conversions and copies."""
        node = self
        while node.children and node.children[0]._places[:6] == node._places[:6]:
            node = node.children[0]
        return node

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def walk(self) -> Iterator[Node]:
        """This node and all under it, each before its children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)
