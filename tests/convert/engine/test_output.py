import pytest

from workbench.convert import write_conversion
from workbench.convert.output import WouldOverwrite
from workbench.errors import WorkbenchError

MAIN = '#include "outer.h"\n#include "plain.h"\nauto e = use();\n'
HEADERS = {
    "outer.h": '#pragma once\n#include "sub/inner.h"\n',
    "sub/inner.h": "#pragma once\ninline auto use() { return cudaFree(0); }\n",
    "plain.h": "int plain;\n",
}


def contents(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".workbench" not in path.parts
    )
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_headers_are_written_beside_the_output(port, tmp_path):
    written = write_conversion(port(MAIN, files=HEADERS), tmp_path / "out/b.hip")
    assert contents(tmp_path / "out").keys() == {"b.hip", *HEADERS}
    assert written[tmp_path / "out/sub/inner.h"].path == str(tmp_path / "sub/inner.h")


def test_an_output_beside_the_input_leaves_every_input_alone(port, tmp_path):
    write_conversion(port(MAIN, files=HEADERS), tmp_path / "a.hip")
    found = contents(tmp_path)
    assert {name: found.pop(name) for name in ("a.cu", *HEADERS)} == {"a.cu": MAIN, **HEADERS}
    assert found.keys() == {"a.hip", "outer.hip.h", "sub/inner.hip.h"}
    assert '"outer.hip.h"\n#include "plain.h"' in found["a.hip"]
    assert '"sub/inner.hip.h"' in found["outer.hip.h"]


@pytest.mark.parametrize("name", ["a.cu", "outer.h", "link.hip", "new/../a.cu"])
def test_an_input_is_never_the_output(port, tmp_path, name):
    conversion = port(MAIN, files=HEADERS)
    (tmp_path / "link.hip").symlink_to("a.cu")
    with pytest.raises(WorkbenchError, match="is an input"):
        write_conversion(conversion, tmp_path / name, overwrite=True)


def test_our_own_output_is_replaced_and_a_hand_edit_is_not(port, tmp_path):
    output = tmp_path / "out/a.hip"
    write_conversion(port("int a;", files=HEADERS), output)
    write_conversion(port("int b;"), output)
    assert "int b;" in output.read_text()
    output.write_text("mine")
    with pytest.raises(WouldOverwrite, match="was edited"):
        write_conversion(port(MAIN), output)
    assert contents(output.parent) == {"a.hip": "mine"}
    write_conversion(port(MAIN), output, overwrite=True)
    assert "use()" in output.read_text()


@pytest.mark.parametrize("record", [None, "{", '{"version": 1, "files": {"a.hip": 3}}'])
def test_a_file_that_is_not_on_record_is_kept(port, tmp_path, record):
    (tmp_path / "a.hip").write_text("somebody's")
    if record:
        (tmp_path / ".workbench-outputs.json").write_text(record)
    with pytest.raises(WouldOverwrite, match="already exists"):
        write_conversion(port("int a;"), tmp_path / "a.hip")


def test_the_command_says_what_it_wrote_on_standard_error(cli, tmp_path):
    source, output = tmp_path / "a.cu", tmp_path / "a.hip"
    source.write_text("cudaStream_t stream;\n")
    result = cli("convert", source, "-o", output)
    assert (result.stdout, result.stderr) == ("", f"Converted 1 file to {output}: 2 edits.\n")
    assert cli("convert", source, "-o", output, "--json").stderr == ""
