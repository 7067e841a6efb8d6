// Kernels that run long enough to be optimised in the middle of a launch, and one that does not.
#include <cstdio>
#include <vector>

__device__ unsigned total;
__constant__ unsigned weights[4];
__device__ const unsigned kTable[4] = {3, 5, 7, 11};

__device__ unsigned twice(unsigned x) { return 2 * x; }
__device__ unsigned (*kept)(unsigned);

__global__ void brief() { kept = twice; }

__global__ void walk(const unsigned* in, unsigned n, unsigned past_end) {
  unsigned sum = 0, stride = gridDim.x * blockDim.x;
  for (unsigned base = 0; base < n; base += stride) {
    unsigned i = base + blockIdx.x * blockDim.x + threadIdx.x;
    sum += in[i + past_end] * weights[i % 4] + kTable[i / 4 % 4];  // out-of-bounds
  }
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);
}

__global__ void through_pointer(unsigned rounds) {
  unsigned sum = 0;
#ifdef CALLS
  for (unsigned i = 0; i < rounds; i++) sum += kept(i);
#else
  for (unsigned i = 0; i < rounds; i++) sum += weights[i % 4];
#endif
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) printf("%d %u\n", kept == twice, sum);
}

int main(int count, char**) {
  const unsigned n = 1 << 22, given[4] = {1, 2, 4, 8}, table[4] = {3, 5, 7, 11};
  std::vector<unsigned> values(n);
  unsigned expected = 0, found, *in;
  for (unsigned i = 0; i < n; i++)
    expected += (values[i] = i * 2654435761u) * given[i % 4] + table[i / 4 % 4];
  cudaMalloc(&in, 4 * n);
  cudaMemcpy(in, values.data(), 4 * n, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(weights, given, sizeof given);
  brief<<<1, 1>>>();
  walk<<<4, 256>>>(in, n, 0);
  through_pointer<<<64, 64>>>(4000);
  cudaMemcpyFromSymbol(&found, total, 4);
  printf("%s\n", found == expected ? "right" : "wrong");
  if (count > 1) walk<<<4, 256>>>(in, n, 1);
  cudaDeviceSynchronize();
}
