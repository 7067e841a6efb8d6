"""The support headers that ship with a port."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

INCLUDE_DIR = Path(__file__).parent / "include"
FOLDER = "cuda_compat"

_NAME = re.compile(rf"(?:\.\./)*({FOLDER}/[\w/]+\.h(?:pp)?)")
_QUOTED_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', re.MULTILINE)


def support_name(spelling: str) -> str | None:
    """`cuda_compat/NAME.h`, if an include that is spelled so means one of ours."""
    found = _NAME.fullmatch(spelling)
    return found[1] if found and (INCLUDE_DIR / found[1]).is_file() else None


def support_headers(names: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of those that they include."""
    found: dict[str, str] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in found:
            found[name], included = _read(name)
            pending += included
    return dict(sorted(found.items()))


@cache
def _read(name: str) -> tuple[str, list[str]]:
    text = (INCLUDE_DIR / name).read_text(encoding="utf-8")
    folder = posixpath.dirname(name)
    paths = (posixpath.normpath(f"{folder}/{found}") for found in _QUOTED_INCLUDE.findall(text))
    return text, [path for path in paths if support_name(path)]


def relative_name(name: str, includer: str) -> str:
    """How the output file `includer` spells the output file `name`."""
    return posixpath.relpath(f"/{name}", posixpath.dirname(f"/{includer}"))
