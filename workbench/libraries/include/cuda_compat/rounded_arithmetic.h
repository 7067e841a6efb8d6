// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Arithmetic on float and double in any of IEEE 754's rounding modes, never fused with its
// neighbours. It leaves the GPU's mode register alone: each operation rounds to nearest, finds the
// sign of its own error exactly, and steps to the next number if the mode demands that.
#pragma once

#include "float_formats.h"

namespace cuda_compat {
namespace rounded {

// `excess` has the sign of the true result minus `nearest`, and is zero if they are equal.
template <class T>
CUDA_COMPAT_INLINE T step(T nearest, T excess, Rounding rounding) {
  const bool negative = __builtin_signbit(nearest);
  if (rounding == Rounding::toward_zero) rounding = negative ? Rounding::up : Rounding::down;
  const bool up = rounding == Rounding::up;
  if (!(up ? excess > 0 : excess < 0)) return nearest;
  return from_bits<T>(to_bits(nearest) + (up != negative ? 1 : -1));
}

template <class T>
CUDA_COMPAT_INLINE bool is_ordinary(T x) {
  return x != 0 && __builtin_isfinite(x);
}

// What rounding takes from `a + b`, exactly.
template <class T>
CUDA_COMPAT_INLINE T excess_of_sum(T a, T b) {
#pragma clang fp contract(off)
  return std::fabs(a) < std::fabs(b) ? a - ((a + b) - b) : b - ((a + b) - a);
}

template <class T>
CUDA_COMPAT_INLINE T add(T a, T b, Rounding rounding) {
#pragma clang fp contract(off)
  const T sum = a + b;
  if (rounding == Rounding::nearest_even || !is_ordinary(a) || !is_ordinary(b)) {
    return rounding == Rounding::down ? -(-a - b) : sum;
  }
  if (sum == 0) return rounding == Rounding::down ? T(-0.0) : sum;
  return step(sum, excess_of_sum(a, b), rounding);
}

template <class T>
CUDA_COMPAT_INLINE T sub(T a, T b, Rounding rounding) {
  return add(a, -b, rounding);
}

// Products and quotients are checked on their fractions alone, where nothing underflows.
template <class T>
CUDA_COMPAT_INLINE T mul(T a, T b, Rounding rounding) {
#pragma clang fp contract(off)
  const T product = a * b;
  if (rounding == Rounding::nearest_even || !is_ordinary(a) || !is_ordinary(b)) return product;
  int a_exponent, b_exponent;
  a = std::frexp(a, &a_exponent);
  b = std::frexp(b, &b_exponent);
  return step(product, std::fma(a, b, -std::ldexp(product, -a_exponent - b_exponent)), rounding);
}

template <class T>
CUDA_COMPAT_INLINE T div(T a, T b, Rounding rounding) {
#pragma clang fp contract(off)
  const T quotient = a / b;
  if (rounding == Rounding::nearest_even || !is_ordinary(a) || !is_ordinary(b)) return quotient;
  int a_exponent, b_exponent;
  a = std::frexp(a, &a_exponent);
  b = std::frexp(b, &b_exponent);
  const T remainder = std::fma(-std::ldexp(quotient, b_exponent - a_exponent), b, a);
  return step(quotient, b < 0 ? -remainder : remainder, rounding);
}

template <class T>
CUDA_COMPAT_INLINE T rcp(T a, Rounding rounding) {
  return div(T(1), a, rounding);
}

template <class T>
CUDA_COMPAT_INLINE T sqrt(T a, Rounding rounding) {
#pragma clang fp contract(off)
  const T root = std::sqrt(a);
  if (rounding == Rounding::nearest_even || !is_ordinary(root)) return root;
  int exponent;
  const T fraction = std::frexp(root, &exponent);
  return step(root, std::fma(-fraction, fraction, std::ldexp(a, -2 * exponent)), rounding);
}

// A number with the sign of the exact sum. The terms are rewritten as parts whose bits do not
// overlap, of which the largest decides.
template <class T>
CUDA_COMPAT_INLINE T sign_of_sum(T (&terms)[4]) {
#pragma clang fp contract(off)
  for (int last = 1; last < 4; last++) {
    for (int i = 0; i < last; i++) {
      const T excess = excess_of_sum(terms[i], terms[last]);
      terms[last] += terms[i];
      terms[i] = excess;
    }
  }
  T largest = 0;
  for (T term : terms) largest = term != 0 ? term : largest;
  return largest;
}

template <class T>
CUDA_COMPAT_INLINE T excess_of_fma(T a, T b, T c, T nearest) {
#pragma clang fp contract(off)
  constexpr int digits = std::numeric_limits<T>::digits;
  if (__builtin_isinf(nearest)) return -nearest;
  int a_exponent, b_exponent, c_exponent;
  a = std::frexp(a, &a_exponent);
  b = std::frexp(b, &b_exponent);
  c = std::frexp(c, &c_exponent);
  const int scale = a_exponent + b_exponent, gap = c_exponent - scale;
  if (c != 0 && gap > digits + 2) return a * b;  // The product is too small to move `c`.
  // Far below the product's last bit, only the sign of `c` matters.
  c = std::ldexp(c, gap < -3 * digits ? -3 * digits : gap);
  T terms[4] = {std::fma(a, b, -(a * b)), a * b, c, -std::ldexp(nearest, -scale)};
  return sign_of_sum(terms);
}

template <class T>
CUDA_COMPAT_INLINE T fma(T a, T b, T c, Rounding rounding) {
  const T nearest = std::fma(a, b, c);
  if (rounding == Rounding::nearest_even) return nearest;
  const bool may_be_inexact = is_ordinary(a) && is_ordinary(b) && __builtin_isfinite(c);
  const T excess = may_be_inexact ? excess_of_fma(a, b, c, nearest) : T(0);
  if (nearest != 0 || excess != 0 || rounding != Rounding::down)
    return step(nearest, excess, rounding);
  // An exact zero that is rounded down is negative, unless both terms are +0.
  return __builtin_signbit(a) != __builtin_signbit(b) || __builtin_signbit(c) ? T(-0.0) : T(0);
}

// `a * b + c` for bfloat16 values, as a float that rounds to bfloat16 as the true result would.
// A plain fma may land exactly between two of them. The product of two is exact as a float.
CUDA_COMPAT_INLINE float fma_for_bfloat16(float a, float b, float c) {
#pragma clang fp contract(off)
  const float nearest = std::fma(a, b, c), excess = excess_of_sum(a * b, c);
  if (uint16_t(to_bits(nearest)) != 0x8000 || !__builtin_isfinite(excess)) return nearest;
  return step(nearest, excess, excess > 0 ? Rounding::up : Rounding::down);
}

}  // namespace rounded
}  // namespace cuda_compat
