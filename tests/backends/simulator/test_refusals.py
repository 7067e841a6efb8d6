"""The stand-ins refuse what the real libraries refuse, and ports are converted to be accepted."""

import os
import subprocess
from pathlib import Path

import pytest

from workbench.targets import get_target
from workbench.toolchain import commands
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain

PROGRAMS = Path(__file__).parent / "programs"
RECORDED = (PROGRAMS / "statuses.expected").read_text()

# Where ROCm's source answers otherwise than the GPU did, and the conversion cannot hide it.
ON_ROCM = {
    "managed, no bytes": "1",
    "free of pinned": "0",
    "host free of device": "0",
    "host free of managed": "0",
    "narrow pitch, one row": "12",
    **{
        name: "0 0 0 0 0 21"
        for kind in ("pinned", "device", "managed")
        for name in (f"pageable to {kind}", f"{kind} to pageable")
    },
    "symbol, kind 4": "21 21",
    "capture, copy, non-blocking": "906 901 901",
    "capture, fill, non-blocking": "906 901 901",
    "capture, null stream, non-blocking": "906 901 901",
    "wait for an ended capture's event": "0",
    "query an ended capture's event": "0",
    "no step": "1",
}


def test_cudas_statuses_are_those_of_a_gpu(simulated):
    assert simulated(PROGRAMS / "statuses.cu", "sm_80").process.stdout == RECORDED


def test_a_ports_statuses_differ_only_where_rocms_do(simulated):
    lines = simulated(PROGRAMS / "statuses.cu", "gfx942").process.stdout.splitlines()
    pairs = zip(lines, RECORDED.splitlines(), strict=True)
    assert dict(ours.split(": ") for ours, recorded in pairs if ours != recorded) == ON_ROCM


def test_rocm_refuses_a_port_by_renaming(simulated):
    outcome = simulated(PROGRAMS / "refused.hip", "gfx90a")
    assert outcome.process.stdout.splitlines() == [
        "pitch 32: 1",
        "pitch 256: 0",
        "outside: 3 0",
        "anisotropy: 801",
        "filtered volume: 801",
        "printf limit: 215",
        "symbol: 21",
        "properties: 1 16384 256 7",
    ]
    assert {fault.rule for fault in outcome.trace.faults} == {"failed-call"}
    assert "multiple of 256" in outcome.trace.faults[0].message


@pytest.mark.parametrize("arch", ["sm_80", "gfx90a"])
def test_a_converted_port_is_accepted(simulated, arch):
    outcome = simulated(PROGRAMS / "adapted.cu", arch, sanitize=True)
    assert [fault for fault in outcome.trace.faults if fault.severity != "note"] == []
    assert outcome.process.stdout.splitlines() == [
        "texture 0: 0 3 4 0, 0",
        "integers 0: -9 -3 1 1 -13.5 -5.5 1 1",
        "integers 0: -9 -3 -13.5 -5.5 18.5 26.5 23.5 33.5",
        "integers 0: -9 -3 -13.5 -5.5 18.5 26.5 23.5 33.5",
        "versions 12.9 1 1209",
    ]


@pytest.fixture
def on_real_hipblas(tmp_path):
    """Runs a program on ROCm's own hipBLAS, over a rocBLAS and a rocSOLVER that always succeed."""
    toolchain = find_toolchain()
    library = toolchain.rocm.library_dir / "libhipblas.so"
    listing = [toolchain.tool("llvm-nm"), "-Du", "--just-symbol-name", library]
    names = subprocess.check_output(listing, text=True).split()
    mock = tmp_path / "mock.c"
    mock.write_text("".join(f"int {n}(void) {{ return 0; }}\n" for n in names if n[:3] == "roc"))
    link = commands.local_link_command()
    run_tool([*link, "-shared", "-xc", mock, "-o", tmp_path / "librocblas.so.5"], mock)
    (tmp_path / "librocsolver.so.0").symlink_to("librocblas.so.5")

    def run(source):
        headers = commands.runtime_header_flags(get_target("gfx942"))
        libraries = [library, "-Wl,--allow-shlib-undefined"]
        run_tool([*link, *headers, source, *libraries, "-o", tmp_path / "real"], source)
        folders = f"{tmp_path}:{library.parent}:{toolchain.prefix / 'lib'}"
        environment = {**os.environ, "LD_LIBRARY_PATH": folders}
        done = subprocess.run([tmp_path / "real"], env=environment, capture_output=True, text=True)
        if done.returncode and "libhipblas" in done.stderr:
            pytest.skip(f"this machine cannot load hipBLAS: {done.stderr}")
        return done.stdout

    return run


def test_the_stand_in_answers_as_the_real_hipblas_does(simulated, on_real_hipblas):
    source = PROGRAMS / "hipblas_statuses.cpp"
    real = on_real_hipblas(source)
    assert "math mode 3: 7" in real
    assert simulated(source, "gfx942").process.stdout == real
