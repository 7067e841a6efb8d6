"""What a rule sees: a source file with the local headers that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Collection, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.analysis import parsing
from workbench.analysis.program import Program
from workbench.convert.ownership import Ownership
from workbench.convert.prologue import is_one_source
from workbench.libraries.headers import HIP_HEADERS, defined_guards, hip_header, is_hip_header
from workbench.settings import Settings
from workbench.source.conditions import Conditions
from workbench.source.includes import Sources
from workbench.source.tokens import Directive, SourceFile, Span, Token, Where
from workbench.targets import Language
from workbench.toolchain.system_headers import is_on_system

if TYPE_CHECKING:
    from workbench.analysis.tree import Tree

T = TypeVar("T")

_TOOLKIT_MACROS = {
    "CUDA_VERSION": 12090,
    "CUDART_VERSION": 12090,
    "__CUDACC_VER_MAJOR__": 12,
    "__CUDACC_VER_MINOR__": 9,
}
_SIDE_MACROS = ("__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__")


@dataclass(frozen=True)
class Port:
    """The default conversion of a CUDA unit."""

    unit: Unit
    to_port: Callable[[Where], Span]
    to_source: Callable[[Where], Span]


class Unit:
    """Everything here is cheap, except the trees: each is parsed when it is first asked for."""

    port: Callable[[], Port]
    """For rules that only report, since it needs the changes of all the others."""

    def __init__(
        self,
        sources: Sources,
        settings: Settings,
        skip: Collection[Path] = (),
        language: Language | None = None,
    ) -> None:
        self.sources = sources
        self.settings = settings
        self.main = sources.files[0]
        self.all_files = sources.files
        headers = (
            file for file in sources.files[1:] if not skip or file.path.resolve() not in skip
        )
        self.files = [self.main, *headers]
        """Those to edit and to report on. In a folder, each header belongs to one unit."""
        self.language: Language = language or _language(sources.files)
        self.ownership = Ownership(self)
        self._memo: dict[object, Any] = {}

    @cached_property
    def names(self) -> Set[str]:
        """Every identifier in `all_files`."""
        return set[str]().union(*(file.names for file in self.all_files))

    def has(self, *names: str) -> bool:
        return not self.names.isdisjoint(names)

    def named(self, *names: str) -> list[Token]:
        present = [name for name in names if name in self.names]
        return [token for file in self.files for token in file.named(*present)]

    def uses(self, *names: str) -> list[Token]:
        """The occurrences of these names that do not mean a declaration of the user's."""
        return [token for token in self.named(*names) if not self.is_users(token)]

    def is_users(self, token: Token) -> bool:
        return self.ownership.is_users(token)

    def declares(self, name: str) -> bool:
        """Whether the user's files may declare or define `name`. Needs no parse."""
        return name in self.macros or bool(self.ownership.declarations(name))

    @cached_property
    def macros(self) -> dict[str, list[Directive]]:
        """The user's `#define`s in all branches, by name."""
        found: dict[str, list[Directive]] = {}
        for file in self.all_files:
            for directive in file.directives:
                if macro := directive.macro:
                    found.setdefault(macro.text, []).append(directive)
        return found

    def includes(self, *headers: str) -> list[Directive]:
        """The directives in `files` that include one of these, other than a local namesake."""
        directives = (directive for file in self.files for directive in file.directives)
        local = self.sources.included
        return [found for found in directives if found.header in headers and found not in local]

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.language, self.settings.defines, self.macros)

    def is_inactive(self, token: Token) -> bool:
        """Whether neither the device pass nor the host pass compiles `token`."""
        is_active = self.conditions.is_active(token.branch)
        if is_active is None:
            return self.tree.skips(token) and self.host_tree.skips(token)
        return not is_active

    def is_likely_inactive(self, token: Token) -> bool:
        """Needs no parse: it takes macros that the user's files do not define as undefined."""
        return self.likely_conditions.is_active(token.branch) is False

    @cached_property
    def likely_conditions(self) -> Conditions:
        guesses: dict[str, int | None] = dict.fromkeys(_TOOLKIT_MACROS)
        if self.language == "cuda":
            guesses = dict(_TOOLKIT_MACROS)
            guesses |= {name: int(is_on) or None for name, is_on in self.defined_guards.items()}
        return Conditions(
            self.language, self.settings.defines, self.macros, guesses, self._has_header
        )

    def _has_header(self, header: str) -> int:
        """Whether the port is likely to find it."""
        is_local = any(found.header == header for found in self.sources.included)
        return int(is_local or is_on_system(hip_header(header) or header))

    @cached_property
    def defined_guards(self) -> dict[str, bool]:
        """Whether the user's files include the header behind each of CUDA's include guards."""
        directives = (found for file in self.all_files for found in file.directives)
        external = (found.header for found in directives if found not in self.sources.included)
        return defined_guards(set(filter(None, external)))

    def memo(self, compute: Callable[[Unit], T]) -> T:
        """`compute(self)`, worked out once for all rules."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        found: T = self._memo[compute]
        return found

    @cached_property
    def program(self) -> Program:
        """As the device pass sees it. It has the host functions too."""
        return parsing.parse(self.all_files, self.language, "device", self.settings, mend=True)

    @cached_property
    def tree(self) -> Tree:
        """As the device pass sees it. It has the host functions too."""
        from workbench.analysis.tree import parse

        return parse(self.all_files, self.language, "device", self.settings)

    @cached_property
    def host_tree(self) -> Tree:
        from workbench.analysis.tree import parse

        return (
            parse(self.all_files, self.language, "host", self.settings)
            if self.has(*_SIDE_MACROS)
            else self.tree
        )

    @property
    def is_parsed(self) -> bool:
        return "tree" in self.__dict__


def _language(files: list[SourceFile]) -> Language:
    includes = [found for file in files for found in file.directives if found.header]
    hip = [found for found in includes if is_hip_header(found.header or "")]
    if (
        files[0].suffix == ".hip"
        or is_one_source(files[0])
        or any(found.branch is None for found in hip)
    ):
        return "hip"
    is_cuda = files[0].suffix == ".cu" or any(found.header in HIP_HEADERS for found in includes)
    return "hip" if hip and not is_cuda else "cuda"
