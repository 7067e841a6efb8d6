"""One cached compiler pass over one file: its device side, its host side, or plain C++."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from workbench.files import read_source
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain import commands
from workbench.toolchain.cache import cached, digest
from workbench.toolchain.dependencies import dependency_flags, read_dependencies
from workbench.toolchain.diagnostics import (
    CompileError,
    changeable,
    is_users_file,
    parse_diagnostics,
    run_tool,
)
from workbench.toolchain.dialect.repairs import MOST_ROUNDS
from workbench.toolchain.dialect.text import code_only
from workbench.toolchain.overlay import Overlay
from workbench.toolchain.precompiled import may_have_caused, precompiled_header_flags
from workbench.toolchain.pytorch.abridged import may_need_whole
from workbench.toolchain.pytorch.precompiled import builds_on_pytorch, pytorch_header_flags

Side = Literal["device", "host", "plain"]

_PLAIN_SUFFIXES = {".c", ".cc", ".cpp", ".cxx"}
_DEVICE_CODE = re.compile(r"\b__(?:global|device)__\b|<<<|<< +<(?!\w+>\s*\()|hipLaunchKernelGGL")
_OWN_HEADERS = Path(__file__).with_name("include")
FROM_CUDA_13 = {
    "no matching function for call to 'cuCtxCreate_v2'": "cuda_13_contexts.h",
    "no matching function for call to 'cudaGraphAddNode'": "cuda_13_graphs.h",
    "no matching function for call to 'cudaStreamGetCaptureInfo": "cuda_13_graphs.h",
    "no matching function for call to 'cudaStreamUpdateCaptureDep": "cuda_13_graphs.h",
    "undeclared identifier 'CUFFT_": "cuda_13_fft.h",
}
"""Errors that the toolchain's older headers cause, and the header that supplies what they lack."""
NEEDS_RELOCATION = "(i.e. requires -fgpu-rdc)"
"""The end of clang's error for a launch from device code."""
_CHANGES_HEADERS = re.compile(
    r"-[DUO].|-std=|-march=|-m(?:no-)?wavefrontsize"
    r"|-f(?:no-)?(?:gpu-|cuda-|fast-math|finite-math|PI[CE]|pi[ce]|openmp|exceptions|rtti|sanitize|wrapv)"
)


@dataclass(frozen=True)
class PassResult:
    output: Path
    warnings: tuple[Finding, ...]
    inputs: tuple[Path, ...]
    """The user's files that the pass read."""

    @property
    def log(self) -> str:
        return self.output.with_name("log").read_text()


def is_plain_cxx(source: Path) -> bool:
    """Whether `source` is a C or C++ file with no sign of device code."""
    return source.suffix in _PLAIN_SUFFIXES and is_plain_text(source, read_source(source).text)


def is_plain_text(source: Path, text: str) -> bool:
    is_named_so = source.suffix in _PLAIN_SUFFIXES and source.suffixes[-2:-1] != [".cu"]
    return is_named_so and not _DEVICE_CODE.search(text)


def run_pass(
    source: Path,
    target: Target,
    side: Side,
    flags: Sequence[str],
    settings: Settings,
    *,
    may_relocate: bool = False,
) -> PassResult:
    """Compile with `flags`, which choose the kind of output. Raises `CompileError`.

    With `may_relocate`, CUDA that launches from device code becomes relocatable, as it must.
    """
    text = read_source(source).text
    source = source.absolute()
    command = pass_command(source, target, side, settings)
    includes = commands.include_flags(settings)

    def produce(folder: Path) -> list[Path]:
        # A header of the user's counts as a system header when one includes it.
        extra = ["-fno-color-diagnostics", *dependency_flags(folder), "-Xclang", "-sys-header-deps"]
        nvcc = target.language == "cuda" and side != "plain"
        overlay = Overlay(source, settings.include_dirs, nvcc=nvcc)
        precompiled, seen_by_headers = [], [*command, *_header_flags(flags)]
        if builds_on_pytorch(settings):
            precompiled = pytorch_header_flags(seen_by_headers, overlay.texts)
        if side != "plain":
            # Both sides must agree on this id, which names the file's static device symbols.
            extra += [f"-cuid={digest(source, settings.defines, includes)}"]
            precompiled = precompiled or precompiled_header_flags(
                seen_by_headers, target, text, settings
            )
        arguments = [*command, *includes, *flags, *extra, str(source), "-o", str(folder / "output")]
        try:
            try:
                log = _compile([*arguments, *precompiled], source, overlay, folder)
            except CompileError as error:
                if not (precompiled and builds_on_pytorch(settings) and may_need_whole(error.log)):
                    raise
                precompiled = pytorch_header_flags(seen_by_headers, overlay.texts, whole=True)
                log = _compile([*arguments, *precompiled], source, overlay, folder)
        except CompileError as error:
            if may_relocate and NEEDS_RELOCATION in error.log:
                arguments.append("-fgpu-rdc")
            elif not precompiled or not may_have_caused(error):
                raise
            log = _compile(arguments, source, overlay, folder)
        (folder / "log").write_text(log, errors="replace")
        inputs = changeable(read_dependencies(folder))
        (folder / "inputs").write_text(json.dumps(list(map(str, inputs))))
        return inputs

    folder = cached(f"{side}-pass", (command, includes, tuple(flags), source, text), produce)
    warnings = parse_diagnostics((folder / "log").read_text(), source)
    if target.language == "cuda" and side == "device" and "-c" in flags:
        warnings += _managed_variables(source, text)
    inputs = filter(is_users_file, map(Path, json.loads((folder / "inputs").read_text())))
    return PassResult(folder / "output", tuple(warnings), tuple(inputs))


def pass_command(source: Path, target: Target, side: Side, settings: Settings) -> list[str]:
    """The start of a pass's command. The user's flags come last, so that they win."""
    language = ["-O2", *commands.language_flags(settings)]
    if side == "plain":
        language = [flag for flag in language if not flag.startswith(("-fgpu-", "-fcuda-"))]
        if source.suffix == ".c":
            language = ["-xc", *(flag for flag in language if not flag.startswith("-std="))]
        headers = *commands.runtime_header_flags(target), *commands.fallback_header_flags(target)
        return [*commands.cxx_command(), *headers, *language]
    return [*commands.gpu_command(target), f"--offload-{side}-only", *language]


def _managed_variables(source: Path, text: str) -> list[Finding]:
    """Only the simulator can join the two copies that clang's CUDA makes of such a variable."""
    at = code_only(text).find("__managed__") if "__managed__" in text else -1
    message = (
        "clang builds __managed__ as __device__, so on a real NVIDIA GPU the host does not see "
        "this variable; build with nvcc, or use cudaMallocManaged"
    )
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return [Finding(str(source), line, column, "compile", "warning", message)] if at >= 0 else []


def _header_flags(flags: Sequence[str]) -> list[str]:
    """Those of a pass's own flags that can change what a header means."""
    return [
        flag
        for previous, flag in pairwise(["", *flags])
        if _CHANGES_HEADERS.match(flag) and not previous.startswith(("-X", "-mllvm"))
    ]


def _compile(arguments: Sequence[str], source: Path, overlay: Overlay, folder: Path) -> str:
    """The compiler's log. An error that nvcc would not raise is mended, and the pass run again."""
    is_cuda = "-D__HIP_PLATFORM_AMD__=1" not in arguments
    for _ in range(MOST_ROUNDS):
        try:
            return run_tool([*arguments, *overlay.flags(folder)], source)
        except CompileError as error:
            newer = (name for text, name in FROM_CUDA_13.items() if text in error.log and is_cuda)
            if added := {f"--include={_OWN_HEADERS / name}" for name in newer} - {*arguments}:
                arguments = [*arguments, *sorted(added)]
            elif not overlay.mend(error.log):
                raise
    return run_tool([*arguments, *overlay.flags(folder)], source)
