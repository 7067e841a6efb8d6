"""Keep the files of an output folder up to date, and keep what was edited in them by hand."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from workbench.convert.store import migration
from workbench.convert.store.records import FOLDER, Record, Records, digest, read_record
from workbench.convert.store.tracking import CONFLICT_START, likeness, merged, plain
from workbench.errors import WorkbenchError
from workbench.files import MAX_SOURCE_BYTES, SourceText, decode_source, write_atomically
from workbench.findings import Finding, Severity

_RENAMED = 0.6
"""How much of a vanished file a new one must have, to be taken for it under a new name."""


class Update(NamedTuple):
    """What becomes of one file."""

    name: str
    outcome: str
    """With no `content`, it says why the file cannot be updated."""
    content: bytes | None = None
    record: Mapping[str, Any] = {}
    conflicts: Sequence[int] = ()
    """The lines of `content` where one starts."""


def is_port(folder: Path) -> bool:
    """Whether a whole project was converted into `folder`."""
    marks = (folder / FOLDER / name for name in ("port", *migration.PROJECT_FILES))
    return any(map(os.path.exists, marks))


def conflicts_in(text: str) -> list[int]:
    found = re.finditer(f"^{CONFLICT_START}", text := plain(text), re.MULTILINE)
    return [text.count("\n", 0, marker.start()) + 1 for marker in found]


@contextmanager
def mirror_of(
    folder: Path, *, overwrite: bool = False, project: Collection[str] | None = None
) -> Iterator["Mirror"]:
    """`project` names all files of a whole project. Its other files go, unless they are edited."""
    records = Records(folder, "ports")
    with records.locked():
        migration.migrate_ports(folder, records)
        mirror = Mirror(folder, overwrite, project)
        if project is not None:
            write_atomically(folder / FOLDER / "port", b"")
        yield mirror
        mirror.remove_the_rest()


class Mirror:
    def __init__(self, folder: Path, overwrite: bool, project: Collection[str] | None) -> None:
        self._folder, self._overwrite, self._in_project = folder, overwrite, project is not None
        self._records = Records(folder, "ports")
        self._rest = {
            record["name"]: record
            for record in (() if project is None else self._records.readable())
            if record.get("in_project") and record["name"] not in (project or ())
        }
        self.findings: list[Finding] = []
        self.counts = Counter[str]()

    def plan(self, name: str, data: bytes) -> Update:
        path, new = self._folder / name, _text(data)
        record: Record = {"digest": digest(data), "in_project": self._in_project}
        record |= {"base": new.text} if new else {}
        old = self._record(name)
        is_replaced = path.is_symlink() and str(old.get("digest")).startswith("->")
        present = None if is_replaced or not path.exists() else path.read_bytes()
        if present == data:
            return Update(name, "unchanged", data, record)
        is_ours = not (present or old) or digest(present or b"") == old.get("digest")
        if present is None or is_ours or self._overwrite:
            return Update(name, "written", data, record)
        edited = _text(present)
        conflicts = conflicts_in(edited.text) if edited else []
        if record["digest"] == old.get("digest"):
            return Update(name, "kept as edited", present, record, conflicts)
        if conflicts:
            return Update(name, "has a conflict to settle, and its source changed again")
        if new and edited and "base" in old:
            text = merged(old["base"], edited.text, new.text)
            with suppress(UnicodeEncodeError):
                newline = "\r\n" if "\r\n" in edited.text else "\n"
                content = edited.encode(text.replace("\n", newline))
                return Update(name, "merged", content, record, conflicts_in(text))
        return Update(name, "was edited, and cannot be merged" if old else "already exists")

    def put(self, name: str, data: bytes, mode: int | None = None) -> None:
        if not self._holds(name):
            self._report(name, "error", "a link leads out of the output folder; nothing is written")
            return
        self._follow_rename(name, data)
        if self._overwrite and (self._folder / name).is_symlink():
            (self._folder / name).unlink()
        self.make(self.plan(name, data), mode)

    def make(self, update: Update, mode: int | None = None) -> None:
        """Wherever this is cut short, the record that counts is that of the file on disk."""
        name, outcome, content, record, conflicts = update
        path = self._folder / name
        if content is None:
            self._report(name, "error", f"this file {outcome}, so it stays; --force replaces it")
            return
        if outcome in ("written", "merged"):
            old = self._record(name)
            if str(old.get("digest")).startswith("->") and path.is_symlink():
                path.unlink()
            pending = {"next": {**record, "written": digest(content)}}
            self._records.put(name, old | pending if path.exists() else record)
            write_atomically(path, content, mode if outcome == "written" else None)
        elif outcome == "unchanged" and mode is not None and path.stat().st_mode & 0o7777 != mode:
            path.chmod(mode)
        self._records.put(name, record)
        self.counts[outcome] += 1
        for line in conflicts:
            message = (
                "conflict: a hand edit and a change in the source touch the same lines. Both are "
                "here, between <<<<<<< and >>>>>>>; keep what is right and delete the markers"
            )
            self._report(name, "error", message, line)

    def link(self, name: str, target: str) -> None:
        path = self._folder / name
        if _identity(path) != f"->{target}":
            if not self._overwrite and is_edited(self._folder, name):
                self._report(name, "error", "this is in the way of a link; --force replaces it")
                return
            path.unlink(missing_ok=True)
            path.symlink_to(target)
        self._records.put(name, {"digest": f"->{target}", "in_project": True})

    def remove_the_rest(self) -> None:
        """An edited file keeps its record too, since its source may come back."""
        for name in filter(self._holds, self._rest):
            if is_edited(self._folder, name):
                self._report(name, "warning", "its source is gone, but it was edited, so it stays")
                continue
            if os.path.lexists(self._folder / name):
                (self._folder / name).unlink()
                self.counts["removed"] += 1
            self._records.remove(name)

    def _follow_rename(self, name: str, data: bytes) -> None:
        """A new file takes the hand edits of the one that it was renamed from."""
        path = self._folder / name
        if not self._rest or os.path.lexists(path) or not (new := _text(data)):
            return
        edited = (one for one in self._rest if self._holds(one) and is_edited(self._folder, one))
        scores = {one: likeness(self._rest[one].get("base", ""), new.text) for one in edited}
        if scores and scores[old := max(scores, key=scores.__getitem__)] >= _RENAMED:
            self._records.put(name, self._rest.pop(old))
            path.parent.mkdir(parents=True, exist_ok=True)
            (self._folder / old).rename(path)
            self._records.remove(old)
            self._report(name, "note", f"it has taken over the hand edits of {old}, which is gone")

    def _record(self, name: str) -> Record:
        return written_record(self._folder, name)

    def _holds(self, name: str) -> bool:
        return (self._folder / name).parent.resolve().is_relative_to(self._folder.resolve())

    def _report(self, name: str, severity: Severity, message: str, line: int = 1) -> None:
        self.findings.append(Finding(str(self._folder / name), line, 1, "merge", severity, message))


def written_record(folder: Path, name: str) -> Record:
    """What was last generated for a file. A record that is damaged vouches for nothing."""
    with suppress(WorkbenchError):
        record = read_record(Records(folder, "ports").path(name))
        pending = record.pop("next", None)
        return pending if pending and pending.pop("written") == _identity(folder / name) else record
    return {}


def is_edited(folder: Path, name: str) -> bool:
    return _identity(folder / name) not in (None, written_record(folder, name).get("digest"))


def move_port(old: Path, new: Path) -> None:
    """A port that we wrote keeps its hand edits under its source's new name."""
    if (record := written_record(old.parent, old.name)) and old.exists() and not new.exists():
        Records(new.parent, "ports").put(new.name, record)
        old.rename(new)
        Records(old.parent, "ports").remove(old.name)


def _text(data: bytes) -> SourceText | None:
    with suppress(WorkbenchError):
        return decode_source(data, "") if len(data) <= MAX_SOURCE_BYTES else None
    return None


def _identity(path: Path) -> str | None:
    if path.is_symlink():
        return f"->{path.readlink()}"
    return digest(path.read_bytes()) if path.is_file() else "folder" if path.exists() else None
