// CUDA's min and max. HIP has them on the host only for int, to which it silently converts every
// other type, and on the device it works out mixed arguments in double.
#pragma once

#include <hip/hip_runtime.h>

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

#undef CUDA_COMPAT_INTEGERS
#undef CUDA_COMPAT_UNSIGNED
#undef CUDA_COMPAT_FLOATS
