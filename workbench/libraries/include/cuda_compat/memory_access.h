// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Loads, stores and address spaces as NVIDIA's GPUs have them, for any type that copies as bytes.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "base.h"

namespace cuda_compat {

enum Scope {
  block_scope = __HIP_MEMORY_SCOPE_WORKGROUP,
  device_scope = __HIP_MEMORY_SCOPE_AGENT,
  system_scope = __HIP_MEMORY_SCOPE_SYSTEM,
};

// A `T` as the widest integers that its alignment allows.
template <class T, class Unit = Word<alignof(T)>>
struct Pieces {
  typedef Unit __attribute__((may_alias)) Piece;
  static constexpr int count = sizeof(T) / sizeof(Piece);
  Piece at[count];
};

// Reads past the caches that are private to a part of `scope`. Programs count on this of the .cg
// and .cv hints, to see what other blocks wrote.
template <class T>
__device__ T load_coherent(const void* address, Scope scope, int order = __ATOMIC_RELAXED) {
  auto* source = static_cast<const typename Pieces<T>::Piece*>(address);
  Pieces<T> pieces;
  for (auto& piece : pieces.at) piece = __hip_atomic_load(source++, order, scope);
  return from_bits<T>(pieces);
}

template <class T>
__device__ void store_coherent(void* address, T value, Scope scope, int order = __ATOMIC_RELAXED) {
  auto* target = static_cast<typename Pieces<T>::Piece*>(address);
  for (auto piece : from_bits<Pieces<T>>(value).at)
    __hip_atomic_store(target++, piece, order, scope);
}

// A hint applies to a whole access, so 16 aligned bytes must stay one piece.
typedef uint32_t FourWords __attribute__((ext_vector_type(4)));
template <class T>
using WidePieces = Pieces<T, If<alignof(T) < 16, Word<alignof(T)>, FourWords>>;

// For data that is used once, and should not displace other data from the caches.
template <class T>
__device__ T load_streaming(const void* address) {
  auto* source = static_cast<const typename WidePieces<T>::Piece*>(address);
  WidePieces<T> pieces;
  for (auto& piece : pieces.at) piece = __builtin_nontemporal_load(source++);
  return from_bits<T>(pieces);
}

template <class T>
__device__ void store_streaming(void* address, T value) {
  auto* target = static_cast<typename WidePieces<T>::Piece*>(address);
  for (auto piece : from_bits<WidePieces<T>>(value).at)
    __builtin_nontemporal_store(piece, target++);
}

// Atomically replaces the value by `change(value)`, and returns the one before.
template <class T, class Change>
CUDA_COMPAT_INLINE T atomic_update(T* address, Change change, int scope,
                                   int order = __ATOMIC_RELAXED) {
  typedef Word<sizeof(T)> __attribute__((may_alias)) Bits;
  Bits* bits = reinterpret_cast<Bits*>(address);
  Word<sizeof(T)> seen = __hip_atomic_load(bits, __ATOMIC_RELAXED, scope);
  while (!__hip_atomic_compare_exchange_strong(bits, &seen, to_bits<T>(change(from_bits<T>(seen))),
                                               order, __ATOMIC_RELAXED, scope)) {
  }
  return from_bits<T>(seen);
}

// Counts up to `limit`, then starts again at 0.
__device__ inline unsigned atomic_increment(unsigned* address, unsigned limit, int scope,
                                            int order = __ATOMIC_RELAXED) {
  return atomic_update(address, [=](unsigned x) { return x >= limit ? 0 : x + 1; }, scope, order);
}

// Counts down to 0, then starts again at `limit`.
__device__ inline unsigned atomic_decrement(unsigned* address, unsigned limit, int scope,
                                            int order = __ATOMIC_RELAXED) {
  return atomic_update(
      address, [=](unsigned x) { return x == 0 || x > limit ? limit : x - 1; }, scope, order);
}

// AMD's GPUs have no asynchronous copy, so this one is complete when it returns. The first `filled`
// of the `size` bytes come from `source`, and the rest are zero. Both addresses align to `size`.
template <size_t Size>
__device__ void copy_or_zero(void* target, const void* source, size_t filled = Size) {
  if (filled >= Size) {
    __builtin_memcpy(__builtin_assume_aligned(target, Size), __builtin_assume_aligned(source, Size),
                     Size);
    return;
  }
  for (size_t i = 0; i < Size; i++) {
    static_cast<char*>(target)[i] = i < filled ? static_cast<const char*>(source)[i] : 0;
  }
}

// A shared or local address is a 32-bit offset, on both vendors' GPUs.
enum Space { shared_space = 3, local_space = 5 };

template <Space S>
__device__ uint32_t to_offset(const void* pointer) {
  return uint32_t(uintptr_t((const __attribute__((address_space(S))) void*)pointer));
}

template <Space S>
__device__ char* from_offset(uint32_t offset) {
  return (char*)(__attribute__((address_space(S))) char*)uintptr_t(offset);
}

__device__ inline bool is_shared(const void* pointer) {
  return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)pointer);
}

__device__ inline bool is_local(const void* pointer) {
  return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void*)pointer);
}

__device__ inline bool is_global(const void* pointer) {
  return !is_shared(pointer) && !is_local(pointer);
}

}  // namespace cuda_compat

#endif  // __HIP__
