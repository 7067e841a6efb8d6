from pathlib import Path

import pytest

BARRIERS = """
#include <cooperative_groups.h>
__device__ void produce() { __syncthreads(); }
__global__ void named() { __barrier_sync_count(1, 64); } // error
__global__ void by_warp() {
  const int warp = threadIdx.x >> 5;
  if (warp == 0) {
    produce(); // error 64
  } else {
    __syncthreads();
  }
}
__global__ void by_lane() {
  auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x & 1) block.sync(); // error
  else block.sync();
}
__global__ void by_case() {
  switch (threadIdx.y) {
    case 0: __syncthreads(); break; // error 64
    case 1: __syncthreads(); break;
  }
}
__global__ void by_role(int producers) {
  if (threadIdx.x / warpSize < producers) {
    __syncthreads(); // warning 64
    return;
  }
  __syncthreads();
}
__global__ void by_row() {
  if (threadIdx.y == 0) __syncthreads(); // warning 64
  else __syncthreads();
}
__global__ void by_wavefront() {
  if (threadIdx.x < 64) __syncthreads();
  else __syncthreads();
}
__global__ void by_block(int n) {
  if (blockIdx.x < n) __syncthreads();
  else __syncthreads();
}
__global__ void after_exit(int n) {
  __syncthreads();
  if (threadIdx.x >= 32) return;
  __syncthreads();
  if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;
  __syncthreads();
}
int main() { by_case<<<1, dim3(32, 2)>>>(); }
"""

CALL_SITES = """
#define FULL 0xffffffff
__device__ int swap(int v) { return __shfl_xor_sync(FULL, v, 16); }
__global__ void halves(int* p) {
  int lane = threadIdx.x % 32;
  if (lane < 16) *p = __shfl_sync(FULL, 1, 16); // error
  else *p = __shfl_sync(FULL, 2, 0);
}
__global__ void by_data(int* p) {
  if (p[threadIdx.x]) *p = swap(1); // error
  else *p = swap(2);
}
__global__ void by_choice(int* p) {
  *p = threadIdx.x & 1 ? __any_sync(~0u, p[1]) : __any_sync(~0u, p[2]); // error
}
__global__ void earlier_mask(int* p) {
  const unsigned active = __activemask();
  if (threadIdx.x % 2) *p = __shfl_xor_sync(active, 1, 1); // error
  else *p = __shfl_xor_sync(active, 2, 1);
}
__global__ void own_masks(int* p) {
  if (threadIdx.x % 2) {
    const unsigned active = __activemask();
    *p = __all_sync(active, 1);
  } else {
    const unsigned active = __activemask();
    *p = __all_sync(active, 0);
  }
  if (threadIdx.x % 32 < 16) *p = __shfl_sync(0xffff, 1, 0);
  else *p = __shfl_sync(0xffff0000, 2, 16);
}
template <int Width>
__global__ void whole_warps(int* p, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (p[i / 32] < n) *p = swap(1);
  else *p = swap(2);
  if (threadIdx.y * blockDim.x + threadIdx.x < 32) *p = swap(1);
  else *p = swap(2);
  if (threadIdx.x / Width < n) *p = swap(1);
  else *p = swap(2);
  if (__any_sync(FULL, p[i])) *p = swap(1);
  else *p = swap(2);
}
"""

WAITS = """
__device__ void await(volatile int* flag) {
  while (*flag == 0) {} // error 64
}
__global__ void handshake(int* p) {
  __shared__ int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x < 32) await(&ready);
  else if (threadIdx.x == 32) atomicExch(&ready, 1);
}
__global__ void turns(int* p) {
  volatile __shared__ int turn;
  const int warp = threadIdx.x / 32;
  while (turn != warp); // error 64
  if (threadIdx.x % 32 == 0) turn = warp + 1;
}
__global__ void tickets(int* next, int* serving) {
  const int ticket = atomicAdd(next, 1);
  while (atomicAdd(serving, 0) != ticket) {} // error
  atomicAdd(serving, 1);
}
__global__ void between_wavefronts() {
  volatile __shared__ int ready;
  if (threadIdx.x < 64) while (!ready);
  else ready = 1;
}
__global__ void between_blocks(volatile int* flags) {
  if (blockIdx.x > 0) while (flags[blockIdx.x - 1] == 0);
  if (threadIdx.x == 0) flags[blockIdx.x] = 1;
}
__global__ void grid_barrier(int* count) {
  if (threadIdx.x == 0) {
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x) {}
  }
  __syncthreads();
}
"""

LOCKS = """
__device__ void lock(int* mutex) {
  while (atomicExch(mutex, 1)) {} // error 64
}
__device__ void lock_once(int* mutex) { while (atomicCAS(mutex, 0, 1)); }
__global__ void per_warp(int* mutex) {
  if (threadIdx.x % 32 == 0) { lock(mutex); atomicExch(mutex, 0); }
}
__global__ void per_block(int* mutex) {
  if (threadIdx.x != 0) return;
  lock_once(mutex);
  atomicExch(mutex, 0);
}
__global__ void per_thread(int* mutex) {
  int old;
  do { old = atomicCAS(mutex, 0, 1); } while (old != 0); // error
  atomicExch(mutex, 0);
  for (;;) {
    if (atomicCAS(mutex, 0, 1) == 0) break; // error
  }
  atomicExch(mutex, 0);
}
__global__ void leaves_after_release(int* mutex) {
  while (true) {
    if (atomicCAS(mutex, 0, 1) == 0) { // warning
      atomicExch(mutex, 0);
      break;
    }
  }
}
__global__ void per_bucket(int* locks, const int* keys) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  while (atomicCAS(&locks[keys[i]], 0, 1)); // warning
  while (atomicCAS(&locks[i], 0, 1));
}
__global__ void released_inside(int* mutex) {
  for (bool done = false; !done;) {
    if (atomicCAS(mutex, 0, 1) == 0) {
      atomicExch(mutex, 0);
      done = true;
    }
  }
}
__global__ void lock_free(int* total, int* table, int key) {
  int old = *total, assumed;
  do {
    assumed = old;
    old = atomicCAS(total, assumed, assumed * 3);
  } while (old != assumed);
  int slot = key;
  while (atomicCAS(&table[slot], -1, key) != -1) slot++;
}
__global__ void lone_threads(int* mutex) { while (atomicCAS(mutex, 0, 1)); }
int main() { lone_threads<<<64, 1>>>(nullptr); }
"""


@pytest.mark.parametrize(
    "text", [BARRIERS, CALL_SITES, WAITS], ids=["barriers", "call-sites", "waits"]
)
def test_lockstep(check_marks, port, text):
    check_marks("lockstep", text)


def test_a_port_keeps_its_findings(check_marks, port):
    check_marks("lockstep", port(CALL_SITES).main.converted, "a.hip")


@pytest.mark.parametrize("name", ["a.cu", "a.hip"])
def test_spin_locks(check_marks, name):
    check_marks("spin-lock", LOCKS, name)


def test_the_spin_lock_case_is_reported_on_its_line(port):
    text = (Path(__file__).parents[2] / "cases/report/spin_lock_in_warp.cu").read_text()
    [finding] = port(text).findings
    assert (finding.line, finding.rule, finding.severity) == (12, "spin-lock", "error")
    assert "inside the loop" in finding.message


def test_broken_code_is_no_internal_error(port):
    text = BARRIERS + WAITS + LOCKS
    for cut in range(0, len(text), 97):
        assert port(text[:cut] + text[cut + 9 :]).main.converted
