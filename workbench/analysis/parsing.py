"""Parse a source as its compiler would: with its flags, and with nvcc's leniency."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from workbench.analysis import reader
from workbench.analysis.program import Diagnostic, Mend, Program
from workbench.analysis.views import View
from workbench.libraries.headers import (
    HIP_RUNTIME,
    is_hip_header,
    is_library_header,
    is_vendored_library,
)
from workbench.libraries.support import FOLDER, INCLUDE_DIR, support_name
from workbench.settings import Settings
from workbench.source.tokens import SourceFile, Span
from workbench.targets import DEFAULT_ARCH, Language, get_target
from workbench.toolchain import commands
from workbench.toolchain.dialect.repairs import MOST_ROUNDS, Spot, repair
from workbench.toolchain.dialect.text import respell
from workbench.toolchain.passes import Side, pass_command

NARROWING = "c++11-narrowing"
"""The errors of this group are wanted in CUDA too, where a compile lets them pass."""

_STANDARD = """
    algorithm array atomic chrono complex deque fstream functional iomanip iostream iterator list
    map memory mutex numeric queue random set sstream stdexcept string thread tuple unordered_map
    unordered_set vector
""".split()  # noqa: SIM905
"""Slow to parse. They are precompiled together, so that all files share one header."""

_STEERS_HEADERS = re.compile(r"_.*|NDEBUG|(?:CUDA|HIP|THRUST|CUB|CCCL|LIBCUDACXX|ROC)\w*_\w+")
_CLASH = re.compile(r"reference to .* is ambiguous|redefinition of|conflict|.* is not a class")
_WAY_TO_SUPPORT = re.compile(rf'"((?:\.\./)+){FOLDER}/')


def compile_command(
    main: SourceFile, language: Language, side: Side, settings: Settings
) -> list[str]:
    """All flags of a parse but those that name the user's folders."""
    target = get_target(settings.reference_arch if language == "cuda" else DEFAULT_ARCH)
    quiet = ("-ferror-limit=0", "-fno-spell-checking", "-w", f"-Werror={NARROWING}")
    return [*pass_command(main.path, target, side, settings), *quiet]


def parse(
    files: Sequence[SourceFile], language: Language, side: Side, settings: Settings, *, mend: bool
) -> Program:
    """The first of `files` includes the others. With `mend`, it takes what nvcc takes."""
    command = compile_command(files[0], language, side, settings)
    command += [*commands.include_flags(settings), f"-idirafter{INCLUDE_DIR}"]
    if language == "hip" and side != "plain":
        command += ["-include", HIP_RUNTIME]
    as_nvcc = language == "cuda" and side != "plain"
    texts = {file: respell(file.text) if as_nvcc else _with_support(file.text) for file in files}
    mends: list[Mend] = []

    def read(flags: Sequence[str]) -> Program:
        patches = [patch for found in mends for patch in found.patches]
        views = [View(f, texts[f], (p for p in patches if p[0].file is f)) for f in files]
        data = {str(view.file.path.absolute()): view.data for view in views}
        return Program(views, reader.read([*command, *flags], data))

    try:
        flags = _precompiled_flags(files, language, side, settings)
        program = read(flags)
        if flags and any(map(_may_come_from_precompiling, program.errors)):
            program = read(flags := [])
        for _ in range(MOST_ROUNDS if mend and side != "plain" else 0):
            if not (more := list(_mends(program.errors, files, mends))):
                break
            mends += more
            program = read(flags)
    except reader.Unreadable as error:
        return Program(failure=f"clang {error}")
    program.mends = mends
    return program


def _with_support(text: str) -> str:
    """A port's support headers are not written yet, so they are found where they ship from."""
    return _WAY_TO_SUPPORT.sub(lambda way: f'{" " * len(way[1])}"{FOLDER}/', text)


def _precompiled_flags(
    files: Sequence[SourceFile], language: Language, side: Side, settings: Settings
) -> list[str]:
    """One header has the runtime and the standard library, and a second the GPU's libraries."""
    if files[0].suffix == ".c":
        return []
    steering = (
        found for found in settings.defines if _STEERS_HEADERS.fullmatch(found.split("=")[0])
    )
    command = compile_command(files[0], language, side, replace(settings, defines=tuple(steering)))
    directives = [found for file in files for found in file.directives]
    included = [found.header for found in directives if found.header and not found.branch]
    runtime = (
        [HIP_RUNTIME] if HIP_RUNTIME in included or (language == "hip" and side != "plain") else []
    )
    is_slow = any(found.header in _STANDARD for found in directives)
    common = [*runtime, *(_STANDARD if is_slow else ())]
    header = reader.precompile(command, common, None)
    # The program's macros may choose what those libraries declare.
    macros = (
        found.macro for found in directives if found.macro and not _is_guard(found.macro.text)
    )
    libraries = [name for name in dict.fromkeys(map(_library, included)) if name]
    if libraries and not any(_STEERS_HEADERS.fullmatch(macro.text) for macro in macros):
        header = (
            reader.precompile([*command, f"-idirafter{INCLUDE_DIR}"], libraries, header) or header
        )
    return reader.precompiled_flags(header)


def _is_guard(macro: str) -> bool:
    return bool(re.search(r"_(?:H|HPP|CUH|CU|INCLUDED)_*$|CHECK|CALL", macro, re.IGNORECASE))


def _library(header: str) -> str | None:
    """`header`, if it is one of a GPU library's that no pass has by itself."""
    if re.fullmatch(r"cuda(?:_runtime(?:_api)?)?\.h|hip/hip_runtime(?:_api)?\.h", header):
        return None
    is_known = is_library_header(header) or is_hip_header(header) or is_vendored_library(header)
    return header if is_known else support_name(header)


def _may_come_from_precompiling(error: Diagnostic) -> bool:
    """A precompiled header declares more than the file asked for, and before the file's macros."""
    is_clash = _CLASH.match(error.message) and any(note.in_library for note in error.notes)
    return bool(is_clash) or (error.in_library and not error.users_place)


def _mends(
    errors: Sequence[Diagnostic], files: Sequence[SourceFile], earlier: Sequence[Mend]
) -> Iterator[Mend]:
    by_path = {str(file.path): file for file in files}
    texts = {path: file.text for path, file in by_path.items()}
    done = {patch for found in earlier for patch in found.patches}
    for error in errors:
        spots = [
            Spot(str(at.file.path), at.file.text, at.start, part.message, texts)
            for part in (error, *error.notes)
            if (at := part.place)
        ]
        if error.place and (found := repair(spots[0], spots[1:])):
            made = ((Span(by_path[p.path], p.start, p.end), p.text) for p in found.patches)
            if patches := [patch for patch in made if patch not in done]:
                done.update(patches)
                yield Mend(found.kind, found.reason, error.place, patches)
