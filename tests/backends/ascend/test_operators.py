"""PyTorch operators."""

import runpy
from pathlib import Path

import pytest

from workbench import api

KERNELS = Path(__file__).parent / "cases/operators.cu"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    for kernel in ("is_finite_kernel", "row_statistics", "total", "linear"):
        api.operator(KERNELS, folder, kernel=kernel)
    api.operator(KERNELS, folder, kernel="bias_tanh", gradient="bias_tanh_gradient")
    return folder


def test_layout(cli, tmp_path):
    result = cli("operator", KERNELS, "-o", tmp_path, "--kernel", "bias_tanh", "--name", "fused")
    assert result.stdout == "ascend_ops::fused(Tensor x, Tensor bias, float scale) -> Tensor\n"
    names = "CMakeLists.txt setup.py cmake/func.cmake csrc/extension.cpp ascend_ops/__init__.py"
    names += " csrc/fused/dav-2201/CMakeLists.txt tests/fused/test_fused.py"
    assert all((tmp_path / name).is_file() for name in names.split())
    source = (tmp_path / "csrc/fused/dav-2201/fused.asc").read_text()
    assert "EXTENSION_MODULE_NAME, Meta" in source
    assert "EXTENSION_MODULE_NAME, PrivateUse1" in source


@pytest.mark.parametrize(
    ("source", "options", "schema"),
    [
        ("notebooks/matmul.cu", {}, "matmul(Tensor a, Tensor b) -> Tensor"),
        (
            "tests/backends/ascend/cases/gemm.cu",
            {"kernel": "multiply"},
            "multiply(Tensor left, Tensor right) -> Tensor",
        ),
    ],
)
def test_a_product_takes_two_matrices(tmp_path, source, options, schema):
    assert api.operator(Path(__file__).parents[3] / source, tmp_path, **options).schemas == (
        schema,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name one of the kernels"),
        ({"kernel": "totl"}, "did you mean 'total'"),
        ({"kernel": "total", "name": "a b"}, "cannot name an operator"),
        ({"kernel": "bias_tanh", "gradient": "total"}, "one gradient for each"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, options, message):
    with pytest.raises(api.WorkbenchError, match=message):
        api.operator(KERNELS, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_operators_on_the_model(project):
    """One test, since each process that runs it must build and load the operators."""
    torch = pytest.importorskip("torch", reason="PyTorch is an optional extra")
    ops = api.load_operators(project)
    torch.manual_seed(0)
    for dtype in (torch.float16, torch.bfloat16, torch.float32):
        check_is_finite(torch, ops, dtype)
    with pytest.raises(RuntimeError, match="no double"):
        ops.is_finite(torch.ones(3, dtype=torch.float64))
    with pytest.raises(RuntimeError, match=r"bias must have shape \[3\]"):
        ops.bias_tanh(torch.ones(2, 3), torch.ones(2), 1.0)
    assert ops.row_statistics(torch.empty(4, 5, device="meta"))[1].shape == (4,)
    assert ops.total(torch.empty(0)) == 0
    check_gradient(torch, ops)
    with pytest.raises(RuntimeError, match=r"weight must have shape \[4, 3\]"):
        ops.linear(torch.ones(2, 3), torch.ones(4, 5), torch.ones(4), 0.5)
    for test in project.glob("tests/*/test_*.py"):
        matches_the_cpu = runpy.run_path(str(test))["test_matches_the_cpu"]
        if test.stem == "test_linear":
            matches_the_cpu("cpu", (65, 257, 40), torch.float16)
            matches_the_cpu("cpu", (1, 3, 1000), torch.float32)
            continue
        matches_the_cpu("cpu", (3, 257), torch.float16)
        matches_the_cpu("cpu", (100_003,), torch.float32)
    assert api.load_operators(project) is ops


def check_is_finite(torch, ops, dtype):
    x = torch.randn(40, 10_000).to(dtype)
    for value in (torch.inf, -torch.inf, torch.nan, torch.finfo(dtype).max):
        x[torch.rand(x.shape) < 0.05] = value
    for tensor in (x, x.t(), x[::3, 5::7], x[:0], x[0, 0]):
        assert torch.equal(ops.is_finite(tensor), torch.isfinite(tensor))


def check_gradient(torch, ops):
    inputs = torch.randn(5, 300, requires_grad=True), torch.randn(300, requires_grad=True)
    ours = torch.autograd.grad(ops.bias_tanh(*inputs, 0.5).square().sum(), inputs)
    theirs = torch.autograd.grad(torch.tanh(0.5 * inputs[0] + inputs[1]).square().sum(), inputs)
    torch.testing.assert_close(ours, theirs)
