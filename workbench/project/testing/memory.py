"""Remember the tests that went well, for as long as nothing that they may use has changed."""

import contextlib
import os
import pickle
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from workbench.backends.simulator.tools.units import contains
from workbench.files import write_atomically
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.building.copies import is_binary
from workbench.project.building.side import Side
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES
from workbench.project.testing.discovery import Test
from workbench.project.testing.report import TestResult
from workbench.toolchain.cache import digest, file_digest

_BUILD_NOTES = re.compile(
    r".*\.(?:o|a|d|ninja|cmake)|\.ninja_\w+|CMakeCache\.txt|compile_commands\.json|Last\w+\.log.*"
)
_OF_THE_SESSION = re.compile(r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|(?:SSH|TERM|XDG_SESSION|PYTEST)\w*")
_READS_SOURCES = (b"nvrtcCreateProgram", b"hiprtcCreateProgram")
_STARTS_PROGRAMS = (b"\0system\0", b"\0popen\0", b"\0exec", b"\0posix_spawn")


class Memory:
    """A program that a test starts directly is taken to use the project's data and libraries, but
    not its sources or its other programs. Any other test is taken to use every file."""

    def __init__(self, folder: Path, sides: Sequence[tuple[Side, Mapping[str, Test]]]) -> None:
        self._folder, self._sides = folder, sides
        self._digest = cache(file_digest)
        self._files = [_Files(side, self._digest) for side, _ in sides]

    def recall(self, name: str) -> TestResult | None:
        unreadable = OSError, pickle.UnpicklingError, EOFError
        with contextlib.suppress(*unreadable), self._place(name).open("rb") as file:
            key, binaries = pickle.load(file)
            if key == self._key(name, binaries):
                result: TestResult = pickle.load(file)
                return replace(result, is_remembered=True)
        return None

    def keep(self, result: TestResult) -> None:
        """Any other verdict may have had its cause outside the project, so its test runs again."""
        if all(outcome.status in ("match", "passed") for outcome in result.outcomes):
            head = self._key(result.name, result.binaries), result.binaries
            write_atomically(self._place(result.name), pickle.dumps(head) + pickle.dumps(result))

    def _place(self, name: str) -> Path:
        return self._folder / digest(name, [side.home for side, _ in self._sides])

    def _key(self, name: str, binaries: Iterable[Path]) -> str:
        tests = [own.get(name) for _, own in self._sides]
        used = [files.used_by(test) for files, test in zip(self._files, tests, strict=True) if test]
        variables = sorted(
            item for item in os.environ.items() if not _OF_THE_SESSION.fullmatch(item[0])
        )
        ran = [self._digest(path) for path in sorted(binaries) if path.exists()]
        settings = [side.settings for side, _ in self._sides]
        return digest(_our_code(), variables, settings, tests, used, ran)


class _Files:
    def __init__(self, side: Side, digest_of: Callable[[Path], str]) -> None:
        self._side, self._digest = side, digest_of

    def used_by(self, test: Test) -> list[object]:
        named = [test.cwd / word.rpartition("=")[2] for word in test.command]
        files = [path for path in named if os.path.isfile(path)]  # noqa: PTH113
        is_direct = (
            bool(files)
            and files[0] == named[0]
            and files[0] in self._programs
            and not any(contains(one, *_READS_SOURCES) for one in (files[0], *self._libraries))
            and not contains(files[0], *_STARTS_PROGRAMS)
        )
        own = [
            self._digest(one) if self._side.folder in one.parents else _state(one) for one in files
        ]
        shared = self._data if is_direct else self._all
        return [own, shared, *map(self.used_by, test.setup)]

    @cached_property
    def _made(self) -> list[Path]:
        made = self._side.made_files()
        return [path for path in made if path.is_file() and not _BUILD_NOTES.fullmatch(path.name)]

    @cached_property
    def _libraries(self) -> list[Path]:
        return [path for path in self._made if ".so" in path.suffixes]

    @cached_property
    def _programs(self) -> set[Path]:
        return set(filter(is_binary, self._made)).difference(self._libraries)

    @cached_property
    def _own(self) -> list[Path]:
        return [self._side.folder / name for name in self._side.project.listing.files]

    @cached_property
    def _data(self) -> str:
        """A source's comments count too, since the binaries hold a hash of each source."""
        paths = (path for path in (*self._own, *self._made) if path not in self._programs)
        code = SOURCE_SUFFIXES + HEADER_SUFFIXES
        data = (one for one in paths if one.suffix not in code and not kind_of_build_file(one.name))
        return digest(list(map(self._fingerprint, data)))

    @cached_property
    def _all(self) -> str:
        return digest(list(map(self._fingerprint, (*self._own, *self._made))))

    def _fingerprint(self, path: Path) -> object:
        """A copied file gets a new time only when it changes. A build may write one anew."""
        is_copied = str(path.relative_to(self._side.folder)) in self._names
        return _state(path) if is_copied else (path, self._digest(path))

    @cached_property
    def _names(self) -> set[str]:
        return set(self._side.project.listing.files)


def _state(path: Path) -> tuple[str, int, int]:
    state = path.stat() if path.exists() else None
    return (str(path), state.st_size, state.st_mtime_ns) if state else (str(path), 0, 0)


@cache
def _our_code() -> str:
    return digest(sorted(map(_state, Path(__file__).parents[2].rglob("*.py"))))
