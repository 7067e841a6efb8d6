"""One request from the editor, checked."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from workbench.errors import WorkbenchError
from workbench.progress import Step

T = TypeVar("T")


class Refusal(WorkbenchError):
    """An error with an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def changed_on_disk(name: str) -> Refusal:
    return Refusal(409, f"{name} has changes that this editor did not make. Overwrite them?")


@dataclass(frozen=True)
class Request:
    body: Mapping[str, Any]
    root: Path
    allow_hidden: bool
    send: Callable[[dict[str, Any]], None]
    """Streams an `Output` of the extension's protocol to the browser."""

    @property
    def path(self) -> Path:
        name = field(self.body, "path", str)
        parts = Path(name.lstrip("/")).parts
        if "\0" in name or ".." in parts:
            raise Refusal(404, f"{name!r} is not a path inside the server's root")
        if not self.allow_hidden and any(part.startswith(".") for part in parts):
            raise Refusal(404, f"{name} is hidden")
        return self.inside(self.root.joinpath(*parts))

    def write(self, stream: str, text: str) -> None:
        self.send({"stream": stream, "text": text})

    def tell(self, progress: str) -> None:
        share = {"share": progress.done / progress.total} if isinstance(progress, Step) else {}
        self.send({"stream": "status", "text": f"{progress}\n", **share})

    def name(self, path: Path) -> str:
        """As the browser knows it."""
        return os.path.relpath(path, self.root)

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.root))

    def inside(self, path: Path) -> Path:
        """`path`, unless it or a link on the way leads out of the server's root."""
        if not self.holds(path):
            raise Refusal(404, f"{path.name} lies outside the server's root")
        return path


def field(data: Mapping[str, Any], name: str, kind: type[T]) -> T:
    value = data.get(name)
    if not isinstance(value, kind):
        raise WorkbenchError(f"the request's '{name}' must be of type {kind.__name__}")
    return value
