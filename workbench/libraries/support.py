"""The support headers that ship with a port."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from workbench.includes import follow_includes, include_spellings

INCLUDE_DIR = Path(__file__).parent / "include"
FOLDER = "cuda_compat"

_NAME = re.compile(rf"(?:\.\./)*({FOLDER}/[\w/]+\.h(?:pp)?)")


def support_name(spelling: str) -> str | None:
    """`cuda_compat/NAME.h`, if an include that is spelled so means one of ours."""
    found = _NAME.fullmatch(spelling)
    return found[1] if found and (INCLUDE_DIR / found[1]).is_file() else None


def support_headers(names: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of those that they include."""
    reached = {found for name in names for found in _with_includes(name)}
    return {name: _text(name) for name in sorted(reached)}


@cache
def _text(name: str) -> str:
    return (INCLUDE_DIR / name).read_text(encoding="utf-8")


@cache
def _with_includes(name: str) -> list[str]:
    def find(spelling: str, includer: str) -> str | None:
        path = posixpath.join(posixpath.dirname(includer), spelling[1:-1])
        return support_name(posixpath.normpath(path)) if spelling[0] == '"' else None

    return follow_includes(name, lambda header: include_spellings(_text(header)), find)


def relative_name(name: str, includer: str) -> str:
    """How the output file `includer` spells the output file `name`."""
    return posixpath.relpath(f"/{name}", posixpath.dirname(f"/{includer}"))
