"""Where a source's port is saved, and whose port a saved file is."""

from pathlib import Path
from typing import NamedTuple

from workbench.convert.store.mirror import is_port
from workbench.jupyter.editor.request import Request

_SUFFIX = "-hip"


class SavedPort(NamedTuple):
    """Paths are as the browser knows them."""

    folder: str
    original: str | None
    """The project's folder, if the port lies where the editor would save it."""
    source: str | None
    """The file's own original."""


def port_beside(source: Path) -> Path:
    return source.with_suffix(".hip" if source.suffix == ".cu" else f".hip{source.suffix}")


def port_folder(root: Path, top: Path) -> Path:
    """Beside the project, or inside it if the server has nothing above it."""
    return (root if root == top else root.parent) / f"{root.name}{_SUFFIX}"


def saved_port(request: Request) -> SavedPort | None:
    """The converted project that holds the request's path, where HIP may end in `.cu`."""
    path, top = request.path, request.root
    for folder in (folder for folder in (path, *path.parents) if folder.is_relative_to(top)):
        if is_port(folder):
            for root in (folder.parent / folder.name.removesuffix(_SUFFIX), top):
                if folder != top and port_folder(root, top) == folder and root.is_dir():
                    source = root / path.relative_to(folder)
                    own = request.name(source) if source.is_file() else None
                    return SavedPort(request.name(folder), request.name(root), own)
            return SavedPort(request.name(folder), None, None)
    return None
