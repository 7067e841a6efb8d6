"""The support headers give what an NVIDIA GPU gave for the unconverted programs."""

from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.compile import device_code

PROGRAMS = Path(__file__).parent / "programs"


def output_of_port(source, arch, folder, settings):
    port = folder / source.with_suffix(".hip").name
    write_conversion(convert(source, settings), port)
    program = simulator.build([port], get_target(arch), settings)
    process = simulator.run(program, [], settings).process
    assert process.status == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", ["intrinsics", "groups", "cub_collectives", "wmma"])
def test_ports_print_what_the_gpu_printed(name, arch, tmp_path):
    output = output_of_port(PROGRAMS / f"{name}.cu", arch, tmp_path, Settings())
    assert output.splitlines() == (PROGRAMS / f"{name}.expected").read_text().splitlines()


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_widened_idioms_print_what_the_gpu_printed(arch, tmp_path):
    settings = Settings(enable=("native-waves",))
    output = output_of_port(PROGRAMS / "idioms.cu", arch, tmp_path, settings)
    assert output == (PROGRAMS / "idioms.expected").read_text()


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_only_the_size_of_the_device_becomes_32(arch, tmp_path):
    output = output_of_port(PROGRAMS.with_name("warp_sizes.cu"), arch, tmp_path, Settings())
    assert output.splitlines() == [
        "32 32 128 96",
        "32 128 32",
        "32 128",
        "32 32 70 32",
        "32 128 32 16 32 16",
        "4 3 160 32",
    ]


def test_the_headers_build_as_cxx11(port, tmp_path):
    text = """
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/scan.h>
#include <mma.h>
__global__ void k(int* p) { *p = __match_any_sync(1, __shfl(*p, 0)) + __reduce_or_sync(1, *p); }
"""
    settings = Settings(std="c++11")
    write_conversion(port(text), tmp_path / "out/a.hip")
    assert device_code(tmp_path / "out/a.hip", get_target("gfx942"), settings).output.stat().st_size
