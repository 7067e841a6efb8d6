"""The original or a port, as a copy that is built for one simulated target."""

import contextlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.backends.simulator.pytorch.library import source_digests
from workbench.backends.simulator.shared_runtime import shared_runtime
from workbench.backends.simulator.tools.toolset import ADDED_FLAGS, COMPILE_LOG, DISABLED
from workbench.backends.simulator.tools.units import MARK, contains
from workbench.findings import Finding
from workbench.progress import Progress, Step
from workbench.project.buildfiles.shell_scripts import translated_command
from workbench.project.building.copies import is_binary, update_copy
from workbench.project.layout import Project
from workbench.project.pytorch.layout import is_extension, package_folders
from workbench.project.shell.pytorch import failure_log, with_pytorch
from workbench.project.shell.rocm import with_first
from workbench.project.shell.simulated import simulated_root, simulated_variables
from workbench.settings import Settings
from workbench.source.hip_switches import is_hip_switch
from workbench.targets import Target
from workbench.toolchain.cache import digest
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import ProcessResult, Stream, run_process
from workbench.toolchain.pytorch.locate import PyTorch, find_pytorch

_BUILD_SECONDS = 12 * 3600
_NINJA_STEP = re.compile(r"^\[(\d+)/(\d+)\] (.*)", re.MULTILINE)
_INSTALLS = re.compile(
    r"(?:(?:python3? -m )?pip3? install(?: +-[\w-]+)* +\./?|python3? setup\.py (?:install|develop))"
    r"(?: +-[\w-]+)*(?![^\s;&|)])"
)
_FOR_PYTHON = Path(__file__).with_name("python")
_INHERITED = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PYTEST_ADDOPTS")


@dataclass
class Side:
    name: str
    """Such as `the original`."""
    project: Project
    target: Target
    settings: Settings
    """The user's, whose folders of headers, macros and flags go on top of the build's own."""
    home: Path
    """Holds the copy and the log."""
    progress: Progress
    errors: list[Finding] = field(default_factory=list)
    """Why its build failed, in whole or in part."""
    passed_over: list[Finding] = field(default_factory=list)
    """The compiler's errors in a build that went on after them, and ended well."""
    untested: str | None = None
    """Why some of its tests cannot be listed."""
    start: str = "."
    """The folder of the build file that heads its build, from the root."""

    @property
    def folder(self) -> Path:
        return self.home / "copy"

    @property
    def log(self) -> Path:
        return self.home / "build.log"

    @property
    def compile_log(self) -> Path:
        return self.scratch / "compiles.jsonl"

    @property
    def scratch(self) -> Path:
        """What tests write here lasts, such as the extensions that they build."""
        return self.home / "scratch"

    @cached_property
    def pytorch(self) -> PyTorch | None:
        """None unless the project is an extension of it."""
        return find_pytorch() if is_extension(self.project) else None

    @property
    def switches(self) -> list[str]:
        """The macros that turn on the project's own HIP branches, and its build's."""
        return list(filter(is_hip_switch, self.settings.defines))

    def variables(self) -> dict[str, str]:
        """For its build and for its tests."""
        variables = simulated_variables(self.target, sanitize=self.settings.sanitize)
        variables |= dict.fromkeys(_INHERITED, "") | dict.fromkeys(self.switches, "1")
        variables[ADDED_FLAGS] = json.dumps(self._added_flags())
        variables[DISABLED] = ",".join(self.settings.disable)
        variables["PATH"] += f"{os.pathsep}{self.home / 'tools'}"
        if self.target.language == "cuda":  # Where a machine with CUDA may have them anyway.
            headers = find_toolchain().cuda_include_dir
            for name in ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):
                variables[name] = with_first(headers, name)
        if self.pytorch:
            variables = with_pytorch(
                variables,
                self.pytorch,
                self.target,
                sanitize=self.settings.sanitize,
                packages=package_folders(self.project, self.folder),
                scratch=self.scratch,
            )
        return variables

    def test_variables(self) -> dict[str, str]:
        """Some projects leave it to people to say where their libraries and programs are."""
        variables = self.variables()
        last = {"LD_LIBRARY_PATH": self.library_folders, "PYTHONPATH": [_FOR_PYTHON]}
        last["PATH"] = [Path()]
        for name, folders in last.items():
            given = variables.get(name, os.environ.get(name))
            variables[name] = os.pathsep.join(map(str, filter(None, [given, *folders])))
        variables[COMPILE_LOG] = str(self.compile_log)
        return variables | {
            "TQDM_DISABLE": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def prepare(self, *recipe: object) -> None:
        """Bring the copy up to date. It starts afresh if it is to be built in another way."""
        sanitize = self.settings.sanitize
        toolkit = simulated_root(self.target, sanitize)
        runtime = shared_runtime(self.target, sanitize=sanitize).library
        key = digest(toolkit, self._added_flags(), self.pytorch, recipe)
        stamp = self.home / "recipe"
        if not stamp.exists() or stamp.read_text() != key:
            shutil.rmtree(self.home, ignore_errors=True)
            (self.home / "tools").mkdir(parents=True)
            (self.home / "tools/ninja").symlink_to(find_toolchain().tool("ninja"))
            stamp.write_text(key)
        self.log.write_text("")
        shutil.rmtree(self.scratch / "builds", ignore_errors=True)
        failure_log(self.scratch).unlink(missing_ok=True)
        self.scratch.mkdir(exist_ok=True)
        simulator = digest(
            runtime, self.settings.disable, self.pytorch and source_digests()
        ).encode()
        stamp = self.home / "simulator"
        if not stamp.exists() or stamp.read_bytes() != simulator:
            self._remove_simulated()
            stamp.write_bytes(simulator)
        if update_copy(self.project, self.folder, toolkit):
            self._remove_what_may_be_stale()

    def _remove_simulated(self) -> None:
        """The objects of plain C and C++ stay."""
        own = {self.folder / name for name in self.project.listing.files}
        for path in set(self.folder.rglob("*")) - own:
            if is_binary(path) or (path.is_file() and contains(path, MARK)):
                path.unlink()

    def _remove_what_may_be_stale(self) -> None:
        """CMake knows what depends on a file. Few Makefiles do, and our compiles are cached."""
        made = [path for path in self.made_files() if not path.is_dir()]
        if not any(path.name == "CMakeCache.txt" for path in made):
            for path in made:
                path.unlink()
            # An empty one is a broken package to Python.
            for folder in {path.parent for path in made if path.parent.suffix == ".egg-info"}:
                with contextlib.suppress(OSError):
                    folder.rmdir()

    def run(
        self, command: Sequence[str | Path], *, is_logged: bool = True, seconds: float | None = None
    ) -> ProcessResult:
        """One step of its build."""

        def show(_stream: Stream, text: str) -> None:
            for done, total, subject in _NINJA_STEP.findall(text):
                subject = re.sub(r".* -c (?:\S*/)?(\S+) -o .*", r"\1", subject)  # Of `ninja -v`.
                self.progress(Step(int(done), int(total), f"{self.name}: {subject}"))

        own = {
            COMPILE_LOG: str(self.compile_log),
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
            "LC_MESSAGES": "C",
        }
        result = run_process(
            command,
            timeout=seconds or _BUILD_SECONDS,
            cwd=self.folder,
            env=self.variables() | own,
            on_output=show,
        )
        if is_logged:
            with self.log.open("ab") as log:
                line = shlex.join(map(str, command))
                log.write(os.fsencode(f"$ {line}\n{result.stdout}{result.stderr}"))
        return result

    def own_command(self, command: str) -> list[str]:
        """The user's command line, with paths that lead into the copy, and this side's compiler."""
        if self.pytorch:  # One side must not install itself over the other, or for the user.
            command = _INSTALLS.sub("python setup.py egg_info build_ext --inplace", command)
        if self.target.language == "hip":
            command = translated_command(command, f"--offload-arch={self.target.name}")
        root = re.escape(str(self.project.root)) + r"(?![\w.+-])"
        return ["sh", "-c", re.sub(root, lambda _: str(self.folder), command)]

    def in_project(self, text: str) -> str:
        """`text`, with the paths into the copy leading into the folder that it is a copy of."""
        return text.replace(str(self.folder), str(self.project.root))

    def made_files(self) -> Iterator[Path]:
        """What builds have left in the copy, less CMake's own notes."""
        own = {*self.project.listing.files, *self.project.listing.links}
        for top, folders, files in os.walk(self.folder):
            folders[:] = sorted(set(folders) - {"CMakeFiles"})
            paths = (Path(top, name) for name in sorted(files))
            yield from (path for path in paths if str(path.relative_to(self.folder)) not in own)

    def compiles(self) -> list[dict[str, Any]]:
        """Of GPU sources, the latest first, as entries of a `compile_commands.json`."""
        lines = self.compile_log.read_bytes().splitlines() if self.compile_log.exists() else []
        return list(map(json.loads, reversed(lines)))

    def compiled(self) -> set[Path]:
        """The project's GPU sources that its builds have compiled."""
        paths = (os.path.normpath(Path(one["directory"], one["file"])) for one in self.compiles())
        return {Path(self.in_project(path)) for path in paths}

    def binaries(self) -> list[Path]:
        return list(filter(is_binary, self.made_files()))

    @cached_property
    def library_folders(self) -> list[Path]:
        """Those with shared libraries, once it is built."""
        return sorted({path.parent for path in self.binaries() if ".so" in path.suffixes})

    def _added_flags(self) -> dict[str, Sequence[str]]:
        folders = (str(Path(name).resolve()) for name in self.settings.include_dirs)
        root = str(self.project.root)
        moved = [f"{name}/".replace(f"{root}/", f"{self.folder}/") for name in folders]
        return {
            "include_dirs": moved,
            "defines": self.settings.defines,
            "flags": self.settings.flags,
        }
