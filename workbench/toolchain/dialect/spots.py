"""The places that errors point at, and how menders find their way from there."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from workbench.toolchain.dialect.text import code_only

code_of = lru_cache(maxsize=32)(code_only)


@dataclass(frozen=True)
class Patch:
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Spot:
    """A place that an error or one of its notes points at."""

    path: str
    text: str
    offset: int
    message: str
    files: Mapping[str, str]
    """The text of each of the user's files that the pass reads, by its path."""

    @property
    def code(self) -> str:
        return code_of(self.text)

    def patch(self, start: int, end: int, text: str) -> Patch:
        return Patch(self.path, start, end, text)

    def insert(self, offset: int, text: str) -> Patch:
        return self.patch(offset, offset, text)


Mender = Callable[[Spot, Sequence[Spot]], Iterator[Patch]]


class Menders(list[tuple[re.Pattern[str], Mender]]):
    """Each is tried on the errors whose message starts with its pattern."""

    def of(self, message: str) -> Callable[[Mender], Mender]:
        """Register a mender. Its doc comment is the reason that users see."""

        def register(mender: Mender) -> Mender:
            self.append((re.compile(message), mender))
            return mender

        return register


BOUNDARY = re.compile(r"[;{}]|^[ \t]*#.*|\b(?:public|private|protected|default)\s*:", re.MULTILINE)
_LINKAGE = re.compile(r'\s*(?:extern\s*" *"\s*|\[\[.*?\]\]\s*)*')
_TEMPLATE = re.compile(r"template\b\s*")
NAME = re.compile(r"\w+")


def end_of_group(code: str, start: int, pair: str) -> int:
    """The offset after the bracket that closes the group which `start` lies in."""
    depth = 1
    for match in re.compile(f"[{re.escape(pair)}]").finditer(code, start):
        depth += 1 if match[0] == pair[0] else -1
        if depth == 0:
            return match.end()
    return len(code)


def declaration_start(code: str, offset: int) -> int:
    """Where the specifiers start, of the declaration that has a name at `offset`."""
    macro = DEFINITION.match(code, code.rfind("\n", 0, offset) + 1, offset)
    first = macro.start(3) if macro else 0
    start = max((found.end() for found in BOUNDARY.finditer(code, first, offset)), default=first)
    while True:
        start += len(linkage[0]) if (linkage := _LINKAGE.match(code, start)) else 0
        if not (template := _TEMPLATE.match(code, start)):
            return start
        start = template.end()
        if code.startswith("<", start):
            start = end_of_group(code, start + 1, "<>")


def spelled(spot: Spot, later: Sequence[Spot]) -> Spot:
    """The place in a macro's definition, if the notes that follow `spot` lead into one."""
    return [spot, *takewhile(lambda note: note.message.startswith("expanded from"), later)][-1]


DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\([^()]*\))?)(.*)", re.MULTILINE)
