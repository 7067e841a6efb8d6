"""Shell scripts and command lines that call nvcc."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from workbench.project.buildfiles.aliasing import allow_in_script
from workbench.project.buildfiles.flags import (
    Style,
    as_plain_cxx,
    compiles_only_cxx,
    translate_flags,
)
from workbench.project.buildfiles.model import CUDA_FOLDER, BuildFile, Options
from workbench.toolchain.fatbin import RELOCATABLE

_NVCC = re.compile(r"(?<![\w$({.-])nvcc(?![\w.=-])|(?<=\$\()nvcc\b")
_COMMAND = re.compile(
    r"""(?:\\\r?\n|\\.|"[^"\n]*"|'[^'\n]*'|\$\{[^{}\n]*\}|\S#|>&|[^;&|\r\n#])+|#[^\r\n]*"""
)
_ASSIGNMENT = re.compile(
    r"\s*(?:(?:export|local|readonly)\s+)?(\w+)\+?=(?:\(.*|\".*\"|'.*'|\S*)\s*"
)
_PROGRAM = re.compile(r"\s*(?:(?:then|do|else|if|time|exec|!|[({]|\w+=\S*)\s+)*\(?(\S+)")
_REFERENCE = re.compile(r"\$\{?(\w+)")
_CUDA_HOME = re.compile(r"(?<=[${])CUDA_?(?:HOME|PATH|ROOT)\b")
_COMPILES_ONLY = re.compile(r"(?<!\S)(?:-c|-S|-E|-M|-MM|--genco|--version|-V)(?!\S)")
_DEVICE_LINK = re.compile(r"(?<!\S)(?:-dlink|--device-link)(?!\S)")
_ROCM = "${ROCM_PATH:-/opt/rocm}"

Report = Callable[[int, str], None]
"""Takes the offset and the message of a warning."""


def translate_shell_script(file: BuildFile, options: Options) -> None:
    for start, end, new in _changes(file.source, options.arch_flags, file.report):
        file.replace(start, end, new)
    if options.puns_types and file.changes:
        allow_in_script(file)


def translated_command(command: str, arch_flags: str) -> str:
    for start, end, new in reversed(list(_changes(command, arch_flags, lambda *_: None))):
        command = command[:start] + new + command[end:]
    return command


def _changes(text: str, arch_flags: str, report: Report) -> Iterator[tuple[int, int, str]]:
    commands = [found for found in _COMMAND.finditer(text) if not found[0].startswith("#")]
    assigned = {found: name[1] for found in commands if (name := _ASSIGNMENT.fullmatch(found[0]))}
    compilers = {name for found, name in assigned.items() if _NVCC.search(found[0])}
    compiles = [one for one in commands if one not in assigned and _is_nvcc(one[0], compilers)]
    if not compiles:
        return
    used = {name for found in compiles for name in _REFERENCE.findall(found[0])}
    for found, variable in reversed(assigned.items()):
        used.update(_REFERENCE.findall(found[0]) if variable in used else ())
    bodies = {}
    for found in commands:
        is_nvccs = found in compiles or assigned.get(found) in used
        links_cuda = re.search(r"(?<!\S)-lcu", found[0])
        new = CUDA_FOLDER.sub(lambda _: _ROCM, found[0])
        if is_nvccs or links_cuda:
            new = translate_flags(new, Style("", is_nvccs), partial(report, found.start()))
            new = _CUDA_HOME.sub(
                lambda at: at[0] if at[0] in assigned.values() else "ROCM_PATH", new
            )
        bodies[found] = _NVCC.sub("hipcc", new)
    is_relocatable = any(RELOCATABLE in new for new in bodies.values())
    for found, new in bodies.items():
        whole = _completed(new, arch_flags, is_relocatable) if found in compiles else new
        if whole != found[0]:
            yield found.start(), found.end(), whole


def _is_nvcc(command: str, compilers: set[str]) -> bool:
    program = _PROGRAM.match(command)
    word = program[1] if program else ""
    return bool(_NVCC.search(word)) or not compilers.isdisjoint(_REFERENCE.findall(word))


def _completed(command: str, arch_flags: str, is_relocatable: bool) -> str:
    """With the targets, and with what nvcc does for a link without being asked."""
    program = _PROGRAM.match(command)
    if not program or "--version" in command:
        return command
    head, tail = command[: program.end()], command[program.end() :]
    if _DEVICE_LINK.search(tail) and (output := re.search(r"\s-o\s+\S+", tail)):
        return f"{head} -x c -c /dev/null{output[0]} "  # The final link does that work.
    if compiles_only_cxx(tail):
        return f"{head} {as_plain_cxx(_ROCM)}{tail}"
    links = is_relocatable and not _COMPILES_ONLY.search(tail)
    return f"{head} {arch_flags}{f' {RELOCATABLE} --hip-link' * links}{tail}"
