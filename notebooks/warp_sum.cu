// Each warp sums its values with shuffles, and its first lane adds that to the total.
#include <cuda_runtime.h>
#include <cstdio>

__global__ void sum(const int* in, int* total) {
  int value = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, value);
}

int main() {
  const int n = 256;
  int host[n], result, *in, *total;
  for (int i = 0; i < n; i++) host[i] = (i * 37 + 11) % 101;
  cudaMalloc(&in, sizeof host);
  cudaMalloc(&total, sizeof result);
  cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(total, 0, sizeof result);
  sum<<<2, 128>>>(in, total);
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  printf("total = %d\n", result);
  cudaFree(in);
  cudaFree(total);
}
