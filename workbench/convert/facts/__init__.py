"""What the rules know of CUDA and HIP, as the TOML files in this folder list it.

A library adds its own rows to any table, under `facts` in `libraries/libraries.toml`.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from workbench.libraries.table import LIBRARIES


def expand(patterns: str) -> list[str]:
    """Splits at blanks, and expands braces as a shell does: `a{b,c}` is `ab` and `ac`."""
    names = []
    for pattern in patterns.split():
        if braces := re.search(r"\{([^{}]*)\}", pattern):
            head, tail = pattern[: braces.start()], pattern[braces.end() :]
            names += expand(" ".join(head + choice + tail for choice in braces[1].split(",")))
        else:
            names.append(pattern)
    return names


@cache
def table(name: str) -> dict[str, Any]:
    """A table whose keys are patterns of names, with a row for each name."""
    return {one: fact for patterns, fact in rows(name) for one in expand(patterns)}


@cache
def groups(name: str) -> dict[str, str]:
    """A table that lists the names under each fact, turned round to give each name's fact."""
    return {one: fact for fact, patterns in rows(name) for one in expand(patterns)}


def rows(name: str) -> list[tuple[str, Any]]:
    return [row for source in _sources() for row in source.get(name, {}).items()]


@cache
def _sources() -> list[dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    own = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    return own + [library.facts for library in LIBRARIES]
