#include "stats.h"

__global__ void sum_kernel(const int* values, int n, int* result) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(result, values[i]);
}

cudaError_t sum(const int* values, int n, int* result) {
  sum_kernel<<<(n + kBlockSize - 1) / kBlockSize, kBlockSize>>>(values, n, result);
  return cudaGetLastError();
}
