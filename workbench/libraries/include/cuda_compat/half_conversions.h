// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's conversions to and from half and bfloat16, in every rounding mode.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "float_formats.h"

namespace cuda_compat {

CUDA_COMPAT_INLINE __half to_half(double x, Rounding rounding) {
  return __ushort_as_half(HalfFormat::encode(x, rounding));
}

CUDA_COMPAT_INLINE __hip_bfloat16 to_bfloat16(double x, Rounding rounding) {
  return __ushort_as_bfloat16(Bfloat16Format::encode(x, rounding));
}

}  // namespace cuda_compat

// Each of these takes the start of a definition, up to its name without the mode. `convert` gets
// `value`, an expression of the parameter `x`, and the mode.
#define CUDA_COMPAT_DIRECTED_MODES(start, From, convert, value)                     \
  start##_rz(From x) { return convert(value, cuda_compat::Rounding::toward_zero); } \
  start##_rd(From x) { return convert(value, cuda_compat::Rounding::down); }        \
  start##_ru(From x) { return convert(value, cuda_compat::Rounding::up); }
#define CUDA_COMPAT_ALL_MODES(start, From, convert, value)                           \
  start##_rn(From x) { return convert(value, cuda_compat::Rounding::nearest_even); } \
  CUDA_COMPAT_DIRECTED_MODES(start, From, convert, value)

#define CUDA_COMPAT_FOR_INTEGERS(define)                                                      \
  define(short, short) define(ushort, unsigned short) define(int, int) define(uint, unsigned) \
      define(ll, long long) define(ull, unsigned long long)

// ---- What HIP lacks ----------------------------------------------------------------------------

#define CUDA_COMPAT_BFLOAT16_CONVERSIONS(name, Integer)                                   \
  CUDA_COMPAT_ALL_MODES(CUDA_COMPAT_FALLBACK Integer __bfloat162##name, __hip_bfloat16,   \
                        cuda_compat::to_integer<Integer>, __bfloat162float(x))            \
  CUDA_COMPAT_ALL_MODES(CUDA_COMPAT_FALLBACK __hip_bfloat16 __##name##2bfloat16, Integer, \
                        cuda_compat::to_bfloat16, cuda_compat::to_sticky_double(x))

CUDA_COMPAT_FOR_INTEGERS(CUDA_COMPAT_BFLOAT16_CONVERSIONS)
CUDA_COMPAT_DIRECTED_MODES(CUDA_COMPAT_FALLBACK __hip_bfloat16 __float2bfloat16, float,
                           cuda_compat::to_bfloat16, x)

CUDA_COMPAT_FALLBACK __hip_bfloat16 __float2bfloat16_rn(float x) { return __float2bfloat16(x); }
CUDA_COMPAT_FALLBACK __hip_bfloat162 make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) {
  return {x, y};
}
CUDA_COMPAT_FALLBACK __hip_bfloat162 __floats2bfloat162_rn(float x, float y) {
  return {__float2bfloat16(x), __float2bfloat16(y)};
}
CUDA_COMPAT_FALLBACK __hip_bfloat162 __float2bfloat162_rn(float x) {
  return __bfloat162bfloat162(__float2bfloat16(x));
}
CUDA_COMPAT_FALLBACK __half __double2half(double x) {
  return cuda_compat::to_half(x, cuda_compat::Rounding::nearest_even);
}

// HIP has these only on the device.
#define CUDA_COMPAT_HALF_ON_HOST(name, Integer)             \
  template <int = 0>                                        \
  __host__ inline __half __##name##2half_rn(Integer x) {    \
    return __double2half(cuda_compat::to_sticky_double(x)); \
  }
CUDA_COMPAT_FOR_INTEGERS(CUDA_COMPAT_HALF_ON_HOST)

CUDA_COMPAT_FALLBACK signed char __half2char_rz(__half x) {
  return cuda_compat::to_integer<signed char>(__half2float(x), cuda_compat::Rounding::toward_zero);
}
CUDA_COMPAT_FALLBACK unsigned char __half2uchar_rz(__half x) {
  return cuda_compat::to_integer<unsigned char>(__half2float(x),
                                                cuda_compat::Rounding::toward_zero);
}
CUDA_COMPAT_FALLBACK signed char __bfloat162char_rz(__hip_bfloat16 x) {
  return cuda_compat::to_integer<signed char>(__bfloat162float(x),
                                              cuda_compat::Rounding::toward_zero);
}
CUDA_COMPAT_FALLBACK unsigned char __bfloat162uchar_rz(__hip_bfloat16 x) {
  return cuda_compat::to_integer<unsigned char>(__bfloat162float(x),
                                                cuda_compat::Rounding::toward_zero);
}

CUDA_COMPAT_DEVICE_FALLBACK __hip_bfloat16 __ldg(const __hip_bfloat16* address) { return *address; }
CUDA_COMPAT_DEVICE_FALLBACK __hip_bfloat162 __ldg(const __hip_bfloat162* address) {
  return *address;
}

// ---- What HIP has, with other results ----------------------------------------------------------

namespace cuda_compat {

// HIP's ignore the mode in their names: they truncate to integers, and round to the nearest half.
#define CUDA_COMPAT_HALF_CONVERSIONS(name, Integer)                                          \
  CUDA_COMPAT_ALL_MODES(CUDA_COMPAT_INLINE Integer half2##name, __half, to_integer<Integer>, \
                        __half2float(x))                                                     \
  CUDA_COMPAT_DIRECTED_MODES(CUDA_COMPAT_INLINE __half name##2half, Integer, to_half,        \
                             to_sticky_double(x))

CUDA_COMPAT_FOR_INTEGERS(CUDA_COMPAT_HALF_CONVERSIONS)

// HIP's ignore the mode in host code.
CUDA_COMPAT_DIRECTED_MODES(CUDA_COMPAT_INLINE __half float2half, float, to_half, x)

// HIP's rounds twice, first to a float.
CUDA_COMPAT_INLINE __hip_bfloat16 int2bfloat16_rn(int x) {
  return to_bfloat16(x, Rounding::nearest_even);
}

}  // namespace cuda_compat
