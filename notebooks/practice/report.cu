// Prints how many of each 32 values are negative. votes.cu has the kernel.
#include <cuda_runtime.h>
#include <cstdio>

cudaError_t count_negatives(const float* values, int* counts, int warps);

int main() {
  const int warps = 4;
  float* values;
  int* counts;
  cudaMallocManaged(&values, 32 * warps * sizeof(float));
  cudaMallocManaged(&counts, warps * sizeof(int));
  for (int i = 0; i < 32 * warps; i++) values[i] = i * i % 23 - i / 8;
  if (count_negatives(values, counts, warps) != cudaSuccess) return 1;
  for (int warp = 0; warp < warps; warp++) printf("warp %d: %d\n", warp, counts[warp]);
  cudaFree(values);
  cudaFree(counts);
}
