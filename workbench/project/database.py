"""The flags of each file, from a `compile_commands.json` or from a compiler's command line."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files import decode_source
from workbench.settings import Settings
from workbench.settings_file import with_options

DATABASE_NAME = "compile_commands.json"

Options = dict[str, Any]
"""Values for fields of `Settings`."""

_VALUED = re.compile(
    r"(-I|-D|-U|-isystem|-iquote|-include|--include-path|--define-macro|--pre-include|--?std"
    r"|--options-file|-optf)=?(.*)",
    re.DOTALL,
)
_CHANGES_MEANING = re.compile(
    r"-f(?:openmp|fast-math|(?:un)?signed-char|no-exceptions|no-rtti)|-idirafter/.*"
)
_MOST_NESTED_FILES = 8


def find_database(root: Path) -> Path | None:
    """At the root, or in a build folder just below it."""
    candidates = [root / DATABASE_NAME, *sorted(root.glob(f"*/{DATABASE_NAME}"))]
    return next(filter(Path.is_file, candidates), None)


def read_database(path: Path) -> dict[Path, Options]:
    """By the real path of each source. `path` may be the folder that holds the database."""
    path = path / DATABASE_NAME if path.is_dir() else path
    try:
        entries = json.loads(decode_source(path.read_bytes(), str(path)).text)
        found: dict[Path, Options] = {}
        for entry in entries:
            folder = path.parent.absolute() / entry["directory"]
            words = entry.get("arguments") or shlex.split(entry["command"] or "")
            if not words or not isinstance(words, list):
                raise ValueError(f"the entry for {entry['file']} has no command")
            source = Path(os.path.realpath(folder / entry["file"]))
            found.setdefault(source, options_from_flags(words[1:], folder))
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror}") from None
    except KeyError as error:
        raise WorkbenchError(f"{path} has an entry with no {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise WorkbenchError(f"{path} is not a compilation database: {error}") from None
    return found


def with_file_flags(settings: Settings, flags: Options | None) -> Settings:
    """A file's own flags, with the user's on top."""
    if flags is None:
        return settings
    own = {name: getattr(settings, name) for name in ("include_dirs", "defines", "flags")}
    bare = replace(settings, include_dirs=(), defines=(), flags=())
    return with_options(with_options(bare, flags), own)


def options_from_flags(words: Sequence[str], folder: Path) -> Options:
    """Keeps the flags that change what the source means. Paths are relative to `folder`."""
    options: Options = {"include_dirs": [], "defines": [], "flags": []}
    for flag, value in _flags(words, folder, _MOST_NESTED_FILES):
        if flag in ("-D", "--define-macro"):
            options["defines"].append(value)
        elif flag.endswith("std"):
            # C files have no use for this, and HIP's headers need C++17.
            if re.fullmatch(r"(?:c|gnu)\+\+2[036]", value):
                options["std"] = value
        elif flag in ("-include", "--pre-include"):
            found = folder / value
            options["flags"].append(f"--include={found if found.exists() else value}")
        elif flag in ("-I", "-isystem", "-iquote", "--include-path"):
            options["include_dirs"].append(os.path.normpath(folder / value))
        else:
            options["flags"].append(flag + value)
    return options


def _flags(words: Sequence[str], folder: Path, depth: int) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        flag, value = ("-optf", word[1:]) if word.startswith("@") else ("", "")
        if found := _VALUED.fullmatch(word):
            flag, value = found[1], found[2] or next(remaining, "")
        if flag in ("--options-file", "-optf"):
            if depth and (folder / value).is_file():
                inner = shlex.split((folder / value).read_text(errors="surrogateescape"))
                yield from _flags(inner, folder, depth - 1)
        elif flag:
            yield flag, value
        elif _CHANGES_MEANING.fullmatch(word):
            yield word, ""
