// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's float and double functions with a stated rounding mode: _rn to nearest, _rz toward zero,
// _rd down and _ru up.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "rounded_arithmetic.h"

// ---- What HIP lacks ----------------------------------------------------------------------------

#define CUDA_COMPAT_DIRECTED(T, name, operation, parameters, ...)                            \
  CUDA_COMPAT_FALLBACK T name##_rz parameters {                                              \
    return cuda_compat::rounded::operation(__VA_ARGS__, cuda_compat::Rounding::toward_zero); \
  }                                                                                          \
  CUDA_COMPAT_FALLBACK T name##_rd parameters {                                              \
    return cuda_compat::rounded::operation(__VA_ARGS__, cuda_compat::Rounding::down);        \
  }                                                                                          \
  CUDA_COMPAT_FALLBACK T name##_ru parameters {                                              \
    return cuda_compat::rounded::operation(__VA_ARGS__, cuda_compat::Rounding::up);          \
  }

CUDA_COMPAT_DIRECTED(float, __fadd, add, (float a, float b), a, b)
CUDA_COMPAT_DIRECTED(float, __fsub, sub, (float a, float b), a, b)
CUDA_COMPAT_DIRECTED(float, __fmul, mul, (float a, float b), a, b)
CUDA_COMPAT_DIRECTED(float, __fdiv, div, (float a, float b), a, b)
CUDA_COMPAT_DIRECTED(float, __fmaf, fma, (float a, float b, float c), a, b, c)
CUDA_COMPAT_DIRECTED(float, __fmaf_ieee, fma, (float a, float b, float c), a, b, c)
CUDA_COMPAT_DIRECTED(float, __frcp, rcp, (float a), a)
CUDA_COMPAT_DIRECTED(float, __fsqrt, sqrt, (float a), a)
CUDA_COMPAT_DIRECTED(double, __dadd, add, (double a, double b), a, b)
CUDA_COMPAT_DIRECTED(double, __dsub, sub, (double a, double b), a, b)
CUDA_COMPAT_DIRECTED(double, __dmul, mul, (double a, double b), a, b)
CUDA_COMPAT_DIRECTED(double, __ddiv, div, (double a, double b), a, b)
CUDA_COMPAT_DIRECTED(double, __fma, fma, (double a, double b, double c), a, b, c)
CUDA_COMPAT_DIRECTED(double, __drcp, rcp, (double a), a)
CUDA_COMPAT_DIRECTED(double, __dsqrt, sqrt, (double a), a)

#undef CUDA_COMPAT_DIRECTED

CUDA_COMPAT_FALLBACK float __fmaf_ieee_rn(float a, float b, float c) { return std::fma(a, b, c); }

// ---- What HIP has, with other results ----------------------------------------------------------

namespace cuda_compat {

// HIP's are plain operators, which the compiler may fuse. CUDA's exist to prevent that.
CUDA_COMPAT_INLINE float fadd_rn(float a, float b) {
  return rounded::add(a, b, Rounding::nearest_even);
}
CUDA_COMPAT_INLINE float fsub_rn(float a, float b) {
  return rounded::sub(a, b, Rounding::nearest_even);
}
CUDA_COMPAT_INLINE float fmul_rn(float a, float b) {
  return rounded::mul(a, b, Rounding::nearest_even);
}
CUDA_COMPAT_INLINE double dadd_rn(double a, double b) {
  return rounded::add(a, b, Rounding::nearest_even);
}
CUDA_COMPAT_INLINE double dsub_rn(double a, double b) {
  return rounded::sub(a, b, Rounding::nearest_even);
}
CUDA_COMPAT_INLINE double dmul_rn(double a, double b) {
  return rounded::mul(a, b, Rounding::nearest_even);
}

// HIP's are approximations.
CUDA_COMPAT_INLINE float fsqrt_rn(float a) { return rounded::sqrt(a, Rounding::nearest_even); }
CUDA_COMPAT_INLINE float frsqrt_rn(float a) { return float(1 / std::sqrt(double(a))); }

// HIP's are casts, which neither saturate at 64 bits nor give NVIDIA's value for NaN.
#define CUDA_COMPAT_TO_INTEGER(Integer, name, Float)                                               \
  CUDA_COMPAT_INLINE Integer name##_rn(Float x) {                                                  \
    return to_integer<Integer>(x, Rounding::nearest_even);                                         \
  }                                                                                                \
  CUDA_COMPAT_INLINE Integer name##_rz(Float x) {                                                  \
    return to_integer<Integer>(x, Rounding::toward_zero);                                          \
  }                                                                                                \
  CUDA_COMPAT_INLINE Integer name##_rd(Float x) { return to_integer<Integer>(x, Rounding::down); } \
  CUDA_COMPAT_INLINE Integer name##_ru(Float x) { return to_integer<Integer>(x, Rounding::up); }

CUDA_COMPAT_TO_INTEGER(long long, float2ll, float)
CUDA_COMPAT_TO_INTEGER(unsigned long long, float2ull, float)
CUDA_COMPAT_TO_INTEGER(int, double2int, double)
CUDA_COMPAT_TO_INTEGER(unsigned, double2uint, double)
CUDA_COMPAT_TO_INTEGER(long long, double2ll, double)
CUDA_COMPAT_TO_INTEGER(unsigned long long, double2ull, double)

#undef CUDA_COMPAT_TO_INTEGER

// HIP's keeps a NaN.
CUDA_COMPAT_INLINE float saturatef(float x) { return clamp_to_unit(x); }

}  // namespace cuda_compat

#endif  // __HIP__
