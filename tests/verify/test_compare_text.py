"""The comparison of output, on made-up runs."""

from pathlib import Path

import pytest

from workbench.backends.trace import Trace
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.process import ProcessResult
from workbench.verify.compare import Context, Tally, Variation, compare
from workbench.verify.compare.output import compare_output
from workbench.verify.judge import with_tally
from workbench.verify.observation import Observation
from workbench.verify.report import TargetVerdict

CONTEXT = Context(1e-4, 1e-5, (Path("/my work/a b.cu"),), (Path("/port/a b.hip"),))


def printed(text, pinned=True):
    return Observation(ProcessResult(0, text, "", 0), Trace(read_clock=True), pinned=pinned)


def agree(original, port, *variations):
    tally = compare(printed(original), printed(port), CONTEXT, variations)
    return not tally.differences and not tally.doubts


def varies(cause, base, varied, steady=True):
    return Variation(cause, printed(base), printed(varied), steady)


@pytest.mark.parametrize(
    ("original", "port"),
    [
        ("sum 1234.5678", "sum 1234.5679"),
        ("x=3", "x=3.00001"),
        ("1e+06", "1.00001e+06"),
        ("[0.000000]", "[-0.000000]"),
        ("nan inf", "-nan inf"),
        ("0x1.800001p+1", "0x1.8p+1"),
        ("at 0x7f3a12c00000", "at 0x55d0c0ffee10"),
        ("cudaMalloc(&p, 4): cudaSuccess", "hipMalloc(&p, 4): hipSuccess"),
        ("cudaErrorMemoryAllocation", "hipErrorOutOfMemory"),
        ("CUDA and cuBLAS", "HIP and hipBLAS"),
        ("/my work/a b.cu:12: done", "/port/a b.hip:14: done"),
        ("in lib/util.cuh(7) and x.h, line 9", "in /p/util.cuh(8) and x.h, line 10"),
        (f"{cache_dir()}/one/program starting", f"{cache_dir()}/two/program starting"),
        ("speed-up: 3.2x", "speed-up: 1.5x"),
        ("done", "done\n"),
    ],
)
def test_lines_that_agree(original, port):
    assert agree(original, port)


@pytest.mark.parametrize(
    ("original", "port"),
    [
        ("sum 100000000", "sum 100000001"),
        ("18446744073709551615", "18446744073709551614"),
        ("1.5", "1.6"),
        ("0x1234abcd", "0x1234abce"),
        ("hash 123456e7", "hash 123457e7"),
        ("nan", "0.0"),
        ("inf", "-inf"),
        ("inf", "1e+308"),
        ("3 - 1.5", "3 + 1.5"),
        ("-2.0", "2.0"),
        ("at 0x7f3a12c00000", "at (nil)"),
        ("cudaSuccess", "hipErrorInvalidValue"),
        ("PASSED", "FAILED"),
        ("longest line: 42", "longest line: 43"),
        ("time 3 ms", "time 4 ms"),
        ("a.cu: 5 errors", "a.hip: 6 errors"),
        ("#  #", "# #"),
        ("1\n2", "2\n1"),
        ("1\n2", "1"),
        ("1", "1\n1"),
        ("", "x"),
    ],
)
def test_lines_that_differ(original, port):
    assert not agree(original, port)


def test_only_the_numbers_that_follow_the_clock_are_timings():
    clock = varies("clock", "took 1.5, sum 7\n0\n0", "took 145.5, sum 7\n9\n0")
    assert agree("took 1.5, sum 7\n0\n0", "took  22.25, sum 7\n3\n0", clock)
    assert not agree("took 1.5, sum 7\n0\n0", "took 2.5, sum 8\n0\n0", clock)
    assert not agree("took 1.5, sum 7\n0\n0", "took 1.5, sum 7\n0\n3", clock)


def test_a_clock_that_seeds_the_data_excuses_no_result():
    clock = varies("clock", "sum 7 in 1.5 ms", "sum 912 in 145.5 ms", steady=False)
    assert agree("sum 7 in 1.5 ms", "sum 7 in 2.5 ms", clock)
    assert not agree("sum 7 in 1.5 ms", "sum 8 in 1.5 ms", clock)


def test_the_devices_name_and_the_lines_that_it_adds_are_set_aside():
    base = "on NVIDIA A100 (8.0), n = 5\nok"
    device = varies(
        "device", base, "no cores known for 9.4\non AMD Instinct MI300 X (9.4), n = 5\nok"
    )
    assert agree(base, "no cores known for 9.4\non gfx942:xnack- (9.4), n = 5\nok", device)
    assert not agree(base, "on gfx942 (9.4), n = 6\nok", device)
    assert not agree(base, "on gfx942 (9.4), n = 5\nsomething else\nok", device)
    real = "on NVIDIA H100 80GB HBM3 (9.0), n = 5\nok"
    assert agree(real, "no cores known for 9.4\non AMD MI300 (9.4), n = 5\nok", device)
    assert not agree(real, "on AMD MI300 (9.4), n = 6\nok", device)


def test_the_warp_size_excuses_itself_but_no_result_that_it_spoils():
    base = "lanes 32\n8 warps\nsum 1000"
    warp = varies("warp size", base, "lanes 64\n4 warps\nsum 500")
    assert agree(base, "lanes 64\n4 warps\nsum 1000", warp)
    assert not agree(base, "lanes 64\n4 warps\nsum 500", warp)
    assert not agree(base, "lanes 16\n8 warps\nsum 1000", warp)


def test_lines_that_the_original_reorders_may_come_in_any_order():
    order = varies("order", "a\nb\nc", "c\nb\na")
    assert agree("a\nb\nc", "b\na\nc", order)
    assert not agree("a\nb\nc", "b\nb\nc", order)


def test_output_that_varies_by_itself_is_neither_blamed_nor_excused():
    order = varies("order", "winner 7", "winner 0")
    tally = compare(printed("winner 7"), printed("winner 3"), CONTEXT, [order])
    assert not tally.differences
    assert "disagrees with itself" in tally.doubts[0]


def test_the_last_digit_may_differ_only_where_the_data_does():
    runs = printed("0.123"), printed("0.124")
    assert compare_output(*runs, CONTEXT, [], Tally()).differences
    assert not compare_output(*runs, CONTEXT, [], Tally(largest_error=1e-7)).differences


@pytest.mark.parametrize(
    ("original", "port", "excused"),
    [
        ("max error: 1 ulp", "max error: 3 ulp", True),
        ("n = 5, max_ulps=12", "n = 5, max_ulps=700", True),
        ("n = 5, max_ulps=12", "n = 6, max_ulps=12", False),
        ("L2 relative error 3.1e-05", "L2 relative error 2.4e-04", True),
        ("Max diff: 0", "Max diff: 0.000122", True),
        ("name  ULP\nsinf  1\ncosf  2", "name  ULP\nsinf  1\ncosf  1", True),
        ("name  error\nsinf  3e-5", "name  error\nsinf  9e-5", True),
        ("max error 1e-7", "max error 0.5", False),
        ("errors: 0", "errors: 3", False),
        ("mean 0.001", "mean 0.004", False),
    ],
)
def test_a_measure_of_rounding_follows_the_data(original, port, excused):
    runs = printed(original), printed(port)
    assert excused != bool(
        compare_output(*runs, CONTEXT, [], Tally(largest_error=1e-7)).differences
    )
    assert compare_output(*runs, CONTEXT, [], Tally()).differences


def test_what_is_set_aside_names_its_lines_once():
    tally = Tally()
    for place in ("out", *(f"standard output, line {number}" for number in (1, 2, 3, 7))):
        tally.excuse("timings", place)
    verdict = with_tally(TargetVerdict("gfx942", "sim", "match", ""), printed(""), tally)
    assert verdict.set_aside == ("out and lines 1-3, 7 of standard output (timings)",)


def test_timings_on_a_real_gpu_are_known_by_their_words():
    real = printed("3.1 ms, 20 GB/s, elapsed: 4, sum 5", pinned=False)
    assert not compare(real, printed("9.0 ms, 7 GB/s, elapsed: 1, sum 5"), CONTEXT).differences
    assert compare(real, printed("3.1 ms, 20 GB/s, elapsed: 4, sum 6"), CONTEXT).differences


def test_a_difference_shows_its_part_of_a_long_line_as_plain_text():
    lines = ("\x1b[2J" + "0 " * 5000 + end + "\x07" for end in "12")
    (difference,) = compare(*map(printed, lines), CONTEXT).differences
    assert difference.original.endswith(r"0 1\x07") and len(difference.original) < 200


@pytest.mark.parametrize("label", ["Occupancy:", "max active blocks", "blocks/SM"])
def test_occupancy_may_follow_the_warp_size(label):
    wider = varies("warp size", f"{label} 21\nsum 21", f"{label} 16\nsum 16")
    assert agree(f"{label} 21\nsum 21", f"{label} 16\nsum 21", wider)
    assert not agree(f"{label} 21\nsum 21", f"{label} 15\nsum 21", wider)
    assert not agree(f"{label} 21\nsum 21", f"{label} 16\nsum 16", wider)


@pytest.mark.parametrize(("macro", "same"), [("__TIME__", True), ("schedule", False)])
def test_the_time_of_the_build_is_set_aside(tmp_path, macro, same):
    (source := tmp_path / "a.cu").write_text(f"puts({macro});")
    context = Context(1e-4, 1e-5, (source,), (source,))
    runs = printed("built Dec 31 2026 23:59:58"), printed("built Jan  1 2027 00:00:01")
    assert same != bool(compare(*runs, context, ()).differences)


@pytest.mark.parametrize(
    ("source", "port", "same"),
    [
        ("HIPBLAS_OP_N", "ta=111 tb=112", True),
        ("HIPBLAS_OP_N", "ta=112 tb=111", False),
        ("int ta, tb;", "ta=111 tb=112", False),
    ],
)
def test_the_numbers_of_enumerators_are_set_aside(tmp_path, source, port, same):
    (path := tmp_path / "a.hip").write_text(source)
    context = Context(1e-4, 1e-5, (), (path,))
    assert same != bool(compare(printed("ta=0 tb=1"), printed(port), context).differences)


@pytest.mark.parametrize(
    ("port", "evidence", "agrees"),
    [
        ([(3, 0, 30), (1, 2, 10), (2, 0, 20)], 1, True),
        ([(3, 0, 31), (1, 2, 10), (2, 0, 20)], 1, False),
        ([(3, 0, 10), (1, 2, 30), (2, 0, 20)], 1, False),
        ([(3, 0, 30), (1, 2, 10)], 1, False),
        ([(3, 0, 30), (1, 2, 10), (2, 0, 20)], 0, False),
    ],
)
def test_another_host_thread_may_take_a_task(port, evidence, agrees):
    def run(tasks):
        text = "".join(f"task {task} on thread {on} gives {result}\n" for task, on, result in tasks)
        return Observation(ProcessResult(0, text, "", 0), Trace(has_host_threads=True))

    base = run([(1, 0, 10), (2, 1, 20), (3, 2, 30)])
    repeat = Variation("repeat", base, run([(1, 0, 10), (2, 2, 20), (3, 2, 30)]), steady=True)
    tally = compare_output(base, run(port), CONTEXT, [repeat], Tally(evidence=evidence))
    assert (not tally.differences) == agrees


def test_a_line_that_the_device_adds_may_come_before_one_that_it_changes():
    base = "Estimating Pi on GPU (NVIDIA A100 (simulated))\n\nresult 3\n"
    moved = "MapSMtoCores for SM 9.4 is undefined.  Default to use 128 Cores/SM\n"
    moved += base.replace("NVIDIA A100", "AMD MI300")
    assert agree(base, moved, varies("device", base, moved))
    assert not agree(base, moved.replace("result 3", "result 4"), varies("device", base, moved))


@pytest.mark.parametrize(
    ("statement", "line", "agrees"),
    [
        ('printf("%s(%d): hi", __func__, __LINE__);', "main(2): hi", True),
        ('LOG_ERROR("bad size %d", 0);', "[main:2] bad size 0", True),
        ('LOG_ERROR("bad size %d", 0);', "2 errors", False),
        ("CHECK(free(p));", "count 2", False),
    ],
)
def test_a_line_number_moves_with_its_statement_in_any_host_file(tmp_path, statement, line, agrees):
    ours, theirs = tmp_path / "ours.cpp", tmp_path / "theirs.cpp"
    ours.write_text(f"\n{statement}\n")
    theirs.write_text(f"\n\n\n{statement}\n")
    context = Context(0, 0, host_files=((ours, theirs),))
    tally = compare(printed(line), printed(line.replace("2", "4")), context)
    assert (not tally.differences) == agrees
    assert compare(printed(line), printed(line.replace("2", "5")), context).differences
