"""The simulator against outputs that were recorded on an NVIDIA GPU."""

from pathlib import Path

import pytest

from tests.backends.simulator import generator
from workbench.backends.simulator.program import BOUNDS_CHECKERS

PROGRAMS = Path(__file__).parent / "programs"
RECORDED = sorted((Path(__file__).parents[2] / "cases/recorded").glob("*.cu"))
SAMPLED_FILES = (0, 13)


@pytest.mark.parametrize("arch", ["sm_80", "gfx942", "gfx1100"])
def test_features(simulated, arch):
    outcome = simulated(PROGRAMS / "features.cu", arch)
    assert outcome.process.stdout == (PROGRAMS / "features.expected").read_text()
    assert {fault.rule for fault in outcome.trace.faults} == {"out-of-bounds", "failed-launch"}


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_blas_updates_and_complex_sums(simulated, arch):
    outcome = simulated(PROGRAMS / "blas.cu", arch)
    assert outcome.process.stdout == (PROGRAMS / "blas.expected").read_text()
    assert outcome.trace.faults == ()


def test_checkers_pass_the_correct_features(simulated):
    outcome = simulated(PROGRAMS / "features.cu", "gfx942", sanitize=True)
    assert outcome.process.stdout == (PROGRAMS / "features.expected").read_text()
    # The program provokes these two, to print their error codes.
    rules = {fault.rule for fault in outcome.trace.faults} - {"out-of-bounds", "failed-launch"}
    assert rules <= {"idle-lanes"}


@pytest.mark.parametrize("program", RECORDED, ids=lambda program: program.stem)
def test_ptx_and_device_functions(simulated, program):
    # For sm_90, libcu++ copies with TMA, which the simulator lacks.
    arch = "sm_80" if program.stem == "libcudacxx" else "sm_90"
    # With checks, these hundreds of kernels would take three times as long to compile.
    lines = simulated(program, arch, disable=tuple(BOUNDS_CHECKERS)).process.stdout.splitlines()
    recorded = program.with_suffix(".expected").read_text().splitlines()
    assert len(lines) == len(recorded)
    differing = [theirs[9:] for ours, theirs in zip(lines, recorded, strict=True) if ours != theirs]
    # The GPU overflows to -inf there, where PTX's manual rounds up to the least finite value.
    assert differing == (["div.rp.ftz.f32"] if program.stem == "ptx_float" else [])


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
@pytest.mark.parametrize("number", SAMPLED_FILES)
def test_generated_kernels(simulated, tmp_path, request, number, arch):
    if number == SAMPLED_FILES[-1]:
        request.getfixturevalue("optimised_at_once")
    recorded = (PROGRAMS / "generated.expected").read_text().splitlines()
    first = number * generator.KERNELS_PER_FILE
    outcome = simulated(generator.write_program(tmp_path, number), arch)
    assert (
        outcome.process.stdout.splitlines() == recorded[first : first + generator.KERNELS_PER_FILE]
    )


def test_most_generated_kernels_exchange_under_divergence():
    kernels = [kernel for number in range(generator.FILES) for kernel in generator.kernels(number)]
    assert sum(kernel.exchanges_under_divergence for kernel in kernels) >= len(kernels) / 2
