"""The header folders and macros that a build file states outright.

They stand in where a project has no compilation database. Nothing is run to find them, so what
depends on a condition or on an unknown variable is left out.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.project.buildfiles.cmake_syntax import parse_commands
from workbench.project.buildfiles.make import makefile_flags
from workbench.project.buildfiles.model import BuildFile

FLAG_FILES = ("CMakeLists.txt", "Makefile", "makefile", "GNUmakefile")

_DEFINE = re.compile(r"-D([A-Za-z]\w*)(?:=[\w.+-]+)?")
_HERE = re.compile(r"\$\{CMAKE_CURRENT_(?:SOURCE|LIST)_DIR\}|\$\(CURDIR\)|\$\(PWD\)")
_ROOT = re.compile(r"\$\{(?:CMAKE|PROJECT)_SOURCE_DIR\}")
_SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
_OPENS = ("if", "foreach", "while", "function", "macro")
_VENDORS_OWN = ("cuda_runtime.h", "hip/hip_runtime.h", "stdio.h")


@dataclass(frozen=True)
class StatedFlags:
    include_dirs: tuple[str, ...]
    defines: tuple[tuple[str, str], ...]
    """The macro's name, and what follows -D."""


def stated_flags(path: Path, text: str, root: Path) -> StatedFlags:
    is_cmake = path.suffix == ".txt"
    words = list(_cmake_flags(text)) if is_cmake else makefile_flags(BuildFile(path, "", text))
    folders = []
    for name in (word[2:] for word in words if word.startswith("-I")):
        name = _ROOT.sub(lambda _: os.path.relpath(root, path.parent), _HERE.sub(".", name))
        folder = path.parent / name
        is_vendors = any((folder / header).exists() for header in _VENDORS_OWN)
        if name and folder.is_dir() and not is_vendors:
            folders.append(os.path.normpath(folder))
    found = [(found[1], found[0][2:]) for found in map(_DEFINE.fullmatch, words) if found]
    # A macro with several values belongs to several programs, and no one value is right.
    defines = (pair for pair in found if len({d for name, d in found if name == pair[0]}) == 1)
    return StatedFlags(tuple(folders), tuple(defines))


def _cmake_flags(text: str) -> Iterator[str]:
    depth = 0
    for command in parse_commands(text):
        name = command.name
        depth += (name in _OPENS) - (name.removeprefix("end") in _OPENS and name not in _OPENS)
        words = command.arguments[name.startswith("target_") :]
        values = [word for word in words if word not in _SCOPES] if depth == 0 else []
        if name.endswith("include_directories"):
            yield from (f"-I{value}" for value in values)
        elif name.endswith("compile_definitions"):
            yield from (f"-D{value.removeprefix('-D')}" for value in values)
        elif name in ("add_definitions", "add_compile_options", "target_compile_options"):
            yield from values
