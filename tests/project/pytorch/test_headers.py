"""What the precompiled headers leave out is not needed, or is noticed."""

import re
from pathlib import Path

import pytest

from workbench.toolchain.commands import cxx_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.pytorch import abridged
from workbench.toolchain.pytorch.headers import headers_of
from workbench.toolchain.pytorch.precompiled import WITH_DEVICE_CODE


def test_no_function_for_the_device_loses_its_body(pytorch, tmp_path):
    headers, source = headers_of(pytorch), tmp_path / "headers.cpp"

    def with_device_code(names):
        source.write_text("".join(f"#include <{name}>\n" for name in names))
        command = [*cxx_command(), "--sysroot=/", "-std=c++20", *headers.flags("cuda"), "-M", "-MG"]
        paths = map(Path, run_tool([*command, source], source).split())
        own = (path for path in paths if path.is_relative_to(headers.root))
        return {one for one in own if re.search(r"(?:C10|HOST)_DEVICE|__device__", one.read_text())}

    kept = with_device_code(WITH_DEVICE_CODE)
    assert kept and with_device_code(["torch/extension.h"]) <= kept


def test_a_source_gets_the_operators_that_it_names(pytorch):
    text = "at::cumsum_out(y, x, 0); torch::relu_(y); _softmax(y); zeros_symint({}); y.sort();"
    found = abridged.operator_headers(text, pytorch.folder / "include")
    assert [Path(name).stem for name in found] == ["_softmax", "cumsum", "relu", "zeros"]


@pytest.mark.parametrize(
    ("error", "may"),
    [
        ("no member named 'cumsum' in namespace 'at'", True),
        ("implicit instantiation of undefined template 'std::basic_ofstream<char>'", True),
        ("use of undeclared identifier 'cudaMalloc'", False),
        ("use of undeclared identifier 'BLOCK_SIZE'", False),
        ("use of undeclared identifier 'TORCH_ARG'", True),
        ("expected ';' after expression", False),
    ],
)
def test_errors_that_the_whole_headers_may_mend(error, may):
    assert abridged.may_need_whole(f"a.cu:1:1: error: {error}") is may
