"""Parse a source as its compiler would: with its flags, and with nvcc's leniency."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from workbench.analysis import reader
from workbench.analysis.nodes import FUNCTIONS, Node
from workbench.analysis.program import Diagnostic, Mend, Passes, Program
from workbench.analysis.views import Patch, View
from workbench.files import SourceText
from workbench.libraries.headers import HIP_RUNTIME
from workbench.libraries.support import AS_TEXT, FOLDER, INCLUDE_DIR
from workbench.libraries.table import is_slow_header
from workbench.settings import Settings
from workbench.source.syntax import function_at
from workbench.source.tokens import Directive, SourceFile, Span, span
from workbench.targets import Language, get_target
from workbench.toolchain import commands
from workbench.toolchain.dialect.repairs import MOST_ROUNDS, repair
from workbench.toolchain.dialect.spots import Spot
from workbench.toolchain.dialect.text import respell
from workbench.toolchain.parallel import in_parallel
from workbench.toolchain.passes import NEEDS_RELOCATION, Side, is_plain_text, pass_command
from workbench.toolchain.pytorch.abridged import may_need_whole
from workbench.toolchain.pytorch.parses import for_parse
from workbench.toolchain.pytorch.precompiled import (
    NO_BODIES,
    abridging,
    builds_on_pytorch,
    layers,
    uses_tensors,
)

_STANDARD = """
    algorithm array atomic chrono complex deque fstream functional iomanip iostream iterator list
    map memory mutex numeric queue random set sstream stdexcept string thread tuple unordered_map
    unordered_set vector
""".split()  # noqa: SIM905
"""Slow to parse. They are precompiled together, so that all files share one header."""

_STEERS = re.compile(
    r"NDEBUG|_GLIBCXX_\w+|_[A-Z]+_SOURCE|_FILE_OFFSET_BITS|__(?:CUDA|HIP)_NO_\w+|_CG_\w+"
    r"|(?:CUDA|HIP)_(?:API_PER|NO_|ENABLE_|DISABLE_|FORCE_)\w+|_?(?:THRUST|CUB|CCCL|LIBCUDACXX)_\w+"
    r"|QUALIFIERS|__HIP_PLATFORM\w+"
)
"""The macros that change what the headers of libraries declare."""

_HIP_ARCH = "gfx90a"
"""It has all that some targets lack. What they lack, rules report by target."""

_SIDE_MACROS = ("__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__", "CUDA_COMPAT_ARCH")
_REACHES_OUT = re.compile(r"\b(?:template|constexpr|auto)\b")
_HEADER = re.compile(r'[<"](?:\.\./)*([\w./]+)[>"]')
_CLASH = re.compile(r"reference to .* is ambiguous|redefinition of|conflict|.* is not a class")
_AS_TEXT = re.compile(rf'{AS_TEXT}/[\w.]+"')
_WAY_TO_SUPPORT = re.compile(rf'"((?:\.\./)+){FOLDER}/')


def parse(
    files: Sequence[SourceFile],
    language: Language,
    settings: Settings,
    patches: Sequence[Patch] | None = None,
) -> Passes:
    """The first of `files` includes the others.

    With `patches`, clang reads the files with those changes, and all places are still those of
    `files`. Without, it mends what only nvcc accepts, and notes how.
    """
    settings = for_parse(settings, [file.text for file in files], language)
    sides: list[Side] = ["device"]
    indices = (token for file in files for token in file.named("threadIdx"))
    has_no_index = all(token.branch or token.directive for token in indices)
    if has_no_index and is_plain_text(files[0].path, files[0].text):
        sides = ["plain"]
    elif any(name in file.names for file in files for name in _SIDE_MACROS):
        sides.append("host")
    passes = [partial(_parse, files, language, side, settings, patches) for side in sides]
    return Passes(in_parallel(passes) if len(passes) > 1 else [passes[0]()])


def prepare() -> None:
    """Build the reader and the precompiled headers that most files use, unless they are cached."""
    languages: tuple[Language, ...] = ("cuda", "hip")
    for text, language in product(("", "#include <vector>\n"), languages):
        file = SourceFile(Path("first.cu"), SourceText(f"{text}#ifdef __CUDA_ARCH__\n#endif\n"))
        parse([file], language, Settings())


def _command(main: SourceFile, language: Language, side: Side, settings: Settings) -> list[str]:
    target = get_target(settings.reference_arch if language == "cuda" else _HIP_ARCH)
    quiet = ("-ferror-limit=0", "-fno-spell-checking")
    return [*pass_command(main.path, target, side, settings), *quiet, f"-idirafter{INCLUDE_DIR}"]


def _parse(
    files: Sequence[SourceFile],
    language: Language,
    side: Side,
    settings: Settings,
    patches: Sequence[Patch] | None,
) -> Program:
    command = [*_command(files[0], language, side, settings), *commands.include_flags(settings)]
    if language == "hip" and side != "plain":
        command += ["-include", HIP_RUNTIME]
    if builds_on_pytorch(settings) and any(uses_tensors(file.text) for file in files):
        command += ["-include", "torch/types.h"]  # As `load_inline` does.
    as_nvcc = language == "cuda" and side != "plain"
    texts = {file: respell(file.text) if as_nvcc else _with_support(file.text) for file in files}
    mends: list[Mend] = []
    only = _functions_that_differ(files) if side == "host" else []

    def read(flags: Sequence[str]) -> Program:
        by_file = defaultdict(list)
        for where, text in patches or (patch for found in mends for patch in found.patches):
            by_file[where.file].append((where, _with_support(text)))
        views = [View(file, texts[file], by_file[file]) for file in files]
        kept = [word for name in only for word in ("-Xclang", "-plugin-arg-keep", "-Xclang", name)]
        bodies = [*NO_BODIES, *kept] if only else []
        return Program.read([*command, *flags, *bodies], views)

    try:
        flags = _precompiled_flags(files, language, side, settings, patches or ())
        program = read(flags)
        if builds_on_pytorch(settings) and any(may_need_whole(e.message) for e in program.errors):
            flags = _precompiled_flags(files, language, side, settings, patches or (), whole=True)
            program = read(flags)
        if any(_changes_others(one) for name in only for one in program.named(name)):
            only = []
            program = read(flags)
        if flags and any(map(_may_come_from_precompiling, program.errors)):
            program = read(flags := [])
        if any(NEEDS_RELOCATION in error.message for error in program.errors):
            program = read(flags := ["-fgpu-rdc"])
        for _ in range(MOST_ROUNDS if patches is None and side != "plain" else 0):
            if not (more := list(_mends(program.errors, files, mends))):
                break
            mends += more
            program = read(flags)
    except reader.Unreadable as error:
        return Program(failure=f"clang {error}")
    program.mends = mends
    return program


def _functions_that_differ(files: Sequence[SourceFile]) -> list[str]:
    """Those that test for the side, if nothing else does. The host pass then skips the rest."""
    names = set()
    for token in (token for file in files for token in file.named(*_SIDE_MACROS)):
        chain, function = token.directive.chain if token.directive else [], function_at(token)
        if not chain or not function or _REACHES_OUT.search(function.head.text):
            return []
        branches = span(chain[0].hash, chain[-1].hash)
        inner = (one.directive for one in branches.tokens if one.directive)
        defines = any(not one.chain and one.name != "pragma" for one in inner)
        if defines or not function.body.contains(branches):
            return []
        names.add(function.name.text)
    return sorted(names)


def _changes_others(function: Node) -> bool:
    """Whether what it is on one side depends on its callers, or matters to them."""
    return function.kind in FUNCTIONS and (
        not function.flags.isdisjoint(("dependent", "constexpr"))
        or any(node.kind == "CUDAKernelCallExpr" for node in function.walk())
    )


def _with_support(text: str) -> str:
    """A port's support headers are not written yet, so they are found where they ship from."""
    text = _AS_TEXT.sub(lambda name: f'{FOLDER}/rtc.h"'.ljust(len(name[0])), text)
    return _WAY_TO_SUPPORT.sub(lambda way: f'{" " * len(way[1])}"{FOLDER}/', text)


def _precompiled_flags(
    files: Sequence[SourceFile],
    language: Language,
    side: Side,
    settings: Settings,
    patches: Sequence[Patch],
    *,
    whole: bool = False,
) -> list[str]:
    """One header has the runtime and the standard library, and a second the GPU's libraries."""
    if files[0].suffix == ".c":
        return []
    steering = tuple(one for one in settings.defines if _STEERS.fullmatch(one.partition("=")[0]))
    command = _command(files[0], language, side, replace(settings, defines=steering))
    directives = [found for file in files for found in file.directives]
    included = list(_sure_includes(directives, patches))
    runtime = "cuda_runtime.h" if language == "cuda" else HIP_RUNTIME
    common = [runtime] if side != "plain" or runtime in included else []
    texts = [file.text for file in files] if builds_on_pytorch(settings) else []
    of_pytorch = layers(texts, has_types=any(map(uses_tensors, texts)))
    common += _STANDARD if of_pytorch or any(one.header in _STANDARD for one in directives) else ()
    header = reader.precompile(command, common, None)
    search, added = abridging(command, "\n".join(texts)) if of_pytorch and not whole else ([], [])
    for name in of_pytorch:  # No rule looks into PyTorch's functions.
        header = reader.precompile([*command, *search, *NO_BODIES], [name], header) or header
    libraries = [name for name in dict.fromkeys(included) if is_slow_header(name)]
    # The program's macros may choose what those libraries declare.
    macros = (found.macro.text for found in directives if found.macro)
    if libraries and not any(_STEERS.fullmatch(name) for name in macros):
        header = reader.precompile(command, libraries, header) or header
    return [*reader.precompiled_flags(header), *search, *added]


def _sure_includes(directives: Sequence[Directive], patches: Sequence[Patch]) -> Iterator[str]:
    """The headers that are included under no condition, once the patches are in place."""
    changed = set()
    for where, text in patches:
        changed.add(where.first.directive if where.end > where.start else None)
        if not where.first.branch:
            yield from _HEADER.findall(text) if "#include" in text or text[:1] in '<"' else ()
    kept = (found for found in directives if not found.branch and found not in changed)
    yield from filter(None, (found.header for found in kept))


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

    def spot(at: Span | None, message: str) -> Spot:
        path, start = (str(at.file.path), at.start) if at else ("", 0)
        return Spot(path, texts.get(path, ""), start, message, texts)

    for error in errors:
        notes = []
        for part in (error, *error.notes):
            notes += [spot(part.place, part.message)] if part.place and part is not error else []
            in_macro = [at for at in (part.spelled, part.subject) if at and at.first.in_macro_body]
            notes += (spot(at, "expanded from") for at in in_macro[:1])
        place, found = error.users_place, repair(spot(error.place, error.message), notes)
        if place and found:
            made = ((Span(by_path[p.path], p.start, p.end), p.text) for p in found.patches)
            if patches := [patch for patch in made if patch not in done]:
                done.update(patches)
                yield Mend(found.kind, found.reason, place, patches)
