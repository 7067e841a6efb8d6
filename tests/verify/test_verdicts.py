"""Right ports that are awkward must match, and wrong ones that are quiet must not."""

import os

import pytest

from workbench import api


@pytest.mark.parametrize(
    ("name", "set_aside"),
    [
        ("silent", None),
        ("short-write", "never wrote"),
        ("chunks", None),
        ("reordered", None),
        ("extra-copy", "only the port copies back"),
        ("floats", None),
        ("structs", "out[].self (pointers)"),
        ("names", "the vendors' names"),
        ("timed", "line 1 of standard output (timings)"),
        ("device", "line 1 of standard output (depends on the device's properties)"),
        ("seeded", None),
        ("threads", "host threads run in no fixed order"),
        ("partials", "compared with the original's run when the runtime reports"),
        ("atomic-order", "holds the same values"),
    ],
)
def test_a_right_port_matches(verdict, name, set_aside):
    found = verdict(name)
    assert found.verdict == "match", found
    assert found.compiled and found.ran
    assert found.compared.launches and found.compared.elements
    if set_aside:
        assert set_aside in "\n".join(found.set_aside)
    else:
        assert not found.set_aside


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("silent", "out[17]"),
        ("short-write", "out[127]"),
        ("short-copy", "the size of out"),
        ("no-copy", "the size of out"),
        ("chunks", "out[100]"),
        ("reordered", "sum[0]"),
        ("extra-copy", "which the port copies back once more"),
        ("floats", "out[3]"),
        ("structs", "out[5].value"),
        ("printed-integer", "standard output, line 1"),
        ("printed-mask", "standard output, line 1"),
        ("names", "out[17]"),
        ("timed", "out[17]"),
        ("seeded", "out[17]"),
        ("threads", "out[17]"),
        ("device", "out[17]"),
        ("picky", "out[17]"),
        ("partials", "partial[1]"),
        ("atomic-order", "out["),
        ("last-wins", "standard output, line 1"),
        ("beside-last-wins", "out[17]"),
        ("device-printf", "standard output, line"),
        ("status", "exit status"),
    ],
)
def test_a_wrong_port_is_a_mismatch(verdict, name, place):
    found = verdict(f"wrong-{name}")
    assert found.verdict == "mismatch", found
    assert place in found.differences[0].place


def test_a_mismatch_shows_the_values_and_the_last_writer(verdict):
    (difference,) = verdict("wrong-silent").differences
    assert (difference.original, difference.port, difference.count) == ("51", "54", 1)
    assert difference.original_writer == difference.port_writer
    assert "fill" in difference.port_writer


def test_the_tolerance_can_be_set(verdict):
    assert 0 < verdict("floats").compared.largest_error < 1e-4
    assert verdict("floats", rtol=0, atol=0).verdict == "mismatch"
    assert verdict("wrong-floats", rtol=0.02).verdict == "match"
    assert verdict("wrong-silent", rtol=1, atol=100).verdict == "mismatch"


def test_output_is_doubted_with_the_data_that_it_may_come_from(verdict):
    found = verdict("last-wins")
    assert (found.verdict, found.differences) == ("inconclusive", ())
    assert "standard output, line 1 differs, but so does device data" in "\n".join(found.set_aside)


def test_threads_may_print_in_another_order(verdict):
    found = verdict("device-printf")
    assert (found.verdict, found.compared.output_lines) == ("match", 8)


@pytest.mark.parametrize("name", ["gives-up", "uncovered"])
def test_a_port_that_leaves_work_undone_on_its_device_is_not_excused(verdict, name):
    found = verdict(name)
    assert found.verdict == "mismatch"
    assert "the original does the same when the runtime reports" in found.cause[0]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("no-kernel", "completed no kernel"),
        ("no-result", "the kernels left no result"),
        ("status", "both programs failed, with exit status 7"),
        ("bad-launch", "ignored-launch-error at scenarios.cu:157"),
        ("crash", "the original crashed"),
        ("last-wins", "the original disagrees with itself when its threads"),
        ("picky", "the original fails when the runtime reports"),
        ("unpinned-seed", "the original disagrees with itself from run to run"),
    ],
)
def test_what_proves_nothing_is_inconclusive(verdict, name, reason):
    found = verdict(name)
    assert found.verdict == "inconclusive"
    assert reason in found.reason


@pytest.mark.parametrize(
    ("name", "reason"), [("bad-launch", "2048 threads"), ("host-pointer", "host memory")]
)
def test_a_port_that_a_gpu_would_refuse_is_a_run_error(verdict, name, reason):
    found = verdict(f"wrong-{name}")
    assert found.verdict == "run-error"
    assert reason in found.reason


def test_a_kernel_that_never_launched_is_no_match_when_its_fault_is_silenced(verdict):
    found = verdict("bad-launch", disable=("ignored-launch-error",))
    assert (found.verdict, "every launch of twice" in found.reason) == ("inconclusive", True)


def test_a_limit_that_the_targets_device_passes_is_named(verdict):
    found = verdict("few-units")
    assert found.verdict == "run-error" and "blocks < 256" in found.reason
    assert "its 304 multiprocessors in place of 108" in found.cause[0]


def test_a_port_that_crashes_or_hangs_is_a_run_error(verdict):
    crashed, hung = verdict("wrong-crash"), verdict("wrong-endless", timeout=3)
    assert crashed.verdict == hung.verdict == "run-error"
    assert "crashed" in crashed.reason and "time limit" in hung.reason


@pytest.mark.parametrize(("name", "expected"), [("files", "match"), ("wrong-files", "mismatch")])
def test_both_programs_get_the_same_input_and_files(verdict, tmp_path, name, expected):
    (tmp_path / "state.txt").write_text("40\n")
    reader, writer = os.pipe()
    os.write(writer, b"2\n")  # The pipe stays open, as a terminal does.
    found = verdict(name, options={"stdin": reader})
    os.close(reader)
    os.close(writer)
    assert (found.verdict, found.compared.files) == (expected, 1)
    assert [(one.original, one.port) for one in found.differences] in ([], [("45", "46")])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["40\n"]


def test_a_mismatch_names_the_first_launch_and_the_shuffle_at_fault(verdict, scenarios):
    found = verdict("wrong-shuffle")
    assert "twice" in found.differences[0].port_writer
    lines = scenarios.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "__shfl_down_sync" in text)
    launch, cause, *rows = found.cause
    assert "2 of 3" in launch and "neighbours" in launch
    assert f"scenarios.cu:{line}," in cause
    assert [row.split()[-1] for row in rows] == ["15", "115", "116", "115"]


def test_rounding_that_grows_is_named_as_the_cause_and_a_wrong_factor_is_not(verdict):
    found = verdict("rounding")
    cause, start, launch = found.cause
    assert (found.verdict, cause) == (
        "mismatch",
        "likely cause: rounding, which later launches enlarge",
    )
    assert "1 of 2, kernel grow" in start and "it calls sinf at scenarios.cu:" in start
    assert "2 of 2, kernel residue" in launch
    (launch,) = verdict("wrong-rounding").cause
    assert "2 of 2, kernel residue" in launch


def test_a_vote_that_the_port_keeps_is_not_blamed(verdict):
    (launch,) = verdict("wrong-after-vote").cause
    assert "kernel votes: out[0] is 21 in the original, and 22 in the port" in launch


def test_a_forgotten_return_matches_only_once_it_is_mended(tmp_path):
    """For the real target, clang makes an empty kernel of this."""
    source = tmp_path / "forgets.cu"
    source.write_text(
        "__device__ int store(int* out) { *out = 7; }\n"
        "__global__ void kernel(int* out) { store(out); }\n"
        "int main() {\n"
        "  int* out;\n"
        "  cudaMallocManaged(&out, sizeof *out);\n"
        "  kernel<<<1, 1>>>(out);\n"
        "  return cudaDeviceSynchronize() || *out != 7;\n"
        "}\n"
    )
    assert api.verify(source, runner="sim").targets[0].verdict == "match"
    report = api.verify(source, runner="sim", disable=["missing-return"])
    assert report.targets[0].verdict == "run-error"
    assert [(one.rule, one.line) for one in report.findings] == [("trap", 1)]


def test_the_original_may_take_all_the_shared_memory_of_the_ports_device(tmp_path):
    (source := tmp_path / "greedy.cu").write_text("""
        __device__ int words;
        __global__ void last(int* out) {
          extern __shared__ int tile[];
          tile[words - 1] = 7, *out = tile[words - 1];
        }
        int main() {
          cudaDeviceProp device;
          cudaGetDeviceProperties(&device, 0);
          int count = device.sharedMemPerBlock / 4, *out;
          cudaMallocManaged(&out, sizeof *out);
          cudaMemcpyToSymbol(words, &count, sizeof count);
          last<<<1, 1, device.sharedMemPerBlock>>>(out);
          cudaMemcpyFromSymbol(&count, words, sizeof count);
          return *out != 7;
        }""")
    assert api.verify(source, runner="sim").targets[0].verdict == "match"
