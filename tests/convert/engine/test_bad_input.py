import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.convert import convert
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.source.tokens import MAX_NESTING, MAX_TOKENS

SOURCE = "// {}\n#include <cstdio>\n#define F(p) \\\n  cudaFree(p)\nvoid f() {{ F(0); }}\n"
PORT = (
    "// {}\n#include <hip/hip_runtime.h>\n#include <cstdio>\n#define F(p) \\\n  hipFree(p)\n"
    "void f() {{ F(0); }}\n"
)
FORMS = {
    "crlf": ("x", lambda text: text.replace("\n", "\r\n").encode()),
    "cr": ("x", lambda text: text.replace("\n", "\r").encode()),
    "bom": ("é", lambda text: codecs.BOM_UTF8 + text.encode()),
    "utf-16": ("é", lambda text: text.encode("utf-16")),
    "utf-16 with no mark": ("é", lambda text: text.encode("utf-16-be")),
    "gbk ending in a backslash byte": ("测试乗", lambda text: text.encode("gbk")),
    "latin-1": ("café", lambda text: text.encode("latin-1")),
    "no final newline": ("x", lambda text: text.rstrip().encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_keeps_its_form(port, form):
    comment, save = FORMS[form]
    conversion = port(save(SOURCE.format(comment)), name="a b.cu", disable=("unused-status",))
    assert conversion.main.encode() == save(PORT.format(comment))
    assert conversion.findings == ()


def test_an_empty_file_stays_empty(port):
    assert port("").main.converted == ""


def test_missing_and_binary_files(tmp_path, port):
    with pytest.raises(WorkbenchError, match=r"cannot read .*none\.cu"):
        convert(tmp_path / "none.cu", Settings())
    with pytest.raises(WorkbenchError, match="binary"):
        port(b"\x7fELF\0\0\1")


@pytest.mark.parametrize("level", ["(", "#if 1\n"])
def test_deep_nesting_is_refused(port, level):
    with pytest.raises(WorkbenchError, match=f"limit of {MAX_NESTING}"):
        port(level * 100_000)


def test_too_many_tokens_are_refused(port):
    with pytest.raises(WorkbenchError, match="tokens a file"):
        port("1," * MAX_TOKENS)


def test_a_binary_header_is_named_and_the_rest_converts(port):
    conversion = port('#include "x.h"\ncudaStream_t s;', files={"x.h": b"\0\1\2\0\0"})
    assert "hipStream_t" in conversion.main.converted
    assert "x.h is a binary file" in conversion.findings[0].message


def test_headers_that_include_each_other(port):
    files = {"x.h": '#include "y.h"', "y.h": '#include "x.h"\n#include "a.cu"'}
    assert [file.name for file in port('#include "x.h"', files=files).files] == [
        "a.hip",
        "x.h",
        "y.h",
    ]


FRAGMENTS = """
    #if #else #endif #define #include \\ \n \n ( ) { } < > <<< >>> , ; : :: . " ' /* */ // ## x 1 =
    cudaFree cudaEventCreate cudaFuncSetAttribute cublasOperation_t CUdeviceptr cub case struct
"""


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([*FRAGMENTS.split(), "\n", "\n", "\n"]), max_size=20))
def test_any_text_converts_and_the_edits_fit(tmp_path_factory, fragments):
    path = tmp_path_factory.getbasetemp() / "unsaved.cu"
    conversion = convert(path, Settings(), text=" ".join(fragments))
    assert not [found for found in conversion.findings if "internal error" in found.message]
    assert len(conversion.main.line_map) == conversion.main.converted.count("\n") + 1
