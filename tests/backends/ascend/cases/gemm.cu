// The GEMM calls of cuBLAS. Each three arguments are the sizes M, N and K of one run.
#include <cublas_v2.h>

#include "harness.h"

// C = A * B, for matrices that are stored row by row.
void multiply(cublasHandle_t handle, const float* a, const float* b, float* c, int m, int n, int k) {
  const float one = 1, zero = 0;
  if (cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n) != CUBLAS_STATUS_SUCCESS) exit(1);
}

int main(int argc, char** argv) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  for (int i = 1; i + 2 < argc; i += 3) {
    const int m = atoi(argv[i]), n = atoi(argv[i + 1]), k = atoi(argv[i + 2]), room = 3;
    Array<float> a((m + room) * (k + room), 1), b((k + room) * (n + room), 2), c((m + room) * n, 3), fresh(m * n);
    Array<__half> ah(m * k, 4), bh(k * n, 5), ch(m * n, 6);
    multiply(handle, a.data, b.data, fresh.data, m, n, k);
    fresh.read();
    float alpha = 0.5f, beta = -1;
    for (cublasOperation_t first : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      for (cublasOperation_t second : {CUBLAS_OP_N, CUBLAS_OP_T}) {
        const int lda = (first == CUBLAS_OP_N ? m : k) + room, ldb = (second == CUBLAS_OP_N ? k : n) + room;
        cublasSgemm(handle, first, second, m, n, k, &alpha, a.data, lda, b.data, ldb, &beta, c.data, m + room);
        c.read();
      }
    }
    cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &alpha, ah.data, CUDA_R_16F, k, bh.data, CUDA_R_16F, k, &beta, ch.data, CUDA_R_16F, m, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    ch.read();
    const __half one = 1.0f, zero = 0.0f;
    cublasHgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, ah.data, m, bh.data, k, &zero, ch.data, m);
    ch.read();
  }
  cublasDestroy(handle);
}
