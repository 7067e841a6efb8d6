#include <stats/sum.h>

__global__ void sum_kernel(const int *values, int count, int *total) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  int value = index < count ? values[index] : 0;
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}

cudaError_t add_up(const int *values, int count, int *total) {
  sum_kernel<<<(count + 127) / 128, 128>>>(values, count, total);
  return cudaGetLastError();
}
