"""Read source files as people save them, and write files atomically."""

import codecs
import json
import math
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from workbench.errors import WorkbenchError

MAX_SOURCE_BYTES = 16 << 20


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
    # Source is mostly English whatever its comments are, so the language says nothing.
    match = from_bytes(
        data,
        cp_isolation=["utf-8", json.detect_encoding(data), "gbk", "latin-1"],
        threshold=math.inf,
        language_threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise WorkbenchError(f"{name} is a binary file, not source text")
    encoding = match.encoding.replace("_", "-")
    if encoding in ("utf-16", "utf-32"):  # These codecs would not keep the order of the bytes.
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    return SourceText(text, encoding, data.removesuffix(text.encode(encoding)))


def write_if_different(path: Path, data: bytes) -> None:
    """So that a file's time says when its content changed."""
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data)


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
