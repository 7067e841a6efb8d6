// One line of output for each part of the runtime and of device code. features.expected was
// recorded on an NVIDIA H200 with nvcc 13.0.
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

template <typename T>
T* zeros(size_t count) {
  T* data;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  return data;
}

template <typename T>
T* upload(std::vector<T> values) {
  T* data = zeros<T>(values.size());
  cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}

template <typename T>
void show(const char* name, const T* data, size_t count) {
  std::vector<T> values(count);
  cudaError_t error = cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDefault);
  printf("%s (%d):", name, int(error));
  for (T value : values) printf(" %.5g", double(value));
  printf("\n");
}

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }

__global__ void indices(int* out) {
  int weight = threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z;
  atomicAdd(out + blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z),
            weight * (blockIdx.z + 1) + blockIdx.y);
}

struct Parameters {
  char tag;
  double scale;
  int table[5];
  float* out;
};

__global__ void by_value(bool flag, Parameters p, short offset) {
  p.table[threadIdx.x] += flag + offset;
  p.out[threadIdx.x] = p.table[threadIdx.x] * p.scale + p.table[(threadIdx.x + 1) % 5] + p.tag;
}

__global__ void math(const float* in, float* out) {
  float x = in[0], big = in[1];
  float results[] = {sinf(x),
                     cosf(big),
                     powf(x, 2.5f),
                     expf(x),
                     logf(big),
                     sqrtf(big),
                     tanhf(x),
                     erff(x),
                     atan2f(x, 3),
                     fmodf(big, x),
                     float(sin(double(big) * 1e20)),
                     float(lgamma(double(x))),
                     __expf(x),
                     rsqrtf(big),
                     __half2float(__hmul(__float2half(x), __float2half(x)))};
  for (int i = 0; i < 15; i++) out[i] = results[i];
}

__global__ void saturation(const float* in, int* out) {
  out[0] = int(in[0]) == 0x7fffffff;
  out[1] = int(-in[0]) == -0x7fffffff - 1;
  out[2] = unsigned(-in[0]);
  out[3] = int(in[1]);
  out[4] = in[2] * in[2] - in[3] != 0;  // Only a fused product keeps the last bit.
}

__global__ void talk(int n) {
  if (threadIdx.x < 2)
    printf("thread %d of %5.1f: %s %lld %c %#x%%\n", threadIdx.x, float(n), "text", 1ll << 40, 'c',
           255);
}

__constant__ int weights[2];
__device__ int counter = 5;
__managed__ int shared_with_host = 10;
__global__ void symbols() { shared_with_host += counter += weights[0] * weights[1]; }

__global__ void rows(float* data, size_t pitch) {
  reinterpret_cast<float*>(reinterpret_cast<char*>(data) + threadIdx.y * pitch)[threadIdx.x] *=
      threadIdx.y + 2;
}

__global__ void votes(int* out) {
  int count = __syncthreads_count(threadIdx.x % 3 == 0), all = __syncthreads_and(threadIdx.x < 99),
      any = __syncthreads_or(threadIdx.x == 70);
  if (threadIdx.x == 0) out[0] = count, out[1] = all != 0, out[2] = any != 0;
}

__global__ void warp_synchronous(int* out) {
  __shared__ int storage[64];
  volatile int* tile = storage;
  int t = threadIdx.x;
  tile[t] = t;
  __syncthreads();
  if (t >= 32) return;
  for (int step = 32; step > 0; step /= 2) tile[t] += tile[t + step];
  if (t == 0) *out = tile[0];
}

__device__ __noinline__ int tree_sum(int* tile, int width) {
  if (width == 1) return tile[0];
  if (threadIdx.x < width / 2) tile[threadIdx.x] += tile[threadIdx.x + width / 2];
  __syncthreads();
  int total = tree_sum(tile, width / 2);
  __syncthreads();
  return total + width;
}

__global__ void recursion(int* out, int width) {
  __shared__ int tile[128];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tree_sum(tile, width);
}

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  __device__ int area() const override { return threadIdx.x * threadIdx.x; }
};
struct Line : Shape {
  __device__ int area() const override { return -1; }
};

__global__ void heap(int* out) {
  Shape* shape = threadIdx.x % 2 ? static_cast<Shape*>(new Square) : new Line;
  out[threadIdx.x] = shape->area();
  delete shape;
}

__global__ void grid_wide(int* data) {
  int next = (blockIdx.x + 1) % gridDim.x, value = 0;
  for (int round = 0; round < 3; round++) {
    if (threadIdx.x == 0) data[blockIdx.x] += blockIdx.x + value;
    cooperative_groups::this_grid().sync();
    value = data[next];
    cooperative_groups::this_grid().sync();
  }
}

// One lane of each block takes the lock, which is right in lockstep too.
__global__ void locked(int* lock, volatile int* total) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  *total = *total + blockIdx.x;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void float_maximum(float* out) {
  float value = (threadIdx.x * 37 % 101) * 0.5f;
  for (int old = __float_as_int(*out), seen = ~old; seen != old;)
    seen = old, old = atomicCAS(reinterpret_cast<int*>(out), seen,
                                __float_as_int(fmaxf(value, __int_as_float(seen))));
}

void kernels() {
  int* out = zeros<int>(128);
  indices<<<dim3(2, 2, 2), dim3(3, 5, 2)>>>(out);
  show("indices", out, 8);
  float* floats = zeros<float>(16);
  by_value<<<1, 5>>>(true, {'a', 0.5, {1, 2, 3, 4, 5}, floats}, -3);
  show("arguments", floats, 5);
  math<<<1, 1>>>(upload<float>({1.25f, 1000}), floats);
  show("math", floats, 15);
  saturation<<<1, 1>>>(upload<float>({1e20f, NAN, 1 + 0x1p-12f, 1 + 0x1p-11f}), out);
  show("saturation and fusing", out, 5);
  talk<<<1, 40>>>(40);
  cudaDeviceSynchronize();
  votes<<<1, 96>>>(out);
  show("block votes", out, 3);
  warp_synchronous<<<1, 64>>>(out);
  show("volatile", out, 1);
  recursion<<<1, 128>>>(out, 128);
  show("recursion", out + 126, 2);
  heap<<<1, 6>>>(out);
  show("heap", out, 6);
  int* data = zeros<int>(6);
  void* arguments[] = {&data};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(grid_wide), 6, 96, arguments, 0, nullptr);
  show("grid", data, 6);
  int* lock = zeros<int>(2);
  locked<<<20, 64>>>(lock, lock + 1);
  show("lock", lock, 2);
  float* maximum = zeros<float>(1);
  float_maximum<<<3, 128>>>(maximum);
  show("compare and swap", maximum, 1);
}

void memory() {
  int values[] = {3, 4};
  cudaMemcpyToSymbol(weights, values, sizeof values);
  shared_with_host++;
  symbols<<<1, 1>>>();
  cudaMemcpyFromSymbol(values, counter, sizeof(int));
  printf("symbols: %d %d\n", values[0], shared_with_host);

  int *managed, *pinned, *mapped;
  cudaMallocManaged(&managed, 2 * sizeof(int));
  cudaHostAlloc(&pinned, 2 * sizeof(int), cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, pinned, 0);
  managed[0] = pinned[0] = 1;
  add<<<1, 1>>>(managed, 2);
  add<<<1, 1>>>(mapped, 3);
  cudaDeviceSynchronize();
  printf("managed and mapped: %d %d\n", managed[0], pinned[0]);

  float host[2][3] = {{1, 2, 3}, {4, 5, 6}}, *pitched;
  size_t pitch;
  cudaMallocPitch(&pitched, &pitch, sizeof host[0], 2);
  cudaMemcpy2D(pitched, pitch, host, sizeof host[0], sizeof host[0], 2, cudaMemcpyHostToDevice);
  rows<<<1, dim3(3, 2)>>>(pitched, pitch);
  cudaMemcpy2D(host, sizeof host[0], pitched, pitch, sizeof host[0], 2, cudaMemcpyDeviceToHost);
  show("pitched", host[0], 6);
}

void streams() {
  cudaStream_t first, second;
  cudaEvent_t start, stop;
  cudaStreamCreate(&first);
  cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1);
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  int *data, calls = 0;
  cudaMallocAsync(&data, 2 * sizeof(int), first);
  cudaEventRecord(start, first);
  cudaMemsetAsync(data, 0, 2 * sizeof(int), first);
  cudaEventRecord(stop, first);
  cudaStreamWaitEvent(second, stop, 0);
  add<<<1, 2, 0, second>>>(data, 7);
  cudaLaunchHostFunc(second, [](void* count) { ++*static_cast<int*>(count); }, &calls);
  cudaStreamSynchronize(second);
  float milliseconds = -1;
  cudaEventElapsedTime(&milliseconds, start, stop);
  printf("callbacks %d, timed %d\n", calls, milliseconds >= 0);

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  add<<<1, 1, 0, first>>>(data, 100);
  add<<<1, 2, 0, first>>>(data, 1);
  cudaStreamEndCapture(first, &graph);
  show("captured", data, 2);
  cudaGraphInstantiateWithFlags(&ready, graph, 0);
  for (int i = 0; i < 3; i++) cudaGraphLaunch(ready, first);
  cudaStreamSynchronize(first);
  show("replayed", data, 2);

  int* counts = zeros<int>(4);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; i++)
    threads.emplace_back([=] {
      for (int step = 0; step < 50; step++) add<<<1, 1>>>(counts + i, i);
    });
  for (std::thread& thread : threads) thread.join();
  show("host threads", counts, 4);
}

void errors() {
  int *data = zeros<int>(1), host[2];
  void* huge;
  int results[] = {cudaMalloc(&huge, size_t(1) << 50),
                   cudaMemcpy(host, data, 1 << 30, cudaMemcpyDeviceToHost), cudaSetDevice(77),
                   cudaGetLastError(), cudaGetLastError()};
  show("errors", results, 5);
  add<<<1, 1, 300 << 10>>>(data, 1);
  cudaError_t waited = cudaDeviceSynchronize();
  printf("too much shared memory: %d, then %s\n", int(waited),
         cudaGetErrorString(cudaGetLastError()));
}

void blas() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  float *a = upload<float>({1, 2, 3, 4, 5, 6, 7, 8}), *c = zeros<float>(8), two = 2, zero = 0, dot;
  int largest;
  cublasSaxpy(handle, 3, &two, a, 2, c, 1);
  cublasSdot(handle, 3, a, 1, c, 1, &dot);
  cublasIsamax(handle, 8, a, 1, &largest);
  printf("level 1: %g %d\n", dot, largest);
  cublasSgemv(handle, CUBLAS_OP_T, 2, 3, &two, a, 2, a + 6, 1, &zero, c, 1);
  show("gemv", c, 3);
  cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &two, a, 2, 4, a, 2, 0,
                            &zero, c, 2, 4, 2);
  show("batched", c, 8);
  cublasStrsm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
              2, 2, &two, a, 2, c, 2);
  show("trsm", c, 4);
  __half* h =
      upload<__half>({__float2half(1), __float2half(2), __float2half(3), __float2half(0.5f)});
  cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 2, &two, h, CUDA_R_16F, 2, h, CUDA_R_16F, 2,
               &zero, c, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  show("mixed precision", c, 4);
  cublasDestroy(handle);
}

int main() {
  kernels();
  memory();
  streams();
  errors();
  blas();
}
