"""Each fault is reported on its line, and its correct look-alike is not."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/faults.cu"
ARCHES = ["sm_80", "gfx942"]

CHECKED = {
    "global-overrun": "out-of-bounds",
    "late-overrun": "out-of-bounds",
    "symbol-overrun": "out-of-bounds",
    "heap-overrun": "out-of-bounds",
    "heap-after-free": "use-after-free",
    "shared-overrun": "out-of-bounds",
    "host-pointer": "host-pointer",
    "wild-pointer": "out-of-bounds",
    "wild-indices": "out-of-bounds",
    "stored-index": "out-of-bounds",
    "use-after-free": "use-after-free",
    "uninitialized-global": "uninitialized-read",
    "uninitialized-copy": "uninitialized-read",
    "uninitialized-shared": "uninitialized-read",
    "shared-race": "shared-race",
    "global-race": "global-race",
    "short-stride": "global-race",
    "cleared-counter": "global-race",
    "missing-fence": "global-race",
    "divergent-barrier": "divergent-barrier",
    "skipped-barrier": "divergent-barrier",
    "absent-lane": "absent-lane",
    "device-pointer-on-host": "device-pointer-on-host",
    "unsynchronized-result": "unsynchronized-result",
    "unfinished-chunk": "unsynchronized-result",
    "unfinished-kernel": "unsynchronized-result",
    "ignored-launch-error": "ignored-launch-error",
}
ALWAYS_REPORTED = {
    "deadlock": "deadlock",
    "assert": "assert",
    "wild-pointer": "illegal-address",
    "host-pointer": "host-pointer",
    "stack-overflow": "stack-overflow",
    "host-crash": "crash",
    "unsupported": "unsupported",
}


def errors(outcome):
    return [fault for fault in outcome.trace.faults if fault.severity == "error"]


def marks(fault):
    """The words of the comment on the fault's line."""
    return Path(fault.path).read_text().splitlines()[fault.line - 1].partition("//")[2].split()


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("name", [*CHECKED])
def test_checker(simulated, name, arch):
    found = errors(simulated(SOURCE, arch, name, sanitize=True))
    assert {fault.rule for fault in found} == {CHECKED[name]}
    assert name in marks(found[0])
    assert errors(simulated(SOURCE, arch, name, "fixed", sanitize=True)) == []


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("name", [*ALWAYS_REPORTED])
def test_fault_needs_no_checker(simulated, name, arch):
    [fault] = errors(simulated(SOURCE, arch, name))
    assert fault.rule == ALWAYS_REPORTED[name]
    assert name in marks(fault)
    assert simulated(SOURCE, arch, name, "fixed").process.stdout == "status 0\n"


@pytest.mark.parametrize(
    ("name", "arch", "status"),
    [
        ("assert", "sm_80", 710),
        ("assert", "gfx942", 719),
        ("wild-pointer", "sm_80", 700),
        ("host-pointer", "gfx942", 700),
        ("stack-overflow", "sm_80", 700),
        ("smash", "sm_80", 700),
    ],
)
def test_program_gets_the_gpus_error(simulated, name, arch, status):
    assert simulated(SOURCE, arch, name).process.stdout == f"status {status}\n"


def test_endless_kernel_meets_the_time_limit(simulated):
    assert simulated(SOURCE, "sm_80", "endless", timeout=0.5).process.limit == "time"


def test_race_names_both_sides(simulated):
    [race] = errors(simulated(SOURCE, "sm_80", "global-race", sanitize=True))
    assert "'data' in kernel count" in race.message
    assert "write by block (0,0,0) thread (0,0,0)" in race.message
    assert "read by block (1,0,0) thread (0,0,0)" in race.message


def test_lock_within_a_warp_deadlocks_only_in_lockstep(simulated):
    assert simulated(SOURCE, "sm_80", "lock-in-warp").process.stdout == "status 0\n"
    [fault] = errors(simulated(SOURCE, "gfx942", "lock-in-warp"))
    assert (fault.rule, marks(fault)) == ("deadlock", ["lock-in-warp"])
    assert "lockstep" in fault.message


def test_small_overrun_works_in_a_plain_run_as_on_a_gpu(simulated):
    outcome = simulated(SOURCE, "sm_80", "global-overrun")
    [fault] = outcome.trace.faults
    assert (fault.rule, fault.severity) == ("out-of-bounds", "warning")
    assert outcome.process.stdout == "status 0\n"


@pytest.mark.parametrize(("arch", "slots"), [("sm_80", "16 of 32"), ("gfx942", "48 of 64")])
def test_idle_lanes_follow_the_wave_size(simulated, arch, slots):
    [note] = simulated(SOURCE, arch, "absent-lane", "fixed", sanitize=True).trace.faults
    assert note.rule == "idle-lanes"
    assert note.message.startswith(slots)
