"""The cube unit and the Matmul object on the CPU model."""

from pathlib import Path

import pytest

from tests.backends.ascend.marks import marked_faults
from workbench.backends.ascend.model.build import build_program
from workbench.backends.ascend.model.run import run_program
from workbench.settings import Settings
from workbench.targets import get_target

SOURCE = Path(__file__).parent / "cases/cube.asc"
MARKED = marked_faults(SOURCE)


@pytest.fixture(scope="module")
def program():
    return build_program([SOURCE], get_target("dav-2201"), Settings())


@pytest.mark.parametrize("case", [0, len(MARKED) - 1], ids=["instructions", "object"])
def test_the_correct_kernels_give_the_product(program, case):
    run = run_program(program, [str(case), "0"], Settings())
    assert (run.process.status, run.trace.faults) == (0, ())


@pytest.mark.parametrize("case", range(len(MARKED)), ids=[rule for _, rule in MARKED])
def test_fault_is_reported_on_its_line(program, case):
    run = run_program(program, [str(case), "1"], Settings())
    assert [(found.line, found.rule) for found in run.trace.faults] == [MARKED[case]]
    assert run.process.status == 1


def test_a_tiling_that_failed_is_reported_with_its_cause(program):
    case = [rule for _, rule in MARKED].index("bad-tiling") + 1
    (fault,) = run_program(program, [str(case), "1"], Settings()).trace.faults
    assert "SetFixSplit asks for blocks of 512 x 32" in fault.message
