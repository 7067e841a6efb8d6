"""Write a conversion, without touching its inputs or anything that was edited by hand."""

import os
import posixpath
import re
from pathlib import Path

from workbench.convert.model import Conversion, ConvertedFile
from workbench.convert.store.mirror import mirror_of
from workbench.convert.store.tracking import likeness
from workbench.errors import WorkbenchError
from workbench.files import write_atomically, write_if_different
from workbench.libraries.support import relative_name

_QUOTED_INCLUDE = re.compile(r'(#[ \t]*include[ \t]*")([^"\r\n]+)(?=")')


class WouldOverwrite(WorkbenchError):
    """Writing would replace a file that someone made or edited."""

    def __init__(self, path: Path, history: str) -> None:
        advice = "choose another output, or replace it with --force"
        super().__init__(f"{path} {history}, so nothing was written; {advice}")
        self.path = path


def write_conversion(
    conversion: Conversion, output: Path | str, *, overwrite: bool = False, protect: bool = True
) -> dict[Path, ConvertedFile]:
    """Write the main file to `output`, and the headers that it needs beside it.

    A header whose place is taken by an input becomes `NAME.hip.h`. Hand edits in the files
    are merged, or with `overwrite` given up. A scratch folder needs no `protect`,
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
    folder, names = output.parent, output_names(conversion, output)
    contents = {name: text.encode() for name, text in conversion.support_headers.items()}
    for file in reversed(conversion.files):
        if not _is_same(folder / names[file.name], Path(file.path)):
            contents[names[file.name]] = file.encode(relinked(file, names))
    write_files(folder, contents, overwrite=overwrite, protect=protect)
    return {folder / names[file.name]: file for file in conversion.files}


def write_files(
    folder: Path, contents: dict[str, bytes], *, overwrite: bool = False, protect: bool = True
) -> None:
    """Write all of these, by relative name, or none if one clashes with somebody's work."""
    if not protect:
        for name, data in contents.items():
            write_if_different(folder / name, data)
        return
    with mirror_of(folder, overwrite=overwrite) as mirror:
        try:
            updates = [mirror.plan(name, data) for name, data in contents.items()]
        except OSError as error:
            raise WorkbenchError(f"cannot write {error.filename}: {error.strerror}") from None
        for name, outcome, content, _, conflicts in updates:
            if content is None:
                raise WouldOverwrite(folder / name, outcome)
            if conflicts:
                where = f"at line {conflicts[0]}, where its source has changed too"
                raise WouldOverwrite(folder / name, f"was edited {where}")
            texts = (data.decode("latin-1") for data in (content, contents[name]))
            if content != contents[name] and not likeness(*texts):
                raise WouldOverwrite(folder / name, "was edited until nothing of the port was left")
        for update in updates:
            mirror.make(update)


def output_names(conversion: Conversion, output: Path) -> dict[str, str]:
    """The name that each file is written under."""
    inputs = {_identity(Path(file.path)) for file in conversion.files} - {None}
    names = {file.name: file.name for file in conversion.files}
    names[conversion.main.name] = output.name

    def is_free(file: ConvertedFile) -> bool:
        path = output.parent / names[file.name]
        if _is_same(path, Path(file.path)):
            return relinked(file, names) == file.source
        return _identity(path) not in inputs and names[file.name] != output.name

    while taken := [file for file in conversion.files[1:] if not is_free(file)]:
        for file in taken:
            stem, suffix = posixpath.splitext(names[file.name])
            while f"{stem}.hip{suffix}" in names.values():
                stem += ".hip"
            names[file.name] = f"{stem}.hip{suffix}"
    return names


def relinked(file: ConvertedFile, names: dict[str, str]) -> str:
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
