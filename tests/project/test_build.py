import json
import os
import random
import signal
import subprocess
import sys

import pytest

from workbench import api

HIP = "#include <hip/hip_runtime.h>\n"
FILES = {
    "inc/device_only.h": "const int STEP = 101;\n",
    "inc/shared.h": "const int START = 102;\nvoid launch(int *);\nint offset();\n",
    "kernel.hip": f"""{HIP}#include "shared.h"
#ifdef __HIP_DEVICE_COMPILE__
#include "device_only.h"
#else
const int STEP = 0;
#endif
__device__ int twice(int);
__global__ void fill(int *out) {{ *out = twice(START) + STEP + 103; }}
void launch(int *out) {{ fill<<<1, 1 + 0 * 104>>>(out); }}
""",
    "twice.hip": f"{HIP}__device__ int twice(int x) {{ return 2 * x + 105; }}\n",
    "alone.hip": f"{HIP}__global__ void alone(int *out) {{ *out = 106; }}\n",
    "offset.cu": "int offset() { return 107; }\n",
    "main.cpp": f"""{HIP}#include <stdio.h>
#include "shared.h"
int main() {{
  int *out, value;
  (void)hipMalloc((void **)&out, 4);
  launch(out);
  (void)hipMemcpy(&value, out, 4, hipMemcpyDeviceToHost);
  printf("%d\\n", value + offset());
}}
""",
}


@pytest.fixture
def project(tmp_path, write_tree):
    return write_tree(tmp_path / 'it\'s a "$project"', FILES)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def steps(build):
    return {(step.file, step.step) for step in build.rebuilt}


def kernels(path):
    return {k.name.partition("(")[0] for c in api.inspect(path).code_objects for k in c.kernels}


def test_only_what_an_edit_reaches_is_rebuilt(project, tmp_path):
    output = tmp_path / "out $1/app"
    assert ("offset.cu", "C++ compile") in steps(api.build(project, output))
    assert kernels(output) == {"fill", "alone"}
    database = json.loads((tmp_path / "out $1/app.build/compile_commands.json").read_text())
    relocatable = {entry["file"] for entry in database if "-fgpu-rdc" in entry["arguments"]}
    assert relocatable == {str(project / "kernel.hip"), str(project / "twice.hip")}
    assert not api.build(project, output).rebuilt

    edit(project / "kernel.hip", "1 + 0 * 104", "2")
    host_only = steps(api.build(project, output))
    assert {step for _, step in host_only} == {"host pass", "gfx942 device pass", "link"}

    edit(project / "inc/device_only.h", "101", "201")
    build = api.build(project, output)
    assert ("kernel.hip", "gfx942 code generation") in steps(build)
    assert not [step for step in build.rebuilt if step.file in ("alone.hip", "main.cpp")]
    assert "changed" in build.rebuilt[0].reason


def kill_a_build(project, output):
    command = [sys.executable, "-m", "workbench.cli", "build", project, "-o", output]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as build:
        build.stderr.readline()
        build.send_signal(signal.SIGKILL)


def test_incremental_and_resumed_builds_equal_a_clean_one(project, tmp_path):
    """The whole program is compared, so its results are the same too."""
    generator = random.Random(5)
    places = {n: name for name, text in FILES.items() for n in range(101, 108) if str(n) in text}
    values = dict(zip(places, places, strict=True))
    incremental = tmp_path / "incremental/app"
    api.build(project, incremental)
    before = incremental.read_bytes()
    order = generator.sample(range(102, 108), 6)
    for round_number in range(2):
        for count, place in enumerate([101, *order[round_number::2]]):
            path, new = project / places[place], generator.randrange(1000, 10000)
            status = path.stat()
            edit(path, str(values[place]), str(new))
            values[place] = new
            if generator.random() < 0.5:  # As when a backup is moved into place.
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            if count in (0, 3):  # After one edit, and after several.
                api.build(project, incremental)
        # The device call stops crossing files, and then crosses again.
        calls = ["twice(START)", "(START * 2)"]
        edit(project / "kernel.hip", calls[round_number], calls[1 - round_number])
        api.build(project, incremental)
        clean = tmp_path / f"clean{round_number}/app"
        if round_number:
            kill_a_build(project, clean)
        api.build(project, clean)
        assert incremental.read_bytes() == clean.read_bytes() != before
        before = clean.read_bytes()


@pytest.mark.parametrize("name", ["libk.a", "libk.so", "k.bc"])
def test_libraries_and_bitcode(project, tmp_path, name):
    api.build(project, tmp_path / name)
    assert kernels(tmp_path / name) == {"fill", "alone"}
    if name != "k.bc":
        inputs = [project / "main.cpp", tmp_path / name]
        api.compile(inputs, tmp_path / "app", include_dirs=[project / "inc"])
        assert not [f for f in api.inspect(tmp_path / "app").findings if f.severity == "error"]


def test_lto_with_several_targets(project, tmp_path):
    api.build(project, tmp_path / "app", lto=True, arch=["gfx942", "gfx1100"])
    found = api.inspect(tmp_path / "app")
    assert {(c.arch, len(c.kernels)) for c in found.code_objects} == {("gfx942", 2), ("gfx1100", 2)}


def test_files_may_each_have_a_device_variable_of_one_name(tmp_path, write_tree):
    text = HIP + "__constant__ int table[2];\n__global__ void NAME(int *p) { *p = table[*p]; }\n"
    files = {f"{name}.hip": text.replace("NAME", name) for name in "ab"}
    project = write_tree(tmp_path / "p", files | {"main.cu": "int main() { return min(1, 0); }"})
    api.build(project, tmp_path / "app")
    assert kernels(tmp_path / "app") == {"a", "b"}


def test_several_programs_of_a_cuda_project(example, write_tree, tmp_path):
    project = write_tree(example("makefile"), {"tools/other.cpp": "int main() { return N; }\n"})
    edit(project / "Makefile", "-Iinc", "-Iinc -DN=3")
    api.build(project, tmp_path / "bin")
    assert kernels(tmp_path / "bin/histogram") == {"count_kernel"}
    assert kernels(tmp_path / "bin/other") == set()


def test_errors_are_on_the_users_lines_and_explained(project, cli, tmp_path):
    (project / "twice.hip").unlink()
    result = cli("build", project, "-o", tmp_path / "app")
    assert result.returncode == 1
    assert "twice(int)" in result.stderr
    assert "note undefined-device-symbol" in result.stderr
    edit(project / "alone.hip", "106", "unknown")
    assert f"{project}/alone.hip:2:" in cli("build", project, "-o", tmp_path / "app").stderr
    assert cli("build", project, "-o", project / "main.cpp").returncode == 2
