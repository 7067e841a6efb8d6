// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The rest of CUDA's device functions and qualifiers that HIP lacks.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "memory_access.h"

// Hints to NVIDIA's compiler, which do not change results.
#ifndef __grid_constant__
#define __grid_constant__
#endif
#ifndef __inline_hint__
#define __inline_hint__
#endif
#ifndef __maxnreg__
#define __maxnreg__(count)
#endif

CUDA_COMPAT_DEVICE_FALLBACK __attribute__((noreturn)) void __trap() { __builtin_trap(); }
CUDA_COMPAT_DEVICE_FALLBACK void __brkpt() { __builtin_debugtrap(); }

// CUDA promises between none and twice the time, and at most a millisecond. A step is 64 cycles.
CUDA_COMPAT_DEVICE_FALLBACK void __nanosleep(unsigned nanoseconds) {
  for (unsigned slept = 0; slept < nanoseconds && slept < 1000000; slept += 40)
    __builtin_amdgcn_s_sleep(1);
}

CUDA_COMPAT_DEVICE_FALLBACK int syncthreads_count(bool vote) { return __syncthreads_count(vote); }
CUDA_COMPAT_DEVICE_FALLBACK bool syncthreads_and(bool vote) { return __syncthreads_and(vote); }
CUDA_COMPAT_DEVICE_FALLBACK bool syncthreads_or(bool vote) { return __syncthreads_or(vote); }

// ---- Numbers -----------------------------------------------------------------------------------

CUDA_COMPAT_FALLBACK unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
CUDA_COMPAT_FALLBACK unsigned umax(unsigned a, unsigned b) { return a < b ? b : a; }
CUDA_COMPAT_FALLBACK long long llmin(long long a, long long b) { return a < b ? a : b; }
CUDA_COMPAT_FALLBACK long long llmax(long long a, long long b) { return a < b ? b : a; }
CUDA_COMPAT_FALLBACK unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return a < b ? a : b;
}
CUDA_COMPAT_FALLBACK unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return a < b ? b : a;
}
CUDA_COMPAT_FALLBACK double fdivide(double a, double b) { return a / b; }
CUDA_COMPAT_FALLBACK unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
CUDA_COMPAT_FALLBACK unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
CUDA_COMPAT_FALLBACK unsigned long long __nv_bswap64(unsigned long long x) {
  return __builtin_bswap64(x);
}

// ---- Address spaces ----------------------------------------------------------------------------

CUDA_COMPAT_DEVICE_FALLBACK unsigned __isShared(const void* p) { return cuda_compat::is_shared(p); }
CUDA_COMPAT_DEVICE_FALLBACK unsigned __isLocal(const void* p) { return cuda_compat::is_local(p); }
CUDA_COMPAT_DEVICE_FALLBACK unsigned __isGlobal(const void* p) { return cuda_compat::is_global(p); }

CUDA_COMPAT_DEVICE_FALLBACK size_t __cvta_generic_to_shared(const void* p) {
  return cuda_compat::to_offset<cuda_compat::shared_space>(p);
}
CUDA_COMPAT_DEVICE_FALLBACK void* __cvta_shared_to_generic(size_t offset) {
  return cuda_compat::from_offset<cuda_compat::shared_space>(offset);
}
CUDA_COMPAT_DEVICE_FALLBACK size_t __cvta_generic_to_local(const void* p) {
  return cuda_compat::to_offset<cuda_compat::local_space>(p);
}
CUDA_COMPAT_DEVICE_FALLBACK void* __cvta_local_to_generic(size_t offset) {
  return cuda_compat::from_offset<cuda_compat::local_space>(offset);
}
CUDA_COMPAT_DEVICE_FALLBACK unsigned __nvvm_get_smem_pointer(void* p) {
  return cuda_compat::to_offset<cuda_compat::shared_space>(p);
}

// Global and constant addresses are generic ones.
CUDA_COMPAT_DEVICE_FALLBACK size_t __cvta_generic_to_global(const void* p) { return size_t(p); }
CUDA_COMPAT_DEVICE_FALLBACK size_t __cvta_generic_to_constant(const void* p) { return size_t(p); }
CUDA_COMPAT_DEVICE_FALLBACK void* __cvta_global_to_generic(size_t bits) { return (void*)bits; }
CUDA_COMPAT_DEVICE_FALLBACK void* __cvta_constant_to_generic(size_t bits) { return (void*)bits; }

// ---- Pipeline primitives -----------------------------------------------------------------------
// The copy is complete when it returns, so there is nothing to commit or to wait for.

CUDA_COMPAT_DEVICE_FALLBACK void __pipeline_memcpy_async(void* target, const void* source,
                                                         size_t size, size_t zeros = 0) {
  if (size == 4)
    cuda_compat::copy_or_zero<4>(target, source, size - zeros);
  else if (size == 8)
    cuda_compat::copy_or_zero<8>(target, source, size - zeros);
  else
    cuda_compat::copy_or_zero<16>(target, source, size - zeros);
}
CUDA_COMPAT_DEVICE_FALLBACK void __pipeline_commit() {}
CUDA_COMPAT_DEVICE_FALLBACK void __pipeline_wait_prior(size_t) {}

#endif  // __HIP__
