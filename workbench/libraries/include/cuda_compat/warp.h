// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's 32-lane warps on any AMD GPU. A 64-lane wavefront is two logical warps, lanes 0-31 and
// 32-63, and each function here sees only the caller's own. On 32-lane targets that costs nothing.
//
// The lanes of a wavefront move in lockstep, so a mask has nobody to wait for: it only selects
// among the lanes that reach a call together. Lanes cannot meet across two call sites.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hip/hip_runtime.h>

#include <type_traits>

#include "warp_size.h"

// A lane may pass an uninitialised value that nobody reads. Without this, clang assumes it cannot.
#define CUDA_COMPAT_MAYBE_UNSET __attribute__((maybe_undef))

namespace cuda_compat {

// ---- Lanes -------------------------------------------------------------------------------------

__device__ inline unsigned lane_id() { return __lane_id() % warp_size; }

// The number of the caller's warp in its block.
__device__ inline unsigned warp_id() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / warp_size;
}

__device__ inline unsigned lanemask_eq() { return 1u << lane_id(); }
__device__ inline unsigned lanemask_lt() { return lanemask_eq() - 1; }
__device__ inline unsigned lanemask_le() { return lanemask_lt() | lanemask_eq(); }
__device__ inline unsigned lanemask_gt() { return ~lanemask_le(); }
__device__ inline unsigned lanemask_ge() { return ~lanemask_lt(); }

__device__ inline void syncwarp(unsigned = ~0u) { __syncwarp(); }

// ---- Votes -------------------------------------------------------------------------------------

__device__ inline unsigned ballot_sync(unsigned mask, int predicate) {
  const unsigned first_lane = __lane_id() & (__builtin_amdgcn_wavefrontsize() - warp_size);
  return static_cast<unsigned>(__ballot(predicate) >> first_lane) & mask;
}

__device__ inline unsigned activemask() { return ballot_sync(~0u, true); }

__device__ inline int any_sync(unsigned mask, int predicate) {
  return ballot_sync(mask, predicate) != 0;
}

__device__ inline int all_sync(unsigned mask, int predicate) { return !any_sync(mask, !predicate); }

__device__ inline int uni_sync(unsigned mask, int predicate) {
  const unsigned votes = ballot_sync(mask, predicate);
  return votes == ballot_sync(mask, true) || votes == 0;
}

// ---- Shuffles ----------------------------------------------------------------------------------

template <bool Condition, class Then, class Else>
using If = typename std::conditional<Condition, Then, Else>::type;

// As in CUDA, a bool, char or short comes back as an int.
template <class T>
using Shuffled = If<std::is_integral<T>::value && sizeof(T) < sizeof(int), int, T>;

// The `value` of another lane of this warp, for any type that can be copied as bytes.
template <class T>
__device__ T read_lane(CUDA_COMPAT_MAYBE_UNSET T value, unsigned lane) {
  int words[(sizeof(T) + sizeof(int) - 1) / sizeof(int)] = {};
  __builtin_memcpy(words, static_cast<void*>(&value), sizeof(T));
  for (int& word : words) word = __shfl(word, lane, warp_size);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

// `width` cuts the warp into segments. Like NVIDIA's GPUs, these use five bits of a distance.
template <class T>
__device__ Shuffled<T> shfl_sync(unsigned, CUDA_COMPAT_MAYBE_UNSET T value, int source,
                                 int width = warp_size) {
  return read_lane(value, (lane_id() & -width) | (source & (width - 1)));
}

template <class T>
__device__ Shuffled<T> shfl_up_sync(unsigned, CUDA_COMPAT_MAYBE_UNSET T value, unsigned delta,
                                    int width = warp_size) {
  const int lane = lane_id(), source = lane - static_cast<int>(delta % warp_size);
  return read_lane(value, source >= (lane & -width) ? source : lane);
}

template <class T>
__device__ Shuffled<T> shfl_down_sync(unsigned, CUDA_COMPAT_MAYBE_UNSET T value, unsigned delta,
                                      int width = warp_size) {
  const int lane = lane_id(), source = lane + delta % warp_size;
  return read_lane(value, source <= (lane | (width - 1)) ? source : lane);
}

template <class T>
__device__ Shuffled<T> shfl_xor_sync(unsigned, CUDA_COMPAT_MAYBE_UNSET T value, int lane_mask,
                                     int width = warp_size) {
  const int lane = lane_id(), source = (lane ^ lane_mask) & (warp_size - 1);
  return read_lane(value, source <= (lane | (width - 1)) ? source : lane);
}

}  // namespace cuda_compat

#endif  // __HIP__
