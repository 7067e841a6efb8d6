// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The vectors of four 8-byte elements, with CUDA's alignment of 16 bytes. HIP's have 32.
// They lie outside any namespace, so that templates find a program's operators on them.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __cplusplus
#define CUDA_COMPAT_VECTOR(NAME, T)                                                         \
  struct alignas(16) cuda_##NAME {                                                          \
    T x, y, z, w;                                                                           \
    __host__ __device__ operator NAME() const { return NAME(x, y, z, w); }                  \
  };                                                                                        \
  __host__ __device__ constexpr cuda_##NAME make_cuda_##NAME(T x, T y, T z, T w) {          \
    return {x, y, z, w};                                                                    \
  }                                                                                         \
  namespace cuda_compat {                                                                   \
  __host__ __device__ inline cuda_##NAME realigned(NAME v) { return {v.x, v.y, v.z, v.w}; } \
  }
#else
#define CUDA_COMPAT_VECTOR(NAME, T)                                \
  typedef struct __attribute__((aligned(16))) cuda_##NAME {        \
    T x, y, z, w;                                                  \
  } cuda_##NAME;                                                   \
  static inline cuda_##NAME make_cuda_##NAME(T x, T y, T z, T w) { \
    return (cuda_##NAME){x, y, z, w};                              \
  }
#endif

CUDA_COMPAT_VECTOR(long4, long)
CUDA_COMPAT_VECTOR(ulong4, unsigned long)
CUDA_COMPAT_VECTOR(longlong4, long long)
CUDA_COMPAT_VECTOR(ulonglong4, unsigned long long)
CUDA_COMPAT_VECTOR(double4, double)

#undef CUDA_COMPAT_VECTOR
