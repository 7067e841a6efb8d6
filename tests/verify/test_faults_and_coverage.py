"""A verdict names each fault once, with the programs that have it, and says what did not run."""

import numpy as np
import pytest

from workbench import api
from workbench.backends.cuda_and_hip import Simulator
from workbench.settings import Settings
from workbench.verify import Coverage, save_reference
from workbench.verify.report import Line


def errors(report):
    return [found for found in report.findings if found.severity == "error"]


@pytest.mark.parametrize(
    ("sides", "verdict", "sentence"),
    [
        ("op", "inconclusive", "The original has it too"),
        ("o", "inconclusive", "Only the original has it."),
        ("p", "run-error", "Only the port has it, not the original."),
    ],
)
def test_a_fault_says_which_programs_have_it(report, unseen, marked, sides, verdict, sentence):
    found = report("overrun", sides)
    (error,) = errors(found)
    assert (error.path, [error.line], error.rule) == (
        str(unseen),
        marked("overrun"),
        "out-of-bounds",
    )
    assert sentence in error.message
    assert [(one.verdict, one.ran) for one in found.targets] == [(verdict, True)]


def test_a_fault_of_the_original_does_not_hide_one_of_the_port(report):
    assert [one.rule for one in errors(report("two-faults"))] == ["out-of-bounds", "shared-race"]


def test_a_race_is_given_once_for_all_targets_on_the_lines_of_the_cuda(report, unseen, marked):
    (error,) = errors(report("race", arch=("gfx942", "gfx1100")))
    assert "the port for gfx942 and gfx1100" in error.message
    assert all(f"{unseen}:{line}" in f"{error}" for line in marked("race"))


def test_a_comment_silences_a_fault_and_the_verdict_lists_it(report):
    found = report("excused")
    (target,) = found.targets
    assert found.ok and "1 fault silenced" in target.reason
    assert [one.split(":")[0] for one in target.silenced] == ["out-of-bounds at unseen.cu"]
    assert "by a comment" in str(found)


def test_disabling_silences_only_that_checker(report):
    found = report("overrun", "op", disable=("out-of-bounds", "deadlock"))
    assert found.ok
    assert ["found nothing" in one for one in found.targets[0].silenced] == [False, True]
    assert not report("overrun", "op", disable=("deadlock",)).ok


def test_a_saved_reference_keeps_the_originals_faults(report, unseen, tmp_path):
    path, silent = tmp_path / "run.ref", Settings(runner="sim", disable=("out-of-bounds",))
    save_reference([unseen], silent, ["overrun", "o"], path)
    (error,) = errors(report("overrun", "o", options={"reference": path}))
    assert "Only the original" in error.message


def test_the_verdict_says_what_never_ran(report, unseen, marked):
    found = report("branches")
    (target,) = found.to_json()["targets"]
    coverage, idle = target["coverage"], marked("changed, not run")
    assert coverage["kernels_run"] == ["branches"]
    assert {"fill", "never_instantiated"} <= set(coverage["kernels_not_run"])
    assert "never_compiled" not in coverage["kernels_not_run"]
    assert coverage["lines_not_run"] == [{"path": str(unseen), "line": line} for line in idle]
    assert [one["line"] for one in coverage["lines_run"]] == marked("ran")
    assert "gfx942: match: 1 of 15 kernels ran, 3 changed lines never ran;" in str(found)
    assert "14 kernels that never ran: " in target["not_checked"][0]


def test_what_one_of_several_runs_reached_has_run():
    first = Coverage(("a",), ("b", "c", "d"), (Line("x", 1), Line("x", 2)))
    second = Coverage(("b", "d<int>"), ("a", "c"), (Line("x", 2),), (Line("x", 1),))
    assert str(Coverage.merged([first, second])) == "3 of 4 kernels ran, 1 changed line never ran"


LOCK = """
__global__ void add(int* state, bool locks) {
  if (locks) {
    while (atomicCAS(state, 0, 1) != 0) {}
    state[1]++;
    atomicExch(state, 0);
  }
  state[2 + threadIdx.x] = 1;
}
int main(int count, char**) {
  int* state;
  cudaMalloc(&state, 256);
  add<<<1, 32>>>(state, count > 1);
  return cudaDeviceSynchronize();
}
"""


def test_no_match_stands_beside_an_error_of_the_conversion(tmp_path):
    (source := tmp_path / "lock.cu").write_text(LOCK)
    found = api.verify(source, arch=["gfx942", "sm_80"], runner="sim")
    assert [one.rule for one in errors(found)] == ["spin-lock"]
    assert found.targets[0].verdict == "inconclusive"
    assert "spin-lock at lock.cu:4" in found.targets[0].reason
    assert found.targets[1].verdict == "match"
    assert api.verify(source, runner="sim", disable=["spin-lock"]).ok


SCALE = """
__global__ void scale(const float* in, float* __restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}"""


@pytest.fixture(scope="module")
def scale():
    return api.Kernel(SCALE, runner="sim")


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ((99, 100), r"Argument 1 \(in\) has 99 elements"),
        ((100, 3), r"Argument 2 \(out\) has 3 elements"),
        ((100, 0), r"Argument 2 \(out\) has 0 elements"),
    ],
)
def test_an_array_that_is_too_small_is_named_and_left_alone(scale, sizes, named):
    memory = np.full(200, 5, np.float32)
    with pytest.raises(api.WorkbenchError, match=named) as raised:
        scale(np.ones(sizes[0], np.float32), memory[: sizes[1]], 100, grid=2, block=64)
    assert (memory == 5).all()
    (fault,) = raised.value.findings
    assert (fault.path, fault.line) == ("kernel.cu", 4) and "original has it too" in fault.message


def test_an_array_that_python_never_filled_is_no_fault(scale):
    out = np.empty(128, np.float32)
    scale(np.ones(100, np.float32), out, 100, grid=2, block=64)
    assert (out[:100] == 2).all()


def test_shared_memory_that_nothing_wrote_may_not_reach_an_array():
    kernel = api.Kernel(
        """__global__ void pass(float* out, int count) {
          __shared__ float tile[64];
          if (threadIdx.x < count) tile[threadIdx.x] = 1;
          out[threadIdx.x] = tile[threadIdx.x];
        }""",
        runner="sim",
    )
    out = np.zeros(64, np.float32)
    with pytest.raises(api.WorkbenchError, match=r"kernel\.cu:4:.* uninitialized-read"):
        kernel(out, 63, grid=1, block=64)
    assert not out.any()
    kernel(out, 64, grid=1, block=64)
    assert out.all()


def test_where_no_checker_runs_a_write_past_an_array_is_still_found(scale, monkeypatch):
    monkeypatch.setattr(Simulator, "runner", "gpu")  # Arrays then get room beyond their ends.
    ones, out = np.ones(100, np.float32), np.zeros(100, np.float32)
    with pytest.raises(api.WorkbenchError, match="Argument 2 is too small"):
        scale(ones, out[:99], 100, grid=2, block=64)
    assert not out.any()
    scale(ones, out, 100, grid=2, block=64)
    assert (out == 2).all()
