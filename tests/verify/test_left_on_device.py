"""Data that never reaches the host is compared too, but scratch data convicts no port."""

import pytest

from workbench import api
from workbench.settings import Settings
from workbench.verify import save_reference


@pytest.mark.parametrize(
    ("name", "set_aside"),
    [
        *((name, "") for name in ("exit", "free", "reset", "symbol", "large", "sized-by-device")),
        ("training", "gradient on the device (rounding in values that later kernels take in)"),
        ("other-steps", "partial on the device (workspace of a port that takes other steps"),
        ("queue", "holds the same values"),
        ("addresses", "(pointers)"),
    ],
)
def test_a_right_port_matches(report, name, set_aside):
    (target,) = report(name).targets
    assert target.verdict == "match", target
    assert target.compared.left_buffers and target.compared.elements
    assert set_aside in "\n".join(target.set_aside)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        *((name, "out[17]") for name in ("exit", "free", "reset", "addresses")),
        ("symbol", "counts[17]"),
        ("short", "out[127]"),
        ("skipped", "counts[0]"),
        ("large", f"out[{(3 << 20) - 1}]"),
        ("training", "gradient[17]"),
        ("other-steps", "out[0]"),
        ("sized-by-device", "out[0]"),
    ],
)
def test_a_wrong_value_is_a_mismatch(report, name, place):
    (target,) = report(f"wrong-{name}").targets
    assert target.verdict == "mismatch", target
    assert target.differences[0].place == f"{place}, which is left on the device"


def test_the_verdict_says_when_only_a_sample_was_compared(report):
    (target,) = report("large").targets
    assert "all but a sample of the large buffers left on the device" in target.not_checked


def test_a_saved_reference_has_it_too(report, unseen, tmp_path):
    save_reference([unseen], Settings(runner="sim"), ["wrong-free"], tmp_path / "run.ref")
    (target,) = report("wrong-free", options={"reference": tmp_path / "run.ref"}).targets
    assert target.differences[0].place.startswith("out[17]")


WARP_SUMS = """
__global__ void warp_sums(int* partial) {
  int sum = threadIdx.x;
  for (int step = warpSize / 2; step; step /= 2) sum += SHUFFLE(sum, step);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
}
__global__ void total(const int* partial, int* out) {
  *out = 0;
  for (int i = 0; i < 256 / warpSize; i++) *out += partial[i];
}
int main() {
  int *partial, *out;
  cudaMalloc(&partial, 32);
  cudaMalloc(&out, 4);
  warp_sums<<<1, 256>>>(partial);
  total<<<1, 1>>>(partial, out);
  return cudaDeviceSynchronize();
}
"""


def test_a_port_for_wider_waves_may_keep_other_partial_sums(tmp_path):
    (tmp_path / "sum.cu").write_text(WARP_SUMS.replace("SHUFFLE(", "__shfl_xor_sync(~0u, "))
    port = WARP_SUMS.replace("SHUFFLE", "__shfl_xor").replace("cuda", "hip")
    (tmp_path / "sum.hip").write_text(f"#include <hip/hip_runtime.h>{port}")
    (target,) = api.verify(tmp_path / "sum.cu", port=tmp_path / "sum.hip", runner="sim").targets
    assert (target.verdict, target.compared.left_buffers) == ("match", 1)
    assert "partial on the device (workspace that may depend on the wave size)" in target.set_aside


@pytest.mark.parametrize(("name", "expected"), [("files", "match"), ("wrong-files", "mismatch")])
def test_removed_and_shortened_files_are_compared_and_stay(
    report, tmp_path, write_tree, name, expected
):
    files = {"results/kept": "kept", "log": "a long log", "other": "other"}
    write_tree(tmp_path, files)
    (target,) = report(name).targets
    assert (target.verdict, target.compared.files) == (expected, 4)
    assert [one.place for one in target.differences] in ([], ["the file results/kept"])
    found = (path for path in tmp_path.rglob("*") if path.is_file())
    assert {str(path.relative_to(tmp_path)): path.read_text() for path in found} == files
