"""The checks of warps on whole programs. ../snapshots has each rule's cases."""

import random
import re
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "cases"
PROGRAMS = Path(__file__).parent / "programs"
SPLIT = "if (threadIdx.x < 32) __syncthreads(); else __syncthreads();"


def found(conversion):
    return [(finding.line, finding.rule, finding.severity) for finding in conversion.findings]


def test_the_spin_lock_case_is_reported_on_its_line(port):
    conversion = port((CASES / "report/spin_lock_in_warp.cu").read_text())
    assert found(conversion) == [(12, "spin-lock", "error")]


def test_the_quick_fix_for_a_mask_is_wrong_on_64_lanes_alone(port):
    text = (CASES / "port/shuffle_sum_mixed_widths.cu").read_text().replace("0xffffffff", "~0ull")
    conversion = port(text, disable=("logical-warps",), arch=("gfx942", "gfx1100"))
    assert found(conversion) == [(8, "wave-size", "error")]
    assert "on gfx942 the mask" in conversion.findings[0].message


@pytest.mark.parametrize("path", sorted(PROGRAMS.glob("*.cu")), ids=lambda path: path.stem)
def test_our_own_ports_raise_no_alarm(port, path):
    harness = {"harness.cuh": path.with_name("harness.cuh").read_text()}
    conversion = port(path.read_text(), files=harness)
    ported = {file.name: file.converted for file in conversion.files[1:]}
    again = port(conversion.main.converted, "b.hip", files=ported)
    assert not [one for one in conversion.findings + again.findings if one.severity != "note"]


def test_a_long_kernel_keeps_its_last_conditions(port):
    exits = "".join(f"  if (i >= n + {k}) return;\n  v = v * p[i] + {k};\n" for k in range(200))
    text = f"""__global__ void k(int* p, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x, v = 0;\n{exits}
  if (threadIdx.x == 0) while (atomicCAS(p, 0, 1)) {{}}
  {SPLIT}
}}"""
    assert found(port(text)) == [(405, "lockstep", "error")]


def test_calls_that_multiply_are_given_up_with_a_note(port):
    helpers = "".join(f"__device__ void f{n + 1}() {{ f{n}(); f{n}(); }}\n" for n in range(40))
    text = f"__device__ void f0() {{ __syncthreads(); }}\n{helpers}"
    text += f"__global__ void k() {{\n  {SPLIT}\n  f40();\n}}\n"
    assert set(found(port(text))) == {(42, "lockstep", "note"), (43, "lockstep", "error")}


def test_a_file_that_parses_in_part_is_still_checked(port):
    text = f"#include <not_installed.h>\n__global__ void k(Cell* p) {{\n  fill(p);\n  {SPLIT}\n}}\n"
    assert (4, "lockstep", "error") in found(port(text))


def test_broken_code_is_no_internal_error(port):
    words, rolls = re.split(r"(\w+)", (PROGRAMS / "idioms.cu").read_text()), random.Random(1)
    for _ in range(6):
        damaged = [rolls.choice(words[1::2]) if rolls.random() < 0.01 else word for word in words]
        assert port("".join(damaged), enable=("native-waves",)).main.converted
