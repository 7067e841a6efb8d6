"""The compiler's flags that a build file states outright.

They stand in where a project has no compilation database. Nothing is run to find them: variables
and options have the values that the files give them, and what depends on anything else is left out.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.includes import is_file
from workbench.project.buildfiles.cmake_syntax import Command, parse_commands
from workbench.source.hip_switches import is_hip_switch

FLAG_FILES = ("CMakeLists.txt", "Makefile", "makefile", "GNUmakefile")

_DEFINE = re.compile(r"-D([A-Za-z]\w*)(?:=[\w.+-]+)?")
_STANDARD = re.compile(r"--?std=((?:c|gnu)\+\+2[036])")
_CODE_FLAG = re.compile(r"-[fm](?!llvm)[a-zA-Z][\w+=.-]{2,}|-U\w+")
_VENDORS_OWN = ("cuda_runtime.h", "hip/hip_runtime.h", "stdio.h")
_ROOT = "\0"
"""Stands for the project's folder, whose name may hold spaces, until words are split."""
_LONGEST_VALUE = 1 << 16

Truth = bool | None
"""None for what only the build can tell."""


@dataclass(frozen=True)
class StatedFlags:
    include_dirs: tuple[str, ...]
    defines: tuple[tuple[str, str], ...]
    """The macro's name, and what follows -D."""
    std: str | None
    code_flags: tuple[str, ...]
    """Such as `-ffast-math`, for whichever compiler."""
    words: tuple[str, ...]
    """All that may be a flag."""
    variables: Mapping[str, str]
    """What CMake hands down to the folders below."""


def stated_flags(
    path: Path, text: str, root: Path, inherited: Mapping[str, str], *, for_hip: bool
) -> StatedFlags:
    """`for_hip` turns on the switches of a project that builds for both vendors."""
    reader: _CMake | _Make
    if path.suffix == ".txt":
        reader = _CMake(inherited, os.path.relpath(path.parent, root), for_hip)
    else:
        reader = _Make(for_hip)
    words = list(reader.flags(text))
    if re.search("-default-stream[= ]per-thread", " ".join(words)):
        words.append("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
    folders = []
    for name in (word[2:] for word in words if word.startswith("-I")):
        folder = path.parent / name.replace(_ROOT, str(root))
        if name and os.path.isdir(folder) and not is_vendors_folder(folder):  # noqa: PTH112
            folders.append(os.path.normpath(folder))
    found = [(found[1], found[0][2:]) for found in map(_DEFINE.fullmatch, words) if found]
    # A macro with several values belongs to several programs, and no one value is right.
    defines = (pair for pair in found if len({d for name, d in found if name == pair[0]}) == 1)
    return StatedFlags(
        tuple(folders),
        tuple(defines),
        max((found[1] for found in map(_STANDARD.fullmatch, words) if found), default=None),
        tuple(dict.fromkeys(filter(_CODE_FLAG.fullmatch, words))),
        tuple(dict.fromkeys(words)),
        reader.variables if isinstance(reader, _CMake) else {},
    )


def is_vendors_folder(folder: Path) -> bool:
    return any(is_file(folder / header) for header in _VENDORS_OWN)


def _not(value: Truth) -> Truth:
    return None if value is None else not value


def _all(values: Sequence[Truth]) -> Truth:
    return False if False in values else None if None in values else True


def _any(values: Sequence[Truth]) -> Truth:
    return _not(_all(list(map(_not, values))))


class _Branches:
    """The conditionals around a line. Each is the list of its tests so far."""

    def __init__(self) -> None:
        self._chains: list[list[Truth]] = []

    def open(self, test: Truth) -> None:
        self._chains.append([test])

    def otherwise(self, test: Truth = True) -> None:
        for chain in self._chains[-1:]:
            chain.append(test)

    def close(self) -> None:
        del self._chains[-1:]

    @property
    def are_taken(self) -> Truth:
        return _all([_all([*map(_not, chain[:-1]), chain[-1]]) for chain in self._chains])


class _CMake:
    _TOP = ("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR")
    _HERE = ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR")
    _SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
    _BLOCKS = ("foreach", "while", "function", "macro")
    _FLAG_VARIABLE = re.compile(r"CMAKE_(?:CUDA|HIP|CXX)_FLAGS|CUDA_NVCC_FLAGS|HIP_HIPCC_FLAGS")
    _FOR_THE_GPU = re.compile(r"\$<\$<COMPILE_LANGUAGE:[\w,]*(?:CUDA|HIP)[\w,]*>:([^<>]*)>")
    _FALSE = re.compile(r"(?i)0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND|")

    def __init__(self, inherited: Mapping[str, str], folder: str, for_hip: bool) -> None:
        platform = {"UNIX": "1", "WIN32": "", "MSVC": "", "APPLE": ""}
        folders = dict.fromkeys(self._HERE, f"{_ROOT}/{folder}") | dict.fromkeys(self._TOP, _ROOT)
        self.variables = {**inherited, **platform, **folders}
        self._for_hip = for_hip

    def flags(self, text: str) -> Iterator[str]:
        branches = _Branches()
        for command in parse_commands(text):
            name = command.name
            if name == "if" or name in self._BLOCKS:
                branches.open(self._test(text, command) if name == "if" else None)
            elif name in ("elseif", "else"):
                branches.otherwise(name == "else" or self._test(text, command))
            elif name.startswith("end") and name[3:] in ("if", *self._BLOCKS):
                branches.close()
            elif branches.are_taken is not False:
                self._assign(command, is_certain=bool(branches.are_taken))
                yield from self._flags_of(command) if branches.are_taken else ()
        for name, value in self.variables.items():
            if self._FLAG_VARIABLE.fullmatch(name):
                yield from self._words([value])
            elif name in ("CMAKE_CUDA_STANDARD", "CMAKE_HIP_STANDARD"):
                yield f"-std=c++{value}"

    def _expand(self, text: str) -> str:
        expanded = re.sub(r"\$\{(\w+)\}", lambda at: self.variables.get(at[1], at[0]), text)
        return expanded[:_LONGEST_VALUE]

    def _words(self, arguments: Sequence[str]) -> list[str]:
        text = self._FOR_THE_GPU.sub(r" \1 ", self._expand(" ".join(arguments)))
        return re.sub(r"\$<BUILD_INTERFACE:([^<>]*)>|;", r" \1 ", text).split()

    def _flags_of(self, command: Command) -> Iterator[str]:
        name = command.name
        arguments = [
            a for a in command.arguments[name.startswith("target_") :] if a not in self._SCOPES
        ]
        if name.endswith("include_directories"):
            listed = re.sub(r"\$<BUILD_INTERFACE:([^<>]*)>", r"\1", ";".join(arguments))
            yield from (f"-I{folder}" for folder in self._expand(listed).split(";"))
        elif name.endswith("compile_definitions"):
            yield from (f"-D{word.removeprefix('-D')}" for word in self._words(arguments))
        elif name in ("add_definitions", "add_compile_options", "target_compile_options"):
            yield from self._words(arguments)

    def _assign(self, command: Command, *, is_certain: bool) -> None:
        match command.name, command.arguments:
            case "option", (name, *rest):
                value = self.variables.get(name, rest[1] if len(rest) > 1 else "OFF")
            case "set", (name, *rest) if "CACHE" in rest:
                value = self.variables.get(name, ";".join(rest[: rest.index("CACHE")]))
            case "set", (name, *rest) if "PARENT_SCOPE" not in rest:
                value = ";".join(rest)
            case "list" | "string", ("APPEND", name, *rest):
                value = ";".join([self.variables.get(name, ""), *rest])
            case _:
                return
        if is_certain:
            self.variables[name] = self._expand(value)
        elif not self._FLAG_VARIABLE.fullmatch(name):
            self.variables.pop(name, None)

    def _test(self, text: str, command: Command) -> Truth:
        """Decides variables joined by NOT, AND and OR."""
        test = " ".join(text[start:end] for start, end in command.runs)
        marks = {True: " 1 ", False: " 0 ", None: " ? "}
        while inner := re.search(r"\(([^()]*)\)", test):
            test = test[: inner.start()] + marks[self._joined(inner[1])] + test[inner.end() :]
        return self._joined(test)

    def _joined(self, test: str) -> Truth:
        result: Truth = True
        parts = re.split(r"\b(AND|OR)\b", test)  # CMake gives the two the same precedence.
        for joint, part in zip(["AND", *parts[1::2]], parts[::2], strict=True):
            result = (_all if joint == "AND" else _any)([result, self._term(part.split())])
        return result

    def _term(self, words: list[str]) -> Truth:
        if words[:1] == ["NOT"]:
            return _not(self._term(words[1:]))
        if len(words) != 1:
            return None
        name = words[0].strip('"${}')
        if is_hip_switch(name) and (self._for_hip or name not in self.variables):
            return self._for_hip
        value = name if name in ("0", "1", "ON", "OFF", "TRUE", "FALSE") else None
        value = self.variables.get(name, value)
        return None if value is None or "$" in value else not self._FALSE.fullmatch(value)


class _Make:
    _LINE = re.compile(r"(?:\\\r?\n|[^\r\n])+")
    _ASSIGNMENT = re.compile(r"\s*(?:(?:export|override)\s+)*([\w.-]+)\s*(:{0,2}|[+?!])=(.*)")
    _CONDITIONAL = re.compile(r"\s*(else\b\s*)?(?:if(n?)(eq|def)\b\s*(.*))?")
    _REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
    _ON = ("1", "ON", "on", "yes", "true", "TRUE")

    def __init__(self, for_hip: bool) -> None:
        self._variables = {"CURDIR": ".", "PWD": "."}
        self._doubtful: set[str] = set()
        self._for_hip = for_hip

    def flags(self, text: str) -> list[str]:
        branches, recipes = _Branches(), ["$(CPPFLAGS)"]
        for found in self._LINE.finditer(text):
            line = re.sub(r"\\\r?\n", " ", found[0]).partition("#")[0].rstrip()
            assignment = self._ASSIGNMENT.fullmatch(line)
            if line.strip() in ("endif", "endef"):
                branches.close()
            elif not assignment and line.lstrip().startswith("define "):
                branches.open(None)
            elif line.strip() and (conditional := self._CONDITIONAL.fullmatch(line)):
                (branches.otherwise if conditional[1] else branches.open)(self._test(conditional))
            elif assignment and branches.are_taken:
                self._assign(*assignment.groups())
            elif assignment and branches.are_taken is None:
                self._doubtful.add(assignment[1])
            elif line.startswith("\t") and branches.are_taken:
                recipes.append(line)
        return [word for recipe in recipes for word in self._expand(recipe).split()]

    def _assign(self, name: str, kind: str, value: str) -> None:
        value = self._expand(value.strip()) if kind.startswith(":") else value.strip()
        if kind == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if kind == "!":
            self._doubtful.add(name)
        elif kind != "?" or name not in self._variables:
            self._variables[name] = value

    def _expand(self, text: str) -> str:
        """A variable that refers to itself, or that nothing sets, stays a reference."""
        for _ in range(len(self._variables)):
            expanded = self._REFERENCE.sub(lambda at: self._variables.get(at[1], at[0]), text)
            if expanded == text or len(expanded) > _LONGEST_VALUE:
                break
            text = expanded
        return text

    def _test(self, conditional: re.Match[str]) -> Truth:
        _, negated, kind, rest = conditional.groups()
        if not kind:
            return True
        truth: Truth = None
        if kind == "def":
            truth = self._is_set(rest.strip())
        elif pair := re.fullmatch(r"\(\s*\$[({](\w+)[)}]\s*,\s*([\w.-]*)\s*\)", rest):
            truth = self._equals(pair[1], pair[2])
        return _not(truth) if negated else truth

    def _is_set(self, name: str) -> Truth:
        return _not(self._equals(name, ""))

    def _equals(self, name: str, wanted: str) -> Truth:
        if is_hip_switch(name) and self._for_hip:
            return wanted in self._ON
        value = self._expand(self._variables.get(name, "" if is_hip_switch(name) else "$"))
        return None if "$" in value or name in self._doubtful else value == wanted
