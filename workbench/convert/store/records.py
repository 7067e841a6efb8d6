"""The store on disk: in a folder's `.workbench/`, one JSON record for each file."""

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from filelock import FileLock

from workbench.errors import WorkbenchError
from workbench.files import write_if_different

FOLDER = ".workbench"
VERSION = 2

Record = dict[str, Any]
"""It has the file's `name`, and its `base` text unless the file is binary."""

_LONGEST_NAME = 120
_PACKED = {"base", "in_place"}
"""Whole texts are packed, so that a search through the folder finds no second copy."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Records:
    """Those of a folder's sources, or those of the ports that were written into it."""

    def __init__(self, folder: Path, kind: Literal["sources", "ports"]) -> None:
        self._folder = folder / FOLDER / kind

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self._folder.with_name("lock"))
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except OSError as error:
            raise WorkbenchError(
                f"cannot write in {self._folder.parents[1]}: {error.strerror}"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def path(self, name: str) -> Path:
        flat = quote(os.fsencode(name), safe="")
        if len(flat) > _LONGEST_NAME:
            flat = f"{flat[:_LONGEST_NAME]}-{digest(flat.encode())}"
        return self._folder / f"{flat}.json"

    def paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"))

    def readable(self) -> Iterator[Record]:
        for path in self.paths():
            with suppress(WorkbenchError):
                yield read_record(path)

    def put(self, name: str, record: Mapping[str, Any]) -> None:
        stored = {"version": VERSION, **record, "name": name}
        for key in record.keys() & _PACKED:
            stored[key] = base64.b64encode(zlib.compress(record[key].encode(), 1)).decode()
        write_if_different(self.path(name), f"{json.dumps(stored, indent=1)}\n".encode())

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)


def read_record(path: Path) -> Record:
    with reading(path):
        record = read_json(path, VERSION)
        for key in record.keys() & _PACKED:
            record[key] = zlib.decompress(base64.b64decode(record[key])).decode()
        return record | {"name": str(record["name"])}


def read_json(path: Path, version: int) -> Record:
    record: Record = json.loads(path.read_bytes())
    if record["version"] != version:
        raise ValueError(f"it has version {record['version']!r}; this workbench reads {version}")
    return record


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, LookupError, RecursionError, zlib.error) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise WorkbenchError(f"cannot use {path}: {reason}; mend or delete it") from None
