"""Build and run the reader: a C++ program that parses with clang, and writes what it knows."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.toolchain import commands
from workbench.toolchain.cache import cached, file_digest
from workbench.toolchain.diagnostics import PROLOGUE, CompileError, changeable, run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import HUGE_PAGES, run_process

MOST_SECONDS = 120
MOST_BYTES = 400 << 20

_PRECOMPILED = "reading.pch"
_SOURCES = Path(__file__).parent / "reader_source"
_FLAGS = ("-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-DNDEBUG")
_LINKING = ["-no-pie", "-s", "-static-libstdc++", "-Wl,--gc-sections"]
_LINKING += ["-l:libz.so.1", "-l:libzstd.so.1"]

Reading = dict[str, Any]


class Unreadable(Exception):
    """Clang gave no tree. The message says why, as the rest of "clang ..."."""


class _Passing(Exception):
    """Carries a reading past the cache, which cannot tell when a missing header turns up."""


@cache
def prepare() -> Path:
    """Build the reader, unless the cache has it. That takes about half a minute."""
    prefix = find_toolchain().prefix
    if not (prefix / "include/clang").is_dir():
        raise WorkbenchError("clang's libraries are not installed; run `workbench setup`")

    def build(folder: Path) -> None:
        # Linked statically, it starts in a fraction of the time, and each file starts it twice.
        patterns = ("lib/libclang[A-Z]*.a", "lib/libLLVM[A-Z]*.a")
        archives = sorted(path for pattern in patterns for path in prefix.glob(pattern))
        libraries = (f"-isystem{prefix}/include", f"-L{prefix}/lib", *map(str, archives), *_LINKING)
        source = _SOURCES / "main.cpp"
        command = [*commands.local_link_command(), *_FLAGS, str(source), *libraries]
        run_tool([*command, "-o", folder / "reader"], source)

    key = (*_FLAGS, *map(file_digest, sorted(_SOURCES.iterdir())))
    try:
        return cached("reader", key, build) / "reader"
    except CompileError as error:
        raise WorkbenchError(f"cannot build the reader of C++:\n{error.log}") from None


def read(command: Sequence[str], texts: Mapping[str, bytes]) -> Reading:
    """Parse the first of `texts`, which are the user's files by their absolute paths."""

    def produce(folder: Path) -> list[Path]:
        copies = [folder / str(number) for number in range(len(texts))]
        for copy, text in zip(copies, texts.values(), strict=True):
            copy.write_bytes(text)
        files = [name for pair in zip(texts, copies, strict=True) for name in pair]
        fresh.update(_run("parse", folder, files, [*command, next(iter(texts))]))
        for copy in copies:
            copy.unlink()
        if any(error[0][0].endswith("file not found") for error in fresh["errors"]):
            raise _Passing
        return _inputs(fresh)

    fresh: Reading = {}
    # A precompiled header is made anew in its old place when a support header in it has changed.
    made = [Path(word).stat().st_mtime_ns for word in command if word.endswith(_PRECOMPILED)]
    try:
        entry = cached("parse", (prepare(), tuple(command), made, tuple(texts.items())), produce)
    except _Passing:
        return fresh
    return fresh or _load(entry)


def precompile(command: Sequence[str], headers: Sequence[str], base: Path | None) -> Path | None:
    """A precompiled header that adds `headers` to `base`. None if they do not compile."""

    def produce(folder: Path) -> list[Path]:
        source = folder / PROLOGUE
        source.write_text("".join(f"#include <{header}>\n" for header in headers))
        flags = ["-fpch-instantiate-templates", *precompiled_flags(base), str(source)]
        return _inputs(_run("precompile", folder, [], [*command, *flags]))

    # A header that builds on another is of no use once that has been made anew.
    key = (prepare(), tuple(command), tuple(headers), base, base and base.stat().st_mtime_ns)
    header = cached("parsed-headers", key, produce) / _PRECOMPILED
    return header if header.exists() else None


def precompiled_flags(header: Path | None) -> list[str]:
    return ["-Xclang", "-include-pch", "-Xclang", str(header)] if header else []


def _run(mode: str, folder: Path, files: Sequence[str | Path], command: Sequence[str]) -> Reading:
    output = folder / "reading"
    arguments = [prepare(), mode, output, *files, "--", *command, "-fsyntax-only"]
    result = run_process(arguments, timeout=MOST_SECONDS, env=HUGE_PAGES)
    if result.limit:
        raise Unreadable(f"was stopped at the limit of {MOST_SECONDS} s a file")
    if result.status:
        raise Unreadable(result.abnormal_end or f"did not start: {result.stderr.strip()[:300]}")
    if output.with_suffix(".rows").stat().st_size > MOST_BYTES:
        raise Unreadable(f"made a tree that is over the limit of {MOST_BYTES >> 20} MiB a file")
    return _load(folder)


def _load(folder: Path) -> Reading:
    tables: Reading = json.loads((folder / "reading").read_bytes())
    return tables | {"rows": (folder / "reading.rows").read_bytes()}


def _inputs(reading: Reading) -> list[Path]:
    return changeable(map(Path, set(reading["inputs"])))
