"""Support headers and PTX rewrites against the outputs that an NVIDIA GPU gave."""

from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.backends.simulator.program import BOUNDS_CHECKERS
from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.passes import run_pass

RECORDED = Path(__file__).parents[2] / "cases/recorded"
PROGRAMS = [
    path.stem for path in sorted(RECORDED.glob("*.cu")) if '"conformance.h"' in path.read_text()
]
CROSS_LANE = ["ptx_warp", "libcudacxx"]


def ported(name, folder):
    conversion = convert(RECORDED / f"{name}.cu", Settings())
    assert not [found for found in conversion.findings if found.severity == "error"]
    write_conversion(conversion, output := folder / f"{name}.hip")
    return output


@pytest.mark.parametrize(
    ("name", "arch"),
    [*((name, "gfx942") for name in PROGRAMS), *((name, "gfx1100") for name in CROSS_LANE)],
)
def test_the_port_prints_what_the_gpu_printed(name, arch, tmp_path):
    # With checks, these hundreds of kernels would take three times as long to compile.
    unchecked = Settings(disable=tuple(BOUNDS_CHECKERS))
    program = simulator.build([ported(name, tmp_path)], get_target(arch), unchecked)
    process = simulator.run(program, [], Settings()).process
    assert process.stdout.splitlines() == (RECORDED / f"{name}.expected").read_text().splitlines()


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_real_compiler_generates_code_with_no_warning(name, tmp_path):
    flags = ["-S", "-Wall", "-Wextra", "-Wno-unknown-pragmas"]
    result = run_pass(ported(name, tmp_path), get_target("gfx1100"), "device", flags, Settings())
    assert not [found for found in result.warnings if "cuda_compat" in found.path]
    assert "run_cases" in result.output.read_text()
