"""Device-side random numbers, which differ between the vendors for the same seed."""

from pathlib import Path

from workbench.backends.registry import run
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.verify import verify

SOURCE = Path(__file__).parent / "random.cu"
SETTINGS = Settings(runner="sim")


def test_the_original_draws_the_numbers_recorded_on_a_gpu():
    outcome = run([SOURCE], get_target("sm_80"), SETTINGS)
    assert outcome.process.stdout == SOURCE.with_suffix(".expected").read_text()


def test_a_port_is_held_to_the_originals_numbers():
    (right,) = verify([SOURCE], SETTINGS).targets
    assert right.verdict == "match", right
    assert "the port ran again with cuRAND's" in "\n".join(right.set_aside)

    (wrong,) = verify([SOURCE], SETTINGS, ["wrong"]).targets
    assert wrong.verdict == "mismatch"
    assert (wrong.differences[0].place.split()[0], wrong.differences[0].count) == ("bits[9]", 1)
