"""What clang knows about a source and its local headers, tied to their tokens."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from workbench.analysis.nodes import CALLS, Node, Rows
from workbench.analysis.reader import Reading, read
from workbench.analysis.views import Patch, View
from workbench.source.tokens import Directive, SourceFile, Span, Token


class Diagnostic(NamedTuple):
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
    notes: Sequence[Diagnostic]

    @property
    def users_place(self) -> Span | None:
        """For an error in a library's template, that is the line which led to it."""
        return next((found.place for found in (self, *self.notes) if found.place), None)


class Mend(NamedTuple):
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
        self._views, self._reading, self.failure = views, defaultdict(list, reading or {}), failure
        self.rows = Rows(self._reading, views)
        self.mends: list[Mend] = []
        self.errors = [self._diagnostic(*parts) for parts in self._reading["errors"]]
        self.warnings = [self._diagnostic(*parts) for parts in self._reading["warnings"]]
        """Of a missing return, and of what clang would refuse but for our flags for CUDA."""

    @classmethod
    def read(cls, command: Sequence[str], views: Sequence[View]) -> Program:
        """What a compiler's command line makes of the first of `views`. Raises `Unreadable`."""
        return cls(views, read(command, {str(one.file.path.absolute()): one.data for one in views}))

    def of(self, *kinds: str) -> list[Node]:
        """The nodes of these kinds in the user's code."""
        return self.rows.having("kind", kinds)

    def named(self, name: str) -> list[Node]:
        return self.rows.having("name", [name])

    def skips(self, token: Token) -> bool:
        """Whether this pass leaves `token` out."""
        is_unread = bool(self._views) and token.file not in self._skipped
        return is_unread or bool(token.branch and self.skips_branch(token.branch))

    def skips_branch(self, branch: Directive) -> bool:
        ranges = self._skipped.get(branch.hash.file, [])
        index = bisect_right(ranges, (branch.end,)) - 1
        return index >= 0 and branch.end < ranges[index][1]

    @cached_property
    def meanings(self) -> dict[tuple[SourceFile, int], bool]:
        """Whether the name at each offset is the user's. One in a macro that means both is not."""
        found = {}
        for key in ("own", "foreign"):
            numbers = self._reading[key]
            for number, offset in zip(numbers[::2], numbers[1::2], strict=True):
                view = self._views[number]
                found[view.file, view.offset(offset)] = key == "own"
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

    def _diagnostic(self, head: list[Any], *notes: list[Any]) -> Diagnostic:
        message, group, in_library, *places = head
        place, spelled, subject = (self.rows.locate(*place) for place in places)
        described = [self._diagnostic(note) for note in notes]
        return Diagnostic(message, group, in_library, place, spelled, subject, described)


class Passes:
    """The passes over one side of a program: the device's, and the host's if that differs."""

    def __init__(self, programs: Sequence[Program] = ()) -> None:
        self.programs = programs or [Program()]
        self.failure = self.programs[0].failure
        self.errors = [error for program in self.programs for error in program.errors]
        self.warnings = [found for program in self.programs for found in program.warnings]
        self._at: dict[str, dict[Token | None, list[Node]]] = {}
        self._spelled: dict[str, dict[Span | None, list[Node]]] = {}

    @property
    def is_empty(self) -> bool:
        return not self.programs[0].rows.data

    @property
    def nodes(self) -> list[Node]:
        """All of the user's code. That takes long, so prefer `of`."""
        return [program.rows[at] for program in self.programs for at in program.rows.own]

    def of(self, *kinds: str) -> list[Node]:
        return [node for program in self.programs for node in program.of(*kinds)]

    def of_type(self, *names: str) -> list[Node]:
        """The nodes whose type has one of these names, or has it as an alias."""
        return [node for program in self.programs for node in program.rows.of_type(names)]

    def named(self, *names: str) -> list[Node]:
        return [node for one in self.programs for node in one.rows.having("name", names)]

    def calls(self, *names: str) -> list[Node]:
        return [node for node in self.named(*names) if node.kind in CALLS]

    def declarations(self, name: str) -> list[Node]:
        """What the user declares under this name, and no library did before."""
        own = (one for one in self.named(name) if "library" not in one.flags)
        declared = (one for one in own if one.kind.endswith("Decl"))
        return [one for one in declared if not one.kind.startswith("Using")]

    def at(self, token: Token) -> list[Node]:
        """The nodes that `token` names: one for each use of its macro, and each instance."""
        if token.text not in self._at:
            places = self._at[token.text] = defaultdict(list)
            for node in self.named(token.text):
                places[node.token].append(node)
        return self._at[token.text].get(token, [])

    def skips(self, token: Token) -> bool:
        return all(program.skips(token) for program in self.programs)

    def is_users(self, token: Token) -> bool | None:
        """Whether the user declares what `token` names. None if the compiler never looked it up."""
        answers = (program.meanings.get((token.file, token.start)) for program in self.programs)
        return next((answer for answer in answers if answer is not None), None)

    def spelling(self, kind: str, like: Node) -> list[Node]:
        """The nodes of a kind with the very text of `like`, in all instances and macros."""
        if kind not in self._spelled:
            groups = self._spelled[kind] = defaultdict(list)
            for found in self.of(kind):
                if "dependent" not in found.flags:
                    groups[found.spelled].append(found)
        return self._spelled[kind].get(like.spelled, [])
