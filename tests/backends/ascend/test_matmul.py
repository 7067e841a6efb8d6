"""Matrix products from CUDA."""

from pathlib import Path

import pytest

from tests.backends.ascend.test_convert import ARCH, assert_match
from workbench import api

CASES = Path(__file__).parent / "cases"
WALKTHROUGH = Path(__file__).parents[3] / "notebooks/matmul.cu"
SIZES = [(1, 1, 1), (33, 17, 50), (1000, 1, 7), (3, 1000, 1), (5, 9, 1000), (150, 131, 19)]


@pytest.mark.parametrize(("name", "buffers"), [("matmuls", 9), ("gemm", 7)])
def test_products_match_at_sizes_that_are_no_multiple_of_16(name, buffers):
    numbers = [size for sizes in SIZES for size in sizes]
    options = {"libraries": ["cublas"]}
    report = api.verify(CASES / f"{name}.cu", numbers, arch=ARCH, **options)
    assert_match(report, buffers * len(SIZES))


def test_the_walkthrough_verifies_from_the_command_line(cli):
    result = cli("verify", WALKTHROUGH, "--arch", "dav-2201", "--", "100")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "match" in result.stdout
    assert "CPU model; not built by the vendor's compiler" in result.stdout


HEAD = "(const float* a, const float* b, float* c, int* at, int n)"
PLACE = "int y = threadIdx.y, x = threadIdx.x, i = blockIdx.y * 16 + y, j = blockIdx.x * 16 + x;"
NAIVE = "if (i >= n || j >= n) return; float s = 0; for (int k = 0; k < n; ++k) s += a[i * n + k] * b[k * n + j]; c[i * n + j] = s;"  # noqa: E501
TILED = (
    "__shared__ float p[16][16], q[16][16]; float s = 0; for (int t = 0; t < n; t += 16) { "
    "p[y][x] = a[i * n + t + x]; q[y][x] = b[(t + y) * n + j]; __syncthreads(); "
    "for (int k = 0; k < 16; ++k) s += p[y][k] * q[k][x]; __syncthreads(); } c[i * n + j] = s;"
)
LOOK_ALIKES = [
    (NAIVE, "] * b", "] + b", "not the product"),
    (NAIVE, "s += a[i * n + k] * b[k * n + j]", "s = fmaxf(s, a[i * n + k] * b[k * n + j])", "max"),
    (NAIVE, "s += a", "s = s / 2 + a", "carries"),
    (NAIVE, "s += a", "s += k * a", "not the product"),
    (NAIVE, "+= a[i * n + k]", "+= fabsf(a[i * n + k])", "not the product"),
    (NAIVE, "s += a", "if (k != 700) s += a", "leaves out some of the terms"),
    (NAIVE, "k < n", "k <= i", "length differs"),
    (NAIVE, "k < n", "k < n - 1", "only a part of the inner index"),
    (NAIVE, "k = 0", "k = 1", "only a part of the inner index"),
    (NAIVE, "++k", "++k, i *= 2", "does not count up"),
    (NAIVE, "++k", "k += 2", "only a part of the inner index"),
    (NAIVE, "b[k * n + j]", "b[k * n + i]", "one from the result's row and one from its column"),
    (NAIVE, "a[i * n + k]", "a[i + k]", "rows overlap"),
    (NAIVE, "a[i * n + k]", "a[at[i] * n + k]", "no plain row * width + column"),
    (NAIVE, "b[k * n + j]", "b[(k + 1) % n * n + j]", "no plain row * width + column"),
    (NAIVE, "a[i * n + k]", "c[i * n + k]", "overwrites its own factor"),
    (NAIVE, "c[i", "if (j <= i) c[i", "leaves out a part of the product"),
    (NAIVE, "c[i * n + j] = s", "atomicAdd(&c[i * n + j], s)", "atomic"),
    (TILED, "j]; __syncthreads();", "j];", "no __syncthreads()"),
    (TILED, "x]; __syncthreads();", "x];", "no __syncthreads()"),
    (TILED, "float s", "if (i >= n) return; float s", "that all threads reach"),
    (TILED, "k < 16", "k < 15", "do not follow one another"),
    (TILED, "t += 16", "t += 32", "do not follow one another"),
    (TILED, "q[k][x]", "q[x][k]", "patches of the product do not lie side by side"),
    (TILED, "q[k][x]", "q[15 - k][x]", "do not follow one another"),
    (TILED, "(t + y) * n", "y * n", "do not follow one another"),
]


def test_look_alikes_are_refused_with_the_line_and_the_reason(tmp_path):
    bodies = [NAIVE, TILED, *(body.replace(old, new) for body, old, new, _ in LOOK_ALIKES)]
    kernels = [f"__global__ void k{n}{HEAD} {{\n{PLACE}\n{body}}}" for n, body in enumerate(bodies)]
    source = tmp_path / "kernels.cu"
    source.write_text("\n".join(kernels))
    errors = {found.line: found.message for found in api.convert(source, arch=ARCH).findings}
    assert list(errors) == [3 * n + 9 for n in range(len(LOOK_ALIKES))]
    wrong = [
        (new, message)
        for (*_, new, reason), message in zip(LOOK_ALIKES, errors.values(), strict=True)
        if reason not in message.partition(". ")[0]
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_a_sum_in_half_is_converted_with_a_warning(tmp_path):
    source = tmp_path / "half.cu"
    kernel = f"__global__ void k{HEAD} {{ {PLACE}\n{NAIVE} }}".replace("float", "__half")
    source.write_text(f"#include <cuda_fp16.h>\n{kernel}")
    (found,) = api.convert(source, arch=ARCH).findings
    assert (found.line, found.severity) == (3, "warning")
    assert "sums in float" in found.message
