// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PTX's loads, stores, atomics and copies. An address is a char*, so that offsets count bytes.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "memory_access.h"
#include "ptx.h"

namespace ptx_compat {

using cuda_compat::block_scope;
using cuda_compat::copy_or_zero;
using cuda_compat::device_scope;
using cuda_compat::is_global;
using cuda_compat::is_local;
using cuda_compat::is_shared;
using cuda_compat::load_coherent;
using cuda_compat::load_streaming;
using cuda_compat::Scope;
using cuda_compat::store_coherent;
using cuda_compat::store_streaming;
using cuda_compat::system_scope;

// ---- Addresses, from pointers or integers ------------------------------------------------------

template <class T>
__device__ char* generic(T address) {
  return (char*)uintptr_t(address);
}

template <class T>
__device__ char* generic(T* address) {
  return (char*)address;
}

template <class T>
__device__ char* shared(T offset) {
  return cuda_compat::from_offset<cuda_compat::shared_space>(uintptr_t(offset));
}

template <class T>
__device__ char* local(T offset) {
  return cuda_compat::from_offset<cuda_compat::local_space>(uintptr_t(offset));
}

__device__ inline uint32_t shared_offset(const void* address) {
  return cuda_compat::to_offset<cuda_compat::shared_space>(address);
}

__device__ inline uint32_t local_offset(const void* address) {
  return cuda_compat::to_offset<cuda_compat::local_space>(address);
}

// ---- Loads and stores --------------------------------------------------------------------------

// PTX's memory has no types, so these may touch an object of any.
template <class T>
struct Untyped {
  typedef T __attribute__((may_alias)) Type;
};

template <class T>
__device__ T load(const void* address) {
  return *static_cast<const typename Untyped<T>::Type*>(address);
}

template <class T>
__device__ void store(void* address, T value) {
  *static_cast<typename Untyped<T>::Type*>(address) = value;
}

template <class T>
__device__ T load_volatile(const void* address) {
  return *static_cast<const volatile typename Untyped<T>::Type*>(address);
}

template <class T>
__device__ void store_volatile(void* address, T value) {
  *static_cast<volatile typename Untyped<T>::Type*>(address) = value;
}

// ---- Atomics, which return the value before ----------------------------------------------------

#define PTX_COMPAT_ATOM(name, operation)                                                 \
  template <class T>                                                                     \
  __device__ T name(void* address, T value, Scope scope, int order = __ATOMIC_RELAXED) { \
    return operation(static_cast<T*>(address), value, order, scope);                     \
  }

PTX_COMPAT_ATOM(atom_add, __hip_atomic_fetch_add)
PTX_COMPAT_ATOM(atom_min, __hip_atomic_fetch_min)
PTX_COMPAT_ATOM(atom_max, __hip_atomic_fetch_max)
PTX_COMPAT_ATOM(atom_and, __hip_atomic_fetch_and)
PTX_COMPAT_ATOM(atom_or, __hip_atomic_fetch_or)
PTX_COMPAT_ATOM(atom_xor, __hip_atomic_fetch_xor)
PTX_COMPAT_ATOM(atom_exch, __hip_atomic_exchange)

template <class T>
__device__ T atom_inc(void* address, T limit, Scope scope, int order = __ATOMIC_RELAXED) {
  return cuda_compat::atomic_increment(static_cast<T*>(address), limit, scope, order);
}

template <class T>
__device__ T atom_dec(void* address, T limit, Scope scope, int order = __ATOMIC_RELAXED) {
  return cuda_compat::atomic_decrement(static_cast<T*>(address), limit, scope, order);
}

// For the 16-bit floating-point types and their pairs.
template <class T>
__device__ T atom_add_noftz(void* address, T value, Scope scope, int order = __ATOMIC_RELAXED) {
  return cuda_compat::atomic_update(
      static_cast<T*>(address), [=](T x) { return T(x + value); }, scope, order);
}

template <class T>
__device__ T atom_cas(void* address, T expected, T value, Scope scope,
                      int order = __ATOMIC_RELAXED) {
  const bool acquires = order == __ATOMIC_ACQUIRE || order == __ATOMIC_ACQ_REL;
  __hip_atomic_compare_exchange_strong(static_cast<T*>(address), &expected, value, order,
                                       acquires ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED, scope);
  return expected;
}

}  // namespace ptx_compat

#endif  // __HIP__
