// What hipBLAS itself refuses, before it calls rocBLAS. Every product is empty.
#include <hipblas/hipblas.h>

#include <cstdio>
#include <initializer_list>

int main() {
  hipblasHandle_t handle;
  printf("create: %d %d\n", hipblasCreate(nullptr), hipblasCreate(&handle));
  for (int mode = 0; mode < 6; mode++)
    printf("math mode %d: %d\n", mode, hipblasSetMathMode(handle, hipblasMath_t(mode)));
  printf("pointer mode: %d\n", hipblasSetPointerMode(handle, hipblasPointerMode_t(2)));

  const double factor[2] = {};
  const hipblasOperation_t plain = HIPBLAS_OP_N;
  auto product = [&](hipDataType a, hipDataType b, hipDataType c, int compute, int algorithm) {
    auto type = hipblasComputeType_t(compute);
    auto method = hipblasGemmAlgo_t(algorithm);
    printf(
        " %d/%d/%d",
        hipblasGemmEx(handle, plain, plain, 0, 0, 0, factor, nullptr, a, 1, nullptr, b, 1, factor,
                      nullptr, c, 1, type, method),
        hipblasGemmBatchedEx(handle, plain, plain, 0, 0, 0, factor, nullptr, a, 1, nullptr, b, 1,
                             factor, nullptr, c, 1, 0, type, method),
        hipblasGemmStridedBatchedEx(handle, plain, plain, 0, 0, 0, factor, nullptr, a, 1, 0,
                                    nullptr, b, 1, 0, factor, nullptr, c, 1, 0, 0, type, method));
  };
  const hipDataType types[] = {HIP_R_8I,  HIP_R_8U,  HIP_R_32I, HIP_R_16F, HIP_R_16BF,
                               HIP_R_32F, HIP_R_64F, HIP_C_32F, HIP_C_64F};
  for (hipDataType a : types)
    for (hipDataType b : {a, HIP_R_32F})
      for (hipDataType c : types) {
        printf("types %d %d %d:", a, b, c);
        for (int compute = 0; compute <= HIPBLAS_COMPUTE_32I_PEDANTIC; compute++)
          product(a, b, c, compute, HIPBLAS_GEMM_DEFAULT);
        printf("\n");
      }
  printf("cuBLAS's algorithms:");
  for (int algorithm : {-1, 0, 99})
    product(HIP_R_32F, HIP_R_32F, HIP_R_32F, HIPBLAS_COMPUTE_32F, algorithm);

  const float one = 1;
  printf("\ncuBLAS's numbers: %d %d\n",
         hipblasSgemm(handle, hipblasOperation_t(0), plain, 0, 0, 0, &one, nullptr, 1, nullptr, 1,
                      &one, nullptr, 1),
         hipblasSsyr(handle, hipblasFillMode_t(1), 0, &one, nullptr, 1, nullptr, 1));
  for (int status = 0; status <= HIPBLAS_STATUS_INVALID_ENUM; status++)
    puts(hipblasStatusToString(hipblasStatus_t(status)));
}
