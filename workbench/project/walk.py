"""The files of a project, less version control and what a build left behind."""

import errno
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from workbench.convert.store.mirror import is_port
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.project.database import DATABASE_NAME
from workbench.toolchain.process import run_process

_NOT_THE_PROJECT = {
    *(".git", ".hg", ".svn", ".workbench", ".ipynb_checkpoints", "__pycache__"),
    *("CMakeFiles", "CMakeCache.txt", "cmake_install.cmake", ".workbench-outputs.json"),
    *(".ninja_log", ".ninja_deps", DATABASE_NAME),
}
_MARKS_A_BUILD_FOLDER = ("CMakeCache.txt", "build.ninja", "pyvenv.cfg")
_NOTES_ON_SOURCES = (".prehip", ".choices.json")
_BUILT_SUFFIXES = (".o", ".obj", ".a", ".so", ".cubin", ".fatbin", ".hsaco", ".gch", ".pch")
_PROGRAM_MAGIC = b"\x7fELF"


@dataclass
class Listing:
    """Names are relative to the root, and sorted. Links are listed, never followed."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def unreadable(path: Path | str, reason: str) -> Finding:
    return Finding(str(path), 1, 1, "unreadable", "error", reason)


def walk(
    root: Path, depth: int | None = None, *, without: str | None = None, enter: Collection[str] = ()
) -> Listing:
    """The links named in `enter` count as folders."""
    try:
        entries = list(os.scandir(root))
    except OSError as error:
        raise WorkbenchError(f"cannot read the folder {root}: {error.strerror}") from None
    listing, built = Listing(), list[str]()
    while entries:
        entry = entries.pop()
        name = os.path.relpath(entry.path, root)
        if entry.name in _NOT_THE_PROJECT or entry.name.endswith(_NOTES_ON_SOURCES):
            continue
        if name == without:
            continue
        try:
            if entry.is_symlink() and name not in enter:
                _add_link(listing, Path(entry.path), name)
            elif entry.is_dir():
                if depth is not None and name.count("/") >= depth:
                    continue
                inner = list(os.scandir(entry))
                if not is_generated(Path(entry.path), {found.name for found in inner}):
                    listing.folders.append(name)
                    entries += inner
            elif entry.is_file():
                (built if _looks_built(entry) else listing.files).append(name)
        except OSError as error:
            listing.findings.append(unreadable(entry.path, f"cannot read it: {error.strerror}"))
    listing.files += _under_version_control(root, built)
    for names in (listing.files, listing.folders, listing.links):
        names.sort()
    return listing


def is_generated(folder: Path, names: set[str]) -> bool:
    """Whether a folder with these entries is a build folder, or a converted project."""
    is_built = "CMakeLists.txt" not in names and not names.isdisjoint(_MARKS_A_BUILD_FOLDER)
    return is_built or (".workbench" in names and is_port(folder))


def _add_link(listing: Listing, path: Path, name: str) -> None:
    try:
        target = Path(os.path.realpath(path, strict=True))
        loops = path.parent.resolve().is_relative_to(target)
    except OSError as error:
        loops = error.errno == errno.ELOOP
    if loops:
        message = f"this symbolic link makes a loop, by way of {path.readlink()}; it is left out"
        listing.findings.append(Finding(str(path), 1, 1, "symlink-loop", "warning", message))
    else:
        listing.links.append(name)


def _looks_built(entry: os.DirEntry[str]) -> bool:
    if entry.name == "Makefile":
        return _starts_with(entry, b"# CMAKE generated file")
    if entry.name.endswith(".obj"):
        return _starts_with(entry, b"\x64\x86")  # Not a mesh.
    is_executable = bool(entry.stat().st_mode & 0o111)
    return entry.name.endswith(_BUILT_SUFFIXES) or (
        is_executable and _starts_with(entry, _PROGRAM_MAGIC)
    )


def _starts_with(entry: os.DirEntry[str], start: bytes) -> bool:
    with Path(entry.path).open("rb") as file:
        return file.read(len(start)) == start


def _under_version_control(root: Path, names: list[str]) -> list[str]:
    """A binary that is committed is part of the project."""
    if not names or not shutil.which("git"):
        return []
    # A repository's own configuration could name a monitor to run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z"]
    tracked = set(run_process(command, timeout=60, cwd=root).stdout.split("\0"))
    return [name for name in names if name in tracked]
