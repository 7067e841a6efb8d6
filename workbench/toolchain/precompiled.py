"""Precompiled runtime headers, used only where they cannot change a file's meaning."""

import re
from collections.abc import Sequence
from pathlib import Path

from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cached
from workbench.toolchain.dependencies import dependency_flags, read_dependencies
from workbench.toolchain.diagnostics import run_tool

_COMMENT = re.compile(r"//(?:\\\r?\n|[^\n])*|/\*.*?\*/", re.DOTALL)
# Standard and runtime headers mean the same in any order. Other headers may define macros.
_LEADING_INCLUDE = re.compile(r"\s*#\s*include\s*(?:<([\w/]+(?:\.h)?)>|\"(hip/hip_runtime\.h)\")")
_HIP_RUNTIME = "hip/hip_runtime.h"


def precompiled_header_flags(
    command: Sequence[str], target: Target, text: str, settings: Settings
) -> list[str]:
    """The flags that give one pass, `command`, a precompiled header for a file with this text."""
    # Clang includes all of CUDA's runtime before the file's first line, but only HIP's math.
    with_runtime = target.language == "hip" and _starts_with_hip_runtime(text, settings)
    prologue = f"#include <{_HIP_RUNTIME}>\n" if with_runtime else ""

    def produce(folder: Path) -> list[Path]:
        source = folder / "prologue.h"
        source.write_text(prologue)
        emit = ["-S", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp"]
        run_tool([*command, *emit, *dependency_flags(folder), source, "-o", folder / "pch"], source)
        return read_dependencies(folder)

    header = cached("pch", (tuple(command), prologue), produce) / "pch"
    return ["-Xclang", "-include-pch", "-Xclang", str(header)]


def _starts_with_hip_runtime(text: str, settings: Settings) -> bool:
    """Whether only system headers come before HIP's runtime header."""
    text, position = _COMMENT.sub(" ", text), 0
    while include := _LEADING_INCLUDE.match(text, position):
        name = include[1] or include[2]
        if any((Path(folder) / name).exists() for folder in settings.include_dirs):
            return False
        if name == _HIP_RUNTIME:
            return True
        position = include.end()
    return False
