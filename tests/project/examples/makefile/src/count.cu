#include "count.h"

__global__ void count_kernel(int how_many, unsigned *bins) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < how_many) atomicAdd(&bins[index * index % BINS], 1u);
}

void count_remainders(int how_many, unsigned *bins) {
  count_kernel<<<(how_many + 63) / 64, 64>>>(how_many, bins);
}
