// Programs whose output shows nothing, chosen by the first argument: what counts is what their
// kernels leave on the device, the faults that they have, and the files that they touch.
#include <cuda_runtime.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#ifdef __HIP__
constexpr bool kPort = true;
#else
constexpr bool kPort = false;
#endif
constexpr int N = 128;

#define NEIGHBOUR(value) __shfl_down_sync(0xffffffff, value, 1)

__device__ int counts[N];

__global__ void gradients(float *gradient, float factor, int wrong_at) {
  gradient[threadIdx.x] = (threadIdx.x == wrong_at ? 7 : threadIdx.x) * factor;
}
__global__ void update(float *weights, const float *gradient) {
  weights[threadIdx.x] += 1e-7f * gradient[threadIdx.x];
}
__global__ void fill(int *out, int count, int wrong_at) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] = i == wrong_at ? -1 : i;
}
__global__ void to_symbol(int wrong_at) { counts[threadIdx.x] = threadIdx.x == wrong_at; }
__global__ void partial_sums(int *partial, int count) {
  int sum = 0;
  for (int i = blockIdx.x; i < count; i += gridDim.x) sum += i;
  partial[blockIdx.x] = sum;
}
__global__ void total(const int *partial, int count, int *out) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += partial[i];
  *out = sum;
}
__global__ void enqueue(int *queue, int *count) {
  queue[atomicAdd(count, 1)] = (blockIdx.x * blockDim.x + threadIdx.x) ^ (kPort ? 32 : 0);
}
__global__ void link(int **links, int *out) { links[threadIdx.x] = out + threadIdx.x + kPort; }
__global__ void allocate(int **blocks) {
  blocks[threadIdx.x] = static_cast<int *>(malloc(16));
  *blocks[threadIdx.x] = kPort;
}
__global__ void stamp(long long *cycles) {
  const long long start = clock64();
  for (int i = 0; i <= kPort; i++) cycles[0] = clock64() - start;
}

__global__ void branches(int *out, bool rare) {
  int value = __shfl_xor_sync(0xffffffff, 1, 1);  // ran
  if (rare) {
    value += __shfl_up_sync(0xffffffff, value, 1);  // changed, not run
    value += NEIGHBOUR(value);                      // changed, not run
    value += 2;
  }
  out[threadIdx.x] = value;
}
template <class T>
__global__ void never_instantiated(T *out) {
  *out = __ballot_sync(0xffffffff, 1);  // changed, not run
}
#if 0
__global__ void never_compiled() {}
#endif

__global__ void overrun(int *out, int extra) {
  out[threadIdx.x + extra] = 1;  // overrun
}
__global__ void excused(int *out, int extra) {
  out[threadIdx.x + extra] = 1;  // workbench: ignore[out-of-bounds]
}
__global__ void race(int *out, bool waits) {
  __shared__ int tile[N];
  tile[threadIdx.x] = threadIdx.x;  // race
  if (waits) __syncthreads();
  out[threadIdx.x] = tile[N - 1 - threadIdx.x];  // race
}

template <class T>
T *device(size_t count) {
  T *pointer;
  cudaMalloc(&pointer, count * sizeof(T));
  return pointer;
}

int main(int, char **argv) {
  std::string name = argv[1];
  const bool wrong = kPort && name.rfind("wrong-", 0) == 0;
  if (name.rfind("wrong-", 0) == 0) name = name.substr(6);
  const int wrong_at = wrong ? 17 : -1;
  int *data = device<int>(N);

  if (name == "exit" || name == "free" || name == "reset") {
    fill<<<2, 64>>>(data, N, wrong_at);
    if (name == "free") cudaFree(data);
    if (name == "reset") cudaDeviceReset();
  } else if (name == "symbol") {
    to_symbol<<<1, N>>>(wrong_at);
  } else if (name == "short") {
    fill<<<2, 64>>>(data, N - wrong, -1);
  } else if (name == "skipped") {
    fill<<<2, 64>>>(data, N, -1);
    if (!wrong) to_symbol<<<1, N>>>(-1);
  } else if (name == "large") {
    const int count = 3 << 20;
    fill<<<64, 256>>>(device<int>(count), count, wrong ? count - 1 : -1);
  } else if (name == "training") {
    float *weights = device<float>(N), *gradient = device<float>(N);
    cudaMemset(weights, 0, N * sizeof(float));
    gradients<<<1, N>>>(gradient, kPort ? 1.001f : 1.0f, wrong_at);
    update<<<1, N>>>(weights, gradient);
  } else if (name == "other-steps" || name == "sized-by-device") {
    int blocks = kPort ? 4 : 8;
    if (name != "other-steps") cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0);
    int *partial = device<int>(1024);
    partial_sums<<<blocks, 1>>>(partial, 1000 + wrong);
    total<<<1, 1>>>(partial, blocks, data);
  } else if (name == "queue") {
    int *count = device<int>(1);
    cudaMemset(count, 0, sizeof(int));
    enqueue<<<2, 64>>>(data, count);
  } else if (name == "addresses") {
    fill<<<2, 64>>>(data, N, wrong_at);
    link<<<1, 8>>>(device<int *>(8), data);
    allocate<<<1, 8>>>(device<int *>(8));
    stamp<<<1, 1>>>(device<long long>(1));
  } else if (name == "branches") {
    branches<<<1, 32>>>(data, false);
  } else if (name == "overrun") {  // The second argument says in which program: o, p or both.
    const bool has_it = std::string(argv[2]).find(kPort ? 'p' : 'o') != std::string::npos;
    overrun<<<1, N>>>(data, has_it);
  } else if (name == "two-faults") {
    overrun<<<1, N>>>(data, !kPort);
    race<<<1, N>>>(data, !kPort);
  } else if (name == "race") {
    race<<<1, N>>>(data, false);
  } else if (name == "excused") {
    excused<<<1, N>>>(data, 1);
  } else if (name == "files") {
    fill<<<2, 64>>>(data, N, -1);
    if (!wrong) std::filesystem::remove_all("results");
    std::filesystem::resize_file("log", 2);
    char temporary[] = "scratch-XXXXXX";
    if (write(mkstemp(temporary), "x", 1) != 1 || system("rm other")) return 1;
  }
  cudaDeviceSynchronize();
}
