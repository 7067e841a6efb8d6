import pytest

MISSING = """
__device__ unsigned finished;
__global__ void last_block(int* partial, int* out) {
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = 1;
    const unsigned ticket = atomicInc(&finished, gridDim.x); // warning
    if (ticket == gridDim.x - 1) *out = partial[0];
  }
}
__global__ void fence_too_late(int* data, int* state) {
  if (blockIdx.x == 0) {
    data[0] = 42;
    atomicExch(state, 1); // warning
    __threadfence();
  } else {
    while (atomicAdd(state, 0) == 0) {}
  }
}
__global__ void producer(float* data, volatile int* ready) {
  data[threadIdx.x] = 1;
  __syncthreads();
  *ready = 1; // warning
}
__device__ void lock(int* mutex) { while (atomicCAS(mutex, 0, 1)); }
__device__ void unlock(int* mutex) { atomicExch(mutex, 0); }
__global__ void critical(int* mutex, int* total) {
  if (threadIdx.x != 0) return;
  lock(mutex);
  *total += 1;
  unlock(mutex); // warning
}
"""

SOUND = """
#include <cuda/atomic>
__device__ void publish(int* flag) { __threadfence(); atomicExch(flag, 1); }
__global__ void fenced(int* data, int* flag) {
  data[threadIdx.x] = 1;
  publish(flag);
}
__global__ void released(int* data, int* flag) {
  cuda::atomic_ref<int, cuda::thread_scope_device> signal(*flag);
  data[0] = 1;
  signal.store(1, cuda::memory_order_release);
}
__global__ void histogram(const int* in, int* out, int* bins, int* changed) {
  out[threadIdx.x] = in[threadIdx.x];
  atomicAdd(&bins[in[threadIdx.x]], 1);
  out[atomicAdd(bins, 1)] = 2;
  atomicExch(changed, 1);
}
__global__ void in_shared_memory(int* out, int* per_block) {
  __shared__ int sum, done;
  out[0] = 1;
  atomicAdd_block(&sum, 1);
  atomicExch(&done, 1);
  atomicAdd_block(&per_block[blockIdx.x], 1);
}
__global__ void either(int* data, int* ready) {
  if (blockIdx.x) data[0] = 1;
  else atomicExch(ready, 1);
}
__global__ void one_block(int* data, int* ready, int* count) {
  data[0] = 1;
  __threadfence_block();
  atomicExch(ready, 1);
  atomicAdd_block(count, 1);
}
int main() { one_block<<<1, 64>>>(nullptr, nullptr, nullptr); }
"""

NARROW = """
__global__ void to_blocks(int* data, int* ready) {
  data[0] = 1;
  __threadfence_block(); // warning
  atomicExch(ready, 1);
}
__global__ void to_host(int* data, volatile int* mailbox) {
  data[0] = 1;
  __threadfence(); // warning
  *mailbox = 1;
}
__global__ void count(int* total) {
  atomicAdd_block(total, 1); // warning
  __hip_atomic_fetch_add(total, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP); // warning
}
void f(int* data, volatile int* on_host, int* on_device) {
  cudaHostGetDevicePointer(&on_device, (void*)on_host, 0);
  to_host<<<1, 1>>>(data, on_device);
  while (*on_host == 0) {}
}
"""


@pytest.mark.parametrize("name", ["a.cu", "a.hip"])
def test_missing_fences(check_marks, name):
    check_marks("missing-fence", MISSING, name)


def test_narrow_scopes(check_marks):
    check_marks("narrow-scope", NARROW)


@pytest.mark.parametrize("rule", ["missing-fence", "narrow-scope"])
def test_sound_code_is_not_reported(check_marks, rule):
    check_marks(rule, SOUND)


def test_messages_name_the_fence_to_use(port):
    assert "comes too late" in next(f for f in port(MISSING).findings if f.line == 13).message
    assert "__threadfence_system()" in next(f for f in port(NARROW).findings if f.line == 9).message
