// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// cuBLAS's compute types and math modes as those that hipBLAS accepts. The fast ones only allow
// less precision, and the pedantic ones ask for what rocBLAS does anyway.
#pragma once

#include <hipblas/hipblas.h>

namespace cuda_compat {

inline hipblasComputeType_t compute_type(hipblasComputeType_t type) {
  switch (type) {
    case HIPBLAS_COMPUTE_16F_PEDANTIC:
      return HIPBLAS_COMPUTE_16F;
    case HIPBLAS_COMPUTE_32F_PEDANTIC:
    case HIPBLAS_COMPUTE_32F_FAST_16F:
    case HIPBLAS_COMPUTE_32F_FAST_16BF:
    case HIPBLAS_COMPUTE_32F_FAST_TF32:
      return HIPBLAS_COMPUTE_32F;
    case HIPBLAS_COMPUTE_64F_PEDANTIC:
      return HIPBLAS_COMPUTE_64F;
    case HIPBLAS_COMPUTE_32I_PEDANTIC:
      return HIPBLAS_COMPUTE_32I;
    default:
      return type;
  }
}

// cuBLAS also takes a data type that stands for a compute type.
inline hipblasComputeType_t compute_type(hipDataType type) {
  switch (type) {
    case HIP_R_16F:
      return HIPBLAS_COMPUTE_16F;
    case HIP_R_32I:
      return HIPBLAS_COMPUTE_32I;
    case HIP_R_64F:
    case HIP_C_64F:
      return HIPBLAS_COMPUTE_64F;
    default:
      return HIPBLAS_COMPUTE_32F;
  }
}

inline hipblasMath_t math_mode(hipblasMath_t) { return HIPBLAS_DEFAULT_MATH; }

}  // namespace cuda_compat
