"""`verify --tests` on PyTorch extensions, and the device that they run on."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from workbench import api
from workbench.project.shell import shell_variables
from workbench.settings import Settings

HERE = Path(__file__).parent
CASE = HERE.parents[1] / "cases/torch_extension"
ONE_TEST = "pytest tests -k dtype0"

pytestmark = pytest.mark.usefixtures("pytorch")


def outcomes(report):
    return {test.name.partition("::")[2]: test.outcomes[0] for test in report.tests}


def line_of(mark, path):
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if mark in line)


def test_the_device():
    variables = os.environ | shell_variables(Settings(), torch=True)
    command = ["pytest", "-q", "--noconftest", "-pno:cacheprovider", HERE / "device.py"]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_extension_passes_its_own_tests(cli):
    before = sorted(CASE.rglob("*"))
    result = cli("verify", CASE, "--tests", "--json")
    report = json.loads(result.stdout)
    assert [test["targets"][0]["status"] for test in report["tests"]] == [*["match"] * 3, "passed"]
    assert (result.returncode, report["targets"][0]["verdict"]) == (0, "match")
    assert sorted(CASE.rglob("*")) == before


def test_a_wrong_edit_is_found_with_its_operator_and_line(tmp_path):
    api.convert(CASE, port := tmp_path / "port")
    kernel = port / "csrc/rownorm.cu"
    kernel.write_text(kernel.read_text().replace("out[i] = scale *", "out[i] = (i != 3) * scale *"))
    report = api.verify_project(CASE, tests=True, port=port, command=ONE_TEST)
    assert outcomes(report)["test_forward[dtype0]"].status == "mismatch"
    for part in ("out[3]", "operator: rownorm._C.forward", "rownorm/__init__.py:10"):
        assert part in str(report)
    assert f"csrc/rownorm.cu:{line_of('out[i] =', kernel)}" in str(report)


@pytest.fixture(scope="module")
def scenarios(pytorch):
    return api.verify_project(
        HERE / "inline", tests=True, command="pytest scenarios.py", timeout=10
    )


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("warp_helpers", "match", ""),
        ("result_that_nobody_reads", "match", ""),
        ("blas", "match", ""),
        ("overlap", "passed", ""),
        ("no_kernel_for_the_gpu", "passed", ""),
        ("two_gpus", "skipped", "needs two GPUs"),
        ("crash", "inconclusive", "crashed"),
        ("hang", "inconclusive", "time limit"),
        ("compile", "unsupported", "torch.compile"),
        ("triton", "unsupported", "Triton"),
        ("cudnn", "unsupported", "cuDNN"),
        ("processes", "unsupported", "several processes"),
        ("lacking_function", "unsupported", "at::cuda::sleep"),
    ],
)
def test_each_test_gets_its_own_status(scenarios, name, status, reason):
    outcome = outcomes(scenarios)[f"test_{name}"]
    assert (outcome.status, reason in outcome.reason) == (status, True), outcome.reason


@pytest.mark.parametrize(
    ("name", "rule", "mark"),
    [
        ("overrun", "out-of-bounds", "// fault"),
        ("empty_input", "uninitialized-read", "// fault"),
        ("wrong_stream", "stream-race", "// default stream"),
        ("device_pointer_on_host", "device-pointer-on-host", "// host"),
    ],
)
def test_a_fault_is_on_its_line_in_the_python_file(scenarios, name, rule, mark):
    test = next(one for one in scenarios.tests if one.name.endswith(name))
    source = HERE / "inline/operators.py"
    errors = {(f.rule, Path(f.path), f.line) for f in test.findings if f.severity == "error"}
    assert errors == {(rule, source, line_of(mark, source))}
    assert test.outcomes[0].status == "inconclusive"
