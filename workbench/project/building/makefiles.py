"""What GNU Make says about a Makefile."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.project.building.side import Side
from workbench.project.layout import SOURCE_SUFFIXES, Project

NAMES = ("GNUmakefile", "makefile", "Makefile")
TEST_GOALS = ("check", "test", "tests", "run_tests", "run-tests", "runtests")

_TEST_GOAL = re.compile(
    r"(?!.*(?:clean|data|debug|prof|memcheck|bench|perf))"
    r"(?:(?:run|unit|all|gpu|cuda|build)[-_]?)?tests?(?:[-_][\w-]+)?"
)
_RULE = re.compile(r"^(?<!# Not a target:\n)([^\s#:=%]+)::?(?: ([^=\n]*))?$", re.MULTILINE)
_COMPILER = re.compile(r"(?:nvcc|hipcc|\+\+|(?:^|[/g])cc|clang|ccache)(?:-\d+)?$")
_CHORE = re.compile(r"(?:\S*/)?(?:make(?:\[\d+\])?:?|ar|ranlib|mkdir|echo|rm|cp|mv|ln|touch|#.*)")
_FOLDER = re.compile(r"\S*make\S*: (Entering|Leaving) directory .(.*).$")


@dataclass(frozen=True)
class Rules:
    prerequisites: dict[str, list[str]]
    default: str | None

    @property
    def test_goals(self) -> list[str]:
        """The usual one, or else all that are named as tests and that no other of those needs."""
        if usual := [goal for goal in TEST_GOALS if goal in self.prerequisites]:
            return usual[:1]
        named = [goal for goal in self.prerequisites if _TEST_GOAL.fullmatch(goal)]
        needed = [name for goal in named for name in self.prerequisites[goal]]
        for name in needed:
            needed += (one for one in self.prerequisites.get(name, ()) if one not in needed)
        return sorted(set(named) - set(needed))

    def files_for(self, goal: str) -> list[str]:
        """What `goal` needs, through any number of goals that name no file."""
        phony = {*self.prerequisites.get(".PHONY", ()), goal}
        names = [goal]
        for name in names:
            if name in phony:
                names += (one for one in self.prerequisites.get(name, ()) if one not in names)
        return [name for name in names if name not in phony and name != "|"]


def make(side: Side, *arguments: str) -> list[str]:
    return ["make", *([f"-C{side.start}"] if side.start != "." else []), *arguments]


def name_in(project: Project, folder: str) -> str | None:
    """That of the Makefile there, if there is one."""
    return next((one for one in NAMES if str(Path(folder, one)) in project.listing.files), None)


def read_rules(side: Side) -> Rules:
    """Asks for a goal that does not exist, so that no recipe runs."""
    text = side.run(make(side, "-pqr", ".DEFAULT"), is_logged=False).stdout
    default = re.search(r"^\.DEFAULT_GOAL :?= (\S+)", text, re.MULTILINE)
    rules = {name: needed.split() for name, needed in _RULE.findall(text)}
    return Rules(rules, default[1] if default else None)


def planned_compiles(side: Side, goals: list[str]) -> Iterator[dict[str, Any]]:
    """As entries of a `compile_commands.json`."""
    for folder, words in _planned_commands(side, goals):
        if _COMPILER.search(words[0]):
            for source in (word for word in words if word.endswith(SOURCE_SUFFIXES)):
                yield {"directory": str(folder), "file": source, "arguments": words}


def only_builds(side: Side, goal: str) -> bool:
    """Whether the goal makes the tests' programs, and leaves it to people to run them."""
    return all(
        (_COMPILER.search(name) or _CHORE.fullmatch(name)) and {"-run", "--run"}.isdisjoint(rest)
        for _, (name, *rest) in _planned_commands(side, [goal])
    )


def _planned_commands(side: Side, goals: list[str]) -> Iterator[tuple[Path, list[str]]]:
    """Each with the folder in which it would run, if nothing were up to date."""
    text = side.run(make(side, "-nBkw", *goals), is_logged=False).stdout
    folders = [side.folder]
    for line in text.replace("\\\n", " ").splitlines():
        if moved := _FOLDER.match(line):
            folders = [*folders, Path(moved[2])] if moved[1] == "Entering" else folders[:-1]
            continue
        folder = folders[-1] if folders else side.folder
        for words in filter(None, map(_words, re.split(r"&&|;\s", line))):
            if words[0] == "cd" and len(words) > 1:
                folder /= words[1]
            else:
                yield folder, words


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # A piece of a longer script.
        return command.split()
