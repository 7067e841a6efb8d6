#include "factor.h"

static __device__ int total;

static __global__ void scale(int value) {
  __shared__ int parts[2];
  parts[threadIdx.x] = value * factor;
  __syncthreads();
  if (threadIdx.x == 0) total = parts[1];
}

extern "C" int ENTRY(int value) {
  scale<<<1, 2>>>(value);
  cudaMemcpyFromSymbol(&value, total, sizeof value);
  return value;
}
