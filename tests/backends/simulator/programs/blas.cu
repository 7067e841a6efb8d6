// blas.expected was recorded on an NVIDIA H200.
#include <cuComplex.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstdio>

int main() {
  cublasHandle_t h;
  cublasCreate(&h);
  float *a, *c, two = 2, one = 1, norm, sum;
  double* wide;
  cudaMallocManaged(&a, 24 * sizeof(float));
  cudaMallocManaged(&c, 12 * sizeof(float));
  cudaMallocManaged(&wide, 8 * sizeof(double));
  for (int i = 0; i < 24; i++) a[i] = i * 5 % 7 - 2, c[i / 2] = 1, wide[i / 3] = i % 5;
  auto show = [&](const char* name, cublasStatus_t status) {
    cudaDeviceSynchronize();
    printf("%s %d:", name, int(status));
    for (int i = 0; i < 12; i++) printf(" %g", c[i] + 0.0f), c[i] = 1;
    printf("\n");
  };
  const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
  show("syr", cublasSsyr(h, lower, 3, &two, a, 2, c, 4));
  show("syr2", cublasSsyr2(h, upper, 3, &two, a, 1, a + 8, -1, c, 3));
  show("syr2k", cublasSsyr2k(h, lower, CUBLAS_OP_T, 3, 2, &two, a, 2, a + 9, 3, &one, c, 4));
  show("trmm", cublasStrmm(h, CUBLAS_SIDE_RIGHT, upper, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 2, 3, &two,
                           a, 3, a + 9, 2, c, 4));
  show("dgmm", cublasSdgmm(h, CUBLAS_SIDE_LEFT, 3, 2, a, 3, a + 9, 2, c, 4));
  show("dgmm", cublasSdgmm(h, CUBLAS_SIDE_RIGHT, 2, 3, a, 2, a + 9, -2, c, 3));

  auto* x = reinterpret_cast<cuComplex*>(a);
  auto* z = reinterpret_cast<cuDoubleComplex*>(wide);
  cuComplex plain, conjugated;
  cuDoubleComplex precise;
  cublasCdotu(h, 4, x, 1, x + 4, 2, &plain);
  cublasCdotc(h, 4, x, 1, x + 4, 2, &conjugated);
  cublasZdotc(h, 2, z, 1, z + 2, 1, &precise);
  cublasScnrm2(h, 5, x, 1, &norm);
  cublasScasum(h, 5, x, 2, &sum);
  printf("%g %g, %g %g, %g %g, %.4f %g\n", plain.x, plain.y, conjugated.x, conjugated.y, precise.x,
         precise.y, norm, sum);
}
