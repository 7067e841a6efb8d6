// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Conversions between integers and floating-point formats, rounded once, with NVIDIA's results
// for NaN and for values out of range.
#pragma once

#include <cmath>

#include "base.h"

namespace cuda_compat {

enum class Rounding { nearest_even, toward_zero, down, up, nearest_away };

template <class Float>
CUDA_COMPAT_INLINE Float round_to_integral(Float x, Rounding rounding) {
  switch (rounding) {
    case Rounding::toward_zero:
      return __builtin_elementwise_trunc(x);
    case Rounding::down:
      return __builtin_elementwise_floor(x);
    case Rounding::up:
      return __builtin_elementwise_ceil(x);
    case Rounding::nearest_away:
      return __builtin_elementwise_round(x);
    default:
      return __builtin_elementwise_rint(x);
  }
}

// Saturates. NaN becomes 0, or the top bit alone if either type has 64 bits.
template <class Integer, class Float>
CUDA_COMPAT_INLINE Integer to_integer(Float x, Rounding rounding) {
  using Limits = std::numeric_limits<Integer>;
  constexpr bool is_wide = sizeof(Integer) == 8 || sizeof(Float) == 8;
  if (x != x) return is_wide ? Integer(1ull << (8 * sizeof(Integer) - 1)) : 0;
  const Float integral = round_to_integral(x, rounding);
  if (integral <= Float(Limits::lowest())) return Limits::lowest();
  return integral >= Float(Limits::max()) ? Limits::max() : Integer(integral);
}

// Clamps to [0, 1]. NaN becomes 0.
template <class Float>
CUDA_COMPAT_INLINE Float clamp_to_unit(Float x) {
  return x > Float(0) ? (x < Float(1) ? x : Float(1)) : Float(0);
}

// A binary floating-point format of at most 32 bits. Without infinities, its top exponent holds
// ordinary numbers, and only the pattern of all ones is NaN.
template <int ExponentBits, int FractionBits, bool HasInfinity = true>
struct FloatFormat {
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr uint32_t sign_bit = 1u << (ExponentBits + FractionBits);
  static constexpr uint32_t nan = sign_bit - 1;
  static constexpr uint32_t overflow = HasInfinity ? nan >> FractionBits << FractionBits : nan;
  static constexpr uint32_t largest = overflow - 1;

  // With `stay_finite`, what is too large becomes the largest finite number.
  template <class Float>
  CUDA_COMPAT_INLINE static uint32_t encode(Float x, Rounding rounding, bool stay_finite = false) {
    if (x != x) return nan;
    const bool negative = __builtin_signbit(x);
    const uint32_t sign = negative ? sign_bit : 0;
    if (__builtin_isinf(x)) return sign | (overflow - stay_finite);
    int exponent;
    std::frexp(x, &exponent);
    exponent = x == 0 || exponent < 2 - bias ? 1 - bias : exponent - 1;
    // Counted in units of the last place, a carry out of the fraction raises the exponent.
    const Float units = round_to_integral(std::ldexp(x, FractionBits - exponent), rounding);
    const uint64_t bits =
        (uint64_t(exponent + bias - 1) << FractionBits) + uint32_t(std::fabs(units));
    if (bits <= largest) return sign | uint32_t(bits);
    const bool inward =
        rounding == Rounding::toward_zero || rounding == (negative ? Rounding::up : Rounding::down);
    return sign | (overflow - (stay_finite || inward));
  }

  CUDA_COMPAT_INLINE static float decode(uint32_t bits) {
    const uint32_t magnitude = bits & nan;
    if (magnitude > largest && !(HasInfinity && magnitude == overflow)) return __builtin_nanf("");
    const int exponent = magnitude >> FractionBits ? magnitude >> FractionBits : 1;
    const float units = magnitude - ((exponent - 1) << FractionBits);
    const float value =
        magnitude > largest ? __builtin_inff() : std::ldexp(units, exponent - bias - FractionBits);
    return bits & sign_bit ? -value : value;
  }
};

using SingleFormat = FloatFormat<8, 23>;
using Tf32Format = FloatFormat<8, 10>;
using HalfFormat = FloatFormat<5, 10>;
using Bfloat16Format = FloatFormat<8, 7>;
using E5m2Format = FloatFormat<5, 2>;
using E4m3Format = FloatFormat<4, 3, false>;

// A double that rounds to any narrower format as the integer itself would: bits that do not fit
// are not rounded, but remembered in the lowest one that does.
template <class Integer>
CUDA_COMPAT_INLINE double to_sticky_double(Integer x) {
  if (sizeof(Integer) < 8 || std::fabs(double(x)) < 9007199254740992.0) return double(x);
  return double((int64_t(x >> 6 >> 5)) | ((x & 0x7ff) != 0)) * 2048;
}

}  // namespace cuda_compat
