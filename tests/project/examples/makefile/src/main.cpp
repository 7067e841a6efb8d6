#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "count.h"

int main(int argc, char **argv) {
  unsigned bins[BINS], *on_device;
  cudaMalloc((void **)&on_device, sizeof bins);
  cudaMemset(on_device, 0, sizeof bins);
  count_remainders(argc > 1 ? atoi(argv[1]) : 100, on_device);
  cudaMemcpy(bins, on_device, sizeof bins, cudaMemcpyDeviceToHost);
  for (unsigned count : bins) printf("%u\n", count);
}
