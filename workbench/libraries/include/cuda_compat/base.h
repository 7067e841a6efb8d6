// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// What the headers of device functions share.
#pragma once

#include <hip/hip_runtime.h>
#include <stdint.h>

#include <limits>
#include <type_traits>

#define CUDA_COMPAT_INLINE __host__ __device__ inline

// Starts a function that CUDA has and HIP lacks. Being a template, it gives way to a plain function
// with the same signature, so it never clashes with the program's own or with a later HIP's.
#define CUDA_COMPAT_FALLBACK \
  template <int = 0>         \
  CUDA_COMPAT_INLINE
#define CUDA_COMPAT_DEVICE_FALLBACK \
  template <int = 0>                \
  __device__ inline

namespace cuda_compat {

// A parameter of this type converts its argument instead of deducing `T` from it.
template <class T>
using Same = typename std::enable_if<true, T>::type;

template <bool Condition, class Then, class Else>
using If = typename std::conditional<Condition, Then, Else>::type;

template <class T>
using IfInteger = typename std::enable_if<std::is_integral<T>::value, int>::type;

template <size_t Bytes>
using Word = If<Bytes == 1, uint8_t, If<Bytes == 2, uint16_t, If<Bytes == 4, uint32_t, uint64_t>>>;

template <class To, class From>
CUDA_COMPAT_INLINE To from_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes must be equal");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

template <class T>
CUDA_COMPAT_INLINE Word<sizeof(T)> to_bits(const T& value) {
  return from_bits<Word<sizeof(T)>>(value);
}

// The value of the integer type `To` that is nearest to the integer `x`.
template <class To, class From>
CUDA_COMPAT_INLINE To clamp_to(From x) {
  constexpr To lowest = std::numeric_limits<To>::lowest(), highest = std::numeric_limits<To>::max();
  if (x < 0) return int64_t(x) < int64_t(lowest) ? lowest : To(x);
  return uint64_t(x) > uint64_t(highest) ? highest : To(x);
}

}  // namespace cuda_compat
