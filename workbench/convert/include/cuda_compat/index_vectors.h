// threadIdx and its kin as whole values. In CUDA they convert to both uint3 and dim3.
#pragma once

#include <hip/hip_runtime.h>

namespace cuda_compat {

// For threadIdx and blockIdx.
struct index3 : uint3 {
  __device__ explicit index3(dim3 value) : uint3(value.x, value.y, value.z) {}
  __device__ operator dim3() const { return dim3(x, y, z); }
};

// For blockDim and gridDim.
struct size3 : dim3 {
  __device__ explicit size3(dim3 value) : dim3(value) {}
  __device__ operator uint3() const { return uint3(x, y, z); }
};

}  // namespace cuda_compat
