"""The comparison of device data, on made-up readbacks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.backends.trace import (
    FIRST_KERNEL,
    UNWRITTEN,
    ElementType,
    Field,
    Readback,
    Region,
    Trace,
)
from workbench.toolchain.process import ProcessResult
from workbench.verify.compare import Context, Variation, compare, compare_data
from workbench.verify.compare.elements import Side, compare_readback
from workbench.verify.observation import Observation

CONTEXT = Context(1e-4, 1e-5)
KINDS = {"int32": "int", "uint64": "uint", "float16": "f16", "float32": "f32", "float64": "f64"}


def readback(values, dtype="int32", kind=None, **changes):
    array = np.asarray(values, dtype)
    element = ElementType(
        dtype, array.itemsize, (Field("", 0, kind or KINDS[dtype], array.itemsize),)
    )
    data = array.view(np.uint8)
    writers = np.full(data.size, FIRST_KERNEL, np.uint16)
    return replace(
        Readback("copy", data, writers, (Region(0, data.size, 0, "x", element),), 1), **changes
    )


def trace(*readbacks):
    return Trace(kernels=("k",), readbacks=readbacks)


def compared(original, port, varied=None, cause="order"):
    variations = []
    if varied:
        runs = (Observation(ProcessResult(0, "", "", 0), trace(one)) for one in (original, varied))
        variations = [Variation(cause, *runs, steady=False)]
    return compare_data(trace(original), trace(port), CONTEXT, variations)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("original", "port", "same"),
    [
        (np.nan, -np.nan, True),
        (np.inf, np.inf, True),
        (0.0, -0.0, True),
        (1.0, 1.00005, True),
        (1.0, 1.01, False),
        (np.inf, -np.inf, False),
        (np.inf, 60000.0, False),
        (60000.0, np.inf, False),
        (np.nan, 0.0, False),
        (0.0, np.nan, False),
    ],
)
def test_floats(dtype, original, port, same):
    assert same != bool(compared(readback([original], dtype), readback([port], dtype)).differences)


def test_large_integers_are_exact():
    (found,) = compared(readback([2**63], "uint64"), readback([2**63 + 1], "uint64")).differences
    assert (found.original, found.port) == (str(2**63), str(2**63 + 1))


@pytest.mark.parametrize(("flipped", "same"), [(1, True), (50, False)])
def test_a_few_16_bit_floats_may_round_to_their_neighbours(flipped, same):
    bits = np.full(100, 0x3F80)
    original = readback(bits, "uint16", "bf16")
    port = readback(bits + (np.arange(100) < flipped), "uint16", "bf16")
    assert same != bool(compared(original, port).differences)


@pytest.mark.parametrize(
    ("matrices", "count", "error", "same"),
    [
        (True, 2, 2**-9, True),
        (False, 2, 2**-9, False),
        (True, 9, 2**-9, False),
        (True, 2, 2**-7, False),
    ],
)
def test_a_few_sums_of_tensor_cores_may_have_rounded_the_other_way(matrices, count, error, same):
    values = np.where(np.arange(100) < 10, 0.125, 1.0)
    port = values + error * (np.arange(100) < count)
    sides = (Side(readback(side, "float16"), ("k",)) for side in (values, port))
    tally = compare_readback(*sides, replace(CONTEXT, rounded_matrices=matrices))
    assert same != bool(tally.differences)


def test_values_that_any_port_would_pass_are_no_evidence():
    tally = compared(readback([1e-9, 2e-9], "float32"), readback([5e-9, 0], "float32"))
    assert not tally.differences and not tally.evidence
    assert "smaller than atol" in next(iter(tally.set_aside))


def test_a_region_may_start_and_end_inside_an_element():
    element = ElementType("P", 12, (Field(".id", 0, "int", 4), Field(".at", 4, "f32", 4, 2)))
    regions = (Region(0, 16, 32, "points", element),)
    original, port = (readback([1, 2, 3, last], "float32", regions=regions) for last in (4, 5))
    tally = compared(original, port)
    assert (tally.differences[0].place, tally.elements) == ("points[3].at[1]", 4)
    assert not tally.set_aside


def test_the_written_bytes_of_a_partly_written_scalar_count():
    writers = np.array([FIRST_KERNEL, UNWRITTEN, UNWRITTEN, UNWRITTEN], np.uint16)
    original = readback([0x0101], writers=writers)
    assert not compared(original, readback([0x7701])).differences
    assert compared(original, readback([0x0102])).differences


def test_the_ports_types_serve_where_the_original_has_none():
    original = readback([1.0], "float32", regions=())
    assert not compared(original, readback([1.00001], "float32")).differences


def test_cycle_counts_are_set_aside_but_results_beside_them_are_not():
    original, stretched = readback([10, 20, 7]), readback([970, 1940, 7])
    assert not compared(original, readback([12, 31, 7]), stretched, "clock").differences
    assert compared(original, readback([12, 31, 8]), stretched, "clock").differences


def test_data_from_a_seed_that_follows_the_clock_is_not_set_aside():
    original, reseeded = readback([10, 20, 30, 40]), readback([33, 5, 90, 2])
    assert compared(original, readback([10, 21, 30, 40]), reseeded, "clock").differences


def test_a_float_sum_may_be_as_far_off_as_the_order_of_its_terms_explains():
    original, reverse = readback([1000.0], "float32"), readback([1000.5], "float32")
    assert not compared(original, readback([999.0], "float32"), reverse).differences
    assert compared(original, readback([990.0], "float32"), reverse).differences


def test_order_excuses_only_the_part_that_varies():
    original, reverse = readback([1, 2, 3, 4, 5]), readback([1, 2, 5, 4, 3])
    assert not compared(original, readback([1, 2, 4, 3, 5]), reverse).differences
    assert compared(original, readback([2, 1, 4, 3, 5]), reverse).differences


def test_managed_memory_needs_no_copy_at_every_synchronisation():
    early, late = (readback([value], origin="managed") for value in (1, 2))
    assert not compare_data(trace(early, late), trace(late), CONTEXT).differences
    assert not compare_data(trace(late), trace(early, late), CONTEXT).differences
    assert compare_data(trace(early, late), trace(early), CONTEXT).differences


def test_a_port_may_not_overwrite_what_the_host_put_in_managed_memory():
    first_only = np.repeat([FIRST_KERNEL, UNWRITTEN], 4).astype(np.uint16)
    original = readback([1, 100], origin="managed", writers=first_only)
    (found,) = compared(original, readback([1, 7], origin="managed")).differences
    assert (found.place, found.original, found.port) == ("x[1]", "100", "7")
    assert not compared(original, readback([1, 100], origin="managed")).differences
    assert not compared(original, replace(original, data=readback([1, 7]).data)).differences

    zero = readback([1, 0], origin="managed", writers=first_only)
    tally = compared(zero, readback([1, 7], origin="managed"))
    assert not tally.differences
    assert "only the port writes x[1]" in tally.doubts[0]


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(0, 40), max_size=4),
    st.lists(st.integers(0, 40), max_size=4),
    st.integers(0, 39),
)
def test_one_wrong_element_is_found_however_the_copies_are_cut(cuts, other_cuts, index):
    def pieces(values, at):
        return trace(*(readback(part) for part in np.split(values, sorted(at)) if part.size))

    values = np.arange(40)
    assert not compare_data(pieces(values, cuts), pieces(values, other_cuts), CONTEXT).differences
    wrong = pieces(values + (values == index), other_cuts)
    (found,) = compare_data(pieces(values, cuts), wrong, CONTEXT).differences
    assert (found.original, found.port) == (str(index), str(index + 1))


@pytest.mark.parametrize(("late", "doubts"), [((("x", 5),), 0), ((("x", 6),), 1), ((), 1)])
def test_results_that_have_only_hashes_must_be_equal(late, doubts):
    original, port = (
        Observation(ProcessResult(0, "", "", 0), replace(trace(readback([1])), digests=digests))
        for digests in ((("x", 5),), late)
    )
    tally = compare(original, port, CONTEXT)
    assert (tally.differences, len(tally.doubts)) == ([], doubts)


@pytest.mark.parametrize(
    ("kernel", "port", "agrees"),
    [
        ("Reduce<thrust::cuda_cub::__find_if::functor<T>>", [0, 8], True),
        ("Reduce<thrust::cuda_cub::__find_if::functor<T>>", [1, 9], False),
        ("search", [0, 8], False),
    ],
)
def test_thrusts_index_of_what_it_has_not_found_does_not_count(kernel, port, agrees):
    original = readback([0, 9], "uint64")
    fields = Field("found", 0, "uint", 1), Field("index", 8, "int", 8)
    regions = (Region(0, 16, 0, "x", ElementType("pair", 16, fields)),)
    ours = Trace(kernels=(kernel,), readbacks=(replace(original, regions=regions),))
    theirs = trace(readback(port, "uint64", regions=regions))
    assert (not compare_data(ours, theirs, CONTEXT).differences) == agrees
