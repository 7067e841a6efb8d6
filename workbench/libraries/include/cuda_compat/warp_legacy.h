// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The shuffles and votes of CUDA 8 and earlier, which take no mask, on logical 32-lane warps.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "warp.h"

namespace cuda_compat {

__device__ inline unsigned ballot(int predicate) { return ballot_sync(~0u, predicate); }
__device__ inline int any(int predicate) { return any_sync(~0u, predicate); }
__device__ inline int all(int predicate) { return all_sync(~0u, predicate); }

template <class T>
__device__ Shuffled<T> shfl(CUDA_COMPAT_MAYBE_UNSET T value, int source, int width = warp_size) {
  return shfl_sync(~0u, value, source, width);
}

template <class T>
__device__ Shuffled<T> shfl_up(CUDA_COMPAT_MAYBE_UNSET T value, unsigned delta,
                               int width = warp_size) {
  return shfl_up_sync(~0u, value, delta, width);
}

template <class T>
__device__ Shuffled<T> shfl_down(CUDA_COMPAT_MAYBE_UNSET T value, unsigned delta,
                                 int width = warp_size) {
  return shfl_down_sync(~0u, value, delta, width);
}

template <class T>
__device__ Shuffled<T> shfl_xor(CUDA_COMPAT_MAYBE_UNSET T value, int lane_mask,
                                int width = warp_size) {
  return shfl_xor_sync(~0u, value, lane_mask, width);
}

}  // namespace cuda_compat

#endif  // __HIP__
