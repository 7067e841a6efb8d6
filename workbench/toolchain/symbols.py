"""Find the source line of a message that names only a symbol, as linkers and ptxas print them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.toolchain.dialect.text import code_only, in_function

_SYMBOL = re.compile(r"\bsymbol: (.+)|'([^']+)'")
_LENGTH = re.compile(r"[NLK]*(\d+)")


def place_of_symbol(message: str, sources: Sequence[Path]) -> tuple[str, int, int]:
    """Path, line and column. With no match, the start of the last of `sources`."""
    names = [_plain_name(found[1] or found[2]) for found in _SYMBOL.finditer(message)]
    for path, text in _texts(sources):
        code = code_only(text)
        for name in filter(None, names):
            pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
            # The words of inline assembly are in strings.
            found = [match.start() for match in pattern.finditer(code)] or [
                match.start() for match in pattern.finditer(text) if '"' in _line(code, match)
            ]
            if "undefined" in message.lower() or "unresolved" in message.lower():
                # What lacks a definition is at fault where it is used, inside a function.
                found.sort(key=lambda at: not in_function(code, at))
            if found:
                at = found[0]
                return str(path), text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return str(sources[-1]), 1, 1


def _line(code: str, match: re.Match[str]) -> str:
    return code[code.rfind("\n", 0, match.start()) + 1 : match.start()]


def _texts(paths: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    for path in dict.fromkeys(paths):
        try:
            yield path, read_source(path).text
        except WorkbenchError:
            continue  # An object file, or a name that only the linker knows.


def _plain_name(symbol: str) -> str:
    """The unqualified name in a symbol, mangled or not."""
    if not symbol.startswith("_Z"):
        head = re.split(r"[(<]", symbol.replace("(anonymous namespace)", ""))[0]
        return re.split(r"::| ", head.strip())[-1].removeprefix("__device_stub__")
    name, at = "", 2
    while length := _LENGTH.match(symbol, at):
        at = length.end() + int(length[1])
        name = symbol[length.end() : at]
        if not symbol.startswith("_ZN"):
            break
    return name
