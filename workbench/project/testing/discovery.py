"""Find a built project's tests: CTest's, a Makefile's, pytest's or its test programs."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from workbench.backends.simulator.pytorch.inside.link import SKIPPED
from workbench.errors import WorkbenchError
from workbench.project.building import makefiles
from workbench.project.building.side import Side
from workbench.project.building.systems import is_carried, users_python
from workbench.project.pytorch.layout import pytest_arguments, test_scripts
from workbench.project.testing.frameworks import cases_in
from workbench.project.testing.pytorch import arguments_of_pytest, session_of
from workbench.toolchain.process import ProcessResult
from workbench.wording import excerpt

Ending = Literal["passed", "failed", "skipped"]

_PYTEST_FILE = re.compile(r"(?:^|/)(?:test_\w*|\w*_test)\.py$")
_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
_USAGE = re.compile(r"(?im)^\s*(?:usage|arguments)\b")
_NO_PYTESTS = 5
_SKIPS: Mapping[Ending, Sequence[str]] = {
    "skipped": [r"(?m)^\[  PASSED  \] 0 tests\.\n\[  SKIPPED"]
}


@dataclass(frozen=True)
class Test:
    __test__ = False

    name: str
    command: tuple[str, ...]
    """Empty if its program was not built."""
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    setup: tuple["Test", ...] = ()
    """The tests that must run before it, in the same view of the files."""
    is_suite: bool = False
    """Whether it may run any number of programs, each with the time limit of a test."""
    prints_results: bool = True
    """False if an interpreter's output is that of a test runner."""
    is_disabled: bool = False
    is_guessed: bool = False
    """Whether only its program's name says that it is a test. It may then want arguments."""
    must_fail: bool = False
    skip_status: int | None = None
    patterns: Mapping[Ending, Sequence[str]] = field(default_factory=dict)
    """Output that settles how it ended."""
    session: tuple[str, ...] | None = None
    """The arguments of the pytest session that runs it, in place of its `command`."""

    def ending(self, result: ProcessResult) -> Ending:
        def shows(ending: Ending) -> bool:
            output = result.stdout + result.stderr
            return any(re.search(one, output) for one in self.patterns.get(ending, ()))

        if result.abnormal_end:
            return "failed"
        if result.status == self.skip_status or shows("skipped"):
            return "skipped"
        if self.is_guessed and result.status and _USAGE.search(result.stdout + result.stderr):
            return "skipped"
        has_passed = shows("passed") if self.patterns.get("passed") else result.status == 0
        return "passed" if (has_passed and not shows("failed")) != self.must_fail else "failed"


def find_tests(side: Side, command: str | None) -> dict[str, Test]:
    """By name. They are those of the first kind that the project has."""
    arguments = arguments_of_pytest(side.own_command(command)[-1]) if command else None
    if side.pytorch and arguments is not None:
        return {test.name: test for test in _session_tests(side, arguments)}
    if command:
        return {
            command: Test(command, tuple(side.own_command(command)), side.folder, is_suite=True)
        }
    kinds = [_extension_tests] if side.pytorch else [_ctests, _make_tests, _pytests, _test_programs]
    tests = next(filter(None, (list(kind(side)) for kind in kinds)), [])
    seen: Counter[str] = Counter()
    named = {}
    for test in tests:
        seen[test.name] += 1
        name = test.name if seen[test.name] == 1 else f"{test.name} ({seen[test.name]})"
        named[name] = replace(test, name=name)
    return named


def _ctests(side: Side) -> Iterator[Test]:
    lists = [path for path in side.made_files() if path.name == "CTestTestfile.cmake"]
    folder = min((path.parent for path in lists), key=lambda one: len(one.parts), default=None)
    if not folder:
        return
    result = side.run(["ctest", "--test-dir", folder, "--show-only=json-v1"], is_logged=False)
    start = result.stdout.find("{")
    if result.status or start < 0:
        raise WorkbenchError(f"ctest cannot list the tests: {excerpt(result.stderr.strip())}")
    entries = json.loads(result.stdout[start:]).get("tests", [])
    properties = [{p["name"]: p["value"] for p in one.get("properties", ())} for one in entries]
    tests = [_ctest(entry, own, folder) for entry, own in zip(entries, properties, strict=True)]
    for test, own in zip(tests, properties, strict=True):
        earlier = _needed_before(own, [one["name"] for one in entries], properties)
        yield replace(test, setup=tuple(tests[index] for index in earlier))


def _ctest(entry: Mapping[str, Any], own: Mapping[str, Any], folder: Path) -> Test:
    command = tuple(entry.get("command", ()))
    env = dict(one.partition("=")[::2] for one in own.get("ENVIRONMENT", ()))
    for change in own.get("ENVIRONMENT_MODIFICATION", ()):
        name, _, rest = change.partition("=")
        operation, _, value = rest.partition(":")
        old, mark = env.get(name, os.environ.get(name, "")), ":" if "path" in operation else ""
        parts = [old, value] if "append" in operation else [value, old * ("prepend" in operation)]
        env[name] = mark.join(filter(None, parts))
    endings: dict[str, Ending] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
    return Test(
        entry["name"],
        () if any(os.path.isabs(w) and not Path(w).exists() for w in command[:1]) else command,  # noqa: PTH117
        Path(own.get("WORKING_DIRECTORY", folder)),
        env,
        is_disabled=bool(own.get("DISABLED")),
        must_fail=bool(own.get("WILL_FAIL")),
        skip_status=own.get("SKIP_RETURN_CODE"),
        patterns={
            ending: [_python_pattern(one) for one in own.get(f"{word}_REGULAR_EXPRESSION", ())]
            for word, ending in endings.items()
        },
    )


def _python_pattern(pattern: str) -> str:
    """In CMake's, a dot matches a line's end, and braces and escaped letters are plain text."""
    plain = re.sub(r"\\(.)|([{}])", lambda found: re.escape(found[1] or found[2]), pattern)
    return f"(?s){plain}"


def _needed_before(
    test: Mapping[str, Any], names: Sequence[str], properties: Sequence[Mapping[str, Any]]
) -> list[int]:
    """The tests that it depends on, and those that set up its fixtures, in an order that works."""
    order: list[int] = []

    def visit(own: Mapping[str, Any], path: tuple[int, ...]) -> None:
        fixtures = set(own.get("FIXTURES_REQUIRED", ()))
        for index, other in enumerate(properties):
            is_needed = names[index] in own.get("DEPENDS", ())
            is_needed |= not fixtures.isdisjoint(other.get("FIXTURES_SETUP", ()))
            if is_needed and other is not test and index not in (*order, *path):
                visit(other, (*path, index))
                order.append(index)

    if test.keys() & {"DEPENDS", "FIXTURES_REQUIRED"}:
        visit(test, ())
    return order


def _make_tests(side: Side) -> Iterator[Test]:
    if not makefiles.name_in(side.project, side.start):
        return
    folder = side.folder / side.start
    goals = makefiles.read_rules(side).test_goals
    running = [goal for goal in goals if not makefiles.only_builds(side, goal)]
    for goal in running:
        yield Test(f"make {goal}", ("make", "-s", goal), folder, is_suite=True)
    if running:
        yield from (
            one
            for one in _test_programs(side)
            if Path(one.command[0]).name in {*goals} - {*running}
        )


def _pytests(side: Side) -> Iterator[Test]:
    files = side.project.listing.files
    if not any(_PYTEST_FILE.search(name) and not is_carried(name) for name in files):
        return
    python = users_python()
    result = side.run([python, *_PYTEST, "--collect-only", "-o", "addopts="])
    names = [line for line in result.stdout.partition("\n\n")[0].splitlines() if "::" in line]
    if names:  # A file that cannot be imported is a test that fails.
        names += re.findall(r"(?m)^ERROR (\S+\.py)\b", result.stdout)
    elif result.status not in (0, _NO_PYTESTS):
        lines = (result.stdout + result.stderr).strip().splitlines()
        cause = next((line[1:].strip() for line in lines if line.startswith("E ")), lines[-1])
        side.untested = f"pytest cannot collect its tests: {excerpt(cause)}"
    skipped: dict[Ending, list[str]] = {"skipped": [r"(?m)^1 (?:skipped|xfailed)\b"]}
    for name in names:
        command = (python, *_PYTEST, name)
        yield Test(name, command, side.folder, prints_results=False, patterns=skipped)


def _extension_tests(side: Side) -> Iterator[Test]:
    """Those of pytest, or else the scripts that are named as tests."""
    arguments = pytest_arguments(side.project)
    tests = [] if arguments is None else _session_tests(side, arguments)
    yield from tests
    for name in () if tests else test_scripts(side.project):
        yield Test(name, ("python", name), side.folder, is_suite=True, is_guessed=True)


def _session_tests(side: Side, arguments: Sequence[str]) -> list[Test]:
    session = session_of(side, arguments)
    names = session.names()
    with side.log.open("ab") as log:
        log.write(os.fsencode(f"$ pytest --collect-only\n{session.collection_output}"))
    if not names:
        lines = session.collection_output.strip().splitlines() or ["it has ended"]
        cause = next((one for one in lines if one.startswith(("E ", "ERROR"))), lines[-1])
        side.untested = f"pytest finds no test: {excerpt(cause)}"
    test = Test("", ("pytest",), side.folder, prints_results=False, skip_status=SKIPPED)
    return [replace(test, name=name, session=tuple(arguments)) for name in names]


def _test_programs(side: Side) -> Iterator[Test]:
    """Many projects register no tests, and build programs that are named as such or have cases."""
    for path in side.binaries():
        name = str(path.relative_to(side.folder)).removeprefix("build/")
        if re.search(r"\.so(?:\.|$)", name):
            continue
        folder, cases = side.folder / side.start, cases_in(path, side)
        for case, arguments in cases.items():
            yield Test(f"{name}: {case}", (str(path), *arguments), folder, patterns=_SKIPS)
        if not cases and re.search("(?i)(?<![a-z])(?:unit|g)?test", re.sub("(?=T)", "_", name)):
            yield Test(name, (str(path),), folder, is_guessed=True)
