// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's __reduce_add_sync and its kin on logical 32-lane warps.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "warp.h"

namespace cuda_compat {
namespace detail {

// Gives every lane of `mask` the combination of their values. `combine` is commutative.
template <class T, class Combine>
__device__ T reduce_lanes(unsigned mask, T value, Combine combine) {
  unsigned lanes = ballot_sync(mask, true);
  if (lanes == ~0u) {
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
      value = combine(value, shfl_xor_sync(lanes, value, distance));
    }
    return value;
  }
  T total = read_lane(value, __builtin_ctz(lanes));
  while (lanes &= lanes - 1) total = combine(total, read_lane(value, __builtin_ctz(lanes)));
  return total;
}

}  // namespace detail

__device__ inline unsigned reduce_add_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a + b; });
}

__device__ inline int reduce_add_sync(unsigned mask, int value) {
  return reduce_add_sync(mask, static_cast<unsigned>(value));  // Overflow wraps.
}

__device__ inline unsigned reduce_min_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a < b ? a : b; });
}

__device__ inline int reduce_min_sync(unsigned mask, int value) {
  return detail::reduce_lanes(mask, value, [](int a, int b) { return a < b ? a : b; });
}

__device__ inline unsigned reduce_max_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a < b ? b : a; });
}

__device__ inline int reduce_max_sync(unsigned mask, int value) {
  return detail::reduce_lanes(mask, value, [](int a, int b) { return a < b ? b : a; });
}

__device__ inline unsigned reduce_and_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a & b; });
}

__device__ inline unsigned reduce_or_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a | b; });
}

__device__ inline unsigned reduce_xor_sync(unsigned mask, unsigned value) {
  return detail::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a ^ b; });
}

}  // namespace cuda_compat

#endif  // __HIP__
