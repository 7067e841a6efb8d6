// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// atomicAdd for half and bfloat16. HIP's unsafeAtomicAdd does nothing on fine-grained memory;
// these work on any.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "memory_access.h"

#define CUDA_COMPAT_HALF_ATOMIC(T, add)                                          \
  CUDA_COMPAT_DEVICE_FALLBACK T atomicAdd(T* address, T value) {                 \
    return cuda_compat::atomic_update(                                           \
        address, [=](T x) { return add(x, value); }, cuda_compat::device_scope); \
  }

CUDA_COMPAT_HALF_ATOMIC(__half, __hadd_rn)
CUDA_COMPAT_HALF_ATOMIC(__half2, __hadd2_rn)
CUDA_COMPAT_HALF_ATOMIC(__hip_bfloat16, __hadd_rn)
CUDA_COMPAT_HALF_ATOMIC(__hip_bfloat162, __hadd2_rn)

#endif  // __HIP__
