"""Copies of a project, kept in the cache so that the next build starts from the last one."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.layout import Project
from workbench.toolchain.cache import cache_dir, digest

_KEPT_PROJECTS = 12
_TOOLKIT = re.compile(rb"/usr/local/cuda(?:-[\d.]+)?(?![\w-])|/opt/rocm(?:-[\d.]+)?(?![\w-])")


@contextlib.contextmanager
def work_folder(root: Path) -> Iterator[Path]:
    """For the project at `root`. One command uses it at a time, and old projects' are removed."""
    parent = cache_dir() / "projects"
    if parent.is_relative_to(root):
        raise WorkbenchError(f"the cache lies in {root}; set WORKBENCH_CACHE to another folder")
    folder = parent / digest(root)[:12]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        folder.mkdir(exist_ok=True)
        os.utime(folder)
        by_use = sorted(filter(Path.is_dir, parent.iterdir()), key=os.path.getmtime)
        for old in by_use[:-_KEPT_PROJECTS]:
            with contextlib.suppress(Timeout), FileLock(old.with_suffix(".lock"), timeout=0):
                shutil.rmtree(old, ignore_errors=True)
        yield folder


def update_copy(project: Project, copy: Path, toolkit: Path) -> bool:
    """Whether any file has changed. Only those get a new time, and what a build made stays.

    In build files, the usual place of CUDA or ROCm becomes `toolkit`.
    """
    record = copy.with_name(f"{copy.name}.files")
    before: dict[str, list[int]] = json.loads(record.read_text()) if record.exists() else {}
    listing, now = project.listing, {}
    has_changed = before.keys() != {*listing.files, *listing.links}
    for name in before.keys() - set(listing.files):
        (copy / name).unlink(missing_ok=True)
    for name in (".", *listing.folders):
        (copy / name).mkdir(parents=True, exist_ok=True)
    for name in listing.files:
        with contextlib.suppress(PermissionError, FileNotFoundError):  # Nor can the build read it.
            source, own = project.root / name, copy / name
            if own.is_symlink():  # It was a link in the project too, and is no longer.
                own.unlink()
            if not own.exists() or before.get(name) != _stamps(source, own):
                has_changed |= _copy_file(
                    source, own, toolkit if kind_of_build_file(name) else None
                )
            now[name] = _stamps(source, own)
    for name in listing.links:
        target = (project.root / name).resolve()
        inside = target.is_relative_to(project.root)
        (copy / name).symlink_to(copy / project.name(target) if inside else target)
        now[name] = []
    write_atomically(record, json.dumps(now).encode())
    return has_changed


def _stamps(*paths: Path) -> list[int]:
    return [value for state in map(os.stat, paths) for value in (state.st_size, state.st_ctime_ns)]


def _copy_file(source: Path, own: Path, toolkit: Path | None) -> bool:
    data = source.read_bytes()
    if toolkit:
        data = _TOOLKIT.sub(lambda _: bytes(toolkit), data)
    mode = source.stat().st_mode & 0o777 | 0o600
    if own.is_file() and own.read_bytes() == data:
        own.chmod(mode)
        return False
    write_atomically(own, data, mode)
    return True


def is_binary(path: Path) -> bool:
    """Whether it is a program or a shared library."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(18)
    return start[:4] == b"\x7fELF" and start[16:] in (b"\2\0", b"\3\0")
