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

FOLDER = Path(__file__).with_name("programs")
CASES = Path(__file__).parents[2] / "cases/port"
KINDS = """
    same_named_members many_aliases complex_operator_template class_made_from_vector vector_layout
    device_pointer_arena device_pass_qualifier typename_left_out
"""
PROGRAMS = [*sorted(FOLDER.glob("*.cu")), *(CASES / f"{name}.cu" for name in KINDS.split())]


def output_of(source, arch):
    program = simulator.build([source], get_target(arch), Settings())
    process = simulator.run(program, [], Settings()).process
    assert process.status == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_original_and_its_port_print_what_is_expected(tmp_path, program):
    expected, port = program.with_suffix(".expected").read_text(), tmp_path / "port.hip"
    conversion = convert(program, Settings())
    assert not [found for found in conversion.findings if found.severity != "note"]
    write_conversion(conversion, port)
    assert output_of(program, "sm_80") == expected
    assert output_of(port, "gfx942") == output_of(port, "gfx1100") == expected
    findings = convert(port, Settings(thorough=True)).findings
    assert not [found for found in findings if found.severity != "note"]


def test_the_port_claims_the_toolkit_that_the_original_runs_with():
    header = (find_toolchain().cuda_include_dir / "cuda.h").read_text(errors="replace")
    version = re.search(r"#define CUDA_VERSION (\d+)", header)[1]
    ours = (INCLUDE_DIR / "cuda_compat/versions.h").read_text()
    assert f"#define CUDA_COMPAT_VERSION {version}\n" in ours


def test_the_aligned_vectors_of_cuda_13_keep_their_layout_and_operators(tmp_path):
    (source := tmp_path / "a.cu").write_text(
        "#include <cstdio>\n"
        "struct Body { int id; double4_16a place; char c; ulong4_32a keys; };\n"
        "double4_32a operator+(double4_32a a, double4_32a b) { return {a.x - b.x}; }\n"
        "int main() {\n"
        "  Body b = {0, make_double4_16a(1, 2, 3, 4)};\n"
        "  double4_32a v = make_double4_32a(5, 0, 0, 0) + make_double4_32a(3, 0, 0, 0);\n"
        '  printf("%zu %zu %g %g", offsetof(Body, place), offsetof(Body, keys), b.place.w, v.x);\n'
        "}\n"
    )
    write_conversion(convert(source, Settings()), tmp_path / "a.hip")
    assert output_of(source, "sm_80") == output_of(tmp_path / "a.hip", "gfx942") == "16 64 4 2"
