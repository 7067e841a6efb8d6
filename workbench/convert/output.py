"""Write a conversion, without touching its inputs or anything that was edited by hand."""

import hashlib
import json
import os
import posixpath
import re
from pathlib import Path

from workbench.convert.model import Conversion, ConvertedFile
from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.libraries.support import relative_name

RECORD_NAME = ".workbench-outputs.json"
_RECORD_VERSION = 1
_QUOTED_INCLUDE = re.compile(r'(#[ \t]*include[ \t]*")([^"\r\n]+)(?=")')


class WouldOverwrite(WorkbenchError):
    """Writing would replace a file that someone made or edited."""

    def __init__(self, path: Path, history: str) -> None:
        super().__init__(
            f"{path} {history}, so nothing was written; "
            "choose another output, or replace it with --force"
        )
        self.path = path


def write_conversion(
    conversion: Conversion, output: Path | str, *, overwrite: bool = False, protect: bool = True
) -> dict[Path, ConvertedFile]:
    """Write the main file to `output`, and the headers that it needs beside it.

    A header whose place is taken by an input becomes `NAME.hip.h`. Files that differ from what was
    last written to them are replaced only with `overwrite`. A scratch folder needs no `protect`,
    and then gets no record of what was written. Returns where each file went.
    """
    output = Path(output)
    if output.is_dir():
        output /= conversion.main.name
    if any(_is_same(output, Path(file.path)) for file in conversion.files):
        raise WorkbenchError(f"the output {output} is an input; choose another name")
    if output.exists() and not output.is_file():
        write_atomically(output, conversion.main.encode())  # A device has no folder to write in.
        return {output: conversion.main}
    folder, names = output.parent, _place(conversion, output)
    contents = {name: text.encode() for name, text in conversion.support_headers.items()}
    for file in reversed(conversion.files):
        if not _is_same(folder / names[file.name], Path(file.path)):
            contents[names[file.name]] = file.encode(_relink(file, names))
    write_files(folder, contents, overwrite=overwrite, protect=protect)
    return {folder / names[file.name]: file for file in conversion.files}


def write_files(
    folder: Path, contents: dict[str, bytes], *, overwrite: bool = False, protect: bool = True
) -> None:
    """Write all of these, by relative name, or none if one would replace somebody's work."""
    present = {name: _digest_of(folder / name) for name in contents}
    changed = {name: data for name, data in contents.items() if present[name] != _digest(data)}
    record = _read_record(folder) if protect else {}
    if protect and not overwrite:
        _refuse_hand_edits(folder, {name: present[name] for name in changed}, record)
    if protect:
        # Our earlier version stays on record, so a run that is cut short can be repeated.
        updated = record | {
            name: sorted(
                {
                    _digest(data),
                    *(known for known in record.get(name, ()) if known == present[name]),
                }
            )
            for name, data in contents.items()
        }
        if updated != record:
            stored = {"version": _RECORD_VERSION, "files": updated}
            write_atomically(folder / RECORD_NAME, json.dumps(stored, indent=1).encode())
    for name, data in changed.items():
        write_atomically(folder / name, data)


def _refuse_hand_edits(
    folder: Path, present: dict[str, str | None], record: dict[str, list[str]]
) -> None:
    for name, digest in present.items():
        if digest not in (None, _digest(b""), *record.get(name, ())):
            history = "was edited after it was written" if name in record else "already exists"
            raise WouldOverwrite(folder / name, history)


def _place(conversion: Conversion, output: Path) -> dict[str, str]:
    """The name that each file is written under."""
    inputs = {_identity(Path(file.path)) for file in conversion.files} - {None}
    names = {file.name: file.name for file in conversion.files} | {
        conversion.main.name: output.name
    }

    def is_free(file: ConvertedFile) -> bool:
        path = output.parent / names[file.name]
        if _is_same(path, Path(file.path)):
            return _relink(file, names) == file.source
        return _identity(path) not in inputs and names[file.name] != output.name

    while taken := [file for file in conversion.files[1:] if not is_free(file)]:
        for file in taken:
            stem, suffix = posixpath.splitext(names[file.name])
            while f"{stem}.hip{suffix}" in names.values():
                stem += ".hip"
            names[file.name] = f"{stem}.hip{suffix}"
    return names


def _relink(file: ConvertedFile, names: dict[str, str]) -> str:
    """The converted text, with its includes following the files that were renamed."""

    def follow(include: re.Match[str]) -> str:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(file.name), include[2]))
        is_renamed = names.get(name, name) != name
        return include[1] + (relative_name(names[name], file.name) if is_renamed else include[2])

    return _QUOTED_INCLUDE.sub(follow, file.converted)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(os.path.realpath(path))  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_same(first: Path, second: Path) -> bool:
    return _identity(first) is not None and _identity(first) == _identity(second)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _digest_of(path: Path) -> str | None:
    try:
        return _digest(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise WorkbenchError(f"cannot write {path}: {error.strerror}") from None


def _read_record(folder: Path) -> dict[str, list[str]]:
    """A record that is damaged, or of another version, vouches for nothing."""
    try:
        stored = json.loads((folder / RECORD_NAME).read_bytes())
        files = stored["files"] if stored["version"] == _RECORD_VERSION else {}
        return {name: list(digests) for name, digests in files.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
