"""Several simulated devices, with peers and NCCL."""

from pathlib import Path

import pytest

from workbench import api
from workbench.errors import WorkbenchError

SOURCE = Path(__file__).parent / "programs/devices.cu"
PRINTED = {
    "peers": ["copied: 3 3", "foreign stream: 400", "device 1: 102 launches, again 704", "kept: 3"],
    "copy": ["copy: 1"],
    "pool": ["pool: 0"],
    "collectives": [
        "sum: 60 64",
        "least: 0 1",
        "scattered: 36 37",
        "gathered: 0 1 10 11 20 21 30 31",
        "broadcast: 10 11",
        "ring: 20 21",
        "average: 2",
        "no such root: 4",
    ],
    "grids": ["arrived: 192 384 576"] * 2,
    "threads": ["product: 0 231"],
}


def errors(outcome):
    return {fault.rule for fault in outcome.trace.faults if fault.severity == "error"}


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
@pytest.mark.parametrize("name", PRINTED)
def test_correct_programs(simulated, name, arch):
    outcome = simulated(SOURCE, arch, name, record=True)
    assert (outcome.process.stdout.splitlines(), errors(outcome)) == (PRINTED[name], set())


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("no-access", "peer-access"),
        ("closed-pool", "peer-access"),
        ("unwaited", "stream-race"),
        ("early", "stream-race"),
        ("ungrouped", "unmatched-collective"),
        ("uneven", "unmatched-collective"),
        ("overrun", "out-of-bounds"),
    ],
)
def test_faults(name, rule):
    report = api.verify(SOURCE, args=[name])
    assert rule in {found.rule for found in report.findings if found.severity == "error"}
    assert report.targets[0].verdict != "match"


@pytest.mark.parametrize("name", ["peers", "collectives"])
def test_ports_match(name):
    assert api.verify(SOURCE, args=[name]).targets[0].verdict == "match"


def test_the_user_can_set_the_count(simulated):
    assert simulated(SOURCE, "sm_80", "count", record=True).process.stdout == "4 0\n"
    outcome = simulated(SOURCE, "sm_80", "count", record=True, devices=2)
    assert outcome.process.stdout == "2 101\n"
    assert "--devices 3" in outcome.trace.faults[0].message
    with pytest.raises(WorkbenchError, match="'devices' must be from 1 to 16"):
        api.verify(SOURCE, devices=17)
