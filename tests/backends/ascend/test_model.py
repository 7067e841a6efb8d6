"""Ascend C, as it is, on the CPU model."""

import json
import re
import stat
from pathlib import Path

import pytest

from tests.backends.ascend.marks import marked_faults
from workbench import api
from workbench.backends.ascend.model.build import build_program
from workbench.backends.ascend.model.run import run_program
from workbench.settings import Settings
from workbench.targets import get_target

CASES = Path(__file__).parent / "cases"
FAULTS = CASES / "faults.asc"
MARKED = marked_faults(FAULTS)
HEAD = """\
#include <cmath>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;
"""


@pytest.fixture(scope="module")
def faults():
    return build_program([FAULTS], get_target("dav-2201"), Settings())


@pytest.mark.parametrize("case", range(len(MARKED)), ids=[rule for _, rule in MARKED])
def test_fault_is_reported_on_its_line_and_its_look_alike_passes(faults, case):
    wrong, right = (run_program(faults, [str(case), bad], Settings()) for bad in "10")
    assert [(found.line, found.rule) for found in wrong.trace.faults] == [MARKED[case]]
    assert wrong.process.status == 1
    assert (right.process.status, right.trace.faults) == (0, ())


def test_command_reports_a_fault_on_standard_error(cli):
    result = cli("run", FAULTS, "--arch", "dav-2201", "--", "5", "1")
    assert result.returncode == 1
    assert f"faults.asc:{MARKED[5][0]}:" in result.stderr
    assert "the last 4 of these 100 elements" in result.stderr


def test_calls_give_the_documented_results():
    output = api.run(CASES / "calls.asc").process.stdout
    shown = dict(re.findall(r"^([a-z ]+)\n(?:DumpTensor.*\n)?(\[.*\])$", output, re.MULTILINE))
    assert {name: json.loads(values) for name, values in shown.items()} == {
        "filler": [0.5, 1.5, -2.5, 0.5, 0.5, 0.5, 0.5, 0.5],
        "padding": [9, 0.5, 1.5, 9, 9, 9, 9, 9, 9, 2.75, -0.25, 9],
        "rint": [0, 2, -2, 3, 0, 2**31 - 1],
        "round": [1, 2, -3, 3, 0, 2**31 - 1],
        "floor": [0, 1, -3, 2, -1, 2**31 - 1],
        "ceil": [1, 2, -2, 3, 0, 2**31 - 1],
        "trunc": [0, 1, -2, 2, 0, 2**31 - 1],
        "half": [0.5, 1.5, -2.5, 2.75, -0.25, 65504, 2048, -2052],
        "half floor": [0.5, 1.5, -2.5, 2.75, -0.25, 65504, 2048, -2052],
        "half round": [0.5, 1.5, -2.5, 2.75, -0.25, 65504, 2050, -2052],
        "half odd": [0.5, 1.5, -2.5, 2.75, -0.25, 65504, 2050, -2050],
        "axpy": [2, 4, -4, 1],
        "fused": [1.5, 7.5],
        "reciprocal": [0.333008],
        "shift": [2],
        "long form": [100, 0, 102, 0, 0, 0, 0, 0, 116],
        "compare": [3, 0],
        "select": [0, 0, 66],
        "select all": [64, 65, 66],
        "sum": [5050],
        "minimum index": [0xC0200000, 2],
        "types": [2**40, 200, 1.5],
    }
    assert "desc=7" in output
    assert output.endswith("position=GM, dump_size=3\n[[0.500000,1.500000],\n[-2.500000,-]]\n")


def test_calls_take_the_vendors_template_arguments():
    outcome = api.run(CASES / "signatures.asc")
    assert not outcome.trace.faults
    shown = re.findall(r"^\[.*\]$", outcome.process.stdout, re.MULTILINE)
    assert list(map(json.loads, shown)) == [[10, 10, 10], [14, 14, 10], [15, 14, 10], [8, 8, 8]]


def findings_by_line(tmp_path, lines):
    source = tmp_path / "kernel.asc"
    source.write_text(HEAD + "\n".join(lines))
    return {found.line - HEAD.count("\n") - 1: found.message for found in api.check(source)}


def test_types_that_a_call_does_not_take(tmp_path):
    def calls(*types):
        forms = ("Add(a, a, a, 8)", "Div(a, a, a, 8)", "Exp(a, a, 8)", "ReduceSum(a, a, a, 8)")
        forms += ("Cast(a, LocalTensor<float>(), RoundMode::CAST_RINT, 8)", "Muls(a, a, 2, 8)")
        return [
            f"__aicore__ inline void f{n}(LocalTensor<{type_}> a) {{ {form}; }}"
            for n, (type_, form) in enumerate(zip(types, forms, strict=True))
        ]

    wrong = calls("bfloat16_t", "int32_t", "double", "int32_t", "int8_t", "float")
    found = findings_by_line(
        tmp_path, [*wrong, "void g(LocalTensor<float> a) { AscendC::Neg(a, a, 8); }"]
    )
    assert sorted(found) == list(range(7))
    assert "Div takes only these types on dav-2201: half, float" in found[1]
    assert found[6] == "Neg does not exist on dav-2201"
    assert not findings_by_line(
        tmp_path, calls("int16_t", "half", "float", "half", "int16_t", "int32_t")
    )


def test_what_only_the_host_may_do(tmp_path):
    device = "__aicore__ inline"
    found = findings_by_line(
        tmp_path,
        [
            f"{device} float a(float x) {{ return std::sqrt(x); }}",
            f"{device} int* b() {{ return new int; }}",
            f"{device} int c(int n) {{ return n ? c(n - 1) : 0; }}",
            f"template <typename T> {device} float d(T n) {{ return n; }}",
            "int onHost(int n) { return std::sqrt(unsigned(n)); }",
            f"{device} int e(int n) {{ return onHost(n); }}",
            f'{device} void f() {{ AscendC::printf("%.2f", 1.0f); }}',
            "constexpr int twice(int n) { return 2 * n; }",
            f"{device} float g(uint32_t n) {{ return d(n) + float(int32_t(n)) + twice(4) + 3u; }}",
        ],
    )
    causes = {
        0: "no sqrt",
        1: "no heap",
        2: "recursion",
        3: "unsigned",
        5: "host function",
        6: "%.2f",
    }
    assert found.keys() == causes.keys()
    assert all(cause in found[line] for line, cause in causes.items())


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (
            "__global__ __cube__ void k() { AscendC::LoadData3DParamsV2<half> p; }",
            "LoadData3DParamsV2",
        ),
        ("__global__ __vector__ void k() { AscendC::MrgSort(); }", "MrgSort"),
    ],
)
def test_what_the_model_lacks_is_unsupported_by_name(cli, tmp_path, code, name):
    source = tmp_path / "cube.asc"
    source.write_text(HEAD + code)
    result = cli("run", source, "--arch", "dav-2201")
    assert result.returncode == 1
    assert "unsupported" in result.stderr
    assert name in result.stderr


def test_compile_uses_the_vendors_compiler_where_there_is_one(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    command = "compile", FAULTS, "--arch", "dav-2201", "-o", tmp_path / "out"
    missing = cli(*command)
    assert missing.returncode == 2
    assert "bisheng" in missing.stderr

    stand_in = tmp_path / "bin/bisheng"  # Its "program" prints the compiler's arguments.
    stand_in.parent.mkdir()
    stand_in.write_text(
        '#!/bin/sh\nfor out; do :; done\nprintf \'#!/bin/sh\\necho "%s"\' "$*" >"$out"\n'
        'chmod +x "$out"'
    )
    stand_in.chmod(stat.S_IRWXU)
    assert cli(*command).returncode == 0
    assert "--npu-arch=dav-2201" in (tmp_path / "out").read_text()
    assert f"-xasc {FAULTS}" in cli("run", FAULTS, "--runner", "gpu").stdout
