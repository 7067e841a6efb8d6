import codecs

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from workbench.errors import WorkbenchError
from workbench.files import decode_source
from workbench.table import text_table

FORMS = [
    ("utf-8", b"", "é 测试 😀"),
    ("utf-8", codecs.BOM_UTF8, "é"),
    ("utf-16-le", codecs.BOM_UTF16_LE, "é"),
    ("utf-16-be", codecs.BOM_UTF16_BE, "测试"),
    ("utf-16-le", b"", "测试"),
    ("utf-32-le", codecs.BOM_UTF32_LE, "é"),
    ("utf-32-be", codecs.BOM_UTF32_BE, "é"),
    ("gbk", b"", "计算矩阵乘法"),
    ("gbk", b"", "和"),
    ("latin-1", b"", "café ©"),
]


@pytest.mark.parametrize("lines", [1, 2000])
@pytest.mark.parametrize(("encoding", "mark", "comment"), FORMS)
def test_saved_forms_are_read_and_written_back(encoding, mark, comment, lines):
    text = "a[i] += {{}};\r\n" * lines + f"// {comment}\r\n"
    data = mark + text.encode(encoding)
    form = decode_source(data, "a.cu")
    assert (form.text, form.encode(text)) == (text, data)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([b"", b"// ", codecs.BOM_UTF8, codecs.BOM_UTF16_BE]), st.binary())
@example(codecs.BOM_UTF8, codecs.BOM_UTF8)
@example(b"", b"+/v8 ")
def test_any_bytes_come_back_or_are_refused(start, rest):
    try:
        form = decode_source(start + rest, "a.cu")
    except WorkbenchError as error:
        assert "a.cu is a binary file" in str(error)
    else:
        assert form.encode(form.text) == start + rest


def test_a_table_keeps_its_text_and_lines_up_wide_characters():
    rows = [["[bold]:x:", 7], ["测试", 1234]]
    assert text_table(["file", "n"], rows).splitlines() == [
        "  file          n",
        "  [bold]:x:     7",
        "  测试       1234",
    ]
