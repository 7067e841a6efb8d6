"""libclang's tree of a unit, tied to its tokens."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

from clang import cindex
from clang.cindex import Cursor, CursorKind

from workbench.analysis import libclang
from workbench.analysis.views import View
from workbench.settings import Settings
from workbench.source.tokens import SourceFile, Span, Token
from workbench.targets import Language

__all__ = ["Cursor", "CursorKind", "Tree", "parse"]


def parse(files: list[SourceFile], language: Language, settings: Settings) -> Tree:
    return Tree(libclang.parse(files, language, settings), files)


class _ParsedFile:
    """libclang counts the bytes of UTF-8, and tokens count characters."""

    def __init__(self, source: SourceFile, handle: Any) -> None:
        self.source, self.handle, self.view = source, handle, View(source, source.text)

    def to_bytes(self, offset: int) -> int:
        text = self.source.text
        return offset if text.isascii() else len(libclang.encode(text[:offset]))


class Tree:
    def __init__(self, unit: cindex.TranslationUnit, files: list[SourceFile]) -> None:
        self.unit = unit
        self._files = {
            file: _ParsedFile(file, handle)
            for file in files
            if (handle := libclang.file_handle(unit, file))
        }
        self._by_name: dict[str, _ParsedFile | None] = {}
        self._by_path = {os.path.realpath(file.path): found for file, found in self._files.items()}
        self._skipped: dict[SourceFile, list[tuple[int, int]]] = {}

    def cursor_at(self, token: Token) -> Cursor | None:
        """The innermost node at `token`. There is none in macro bodies and inactive branches."""
        file = self._files.get(token.file)
        if not file or token.directive or self.skips(token):
            return None
        place = cindex.SourceLocation.from_offset(
            self.unit, file.handle, file.to_bytes(token.start)
        )
        cursor = Cursor.from_location(self.unit, place)
        return None if cursor is None or cursor.kind.is_invalid() else cursor

    def span(self, cursor: Cursor) -> Span | None:
        """Where a node is written, if that is in one of the user's files.

        A node from a macro's argument gives that text; one from its body gives the macro's use.
        """
        extent = cursor.extent
        start, end = self.place(extent.start), self.place(extent.end)
        if not start or not end or start.file is not end.file or end.start < start.start:
            return None
        return Span(start.file, start.start, end.start)

    def token(self, cursor: Cursor) -> Token | None:
        """The token that a node is located at: for a declaration or a reference, its name."""
        place = self.place(cursor.location)
        return place.file.token_at(place.start) if place else None

    def in_users_file(self, cursor: Cursor) -> bool:
        return self.place(cursor.location) is not None

    def declarations(self) -> list[Cursor]:
        """The top-level nodes of the user's files."""
        return self._declarations

    @cached_property
    def _declarations(self) -> list[Cursor]:
        found = libclang.declarations_outside_system_headers(self.unit)
        return [cursor for cursor in found if self.in_users_file(cursor)]

    @cached_property
    def errors(self) -> list[tuple[Span | None, str]]:
        found = (item for item in self.unit.diagnostics if item.severity >= cindex.Diagnostic.Error)
        return [(self.place(item.location), item.spelling) for item in found]

    def skips(self, token: Token) -> bool:
        """Whether this pass leaves `token` out."""
        file = self._files.get(token.file)
        if not file or not token.branch:
            return not file
        if token.file not in self._skipped:
            self._skipped[token.file] = libclang.skipped_ranges(self.unit, file.handle)
        offset = file.to_bytes(token.branch.end)
        return any(start < offset < end for start, end in self._skipped[token.file])

    def place(self, location: cindex.SourceLocation) -> Span | None:
        """The empty span at `location`, if that is in one of the user's files."""
        name, offset = libclang.file_location(location)
        if name not in self._by_name:
            self._by_name[name] = self._by_path.get(os.path.realpath(name)) if name else None
        file = self._by_name[name]
        return file.view.locate(offset, offset) if file else None
