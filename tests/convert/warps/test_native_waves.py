from pathlib import Path

import pytest

IDIOMS = (Path(__file__).parent / "programs/idioms.cu").read_text()


def widen(port, text):
    return port(text, enable=("native-waves",))


def test_every_idiom_is_widened(port):
    conversion = widen(port, IDIOMS)
    assert "_sync(" not in conversion.main.converted
    assert "cuda_compat::warp_size" not in conversion.main.converted
    assert not [found for found in conversion.findings if found.rule != "block-size"]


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
        ("partial[lane] : 0", "partial[lane] : 1", "shfl_xor_sync"),
        ("__popc(votes)", "__popc(votes & 5)", "ballot_sync"),
    ],
)
def test_an_idiom_stays_when_its_proof_fails(port, old, new, kept):
    assert old in IDIOMS
    assert f"cuda_compat::{kept}" in widen(port, IDIOMS.replace(old, new)).main.converted
