"""The build systems that are known: how each is configured and built."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.project.building import cmake_options, makefiles
from workbench.project.building.side import Side
from workbench.project.database import DATABASE_NAME
from workbench.project.layout import HEADER_SUFFIXES, Project
from workbench.project.pytorch.layout import is_extension, setup_folders
from workbench.toolchain.parallel import core_count
from workbench.toolchain.process import ProcessResult, run_process
from workbench.wording import abridged

_MEANS_MANY = re.compile(r"(?i)(?:^|_)(?:ALL|LONG|SLOW|LARGE|PERF\w*)_")
_CARRIED = re.compile(r"(?i)3rd|third|extern|vendor|deps|googletest|(?:^|/)(?:ext|gtest)(?:/|$)")
_ONLY_TESTS = "only-tests"
_NINJA_BUILDS_NOTHING = "missing and no known rule to make it"
_CONFIGURES = re.compile(r"(?<![^\s;&(/])cmake(?= +(?!--build|--install|-[EP]\b)\S)")
_HAS_CTESTS = re.compile(r"(?i)\b(?:add_test|\w+_discover_tests|gtest_add_tests)\s*\(")


@dataclass(frozen=True)
class BuildSystem:
    """Each step gives the result of its last command."""

    start: str = field(default=".", kw_only=True)
    """The folder of its first build file, from the root."""

    def configure(self, side: Side) -> ProcessResult | None:
        return None

    def make_headers(self, side: Side) -> None:
        """After `configure`, makes the headers that the build generates, and as little else."""
        self.build(side, jobs=core_count())

    def build(self, side: Side, jobs: int) -> ProcessResult:
        """Goes on after an error, so that the tests which do build can run."""
        raise NotImplementedError

    def compiles(self, side: Side) -> Iterator[dict[str, Any]]:
        """The entries of a `compile_commands.json`, with paths into the copy."""
        for path in (path for path in side.made_files() if path.name == DATABASE_NAME):
            yield from json.loads(path.read_bytes())
        yield from side.compiles()


@dataclass(frozen=True)
class CMake(BuildSystem):
    def configure(self, side: Side) -> ProcessResult:
        if not shutil.which("cmake"):
            raise WorkbenchError("the project is built with CMake, which is not installed")
        options = cmake_options.for_tests(_cmake_text(side.project))
        modest = [name for name in options if not _MEANS_MANY.search(name)]
        result = self._configure(side, modest)
        if result.status or modest == options or self._test_lists(side):
            return result
        (side.home / _ONLY_TESTS).touch()  # Such an option may add hundreds of other programs.
        return self._configure(side, options)

    def make_headers(self, side: Side) -> None:
        outputs = self._outputs(side).items()
        if made := [
            name for name, rule in outputs if rule == "CUSTOM_COMMAND" and _is_header(name)
        ]:
            side.run(["ninja", "-Cbuild", "-k0", *made])

    def build(self, side: Side, jobs: int) -> ProcessResult:
        # So that `ctest` finds the tests from the root, where a test command starts.
        (side.folder / "CTestTestfile.cmake").write_text('subdirs("build")\n')
        command = ["cmake", "--build", "build", f"-j{jobs}", "--", "-k0"]
        if (side.home / _ONLY_TESTS).exists():
            return side.run([*command, *self._test_programs(side)])
        result = side.run(command)
        if _NINJA_BUILDS_NOTHING in result.stderr and (goals := self._test_programs(side)):
            side.run([*command, *goals])
        return result

    def _test_programs(self, side: Side) -> list[str]:
        named = self._test_lists(side)
        return [name for name in self._outputs(side) if f'/build/{name}"' in named]

    def _configure(self, side: Side, options: list[str]) -> ProcessResult:
        turned_on = (f"-D{name}=ON" for name in dict.fromkeys([*options, *side.switches]))
        folders = f"-S{self.start}", "-Bbuild"
        command = ["cmake", *folders, "-GNinja", "--no-warn-unused-cli", *turned_on]
        command += cmake_options.FOR_OLDER_CMAKE
        return cmake_options.with_installed(side, lambda added: [*command, *added])

    def _test_lists(self, side: Side) -> str:
        paths = (side.folder / "build").rglob("CTestTestfile.cmake")
        texts = (path.read_text(errors="replace") for path in paths)
        return "".join(text for text in texts if "add_test(" in text)

    def _outputs(self, side: Side) -> dict[str, str]:
        """Each with the name of its rule."""
        listing = side.run(["ninja", "-Cbuild", "-t", "targets", "all"], is_logged=False).stdout
        return dict(line.rpartition(": ")[::2] for line in listing.splitlines())


@dataclass(frozen=True)
class Make(BuildSystem):
    def make_headers(self, side: Side) -> None:
        if made := list(filter(_is_header, makefiles.read_rules(side).prerequisites)):
            side.run(makefiles.make(side, "-k", *made))

    def build(self, side: Side, jobs: int) -> ProcessResult:
        return side.run(makefiles.make(side, "-k", f"-j{jobs}", *self._goals(side)))

    def compiles(self, side: Side) -> Iterator[dict[str, Any]]:
        yield from super().compiles(side)
        rules = makefiles.read_rules(side)
        goals = [rules.default, *rules.test_goals, "all" if "all" in rules.prerequisites else None]
        yield from makefiles.planned_compiles(side, list(filter(None, goals)))

    def _goals(self, side: Side) -> list[str]:
        """All that the tests need, and not the tests themselves."""
        rules = makefiles.read_rules(side)
        if not (wanted := rules.test_goals):
            return []
        goals = []
        for goal in wanted:
            goals += [goal] if makefiles.only_builds(side, goal) else rules.files_for(goal)
        is_whole = goals and wanted[0] in makefiles.TEST_GOALS
        if not is_whole and rules.default and rules.default not in wanted:
            goals.append(rules.default)
        # Make has no goal that does nothing, but the Makefile is one that is up to date.
        return goals or [makefiles.name_in(side.project, self.start) or ""]


@dataclass(frozen=True)
class SetupPy(BuildSystem):
    def build(self, side: Side, jobs: int) -> ProcessResult:
        return side.run([users_python(), "setup.py", "build_ext", "--inplace"])


@dataclass(frozen=True)
class Extension(BuildSystem):
    """One of PyTorch. Its tests build it, if setuptools does not."""

    def build(self, side: Side, jobs: int) -> ProcessResult:
        result = ProcessResult(0, "", "", 0.0)
        for name in setup_folders(side.project):
            has_script = (side.folder / name / "setup.py").exists()
            script = ["setup.py"] if has_script else ["-c", "import setuptools; setuptools.setup()"]
            command = shlex.join(["python", *script, "egg_info", "build_ext", "--inplace"])
            result = side.run(["sh", "-c", f"cd {shlex.quote(name)} && exec {command}"])
            if result.status:
                break
        return result


@dataclass(frozen=True)
class GivenCommand(BuildSystem):
    command: str

    def build(self, side: Side, jobs: int) -> ProcessResult:
        def command(added: list[str]) -> list[str]:
            words = "".join(f" {shlex.quote(word)}" for word in added)
            return side.own_command(_CONFIGURES.sub(lambda cmake: cmake[0] + words, self.command))

        return cmake_options.with_installed(side, command)


def choose_system(project: Project, command: str | None) -> BuildSystem:
    """With several, the one that has the tests."""
    if command:
        return GivenCommand(command)
    if is_extension(project):
        return Extension()
    if system := _system_in(project, "."):
        return system
    if "setup.py" in project.listing.files:
        return SetupPy()
    folders = (name for name in project.listing.folders if not is_carried(name))
    below = list(filter(None, (_system_in(project, name) for name in folders)))
    heads = [one for one in below if not any(_lies_in(one.start, up.start) for up in below)]
    for_tests = [one for one in heads if "test" in one.start.lower()]
    if len(chosen := for_tests or heads) == 1:
        return chosen[0]
    several = f", and several below it: {abridged([one.start for one in chosen])}" * bool(chosen)
    raise WorkbenchError(
        f"{project.given_root} has no CMakeLists.txt, Makefile or setup.py at its root{several}; "
        "say how it is built with --build COMMAND"
    )


def _system_in(project: Project, folder: str) -> BuildSystem | None:
    makefile = makefiles.name_in(project, folder)
    if str(Path(folder, "CMakeLists.txt")) in project.listing.files:
        goals = rf"(?m)^(?:{'|'.join(makefiles.TEST_GOALS)})\s*:"
        has_goal = makefile and re.search(goals, project.text(project.root / folder / makefile))
        if not has_goal or _HAS_CTESTS.search(_cmake_text(project)):
            return CMake(start=folder)
    return Make(start=folder) if makefile else None


def _lies_in(folder: str, other: str) -> bool:
    return folder.startswith(f"{other}/")


def is_carried(name: str) -> bool:
    """Whether this path leads into a library that the project carries, with tests of its own."""
    return bool(_CARRIED.search(name))


def users_python() -> str:
    """The one on the path has the packages that the project needs, unless it lacks even pytest."""
    found = [*filter(None, map(shutil.which, ("python", "python3"))), sys.executable]
    probe = "import importlib.util as u, sys; sys.exit(not u.find_spec('pytest'))"
    working = (one for one in found if run_process([one, "-c", probe], timeout=60).status == 0)
    return next(working, found[0])


def _cmake_text(project: Project) -> str:
    paths = project.with_suffix(("CMakeLists.txt", ".cmake"))
    own = (path for path in paths if not is_carried(project.name(path)))
    return re.sub("#.*", "", "\n".join(map(project.text, own)))


def _is_header(name: str) -> bool:
    return Path(name).suffix in HEADER_SUFFIXES
