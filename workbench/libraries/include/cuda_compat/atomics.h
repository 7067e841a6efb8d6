// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's atomic functions that HIP lacks: those of block scope, and some types and operations.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "memory_access.h"

#define CUDA_COMPAT_BLOCK_ATOMIC(name, operation)                                                \
  template <class T>                                                                             \
  __device__ T name(T* address, cuda_compat::Same<T> value) {                                    \
    return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, cuda_compat::block_scope); \
  }

CUDA_COMPAT_BLOCK_ATOMIC(atomicAdd_block, fetch_add)
CUDA_COMPAT_BLOCK_ATOMIC(atomicSub_block, fetch_sub)
CUDA_COMPAT_BLOCK_ATOMIC(atomicExch_block, exchange)
CUDA_COMPAT_BLOCK_ATOMIC(atomicMin_block, fetch_min)
CUDA_COMPAT_BLOCK_ATOMIC(atomicMax_block, fetch_max)
CUDA_COMPAT_BLOCK_ATOMIC(atomicAnd_block, fetch_and)
CUDA_COMPAT_BLOCK_ATOMIC(atomicOr_block, fetch_or)
CUDA_COMPAT_BLOCK_ATOMIC(atomicXor_block, fetch_xor)

template <class T>
__device__ T atomicCAS_block(T* address, cuda_compat::Same<T> expected,
                             cuda_compat::Same<T> value) {
  __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED, cuda_compat::block_scope);
  return expected;
}

#define CUDA_COMPAT_WRAPPING_ATOMIC(name, builtin, scope)                        \
  CUDA_COMPAT_DEVICE_FALLBACK unsigned name(unsigned* address, unsigned limit) { \
    return builtin(address, limit, __ATOMIC_RELAXED, scope);                     \
  }

CUDA_COMPAT_WRAPPING_ATOMIC(atomicInc_block, __builtin_amdgcn_atomic_inc32, "workgroup")
CUDA_COMPAT_WRAPPING_ATOMIC(atomicDec_block, __builtin_amdgcn_atomic_dec32, "workgroup")

// PCIe carries no wrapping increment, so these two are loops of compare-and-swap.
CUDA_COMPAT_DEVICE_FALLBACK unsigned atomicInc_system(unsigned* address, unsigned limit) {
  return cuda_compat::atomic_increment(address, limit, cuda_compat::system_scope);
}
CUDA_COMPAT_DEVICE_FALLBACK unsigned atomicDec_system(unsigned* address, unsigned limit) {
  return cuda_compat::atomic_decrement(address, limit, cuda_compat::system_scope);
}

#define CUDA_COMPAT_SIGNED_ATOMIC(name)                                             \
  CUDA_COMPAT_DEVICE_FALLBACK long long name(long long* address, long long value) { \
    return name(reinterpret_cast<unsigned long long*>(address),                     \
                static_cast<unsigned long long>(value));                            \
  }

CUDA_COMPAT_SIGNED_ATOMIC(atomicAnd)
CUDA_COMPAT_SIGNED_ATOMIC(atomicOr)
CUDA_COMPAT_SIGNED_ATOMIC(atomicXor)
CUDA_COMPAT_SIGNED_ATOMIC(atomicAnd_system)
CUDA_COMPAT_SIGNED_ATOMIC(atomicOr_system)
CUDA_COMPAT_SIGNED_ATOMIC(atomicXor_system)

// As in CUDA, each element is atomic by itself.
#define CUDA_COMPAT_VECTOR_ATOMIC(name)                                         \
  CUDA_COMPAT_DEVICE_FALLBACK float2 name(float2* address, float2 value) {      \
    return make_float2(name(&address->x, value.x), name(&address->y, value.y)); \
  }                                                                             \
  CUDA_COMPAT_DEVICE_FALLBACK float4 name(float4* address, float4 value) {      \
    return make_float4(name(&address->x, value.x), name(&address->y, value.y),  \
                       name(&address->z, value.z), name(&address->w, value.w)); \
  }

CUDA_COMPAT_VECTOR_ATOMIC(atomicAdd)
CUDA_COMPAT_VECTOR_ATOMIC(atomicAdd_block)
CUDA_COMPAT_VECTOR_ATOMIC(atomicAdd_system)

#endif  // __HIP__
