"""Run a program on a private view of the files, and learn what it changed there.

The work is done by `native/private_files`, on the machine that runs the program.
"""

import contextlib
import errno
import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.native_code import native_program
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.toolchain.launcher import run_folder

_LARGEST_KEPT_BYTES = 256 << 20
_OPAQUE = "user.overlay.opaque"
_IN_MEMORY = Path("/dev/shm")
_LEAST_ROOM_BYTES = 8 << 30
_NOT_RESULTS = re.compile(r"/\.nv/|/\.cache/comgr/|/__KMP_REGISTERED_LIB_")
"""What drivers and OpenMP keep for themselves."""


@dataclass(frozen=True)
class Changes:
    """Paths are relative to the working folder, if they lie there."""

    written: dict[str, bytes]
    removed: frozenset[str]
    is_guarded: bool
    """False if only the working folder was private, so that absolute paths reached real files."""


@dataclass(frozen=True)
class PrivateFiles:
    scratch: Path
    cwd: Path

    def command(self, program: Sequence[str | Path], keep: Sequence[Path] = ()) -> list[str | Path]:
        """Runs `program`, once, when started in `cwd`. Its writes within `keep` are real."""
        return [native_program("private_files"), self.scratch, *keep, "--", *program]

    def with_real_paths(self, output: str) -> str:
        """A program that runs in a copy of its working folder prints the copy's path."""
        temporary = os.getenv("TMPDIR", "/tmp")
        return output.replace(str(self._root), "").replace(str(self.scratch / "tmp"), temporary)

    def raise_refusal(self) -> None:
        """If the program was not started, say why."""
        if (refusal := self.scratch / "refusal").exists():
            reason = os.fsdecode(refusal.read_bytes())
            raise WorkbenchError(f"cannot keep your files safe from the program: {reason}")

    def changes(self) -> Changes:
        self.raise_refusal()
        method = self.scratch / "method"
        found = dict(self._entries())
        if (copied := self._copied()) is None:
            removed = set(self._hidden(found))
        else:
            removed = copied.keys() - found.keys()
        written = {
            self._name(path): _content(self._private(path))
            for path, state in sorted(found.items())
            if stat.S_ISREG(state.st_mode)
            and (copied or {}).get(path) != (state.st_mtime_ns, state.st_ino)
            and not _NOT_RESULTS.search(str(path))
        }
        is_guarded = not method.exists() or method.read_text() != "unguarded copy"
        return Changes(written, frozenset(map(self._name, removed)), is_guarded)

    @property
    def _root(self) -> Path:
        return self.scratch / "files"

    def _private(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.cwd) if path.is_relative_to(self.cwd) else path)

    def _entries(self) -> Iterator[tuple[Path, os.stat_result]]:
        """All in the private view, by real path. What the program has locked is unlocked."""
        for folder, folders, files in os.walk(self._root):
            for path in (Path(folder, name) for name in (*folders, *files)):
                state = path.lstat()
                if stat.S_ISDIR(state.st_mode) or stat.S_ISREG(state.st_mode):
                    path.chmod(state.st_mode | stat.S_IRWXU)
                yield "/" / path.relative_to(self._root), state

    def _copied(self) -> dict[Path, tuple[int, int]] | None:
        """The time and inode of each file in a private copy. None for an overlay."""
        if not (listing := self.scratch / "copied").exists():
            return None
        rows = (row.split(" ", 2) for row in os.fsdecode(listing.read_bytes()).split("\0")[:-1])
        return {Path(path): (int(time), int(inode)) for time, inode, path in rows}

    def _hidden(self, found: dict[Path, os.stat_result]) -> Iterator[Path]:
        """The real files behind overlayfs's whiteouts, and behind folders that were made anew."""
        for path, state in found.items():
            if stat.S_ISCHR(state.st_mode) and not os.path.isdir(path):  # noqa: PTH112
                yield path
            elif not stat.S_ISDIR(state.st_mode) or _is_opaque(self._private(path)):
                files = (Path(top, name) for top, _, names in os.walk(path) for name in names)
                yield from (file for file in files if file not in found)


@contextlib.contextmanager
def private_files(cwd: Path, settings: Settings) -> Iterator[PrivateFiles]:
    with run_folder(settings, _memory_folder()) as scratch:
        yield PrivateFiles(scratch, cwd.resolve())


def _memory_folder() -> Path | None:
    """Overlays need some dozens of folders, and a disk can take 2 ms to remove each."""
    try:
        room = os.statvfs(_IN_MEMORY)
        os.getxattr(_IN_MEMORY, _OPAQUE)
    except OSError as error:  # Only "no such attribute" shows that it could hold one.
        if error.errno != errno.ENODATA:
            return None
    is_fit = room.f_bavail * room.f_frsize >= _LEAST_ROOM_BYTES and not room.f_flag & os.ST_NOEXEC
    return _IN_MEMORY if is_fit and os.access(_IN_MEMORY, os.W_OK) else None


def _is_opaque(folder: Path) -> bool:
    return _OPAQUE in os.listxattr(folder)


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size <= _LARGEST_KEPT_BYTES:
            return file.read()
        return (
            f"a large file with SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}".encode()
        )
