"""What a right port prints differently: its file names, line numbers, addresses and API names."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from workbench.convert import facts
from workbench.convert.names import hip_name
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.toolchain.cache import cache_dir
from workbench.verify.compare.scalars import are_addresses
from workbench.verify.compare.tally import Context
from workbench.verify.compare.tokens import are_similar, tokens

_PATH_CHARACTER = r"[^\s\"'`(\[<=:,;]"
_SOURCE_NAME = rf"{_PATH_CHARACTER}*\.(?:cuh?|hip|[ch]pp|[ch]xx|cc|inl|h)\b"
_LINE_NUMBER = r"(?:(?:[:,]|, | |\s?\(|\W{1,3}(?:at |on )?[Ll]ine\W{1,3})\d+\b(?!\.\d))?"
_VENDOR = re.compile(r"(?<![a-z])(?:cuda|hip|rocm|nvidia|amd|cu|roc|nv)", re.IGNORECASE)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,16}")
_HEXADECIMAL_FORMAT = re.compile(r"%#|0[xX][%\"{]|showbase|:#")
_BUILD_MACRO = re.compile(r"__(?:DATE|TIME|TIMESTAMP)__")
_BUILD_TIME = re.compile(
    r"\b(?:[A-Z][a-z]{2} ){1,2}[ \d]\d (?:\d\d:\d\d:\d\d )?\d{4}\b|\b\d\d:\d\d:\d\d\b"
)
_SMALL_INTEGER = re.compile(r"-?\d{1,3}")
_LEAST_TELLING_VALUE = 100
"""Lower values of enumerators are too like results."""
_MOST_ENUMERATORS = 3
_MACRO_CALL = re.compile(r"\b[A-Z]\w*\s*\(")
_LITERAL = re.compile(r'"((?:[^"\\]|\\.)*)"')
_FORMAT = re.compile(r"%[-+\d.]*[lhz]*[a-z]|\\.|\{[^}]*\}")
_LEAST_TELLING_TEXT = 6
_POINTER_LABEL = re.compile(r"(?:\"|\\[nt]|%[-+\d.]*[lhz]*[a-z])([^\"%\\\n]*)(?=%-?\d*p)")


def take_file_names(line: str, context: Context) -> tuple[str, list[str]]:
    """`line` with one fixed word for each source file or program that it names, and the names."""
    if "." not in line and "/" not in line:
        return line, []
    pattern = _file_name_pattern((*context.original_sources, *context.port_sources))
    return pattern.sub("FILE_NAME", line), pattern.findall(line)


@lru_cache(maxsize=32)
def _file_name_pattern(sources: tuple[Path, ...]) -> re.Pattern[str]:
    # Only in the paths that we know can a space be told from the path's end.
    folders = "|".join(re.escape(f"{path.absolute().parent}/") for path in sources)
    known = "".join(f"{_PATH_CHARACTER}*{re.escape(path.name)}|" for path in sources)
    source = f"(?:{folders})?(?:{known}{_SOURCE_NAME}){_LINE_NUMBER}"
    program = f"{re.escape(str(cache_dir()))}{_PATH_CHARACTER}*"
    return re.compile(f"(?<!{_PATH_CHARACTER})(?:{source}|{program})")


def take_build_times(line: str, context: Context) -> tuple[str, list[str]]:
    """`line` with one fixed word for each value of `__DATE__` or `__TIME__`, and the values."""
    texts = (text for path in context.original_sources for text in _texts(path))
    if (found := _BUILD_TIME.findall(line)) and any(map(_BUILD_MACRO.search, texts)):
        return _BUILD_TIME.sub("BUILD_TIME", line), found
    return line, []


def without_vendor(word: str) -> str:
    return _VENDOR.sub("*", word).lower()


def are_counterparts(original: str, port: str) -> bool:
    """Whether two words name the same thing for the two vendors."""
    if not _VENDOR.search(original):
        return False
    return without_vendor(original) == without_vendor(port) or hip_name(original) == port


def are_same_enumerator(original: str, port: str, context: Context) -> bool:
    """Whether two numbers are the vendors' values for one option, as 0 and 111 are for `OP_N`."""
    if not (_SMALL_INTEGER.fullmatch(original) and _SMALL_INTEGER.fullmatch(port)):
        return False
    return any(
        name in text or member in text
        for name, (member, value, in_cuda) in facts.table("enumerations").items()
        if value >= _LEAST_TELLING_VALUE
        and abs(int(original) - in_cuda) == int(port) - value < _MOST_ENUMERATORS
        for path in context.port_sources
        for text in _texts(path)
    )


def are_pointers(original: str, port: str, before: Sequence[str], context: Context) -> bool:
    """Whether two numbers are addresses, and not results in hexadecimal. `before` precedes them."""
    words = original, port
    if not all(map(_ADDRESS.fullmatch, words)):
        return False
    if all(are_addresses(int(word, 16)) for word in words):
        return True
    text = "\n".join(text for path in context.original_sources for text in _texts(path))
    if text and not _HEXADECIMAL_FORMAT.search(text):
        return True
    labels = (tokens(label) for label in _POINTER_LABEL.findall(text))
    return any(label and list(before[-len(label) :]) == label for label in labels)


def are_same_source_line(line: Sequence[str], index: int, port: str, context: Context) -> bool:
    """Whether the number at `index` of the original's line and the port's are one `__LINE__`."""
    original, printed = line[index], "".join(line)
    if not (original.isdecimal() and port.isdecimal() and len(original + port) < 16):
        return False
    labelled = any(word.lower() in ("line", "ln") for word in line[max(index - 2, 0) : index])
    others = (((one,), (other,)) for one, other in context.host_files)
    for our_files, their_files in ((context.original_sources, context.port_sources), *others):
        for ours in _lines_numbered(int(original), our_files):
            prints_line = "__LINE__" in ours or (labelled and "(" in ours) or _says(ours, printed)
            if prints_line and any(
                are_similar(ours, theirs) for theirs in _lines_numbered(int(port), their_files)
            ):
                return True
    return False


def _says(statement: str, printed: str) -> bool:
    """Whether it gives a part of that line to a macro, as to one that logs."""
    literals = _LITERAL.findall(statement) if _MACRO_CALL.search(statement) else ()
    pieces = ("".join(piece.split()) for one in literals for piece in _FORMAT.split(one))
    text = _VENDOR.sub("gpu", printed)
    return any(len(piece) >= _LEAST_TELLING_TEXT and piece in text for piece in pieces)


def _lines_numbered(number: int, sources: Sequence[Path]) -> list[str]:
    files = (text.split("\n") for path in sources for text in _texts(path))
    return [_VENDOR.sub("gpu", lines[number - 1]) for lines in files if 0 < number <= len(lines)]


def _texts(source: Path) -> list[str]:
    """Those of `source` and of the headers beside it that it includes."""
    try:
        return _read_texts(source, source.stat().st_mtime_ns)
    except (OSError, WorkbenchError):
        return []


@lru_cache(maxsize=1024)
def _read_texts(source: Path, _changed: int) -> list[str]:
    return [file.text for file in find_sources(source, None, Settings(), None).files]
