"""One cached compiler pass over one file: its device side, its host side, or plain C++."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.files import read_source
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain import commands
from workbench.toolchain.cache import cached, digest
from workbench.toolchain.dependencies import dependency_flags, read_dependencies
from workbench.toolchain.diagnostics import is_users_file, parse_diagnostics, run_tool
from workbench.toolchain.precompiled import precompiled_header_flags

Side = Literal["device", "host", "plain"]

_PLAIN_SUFFIXES = {".c", ".cc", ".cpp", ".cxx"}
_DEVICE_CODE = re.compile(r"\b__(?:global|device)__\b|<<<|hipLaunchKernelGGL")


@dataclass(frozen=True)
class PassResult:
    output: Path
    warnings: tuple[Finding, ...]
    inputs: tuple[Path, ...]
    """The user's files that the pass read."""


def is_plain_cxx(source: Path) -> bool:
    """Whether `source` is a C or C++ file with no sign of device code."""
    return source.suffix in _PLAIN_SUFFIXES and not _DEVICE_CODE.search(read_source(source).text)


def run_pass(
    source: Path, target: Target, side: Side, flags: Sequence[str], settings: Settings
) -> PassResult:
    """Compile with `flags`, which choose the kind of output. Raises `CompileError`."""
    text = read_source(source).text
    source = source.absolute()
    command = _pass_command(source, target, side, settings)
    includes = commands.include_flags(settings)

    def produce(folder: Path) -> list[Path]:
        extra = ["-fno-color-diagnostics", *dependency_flags(folder)]
        if side != "plain":
            # Both sides must agree on this id, which names the file's static device symbols.
            extra += [f"-cuid={digest(source)}"]
            extra += precompiled_header_flags(command, target, text, settings)
        arguments = [*command, *includes, *flags, *extra, str(source), "-o", str(folder / "output")]
        (folder / "log").write_text(run_tool(arguments, source), errors="replace")
        return read_dependencies(folder)

    folder = cached(side, (command, includes, tuple(flags), source, text), produce)
    warnings = parse_diagnostics((folder / "log").read_text(), source)
    inputs = filter(is_users_file, read_dependencies(folder))
    return PassResult(folder / "output", tuple(warnings), tuple(inputs))


def _pass_command(source: Path, target: Target, side: Side, settings: Settings) -> list[str]:
    language = commands.language_flags(settings)
    if side == "plain":
        if source.suffix == ".c":
            language = ["-xc", *(flag for flag in language if not flag.startswith("-std="))]
        return [*commands.cxx_command(), *commands.runtime_header_flags(target), *language, "-O2"]
    return [*commands.gpu_command(target), f"--offload-{side}-only", *language, "-O2"]
