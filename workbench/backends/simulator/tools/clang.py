"""Takes the command line of ROCm's clang. What has no HIP source in it goes to the real one."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.backends.simulator.tools.objects import (
    Request,
    compile_object,
    forced_include,
    is_users_folder,
)
from workbench.backends.simulator.tools.toolset import (
    DEVICE_LINK,
    Toolset,
    call,
    with_response_files,
)
from workbench.errors import WorkbenchError
from workbench.toolchain.fatbin import RELOCATABLE
from workbench.toolchain.locate import find_toolchain

_VALUED = re.compile(
    r"(-MF|-MT|-MQ|-isystem|-iquote|-idirafter|-include|-imacros|-o(?!ffload)|-[xIDULl])(.*)"
    r"|(-Xlinker|-Xclang|-Xarch_\w+|-Xoffload-linker|-mllvm|-[zuT]|--param)()",
    re.DOTALL,
)
_MAKES_NO_OBJECT = {
    *("-E", "-M", "-MM", "-S", "-fsyntax-only", "-###"),
    *("--offload-device-only", "--cuda-device-only"),
}
_TARGET = re.compile(r"--(?:offload-arch|amdgpu-target|cuda-gpu-arch)=.*")
_OURS_TO_CHOOSE = re.compile(
    r"-[cv]|-O.*|-g(?:\d|gdb.*|line-.*|dwarf.*|split-dwarf)?|-f(?:no-)?(?:PI[CE]|pi[ce]|lto.*)"
    r"|-save-temps.*|--(?:start|end)-no-unused-arguments|--driver-mode=.*|-fuse-ld=.*"
    r"|-Wl,.*|-shared|-static.*|-rdynamic|--hip-link|--emit-static-lib|-r|--offload-compress"
)


@dataclass
class _Line:
    request: Request = field(default_factory=lambda: Request(flags=["-Qunused-arguments"]))
    words: list[str | Path] = field(default_factory=list)
    """For the real compiler. A `Path` stands for a HIP source."""
    has_other_inputs: bool = False
    output: str | None = None

    @property
    def sources(self) -> list[Path]:
        return [word for word in self.words if isinstance(word, Path)]


def run(toolset: Toolset, name: str, words: Sequence[str]) -> int:
    real = Path(toolset.root, "llvm/bin", f"real-{name}")
    words = list(with_response_files(words))
    line = read_line(words)
    if _MAKES_NO_OBJECT.intersection(words) or not (line.sources or line.has_other_inputs):
        return call([real, *words])
    if "-c" not in words:
        with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
            return _link(toolset, real, line, "--hip-link" in words, Path(scratch))
    if not line.sources:
        return call([real, *words])
    if line.output and len(line.sources) > 1:
        raise WorkbenchError("cannot specify -o when generating multiple output files")
    for source in line.sources:
        compile_object(toolset, source, line.request, Path(line.output or f"{source.stem}.o"))
    others = [word for word in line.words if isinstance(word, str)]
    return call([real, *others]) if line.has_other_inputs else 0


def _link(toolset: Toolset, real: Path, line: _Line, links_hip: bool, scratch: Path) -> int:
    words, objects = [], []
    for number, word in enumerate(line.words):
        if isinstance(word, Path):
            objects.append(scratch / f"{number}-{word.stem}.o")
            compile_object(toolset, word, line.request, objects[-1])
        words.append(str(objects[-1]) if isinstance(word, Path) else word)
    is_archive = "--emit-static-lib" in words
    if is_archive:
        words = [word for word in words if word not in ("--emit-static-lib", "-shared")]
        words += ["-r", "-o", str(scratch / "linked.o")]
    is_hip = links_hip or bool(objects)
    linker = ["-Qunused-arguments", f"--ld-path={toolset.linkers / 'clang/ld.lld'}"]
    runtime = ["-lamdhip64"] if is_hip and "-r" not in words else []
    device_link = {DEVICE_LINK: "1"} if is_hip and line.request.is_separable else None
    status = call([real, *linker, *words, *runtime], device_link)
    if status or not is_archive:
        return status
    archive = Path(line.output or "a.out")
    archive.unlink(missing_ok=True)
    return call([find_toolchain().tool("llvm-ar"), "rcs", archive, scratch / "linked.o"])


def read_line(words: Sequence[str]) -> _Line:
    line, language, remaining = _Line(), "none", iter(words)
    for word in remaining:
        if found := _VALUED.fullmatch(word):
            flag, value = found[1] or found[3], found[2] or next(remaining, "")
            if flag == "-x":
                language = value
            else:
                line.words += [flag, value]
                _add_valued(line, flag, value)
        elif word.startswith("-") and word != "-":
            _add_switch(line, word)
        elif language == "hip" or (language == "none" and word.endswith(".hip")):
            line.words.append(Path(word))
        else:
            line.words += ["-x", language, word, "-x", "none"] if language != "none" else [word]
            line.has_other_inputs = True
    return line


def _add_valued(line: _Line, flag: str, value: str) -> None:
    request = line.request
    if flag == "-o":
        line.output = value
    elif flag == "-I":
        request.include_dirs.append(value)
    elif flag == "-D":
        request.defines.append(value)
    elif flag == "-U":
        request.undefine(value)
    elif flag == "-MF":
        request.dependency_file = value
    elif flag in ("-MT", "-MQ"):
        request.dependency_target = value
    elif flag == "-include":
        request.flags.append(forced_include(value))
    elif flag.startswith("-i") and is_users_folder(value):
        request.flags.append(flag + os.path.abspath(value))  # noqa: PTH100
    elif flag in ("-Xclang", "-mllvm") or flag.startswith("-Xarch_"):
        request.flags += [] if _OURS_TO_CHOOSE.fullmatch(value) else [flag, value]


def _add_switch(line: _Line, word: str) -> None:
    request = line.request
    if word in (RELOCATABLE, "-fno-gpu-rdc"):
        request.is_separable = word == RELOCATABLE
    elif not _TARGET.fullmatch(word) and word != "--hip-link":
        line.words.append(word)
        if word in ("-MD", "-MMD"):
            request.writes_dependencies = True
        elif word == "-MP":
            request.has_phony_headers = True
        elif word.lstrip("-").startswith("std="):
            request.std = word.partition("=")[2]
        elif not _OURS_TO_CHOOSE.fullmatch(word):
            request.flags.append(word)
