"""Rejected changes and hand edits: how they are recorded, kept and honoured."""

import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.convert import analyze, convert
from workbench.convert.choices import Choices, choices_path, load_choices, save_choices
from workbench.convert.hand_edits import apply_hand_edits, record_hand_edits
from workbench.errors import WorkbenchError
from workbench.settings import Settings

SOURCE = """\
// A sum.
__global__ void sum(int* out) {
  int value = threadIdx.x;
  value += __shfl_down_sync(0xffffffff,
                            value, 1);
  *out = value;
}

int main() {
  int* out;
  cudaMalloc(&out, 4);
  cudaFree(out);
  cudaMalloc(&out, 4);
  cudaFree(out);
}
"""


@cache
def by_rules(text=SOURCE):
    return convert("sum.cu", Settings(), text=text).main


def edited(old, new):
    port = by_rules().converted
    assert old in port
    return Choices(hand_edits=tuple(record_hand_edits(by_rules(), new.join(port.rsplit(old, 1)))))


def port_of(text, choices, **options):
    return analyze("sum.cu", Settings(), text=text).apply(Settings(**options), choices=choices)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data(), st.sampled_from([SOURCE, SOURCE.rstrip(), SOURCE.replace("\n", "\r\n"), ""]))
def test_any_typing_comes_back_exactly(data, source):
    base = by_rules(source)
    typed = base.converted.replace("\r\n", "\n")
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(typed)))
        end = start + data.draw(st.integers(0, 60))
        typed = typed[:start] + data.draw(st.text("x}\n", max_size=5)) + typed[end:]
    file, misfits = apply_hand_edits(base, record_hand_edits(base, typed))
    assert (file.converted.replace("\r\n", "\n"), misfits) == (typed, [])
    source_at = output_at = 0
    for edit in file.edits:
        between = file.source[source_at : edit.source_start]
        assert between == file.converted[output_at : edit.output_start]
        source_at, output_at = edit.source_end, edit.output_end
    assert file.source[source_at:] == file.converted[output_at:]


def test_a_hand_edit_outlives_other_lines_and_rule_toggles():
    choices = edited("*out = value;", "*out = value + 1;")
    moved = SOURCE.replace("int value", "// new\n  int value")
    port = port_of(moved, choices, disable=("logical-warps",)).main
    assert "*out = value + 1;" in port.converted
    line = port.converted.split("\n").index("  *out = value + 1;") + 1
    assert port.source_line(line) == 7


def test_the_right_one_of_two_equal_lines_is_edited():
    choices = edited("&out, 4", "&out, 8")
    port = port_of("\n\n\n" + SOURCE, choices).main.converted
    assert port.index("&out, 4") < port.index("&out, 8")


def test_an_edit_whose_line_changed_is_reported_and_not_moved_to_its_twin():
    choices = edited("&out, 4", "&out, 8")
    conversion = port_of("&out, 16".join(SOURCE.rsplit("&out, 4", 1)), choices)
    assert "&out, 8" not in conversion.main.converted
    (finding,) = (found for found in conversion.findings if found.rule == "hand-edit")
    assert (finding.line, finding.severity) == (13, "warning")
    assert "&out, 8" in finding.message


def test_an_edit_next_to_added_includes_leaves_them_to_the_rules():
    choices = edited("void sum(", "void total(")
    assert "cuda_compat" in port_of(SOURCE, choices).main.converted
    assert "cuda_compat" not in port_of(SOURCE, choices, disable=("logical-warps",)).main.converted


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_command_line_honours_saved_choices(cli, tmp_path, form, newline):
    source = tmp_path / "sum.cu"
    source.write_bytes(SOURCE.replace("\n", newline).encode(form))
    first_free = next(
        e for e in by_rules().edits if SOURCE[e.source_start :].startswith("cudaFree")
    )
    hand_edits = edited("*out = value;", "*out = 1;\n  *out += value;").hand_edits
    save_choices(source, Choices((first_free.id,), hand_edits))
    cli("convert", source, "-o", tmp_path / "sum.hip")
    port = (tmp_path / "sum.hip").read_bytes().decode(form)
    assert (port.count("cudaFree"), port.count("hipFree")) == (1, 1)
    assert f"*out = 1;{newline}  *out += value;{newline}" in port


def test_no_choices_leave_no_file(tmp_path):
    source = tmp_path / "sum.cu"
    save_choices(source, Choices(("abc",)))
    assert load_choices(source) == Choices(("abc",))
    save_choices(source, Choices())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "Expecting"),
        ("[]", "must have the lists"),
        (json.dumps({"version": 2}), "version 2"),
        (json.dumps({"version": 1, "rejected": [], "hand_edits": [{"line": "1"}]}), "'line'"),
    ],
)
def test_a_damaged_file_is_named(tmp_path: Path, content, message):
    source = tmp_path / "sum.cu"
    source.write_text(SOURCE)
    choices_path(source).write_text(content)
    with pytest.raises(WorkbenchError, match=rf"sum\.cu\.choices\.json.*{message}"):
        convert(source, Settings())
