"""Follow a file's includes, in every branch of every `#if`."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

File = TypeVar("File")
Include = TypeVar("Include")

_INCLUDE = re.compile(r'(?:^|\r)[ \t]*#[ \t]*include[ \t]*("[^"\r\n]+"|<[^>\r\n]+>)', re.MULTILINE)


def follow_includes(
    main: File,
    includes_of: Callable[[File], Iterable[Include]],
    find: Callable[[Include, File], File | None],
) -> list[File]:
    """`main` and each file that it reaches, once, the nearest first."""
    files, seen = [main], {main}
    for file in files:
        for include in includes_of(file):
            found = find(include, file)
            if found is not None and found not in seen:
                seen.add(found)
                files.append(found)
    return files


def include_spellings(text: str) -> list[str]:
    """What the text's includes name, each with its quotes or brackets."""
    return _INCLUDE.findall(text)


def find_header(
    spelling: str, includer: Path, folders: Iterable[Path | str], root: Path | None = None
) -> Path | None:
    """Where a compiler finds the header. Links from one folder of `root` to another are resolved,
    so that a header there has one name."""
    name = spelling[1:-1].replace("\\", "/")
    for folder in [includer.parent, *folders] if spelling[0] == '"' else folders:
        path = Path(folder, name)
        if not is_file(path):
            continue
        real, tidy = path.parent.resolve() / path.name, Path(os.path.normpath(path))
        is_same = tidy == real or (is_file(tidy) and tidy.samefile(path))
        return real if not is_same or (root and real.is_relative_to(root)) else tidy
    return None


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or a folder on the way is closed.
        return False
