// C = A * B, with one thread for each element.
// matmul [N [FILE]] writes A, B and C to FILE.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                     \
  do {                                  \
    cudaError_t status = (call);        \
    if (status != cudaSuccess) {        \
      puts(cudaGetErrorString(status)); \
      exit(1);                          \
    }                                   \
  } while (0)

__global__ void matmul(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n && col < n) {
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
  }
}

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64;
  size_t count = size_t(n) * n, bytes = count * sizeof(float);
  std::vector<float> a(count), b(count), c(count);
  for (size_t i = 0; i < count; ++i) {
    a[i] = float(i * 37 % 101) / 101.0f - 0.5f;
    b[i] = float(i * 53 % 103) / 103.0f - 0.5f;
  }

  float *d_a, *d_b, *d_c;
  CHECK(cudaMalloc(&d_a, bytes));
  CHECK(cudaMalloc(&d_b, bytes));
  CHECK(cudaMalloc(&d_c, bytes));
  CHECK(cudaMemcpy(d_a, a.data(), bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(d_b, b.data(), bytes, cudaMemcpyHostToDevice));

  dim3 block(16, 16);
  dim3 grid((n + block.x - 1) / block.x, (n + block.y - 1) / block.y);
  matmul<<<grid, block>>>(d_a, d_b, d_c, n);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(c.data(), d_c, bytes, cudaMemcpyDeviceToHost));

  printf("N = %d, %u x %u blocks, C[0][0] = %.4f\n", n, grid.x, grid.y, c[0]);
  if (argc > 2) {
    FILE* file = fopen(argv[2], "wb");
    if (!file) {
      perror(argv[2]);
      return 1;
    }
    for (const auto* matrix : {&a, &b, &c}) fwrite(matrix->data(), 1, bytes, file);
    fclose(file);
  }

  CHECK(cudaFree(d_a));
  CHECK(cudaFree(d_b));
  CHECK(cudaFree(d_c));
  return 0;
}
