// Usage: patterns NUMBERS. Five numbers for each of the kernel's accesses say which threads make
// it, and where. test_patterns.py works out what the checkers must then report.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

constexpr int kSize = 512, kWritten = 384, kBlocks = 2;

struct Access {
  int first, end, base, per_thread, per_block;

  __device__ bool is_made(int thread) const { return thread >= first && thread < end; }
  __device__ int index(int thread) const {
    return base + per_thread * thread + per_block * int(blockIdx.x);
  }
};

struct Pattern {
  Access accesses[7];
};

__global__ void follow(Pattern pattern, int* data, const int* input, int* sums) {
  __shared__ int tile[kSize];
  auto& [a, b, c, d, e, f, g] = pattern.accesses;
  int t = threadIdx.y * blockDim.x + threadIdx.x, own = 1 + blockIdx.x * 64 + t, sum = 0;
  if (a.is_made(t)) tile[a.index(t)] = own;
  if (b.is_made(t)) sum += tile[b.index(t)];
  if (c.is_made(t)) data[c.index(t)] = own;
  __syncthreads();
  if (d.is_made(t)) sum += tile[d.index(t)];
  if (e.is_made(t)) sum += input[e.index(t)];
  if (f.is_made(t)) sum += data[f.index(t)];
  __syncthreads();
  if (g.is_made(t)) data[g.index(t)] += own;
  sums[own - 1] = sum;
}

int main(int, char** arguments) {
  Pattern pattern;
  for (Access& access : pattern.accesses)
    for (int* field :
         {&access.first, &access.end, &access.base, &access.per_thread, &access.per_block})
      *field = atoi(*++arguments);
  int *data, *input, *sums;
  for (int** array : {&data, &input, &sums}) {
    cudaMalloc(array, kSize * sizeof(int));
    cudaMemset(*array, 0, kWritten * sizeof(int));
  }
  follow<<<kBlocks, dim3(16, 4)>>>(pattern, data, input, sums);
  printf("status %d\n", int(cudaDeviceSynchronize()));
}
