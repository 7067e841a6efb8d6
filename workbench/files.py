"""Read source files as people save them, and write files atomically."""

import codecs
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError

MAX_SOURCE_BYTES = 16 << 20

_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class SourceText:
    """A file's text, with its line ends as they are, and the form to write it back in."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text` in this file's form."""
        return self.bom + text.encode(self.encoding)


def read_source(path: Path) -> SourceText:
    try:
        if path.is_dir():
            raise WorkbenchError(f"{path} is a folder, not a source file")
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_SOURCE_BYTES:
        raise WorkbenchError(f"{path} is over the limit of {MAX_SOURCE_BYTES >> 20} MiB a file")
    return decode_source(data, str(path))


def decode_source(data: bytes, name: str) -> SourceText:
    """Decode so that encoding gives the same bytes back."""
    marked = [(bom, encoding) for bom, encoding in _BYTE_ORDER_MARKS if data.startswith(bom)]
    for bom, encoding in marked[:1] or [(b"", encoding) for encoding in _likely_encodings(data)]:
        try:
            source = SourceText(data[len(bom) :].decode(encoding), encoding, bom)
        except UnicodeDecodeError:
            continue
        if _looks_like_text(source.text) and source.encode(source.text) == data:
            return source
    raise WorkbenchError(f"{name} is a binary file, not source text")


def _looks_like_text(text: str) -> bool:
    return "\0" not in text and len(_CONTROL_CHARACTER.findall(text)) * 25 <= len(text)


def _likely_encodings(data: bytes) -> list[str]:
    if b"\0" not in data:
        # GBK goes before Latin-1, which accepts anything: its second bytes can be backslashes.
        return ["utf-8", "gbk", "latin-1"]
    # Source text is mostly ASCII, so UTF-16 has zeros in most high bytes and few low ones.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) * 4 < len(data) or min(even, odd) * 50 > len(data):
        return []
    return ["utf-16-le" if odd > even else "utf-16-be"]


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace `path` whole or not at all. With no `mode`, an existing file keeps its own."""
    try:
        destination = Path(os.path.realpath(path))
        if destination.exists() and not destination.is_file() and not destination.is_dir():
            destination.write_bytes(data)  # A device or a pipe must not be replaced.
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        if mode is None and destination.is_file():
            mode = destination.stat().st_mode & 0o7777
        temporary = destination.with_name(f".{secrets.token_hex(6)}.tmp")
        try:
            temporary.write_bytes(data)
            if mode is not None:
                temporary.chmod(mode)
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise WorkbenchError(f"cannot write {path}: {error.strerror}") from None
