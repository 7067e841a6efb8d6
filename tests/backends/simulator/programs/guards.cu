// Prints how many of 256 threads pass each guard.
#include <cuda_runtime.h>

#include <climits>
#include <cstdio>
#include <numeric>

template <int kGuard>
__global__ void mark(int* marks, int n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  bool passes[] = {int(i) < n,
                   i - 10 >= n / 5u,
                   int(i + (INT_MAX - 9)) >= INT_MIN + n / 5,
                   i > 0 && i < n - 1,
                   size_t(i - 10) + 10 >= n + 10ul || i < 10,
                   2 * i < n};
  if (passes[kGuard]) marks[i] = 1;
}

int main() {
  for (auto kernel : {mark<0>, mark<1>, mark<2>, mark<3>, mark<4>, mark<5>}) {
    int* marks;
    cudaMallocManaged(&marks, 256 * sizeof(int));
    cudaMemset(marks, 0, 256 * sizeof(int));
    kernel<<<4, 64>>>(marks, 100);
    cudaDeviceSynchronize();
    printf("%d\n", std::accumulate(marks, marks + 256, 0));
  }
}
