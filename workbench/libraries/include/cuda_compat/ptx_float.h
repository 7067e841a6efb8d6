// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PTX's floating-point instructions and conversions.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "ptx.h"
#include "rounded_arithmetic.h"

namespace ptx_compat {

using cuda_compat::Rounding;
constexpr Rounding rn = Rounding::nearest_even, rna = Rounding::nearest_away,
                   rz = Rounding::toward_zero, rm = Rounding::down, rp = Rounding::up;

// ---- Arithmetic --------------------------------------------------------------------------------

// With a rounding mode, float and double arithmetic is never fused.
using cuda_compat::rounded::add;
using cuda_compat::rounded::div;
using cuda_compat::rounded::fma;
using cuda_compat::rounded::mul;
using cuda_compat::rounded::rcp;
using cuda_compat::rounded::sqrt;
using cuda_compat::rounded::sub;

// The 16-bit types and their pairs only round to nearest.
template <class T>
__device__ T add(T a, T b) {
#pragma clang fp contract(off)
  return a + b;
}

template <class T>
__device__ T sub(T a, T b) {
  return add<T>(a, -b);
}

template <class T>
__device__ T mul(T a, T b) {
#pragma clang fp contract(off)
  return a * b;
}

template <class T>
__device__ T fma(T a, T b, T c) {
  return __builtin_elementwise_fma(a, b, c);
}

__device__ inline bf16 fma(bf16 a, bf16 b, bf16 c) {
  return bf16(cuda_compat::rounded::fma_for_bfloat16(a, b, c));
}

__device__ inline bf16x2 fma(bf16x2 a, bf16x2 b, bf16x2 c) {
  return {fma(a.x, b.x, c.x), fma(a.y, b.y, c.y)};
}

template <class T>
__device__ bool is_negative(T a) {
  return cuda_compat::to_bits(a) >> (8 * sizeof(T) - 1);
}

// These prefer a number to NaN, and order -0 before +0.
template <class T>
__device__ T fmin(T a, T b) {
  return a < b || b != b || (a == b && is_negative(a)) ? a : b;
}

template <class T>
__device__ T fmax(T a, T b) {
  return a > b || b != b || (a == b && is_negative(b)) ? a : b;
}

template <class T>
__device__ T fmin_nan(T a, T b) {
  return a != a ? a : b != b ? b : fmin(a, b);
}

template <class T>
__device__ T fmax_nan(T a, T b) {
  return a != a ? a : b != b ? b : fmax(a, b);
}

template <class T>
__device__ T abs(T a) {
  return __builtin_elementwise_abs(a);
}

// The magnitude of `result` with the sign of `a * b`.
template <class T>
__device__ T xorsign(T result, T a, T b) {
  return is_negative(a) != is_negative(b) ? T(-result) : result;
}

template <class T>
__device__ T ex2(T a) {
  return T(exp2f(float(a)));
}

template <class T>
__device__ T tanh(T a) {
  return T(tanhf(float(a)));
}

// ---- Modifiers ---------------------------------------------------------------------------------

// Flushes a subnormal number to the zero of its sign.
template <class T>
__device__ T ftz(T a) {
  return __builtin_issubnormal(a) ? T(is_negative(a) ? -0.0f : 0.0f) : a;
}

// A product that rounds up to the smallest normal number is flushed if it would be subnormal with
// more exponent bits. `twice` computes its double, which shows that.
template <class T, class Twice>
__device__ T ftz_product(T result, Twice twice) {
  const T smallest = sizeof(T) == 2 ? 6.103515625e-05f : __FLT_MIN__;
  return abs(result) == smallest && abs(twice()) < smallest + smallest ? T(result * T(0))
                                                                       : ftz(result);
}

template <class T, class... Mode>
__device__ T mul_ftz(T a, T b, Mode... mode) {
  a = ftz(a), b = ftz(b);
  return ftz_product(mul(a, b, mode...), [=] { return mul(T(a + a), b, mode...); });
}

template <class T>
__device__ T div_ftz(T a, T b, Rounding mode) {
  a = ftz(a), b = ftz(b);
  return ftz_product(div(a, b, mode), [=] { return div(a + a, b, mode); });
}

template <class T, class... Mode>
__device__ T fma_ftz(T a, T b, T c, Mode... mode) {
  a = ftz(a), b = ftz(b), c = ftz(c);
  return ftz_product(fma(a, b, c, mode...), [=] { return fma(T(a + a), b, T(c + c), mode...); });
}

template <class T>
__device__ T sat(T a) {
  return cuda_compat::clamp_to_unit(a);
}

template <class T>
__device__ T relu(T a) {
  return a <= T(0) ? T(0) : a;
}

// The same for pairs.
#define PTX_COMPAT_EACH(name, parameters, low, high) \
  template <class T>                                 \
  __device__ vector<T, 2> name parameters {          \
    return {name<T> low, name<T> high};              \
  }
#define PTX_COMPAT_UNARY(name) PTX_COMPAT_EACH(name, (vector<T, 2> a), (a.x), (a.y))
#define PTX_COMPAT_BINARY(name) \
  PTX_COMPAT_EACH(name, (vector<T, 2> a, vector<T, 2> b), (a.x, b.x), (a.y, b.y))
#define PTX_COMPAT_TERNARY(name)                                                           \
  PTX_COMPAT_EACH(name, (vector<T, 2> a, vector<T, 2> b, vector<T, 2> c), (a.x, b.x, c.x), \
                  (a.y, b.y, c.y))

PTX_COMPAT_UNARY(ex2)
PTX_COMPAT_UNARY(tanh)
PTX_COMPAT_UNARY(ftz)
PTX_COMPAT_UNARY(sat)
PTX_COMPAT_UNARY(relu)
PTX_COMPAT_BINARY(mul_ftz)
PTX_COMPAT_BINARY(fmin)
PTX_COMPAT_BINARY(fmax)
PTX_COMPAT_BINARY(fmin_nan)
PTX_COMPAT_BINARY(fmax_nan)
PTX_COMPAT_TERNARY(xorsign)
PTX_COMPAT_TERNARY(fma_ftz)

// ---- Conversions -------------------------------------------------------------------------------

using cuda_compat::Bfloat16Format;
using cuda_compat::E4m3Format;
using cuda_compat::E5m2Format;
using cuda_compat::HalfFormat;
using cuda_compat::round_to_integral;
using cuda_compat::SingleFormat;
using cuda_compat::Tf32Format;
using cuda_compat::to_integer;
using cuda_compat::to_sticky_double;

// Both halves of a 64-bit integer are exact as doubles, so only their sum rounds.
template <class Integer>
__device__ double to_double(Integer a, Rounding rounding) {
  return add(double(a >> 32) * 4294967296.0, double(uint32_t(a)), rounding);
}

}  // namespace ptx_compat

#endif  // __HIP__
