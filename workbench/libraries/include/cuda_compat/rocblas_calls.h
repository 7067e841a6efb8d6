// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Calls rocBLAS with the arguments that cuBLAS takes.
#pragma once

#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#include <hip/library_types.h>
#include <hipblas-common/hipblas-common.h>
#include <rocblas/rocblas.h>

#include <type_traits>

namespace cuda_compat {

// rocBLAS has half and complex types of its own, with the layout of HIP's.
template <class... Parameters, class... Arguments>
rocblas_status call_rocblas(rocblas_status (*function)(Parameters...), Arguments... arguments) {
  return function((Parameters)arguments...);
}

inline rocblas_datatype rocblas_type(hipDataType type) {
  switch (type) {
    case HIP_R_8I:
      return rocblas_datatype_i8_r;
    case HIP_R_32I:
      return rocblas_datatype_i32_r;
    case HIP_R_16F:
      return rocblas_datatype_f16_r;
    case HIP_R_16BF:
      return rocblas_datatype_bf16_r;
    case HIP_R_32F:
      return rocblas_datatype_f32_r;
    case HIP_R_64F:
      return rocblas_datatype_f64_r;
    case HIP_C_32F:
      return rocblas_datatype_f32_c;
    case HIP_C_64F:
      return rocblas_datatype_f64_c;
    default:
      return rocblas_datatype_invalid;
  }
}

inline rocblas_datatype rocblas_compute_type(hipDataType type, hipDataType) {
  return rocblas_type(type);
}

// cuBLAS's compute types give only the precision. The result says whether it is complex.
inline rocblas_datatype rocblas_compute_type(hipblasComputeType_t type, hipDataType result) {
  switch (type) {
    case HIPBLAS_COMPUTE_16F:
    case HIPBLAS_COMPUTE_16F_PEDANTIC:
      return rocblas_datatype_f16_r;
    case HIPBLAS_COMPUTE_32I:
    case HIPBLAS_COMPUTE_32I_PEDANTIC:
      return rocblas_datatype_i32_r;
    case HIPBLAS_COMPUTE_64F:
    case HIPBLAS_COMPUTE_64F_PEDANTIC:
      return result == HIP_C_64F ? rocblas_datatype_f64_c : rocblas_datatype_f64_r;
    default:
      return result == HIP_C_32F ? rocblas_datatype_f32_c : rocblas_datatype_f32_r;
  }
}

// rocBLAS reads C and writes D. cuBLAS has one matrix for both.
template <class Compute>
rocblas_status gemm_ex(rocblas_handle handle, rocblas_operation op_a, rocblas_operation op_b, int m,
                       int n, int k, const void* alpha, const void* a, hipDataType a_type, int lda,
                       const void* b, hipDataType b_type, int ldb, const void* beta, void* c,
                       hipDataType c_type, int ldc, Compute compute, rocblas_gemm_algo algorithm) {
  return rocblas_gemm_ex(handle, op_a, op_b, m, n, k, alpha, a, rocblas_type(a_type), lda, b,
                         rocblas_type(b_type), ldb, beta, c, rocblas_type(c_type), ldc, c,
                         rocblas_type(c_type), ldc, rocblas_compute_type(compute, c_type),
                         algorithm, 0, 0);
}

template <class Compute>
rocblas_status gemm_batched_ex(rocblas_handle handle, rocblas_operation op_a,
                               rocblas_operation op_b, int m, int n, int k, const void* alpha,
                               const void* const a[], hipDataType a_type, int lda,
                               const void* const b[], hipDataType b_type, int ldb, const void* beta,
                               void* const c[], hipDataType c_type, int ldc, int count,
                               Compute compute, rocblas_gemm_algo algorithm) {
  return rocblas_gemm_batched_ex(handle, op_a, op_b, m, n, k, alpha, a, rocblas_type(a_type), lda,
                                 b, rocblas_type(b_type), ldb, beta, c, rocblas_type(c_type), ldc,
                                 const_cast<void**>(c), rocblas_type(c_type), ldc, count,
                                 rocblas_compute_type(compute, c_type), algorithm, 0, 0);
}

template <class Compute>
rocblas_status gemm_strided_batched_ex(rocblas_handle handle, rocblas_operation op_a,
                                       rocblas_operation op_b, int m, int n, int k,
                                       const void* alpha, const void* a, hipDataType a_type,
                                       int lda, long long stride_a, const void* b,
                                       hipDataType b_type, int ldb, long long stride_b,
                                       const void* beta, void* c, hipDataType c_type, int ldc,
                                       long long stride_c, int count, Compute compute,
                                       rocblas_gemm_algo algorithm) {
  return rocblas_gemm_strided_batched_ex(
      handle, op_a, op_b, m, n, k, alpha, a, rocblas_type(a_type), lda, stride_a, b,
      rocblas_type(b_type), ldb, stride_b, beta, c, rocblas_type(c_type), ldc, stride_c, c,
      rocblas_type(c_type), ldc, stride_c, count, rocblas_compute_type(compute, c_type), algorithm,
      0, 0);
}

}  // namespace cuda_compat
