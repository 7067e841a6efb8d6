/** What a new file from the launcher starts with. */
export const STARTER = `#include <cuda_runtime.h>

#include <cstdio>

__global__ void square(int* values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = i * i;
}

int main() {
  const int n = 100;
  int host[n], *device;
  cudaMalloc(&device, sizeof host);
  square<<<(n + 63) / 64, 64>>>(device, n);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d\\n", host[n - 1]);
  cudaFree(device);
}
`;
