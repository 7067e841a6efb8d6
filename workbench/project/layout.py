"""A project's sources, the headers that each reaches, and the flags that each needs."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.findings import Finding
from workbench.includes import find_header, follow_includes, include_spellings
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.buildfiles.stated import (
    FLAG_FILES,
    StatedFlags,
    is_vendors_folder,
    stated_flags,
)
from workbench.project.database import Options, find_database, read_database, with_file_flags
from workbench.project.walk import walk
from workbench.settings import Settings
from workbench.targets import DEFAULT_ARCH, get_target
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.passes import Side, is_plain_cxx, is_plain_text, run_pass
from workbench.toolchain.system_headers import flags_for_installed

GPU_SUFFIXES = (".cu", ".hip")
SOURCE_SUFFIXES = (*GPU_SUFFIXES, ".cpp", ".cc", ".cxx", ".c")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".tpp", ".ipp")

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_MAIN = re.compile(r"\b(?:int|auto|void)\s+main\s*\([^;{]*\{")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)


def without_comments(text: str) -> str:
    """And without strings."""
    return _NOT_CODE.sub(" ", text)


@dataclass(frozen=True)
class Reach:
    """What one file includes, in any branch of any `#if`."""

    headers: tuple[Path, ...]
    """The user's."""
    others: frozenset[str]
    """The rest, as they are spelled."""
    guessed_dirs: tuple[str, ...]
    """The folders in which includes were found that no flag leads to."""


class Project:
    """Paths are absolute.

    Folders more than `depth` below the root are no part of it, nor is the folder `without`. With
    `for_hip`, its build files are read as if their own switches for HIP were on.
    """

    def __init__(
        self,
        root: Path,
        settings: Settings,
        database: Path | None = None,
        depth: int | None = None,
        *,
        without: Path | None = None,
        for_hip: bool = False,
    ) -> None:
        self.given_root = root
        self.root = Path(os.path.realpath(root))
        self.settings = settings
        self._depth, self._for_hip = depth, for_hip
        self._without = os.path.relpath(without.resolve(), self.root) if without else None
        self._earlier: Project | None = None
        database = database or find_database(self.root)
        self.database: dict[Path, Options] = read_database(database) if database else {}
        self._texts: dict[Path, str] = {}
        self._code: dict[Path, str] = {}
        self._includes: dict[Path, list[str]] = {}
        self._reaches: dict[Path, Reach] = {}
        self._found: dict[tuple[str, Path | None, tuple[str, ...]], Path | None] = {}
        self.listing = walk(root, depth, without=self._without)
        self._enter_linked_folders()

    def _enter_linked_folders(self) -> None:
        """A link to a folder elsewhere is part of the project if the project's code comes from it.

        Its port needs converted copies of those files, and not a link to the CUDA.
        """
        entered: set[str] = set()
        while links := [name for name in self.listing.links if self._leads_to_code(name)]:
            entered.update(links)
            self.listing = walk(self.given_root, self._depth, without=self._without, enter=entered)
            self._reaches.clear()
            for name in ("sources", "_stated", "_by_base_name"):
                vars(self).pop(name, None)
            if not entered.isdisjoint(self.listing.links):
                return

    def _leads_to_code(self, link: str) -> bool:
        folder = self.root / link
        if not folder.is_dir() or folder.resolve().is_relative_to(self.root):
            return False
        if is_vendors_folder(folder) or is_vendors_folder(folder / "include"):
            return False
        named = rf"(?<![\w.-]){re.escape(folder.name)}/[\w/*.-]+\.(?:cu|cpp|cc|cxx|c)\b"
        named += rf"|add_subdirectory\s*\(\s*(?:\S*/)?{re.escape(folder.name)}[\s)]"
        build_files = (self.root / name for name in self.listing.files if kind_of_build_file(name))
        headers = (header for source in self.sources for header in self.reach(source).headers)
        return any(header.is_relative_to(folder) for header in headers) or any(
            re.search(named, self.text(path)) for path in build_files
        )

    def name(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def shown(self, path: Path | str) -> str:
        """`path` by way of the root as the user gave it."""
        inside = Path(path).is_relative_to(self.root)
        return str(self.given_root / self.name(Path(path))) if inside else str(path)

    def with_suffix(self, suffixes: tuple[str, ...]) -> list[Path]:
        return [self.root / name for name in self.listing.files if name.endswith(suffixes)]

    @cached_property
    def sources(self) -> list[Path]:
        """The files that are compiled, and not included. GPU sources come first."""
        found = self.with_suffix(SOURCE_SUFFIXES)
        found += [self.root / n for n in self.listing.links if n.endswith(SOURCE_SUFFIXES)]
        included = {header for path in found for header in self.reach(path).headers}
        compiled = (path for path in found if path not in included or path in self.database)
        return sorted(compiled, key=lambda path: (not self.is_for_gpu(path), path))

    def is_for_gpu(self, path: Path) -> bool:
        """Whether it is a source with device code, under any name, such as `kernels.cu.cc`."""
        return path.suffix in SOURCE_SUFFIXES and not is_plain_text(path, self.text(path))

    def text(self, path: Path) -> str:
        """Empty for a file that cannot be read. Whoever compiles or converts it says why."""
        if path not in self._texts:
            try:
                self._texts[path] = read_source(path).text
            except WorkbenchError:
                self._texts[path] = ""
        return self._texts[path]

    def assume(self, path: Path, text: str) -> None:
        """Take `text` for what the file holds. Call it before anything has read the file."""
        self._texts[path] = text

    def code(self, path: Path) -> str:
        if path not in self._code:
            self._code[path] = without_comments(self.text(path))
        return self._code[path]

    def has_main(self, source: Path) -> bool:
        """One under an `#if`, such as a file's self-test, counts if the file's flags keep it."""
        if "main" not in self.text(source):
            return False
        code = self.code(source)
        before = [_CONDITIONAL.findall(code, 0, main.start()) for main in _MAIN.finditer(code)]
        if any(lines.count("if") <= lines.count("endif") for lines in before):
            return True
        return bool(before) and self._keeps_main(source)

    def _keeps_main(self, source: Path) -> bool:
        side: Side = "plain" if is_plain_cxx(source) else "host"
        for arch in (self.settings.reference_arch, DEFAULT_ARCH):  # As CUDA, or else as HIP.
            with contextlib.suppress(CompileError):
                settings = self.settings_for(source)
                output = run_pass(source, get_target(arch), side, ["-E", "-P"], settings).output
                return bool(_MAIN.search(without_comments(output.read_text(errors="replace"))))
        return True  # Its build then says what is wrong.

    def settings_for(self, source: Path) -> Settings:
        given = self._given_settings(source)
        folders = (*given.include_dirs, *self.reach(source).guessed_dirs)
        flags = given.flags if source in self.database else (*given.flags, *self.python_flags)
        flags += tuple(flags_for_installed(self.reach(source).others))
        return replace(given, include_dirs=folders, flags=flags)

    @cached_property
    def python_flags(self) -> list[str]:
        """Those by which a PyTorch extension asks for the operators of 16-bit floats."""
        texts = map(self.text, self.with_suffix((".py",)))
        return sorted({flag for text in texts for flag in re.findall(r"-U__CUDA_NO_\w+", text)})

    def settings_in_copy(self, settings: Settings, copy: Path) -> Settings:
        """`settings`, with the header folders in this project moved to a copy or a port of it."""

        def moved(name: str) -> str:
            path = Path(name).resolve()
            is_ours = path.is_relative_to(self.root)
            is_its = path.is_relative_to(copy) and copy.is_relative_to(self.root)
            return str(copy / self.name(path)) if is_ours and not is_its else name

        return replace(settings, include_dirs=tuple(map(moved, settings.include_dirs)))

    def take_edits_since(self, earlier: "Project") -> None:
        """This is a port of `earlier`. Its database knows nothing of edits to its build files."""
        self._earlier = earlier

    def _given_settings(self, source: Path) -> Settings:
        above = self._stated_above(source)
        folders = [folder for stated in reversed(above) for folder in stated.include_dirs]
        chosen = {define.partition("=")[0] for define in self.settings.defines}
        defines = {name: d for stated in above for name, d in stated.defines if name not in chosen}
        if source in self.database and not self._earlier:
            return with_file_flags(self.settings, self.database[source])
        if source in self.database and self._earlier:
            then = self._earlier._stated_above(self._earlier.root / self.name(source))
            edited = {pair for stated in then for pair in stated.defines} ^ defines.items()
            names, listed = {name for name, _ in edited}, self.database[source]
            kept = [define for define in listed["defines"] if define.partition("=")[0] not in names]
            own = {
                "defines": [*kept, *(defines[name] for name in defines if name in names)],
                "include_dirs": list(dict.fromkeys([*listed["include_dirs"], *folders])),
            }
            return with_file_flags(self.settings, listed | own)
        standards = [stated.std for stated in above if stated.std]
        return replace(
            self.settings,
            include_dirs=tuple(dict.fromkeys([*self.settings.include_dirs, *folders])),
            defines=(*defines.values(), *self.settings.defines),
            std=standards[-1]
            if standards and self.settings.std == Settings.std
            else self.settings.std,
        )

    def _stated_above(self, source: Path) -> list[StatedFlags]:
        return [one for folder in reversed(source.parents) for one in self._stated.get(folder, ())]

    @cached_property
    def _stated(self) -> dict[Path, list[StatedFlags]]:
        """What the build files of each folder say."""
        names = (name for name in self.listing.files if Path(name).name in FLAG_FILES)
        stated: dict[Path, list[StatedFlags]] = {}
        for path in sorted((self.root / name for name in names), key=lambda path: len(path.parts)):
            above = (one for folder in path.parents[1:] for one in stated.get(folder, ()))
            inherited = next((one.variables for one in above if one.variables), {})
            flags = stated_flags(path, self.text(path), self.root, inherited, for_hip=self._for_hip)
            stated.setdefault(path.parent, []).append(flags)
        return stated

    @property
    def stated(self) -> list[StatedFlags]:
        return [flags for folder in self._stated.values() for flags in folder]

    def reach(self, source: Path) -> Reach:
        if source not in self._reaches:
            self._reaches[source] = self._follow(source)
        return self._reaches[source]

    def _follow(self, source: Path) -> Reach:
        given = [str(Path(name).absolute()) for name in self._given_settings(source).include_dirs]
        guessed: list[str] = []
        others = set()

        def find(spelling: str, includer: Path) -> Path | None:
            found = self._find(spelling, includer, (*given, *guessed))
            if not found and (folder := self._guess_folder(spelling[1:-1], includer, spelling[0])):
                guessed.append(folder)
                found = self._find(spelling, includer, (folder,))
            if not found:
                others.add(spelling[1:-1])
            return found

        files = follow_includes(source, self._includes_of, find)
        return Reach(tuple(files[1:]), frozenset(others), tuple(guessed))

    def _includes_of(self, path: Path) -> list[str]:
        if path not in self._includes:
            self._includes[path] = include_spellings(self.text(path))
        return self._includes[path]

    def _find(self, spelling: str, includer: Path, folders: tuple[str, ...]) -> Path | None:
        key = spelling, includer.parent if spelling[0] == '"' else None, folders
        if key not in self._found:
            self._found[key] = find_header(spelling, includer, folders, self.root)
        return self._found[key]

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in (*self.listing.files, *self.listing.links):
            names.setdefault(posixpath.basename(name), []).append(f"{self.root}/{name}")
        return names

    def _guess_folder(self, spelling: str, includer: Path, mark: str) -> str | None:
        """The project's folder, nearest to `includer`, under which `spelling` names a file."""
        paths = self._by_base_name.get(posixpath.basename(spelling), ())
        ending = f"/{posixpath.normpath(spelling)}"
        folders = [path.removesuffix(ending) for path in paths if path.endswith(ending)]
        if not folders or _is_the_toolchains(spelling, mark):
            return None
        return max(folders, key=lambda f: (len(os.path.commonpath([f, includer])), -len(f)))

    def differing_defines(self) -> Iterator[Finding]:
        """Macros that a shared header uses, and that its includers set differently."""
        by_header: dict[Path, dict[tuple[str, ...], Path]] = {}
        for source in (source for source in self.sources if source in self.database):
            for header in self.reach(source).headers:
                defines = tuple(self.database[source]["defines"])
                by_header.setdefault(header, {}).setdefault(defines, source)
        for header, includers in sorted(by_header.items()):
            values = {
                source: dict(define.partition("=")[::2] for define in defines)
                for defines, source in includers.items()
            }
            for macro in sorted({name for own in values.values() for name in own}):
                ways = {own.get(macro): source for source, own in values.items()}
                can_meet = len(ways) > 1 and not all(map(self.has_main, ways.values()))
                used = can_meet and re.search(rf"\b{re.escape(macro)}\b", self.text(header))
                if used and not macro.endswith("_EXPORTS"):
                    yield self._define_finding(header, used, ways)

    def _define_finding(
        self, header: Path, used: re.Match[str], ways: dict[str | None, Path]
    ) -> Finding:
        flags = ", ".join(
            f"{self.name(source)} has "
            + ("no -D for it" if value is None else f"-D{used[0]}{value and '='}{value}")
            for value, source in ways.items()
        )
        message = (
            f"this header is compiled with different values of {used[0]} ({flags}). In one "
            "program its types and inline functions then disagree; give every file the same -D"
        )
        line = used.string.count("\n", 0, used.start()) + 1
        return Finding(self.shown(header), line, 1, "differing-defines", "warning", message)


def _is_the_toolchains(spelling: str, mark: str) -> bool:
    """A project's `math.h`, or its copy of Thrust, must not hide the real one."""
    toolchain = find_toolchain()
    folders = [toolchain.cuda_include_dir, toolchain.rocm.include_dir]
    folders += [toolchain.sysroot / "usr/include"] if mark == "<" else []
    return "." not in spelling or any((folder / spelling).exists() for folder in folders)
