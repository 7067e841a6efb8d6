"""Keep an output folder up to date, and keep what was edited there by hand.

`.workbench/` in the output records what was last generated for each file. That is the base of a
three-way merge when both the source and the port have changed.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import zlib
from collections import Counter
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock

from workbench.errors import WorkbenchError
from workbench.files import MAX_SOURCE_BYTES, write_atomically, write_if_different
from workbench.findings import Finding, Severity
from workbench.toolchain.process import run_process

RECORD = Path(".workbench/project.json")

_VERSION = 1
_OURS, _BASE, _THEIRS = "edited by hand", "converted before", "converted now"
_CONFLICT = re.compile(f"^<{{7}} {_OURS}".encode(), re.MULTILINE)
_MOST_CONFLICTS = 127


class Mirror:
    """A context manager. What is not put again is removed at the end, unless it was edited."""

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._own = folder / RECORD.parent
        self._known: dict[str, str] = {}
        self._wanted: set[str] = set()
        self.findings: list[Finding] = []
        self.counts = Counter[str]()

    def __enter__(self) -> Self:
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self._own / "lock")
            self._lock.acquire()
        except OSError as error:
            raise WorkbenchError(f"cannot write in {self._folder}: {error.strerror}") from None
        # A record that is damaged, or of another version, vouches for nothing.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads((self._folder / RECORD).read_bytes())
            if record["version"] == _VERSION:
                self._known = dict(record["files"])
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._remove_unwanted()
            record = {"version": _VERSION, "files": self._known}
            text = json.dumps(record, indent=1, sort_keys=True)
            write_if_different(self._folder / RECORD, text.encode())
            used = set(self._known.values())
            for base in (base for base in self._own.glob("base/*") if base.name not in used):
                base.unlink()
        finally:
            self._lock.release()

    def keep(self, name: str) -> None:
        """Leave the file as it is: its source could not be read this time."""
        self._wanted.add(name)

    def put(self, name: str, data: bytes, mode: int | None = None) -> None:
        self._wanted.add(name)
        path, new, old = self._folder / name, _digest(data), self._known.get(name)
        if not path.parent.resolve().is_relative_to(self._folder.resolve()):
            self._report(name, "error", "a link leads out of the output folder; nothing is written")
            return
        if path.is_symlink() and (self._overwrite or (old or "").startswith("->")):
            path.unlink()
        present = path.read_bytes() if path.exists() else None
        if present == data:
            outcome = "unchanged"
        elif present is None or self._overwrite or _digest(present) == old:
            outcome = "written"
            write_atomically(path, data, mode)
        elif new == old:
            outcome = "kept as edited"
        elif self._merge(name, present, data):
            outcome = "merged"
        else:
            return
        if mode is not None and path.stat().st_mode & 0o7777 != mode and present == data:
            path.chmod(mode)
        if outcome in ("merged", "kept as edited"):
            self._report_conflicts(name)
        if new != old and len(data) <= MAX_SOURCE_BYTES and b"\0" not in data:
            write_atomically(self._own / "base" / new, zlib.compress(data, 1))
        self._known[name] = new
        self.counts[outcome] += 1

    def link(self, name: str, target: str) -> None:
        self._wanted.add(name)
        path = self._folder / name
        if _identity(path) != f"->{target}":
            if os.path.lexists(path) and not self._overwrite and not self._is_untouched(name):
                self._report(name, "error", "this is in the way of a link; --force replaces it")
                return
            path.unlink(missing_ok=True)
            path.symlink_to(target)
        self._known[name] = f"->{target}"

    def _is_untouched(self, name: str) -> bool:
        return _identity(self._folder / name) == self._known.get(name)

    def _merge(self, name: str, present: bytes, data: bytes) -> bool:
        try:
            base = zlib.decompress((self._own / "base" / self._known[name]).read_bytes())
        except (KeyError, OSError, zlib.error):
            problem = (
                "was edited, and cannot be merged" if name in self._known else "already exists"
            )
            self._report(name, "error", f"this file {problem}, so it stays; --force replaces it")
            return False
        merged = None if _CONFLICT.search(present) else _merged(present, base, data)
        if merged is None:
            reason = "its source has changed, but it cannot be merged now (is git installed?)"
            if _CONFLICT.search(present):
                reason = "its source has changed again; settle the conflict, then convert again"
            self._report(name, "error", reason)
            return False
        write_atomically(self._folder / name, merged)
        return True

    def _report_conflicts(self, name: str) -> None:
        data = (self._folder / name).read_bytes()
        for marker in _CONFLICT.finditer(data):
            message = (
                "conflict: a hand edit and a change in the source touch the same lines. Both are "
                "here, between <<<<<<< and >>>>>>>; keep what is right and delete the markers"
            )
            self._report(name, "error", message, data.count(b"\n", 0, marker.start()) + 1)

    def _remove_unwanted(self) -> None:
        for name in sorted(self._known.keys() - self._wanted):
            path = self._folder / name
            if not path.parent.resolve().is_relative_to(self._folder.resolve()):
                continue
            if self._is_untouched(name):
                path.unlink()
                self.counts["removed"] += 1
            elif os.path.lexists(path):
                self._report(name, "warning", "its source is gone, but it was edited, so it stays")
            del self._known[name]

    def _report(self, name: str, severity: Severity, message: str, line: int = 1) -> None:
        self.findings.append(Finding(str(self._folder / name), line, 1, "merge", severity, message))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _identity(path: Path) -> str | None:
    if path.is_symlink():
        return f"->{path.readlink()}"
    return _digest(path.read_bytes()) if path.is_file() else None


def _merged(ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    if not shutil.which("git"):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        for label, data in ((_OURS, ours), (_BASE, base), (_THEIRS, theirs)):
            Path(scratch, label).write_bytes(data)
        command = ["git", "merge-file", _OURS, _BASE, _THEIRS]
        conflicts = run_process(command, timeout=60, cwd=Path(scratch)).status
        return Path(scratch, _OURS).read_bytes() if 0 <= conflicts <= _MOST_CONFLICTS else None
