"""`verify DIR --port DIR`. One project and one port serve all, so that most passes are cached."""

import json
import re
import shutil

import pytest

from workbench import api
from workbench.project.verifying.report import ProjectReport, Run
from workbench.verify.report import Coverage, Difference, Line, Report, TargetVerdict

FILES = {
    "CMakeLists.txt": (
        "project(scale CXX CUDA)\n"
        "set(FACTOR 3)\n"
        "add_executable(scale src/main.cpp src/scale.cu)\n"
        "target_include_directories(scale PRIVATE inc)\n"
        "target_compile_definitions(scale PRIVATE FACTOR=${FACTOR})\n"
    ),
    "inc/scale.h": "int scaled(int value);\n",
    "src/main.cpp": """#include <cstdio>
#include "scale.h"
int main() { printf("%d\\n", scaled(7)); }
""",
    "src/scale.cu": """#include "scale.h"
__global__ void scale(int* value) { *value *= FACTOR; }
__global__ void unused(int* value) { *value = 0; }
int scaled(int value) {
  int* on_device;
  cudaMalloc(&on_device, sizeof value);
  cudaMemcpy(on_device, &value, sizeof value, cudaMemcpyHostToDevice);
  scale<<<1, 1>>>(on_device);
  cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}
""",
}
BRANCHES = """#include <cstdio>
#ifdef USE_HIP
#include <hip/hip_runtime.h>
#define cudaMallocManaged hipMallocManaged
#define cudaDeviceSynchronize hipDeviceSynchronize
#define ANSWER HIP_ANSWER
#else
#include <cuda_runtime.h>
#define ANSWER 42
#endif
__global__ void answer(int* value) { *value = ANSWER; }
int main() {
  int* value;
  (void)cudaMallocManaged(&value, sizeof *value);
  answer<<<1, 1>>>(value);
  (void)cudaDeviceSynchronize();
  printf("%d\\n", *value);
}
"""


@pytest.fixture
def folder(tmp_path_factory):
    """The same path each time."""
    path = tmp_path_factory.getbasetemp() / "saved port"
    shutil.rmtree(path, ignore_errors=True)
    return path


@pytest.fixture
def project(folder, write_tree):
    return write_tree(folder / "app", FILES)


@pytest.fixture
def port(project, folder):
    api.convert(project, folder / "port")
    return folder / "port"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def verdicts(report):
    return {target.arch: target.verdict for target in report.targets}


def test_a_port_as_it_was_converted_matches(project, port, cli):
    result = cli("verify", project, "--port", port, "--json")
    report = json.loads(result.stdout)
    assert [(t["arch"], t["verdict"]) for t in report["targets"]] == [("gfx942", "match")]
    assert (result.returncode, report["port"]) == (0, str(port))


def test_coverage_is_that_of_all_programs_together(folder, write_tree, cli):
    other = "__global__ void far(int* p) { *p = __shfl_sync(~0u, *p, 0); }\n"
    project = write_tree(
        folder / "app",
        FILES
        | {
            "src/scale.cu": FILES["src/scale.cu"].replace("= 0;", "= __shfl_sync(~0u, 1, 0);"),
            "src/far.cu": other,
            "src/second.cpp": FILES["src/main.cpp"],
        },
    )
    page = folder / "report.html"
    (target,) = json.loads(cli("verify", project, "--json", "--html", page).stdout)["targets"]
    coverage = target["coverage"]
    assert (coverage["kernels_run"], coverage["kernels_not_run"]) == (["scale"], ["unused", "far"])
    assert target["reason"].startswith("1 of 3 kernels ran")
    assert coverage["lines_not_run"] == [{"path": str(project / "src/scale.cu"), "line": 3}]
    assert "<code>far</code> was never launched" in page.read_text()


def test_the_page_marks_and_links_the_lines_that_no_run_reached(project):
    first, second = (Line(str(project / "src/scale.cu"), line) for line in (2, 3))

    def run(coverage):
        verdict = TargetVerdict("gfx942", "sim", "match", "", ran=True, coverage=coverage)
        return Run("scale", Report((), "sm_80", "sim", 0, 0, (), (verdict,)))

    runs = run(Coverage(lines_not_run=(first, second))), run(Coverage(lines_run=(first,)))
    text = api.report(project, verification=ProjectReport(runs, str(project))).to_html()
    (anchor,) = re.findall(r'href="#([\w-]+)"[^>]*>[^<]*scale.cu:\d+<', text)
    assert re.search(f'id="{anchor}">[^<]*void unused[^<]*<mark>never ran', text)


def test_a_checker_that_found_something_in_one_run_is_not_called_idle():
    def run(*silenced):
        verdict = TargetVerdict("gfx942", "sim", "match", "", silenced=silenced)
        return Run("a", Report((), "sm_80", "sim", 0, 0, (), (verdict,)))

    rules = ("shared-race", "global-race")
    idle = [f"{rule}, by --disable, though it found nothing" for rule in rules]
    found = "shared-race at a.cu:1, by --disable"
    (target,) = ProjectReport((run(*idle), run(found)), "app").targets
    assert target.silenced == (idle[1], found)


def test_a_mismatch_needs_a_person_and_leads_to_its_kernel(project):
    wrong = Difference("data", "x[0]", "1", "2", port_writer="scale")
    verdict = TargetVerdict("gfx942", "sim", "mismatch", "it differs", differences=(wrong,))
    runs = (Run("first", Report((), "sm_80", "sim", 0, 0, (), (verdict,))),)
    text = api.report(project, verification=ProjectReport(runs, str(project))).to_html()
    needs = text.partition("What needs a person")[2].partition("<h3>")[0]
    assert "<code>first</code>" in needs and "scale.cu:" in needs and "no errors" not in needs


def test_without_a_port_the_report_says_that_none_was_checked(project, port, cli):
    edit(port / "src/scale.cu", "*= FACTOR", "+= FACTOR")
    result = cli("verify", project)
    assert result.returncode == 0
    assert "not a saved port" in result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "old", "new", "verdict"),
    [
        ("src/scale.cu", "*= FACTOR", "+= FACTOR", "mismatch"),
        ("CMakeLists.txt", "FACTOR 3", "FACTOR 4", "mismatch"),
        ("CMakeLists.txt", " src/scale.cu", "", "compile-error"),
        (
            "CMakeLists.txt",
            "set(FACTOR 3)",
            "set(FACTOR 3)\nadd_compile_options(-fwrong)",
            "compile-error",
        ),
    ],
)
def test_a_wrong_edit_is_found(project, port, name, old, new, verdict):
    edit(port / name, old, new)
    report = api.verify_project(project, port=port)
    assert (verdicts(report), report.ok) == ({"gfx942": verdict}, False)


def test_a_header_folder_that_is_given_means_the_ports_own(project, port):
    edit(port / "inc/scale.h", "int scaled", "#error edited\nint scaled")
    report = api.verify_project(project, port=port, include_dirs=[project / "inc"])
    assert {found.path for found in report.findings} == {str(port / "inc/scale.h")}


@pytest.mark.parametrize("name", ["src/scale.cu", "CMakeLists.txt"])
def test_conflict_markers_are_errors_on_their_line(project, port, name):
    text = (port / name).read_text()
    (port / name).write_text(f"{text}<<<<<<< mine\n\n=======\n\n>>>>>>> theirs\n")
    report = api.verify_project(project, port=port)
    (finding,) = report.findings
    assert (finding.path, finding.line) == (str(port / name), text.count("\n") + 1)
    assert verdicts(report) == {"gfx942": "compile-error"}


@pytest.mark.parametrize("name", ["src/scale.cu", "src/main.cpp"])
def test_a_removed_file_is_missed(project, port, name):
    (port / name).unlink()
    report = api.verify_project(project, port=port)
    assert verdicts(report) == {"gfx942": "compile-error"}
    assert f"the port has no {name.removeprefix('src/')}" in str(report)


def test_added_and_renamed_files_count_if_the_build_names_them(project, port, write_tree):
    (port / "src/scale.cu").rename(port / "src/scale.hip")
    edit(port / "src/main.cpp", "int main() {", "int seven();\nint main() {")
    edit(port / "src/main.cpp", "scaled(7)", "scaled(seven())")
    write_tree(port, {"src/seven.cpp": "int seven() { return 7; }\n", "src/old.cpp": "nonsense"})
    edit(port / "CMakeLists.txt", "src/scale.cu", "src/scale.hip src/seven.cpp")
    report = api.verify_project(project, port=port)
    assert report.ok, report
    assert [found.path for found in report.findings] == [str(port / "src/old.cpp")]


def test_a_test_command_runs_the_saved_port(project, port):
    edit(port / "src/scale.cu", "*= FACTOR", "+= FACTOR")
    report = api.verify_project(project, port=port, command="./scale | grep -x 21")
    assert "fails with the port" in report.overall[0].reason


@pytest.mark.parametrize(
    ("name", "message"), [("none", "does not exist"), ("app/inc/scale.h", "is a file")]
)
def test_the_port_must_be_a_folder(project, folder, name, message):
    with pytest.raises(api.WorkbenchError, match=message):
        api.verify_project(project, port=folder / name)


def test_a_port_in_the_place_of_the_original_is_recognised(port):
    with pytest.raises(api.WorkbenchError, match=r"is HIP already.* --port"):
        api.verify_project(port)


def test_one_source_is_run_as_hip_and_as_cuda(project, folder):
    both = {"gfx942": "match", "sm_80": "match"}
    assert verdicts(api.verify_project(project, enable=["one-source"])) == both
    port = folder / "both"
    api.convert(project, port, enable=["one-source"])
    assert verdicts(api.verify_project(project, port=port)) == both
    edit(
        port / "src/scale.cu", "  return value;", "#ifndef __HIP__\n++value;\n#endif\nreturn value;"
    )
    assert verdicts(api.verify_project(project, port=port)) == both | {"sm_80": "mismatch"}
    files = ["src/main.cpp", "src/scale.cu"]
    report = api.verify(
        [project / name for name in files],
        port=[port / name for name in files],
        include_dirs=[project / "inc"],
        defines=["FACTOR=3"],
    )
    assert verdicts(report) == both | {"sm_80": "mismatch"}


@pytest.mark.parametrize(("answer", "verdict"), [(42, "match"), (41, "mismatch")])
def test_a_project_is_verified_through_its_own_hip_branches(folder, write_tree, answer, verdict):
    makefile = (
        "ifeq ($(USE_HIP),1)\n"
        f"  COMPILE = hipcc -DUSE_HIP -DHIP_ANSWER={answer}\n"
        "else\n  COMPILE = nvcc\nendif\n"
        "answer: answer.cu\n\t$(COMPILE) -o $@ $<\n"
    )
    project = write_tree(folder / "own", {"answer.cu": BRANCHES, "Makefile": makefile})
    report = api.verify_project(project, port=project)
    assert verdicts(report) == {"gfx942": verdict}
    assert "-DUSE_HIP" in report.subject
    source, defines = project / "answer.cu", ["USE_HIP", f"HIP_ANSWER={answer}"]
    assert verdicts(api.verify(source, port=source, defines=defines)) == {"gfx942": verdict}
