import json
import pickle
from pathlib import Path

import pytest

from workbench import api
from workbench.analysis import reader
from workbench.convert import all_rules, analyze, collect, convert, manual
from workbench.convert.rule import rule
from workbench.errors import WorkbenchError
from workbench.settings import Settings

CASES = sorted((Path(__file__).parents[2] / "cases/port").glob("*.cu"))
TEXT = "auto a = cudaFree(0);\nauto b = cudaFree(0);\n"


def test_rules_toggle_on_one_analysis(tmp_path):
    analysis = analyze(tmp_path / "unsaved.cu", Settings(), text=TEXT)
    assert analysis.apply(Settings(disable=("api-names", "includes"))).main.converted == TEXT
    assert analysis.apply(Settings()).main.converted.count("hipFree") == 2


def test_the_first_result_for_a_keystroke_needs_no_compiler(tmp_path, monkeypatch):
    text = "float low(float a) { return cudaFree(0) + min(a, 1.f) + cudnnCreate(0); }\n"
    parsed = convert(tmp_path / "a.cu", Settings(), text=text)
    monkeypatch.setattr(reader, "read", None)
    first = analyze(tmp_path / "a.cu", Settings(), text=text, parse=False).apply(Settings())
    assert "hipFree" in first.main.converted and not first.findings and not first.support_headers
    assert parsed.findings and "cuda_compat/min_max.h" in parsed.support_headers


def test_the_port_is_final_before_it_is_checked(tmp_path):
    text = "float low(float a) { return cudaFree(0) + min(a, 1.f) + cudnnCreate(0); }\n"
    analysis = analyze(tmp_path / "a.cu", Settings(), text=text, check=False)
    early, late = analysis.apply(Settings()), analysis.check().check().apply(Settings())
    assert early.files == late.files and not early.findings
    assert late == convert(tmp_path / "a.cu", Settings(), text=text) and late.findings


def test_an_instance_that_only_the_standard_library_asks_for_is_seen(port):
    text = (
        "#include <algorithm>\n"
        "struct Less { template <class T> bool operator()(T a, T) { return dim3{a}.x; } };\n"
        "void order(int* values) { std::stable_sort(values, values + 8, Less()); }\n"
    )
    assert "dim3{static_cast<unsigned>(a)}" in port(text).main.converted


HOST_ONLY = "\n#ifndef __CUDA_ARCH__\n  {}\n#endif\n"


@pytest.mark.parametrize(
    ("head", "inside", "tail"),
    [
        ("int f() {", "return dim3{size()}.x;", "}"),
        ("struct S { S() {", "dim3{size()};", "} };"),
        ("template <class T> struct S { void f(T n) {", "dim3{n};",
         "} }; void g() { S<int>().f(1); }"),
        ("void f() {", "#define SIZE size()", "}\n#ifndef SIZE\n#define SIZE 1u\n#endif\n"
         "void g() { dim3{SIZE}; }"),
        ("constexpr bool f() {", "return true;", "return false; }\n"
         "template <bool on> void g() { if constexpr (on) dim3{size() + on}; }"
         "void h() { g<f()>(); }"),
    ],
)  # fmt: skip
def test_what_only_the_host_pass_sees_is_converted(port, head, inside, tail):
    text = f"int size();\n__device__ int i() {{ return threadIdx.x; }}\n{head}"
    assert "static_cast<unsigned>" in port(text + HOST_ONLY.format(inside) + tail).main.converted


def test_a_file_that_clang_cannot_read_in_time_is_named_and_still_renamed(port, monkeypatch):
    convert("first.cu", Settings(), text=TEXT)  # The precompiled headers are made in time.
    monkeypatch.setattr(reader, "MOST_SECONDS", 0)
    conversion = port(TEXT)
    assert "hipFree" in conversion.main.converted
    (finding,) = conversion.findings
    assert finding.severity == "error" and "stopped at the limit" in finding.message


def test_places_follow_wide_characters_and_line_ends(port):
    text = "// größe 测试\r\ndim3 f(int n) { /* é */ return {n, 1}; }\r\n"
    assert "/* é */ return {static_cast<unsigned>(n), 1}" in port(text).main.converted


def test_a_header_that_turns_up_later_is_read(port, tmp_path):
    text, flags = "#include <later.h>\ndim3 f() { return {size, 1}; }\n", (f"-isystem{tmp_path}/s",)
    assert "static_cast" not in port(text, flags=flags).main.converted
    files = {"s/later.h": "extern int size;"}
    assert "static_cast" in port(text, files=files, flags=flags).main.converted


def test_a_name_of_a_standard_header_that_the_file_lacks_is_its_own(port):
    text = "#include <vector>\nusing namespace std;\nstruct mutex {};\nmutex lock_of_mine;\n"
    assert port(text).findings == ()


def test_an_unknown_rule_names_the_nearest(port):
    with pytest.raises(WorkbenchError, match="did you mean 'api-names'"):
        port(TEXT, disable=("api-name",))


def test_a_rejected_change_stays_rejected_after_edits_elsewhere(tmp_path):
    path = tmp_path / "a.cu"
    include, _, second = convert(path, Settings(), text=TEXT).main.edits
    edited = analyze(path, Settings(), text=f"int first;\n{TEXT}")
    file = edited.apply(Settings(), [include.id, second.id]).main
    assert file.converted == "int first;\nauto a = hipFree(0);\nauto b = cudaFree(0);\n"
    assert [file.converted[e.output_start : e.output_end] for e in file.rejected] == [
        "",
        "cudaFree",
    ]


def test_a_conversion_is_plain_data(port):
    conversion = port(TEXT)
    assert pickle.loads(pickle.dumps(conversion)) == conversion
    (file,) = json.loads(json.dumps(conversion.to_json()))["files"]
    assert file["converted"][slice(*file["edits"][1]["output"])] == "hipFree"
    assert file["line_map"] == [1, 1, 2, 3]


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_converting_a_port_changes_nothing(case, port):
    first = convert(case, Settings())
    again = port(first.main.converted, name=case.name)
    assert again.main.converted == first.main.converted
    assert again.support_headers == first.support_headers


def test_a_port_keeps_its_branch_for_nvidia(port):
    text = "#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#else\n#include <cuda.h>\n#endif\n"
    assert port(text, name="a.hip").main.converted == text


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "cudnnHandle_t a;  // workbench: ignore[missing-api]\ncudnnHandle_t b;",
            [2],
        ),
        (
            "// workbench: ignore[includes, missing-api] unused\nauto a = cudnnCreate(0);",
            [],
        ),
        ("auto a = cudnnCreate(0);  /* workbench: ignore */", []),
        ("auto a = cudnnCreate(0);  // workbench: ignore[includes]", [1]),
        ('auto a = cudnnCreate("workbench: ignore");', [1]),
    ],
)
def test_a_comment_silences_a_finding(port, text, lines):
    assert [found.line for found in port(text).findings] == lines


def test_a_rule_that_fails_is_an_error_finding(tmp_path, monkeypatch):
    broken = rule("includes", "safe")(lambda unit: [][0])
    run = collect.Collected.run
    monkeypatch.setattr(
        collect.Collected,
        "run",
        lambda self, found, unit: run(self, broken if found.id == "includes" else found, unit),
    )
    conversion = convert(tmp_path / "a.cu", Settings(), text=TEXT)
    assert [(found.rule, found.severity) for found in conversion.findings] == [
        ("includes", "error")
    ]
    assert "hipFree" in conversion.main.converted


def test_a_shared_header_gets_the_edits_that_each_source_needs(tmp_path, write_tree):
    header = (
        "template <class T> __device__ int cells() { return sizeof(T::Tile); }\n"
        "template <class T> T some() { T value = {1}; return value; }\n"
        "cudaStream_t stream();\n"
    )
    files = {
        "both.h": header,
        "a.cu": '#include "both.h"\nfloat2 a = some<float2>();\n',
        "b.cu": '#include "both.h"\nstruct S { using Tile = int; };\n'
        "__global__ void k(int* n) { *n = cells<S>(); }\n",
    }
    conversion = api.convert(write_tree(tmp_path, files))
    (ported,) = (file for file in conversion.files if file.name == "both.h")
    assert conversion.findings == ()
    assert ported.converted == (
        header.replace("(T::", "(typename T::").replace("{1}", "{1, 0}").replace("cuda", "hip")
    )


def test_the_manual_is_current():
    written = {path.name: path.read_text() for path in manual.FOLDER.glob("*.md")}
    assert written == manual.pages(), "run python -m workbench.convert.manual"


@pytest.mark.parametrize("found", all_rules(), ids=lambda found: found.id)
def test_every_rule_explains_itself(found):
    assert found.summary.endswith(".") and "## Why" in found.doc and "```" in found.doc
