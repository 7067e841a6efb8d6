// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The math functions that CUDA also has on the host, and HIP only on the device.
#pragma once

#include <hip/hip_runtime.h>

#include <cmath>

namespace cuda_compat {
namespace host {

constexpr long double pi = 3.14159265358979323846264338327950288L;

inline double rsqrt(double x) { return 1 / std::sqrt(x); }
inline double rcbrt(double x) { return 1 / std::cbrt(x); }
inline double normcdf(double x) { return static_cast<double>(std::erfc(-x / std::sqrt(2.0L)) / 2); }

// The argument is reduced exactly first, so that whole numbers give exact zeros.
inline double sinpi(double x) {
  const double r = std::remainder(x, 2.0);
  const double folded = std::fabs(r) > 0.5 ? std::copysign(1 - std::fabs(r), r) : r;
  return folded == 0 ? std::copysign(0.0, x) : static_cast<double>(std::sin(pi * folded));
}

inline double cospi(double x) {
  return static_cast<double>(std::sin(pi * (0.5L - std::fabs(std::remainder(x, 2.0)))));
}

// The x in [0, 28] at which `is_below(x)` turns false, by bisection.
template <class Test>
double boundary(Test is_below) {
  double low = 0, high = 28;
  for (double middle = 14; low < middle && middle < high; middle = low + (high - low) / 2) {
    (is_below(static_cast<long double>(middle)) ? low : high) = middle;
  }
  return high;
}

inline double erfinv(double y);

inline double erfcinv(double y) {
  if (y > 1) return -erfcinv(2 - y);
  if (y > 0.5) return erfinv(1 - y);
  if (!(y > 0)) return y == 0 ? HUGE_VAL : NAN;
  return boundary([y](long double x) { return std::erfc(x) > y; });
}

inline double erfinv(double y) {
  const double size = std::fabs(y);
  if (!(size > 0)) return y;
  if (size > 0.5) return std::copysign(erfcinv(1 - size), y);
  return std::copysign(boundary([size](long double x) { return std::erf(x) < size; }), y);
}

inline double normcdfinv(double p) { return -std::sqrt(2.0) * erfcinv(2 * p); }

}  // namespace host
}  // namespace cuda_compat

// These are templates, so that the C library's or the program's own functions win a tie.
#define CUDA_COMPAT_ON_HOST(NAME)                                            \
  template <int = 0>                                                         \
  __host__ inline float NAME##f(float x) {                                   \
    return static_cast<float>(cuda_compat::host::NAME(x));                   \
  }                                                                          \
  template <class T>                                                         \
  __host__ inline auto NAME(T x) -> decltype(std::sqrt(+x)) {                \
    return static_cast<decltype(std::sqrt(+x))>(cuda_compat::host::NAME(x)); \
  }

CUDA_COMPAT_ON_HOST(rsqrt)
CUDA_COMPAT_ON_HOST(rcbrt)
CUDA_COMPAT_ON_HOST(normcdf)
CUDA_COMPAT_ON_HOST(normcdfinv)
CUDA_COMPAT_ON_HOST(sinpi)
CUDA_COMPAT_ON_HOST(cospi)
CUDA_COMPAT_ON_HOST(erfinv)
CUDA_COMPAT_ON_HOST(erfcinv)

#undef CUDA_COMPAT_ON_HOST
