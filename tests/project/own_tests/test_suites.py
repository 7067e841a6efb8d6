"""`verify --tests`, on projects that are built by their own CMake files and Makefiles."""

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from workbench import api
from workbench.cli import main
from workbench.project.testing.junit import junit_xml

SUITE = Path(__file__).parent / "suite"
CASE = Path(__file__).parents[2] / "cases/cmake_project"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def outcomes(report):
    return {test.name: test.outcomes[0] for test in report.tests}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def suite():
    before = contents(SUITE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUITE_PYTHON", sys.executable)
        report = api.verify_project(SUITE, tests=True)
    assert contents(SUITE) == before
    return report


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("libraries", "match", ""),
        ("seeds", "match", ""),
        ("python", "match", ""),
        ("script", "match", ""),
        ("reads", "match", ""),
        ("host-only", "passed", "no kernel's result"),
        ("must-fail", "passed", ""),
        ("skips", "skipped", ""),
        ("fails", "inconclusive", "fails with the original too"),
        ("overruns", "inconclusive", "both programs have a fault"),
    ],
)
def test_each_kind_of_test_gets_its_status(suite, name, status, reason):
    outcome = outcomes(suite)[name]
    assert (outcome.status, reason in outcome.reason) == (status, True), outcome.reason
    assert f"gfx942: {status}: {name}: " in str(suite)


def test_a_test_that_hangs_is_stopped_and_named(tmp_path):
    text = "project(a NONE)\nenable_testing()\nadd_test(NAME hangs COMMAND sleep 100)\n"
    write(tmp_path, {"CMakeLists.txt": f"{text}add_test(NAME later COMMAND true)\n"})
    found = outcomes(api.verify_project(tmp_path, tests=True, timeout=2))
    assert (found["hangs"].status, found["later"].status) == ("inconclusive", "passed")
    assert "stopped at the time limit" in found["hangs"].reason


def test_every_library_and_every_process_is_compared(suite):
    found = outcomes(suite)
    assert found["libraries"].verdict.compared.elements >= 4
    assert found["libraries"].verdict.compared.launches == 4
    assert found["python"].verdict.compared.launches == 4
    assert [line for line, _ in found["script"].processes] == ["cases reads", "cases writes"]
    assert found["writes"].verdict.compared.files == 1


def test_a_fault_is_on_the_users_line(suite):
    errors = [found for found in suite.findings if found.severity == "error"]
    assert [(Path(one.path), one.line, one.rule) for one in errors] == [
        (SUITE / "cases.cu", 11, "out-of-bounds")
    ]


def test_kernels_that_no_test_ran_are_named(suite):
    coverage = suite.targets[0].coverage
    assert (set(coverage.kernels_run), coverage.kernels_not_run) == (
        {"count", "scale"},
        ("untested",),
    )


def test_junit_has_a_case_for_each_test(suite):
    (gfx942,) = ElementTree.fromstring(junit_xml(suite))
    kinds = {case.get("name"): [child.tag for child in case] for case in gfx942}
    assert (kinds["python"], kinds["skips"], kinds["overruns"]) == ([], ["skipped"], ["error"])
    assert gfx942.get("tests") == str(len(suite.tests))


def test_the_build_tells_of_generated_headers_only_when_asked(suite, monkeypatch):
    monkeypatch.setenv("SUITE_PYTHON", sys.executable)
    assert not [found for found in suite.findings if "factor.h" in found.message]
    assert [found for found in api.convert(SUITE).findings if "factor.h" in found.message]
    conversion = api.convert(SUITE, configure=True)
    assert not [found for found in conversion.findings if "factor.h" in found.message]
    assert not [file for file in conversion.files if "factor.h" in file.name]


def test_a_saved_port_is_rerun_when_it_changes(tmp_path, capsys):
    project, port = Path(shutil.copytree(CASE, tmp_path / "app")), tmp_path / "port"
    api.convert(project, port)

    def verify():
        status = main(["verify", str(project), "--tests", "--port", str(port), "--json"])
        return status, json.loads(capsys.readouterr().out)

    status, report = verify()
    assert (status, [test["rerun"] for test in report["tests"]]) == (0, [True, True]), report
    status, report = verify()
    assert (status, [test["rerun"] for test in report["tests"]]) == (0, [False, False])

    weight = port / "src/weight.cu"
    weight.write_text(weight.read_text().replace("return i", "return (i == 700) + i"))
    status, report = verify()
    statuses = {test["name"]: test["targets"][0]["status"] for test in report["tests"]}
    assert (status, statuses) == (1, {"short": "match", "long": "mismatch"})
    assert report["targets"][0]["differences"][0]["place"].startswith("total")

    weight.write_text("\n__device__ int weight(int i) { return j; }\n")
    status, report = verify()
    assert (status, report["targets"][0]["verdict"]) == (1, "compile-error")
    assert [(one["path"], one["line"]) for one in report["findings"]] == [(str(weight), 2)]
    assert {test["targets"][0]["status"] for test in report["tests"]} == {"compile-error"}


def test_a_makefile_runs_its_own_goal(example):
    project = example("makefile")
    makefile = project / "Makefile"
    makefile.write_text(
        f"{makefile.read_text()}\ncheck: histogram\n\t./histogram 8\n\t./histogram 9\n"
    )
    report = api.verify_project(project, tests=True)
    assert report.ok, str(report)
    processes = outcomes(report)["make check"].processes
    assert [line for line, _ in processes] == ["histogram 8", "histogram 9"]
    given = api.verify_project(
        project, tests=True, command="./histogram 8 && false", launcher="env LAUNCHED=1"
    )
    assert "fails with the original too" in given.targets[0].reason
    assert outcomes(given)["./histogram 8 && false"].processes[0][1].verdict == "match"


def test_a_makefile_that_forgets_a_header_still_builds_the_edited_one(tmp_path):
    makefile = "test: a\n\t./a\na: a.c\n\tcc a.c -o a\n"
    write(tmp_path, {"Makefile": makefile, "a.c": '#include "a.h"\nint main() { return END; }\n'})
    for value, status in (("0", "passed"), ("1", "inconclusive")):
        report = api.verify_project(write(tmp_path, {"a.h": f"#define END {value}\n"}), tests=True)
        assert outcomes(report)["make test"].status == status


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.cu": ""}, "has no CMakeLists.txt, Makefile or setup.py"),
        (
            {"CMakeLists.txt": "project(a NONE)\nfind_package(Absent REQUIRED)\n"},
            r'(?s)does not configure: \S*CMakeLists.txt:2: .*"Absent".*The log is in \S+build.log$',
        ),
        (
            {
                "CMakeLists.txt": "project(a NONE)\nadd_subdirectory(b)\n",
                ".gitmodules": "path = b",
            },
            r"not an existing directory.\nNothing is in b; run `git submodule",
        ),
        ({"CMakeLists.txt": "project(a NONE)\n"}, r"(?s)has no tests.*log is in \S+build.log$"),
        (
            {"Makefile": "test: a\n\t./a\na: a.c\n\tcc a.c -o a\n", "a.c": "#include <absent.h>\n"},
            r"does not build: \S*a.c:1: absent.h: No such file",
        ),
    ],
)
def test_a_project_that_cannot_be_tested_gets_one_message(tmp_path, files, message):
    with pytest.raises(api.WorkbenchError, match=message):
        api.verify_project(write(tmp_path, files), tests=True)


def test_junit_says_so_when_nothing_could_be_tested(tmp_path, cli):
    project = write(tmp_path, {"CMakeLists.txt": "project(a NONE)\n", "old.xml": "<passed/>"})
    assert cli("verify", project, "--tests", "--junit", project / "old.xml").returncode == 2
    assert "has no tests" in ElementTree.parse(project / "old.xml").find(".//error").get("message")


def test_an_example_that_lacks_a_library_does_not_stop_the_tests(tmp_path):
    text = """project(a C)
add_executable(example a.c)
target_link_libraries(example /usr/lib/libabsent.so)
add_executable(check a.c)
enable_testing()
add_test(NAME check COMMAND check)
"""
    write(tmp_path, {"CMakeLists.txt": text, "a.c": "int main() {}\n"})
    assert outcomes(api.verify_project(tmp_path, tests=True))["check"].status == "passed"


def test_an_error_counts_though_the_build_goes_on(tmp_path, write_tree):
    files = {"test_a.c": "int main() {}\n", "test_b.c": "int main() {}\n"}
    write_tree(tmp_path / "app", files)
    broken = {"test_a.c": '#include "cuda_compat/a.h"\n', "cuda_compat/a.h": "#error lacking\n"}
    write_tree(tmp_path / "port", files | broken)
    build = "cc test_a.c -o test_a; cc test_b.c -o test_b"
    report = api.verify_project(tmp_path / "app", tests=True, build=build, port=tmp_path / "port")
    found = {name: one.status for name, one in outcomes(report).items()}
    assert found == {"test_a": "compile-error", "test_b": "passed"}
    assert [Path(one.path).name for one in report.findings if "lacking" in one.message] == [
        "test_a.c"
    ]


def test_a_program_with_cases_is_a_test_under_any_name(tmp_path):
    source = """#include <stdio.h>
#include <string.h>
int main(int n, char** words) { if (!strcmp(words[1], "--list-test-names-only")) puts("adds"); }
"""
    write(tmp_path, {"Makefile": "all: checks\n", "checks.c": source})
    assert list(outcomes(api.verify_project(tmp_path, tests=True))) == ["checks: adds"]


def test_pytest_gives_a_line_for_each_test(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = (
        "import pytest\ndef test_a(): pass\ndef test_b(): assert 0\ndef test_c(): pytest.skip()\n"
    )
    write(tmp_path, {"Makefile": "all:\n", "test_x.py": tests, "test_y.py": "import absent\n"})
    found = outcomes(api.verify_project(tmp_path, tests=True))
    assert "assert 0" in Path(found["test_x.py::test_b"].reason.split()[-1]).read_text()
    assert {name: one.status for name, one in found.items()} == {
        "test_x.py::test_a": "passed",
        "test_x.py::test_b": "inconclusive",
        "test_x.py::test_c": "skipped",
        "test_y.py": "inconclusive",
    }


def test_a_goal_that_only_builds_has_its_programs_run(tmp_path):
    usage = '#include <stdio.h>\nint main() { return puts("Usage: test_b SIZE"); }\n'
    files = {"test_a.c": "int main() {}\n", "test_b.c": usage}
    write(tmp_path, {"Makefile": "help:\ntests: test_a test_b\n", **files})
    found = outcomes(api.verify_project(tmp_path, tests=True))
    assert {name: one.status for name, one in found.items()} == {
        "test_a": "passed",
        "test_b": "skipped",
    }


def test_make_goals_with_other_names_are_tests_too(tmp_path):
    makefile = (
        "help:\ntest-all: test-a\ntest-a:\n\ttrue\nrun_test: b\n\t./b\n"
        "test_data test-clean:\n\tfalse\ntest_c: test_c.c\n"
    )
    write(tmp_path, {"Makefile": makefile, "b.c": "int main() {}\n", "test_c.c": "int main() {}\n"})
    found = outcomes(api.verify_project(tmp_path, tests=True))
    assert {name: one.status for name, one in found.items()} == {
        "make run_test": "passed",
        "make test-all": "passed",
        "test_c": "passed",
    }


def test_cmake_is_told_to_build_the_tests_and_the_cuda(tmp_path):
    text = """project(a NONE)
option(A_USE_CUDA "" OFF)
option(USE_SYSTEM_GTEST "" OFF)
set(A_UNIT_TESTS OFF CACHE BOOL "")
if(NOT A_BUILD_TEST)
  set(A_BUILD_TEST OFF)
endif()
if(WITH_TESTS)
  enable_testing()
  add_test(NAME ${A_USE_CUDA}-${A_UNIT_TESTS}-${A_BUILD_TEST}-${USE_SYSTEM_GTEST} COMMAND true)
endif()
"""
    report = api.verify_project(write(tmp_path, {"CMakeLists.txt": text}), tests=True)
    assert list(outcomes(report)) == ["ON-ON-ON-OFF"]


def test_an_installed_package_stands_in_for_a_failed_download(tmp_path, write_tree, monkeypatch):
    text = f"""cmake_minimum_required(VERSION 3.24)
project(a NONE)
include(FetchContent)
FetchContent_Declare(googletest URL file://{tmp_path}/absent.zip)
FetchContent_MakeAvailable(googletest)
enable_testing()
if(TARGET gtest_main AND TARGET GTest::gtest_main)
  add_test(NAME found COMMAND true)
endif()
"""
    package = "add_library(GTest::gtest_main INTERFACE IMPORTED)\n"
    write_tree(tmp_path, {"app/CMakeLists.txt": text, "own/GTestConfig.cmake": package})
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(tmp_path / "own"))
    report = api.verify_project(tmp_path / "app", tests=True)
    assert outcomes(report)["found"].status == "passed"
    assert "own version of googletest" in str(report)
    build = "cmake -B build && cmake --build build"
    report = api.verify_project(tmp_path / "app", tests=True, build=build)
    assert outcomes(report)["found"].status == "passed"
    write(tmp_path / "app", {"CMakeLists.txt": text.replace("googletest", "rare")})
    with pytest.raises(api.WorkbenchError, match="rare cannot be downloaded, and the package"):
        api.verify_project(tmp_path / "app", tests=True)


def test_a_test_framework_from_before_glibc_2_34_builds(tmp_path):
    source = "#define _GNU_SOURCE\n#include <signal.h>\nchar stack[MINSIGSTKSZ];\nint main() {}\n"
    write(tmp_path, {"Makefile": "tests: test_a\n", "test_a.c": source})
    assert outcomes(api.verify_project(tmp_path, tests=True))["test_a"].status == "passed"


def test_a_port_whose_build_drops_a_test_does_not_match(tmp_path):
    start = "project(a NONE)\nenable_testing()\nadd_test(NAME kept COMMAND true)\n"
    for name, more in (("app", "add_test(NAME lost COMMAND true)\n"), ("port", "")):
        (tmp_path / name).mkdir()
        write(tmp_path / name, {"CMakeLists.txt": start + more})
    found = outcomes(api.verify_project(tmp_path / "app", tests=True, port=tmp_path / "port"))
    assert (found["kept"].status, found["lost"].status) == ("passed", "mismatch")


def test_make_tells_of_flags_under_conditions_and_of_its_headers(tmp_path):
    makefile = (
        "ifneq ($(shell echo yes),)\nFLAGS = -DWIDE -Imade\nendif\n"
        "a: a.cu made/size.h\n\tnvcc $(FLAGS) a.cu -o a\n"
        "made/size.h:\n\tmkdir -p made && echo 'const int size = 4;' > $@\n"
    )
    source = '#include "size.h"\n#ifndef WIDE\n#error\n#endif\n__device__ int k = size;\n'
    write(tmp_path, {"Makefile": makefile, "a.cu": source})
    assert [one for one in api.convert(tmp_path).findings if "size.h" in one.message]
    assert not api.convert(tmp_path, configure=True).findings
    assert sorted(path.name for path in tmp_path.iterdir()) == ["Makefile", "a.cu"]


def test_tests_that_run_no_kernel_are_no_match(tmp_path):
    report = api.verify_project(write(tmp_path, {"Makefile": "test:\n\ttrue\n"}), tests=True)
    assert [target.verdict for target in report.targets] == ["inconclusive"]
    assert ElementTree.fromstring(junit_xml(report))[0].get("errors") == "1"


def test_a_build_file_below_the_root_is_found(tmp_path):
    for folder in ("examples", "tests", "third_party/test"):
        (tmp_path / folder).mkdir(parents=True)
        write(tmp_path / folder, {"Makefile": f"check:\n\ttest -f {folder}.txt\n"})
    write(tmp_path / "tests", {"tests.txt": ""})
    assert outcomes(api.verify_project(tmp_path, tests=True))["make check"].status == "passed"
    (tmp_path / "tests").rename(tmp_path / "demo")
    with pytest.raises(api.WorkbenchError, match="several below it: demo and examples"):
        api.verify_project(tmp_path, tests=True)


def test_each_case_of_a_test_framework_gets_a_line(tmp_path):
    program = r"""
#include <stdio.h>
#include <string.h>
int main(int count, char** words) {
  if (!strcmp(words[1], LIST)) return printf("%s", CASES), 0;
  return strcmp(words[1], GOOD) != 0;
}
"""
    kinds = {
        "google": (
            "--gtest_list_tests",
            r"Sum/0.  # T\n  Ok  # 1\n  Bad\n",
            "--gtest_filter=Sum/0.Ok",
        ),
        "catch": ("--list-test-names-only", r"a, [b]\nc\n", r"a\\, \\[b\\]"),
        "doctest": (
            "--dt-list-test-cases",
            rf"[doctest]\n{'=' * 79}\na, b\nc\n{'=' * 79}\n[doctest] 2\n",
            r"--test-case=a\\, b",
        ),
    }
    for name, texts in kinds.items():
        macros = '#define LIST "{}"\n#define CASES "{}"\n#define GOOD "{}"'.format(*texts)
        write(tmp_path, {f"test_{name}.c": macros + program})
    write(tmp_path, {"Makefile": "all: test_google test_catch test_doctest\n"})
    found = outcomes(api.verify_project(tmp_path, tests=True))
    assert {name: one.status for name, one in found.items()} == {
        "test_catch: a, [b]": "passed",
        "test_catch: c": "inconclusive",
        "test_doctest: a, b": "passed",
        "test_doctest: c": "inconclusive",
        "test_google: Sum/0.Ok": "passed",
        "test_google: Sum/0.Bad": "inconclusive",
    }


def test_older_code_runs_in_lockstep_when_its_races_are_accepted(tmp_path):
    """The project has no build file, and sizes its launch with the occupancy calculator."""
    source = """
#include <cuda_occupancy.h>
__managed__ int total;
__global__ void add() {
  __shared__ int sums[128];
  if (blockIdx.x > 0 || threadIdx.x >= 128) return;
  sums[threadIdx.x] = threadIdx.x;
  for (int half = 64; half > 0; half /= 2)
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  if (threadIdx.x == 0) total = sums[0];
}
int main() {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cudaGetDeviceProperties(&properties, 0);
  cudaFuncGetAttributes(&attributes, add);
  cudaOccDeviceProp device = properties;
  cudaOccFuncAttributes kernel = attributes;
  cudaOccDeviceState state;
  cudaFuncCache preference;
  cudaDeviceGetCacheConfig(&preference);
  state.cacheConfig = cudaOccCacheConfig(preference);
  cudaOccResult fits;
  int grid, block, known;
  cudaOccMaxPotentialOccupancyBlockSize(&grid, &block, &device, &kernel, &state);
  cudaOccMaxActiveBlocksPerMultiprocessor(&fits, &device, &kernel, &state, 128, 20000);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&known, add, 128, 20000);
  add<<<grid, block>>>();
  cudaDeviceSynchronize();
  return total != 8128 || known > fits.activeBlocksPerMultiprocessor + 1 ||
         known < fits.activeBlocksPerMultiprocessor;
}
"""
    write(tmp_path, {"sum.cu": source})
    given = {"tests": True, "build": "nvcc -arch=sm_70 sum.cu -o test_sum"}
    plain = outcomes(api.verify_project(tmp_path, **given))["test_sum"]
    assert (plain.status, "--disable shared-race" in plain.reason) == ("inconclusive", True)
    report = api.verify_project(tmp_path, disable=["shared-race"], **given)
    assert report.ok, str(report)
