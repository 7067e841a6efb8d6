"""The user's files as one compiler pass reads them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import SourceText, read_source
from workbench.includes import find_header, follow_includes, include_spellings
from workbench.toolchain.diagnostics import Message, is_users_file, read_messages
from workbench.toolchain.dialect.repairs import repair
from workbench.toolchain.dialect.spots import Patch, Spot
from workbench.toolchain.dialect.text import respell


class Overlay:
    """Changed copies of files, which the compiler takes for the originals.

    Clang reads no UTF-16, so such files become UTF-8 in any language. With `nvcc`, the text is
    also respelled and repaired.
    """

    def __init__(self, source: Path, include_dirs: Sequence[str], *, nvcc: bool) -> None:
        self._nvcc = nvcc
        self._files: dict[str, SourceText] = {}
        self._changed: set[str] = set()
        folders = [Path(folder).absolute() for folder in include_dirs]

        def spellings(path: Path) -> list[str]:
            file = self._add(path)
            return include_spellings(file.text) if file else []

        follow_includes(source, spellings, partial(find_header, folders=folders))

    def _add(self, path: Path) -> SourceText | None:
        """The file, if it is new here and can be read."""
        name = os.path.normpath(path)
        if name in self._files:
            return None
        try:
            original = read_source(path)
        except WorkbenchError:
            return None  # If the pass does include it, the compiler says what is wrong.
        text = respell(original.text) if self._nvcc else original.text
        # Files in other 8-bit encodings keep them, so that strings keep their bytes.
        wide = original.encoding.startswith(("utf-16", "utf-32"))
        file = SourceText(text) if wide else SourceText(text, original.encoding, original.bom)
        self._files[name] = file
        if file != original:
            self._changed.add(name)
        return file

    @property
    def texts(self) -> list[str]:
        return [file.text for file in self._files.values()]

    def flags(self, folder: Path) -> list[str]:
        """Write the copies into `folder`, and return the flags that make clang read them."""
        roots = []
        for number, name in enumerate(sorted(self._changed)):
            file, copy = self._files[name], folder / f"overlay-{number}"
            copy.write_bytes(file.encode(file.text))
            roots.append({"type": "file", "name": name, "external-contents": str(copy)})
        if not roots:
            return []
        listing = folder / "overlay.json"
        content = {"version": 0, "use-external-names": False, "roots": roots}
        listing.write_bytes(os.fsencode(json.dumps(content, ensure_ascii=False)))
        return ["-ivfsoverlay", str(listing)]

    def mend(self, log: str) -> bool:
        """Answer the errors in a failed pass's `log`. Whether another try is worth while."""
        errors = [(head, notes) for head, notes, _ in read_messages(log) if head.kind == "error"]
        # A header whose name comes from a macro shows only now.
        named = [Path(head.path) for head, _ in errors if head.path]
        named += map(Path, re.findall(r"byte order mark detected in '(.*)', but", log))
        known = len(self._changed)
        for path in filter(is_users_file, named):
            self._add(path)
        if len(self._changed) > known:
            return True
        patches: dict[Patch, None] = {}
        texts = {name: file.text for name, file in self._files.items()}
        for head, notes in errors if self._nvcc else ():
            error = next(self._spots([head], texts), Spot("", "", 0, head.text, texts))
            if found := repair(error, list(self._spots(notes, texts))):
                patches.update(dict.fromkeys(found.patches))
        for name in {patch.path for patch in patches}:
            self._apply(name, [patch for patch in patches if patch.path == name])
        return bool(patches)

    def _spots(self, messages: Iterable[Message], texts: dict[str, str]) -> Iterator[Spot]:
        for message in messages:
            name = os.path.normpath(message.path)
            if file := self._files.get(name):
                yield Spot(name, file.text, _offset(file, message), message.text, texts)

    def _apply(self, name: str, patches: list[Patch]) -> None:
        file, pieces, done = self._files[name], [], 0
        for patch in sorted(patches, key=lambda patch: (patch.start, patch.end)):
            if patch.start >= done:
                pieces += [file.text[done : patch.start], patch.text]
                done = patch.end
        self._files[name] = SourceText("".join(pieces) + file.text[done:], file.encoding, file.bom)
        self._changed.add(name)


def _offset(file: SourceText, message: Message) -> int:
    """Clang counts columns in bytes."""
    data = file.encode(file.text)
    start = sum(map(len, data.splitlines(keepends=True)[: max(message.line - 1, 0)]))
    return len(data[len(file.bom) : start + message.column - 1].decode(file.encoding, "ignore"))
