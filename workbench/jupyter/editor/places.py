"""Where a source's port is saved, and whose port a saved file is."""

import os
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.jupyter.editor.request import Request
from workbench.project.mirror import RECORD

_SUFFIX = "-hip"


class SavedPort(NamedTuple):
    """Paths are as the browser knows them."""

    folder: str
    source: str | None
    """The file's original, if the editor saved this port."""


def port_beside(source: Path) -> Path:
    return source.with_suffix(".hip" if source.suffix == ".cu" else f".hip{source.suffix}")


def port_folder(root: Path, top: Path) -> Path:
    """Beside the project, or inside it if the server has nothing above it."""
    return (root if root == top else root.parent) / f"{root.name}{_SUFFIX}"


def saved_port(request: Request) -> SavedPort | None:
    """The converted project that holds the request's file, which may be HIP and end in `.cu`."""
    path, top = request.path, request.root
    for folder in (folder for folder in path.parents if folder.is_relative_to(top)):
        if (folder / RECORD).exists():
            roots = (folder.parent / folder.name.removesuffix(_SUFFIX), top)
            own = (root for root in roots if folder != top and port_folder(root, top) == folder)
            sources = (root / path.relative_to(folder) for root in own)
            source = next(filter(os.path.isfile, sources), None)
            return SavedPort(request.name(folder), request.name(source) if source else None)
    return None


def require_original(request: Request, button: str) -> None:
    if port := saved_port(request):
        source = port.source or "its CUDA original"
        raise WorkbenchError(f"{port.folder}/ is a port already: open {source}, and press {button}")
