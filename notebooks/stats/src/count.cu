#include "stats.h"

__global__ void count_kernel(const int* values, int n, int limit, int* result) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned votes = __ballot_sync(0xffffffff, i < n && values[i] > limit);
  if (threadIdx.x % 32 == 0) atomicAdd(result, __popc(votes));
}

cudaError_t count_above(const int* values, int n, int limit, int* result) {
  count_kernel<<<(n + kBlockSize - 1) / kBlockSize, kBlockSize>>>(values, n, limit, result);
  return cudaGetLastError();
}
