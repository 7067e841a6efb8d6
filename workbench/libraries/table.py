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
    """The head of `libraries.toml` describes the keys."""

    name: str
    names: str
    counterpart: str | None = None
    port_names: str = _NOTHING
    in_name_table: bool = False
    hint: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    header_families: Mapping[str, str] = field(default_factory=dict)
    guards: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    port_links: Sequence[str] = ()
    large_package: str | None = None
    cmake: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cmake_names: Mapping[str, str] = field(default_factory=dict)
    cmake_packages: Sequence[str] = ()
    alternative: str | None = None
    missing_headers: str = _NOTHING
    missing_links: str = _NOTHING
    slow_headers: str = _NOTHING
    facts: dict[str, Any] = field(default_factory=dict)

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
