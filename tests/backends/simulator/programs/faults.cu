// Usage: faults NAME [fixed]. Each fault has a correct look-alike. A comment marks the line that
// its report must name.
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <string>

__global__ void overrun(int* data, int n, bool fixed) {
  if (int(threadIdx.x) < n + !fixed) data[threadIdx.x] = 1;  // global-overrun use-after-free
}

__global__ void sweep(int* data, int n, int stride) {
  for (int i = threadIdx.x; i < n; i += stride) data[i] += i + 1;  // late-overrun short-stride
}

__device__ int table[64];

__global__ void fill_tables(int shift) {
  static __device__ int next_table[64];
  table[threadIdx.x + shift] = 1;  // symbol-overrun
  next_table[threadIdx.x]++;
}

__global__ void use_heap(int* data, int last, bool frees_early) {
  int* own = static_cast<int*>(malloc(3 * sizeof(int)));
  for (int i = 0; i <= last; i++) own[i] = data[i];  // heap-overrun
  if (frees_early) free(own);
  data[8 + threadIdx.x] = own[data[0]];  // heap-after-free
  if (!frees_early) free(own);
}

__global__ void clear_and_count(int* data) {
  if (blockIdx.x + threadIdx.x == 0) *data = 0;
  __syncthreads();
  atomicAdd(data, 1);  // cleared-counter
}

// Threads may leave before a barrier, also with a result of their own.
__global__ void skip_barrier(int* data, bool fixed) {
  if (threadIdx.x < 16) {
    __syncthreads();  // skipped-barrier
  } else if (fixed) {
    data[threadIdx.x] = 2;
    return;
  }
  data[threadIdx.x] = 1;
}

__global__ void shared_overrun(int* data, int shift) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x + shift] = 1;  // shared-overrun
  __syncthreads();
  data[threadIdx.x] = dynamic[threadIdx.x / 2 + shift];
}

__global__ void copy(const int* in, int* out) {
  out[threadIdx.x] = in[threadIdx.x];  // uninitialized-global uninitialized-copy host-pointer
}

__global__ void gather(const int* indices, int* data) {
  data[64 + threadIdx.x] = data[indices[threadIdx.x]];  // wild-indices
}

// The address of the second store comes from what the first has stored.
__global__ void chain(int* indices, const int* same, int* data, int shift) {
  indices[threadIdx.x] = threadIdx.x + shift;
  data[same[threadIdx.x]] = 1;  // stored-index
}

__global__ void half_filled(int* data, bool fixed) {
  __shared__ int tile[128];
  if (threadIdx.x < 64 || fixed) tile[threadIdx.x] = 1;
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];  // uninitialized-shared
}

__global__ void reverse(int* data, bool fixed) {
  __shared__ int tile[128];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x + 1;  // shared-race
  if (fixed) __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];  // shared-race
}

__global__ void count(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  if (fixed) atomicAdd(data, 1);
  if (!fixed) *data += 1;  // global-race
}

__global__ void publish(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  data[1 + blockIdx.x] = blockIdx.x + 1;
  if (fixed) __threadfence();
  __syncthreads();  // It orders nothing between blocks.
  if (atomicAdd(data, 1) == gridDim.x - 1) data[9] = data[1] + data[2];  // missing-fence
}

__global__ void two_barriers(int* data, bool fixed) {
  if (threadIdx.x < 64 && !fixed) {
    data[threadIdx.x] = 1;
    __syncthreads();  // divergent-barrier
    data[threadIdx.x] += 5;
  } else {
    __syncthreads();
  }
}

__global__ void shuffle(int* data, bool fixed) {
  if (threadIdx.x < 16)
    data[threadIdx.x] = __shfl_sync(0xffff, threadIdx.x, fixed ? 3 : 20);  // absent-lane
}

__global__ void wait_for_flag(volatile int* data, bool fixed) {
  if (threadIdx.x == 64 && fixed) *data = 1;
  if (threadIdx.x == 0)
    while (*data == 0) {  // deadlock
    }
}

__global__ void lock_in_warp(int* data) {
  while (atomicCAS(data, 0, 1) != 0) {  // lock-in-warp
  }
  atomicAdd(data + 1, 1);
  atomicExch(data, 0);
}

__global__ void insist(int value) {
  assert(value == threadIdx.x);  // assert
}

__device__ __noinline__ int descend(volatile int* data, int depth) {
  volatile int local[8];
  local[depth % 8] = depth;
  return depth == *data ? 0 : descend(data, depth + 1) + local[depth % 8];
}

__global__ void recurse(int* data, int from) { data[1] = descend(data, from); }  // stack-overflow

__global__ void endless(int* data) {
  for (;;) atomicAdd(data, 1);
}

__global__ void smash(int* data, int count) {
  volatile int own[8];
  for (int i = 0; i < count; i++) own[i] = i;
  *data = own[3];
}

__managed__ int total;

__global__ void add_to_total(int* flags) {
  atomicAdd(&total, 1);
  flags[threadIdx.x] = 1;
}

__global__ void wild(int* pointer) { *pointer = 1; }  // wild-pointer

int main(int count_of_arguments, char** arguments) {
  std::string name = arguments[1];
  bool fixed = count_of_arguments > 2;
  int *data, *fresh, *pinned, host[128] = {};
  cudaMalloc(&data, sizeof host);
  cudaMalloc(&fresh, sizeof host);
  cudaMallocHost(&pinned, sizeof host);
  cudaMemset(data, 0, sizeof host);

  if (name == "global-overrun") overrun<<<1, 256>>>(data, 128, fixed);
  if (name == "late-overrun") sweep<<<1, 32>>>(data, fixed ? 128 : 129, 32);
  if (name == "short-stride") sweep<<<1, 32>>>(data, 128, fixed ? 32 : 31);
  if (name == "symbol-overrun") fill_tables<<<1, 64>>>(!fixed);
  if (name == "heap-overrun") use_heap<<<1, 4>>>(data, fixed ? 2 : 3, false);
  if (name == "heap-after-free") use_heap<<<1, 4>>>(data, 2, !fixed);
  if (name == "cleared-counter") clear_and_count<<<fixed ? 1 : 2, 64>>>(data);
  if (name == "skipped-barrier") skip_barrier<<<1, 128>>>(data, fixed);
  if (name == "shared-overrun") shared_overrun<<<1, 64, 64 * sizeof(int)>>>(data, fixed ? 0 : 4096);
  if (name == "use-after-free") {
    if (!fixed) cudaFree(fresh);
    overrun<<<1, 64>>>(fresh, 64, true);
  }
  if (name == "host-pointer") copy<<<1, 64>>>(fixed ? data + 64 : host, data);
  if (name == "uninitialized-global") copy<<<1, 64>>>(fixed ? data + 64 : fresh, data);
  if (name == "uninitialized-copy") {
    copy<<<1, 64>>>(data + 64, data);
    if (!fixed) cudaMemcpy(data + 64, fresh, 64 * sizeof(int), cudaMemcpyDeviceToDevice);
    copy<<<1, 64>>>(data + 64, pinned);
  }
  if (name == "wild-indices") gather<<<1, 64>>>(fixed ? data : data + (1l << 36), data);
  if (name == "stored-index") chain<<<1, 1>>>(data, data, fresh, fixed ? 0 : 128);
  if (name == "uninitialized-shared") half_filled<<<1, 128>>>(data, fixed);
  if (name == "shared-race") reverse<<<1, 128>>>(data, fixed);
  if (name == "global-race") count<<<4, 32>>>(data, fixed);
  if (name == "missing-fence") publish<<<2, 32>>>(data, fixed);
  if (name == "divergent-barrier") two_barriers<<<1, 128>>>(data, fixed);
  if (name == "absent-lane") shuffle<<<1, 32>>>(data, fixed);
  if (name == "deadlock") wait_for_flag<<<1, 128>>>(data, fixed);
  if (name == "lock-in-warp") lock_in_warp<<<2, 8>>>(data);
  if (name == "endless") endless<<<1, 1>>>(data);
  if (name == "smash") smash<<<1, 1>>>(data, 5000);
  if (name == "unfinished-chunk") {
    cudaMemcpyAsync(pinned, data, 64 * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 127; i >= 63 + fixed; i--) pinned[i] = i;  // unfinished-chunk
  }
  if (name == "unfinished-kernel") {
    int* flags;
    cudaMallocManaged(&flags, sizeof host);
    add_to_total<<<1, 64>>>(flags);
    flags[64] = 2;
    printf("%d\n", flags[63 + fixed]);  // unfinished-kernel
  }
  if (name == "assert") insist<<<1, 1>>>(!fixed);
  if (name == "stack-overflow") recurse<<<1, 1>>>(data, fixed ? -2 : 1);
  if (name == "wild-pointer") wild<<<1, 1>>>(fixed ? data : data + (1l << 36));
  if (name == "device-pointer-on-host") {
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", (fixed ? host : data)[3]);  // device-pointer-on-host
  }
  if (name == "unsynchronized-result") {
    cudaMemcpyAsync(pinned, data, sizeof host, cudaMemcpyDeviceToHost);
    if (fixed) cudaStreamSynchronize(nullptr);
    printf("%d\n", pinned[3]);  // unsynchronized-result
  }
  if (name == "ignored-launch-error") {
    overrun<<<1, 2048>>>(data, 1, true);  // ignored-launch-error
    if (fixed) printf("launch %d\n", int(cudaGetLastError()));
  }
  if (name == "host-crash")
    *(fixed ? host : static_cast<volatile int*>(nullptr)) = 1;  // host-crash
  if (name == "unsupported") {
    cudaExternalMemory_t memory = nullptr;
    if (!fixed) cudaDestroyExternalMemory(memory);  // unsupported
  }
  printf("status %d\n", int(cudaDeviceSynchronize()));
}
