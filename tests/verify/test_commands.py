"""`workbench run` and `workbench verify`, as users call them."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases/port"
QUIET = """\
#include <cuda_runtime.h>
__global__ void reverse(int *out) { out[threadIdx.x] = 63 - threadIdx.x; }
int main() {
  int host[64], *out;
  cudaMalloc(&out, sizeof host);
  reverse<<<1, 64>>>(out);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
}
"""


@pytest.fixture
def run(cli, scenarios):
    return lambda name, *options: cli(
        "run", scenarios, "--arch", "sm_80", "--runner", "sim", *options, "--", name
    )


@pytest.fixture
def verify(cli):
    def call(*arguments):
        result = cli("verify", "--json", "--runner", "sim", *arguments)
        report = json.loads(result.stdout)
        assert report["version"] == 1
        return result.returncode, report

    return call


def test_run_passes_on_input_output_arguments_and_status(scenarios):
    command = [sys.executable, "-m", "workbench.cli", "run", scenarios, "--arch", "sm_80"]
    command += ["--runner", "sim", "--", "echo", "--arch $x"]
    result = subprocess.run(command, input=b"\xff\x00\r\nno end", capture_output=True)
    assert (result.returncode, result.stdout) == (5, b"\xff\x00\r\nno end")
    assert result.stderr == b"--arch $x\n"


@pytest.mark.parametrize(
    ("name", "options", "status", "message"),
    [
        ("crash", (), 134, "the program crashed"),
        ("endless", ("--timeout", "0.5"), 1, "time limit"),
        ("flood", (), 1, "output limit"),
    ],
)
def test_run_explains_an_abnormal_end(run, name, options, status, message):
    result = run(name, *options)
    assert result.returncode == status
    assert message in result.stderr and message not in result.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_folder_outlives_a_run_that_is_ended(scenarios, tmp_path, ending):
    command = [sys.executable, "-m", "workbench.cli", "run", scenarios, "--arch", "sm_80"]
    command += ["--runner", "sim", "--", "waits"]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as child:
        assert child.stdout.readline() == b"started\n"
        assert list(tmp_path.glob("workbench-run-*"))
        child.send_signal(ending)
        child.send_signal(ending)  # As `timeout` and impatient users do.
    deadline = time.monotonic() + 60
    while list(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["run", "verify"])
def test_bad_input_gets_a_message_and_status_2(cli, tmp_path, scenarios, command):
    (tmp_path / "binary.cu").write_bytes(b"\x7fELF\0\0\0\1")
    for arguments, message in [
        ([tmp_path / "missing.cu"], "cannot read"),
        ([tmp_path / "binary.cu"], "binary file"),
        ([scenarios, "--arch", "gfx941"], "did you mean 'gfx942'"),
        ([scenarios, "--timeout", "0"], "above 0"),
    ]:
        result = cli(command, *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr


def test_verify_checks_its_rules_and_its_port_first(cli, scenarios):
    result = cli("verify", scenarios, "--port", scenarios, "--disable", "logical-warp")
    assert result.returncode == 2 and "did you mean 'logical-warps'" in result.stderr
    result = cli("verify", scenarios, "--port", "missing.hip")
    assert result.returncode == 2 and "cannot read missing.hip" in result.stderr


def test_run_does_not_convert(cli, tmp_path):
    (source := tmp_path / "quiet.cu").write_text(QUIET)
    result = cli("run", source, "--runner", "sim")
    assert result.returncode == 1
    assert "quiet.cu:1:10: error" in result.stderr and "--arch sm_80" in result.stderr


def test_a_planted_index_in_a_given_port_is_found(cli, tmp_path):
    (source := tmp_path / "my quiet.cu").write_text(QUIET)
    port = QUIET.replace("cuda_runtime", "hip/hip_runtime").replace("cuda", "hip")
    (tmp_path / "port.hip").write_text(port.replace("out[threadIdx.x]", "out[threadIdx.x ^ 1]"))
    result = cli("verify", source, "--port", tmp_path / "port.hip", "--runner", "sim")
    assert result.returncode == 1
    for text in ("gfx942: mismatch", "out[0]", "original: 63", "kernel reverse"):
        assert text in result.stdout
    assert "compiled for gfx942; it ran on the simulator" in result.stdout


def test_each_target_gets_its_own_verdict(verify):
    source = CASES / "shuffle_sum_mixed_widths.cu"
    status, report = verify(source, "--arch", "gfx942", "--arch", "gfx1100")
    verdicts = [(one["arch"], one["runner"], one["verdict"]) for one in report["targets"]]
    assert (status, verdicts) == (0, [("gfx942", "sim", "match"), ("gfx1100", "sim", "match")])


def test_errors_in_the_port_point_at_the_users_cuda(verify, tmp_path):
    header = "#pragma once\n#ifdef __HIP__\n  cudaError_t broken = no_such_name;\n#endif\n"
    (tmp_path / "local.cuh").write_text(header)
    (source := tmp_path / "main.cu").write_text(f'#include "local.cuh"\n{QUIET}')
    status, report = verify(source)
    (error,) = (found for found in report["findings"] if found["rule"] == "compile")
    assert (status, report["targets"][0]["verdict"]) == (1, "compile-error")
    assert (error["path"], error["line"], error["column"]) == (str(tmp_path / "local.cuh"), 3, 24)
    assert not report["targets"][0]["compiled"]


def test_an_error_in_the_original_is_reported_once(verify, tmp_path):
    (source := tmp_path / "broken.cu").write_text("int main() { return missing; }\n")
    status, report = verify(source, "--arch", "gfx942,gfx1100")
    assert status == 1
    assert [found["line"] for found in report["findings"] if found["rule"] == "compile"] == [1]
    assert all("the original does not compile" in one["reason"] for one in report["targets"])


def test_a_program_of_several_files(verify, tmp_path):
    (tmp_path / "work.h").write_text("int work();\n")
    (tmp_path / "work.cu").write_text(
        QUIET.replace("main", "work").replace("Host);", "Host);\nreturn 0;")
    )
    (tmp_path / "main.cpp").write_text('#include "work.h"\nint main() { return work(); }\n')
    status, report = verify(tmp_path / "main.cpp", tmp_path / "work.cu")
    assert (status, report["targets"][0]["compared"]["elements"]) == (0, 64)
