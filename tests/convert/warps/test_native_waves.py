from pathlib import Path

import pytest

IDIOMS = (Path(__file__).parent / "programs/idioms.cu").read_text()
SUM = """
__global__ void k(const int* in, int* out) {
  int v = in[threadIdx.x];
  for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
  if (threadIdx.x % 32 == 0) atomicAdd(out, v);
}
"""


def widen(port, text):
    return port(text, enable=("native-waves",))


def test_the_rule_is_opt_in(port):
    assert "cuda_compat::shfl_down_sync" in port(SUM).main.converted


def test_a_sum_becomes_plain_hip(port):
    conversion = widen(port, SUM)
    assert (
        "for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down(v, d);"
        in conversion.main.converted
    )
    assert "if (__lane_id() == 0) atomicAdd(out, v);" in conversion.main.converted
    assert not conversion.support_headers
    assert not conversion.findings


def test_every_idiom_is_widened(port):
    conversion = widen(port, IDIOMS)
    assert "_sync(" not in conversion.main.converted
    assert "cuda_compat::warp_size" not in conversion.main.converted
    assert not [found for found in conversion.findings if found.rule != "block-size"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("atomicAdd(out, v)", "atomicAdd(out + threadIdx.x / 32, v)"),
        ("atomicAdd(out, v);", "out[threadIdx.x / 32] = v;"),
        ("atomicAdd(out, v);", "atomicAdd(out, v);\n  out[1 + threadIdx.x] = v;"),
        ("atomicAdd(out, v)", "atomicMax(out, v)"),
        ("% 32 == 0", "== 0"),
        ("d = 16", "d = 8"),
        ("0xffffffff", "0xffff"),
        ("v, d)", "v, d, 16)"),
        ("  int v", "  if (threadIdx.x < 32) return;\n  int v"),
    ],
)
def test_look_alikes_of_a_sum_stay_with_a_note(port, old, new):
    conversion = widen(port, SUM.replace(old, new))
    assert "cuda_compat::shfl_down_sync" in conversion.main.converted
    assert "warpSize" not in conversion.main.converted
    assert [(found.rule, found.severity) for found in conversion.findings] == [
        ("native-waves", "note")
    ]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("<<<2, 192>>>", "<<<2, 96>>>", "shfl_xor_sync"),
        ("if (threadIdx.x == 0) out[blockIdx.x]", "out[threadIdx.x]", "shfl_xor_sync"),
        (
            "int main() {",
            "__global__ void k(int* p) { *p = warp_sum(1); }\nint main() {",
            "shfl_xor_sync",
        ),
        ("<<<1, 256>>>", "<<<1, host[0]>>>", "shfl_down_sync(~0u, best"),
        ("if (lane == 0) *out = best", "out[lane] = best", "shfl_down_sync(~0u, best"),
        ("__popc(votes)", "__popc(votes & 5)", "ballot_sync"),
    ],
)
def test_an_idiom_stays_when_its_proof_fails(port, old, new, kept):
    assert old in IDIOMS
    assert f"cuda_compat::{kept}" in widen(port, IDIOMS.replace(old, new)).main.converted
