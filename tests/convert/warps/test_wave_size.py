from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "cases/port"

FAULTY = """
#include <hip/hip_runtime.h>
#define FULL 0xffffffffu
#define WARP_SIZE 32 // warning 64
__global__ void masks(int* p, unsigned narrow) {
  *p = __any_sync(FULL, *p); // error
  *p = __any_sync(narrow, *p); // error
  *p = __any_sync(0xffffffffull, *p); // error 64
  if (threadIdx.x < 20) *p = __any_sync(~0ull, *p); // error
}
__device__ unsigned votes(int v) { return __ballot(v); } // error 64
__global__ void ballots(unsigned* p) {
  unsigned kept = __ballot(*p); // error 64
  p[1] = __popc(__ballot(*p)); // error 64
  p[2] = __activemask(); // error 64
  auto wide = __ballot(*p);
  p[3] = __ffs((int)wide); // error 64
  if (__ballot(*p) == 0xffffffff) return; // error 64
  p[4] = __popcll(wide & ((1u << __lane_id()) - 1)); // warning 64
}
__device__ int warp_sum(int v) {
  for (int d = 16; d > 0; d /= 2) v += __shfl_down(v, d); // error 64
  return v;
}
__global__ void mixed(int* p) {
  int v = warp_sum(*p);
  if (threadIdx.x % warpSize == 0) atomicAdd(p, v);
}
__global__ void scan(int* p) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, v = p[i];
  int lane = i & 31; // warning 64
  for (int d = 1; d < 32; d *= 2) v += __shfl_up(v, d); // warning 64
  p[threadIdx.x >> 5] = v; // warning 64
}
__global__ void through_helper(int* p) {
  p[threadIdx.x / WARP_SIZE] = votes(*p); // warning 64
}
__global__ void short_arrays(int* p, int n) {
  __shared__ int lanes[32], tile[4][33];
  int lane = threadIdx.x % warpSize, own[32];
  if (blockIdx.x * blockDim.x + threadIdx.x < n) lanes[lane] = *p; // warning 64
  tile[threadIdx.x / warpSize][threadIdx.x & (warpSize - 1)] = *p; // warning 64
  for (int i = 0; i < warpSize; ++i) own[i] = p[i]; // error 64
}
__global__ void launched(int* p) {
  __shared__ int lanes[32];
  lanes[__lane_id()] = *p; // error 64
}
void launch() { launched<<<1, 128>>>(nullptr); }
"""

SOUND = """
#include <hip/hip_runtime.h>
#if defined(__GFX9__)
#define WARP_SIZE 64
#else
#define WARP_SIZE 32
#endif
__global__ void native(int* p, unsigned long long mask) {
  int v = *p, lane = threadIdx.x % warpSize;
  for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down(v, d);
  for (int d = 1; d < warpSize; d *= 2) v += __shfl_up(v, d);
  v += __shfl_sync(mask, v, 0) + __shfl_sync(~0ull, v, 0) + __shfl_xor(v, 1);
  unsigned long long votes = __ballot(v);
  int any = __ballot(v) != 0;
  unsigned half = __ballot(v) >> (lane & 32);
  int bit = p[threadIdx.x];
  p[bit / 32] = __popcll(votes & ((1ull << lane) - 1)) + any + half + threadIdx.x / WARP_SIZE;
}
__global__ void groups_of_32(int* p) {
  int v = *p;
  for (int d = 16; d > 0; d /= 2) v += __shfl_down(v, d, 32);
  if (threadIdx.x % 32 == 0) p[threadIdx.x / 32] = v;
}
__global__ void tiles(int* p) { p[threadIdx.x / 32] = threadIdx.x % 32; }
__global__ void one_warp(unsigned* p) { p[threadIdx.x % 32] = __ballot(*p); }
__global__ void long_enough(int* p, int count) {
  __shared__ int sums[32], lanes[64];
  int lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
  if (lane == 0) sums[wave] = lanes[lane] + lanes[warpSize - 1];
  p[0] = threadIdx.x < blockDim.x / warpSize ? sums[lane] : 0;
  if (lane < 32) p[1] = sums[lane];
  if (lane < count) p[2] = sums[lane];
  p[3] = lane < 8 && sums[lane];
  for (int i = lane; i < 32; i += warpSize) sums[i] = 0;
}
__global__ void one_warp_array(int* p) {
  __shared__ int lanes[32];
  lanes[threadIdx.x % warpSize] = *p;
}
int main() {
  hipLaunchKernelGGL(one_warp, dim3(9), dim3(32), 0, 0, nullptr);
  one_warp_array<<<9, 32>>>(nullptr);
}
"""


@pytest.mark.parametrize("text", [FAULTY, SOUND], ids=["faulty", "sound"])
def test_assumptions_in_hip(check_marks, text):
    check_marks("wave-size", text, "a.hip")


def test_the_quick_fix_for_a_mask_is_wrong_on_64_lanes_alone(port):
    text = (CASES / "shuffle_sum_mixed_widths.cu").read_text().replace("0xffffffff", "~0ull")
    findings = port(text, disable=("logical-warps",), arch=("gfx942", "gfx1100")).findings
    assert [(found.line, found.severity) for found in findings] == [(8, "error")]
    assert "gfx942" in findings[0].message
    assert "gfx1100" not in findings[0].message


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("programs/*.cu")), ids=lambda p: p.stem
)
def test_our_own_ports_raise_no_alarm(port, path):
    harness = {"harness.cuh": path.with_name("harness.cuh").read_text()}
    conversion = port(path.read_text(), files=harness)
    ported = {file.name: file.converted for file in conversion.files[1:]}
    again = port(conversion.main.converted, "b.hip", files=ported)
    assert not [found for found in conversion.findings + again.findings if found.severity != "note"]


def test_block_sizes(check_marks):
    text = """
#define TILE 8
constexpr int kThreads = 3 * 32;
__global__ void k() {}
void f(int n) {
  k<<<n, 32>>>(); // note 64
  k<<<n, kThreads>>>(); // note 64
  dim3 flat(TILE, 4), square(TILE, TILE), grown(32);
  grown.y = 2;
  k<<<n, flat>>>(); // note 64
  k<<<n, dim3(4, 4)>>>(); // note
  k<<<n, square>>>();
  k<<<n, grown>>>();
  k<<<n, 128>>>();
  k<<<n, 1000>>>();
  k<<<n, n>>>();
  k<<<n, 1>>>();
  k<<<1, 4>>>();
}
"""
    check_marks("block-size", text)
