"""Tell whether the files that a verdict rests on are still as they were."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from workbench.convert.store.sources import stored_files
from workbench.jupyter.editor.request import Request, field
from workbench.project.walk import walk
from workbench.settings_file import find_settings_file
from workbench.toolchain.cache import digest


def stamped(request: Request, paths: Iterable[Path]) -> dict[str, Any]:
    """Take it before the work starts. A folder stands for all of the project in it."""
    names = list(dict.fromkeys(map(request.name, paths)))
    return {"inputs": names, "stamp": _stamp(request, names)}


def stamps(request: Request) -> list[str]:
    """Today's stamp for each of several lists of inputs."""
    request.inside(request.path)
    return [_stamp(request, names) for names in field(request.body, "inputs", list)]


def _stamp(request: Request, names: list[str]) -> str:
    paths = [Path(os.path.normpath(request.root / name)) for name in names]
    files = [file for path in paths for file in _files(request, path)]
    settings = {find_settings_file(path) for path in paths[:1]}
    stored = [record for file in files for record in stored_files(file)]
    return digest([_state(file) for file in (*files, *stored, *filter(None, settings))])


def _files(request: Request, path: Path) -> Iterator[Path]:
    if path.is_dir() and request.holds(path):
        yield from (path / name for name in walk(path).files)
    else:
        yield path


def _state(path: Path) -> tuple[str, int, int]:
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path), status.st_mtime_ns, status.st_size
