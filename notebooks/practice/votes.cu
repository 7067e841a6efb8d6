// Each warp counts its negative values with one ballot. report.cu has main().
#include <cuda_runtime.h>

__global__ void tally(const float* values, int* counts) {
  unsigned negative = __ballot_sync(0xffffffff, values[threadIdx.x] < 0);
  if (threadIdx.x % 32 == 0) counts[threadIdx.x / 32] = __popc(negative);
}

cudaError_t count_negatives(const float* values, int* counts, int warps) {
  tally<<<1, 32 * warps>>>(values, counts);
  return cudaDeviceSynchronize();
}
