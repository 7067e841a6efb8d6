// cuBLAS's GemmEx calls take either a compute type or a data type that stands for one.
#pragma once

#include <hipblas/hipblas.h>

namespace cuda_compat {

inline hipblasComputeType_t compute_type(hipblasComputeType_t type) { return type; }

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

}  // namespace cuda_compat
