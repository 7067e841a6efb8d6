// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's __match_any_sync and __match_all_sync on logical 32-lane warps.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "warp.h"

namespace cuda_compat {
namespace detail {

// Values match by their bits, as on NVIDIA's GPUs: a NaN matches itself, and -0.0 is not 0.0.
template <class T, class Bits = If<sizeof(T) <= 4, unsigned, unsigned long long>>
__device__ Bits match_key(T value) {
  static_assert(sizeof(T) <= 8, "lanes can match values of at most 64 bits");
  Bits bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

}  // namespace detail

// The lanes of `mask` that hold the caller's value. Takes one round for each distinct value.
template <class T>
__device__ unsigned match_any_sync(unsigned mask, T value) {
  const auto key = detail::match_key(value);
  unsigned peers = 0;
  for (unsigned left = ballot_sync(mask, true); left != 0;) {
    const bool same = key == read_lane(key, __builtin_ctz(left));
    const unsigned found = ballot_sync(left, same);
    if (same) peers = found;
    left &= ~found;
  }
  return peers;
}

// The lanes of `mask` if they all hold one value, or else 0.
template <class T>
__device__ unsigned match_all_sync(unsigned mask, T value, int* all_same) {
  const auto key = detail::match_key(value);
  const unsigned lanes = ballot_sync(mask, true);
  *all_same = all_sync(lanes, key == read_lane(key, __builtin_ctz(lanes)));
  return *all_same ? lanes : 0;
}

}  // namespace cuda_compat

#endif  // __HIP__
