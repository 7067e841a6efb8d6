"""What the simulator does to keep long runs short, and that the checks still hold then."""

from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.backends.outcome import Conditions
from workbench.settings import Settings
from workbench.targets import get_target

SOURCE = Path(__file__).parent / "programs/long_runs.cu"


def test_a_kernel_with_dozens_of_fetches_filters_and_is_checked(simulated):
    outcome = simulated(SOURCE, "gfx942", "blur", record=True)
    assert (outcome.process.stdout, outcome.trace.faults) == ("8 39\n", ())
    faults = simulated(SOURCE, "gfx942", "freed", record=True).trace.faults
    assert {fault.rule for fault in faults} == {"use-after-free"}


def test_blocks_that_wait_for_each_other_leave_the_sample_with_no_alarm(simulated):
    outcome = simulated(SOURCE, "gfx942", "together", record=True)
    assert (outcome.process.stdout, outcome.trace.faults) == ("300\n", ())
    assert (outcome.trace.blocks_sampled, outcome.trace.blocks_run) == (4, 64)


@pytest.mark.parametrize(
    ("use", "rules"), [("", set()), ('printf("%d", *data);', {"unsynchronized-result"})]
)
def test_a_pointer_is_followed_into_another_file_with_no_second_run(tmp_path, use, rules):
    (tmp_path / "main.cu").write_text("""
        void look(int* data);
        __global__ void fill(int* data) { *data = 1; }
        int main() {
          int* data;
          cudaMallocHost(&data, sizeof(int));
          fill<<<1, 1>>>(data);
          look(data);
          cudaDeviceSynchronize();
        }""")
    (tmp_path / "look.cpp").write_text(f"#include <cstdio>\nvoid look(int* data) {{ {use} }}")
    sources = [tmp_path / "main.cu", tmp_path / "look.cpp"]
    program = simulator.build(sources, get_target("sm_80"), Settings(), record=True)
    trace = simulator.run(program, [], Settings()).trace
    assert ({fault.rule for fault in trace.faults}, trace.suspects) == (rules, ())


def test_a_copy_that_is_held_back_has_taken_its_pageable_source(tmp_path, simulated):
    (source := tmp_path / "main.cu").write_text("""
        int main() {
          int *data, value = 7;
          cudaMalloc(&data, sizeof value);
          cudaMemcpyAsync(data, &value, sizeof value, cudaMemcpyHostToDevice);
          value = 9;
          cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost);
          return value;
        }""")
    assert simulated(source, "sm_80", conditions=Conditions(holds_work=True)).process.status == 7
