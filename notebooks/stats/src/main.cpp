// Usage: stats [N]
#include <cstdio>
#include <cstdlib>

#include "stats.h"

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20;
  int* host = static_cast<int*>(calloc(n + 2, sizeof(int)));
  for (int i = 0; i < n; ++i) host[i] = (i * 37 + 11) % 101;

  int* device;
  size_t bytes = (n + 2) * sizeof(int);
  bool failed = cudaMalloc(&device, bytes) ||
                cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice) ||
                sum(device, n, device + n) || count_above(device, n, 50, device + n + 1) ||
                cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost) || cudaFree(device);
  printf("sum %d, %d above 50\n", host[n], host[n + 1]);
  free(host);
  return failed;
}
