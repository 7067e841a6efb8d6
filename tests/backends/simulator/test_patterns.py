"""The checkers clear many lanes at once where they can. A plain model says what they must find."""

import itertools
import random
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.settings import Settings
from workbench.targets import get_target

pytestmark = pytest.mark.usefixtures("optimised_at_once")

PROGRAMS = Path(__file__).parent / "programs"
SIZE, WRITTEN, BLOCKS = 512, 384, 2

# The accesses of patterns.cu: the array, the barriers before it, and what it does.
ACCESSES = [
    ("tile", 0, "write"),
    ("tile", 0, "read"),
    ("data", 0, "write"),
    ("tile", 1, "read"),
    ("input", 1, "read"),
    ("data", 1, "read"),
    ("data", 2, "read and write"),
]
HARMLESS = [
    (0, 64, 0, 1, 0),
    (0, 0, 0, 1, 0),
    (0, 64, 0, 1, 64),
    (0, 64, 63, -1, 0),
    (0, 64, 0, 2, 1),
    (0, 64, 128, 1, 32),
    (0, 64, 256, 1, 64),
]

Use = namedtuple("Use", "place block barriers thread kind")


def random_pattern(seed):
    choose = random.Random(seed).choice
    pattern = list(HARMLESS)
    for _ in range(choose([1, 1, 2])):
        pattern[choose(range(len(pattern)))] = (
            choose([0, 0, 5, 31]),
            choose([64, 64, 32, 6]),
            choose([0, 0, 1, 63, 64, 128, 192, 256, 321, 385, 449]),
            choose([1, 1, 1, 0, -1, 2]),
            choose([0, 1, 63, 64, 64]),
        )
    return pattern


def uses_of(pattern):
    for block in range(BLOCKS):
        for (array, barriers, kind), numbers in zip(ACCESSES, pattern, strict=True):
            first, end, base, per_thread, per_block = numbers
            for thread in range(first, end):
                index = base + per_thread * thread + per_block * block
                place = (array, index, block if array == "tile" else None)
                yield Use(place, block, barriers, thread, kind)


def can_race(a, b):
    is_ordered = a.block == b.block and (a.thread == b.thread or a.barriers != b.barriers)
    return "write" in a.kind + b.kind and not is_ordered


def expected_rules(pattern):
    """The rules that must be reported, and those that depend on the order of the threads."""
    races = {"shared-race", "global-race"}
    by_place = {}
    for use in uses_of(pattern):
        by_place.setdefault(use.place, []).append(use)
    if any(index not in range(SIZE) for _, index, _ in by_place):
        return {"out-of-bounds"}, {*races, "uninitialized-read"}
    rules = set()
    for (array, index, _), uses in by_place.items():
        if any(itertools.starmap(can_race, itertools.combinations(uses, 2))):
            rules.add("shared-race" if array == "tile" else "global-race")
        elif "read" in uses[0].kind and (array == "tile" or index >= WRITTEN):
            rules.add("uninitialized-read")
    return rules, {"uninitialized-read"} if rules & races else set()


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_checkers_agree_with_the_model(simulated, arch):
    source = PROGRAMS / "patterns.cu"
    settings = Settings(sanitize=True)
    program = simulator.build(
        [source if arch == "sm_80" else simulated.port_of(source)], get_target(arch), settings
    )
    seen = Counter()
    for pattern in map(random_pattern, range(300)):
        arguments = [str(number) for access in pattern for number in access]
        faults = simulator.run(program, arguments, settings).trace.faults
        found = {fault.rule for fault in faults if fault.severity == "error"}
        needed, possible = expected_rules(pattern)
        assert needed <= found <= needed | possible, pattern
        seen.update(needed or ["nothing"])
    assert len(seen) == 5
    assert min(seen.values()) >= 10


@pytest.mark.parametrize("sanitize", [False, True])
def test_guards_hold_for_each_lane(simulated, sanitize):
    """Rows of lanes whose first and last pass a test, while some between them do not."""
    outcome = simulated(PROGRAMS / "guards.cu", "gfx942", sanitize=sanitize)
    assert outcome.process.stdout.split() == ["100", "236", "236", "98", "156", "50"]


@pytest.mark.parametrize(("arch", "sanitize"), [("sm_80", False), ("gfx942", True)])
def test_strided_loops_give_each_thread_its_own_results(simulated, arch, sanitize):
    outcome = simulated(PROGRAMS / "strides.cu", arch, sanitize=sanitize)
    assert outcome.process.stdout.split() == ["0"] * 8
    assert {fault.rule for fault in outcome.trace.faults} <= {"idle-lanes"}


@pytest.mark.parametrize(
    ("arch", "record"), [("sm_80", False), ("gfx942", False), ("gfx942", True)]
)
def test_vectors_of_lanes_give_each_thread_its_own_results(simulated, arch, record):
    outcome = simulated(PROGRAMS / "vectors.cu", arch, record=record)
    assert (outcome.process.stdout.split(), outcome.trace.faults) == (["0"] * 9, ())
