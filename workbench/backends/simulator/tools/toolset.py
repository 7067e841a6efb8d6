"""What the tools of one folder share: their target, and the machine's own compiler."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import Target, get_target

LINKERS = "libexec"
"""The folder, in a root, where compilers are told to look for `ld`."""
COMPILE_LOG = "WORKBENCH_COMPILE_LOG"
"""Names a file that gets a line of JSON, as in `compile_commands.json`, for each GPU source."""
ADDED_FLAGS = "WORKBENCH_ADDED_FLAGS"
"""Holds JSON, with `include_dirs`, `defines` and `flags` for every GPU source."""
DISABLED = "WORKBENCH_DISABLED"
"""Lists the checkers that are turned off, with commas."""
COUNTS = "WORKBENCH_COUNTS"
"""If it is set, kernels are linked so that they count what a profiler does."""
DEVICE_LINK = "WORKBENCH_DEVICE_LINK"
"""Set for the linker when ROCm's compiler would join the objects' device code first."""

_FILE = "toolset.json"
_MOST_NESTED_FILES = 8


@dataclass(frozen=True)
class Toolset:
    root: str
    arch: str
    host_compilers: Mapping[str, str]
    """The real compiler for `c`, and for `c++`."""
    system_flags: Sequence[str]
    """Make clang use the C and C++ libraries that those use."""
    sanitize: bool = False

    @property
    def target(self) -> Target:
        return get_target(self.arch)

    @property
    def linkers(self) -> Path:
        return Path(self.root) / LINKERS

    def link_settings(self) -> Settings:
        disabled = filter(None, os.environ.get(DISABLED, "").split(","))
        return Settings(sanitize=self.sanitize, disable=tuple(disabled))

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, root: Path) -> "Toolset":
        return cls(**json.loads((root / _FILE).read_text()))


def call(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> int:
    """Run a real tool in this one's place: with its input, its output and no limits."""
    return subprocess.run(command, env={**os.environ, **(env or {})}, check=False).returncode


def with_response_files(words: Sequence[str], depth: int = _MOST_NESTED_FILES) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and depth and Path(word[1:]).is_file():
            yield from with_response_files(words_in(Path(word[1:])), depth - 1)
        else:
            yield word


def words_in(path: Path) -> list[str]:
    try:
        return shlex.split(os.fsdecode(path.read_bytes()))
    except ValueError as error:
        raise WorkbenchError(f"cannot read the options in {path}: {error}") from None
