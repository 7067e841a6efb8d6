import json
from pathlib import Path

import pytest

from workbench import api
from workbench.files import MAX_SOURCE_BYTES
from workbench.toolchain import system_headers

BODY = "".join(f"// line {n}\n" for n in range(8))
SOURCE = f'#include "util.h"\nvoid a(void *p) {{ cudaFree(p); }}\n{BODY}int last = 1;\n'
FILES = {
    "src/a.cu": SOURCE,
    "src/b.cu": '#include "util.h"\n',
    "src/host.cpp": "#include <cuda_runtime.h>\nvoid wait() { cudaDeviceSynchronize(); }\n",
    "src/plain.cpp": "int plain;\n",
    "inc/util.h": "#pragma once\n#include <cuda_runtime.h>\ncudaError_t status();\n",
    "inc/unused.cuh": "cudaStream_t stream;\n",
    "run.sh": "#!/bin/sh\n",
}


@pytest.fixture
def project(tmp_path, write_tree):
    return write_tree(tmp_path / "it's a $project", FILES)


@pytest.fixture
def port(tmp_path):
    return tmp_path / 'the "port"'


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_converts_sources_and_headers_and_copies_the_rest(project, port, write_tree):
    write_tree(project, {".git/HEAD": "", "b/CMakeCache.txt": "", "b/x.cu": "", "src/a.o": ""})
    (project / "run.sh").chmod(0o750)
    (project / "empty").mkdir()
    (project / "alias").symlink_to(project / "inc")
    conversion = api.convert(project, port)
    assert not conversion.findings
    assert sorted(file.name for file in conversion.files) == [
        *("inc/unused.cuh", "inc/util.h", "src/a.cu", "src/b.cu", "src/host.cpp")
    ]
    assert not [name for name in FILES if "cuda" in (port / name).read_text()]
    assert (port / "run.sh").stat().st_mode & 0o777 == 0o750
    assert (port / "alias").readlink() == Path("inc")
    assert (port / "empty").is_dir()
    assert not [name for name in (".git", "b", "src/a.o") if (port / name).exists()]


@pytest.mark.parametrize("target", ["inc", "../shared"])
def test_a_link_to_a_folder_of_headers(project, port, write_tree, target):
    write_tree(project / target, {"linked.h": "cudaEvent_t event;\n", "notes.txt": "kept"})
    write_tree(project, {"c.cu": '#include "common/linked.h"\n', "../data/big.bin": ""})
    (project / "common").symlink_to(target)
    (project / "data").symlink_to("../data")
    for _ in range(2):
        assert not api.convert(project, port).findings
        assert "hipEvent_t" in (port / "common/linked.h").read_text()
    assert '"common/linked.h"' in (port / "c.cu").read_text()
    assert (port / "common/notes.txt").read_text() == "kept"
    assert (project / "common/linked.h").read_text() == "cudaEvent_t event;\n"
    assert (port / "common").is_symlink() == (target == "inc")
    assert (port / "data").is_symlink()


@pytest.mark.parametrize("inplace", [False, True])
def test_a_link_in_another_folder_finds_the_support_headers(project, port, inplace, cli):
    (project / "k.cu").write_text("__global__ void k(int* x) { *x = warpSize; }\n")
    (project / "src/k.cu").symlink_to("../k.cu")
    cli("convert", project, *(["--inplace"] if inplace else ["-o", port]))
    for name, way in (("k.cu", ""), ("src/k.cu", "../")):
        assert f'"{way}cuda_compat/' in ((project if inplace else port) / name).read_text()


def test_cuda_under_other_names_is_converted_or_reported(project, port, write_tree):
    code = "inline void wait@N@() { cudaDeviceSynchronize(); }\n"
    names = ["config.h.in", "kernels.h.cuda", "parts.inl", "table.def"]
    write_tree(project, {name: code.replace("@N@", "@N@" * (".in" in name[-3:])) for name in names})
    write_tree(project, {"k.py": 'x = 1\nk = "__global__ void k() {}"\n', "NOTES.md": code})
    write_tree(project, {"../elsewhere.cu": "cudaStream_t s;\n"})
    (project / "linked.cu").symlink_to("../elsewhere.cu")
    (finding,) = api.convert(project, port).findings
    assert (Path(finding.path).name, finding.line, finding.rule) == ("k.py", 2, "unconverted")
    assert not [name for name in (*names, "linked.cu") if "cuda" in (port / name).read_text()]
    assert (port / "NOTES.md").read_text() == code


def test_a_header_gets_the_changes_that_device_code_in_a_cxx_file_needs(tmp_path, write_tree):
    files = {
        "size.h": "template <class T> void set(T n) { unsigned sizes[] = {n}; }\n",
        "a.cc": '#include "size.h"\n#include <cuda_runtime.h>\n',
        "b.cc": '#include "size.h"\n__global__ void k() {}\nvoid f(int n) { set(n); }\n',
    }
    api.convert(write_tree(tmp_path / "app", files), tmp_path / "port")
    assert "static_cast<unsigned>(n)" in (tmp_path / "port/size.h").read_text()


def test_a_library_that_the_machine_has_is_parsed(tmp_path, write_tree, monkeypatch):
    files = {
        "machine/checks/test.h": "#define TEST(name) void name(int n)\n",
        "app/a.cu": '#include "checks/test.h"\nTEST(sizes) { unsigned all[] = {n}; }\n',
    }
    write_tree(tmp_path, files)
    monkeypatch.setattr(system_headers, "_OF_THE_MACHINE", [tmp_path / "machine"])
    conversion = api.convert(tmp_path / "app")
    assert not conversion.findings
    assert "static_cast<unsigned>(n)" in conversion.files[0].converted


def test_a_second_run_redoes_only_what_changed(project, port):
    api.convert(project, port)
    untouched = (port / "src/b.cu").stat().st_mtime_ns
    edit(project / "src/a.cu", "last = 1", "last = 2")
    (project / "src/plain.cpp").unlink()
    lines = []
    api.convert(project, port, progress=lines.append)
    assert [line.split()[-1] for line in lines if line.startswith("[")] == ["src/a.cu"]
    assert "last = 2" in (port / "src/a.cu").read_text()
    assert (port / "src/b.cu").stat().st_mtime_ns == untouched
    assert not (port / "src/plain.cpp").exists()


def test_hand_edits_are_merged_and_conflicts_shown(project, port):
    api.convert(project, port)
    edit(port / "src/a.cu", "last = 1", "last = 7")
    edit(project / "src/a.cu", "cudaFree(", "cudaFreeHost(")
    assert not api.convert(project, port).findings
    merged = (port / "src/a.cu").read_text()
    assert "last = 7" in merged
    assert "hipFree(" not in merged

    edit(project / "src/a.cu", "last = 1", "last = 2")
    for _ in range(2):
        (conflict,) = api.convert(project, port).findings
        lines = (port / "src/a.cu").read_text().splitlines()[conflict.line - 1 :]
        assert conflict.severity == "error"
        assert lines[:4] == ["<<<<<<< edited by hand", "int last = 7;", "=======", "int last = 2;"]
    assert not api.convert(project, port, overwrite=True).findings
    assert "<<<<<<<" not in (port / "src/a.cu").read_text()


def test_files_that_are_not_ours_stay(project, port, write_tree):
    write_tree(port, {"src/a.cu": "mine"})
    (finding,) = api.convert(project, port).findings
    assert "already exists" in finding.message
    assert (port / "src/a.cu").read_text() == "mine"
    edit(port / "src/plain.cpp", "plain", "edited")
    (project / "src/plain.cpp").unlink()
    api.convert(project, port)
    assert (port / "src/plain.cpp").read_text() == "int edited;\n"


def test_one_bad_file_does_not_stop_the_rest(project, port, cli):
    (project / "src/bad.cu").write_bytes(bytes(range(256)))
    (project / "src/loop").symlink_to("..")
    (project / "self").symlink_to("self")
    result = cli("convert", project, "-o", port, "--json")
    found = {(Path(f["path"]).name, f["rule"]) for f in json.loads(result.stdout)["findings"]}
    assert found == {("bad.cu", "unreadable"), ("loop", "symlink-loop"), ("self", "symlink-loop")}
    assert result.returncode == 1
    assert "hipFree" in (port / "src/a.cu").read_text()


def test_files_past_the_limit_are_named_and_the_rest_convert(project, port):
    for name, start in {"long.cu": "", "long.cpp": "#include <cuda.h>\n", "table.h": ""}.items():
        (project / name).write_text(start + " " * (MAX_SOURCE_BYTES + 1))
    findings = api.convert(project, port).findings
    assert sorted(Path(finding.path).name for finding in findings) == ["long.cpp", "long.cu"]
    assert all("over the limit of 16 MiB" in finding.message for finding in findings)
    assert "hipFree" in (port / "src/a.cu").read_text()


@pytest.mark.parametrize("output", ["port", ".", "..", "run.sh"])
def test_the_output_must_be_apart_from_the_input(project, cli, output):
    result = cli("convert", project, "-o", project / output)
    assert result.returncode == 2
    assert "inside" in result.stderr
    assert (project / "src/a.cu").read_text() == SOURCE


def test_in_place(project):
    for _ in range(2):
        api.convert(project, in_place=True)
        assert (project / "src/a.cu.prehip").read_text() == SOURCE
        assert "hipFree" in (project / "src/a.cu").read_text()
    assert not (project / "src/plain.cpp.prehip").exists()


@pytest.mark.parametrize("name", ["", "src/a.cu"])
def test_in_place_keeps_every_version_of_the_cuda(project, name):
    versions = [SOURCE.replace("last = 1", f"last = {number}") for number in (1, 2, 3, 2)]
    for text in versions:
        (project / "src/a.cu").write_text(text)
        api.convert(project / name, in_place=True)
        assert "hipFree" in (project / "src/a.cu").read_text()
    backups = {path.name: path.read_text() for path in project.glob("src/a.cu*.prehip")}
    names = ["a.cu.prehip", "a.cu.2.prehip", "a.cu.3.prehip"]
    assert backups == dict(zip(names, versions[:3], strict=True))


def test_flags_come_from_the_database(project, port, write_tree):
    entries = [
        {
            "directory": str(project),
            "file": "src/a.cu",
            "command": "nvcc -I other -DN=1 -c src/a.cu",
        },
        {"directory": str(project), "file": "src/b.cu", "arguments": ["nvcc", "@b/flags"]},
    ]
    write_tree(
        project,
        {
            "b/compile_commands.json": json.dumps(entries),
            "b/flags": "-Iother -DN=2",
            "other/util.h": "cudaEvent_t events[N];\n",
        },
    )
    (finding,) = api.convert(project, port).findings
    assert (finding.rule, Path(finding.path).parent.name) == ("differing-defines", "other")
    ported = json.loads((port / "compile_commands.json").read_text())
    assert ported[0]["arguments"] == ["hipcc", "-Iother", "-DN=1", "-c", "src/a.cu"]


def test_a_broken_database_is_named(project, cli):
    (project / "compile_commands.json").write_text('[{"file": "a.cu"}]')
    result = cli("check", project)
    assert result.returncode == 2
    assert "compile_commands.json has an entry with no 'directory'" in result.stderr


def test_report(project, cli, tmp_path, write_tree):
    text = "// <script>\nvoid f(cublasHandle_t h, int cudaMine) { cublasDestroy(h); }\n"
    write_tree(project, {"<b>.cu": f"#include <cublas_v2.h>\n{text}"})
    use = api.report(project).api_use()
    assert use["cuBLAS"]["cublasDestroy"] == 1
    assert "cudaMine" not in use["runtime"]
    result = cli("report", project, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "API use by library" in result.stdout
    assert "hipblasDestroy" in page
    assert "<script>" not in page
    assert "<b>" not in page
