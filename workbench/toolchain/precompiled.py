"""Precompiled runtime headers, used only where they cannot change a file's meaning."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cached
from workbench.toolchain.commands import include_flags
from workbench.toolchain.dependencies import dependency_flags, read_dependencies
from workbench.toolchain.diagnostics import (
    PROLOGUE,
    CompileError,
    can_change,
    changeable,
    read_messages,
    run_tool,
)

_COMMENT = re.compile(r"//(?:\\\r?\n|[^\n])*|/\*.*?\*/", re.DOTALL)
# Standard and runtime headers mean the same in any order. Other headers may define macros.
_LEADING_INCLUDE = re.compile(
    r"\s*#\s*include\s*(?:<(\w+(?:\.h)?|(?:sys|hip)/\w+\.h)>|\"(hip/hip_runtime\.h)\")"
)
# Only the support headers read these.
_OWN_SWITCH = re.compile(r"^#define CUDA_COMPAT_\w+", re.MULTILINE)
_HIP_RUNTIME = "hip/hip_runtime.h"
_NAMES, _WORDS = "names", "words"
# The headers read the others too often to be worth a trial without them.
_USERS_MACRO = re.compile(r"-D(?!_|NDEBUG|USE_PROF_API|(?:CUDA|HIP)_API_)(\w+)")
_ONLY_WORDS = bytes(code if re.match(rb"\w", bytes([code])) else 10 for code in range(256))


def precompiled_header_flags(
    command: Sequence[str], target: Target, text: str, settings: Settings
) -> list[str]:
    """The flags that give one pass, `command`, a precompiled header for a file with this text."""
    # Clang includes all of CUDA's runtime before the file's first line, but only HIP's math.
    with_runtime = target.language == "hip" and _starts_with_hip_runtime(text, settings)
    prologue = f"#include <{_HIP_RUNTIME}>\n" if with_runtime else ""
    try:
        entry = with_fewest_macros(command, lambda fewer: precompile(fewer, prologue))
        # Projects share one header, unless their own folders hide a file that went into it.
        if _top_level_names(settings) & set((entry / _NAMES).read_text().split("\n")):
            entry = precompile([*command, *include_flags(settings)], prologue)
    except CompileError:
        return []  # The pass itself will meet the fault, and report it on the user's file.
    return include_pch(entry)


def with_fewest_macros(command: Sequence[str], make: Callable[[Sequence[str]], Path]) -> Path:
    """The entry that `make` gives for `command`, less each `-D` that none of its headers mentions.

    Builds that differ only in macros of their own then share it. `make` must call `note_words`.
    """
    unread = {flag: found[1] for flag in command if (found := _USERS_MACRO.match(flag))}
    with contextlib.suppress(CompileError):  # A header that is given with the flags may need one.
        while unread:
            kept = [flag for flag in command if flag not in unread]
            entry = make(kept)
            words = (entry / _WORDS).read_bytes() + _words_in([os.fsencode(" ".join(kept))])
            read = {flag for flag, name in unread.items() if f"\n{name}\n".encode() in words}
            if not read:
                return entry
            unread = {flag: name for flag, name in unread.items() if flag not in read}
    return make(command)


def note_words(entry: Path, headers: Iterable[Path]) -> None:
    (entry / _WORDS).write_bytes(_words_in(map(Path.read_bytes, headers)))


def _words_in(texts: Iterable[bytes]) -> bytes:
    """Each between two line ends."""
    words = {word for text in texts for word in text.translate(_ONLY_WORDS).split()}
    return b"\n" + b"\n".join(words) + b"\n"


def include_pch(entry: Path) -> list[str]:
    return ["-Xclang", "-include-pch", "-Xclang", str(entry / "pch")]


def may_have_caused(error: CompileError) -> bool:
    """Whether the pass might succeed without its precompiled header.

    Clang finishes some of such a header's work in the middle of the user's code: a local class in a
    kernel template gets errors about the destructors of the standard exceptions.
    """
    heads = (found.head for found in read_messages(error.log) if found.head.kind == "error")
    return any(
        "precompiled" in head.text
        or (head.line and not can_change(Path(head.path)) and "static assertion" not in head.text)
        for head in heads
    )


def precompile(command: Sequence[str], prologue: str) -> Path:
    def produce(folder: Path) -> list[Path]:
        source = folder / PROLOGUE
        source.write_text(prologue)
        frontend = ("-emit-pch", "-fno-pch-timestamp", "-sys-header-deps")
        emit = ["-S", *(part for flag in frontend for part in ("-Xclang", flag))]
        run_tool([*command, *emit, *dependency_flags(folder), source, "-o", folder / "pch"], source)
        inputs = read_dependencies(folder)
        names = {name for path in inputs for name in path.parts[-2:]} - {"include"}
        (folder / _NAMES).write_text("\n".join(sorted(names)), errors="replace")
        note_words(folder, inputs)
        return changeable(inputs)

    return cached("pch", (tuple(command), prologue, _WORDS), produce)


def _top_level_names(settings: Settings) -> set[str]:
    names: set[str] = set()
    for folder in settings.include_dirs:
        with contextlib.suppress(OSError):
            names.update(entry.name for entry in os.scandir(folder))
    return names


def _starts_with_hip_runtime(text: str, settings: Settings) -> bool:
    """Whether only system headers come before HIP's runtime header."""
    text, position = _OWN_SWITCH.sub("", _COMMENT.sub(" ", text)), 0
    while include := _LEADING_INCLUDE.match(text, position):
        name = include[1] or include[2]
        if any((Path(folder) / name).exists() for folder in settings.include_dirs):
            return False
        if name == _HIP_RUNTIME:
            return True
        position = include.end()
    return False
