"""Compile Ascend C against the CPU model."""

import json
import os
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from workbench.analysis.program import Program
from workbench.analysis.reader import Unreadable
from workbench.analysis.views import Patch, View
from workbench.backends.ascend.model.entries import kernel_entries
from workbench.backends.ascend.model.gaps import explain
from workbench.backends.ascend.model.launches import plain_launches
from workbench.backends.ascend.model.restrictions import check_device_code
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.source.tokens import SourceFile
from workbench.targets import Target
from workbench.toolchain import commands
from workbench.toolchain.cache import cached, digest, file_digest
from workbench.toolchain.dependencies import dependency_flags, read_dependencies
from workbench.toolchain.diagnostics import CompileError, run_tool
from workbench.toolchain.parallel import in_parallel

INCLUDE_DIR = Path(__file__).parent / "include"
_RUNTIME_DIR = Path(__file__).parent / "runtime"
_ENTROPY = Path(__file__).parents[2] / "simulator/runtime/host/entropy.h"
_BUILTINS = "ascend_model/builtins.h"
_CUBE_ONLY = "ASCENDC_CUBE_ONLY"
_PART_OF_THE_MODEL = ("ascendcl", "platform", "tiling_api", "runtime", "register")
_LIBRARY_HEADER = re.compile(r"[a-z_]+|(?:std[a-z]+|math|string)\.h|(?:ATen|c10|torch)/[\w/]+\.h")


def build_program(sources: Sequence[Path], target: Target, settings: Settings) -> Path:
    """Raises `CompileError` or `Unsupported`."""
    libraries = [f"-L{Path(folder).absolute()}" for folder in settings.library_dirs]
    libraries += (f"-l{name}" for name in settings.libraries if name not in _PART_OF_THE_MODEL)
    return link(sources, target, settings, libraries)


def link(sources: Sequence[Path], target: Target, settings: Settings, flags: Sequence[str]) -> Path:
    steps = [partial(compile_object, source, target, settings) for source in sources]
    objects = in_parallel([*steps, partial(_runtime, target)])

    def produce(folder: Path) -> None:
        command = commands.local_link_command()
        run_tool([*command, *objects, *flags, "-o", folder / "program"], sources[0])

    return cached("ascend-program", (*map(file_digest, objects), *flags), produce) / "program"


def compile_object(source: Path, target: Target, settings: Settings) -> Path:
    source = source.absolute()
    files = find_sources(source, None, settings, None).files
    command = [*_command(target), *commands.language_flags(settings)]

    def produce(folder: Path) -> list[Path]:
        arguments = [
            *command,
            *_precompiled_header_flags(command, files[0], settings),
            *commands.include_flags(settings),
        ]
        program = _parse(arguments, files)
        is_cube_only = any(_CUBE_ONLY in word for word in arguments)
        is_cube_only |= any(_CUBE_ONLY in file.names for file in files)
        entries = list(kernel_entries(program, is_cube_only=is_cube_only))
        arguments += _overlay_flags(files, entries, folder)
        try:
            run_tool(
                [*arguments, *dependency_flags(folder), "-c", source, "-o", folder / "o"], source
            )
        except CompileError as error:
            raise explain(error) from None
        if violations := check_device_code(program):
            raise CompileError(violations)
        return read_dependencies(folder)

    texts = [(str(file.path), file.text) for file in files]
    key = (command, commands.include_flags(settings), texts, _model_digest())
    return cached("ascend-object", key, produce) / "o"


def _parse(command: Sequence[str], files: Sequence[SourceFile]) -> Program:
    views = [View(file, file.text, plain_launches(file)) for file in files]
    try:
        return Program.read([*command, "-w"], views)
    except Unreadable as error:
        raise WorkbenchError(f"cannot read {files[0].path}: clang {error}") from None


def _command(target: Target) -> list[str]:
    return [
        *commands.cxx_command(),
        *("-xc++", "-O2", "-fPIC", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"),
        "-Wno-missing-template-arg-list-after-template-kw",  # The vendor's samples rely on it.
        *_instruction_flags(),
        *("-isystem", str(INCLUDE_DIR), "-fno-color-diagnostics"),
        f"-DASCEND_MODEL_UB_BYTES={target.shared_bytes}",
        f"-DASCEND_MODEL_CORES={target.multiprocessors}",
    ]


@cache
def _instruction_flags() -> list[str]:
    """Wider vectors, fused multiply-adds and conversions to half, where this processor has them."""
    features = Path("/proc/cpuinfo").read_text().split()
    return [f"-m{name}" for name in ("avx2", "f16c", "fma") if name in features]


@cache
def _model_digest() -> str:
    files = sorted(path for root in (INCLUDE_DIR, _RUNTIME_DIR) for path in root.rglob("*.*"))
    return digest(*map(file_digest, [*files, _ENTROPY]))


def _runtime(target: Target) -> Path:
    def produce(folder: Path) -> None:
        # One translation unit parses the standard headers once.
        source = folder / "runtime.cpp"
        parts = sorted(_RUNTIME_DIR.glob("*.cpp"))
        source.write_text("".join(f"#include <{part.name}>\n" for part in parts))
        flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{_RUNTIME_DIR}"]
        run_tool([*_command(target), *flags, "-c", source, "-o", folder / "o"], source)

    return cached("ascend-runtime", (_command(target), _model_digest()), produce) / "o"


def _overlay_flags(
    files: Sequence[SourceFile], entries: Sequence[Patch], folder: Path
) -> list[str]:
    """Has the compiler read each file with its launches and entries, under the file's own name."""
    roots = []
    for number, file in enumerate(files):
        patches = [*plain_launches(file), *(one for one in entries if one[0].file is file)]
        copy, text = folder / f"source-{number}", file.text
        for where, new in sorted(patches, key=lambda patch: patch[0][1:], reverse=True):
            text = text[: where.start] + new + text[where.end :]
        is_wide = file.form.encoding.startswith(("utf-16", "utf-32"))
        copy.write_bytes(text.encode() if is_wide else file.form.encode(text))
        name = os.path.abspath(file.path)  # noqa: PTH100
        roots.append({"type": "file", "name": name, "external-contents": str(copy)})
    listing = folder / "overlay.json"
    content = {"version": 0, "use-external-names": False, "roots": roots}
    listing.write_bytes(os.fsencode(json.dumps(content, ensure_ascii=False)))
    return ["-ivfsoverlay", str(listing)]


def _precompiled_header_flags(
    command: Sequence[str], file: SourceFile, settings: Settings
) -> list[str]:
    prologue = "".join(
        f"#include <{name}>\n" for name in (_BUILTINS, *_leading_headers(file, settings))
    )

    def produce(folder: Path) -> None:
        source = folder / "prologue.h"
        source.write_text(prologue)
        emit = ["-S", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp"]
        run_tool(
            [*command, *emit, "-fpch-instantiate-templates", source, "-o", folder / "pch"], source
        )

    try:
        header = cached("pch", (tuple(command), prologue, _model_digest()), produce) / "pch"
    except CompileError:
        return ["-include", _BUILTINS]  # The compile proper reports the cause on the user's line.
    return ["-Xclang", "-include-pch", "-Xclang", str(header)]


def _leading_headers(file: SourceFile, settings: Settings) -> list[str]:
    """The library headers that the file starts with. Compiling them early changes nothing."""
    names, position = [], 0
    folders = [file.path.parent, *map(Path, settings.include_dirs)]
    for directive in file.directives:
        name = directive.header
        if not name or directive.hash.index != position:
            break
        if any((folder / name).is_file() for folder in folders):
            break
        if not (INCLUDE_DIR / name).is_file() and not _LIBRARY_HEADER.fullmatch(name):
            break
        names.append(name)
        position = directive.tokens[-1].index + 1
    return names
