"""Which of the user's files a source reaches, and what each is called in the output."""

import os
import posixpath
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import SourceText, read_source
from workbench.includes import find_header, follow_includes, is_file
from workbench.libraries.headers import is_library_header, is_vendored_library
from workbench.libraries.support import support_name
from workbench.settings import Settings
from workbench.source.tokens import Directive, SourceFile

_OUTSIDE_FOLDER = "external"
_SYSTEM_MARKERS = ["cuda_runtime_api.h", "hip/hip_runtime_api.h", "stdio.h", "Python.h"]
_SYSTEM_MARKERS += ["ATen/ATen.h", "torch/all.h"]
_LARGEST_COMMON_FILE = 1 << 18
_common = lru_cache(maxsize=128)(lambda path: dict[SourceText, SourceFile]())
_large = lru_cache(maxsize=3)(_common.__wrapped__)
"""All of a project's tests may share a huge header."""


@dataclass
class Sources:
    files: list[SourceFile]
    """The main file, then its local headers. Includes in every branch are followed."""
    output_names: dict[SourceFile, str]
    included: dict[Directive, SourceFile] = field(default_factory=dict)
    spellings: dict[Directive, str] = field(default_factory=dict)
    """What each of those includes names, with its quotes or brackets, also through a macro."""
    unreadable: dict[Directive, str] = field(default_factory=dict)
    root: Path | None = None
    """The folder whose layout the output mirrors. Without one, headers gather by the main file."""


def find_sources(path: Path, text: str | None, settings: Settings, root: Path | None) -> Sources:
    main = _tokenize(path, _form(path, text))
    root = root and Path(os.path.normpath(root.absolute()))
    name = (root and name_under(path, root)) or path.name
    if not root and main.suffix == ".cu":
        name = f"{path.stem}.hip"
    sources = Sources([main], {main: name}, root=root)
    folders = [Path(folder) for folder in settings.include_dirs if not _is_system(Path(folder))]
    known = {os.path.realpath(path): main}

    def find(directive: Directive, file: SourceFile) -> SourceFile | None:
        spelling = _spelling(directive, sources.files, settings)
        found = spelling and _resolve(spelling, file.path, folders, root)
        if not spelling or not found:
            return None
        real = os.path.realpath(found)
        if real not in known:
            try:
                known[real] = header = _tokenize(found, read_source(found))
            except WorkbenchError as error:
                sources.unreadable[directive] = str(error)
                return None
            sources.output_names[header] = _output_name(sources, header, file, spelling)
            sources.files.append(header)
        sources.included[directive], sources.spellings[directive] = known[real], spelling
        return known[real]

    follow_includes(main, lambda file: file.directives, find)
    return sources


def _form(path: Path, text: str | None) -> SourceText:
    """Unsaved text keeps the encoding of the saved file, if it can."""
    if text is None:
        return read_source(path)
    try:
        saved = read_source(path)
        saved.encode(text)
    except (WorkbenchError, UnicodeError):
        return SourceText(text)
    return SourceText(text, saved.encoding, saved.bom)


def read_tokens(path: Path) -> SourceFile:
    return _tokenize(path, read_source(path))


def _tokenize(path: Path, form: SourceText) -> SourceFile:
    """Only the last text of a file is kept, since each keystroke makes another."""
    kept = (_common if len(form.text) <= _LARGEST_COMMON_FILE else _large)(path)
    if not (file := kept.get(form)):
        kept.clear()
        file = kept[form] = SourceFile(path, form)
    return file


def _is_system(folder: Path) -> bool:
    return any(is_file(folder / marker) for marker in _SYSTEM_MARKERS)


def _spelling(directive: Directive, files: list[SourceFile], settings: Settings) -> str | None:
    """A macro is followed if it has one definition, and that is a header's name."""
    if directive.name != "include" or not directive.tokens:
        return None
    name = directive.tokens[0].text
    if directive.header:
        return name
    values = {found.partition("=")[2] for found in settings.defines if found.startswith(f"{name}=")}
    uses = (token for file in files for token in file.named(name))
    macros = (use.directive for use in uses if use.directive and use.directive.macro is use)
    values = values or {"".join(token.text for token in macro.body) for macro in macros}
    value = values.pop() if len(values) == 1 else ""
    return value if value[:1] + value[-1:] in ('""', "<>") and len(value) > 2 else None


def _resolve(spelling: str, includer: Path, folders: list[Path], root: Path | None) -> Path | None:
    header = spelling[1:-1]
    if support_name(header) or is_vendored_library(header):
        return None
    return find_header(spelling, includer, () if is_library_header(header) else folders, root)


def name_under(path: Path, folder: Path) -> str | None:
    name = os.path.relpath(path, folder)
    return None if name.startswith("../") else name


def _output_name(sources: Sources, header: SourceFile, includer: SourceFile, spelling: str) -> str:
    name = name_under(header.path, sources.root or sources.files[0].path.parent)
    if not name:
        name = posixpath.normpath("/" + spelling[1:-1].replace("\\", "/"))
        name = _OUTSIDE_FOLDER + name if sources.root else name.lstrip("/")
        if beside := name_under(header.path, includer.path.parent):
            name = posixpath.join(posixpath.dirname(sources.output_names[includer]), beside)
    taken, stem, suffix, number = sources.output_names.values(), *posixpath.splitext(name), 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}{suffix}"
    return name
