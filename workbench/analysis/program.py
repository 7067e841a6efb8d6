"""What clang knows about a source and its local headers, tied to their tokens."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from workbench.analysis.nodes import CALLS, NO_TYPE, Node, Type
from workbench.analysis.reader import Reading
from workbench.analysis.views import Patch, View
from workbench.source.tokens import Directive, SourceFile, Span, Token


@dataclass(frozen=True)
class Diagnostic:
    message: str
    group: str
    """The warning that it is, such as "c++11-narrowing". Empty for a plain error."""
    in_library: bool
    place: Span | None
    """The empty span that it points at, if that is in the user's files."""
    spelled: Span | None
    """The same, but within a macro's body."""
    subject: Span | None
    """The text that it speaks of."""
    notes: Sequence[Diagnostic] = ()

    @property
    def users_place(self) -> Span | None:
        """For an error in a library's template, that is the line which led to it."""
        return next((found.place for found in (self, *self.notes) if found.place), None)


@dataclass(frozen=True)
class Mend:
    """A change that the parse made, so that clang accepts what nvcc does."""

    kind: str
    reason: str
    place: Span
    patches: Sequence[Patch]


class Program:
    """One pass of the compiler. With no `reading`, it knows nothing, and `failure` may say why."""

    def __init__(
        self, views: Sequence[View] = (), reading: Reading | None = None, failure: str = ""
    ) -> None:
        self._views = views
        self._reading = defaultdict(list, reading or {})
        self.failure = failure
        self.mends: list[Mend] = []
        self._all_nodes: list[Node] = []
        self._by_token: dict[str, dict[Token | None, list[Node]]] = {}
        self.errors = [self._diagnostic(*parts) for parts in self._reading["errors"]]

    def of(self, *kinds: str) -> list[Node]:
        """The nodes of these kinds in the user's code."""
        return [node for kind in kinds for node in self._by_kind.get(kind, ())]

    def calls(self, *names: str) -> list[Node]:
        named = (node for name in names for node in self._by_name.get(name, ()))
        return [node for node in named if node.kind in CALLS]

    def at(self, token: Token) -> list[Node]:
        """The nodes that `token` names: one for each use of its macro, and each instance."""
        if token.text not in self._by_token:
            places = self._by_token[token.text] = defaultdict(list)
            for node in self._by_name.get(token.text, ()):
                places[node.token].append(node)
        return self._by_token[token.text].get(token, [])

    def is_users(self, token: Token) -> bool | None:
        """Whether the user declares what `token` names. None if the compiler never looked it up."""
        return self._meanings.get((token.file, token.start))

    def skips(self, token: Token) -> bool:
        """Whether this pass leaves `token` out."""
        return self.skips_branch(token.file, token.branch)

    def skips_branch(self, file: SourceFile, branch: Directive | None) -> bool:
        ranges = self._skipped.get(file)
        if ranges is None or not branch:
            return ranges is None and bool(self._views)
        index = bisect_right(ranges, (branch.end,)) - 1
        return index >= 0 and branch.end < ranges[index][1]

    def release(self) -> None:
        """End the life of the nodes. They refer to each other, which would keep their memory."""
        for node in self._all_nodes:
            node.parent = node.target = None
            node.type.declaration = None
        vars(self).clear()

    @cached_property
    def roots(self) -> list[Node]:
        """The top-level declarations of the user's files."""
        return [node for node in self.nodes if not node.parent]

    @cached_property
    def nodes(self) -> list[Node]:
        """All of the user's code, each node before its children."""
        reading, locate, nodes, own = self._reading, self._locate, self._all_nodes, []
        texts, types = reading["texts"], [*_types(reading["types"]), NO_TYPE]
        names = reading["flags"]
        flags = cache(lambda bits: frozenset(f for at, f in enumerate(names) if bits >> at & 1))
        for row in reading["nodes"]:
            parent = nodes[row[2]] if row[2] >= 0 else None
            node = Node(
                texts[row[0]], texts[row[1]], texts[row[3]], texts[row[4]], types[row[5]],
                flags(row[7]), row[8], parent, row[9:], locate,
            )  # fmt: skip
            nodes.append(node)
            if parent:
                parent.children.append(node)
            else:
                is_own = row[9] >= 0
            if is_own:
                own.append(node)
        referred = [*(nodes[index] for index in reading["referred"]), None]
        for node, row in zip(nodes, reading.pop("nodes"), strict=True):
            node.target = referred[row[6]]
        for found, row in zip(types, reading["types"], strict=False):
            found.declaration = referred[row[7]]
        return own

    @cached_property
    def declarations(self) -> dict[str, list[Node]]:
        """What the user declares, and no library did before, by name."""
        found = defaultdict(list)
        for node in self.of(*(kind for kind in self._by_kind if kind.endswith("Decl"))):
            if "library" not in node.flags and not node.kind.startswith("Using"):
                found[node.name].append(node)
        return found

    @cached_property
    def _by_kind(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[node.kind].append(node)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            if node.name and node.kind != "ImplicitCastExpr":
                found[node.name].append(node)
        return found

    @cached_property
    def _meanings(self) -> dict[tuple[SourceFile, int], bool]:
        """A name in a macro that means both needs what the library's needs."""
        found = {}
        for key in ("own", "foreign"):
            numbers = self._reading[key]
            for view, offset in zip(numbers[::2], numbers[1::2], strict=True):
                place = self._views[view].locate(offset, offset)
                found[place.file, place.start] = key == "own"
        return found

    @cached_property
    def _skipped(self) -> dict[SourceFile, list[tuple[int, int]]]:
        """For each file that was read, the ranges that were left out each time."""
        entered = Counter(self._reading["entered"])
        found: dict[SourceFile, list[tuple[int, int]]] = {self._views[n].file: [] for n in entered}
        counts = Counter(map(tuple, self._reading["skipped"]))
        for (number, start, end), count in sorted(counts.items()):
            if count >= entered[number]:
                place = self._views[number].locate(start, end)
                found[place.file].append((place.start, place.end))
        return found

    def _locate(self, number: int, start: int, end: int) -> Span | None:
        return self._views[number].locate(start, end) if number >= 0 else None

    def _diagnostic(self, head: list[Any], *notes: list[Any]) -> Diagnostic:
        message, group, in_library, *places = head
        place, spelled, subject = (self._locate(*place) for place in places)
        described = [self._diagnostic(note) for note in notes]
        return Diagnostic(message, group, in_library, place, spelled, subject, described)


class Passes:
    """The passes over one side of a program: the device's, and the host's if that differs."""

    def __init__(self, programs: Sequence[Program] = ()) -> None:
        self.programs = programs or [Program()]
        self.errors = [error for program in self.programs for error in program.errors]
        self._spelled: dict[str, dict[Span | None, list[Node]]] = {}

    def of(self, *kinds: str) -> list[Node]:
        return [node for program in self.programs for node in program.of(*kinds)]

    @property
    def nodes(self) -> list[Node]:
        return [node for program in self.programs for node in program.nodes]

    def calls(self, *names: str) -> list[Node]:
        return [node for program in self.programs for node in program.calls(*names)]

    def skips(self, token: Token) -> bool:
        return all(program.skips(token) for program in self.programs)

    def at(self, token: Token) -> list[Node]:
        return [node for program in self.programs for node in program.at(token)]

    def declarations(self, name: str) -> list[Node]:
        return [node for program in self.programs for node in program.declarations.get(name, ())]

    def is_users(self, token: Token) -> bool | None:
        answers = (program.is_users(token) for program in self.programs)
        return next((answer for answer in answers if answer is not None), None)

    def spelling(self, kind: str, like: Node) -> list[Node]:
        """The nodes of a kind with the very text of `like`, in all instances and macros."""
        if kind not in self._spelled:
            groups = self._spelled[kind] = defaultdict(list)
            for found in self.of(kind):
                if "dependent" not in found.flags:
                    groups[found.spelled].append(found)
        return self._spelled[kind].get(like.spelled, [])


def _types(rows: Iterable[list[Any]]) -> list[Type]:
    types: list[Type] = []
    for kind, name, scope, size, alignment, inner, count, _, aliases, given, *qualifiers in rows:
        element = types[inner] if inner >= 0 else None
        arguments = [one[0] if isinstance(one, list) else types[one] for one in given]
        layout = (size, alignment, element, count)
        types.append(Type(kind, name, scope, *layout, None, aliases, arguments, *qualifiers))
    return types
