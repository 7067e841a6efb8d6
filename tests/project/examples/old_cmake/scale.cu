#include <stdio.h>

__global__ void scale(float *values, float factor) { values[threadIdx.x] = factor * threadIdx.x; }

int main() {
  float values[64], *on_device;
  cudaMalloc(&on_device, sizeof values);
  scale<<<1, 64>>>(on_device, 1.5f);
  cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost);
  printf("last %g\n", values[63]);
}
