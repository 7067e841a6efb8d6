// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// cuBLAS multiplies 8-bit integers into floats, and hipBLAS only into 32-bit integers. These calls
// make that product in memory of their own, and then scale it into C. Other types pass through.
#pragma once

#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>

namespace cuda_compat {
namespace int8_detail {

struct Factor {
  const float* on_device;
  float value;

  __device__ float get() const { return on_device ? *on_device : value; }
};

// The matrices of a batch: evenly spaced, or listed in device memory.
struct Results {
  float* first;
  long long stride;
  float* const* list;
  int ld;
};

template <int = 0>
__global__ void scale(const int* sums, size_t m, size_t n, size_t total, Factor alpha, Factor beta,
                      Results c) {
  for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < total;
       i += gridDim.x * size_t(blockDim.x)) {
    size_t member = i / (m * n);
    float* matrix = c.list ? c.list[member] : c.first + member * c.stride;
    float& result = matrix[i / m % n * c.ld + i % m];
    result = alpha.get() * sums[i] + (beta.get() != 0 ? beta.get() * result : 0);
  }
}

template <int = 0>
__global__ void list_sums(int** list, int* sums, size_t size, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) list[i] = sums + i * size;
}

inline bool is_needed(hipDataType a, hipDataType c, int m, int n, int count) {
  return a == HIP_R_8I && c == HIP_R_32F && m > 0 && n > 0 && count > 0;
}

// `multiply(one, zero, sums, list)` is the integer product.
template <class Multiply>
hipblasStatus_t through_integers(hipblasHandle_t handle, int m, int n, int count, const void* alpha,
                                 const void* beta, Results c, Multiply multiply) {
  hipStream_t stream;
  hipblasPointerMode_t mode;
  if (hipblasStatus_t status = hipblasGetStream(handle, &stream)) return status;
  if (hipblasStatus_t status = hipblasGetPointerMode(handle, &mode)) return status;
  if (!alpha || !beta || c.ld < m) return HIPBLAS_STATUS_INVALID_VALUE;
  auto factor = [&](const void* pointer) {
    const float* number = static_cast<const float*>(pointer);
    return mode == HIPBLAS_POINTER_MODE_HOST ? Factor{nullptr, *number} : Factor{number, 0};
  };
  // With a per-thread default stream, null would mean another stream here than it does to hipBLAS.
  if (!stream) stream = hipStreamLegacy;
  size_t size = size_t(m) * n, total = size * count;
  void* memory;
  if (hipMallocAsync(&memory, count * sizeof(int*) + total * sizeof(int), stream) != hipSuccess)
    return HIPBLAS_STATUS_ALLOC_FAILED;
  int** list = static_cast<int**>(memory);
  int* sums = reinterpret_cast<int*>(list + count);
  if (c.list) list_sums<<<1, 256, 0, stream>>>(list, sums, size, count);
  const int one = 1, zero = 0;
  hipblasSetPointerMode(handle, HIPBLAS_POINTER_MODE_HOST);
  hipblasStatus_t status = multiply(&one, &zero, sums, reinterpret_cast<void**>(list));
  hipblasSetPointerMode(handle, mode);
  unsigned blocks = total < 1 << 22 ? (total + 255) / 256 : 1 << 14;
  if (!status) scale<<<blocks, 256, 0, stream>>>(sums, m, n, total, factor(alpha), factor(beta), c);
  return hipFreeAsync(memory, stream) == hipSuccess ? status : HIPBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace int8_detail

inline hipblasStatus_t int8_gemm_strided_batched(
    hipblasHandle_t handle, hipblasOperation_t op_a, hipblasOperation_t op_b, int m, int n, int k,
    const void* alpha, const void* a, hipDataType a_type, int lda, long long a_stride,
    const void* b, hipDataType b_type, int ldb, long long b_stride, const void* beta, void* c,
    hipDataType c_type, int ldc, long long c_stride, int count, hipblasComputeType_t compute,
    hipblasGemmAlgo_t algorithm) {
  if (!int8_detail::is_needed(a_type, c_type, m, n, count))
    return hipblasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, a_stride,
                                       b, b_type, ldb, b_stride, beta, c, c_type, ldc, c_stride,
                                       count, compute, algorithm);
  if (compute != HIPBLAS_COMPUTE_32F) return HIPBLAS_STATUS_NOT_SUPPORTED;
  return int8_detail::through_integers(
      handle, m, n, count, alpha, beta, {static_cast<float*>(c), c_stride, nullptr, ldc},
      [&](const int* one, const int* zero, int* sums, void**) {
        return hipblasGemmStridedBatchedEx(
            handle, op_a, op_b, m, n, k, one, a, a_type, lda, a_stride, b, b_type, ldb, b_stride,
            zero, sums, HIP_R_32I, m, 1ll * m * n, count, HIPBLAS_COMPUTE_32I, algorithm);
      });
}

inline hipblasStatus_t int8_gemm(hipblasHandle_t handle, hipblasOperation_t op_a,
                                 hipblasOperation_t op_b, int m, int n, int k, const void* alpha,
                                 const void* a, hipDataType a_type, int lda, const void* b,
                                 hipDataType b_type, int ldb, const void* beta, void* c,
                                 hipDataType c_type, int ldc, hipblasComputeType_t compute,
                                 hipblasGemmAlgo_t algorithm) {
  return int8_gemm_strided_batched(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type,
                                   ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

inline hipblasStatus_t int8_gemm_batched(hipblasHandle_t handle, hipblasOperation_t op_a,
                                         hipblasOperation_t op_b, int m, int n, int k,
                                         const void* alpha, const void** a, hipDataType a_type,
                                         int lda, const void** b, hipDataType b_type, int ldb,
                                         const void* beta, void** c, hipDataType c_type, int ldc,
                                         int count, hipblasComputeType_t compute,
                                         hipblasGemmAlgo_t algorithm) {
  if (!int8_detail::is_needed(a_type, c_type, m, n, count))
    return hipblasGemmBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb,
                                beta, c, c_type, ldc, count, compute, algorithm);
  if (compute != HIPBLAS_COMPUTE_32F) return HIPBLAS_STATUS_NOT_SUPPORTED;
  return int8_detail::through_integers(
      handle, m, n, count, alpha, beta, {nullptr, 0, reinterpret_cast<float**>(c), ldc},
      [&](const int* one, const int* zero, int*, void** list) {
        return hipblasGemmBatchedEx(handle, op_a, op_b, m, n, k, one, a, a_type, lda, b, b_type,
                                    ldb, zero, list, HIP_R_32I, m, count, HIPBLAS_COMPUTE_32I,
                                    algorithm);
      });
}

}  // namespace cuda_compat
