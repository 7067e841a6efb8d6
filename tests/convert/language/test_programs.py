"""Programs that rest on a difference between the languages print the same once they are ported."""

import re
from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.convert import convert, write_conversion
from workbench.libraries.support import INCLUDE_DIR
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.locate import find_toolchain

DIFFERENCES = Path(__file__).with_name("differences.cu")


def output_of(source, arch):
    program = simulator.build([source], get_target(arch), Settings())
    process = simulator.run(program, [], Settings()).process
    assert process.status == 0, process.stderr
    return process.stdout


def test_the_original_prints_what_is_expected():
    assert output_of(DIFFERENCES, "sm_80") == DIFFERENCES.with_suffix(".expected").read_text()


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_the_port_prints_the_same(tmp_path, arch):
    conversion = convert(DIFFERENCES, Settings(arch=(arch,)))
    assert not [found for found in conversion.findings if found.severity != "note"]
    write_conversion(conversion, tmp_path / "port.hip")
    expected = DIFFERENCES.with_suffix(".expected").read_text()
    assert output_of(tmp_path / "port.hip", arch) == expected


def test_the_port_gets_no_findings(tmp_path):
    write_conversion(convert(DIFFERENCES, Settings()), tmp_path / "port.hip")
    findings = convert(tmp_path / "port.hip", Settings(thorough=True)).findings
    assert not [found for found in findings if found.severity != "note"]


def test_the_port_claims_the_toolkit_that_the_original_runs_with():
    header = (find_toolchain().cuda_include_dir / "cuda.h").read_text(errors="replace")
    version = re.search(r"#define CUDA_VERSION (\d+)", header)[1]
    ours = (INCLUDE_DIR / "cuda_compat/versions.h").read_text()
    assert f"#define CUDA_COMPAT_VERSION {version}\n" in ours
