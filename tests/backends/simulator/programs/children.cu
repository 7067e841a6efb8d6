// Launches from device code. Without an argument it runs the scenarios of children.expected.
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Log {
  int count, entries[63];
};

__device__ void note(Log* log, int value) { log->entries[atomicAdd(&log->count, 1)] = value; }
static __device__ int last_leaf;
static __global__ void leaf(Log* log, int value) { note(log, last_leaf = value); }

// A stream's next launch waits for all that the one before has launched, also for its tail.
__global__ void middle(Log* log, int value) {
  note(log, value);
  leaf<<<1, 1, 0, cudaStreamTailLaunch>>>(log, value + 2);
  leaf<<<1, 1>>>(log, value + 1);
}

__global__ void nested(Log* log) {
  note(log, 1);
  middle<<<1, 1, 0, cudaStreamTailLaunch>>>(log, 30);
  leaf<<<1, 1, 0, cudaStreamTailLaunch>>>(log, 40);
  middle<<<1, 1>>>(log, 10);
  middle<<<1, 1>>>(log, 20);
}

__global__ void events(Log* log) {
  cudaStream_t first, second;
  cudaEvent_t done;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  middle<<<1, 1, 0, first>>>(log, 10);
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(second, done, 0);
  leaf<<<1, 1, 0, second>>>(log, 20);
  cudaEventDestroy(done);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

__global__ void chain(Log* log, int left) {
  if (left % 100 == 0) note(log, left);
#if __CUDA_ARCH__ >= 350
  if (left) chain<<<1, 1, 0, cudaStreamTailLaunch>>>(log, left - 1);
#endif
}

struct Scale {
  const char by;
  double plus;
};

template <int N, class T>
__global__ void typed(Log* log, char small, Scale scale, float4 four, const T* from, int* none,
                      double last = 5) {
  extern __shared__ int room[];
  room[threadIdx.x] = threadIdx.x + blockIdx.y;
  __syncthreads();
  if (threadIdx.x || blockIdx.y != 1) return;
  for (double value : {1. * N, 1. * small, scale.by + scale.plus, 1. * four.w, 1. * *from,
                       1. * !none, last, 1. * room[blockDim.x - 1]})
    note(log, value);
}

template <int N>
__global__ void arguments(Log* log) {
  constexpr int kNext = N + 1;
  typed<kNext><<<dim3(1, 2), 70, 70 * sizeof(int)>>>(log, 2.5f, Scale{1, 2}, make_float4(0, 0, 0, 4),
                                                     log->entries + 62, NULL);
}

__global__ void total(Log* log, int* numbers, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += numbers[i];
  note(log, sum);
  cudaFree(numbers);
}

__global__ void add(int* numbers, int value) { atomicAdd(numbers + threadIdx.x, value); }

__global__ void memory(Log* log) {
  int* numbers;
  note(log, cudaMalloc(&numbers, 8 * sizeof(int)));
  cudaMemsetAsync(numbers, 0, 8 * sizeof(int), 0);
  add<<<3, 2>>>(numbers, 5);
  cudaMemcpyAsync(numbers + 4, numbers, 4 * sizeof(int), cudaMemcpyDeviceToDevice, 0);
  total<<<1, 1>>>(log, numbers, 8);
}

#define SPAWN(kernel, ...) kernel<<<1, 1, 0, cudaStreamFireAndForget>>>(__VA_ARGS__)
__device__ void spawn(int* sum, int value) { SPAWN(add, sum, value); }

__global__ void wide(Log* log) {
  atomicExch(&log->count, 1);
  spawn(log->entries, blockIdx.x * blockDim.x + threadIdx.x);
}

__host__ __device__ void either_side(Log* log, int value) { middle<<<1, 1>>>(log, value); }
__global__ void calls_it(Log* log) { either_side(log, 20); }

// Each thread has its own last error.
__global__ void errors(Log* log) {
  atomicExch(&log->count, 9);
  int* own = log->entries + 3 * threadIdx.x;
  add<<<threadIdx.x ? 1 : 0, threadIdx.x == 2 ? 2000 : 1>>>(log->entries + 62, 0);
  __syncthreads();
  own[0] = cudaPeekAtLastError() != cudaSuccess;
  own[1] = cudaGetLastError() != cudaSuccess;
  own[2] = cudaGetLastError();
}

inline __device__ void never_called(Log* log) { leaf<<<1, 1>>>(log, 0); }
__global__ void flood(int* sum) { add<<<1, 1>>>(sum, 1); }

int main(int count, char** words) {
  Log *log, seen = {};
  cudaStream_t stream;
  cudaMalloc(&log, sizeof seen);
  cudaStreamCreate(&stream);
  auto show = [&](const char* name) {
    cudaMemcpy(&seen, log, sizeof seen, cudaMemcpyDeviceToHost);
    if (name) printf("%s:", name);
    for (int i = 0; name && i < seen.count; i++) printf(" %d", seen.entries[i]);
    if (name) printf(" (%d)\n", cudaGetLastError());
    memset(&seen, 0, sizeof seen), seen.entries[62] = 6;
    cudaMemcpy(log, &seen, sizeof seen, cudaMemcpyHostToDevice);
  };
  cudaMemset(log, 0, sizeof seen), show(nullptr);
  if (count > 1 && !strcmp(words[1], "flood")) {
    flood<<<1025, 64>>>(log->entries);  // One block more than a port's queue holds.
  } else if (count > 1) {
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    nested<<<1, 1, 0, stream>>>(log);
  }
  if (count > 1) return 0;

  size_t limit = 0;
  cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount);
  printf("limit: %zu\n", limit);
  cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096);
  nested<<<1, 1, 0, stream>>>(log);
  leaf<<<1, 1, 0, stream>>>(log, 50);
  show("nested");
  int last = 0;
  if (cudaMemcpyFromSymbol(&last, last_leaf, sizeof last) || last != 50) return 1;
  events<<<1, 1>>>(log), show("events");
  chain<<<1, 1>>>(log, 300), show("chain");
  arguments<0><<<1, 1>>>(log), show("arguments");
  arguments<6><<<1, 1>>>(log), show("arguments");
  memory<<<1, 1>>>(log), show("memory");
  wide<<<3, 70>>>(log), show("wide");
  either_side(log, 10);
  void* values[] = {&log};
  cudaLaunchKernel((void*)calls_it, 1, 1, values, 0, stream), show("either side");
  errors<<<1, 3>>>(log), show("errors");
}
