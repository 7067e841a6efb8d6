"""A large program's kernels start as plain code, and are optimised once they have run a while."""

from pathlib import Path

import pytest

from workbench.backends.simulator import execute, program

SOURCE = Path(__file__).parent / "programs/upgrades.cu"


@pytest.fixture(autouse=True)
def optimised(monkeypatch, tmp_path):
    """Makes each program count as large. Calling it tells how many kernels were optimised."""
    monkeypatch.setattr(program, "MOST_OPTIMISED_AT_ONCE", 0)
    monkeypatch.setattr(execute, "cache_dir", lambda: tmp_path)
    (tmp_path / "entries").mkdir()
    return lambda: len(list(tmp_path.glob("entries/*/*")))


@pytest.mark.parametrize(
    ("arch", "defines", "last_sum"), [("gfx942", (), 15_000), ("sm_80", ("CALLS",), 15_996_000)]
)
def test_only_long_kernels_are_optimised_and_keep_their_data(
    simulated, optimised, arch, defines, last_sum
):
    for _ in ("made", "kept"):
        outcome = simulated(SOURCE, arch, record=True, defines=defines)
        assert (outcome.process.stdout, outcome.trace.faults) == (f"1 {last_sum}\nright\n", ())
        assert optimised() == 2


def test_optimised_code_is_still_checked(simulated):
    (fault,) = simulated(SOURCE, "gfx942", "overrun", record=True).trace.faults
    line = Path(fault.path).read_text().splitlines()[fault.line - 1]
    assert line.endswith(f"// {fault.rule}")


def test_with_no_cache_to_write_to_the_plain_code_goes_on(simulated, optimised, tmp_path):
    (tmp_path / "entries").rmdir()
    assert simulated(SOURCE, "gfx942", record=True).process.stdout == "1 15000\nright\n"
    assert optimised() == 0
