"""What one build of a folder tells the next. Losing it costs only time."""

import contextlib
import json
import time
from collections.abc import Iterable
from pathlib import Path

from workbench.files import write_if_different

_VERSION = 1
_CLOCK_SLACK_NS = 50_000_000


class Memory:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "workbench-build.json"
        self._stamps: dict[str, list[int]] = {}
        self._ended = 0
        self.relocatable: set[str] = set()
        """The files whose device symbols crossed, by name."""
        self.fallbacks: dict[str, list[str]] = {}
        """The short cuts that failed for a text, by its digest."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._path.read_bytes())
            if stored["version"] == _VERSION:
                self._stamps, self._ended = dict(stored["stamps"]), int(stored["ended"])
                self.relocatable = set(stored["relocatable"])
                self.fallbacks = dict(stored["fallbacks"])

    def ages(self, files: Iterable[Path]) -> list[int]:
        """For each file, when it last changed in a way that Ninja cannot see.

        Ninja looks only for later times. A file that is moved or copied into place keeps its own.
        """
        ages = []
        for path in files:
            status = path.stat()
            stamp = [status.st_mtime_ns, status.st_ctime_ns, status.st_size]
            *known, age = self._stamps.get(str(path), [*stamp, 0])
            if known != stamp and status.st_mtime_ns <= self._ended + _CLOCK_SLACK_NS:
                age = status.st_ctime_ns
            self._stamps[str(path)] = [*stamp, age]
            ages.append(age)
        return ages

    def save(self) -> None:
        stored = {
            "version": _VERSION,
            "ended": time.time_ns(),
            "stamps": self._stamps,
            "relocatable": sorted(self.relocatable),
            "fallbacks": self.fallbacks,
        }
        write_if_different(self._path, json.dumps(stored).encode())
