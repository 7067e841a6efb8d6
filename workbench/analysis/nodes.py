"""The nodes and types of a parsed program."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from workbench.analysis.reader import Reading
from workbench.analysis.views import View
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
LOOPS = ("ForStmt", "WhileStmt", "DoStmt", "CXXForRangeStmt")
VARIABLES = ("VarDecl", "ParmVarDecl", "FieldDecl")

_WRAPPERS = ("ImplicitCastExpr", "ParenExpr")
_EXPRESSIONS = ("Expr", "Operator", "Literal")
_ROW = struct.Struct("20i")
_KIND, _NAME, _TYPE, _PARENT, _TARGET, _END, _FILE, _DETAIL = 0, 2, 4, 7, 8, 9, 10, 19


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
    """Those of a class template's instance that are types or integers; an enum's base."""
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


class Node:
    """A declaration, a statement or an expression.

    A template is there once as it is written, and once more for each instance.
    """

    __slots__ = (
        "_at", "_children", "_row", "_rows", "flags", "kind", "name", "role", "scope", "type",
        "value",
    )  # fmt: skip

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
    `local`, `constexpr`, `defined`, `specialized`, `member`, `friend`, `implicit`, `invalid`,
    `virtual` and `defaulted`.
    Of expressions: `arrow`, `postfix`, `braces`, and `elided` for a list that has no braces."""
    value: int | None
    """Of an integer constant, unless it comes from `warpSize`. For a field, its offset."""

    def __init__(self, rows: Rows, at: int) -> None:
        row, texts = _ROW.unpack_from(rows.data, at * _ROW.size), rows.texts
        self._rows, self._at = rows, at
        self._row: tuple[int, ...] = row
        self.kind, self.role, self.name = texts[row[0]], texts[row[1]], texts[row[2]]
        self.scope, self.type = texts[row[3]], rows.types[row[4]]
        self.flags, self.value = rows.flags(row[5]), rows.numbers[row[6]]
        self._children: list[Node] | None = None

    @property
    def parent(self) -> Node | None:
        return self._rows[at] if (at := self._row[_PARENT]) >= 0 else None

    @property
    def children(self) -> list[Node]:
        if self._children is None:
            self._children, at, end = [], self._at + 1, self._row[_END]
            while at < end:
                self._children.append(child := self._rows[at])
                at = child._row[_END]
        return self._children

    @property
    def target(self) -> Node | None:
        """The declaration that it uses or calls, which is the definition if there is one.

        That of a library has parameters and template arguments, but no body and no place.
        """
        return self._rows[at] if (at := self._row[_TARGET]) >= 0 else None

    @property
    def detail(self) -> str:
        """The text of a "StringLiteral" or an "Annotation", the header of a library's function, or
        the spelling of a kernel's "TemplateArgument" or of its parameter's type."""
        return self._rows.texts[self._row[_DETAIL]]

    @property
    def number(self) -> int | float | None:
        """Like `value`, but also of a floating-point constant."""
        is_real = self.type.kind == "float" and self.detail and self.kind.endswith(_EXPRESSIONS)
        return float.fromhex(self.detail) if is_real else self.value

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name} at {self.span}>"

    @property
    def span(self) -> Span | None:
        """Where the user's code has it. For a node from a macro's body, that is the macro's use."""
        return self._rows.locate(*self._row[10:13])

    @property
    def spelled(self) -> Span | None:
        """The text to edit: exactly this node, also in a macro's body. None if no text is."""
        return self._rows.locate(*self._row[13:16])

    @property
    def token(self) -> Token | None:
        """Its name, literal or operator, also in a macro's body."""
        place = self._rows.locate(*self._row[16:19])
        return place.file.token_at(place.start) if place else None

    def child(self, role: str) -> Node | None:
        for child in self.children:
            if child.role == role:
                return child
        return None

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
        while node.children and node.children[0]._row[10:16] == node._row[10:16]:
            if node.kind == "MemberExpr" and node.target and node.target.kind == "FieldDecl":
                break  # An unwritten `this` has the place of the field's name.
            node = node.children[0]
        return node

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def walk(self) -> Iterator[Node]:
        """This node and all under it, each before its children."""
        return map(self._rows.__getitem__, range(self._at, self._row[_END]))


class Rows(dict[int, Node]):
    """The reader's rows. Most are never asked for, so each becomes a node at its first use."""

    def __init__(self, reading: Reading, views: Sequence[View]) -> None:
        self.data, self._views = reading["rows"] or b"", views
        self.texts: list[str] = reading["texts"]
        self.numbers: list[int | None] = [*reading["values"], None]
        self._indices: dict[str, dict[str, list[int]]] = {}
        names = list(enumerate(reading["flags"]))
        self.flags = cache(lambda bits: frozenset(name for at, name in names if bits >> at & 1))
        self.types = types = list[Type]()
        for row in reading["types"]:
            kind, name, scope, size, align, inner, count, _, aliases, given, *cv = row
            layout = (size, align, types[inner] if inner >= 0 else None, count)
            arguments = [one[0] if isinstance(one, list) else types[one] for one in given]
            types.append(Type(kind, name, scope, *layout, None, aliases, arguments, *cv))
        types.append(NO_TYPE)
        for found, row in zip(types, reading["types"], strict=False):
            found.declaration = self[reading["referred"][row[7]]] if row[7] >= 0 else None

    def __missing__(self, at: int) -> Node:
        node = self[at] = Node(self, at)
        return node

    def locate(self, file: int, start: int, end: int) -> Span | None:
        """Makes a span of a file's number and two offsets in the bytes that clang read."""
        return self._views[file].locate(start, end) if file >= 0 else None

    @cached_property
    def own(self) -> list[int]:
        """Those of the user's code, each before its children."""
        found, root, ends, files = list[int](), 0, self._column(_END), self._column(_FILE)
        while root < len(ends):
            found += range(root, ends[root]) if files[root] >= 0 else ()
            root = ends[root]
        return found

    def having(self, field: Literal["kind", "name"], texts: Sequence[str]) -> list[Node]:
        if (index := self._indices.get(field)) is None:
            found, column = defaultdict(list), self._column(_KIND if field == "kind" else _NAME)
            for at in self.own:
                found[column[at]].append(at)
            index = self._indices[field] = {self.texts[text]: rows for text, rows in found.items()}
        return [self[at] for text in texts for at in index.get(text, ())]

    def of_type(self, names: Sequence[str]) -> list[Node]:
        wanted = {number for number, one in enumerate(self.types) if one.is_named(*names)}
        types = self._column(_TYPE)
        return [self[at] for at in self.own if types[at] in wanted] if wanted else []

    def _column(self, number: int) -> Sequence[int]:
        return memoryview(self.data).cast("i")[number :: _ROW.size // 4]
