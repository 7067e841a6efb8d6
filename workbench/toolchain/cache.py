"""Results of compiler steps, kept on disk and shared between processes.

An entry is a folder named by the hash of its key. Its manifest lists the files that the step read
and wrote, so an entry that is out of date or damaged is made again.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.toolchain.locate import STAMP, find_toolchain
from workbench.toolchain.locate import cache_dir as cache_dir

_FORMAT = 1
_MANIFEST = "manifest.json"
_DEFAULT_LIMIT_MB = 4096
_PRUNE_EVERY_SECONDS = 300
_IN_USE_SECONDS = 600

Producer = Callable[[Path], Iterable[Path] | None]
"""Fills the given folder, and returns the files that it read and that the key does not cover."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cached(kind: str, key: Iterable[object], produce: Producer) -> Path:
    """The folder that `produce` filled for `key`, now or earlier. Failures are not kept."""
    name = f"entries/{kind}-{digest(_FORMAT, find_toolchain().identity, *key)}"
    entry = cache_dir() / name
    # A class may share a cache that was warmed for it, and that it cannot write to.
    shared = os.environ.get("WORKBENCH_SHARED_CACHE")
    for known in (Path(shared).absolute() / name, entry) if shared else (entry,):
        if _is_good(known):
            return known
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with _lock(entry):
            if not _is_good(entry):
                _fill(entry, produce)
        _prune()
    except OSError as error:
        raise WorkbenchError(
            f"cannot use the cache in {cache_dir()}: {error}; set WORKBENCH_CACHE to another folder"
        ) from None
    return entry


def kept_folder(kind: str, key: Iterable[object], produce: Callable[[Path, Path], None]) -> Path:
    """A folder that is never pruned, since build folders and programs remember its path.

    `produce` fills the first folder that it is given, which then moves to the second.
    """
    folder = cache_dir() / "roots" / f"{kind}-{digest(find_toolchain().identity, *key)[:12]}"
    if not (folder / STAMP).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _lock(folder), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not (folder / STAMP).exists():
                (made := Path(scratch, "made")).mkdir()
                produce(made, folder)
                (made / STAMP).touch()
                shutil.rmtree(folder, ignore_errors=True)
                made.rename(folder)
    return folder


def _lock(entry: Path, timeout: float = -1) -> contextlib.AbstractContextManager[object]:
    from filelock import FileLock  # It is slow to load, and a hit needs no lock.

    return FileLock(entry.with_suffix(".lock"), timeout=timeout)


def _fill(entry: Path, produce: Producer) -> None:
    shutil.rmtree(entry, ignore_errors=True)
    entry.mkdir()
    try:
        inputs = produce(entry) or ()
        written = (path for path in entry.rglob("*") if path.is_file())
        manifest = {
            "inputs": {str(path): file_digest(path) for path in inputs},
            "outputs": {str(path.relative_to(entry)): _stamp(path) for path in written},
        }
        (entry / _MANIFEST).write_text(json.dumps(manifest))
    except BaseException:
        shutil.rmtree(entry, ignore_errors=True)
        raise


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _is_good(entry: Path) -> bool:
    try:
        manifest: dict[str, dict[str, Any]] = json.loads((entry / _MANIFEST).read_text())
        good = all(
            _stamp(entry / name) == stamp for name, stamp in manifest["outputs"].items()
        ) and all(file_digest(Path(name)) == known for name, known in manifest["inputs"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
    with contextlib.suppress(OSError):
        os.utime(entry)  # The time of last use decides what is pruned.
    return good


def _limit_bytes() -> int:
    text = os.environ.get("WORKBENCH_CACHE_MB", str(_DEFAULT_LIMIT_MB))
    if not text.isdecimal():
        raise WorkbenchError(f"WORKBENCH_CACHE_MB must be a whole number, not '{text}'")
    return int(text) << 20


def _prune() -> None:
    """Drop the entries that were used longest ago, until the cache is within its limit."""
    marker, now = cache_dir() / "entries/pruned", time.time()
    if marker.exists() and now - marker.stat().st_mtime < _PRUNE_EVERY_SECONDS:
        return
    marker.touch()
    entries = []
    for entry in (cache_dir() / "entries").iterdir():
        with contextlib.suppress(OSError):  # Another process may be removing it.
            if entry.is_dir():
                size = sum(path.lstat().st_size for path in entry.rglob("*"))
                entries.append((entry.stat().st_mtime, size, entry))
    excess = sum(size for _, size, _ in entries) - _limit_bytes()
    for used, size, entry in sorted(entries):
        if excess <= 0 or now - used < _IN_USE_SECONDS:
            break
        with contextlib.suppress(TimeoutError), _lock(entry, timeout=0):
            shutil.rmtree(entry, ignore_errors=True)
            entry.with_suffix(".lock").unlink(missing_ok=True)
            excess -= size
