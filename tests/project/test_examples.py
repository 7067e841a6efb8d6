"""Each example converts, builds with its own tools, and verifies."""

import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest

from workbench import api
from workbench.project.verifying.launcher import telling

CASES = Path(__file__).parents[1] / "cases"
EXAMPLES = Path(__file__).parent / "examples"
ARCH = ["gfx90a", "gfx942"]
CMAKE = "cmake -S . -B b && cmake --build b"
needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")


@pytest.mark.parametrize(
    ("name", "command", "program", "kernel"),
    [
        pytest.param("modern_cmake", CMAKE, "b/src/stats", "sum_kernel", marks=needs_cmake),
        pytest.param("old_cmake", CMAKE, "b/scale", "scale", marks=needs_cmake),
        ("makefile", "make", "histogram", "count_kernel"),
        ("imaging", "make", "soften", "blur_kernel"),
    ],
)
def test_builds_with_its_own_tools(example, sh, tmp_path, name, command, program, kernel):
    port = tmp_path / "the port"
    arch = ARCH if name in ("modern_cmake", "makefile") else ARCH[1:]
    assert not api.convert(example(name), port, arch=arch).findings or name == "imaging"
    sh(command, port)
    found = api.inspect(port / program, arch=arch)
    assert not found.findings
    kernels = [code.kernels[0].name.partition("(")[0] for code in found.code_objects]
    assert kernels == [kernel] * len(arch)


@needs_cmake
def test_separable_compilation_in_cmake_for_a_target_chosen_later(example, sh, tmp_path):
    api.convert(example("imaging"), tmp_path / "port")
    sh("cmake -S . -B b -DCMAKE_HIP_ARCHITECTURES=gfx1100 && cmake --build b", tmp_path / "port")
    (code,) = api.inspect(tmp_path / "port/b/soften").code_objects
    assert (code.arch, len(code.kernels)) == ("gfx1100", 1)


@needs_cmake
def test_a_static_library_with_separable_code_and_a_generated_header(sh, tmp_path):
    conversion = api.convert(CASES / "cmake_project", tmp_path / "port")
    assert {finding.severity for finding in conversion.findings} <= {"note"}
    log = sh(f"{CMAKE} -v", tmp_path / "port").stdout
    assert "-DHAVE_GPU" in log  # Only for NVIDIA's compiler in the original.
    found = api.inspect(tmp_path / "port/b/energy_test", arch="gfx942")
    assert not found.findings
    assert [kernel.name for kernel in found.code_objects[0].kernels] == ["add_weights(int*, int)"]


@needs_cmake
@pytest.mark.parametrize("kind", ["function", "macro"])
def test_cuda_that_is_found_inside_a_definition_in_another_file(write_tree, sh, tmp_path, kind):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(p CXX)\n"
        "include(cmake/deep/gpu.cmake)\ngpu_program(p src/p.cu)\n"
        "configure_file(src/made.cuh.in made.cuh)\n"
        "target_include_directories(p PRIVATE ${PROJECT_BINARY_DIR})\n"
        "find_package(Thrust REQUIRED CONFIG)\nthrust_create_target(Thrust)\nfind_package(CUB)\n"
        'set(GENCODE "-arch=sm_86")\nset(OWN "-lineinfo -DOWN")\n'
        "cuda_add_library(q EXCLUDE_FROM_ALL src/p.cu OPTIONS ${OWN})\n"
        "target_link_libraries(q Thrust CUB::CUB)\n"
        "set_target_properties(q PROPERTIES COMPILE_FLAGS ${GENCODE})\n",
        "cmake/deep/gpu.cmake": f"{kind}(gpu_program name source)\n  find_package(CUDA REQUIRED)\n"
        "  cuda_compile(objects ${source} OPTIONS -DN=1 -lineinfo)\n"
        "  add_executable(${name} ${objects})\n"
        f"  target_link_libraries(${{name}} CUDA::cublasLt)\nend{kind}()\n",
        "src/made.cuh.in": "__device__ int all(int v) { return __shfl_sync(~0u, v, 0); }\n",
        "src/p.cu": '#include "made.cuh"\n__global__ void k(int* p) { *p = all(N); }\n'
        "int main() {}\n",
    }
    api.convert(write_tree(tmp_path / "app", files), tmp_path / "port")
    sh(CMAKE, tmp_path / "port")
    assert api.inspect(tmp_path / "port/b/p").code_objects[0].kernels
    assert (
        " -gline-tables-only -DOWN" in (tmp_path / "port/b/CMakeFiles/q.dir/flags.make").read_text()
    )


@pytest.mark.parametrize("name", ["modern_cmake", "old_cmake", "makefile", "imaging"])
def test_verifies(cli, name):
    chosen = ARCH if name == "old_cmake" else ARCH[1:]
    result = cli("verify", EXAMPLES / name, *(f"--arch={arch}" for arch in chosen), "--json")
    targets = json.loads(result.stdout)["targets"]
    assert [(t["arch"], t["verdict"]) for t in targets] == [(arch, "match") for arch in chosen]
    assert result.returncode == 0


def test_each_program_takes_only_the_files_that_it_needs(example, write_tree):
    other = "void count_remainders(int, unsigned *) {}\nint main() { return 3; }\n"
    project = write_tree(example("makefile"), {"tools/other.cpp": other})
    report = api.verify_project(project, programs=["histogram 7"])
    assert [run.command for run in report.runs] == ["histogram 7"]
    assert report.ok
    assert not api.verify_project(project).ok
    with pytest.raises(api.WorkbenchError, match="did you mean 'histogram'"):
        api.verify_project(project, programs=["histgram"])


def test_a_test_command_runs_on_both_sides_and_leaves_the_project_alone():
    project = EXAMPLES / "makefile"
    report = api.verify_project(project, command="./histogram 8 > out && grep -qx 4 out")
    assert [run.command for run in report.runs] == ["histogram 8"]
    assert report.ok, str(report)
    assert not (project / "out").exists()


def test_a_test_command_is_stopped_only_while_it_runs_no_program(tmp_path):
    report = api.verify_project(EXAMPLES / "makefile", command="sleep 100", timeout=0.01)
    assert "stopped at the time limit" in report.targets[0].reason
    news, seen = tmp_path / "news", set()
    with telling(news, "histogram 8") as say:
        say("waiting")
        while len(seen) < 2:
            seen |= {text for text in [news.exists() and news.read_text()] if text}
            time.sleep(0.05)
    assert any(re.fullmatch(r"histogram 8 \(.* s\): waiting", text) for text in seen)


@pytest.mark.parametrize("command", ["true", "false"])
def test_a_test_command_that_shows_nothing_is_inconclusive(command):
    report = api.verify_project(EXAMPLES / "makefile", command=command)
    assert [target.verdict for target in report.targets] == ["inconclusive"]


RELOADS = "__global__ void k(float* f, int i) { f[0] = 1; ((int*)f)[i] = 0; f[2] = f[0]; }\n"
TO_IR = "-S -emit-llvm --cuda-device-only"


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", f"k.ll: k.cu\n\tnvcc {TO_IR} k.cu -o k.ll\n", "make"),
        ("build.sh", f"#!/bin/sh\nset -u\nnvcc {TO_IR} k.cu -o k.ll\n", "sh build.sh"),
        (
            "setup.py",
            f'"""Builds."""\nfrom os import system\nsystem("nvcc {TO_IR} k.cu -o k.ll")\n',
            f"{sys.executable} setup.py",
        ),
        pytest.param(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.18)\nproject(k CUDA)\nadd_library(k OBJECT k.cu)\n",
            "cmake -B b '-DCMAKE_HIP_FLAGS=-save-temps' && cmake --build b && cp b/*gfx942.s k.ll",
            marks=needs_cmake,
        ),
    ],
)
def test_a_load_stays_after_a_store_of_another_type(sh, tmp_path, write_tree, name, text, command):
    project = write_tree(tmp_path / "project", {"k.cu": RELOADS, name: text})
    findings = api.convert(project, tmp_path / "port").findings
    assert "type-punning" not in {finding.rule for finding in findings}
    sh(command, tmp_path / "port")
    assert re.search(
        "load (i32|float), ptr addrspace.1|global_load", (tmp_path / "port/k.ll").read_text()
    )


@needs_cmake
def test_the_flags_of_cxx_reach_the_link_of_a_mixed_target(sh, tmp_path, write_tree):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(k CXX CUDA)\n"
        'set(CMAKE_CXX_FLAGS "-fopenmp")\nadd_executable(k k.cu main.cpp)\n',
        "k.cu": "#include <iostream>\n__global__ void k() {}\n"
        "void launch() { std::cout << std::string(2, 'k'); k<<<1, 64>>>(); }\n",
        "main.cpp": "void launch();\nint main() {\n#pragma omp parallel\n  launch();\n}\n",
    }
    api.convert(write_tree(tmp_path / "project", files), tmp_path / "port")
    sh(CMAKE, tmp_path / "port")
    assert len(api.inspect(tmp_path / "port/b/k").code_objects[0].kernels) == 1


@needs_cmake
def test_findcudas_targets_take_the_flags_of_cxx(sh, tmp_path, write_tree):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(k CXX)\n"
        "find_package(CUDA REQUIRED)\n"
        'set(CMAKE_CXX_FLAGS "-Wall -Werror -fno-gnu-unique -march=native -D WIDTH=8")\n'
        "cuda_add_library(a a.cu)\ncuda_compile(objects b.cu)\n"
        "set(CUDA_PROPAGATE_HOST_FLAGS OFF)\ncuda_add_library(c c.cu ${objects})\n",
        "a.cu": "static_assert(WIDTH == 8);\n",
        "b.cu": "static_assert(WIDTH == 8);\n",
        "c.cu": "int WIDTH;\n",
    }
    api.convert(write_tree(tmp_path / "project", files), tmp_path / "port")
    assert sh(f"{CMAKE} -v", tmp_path / "port").stdout.count("-DWIDTH=8") == 2
