// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's min and max. HIP has them on the host only for int, to which it silently converts every
// other type, and on the device it works out mixed arguments in double.
#pragma once

#include <hip/hip_runtime.h>

#include <type_traits>

// These are templates, so that a plain function of HIP's or of the program's wins a tie.
#define CUDA_COMPAT_INTEGERS(R, A, B)                                                     \
  template <int = 0>                                                                      \
  __host__ __device__ inline R(min)(A a, B b) {                                           \
    return static_cast<R>(b) < static_cast<R>(a) ? static_cast<R>(b) : static_cast<R>(a); \
  }                                                                                       \
  template <int = 0>                                                                      \
  __host__ __device__ inline R(max)(A a, B b) {                                           \
    return static_cast<R>(a) < static_cast<R>(b) ? static_cast<R>(b) : static_cast<R>(a); \
  }

// With one unsigned argument, both compare as unsigned.
#define CUDA_COMPAT_UNSIGNED(T)                            \
  CUDA_COMPAT_INTEGERS(unsigned T, unsigned T, unsigned T) \
  CUDA_COMPAT_INTEGERS(unsigned T, T, unsigned T)          \
  CUDA_COMPAT_INTEGERS(unsigned T, unsigned T, T)

// A number wins over a NaN.
#define CUDA_COMPAT_FLOATS(SUFFIX, R, A, B)     \
  template <int = 0>                            \
  __host__ __device__ inline R(min)(A a, B b) { \
    return __builtin_fmin##SUFFIX(a, b);        \
  }                                             \
  template <int = 0>                            \
  __host__ __device__ inline R(max)(A a, B b) { \
    return __builtin_fmax##SUFFIX(a, b);        \
  }

CUDA_COMPAT_INTEGERS(long, long, long)
CUDA_COMPAT_INTEGERS(long long, long long, long long)
CUDA_COMPAT_UNSIGNED(int)
CUDA_COMPAT_UNSIGNED(long)
CUDA_COMPAT_UNSIGNED(long long)
CUDA_COMPAT_FLOATS(f, float, float, float)
CUDA_COMPAT_FLOATS(, double, double, double)
CUDA_COMPAT_FLOATS(, double, float, double)
CUDA_COMPAT_FLOATS(, double, double, float)

// A narrow integer or an enum beside another integer is promoted first.
#define CUDA_COMPAT_PROMOTED(NAME)                                                     \
  template <class A, class B, cuda_compat::if_promoted<A, B> = 0>                      \
  __attribute__((enable_if(true, ""))) __host__ __device__ inline auto(NAME)(A a, B b) \
      ->decltype(+a + +b) {                                                            \
    return (NAME)(+a, +b);                                                             \
  }

namespace cuda_compat {

template <class T>
constexpr bool is_integer() {
  return std::is_integral<T>::value || std::is_enum<T>::value;
}
template <class T>
constexpr bool is_promoted() {
  return sizeof(T) < sizeof(int) || std::is_enum<T>::value;
}
template <class A, class B>
using if_promoted =
    typename std::enable_if<is_integer<A>() && is_integer<B>() && !std::is_same<A, B>::value &&
                                (is_promoted<A>() || is_promoted<B>()),
                            int>::type;

}  // namespace cuda_compat

CUDA_COMPAT_PROMOTED(min)
CUDA_COMPAT_PROMOTED(max)

#undef CUDA_COMPAT_PROMOTED
#undef CUDA_COMPAT_INTEGERS
#undef CUDA_COMPAT_UNSIGNED
#undef CUDA_COMPAT_FLOATS
