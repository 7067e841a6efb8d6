"""What HIP lacks and a support header supplies, and what processes share.

The expected outputs were recorded on an H200 with CUDA 13.0.
"""

from pathlib import Path

import pytest

from workbench.backends.outcome import Conditions

PROGRAMS = Path(__file__).parent / "programs"
CHILDREN, OTHERS = PROGRAMS / "children.cu", PROGRAMS / "beyond_hip.cu"
PINNED = {"record": True, "conditions": Conditions(pinned=True)}
# Products are cut into tiles even at the test's sizes.
SMALL_TILES = {"defines": ("CUDA_COMPAT_XT_TILE=2",)}


def errors(outcome):
    return [fault.message for fault in outcome.trace.faults if fault.severity == "error"]


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_children_run_in_cudas_order(simulated, arch):
    outcome = simulated(CHILDREN, arch, **PINNED)
    assert outcome.process.stdout == CHILDREN.with_suffix(".expected").read_text()
    assert not errors(outcome)
    # The port's reads of its queue must not pass for results.
    assert [one.data.size for one in outcome.trace.readbacks] == [256, 256, 4, *[256] * 8]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [("flood", "more launches than the queue holds"), ("capture", "cannot be captured")],
)
def test_a_port_stops_where_it_cannot_keep_the_meaning(simulated, scenario, words):
    process = simulated(CHILDREN, "gfx942", scenario, **PINNED).process
    assert process.status and words in process.stderr


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_sharing_virtual_memory_conditions_and_xt(simulated, arch):
    outcome = simulated(OTHERS, arch, **PINNED, **SMALL_TILES)
    assert outcome.process.stdout == OTHERS.with_suffix(".expected").read_text()
    assert not errors(outcome)


def test_the_trace_has_what_every_process_did(simulated):
    trace = simulated(OTHERS, "sm_80", "processes", **PINNED, **SMALL_TILES).trace
    firsts = [int(one.data.view("i4")[0]) for one in trace.readbacks]
    assert firsts == [111, 200, 111, 11]
    assert [launch.completed for launch in trace.launches] == [True] * 4
    assert {trace.kernels[one.writers[0] - 2] for one in trace.readbacks} == {"add"}
