// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// In CUDA, uint3 and dim3 convert to each other, and threadIdx and its kin to both.
#pragma once

#include <hip/hip_runtime.h>

namespace cuda_compat {

__host__ __device__ constexpr dim3 to_dim3(uint3 value) { return dim3(value.x, value.y, value.z); }
__host__ __device__ constexpr uint3 to_uint3(dim3 value) { return {value.x, value.y, value.z}; }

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
