"""The cases inside a program of GoogleTest, Catch2 or doctest, each for its own verdict."""

import re
from pathlib import Path

from workbench.backends.simulator.tools.units import contains
from workbench.project.building.side import Side

_LISTING_SECONDS = 60
_MOST_CASES = 200
"""Each costs a process on every side."""

Cases = dict[str, tuple[str, ...]]
"""By name, the arguments that run it alone."""


def cases_in(program: Path, side: Side) -> Cases:
    """Empty if the program cannot list them, or has too many."""

    def listing(*arguments: str) -> str:
        result = side.run([program, *arguments], is_logged=False, seconds=_LISTING_SECONDS)
        return "" if result.abnormal_end else result.stdout

    cases: Cases = {}
    if contains(program, b"gtest_list_tests", b"_ZN7testing14InitGoogleTest"):
        cases = _google_cases(listing("--gtest_list_tests"))
    elif contains(program, b"--list-test-names-only"):
        cases = _catch_cases(listing("--list-test-names-only"))
    elif contains(program, b"--allow-running-no-tests"):
        cases = _catch_cases(listing("--list-tests", "--verbosity", "quiet"))
    elif contains(program, b"dt-list-test-cases"):
        cases = _doctest_cases(listing("--dt-list-test-cases"))
    return cases if len(cases) <= _MOST_CASES else {}


def _google_cases(listing: str) -> Cases:
    """Whole suites, if there are too many cases."""
    suites = re.findall(r"(?m)^([\w/]+\.)(?: +#.*)?\n((?:  \S.*\n)+)", listing)
    names = [suite + line.split()[0] for suite, lines in suites for line in lines.splitlines()]
    if len(names) > _MOST_CASES:
        names = [f"{suite}*" for suite, _ in suites]
    return {name: (f"--gtest_filter={name}",) for name in names if "DISABLED_" not in name}


def _doctest_cases(listing: str) -> Cases:
    """They stand between two rules."""
    names = "".join(re.split(r"(?m)^={20,}\n", listing)[1:2]).splitlines()
    return {name: ("--test-case=" + re.sub(r"([\\,])", r"\\\1", name),) for name in names}


def _catch_cases(listing: str) -> Cases:
    names = (line.strip('"') if line.startswith('"#') else line for line in listing.splitlines())
    return {name: (re.sub(r'([\\,\[\]"~*])', r"\\\1", name),) for name in names if name}
