"""CUDA's libraries, as `libraries.toml` lists them."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

_NOTHING = "(?!)"


@dataclass(frozen=True)
class Library:
    """Patterns are regular expressions. They fit the start of a name, or the whole of a link."""

    name: str
    names: str
    """The pattern of its functions, types and constants."""
    counterpart: str | None = None
    port_names: str = _NOTHING
    """The pattern of the functions that a port calls in their place."""
    in_name_table: bool = False
    """Whether `convert/names` lists all of its names, so that any other is from a later CUDA."""
    hint: str | None = None
    """What to do about one of its names that the counterpart lacks."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The header that takes the place of each."""
    header_families: Mapping[str, str] = field(default_factory=dict)
    """For one of ROCm's headers, the pattern of further headers whose place it takes."""
    guards: Mapping[str, str] = field(default_factory=dict)
    """The macros by which code tells that a header is included, each with HIP's."""
    links: Mapping[str, str] = field(default_factory=dict)
    """What takes the place of each `-l` name. It is empty where HIP needs nothing."""
    port_links: Sequence[str] = ()
    """Other libraries of ROCm's that a port may link."""
    large_package: str | None = None
    """The conda package of its binaries, if `workbench setup` leaves that out."""
    cmake: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each of ROCm's `-l` names, its CMake package and its target."""
    cmake_names: Mapping[str, str] = field(default_factory=dict)
    """The targets `CUDA::NAME` whose `-l` name is another."""
    cmake_packages: Sequence[str] = ()
    """What `find_package` calls it, in lower case."""
    alternative: str | None = None
    """With no counterpart, the way forward."""
    missing_headers: str = _NOTHING
    missing_links: str = _NOTHING
    slow_headers: str = _NOTHING
    """Those of either vendor that take too long to parse after each keystroke."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Its rows of the rules' tables."""

    @property
    def no_counterpart(self) -> str:
        """The rest of a sentence about one of its names, headers or links."""
        return f"is part of {self.name}, which ROCm does not mirror; {self.alternative}"


with Path(__file__).with_name("libraries.toml").open("rb") as _file:
    LIBRARIES = tuple(Library(name, **keys) for name, keys in tomllib.load(_file).items())

LINKS = {name: ours for library in LIBRARIES for name, ours in library.links.items()}
PORT_LINKS = tuple(
    dict.fromkeys(
        name for one in LIBRARIES for name in (*one.links.values(), *one.port_links) if name
    )
)


@cache
def _pattern(key: str) -> re.Pattern[str]:
    groups = (f"(?P<_{index}>{getattr(one, key)})" for index, one in enumerate(LIBRARIES))
    return re.compile("|".join(groups))


def _library(found: re.Match[str] | None) -> Library | None:
    return LIBRARIES[int(found.lastgroup[1:])] if found and found.lastgroup else None


def library_of_name(name: str) -> Library | None:
    """The library whose names start as this one does."""
    return _library(_pattern("names").match(name))


def unmirrored_name(name: str) -> Library | None:
    library = library_of_name(name)
    return library if library and not library.counterpart else None


def unmirrored_header(header: str) -> Library | None:
    return _library(_pattern("missing_headers").match(header))


def is_slow_header(header: str) -> bool:
    return bool(_pattern("slow_headers").match(header))


def unmirrored_link(name: str) -> Library | None:
    return _library(_pattern("missing_links").fullmatch(_shared_name(name)))


def is_gpu_call(symbol: str) -> bool:
    """Whether this is named as a function of either vendor's libraries is."""
    name = symbol.removeprefix("__")
    return bool(library_of_name(name) or _pattern("port_names").match(name))


def is_gpu_link(name: str) -> bool:
    """Whether `-lNAME` names one of either vendor's libraries."""
    shared = _shared_name(name)
    return shared in LINKS or shared in PORT_LINKS or bool(unmirrored_link(name))


def hip_libraries(names: Iterable[str]) -> list[str]:
    """These `-l` names, with CUDA's replaced by their counterparts."""
    return [ours for name in names if (ours := LINKS.get(_shared_name(name), name))]


def _shared_name(name: str) -> str:
    return name.removesuffix("_nocallback").removesuffix("_static")
