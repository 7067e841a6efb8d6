// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PyTorch's helpers for warps and blocks, on logical 32-lane warps. Its own span a whole wavefront.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <limits>

#include "warp.h"

namespace cuda_compat {
namespace pytorch {

__device__ inline unsigned ACTIVE_MASK() { return activemask(); }
__device__ inline void WARP_SYNC(unsigned mask = ~0u) { syncwarp(mask); }

__device__ inline unsigned WARP_BALLOT(int predicate, unsigned mask = ~0u) {
  return ballot_sync(mask, predicate);
}

#define CUDA_COMPAT_PYTORCH_SHUFFLE(NAME, shuffle)                                     \
  template <class T>                                                                   \
  __device__ T NAME(CUDA_COMPAT_MAYBE_UNSET T value, int other, int width = warp_size, \
                    unsigned mask = ~0u) {                                             \
    return shuffle(mask, value, other, width);                                         \
  }
CUDA_COMPAT_PYTORCH_SHUFFLE(WARP_SHFL, shfl_sync)
CUDA_COMPAT_PYTORCH_SHUFFLE(WARP_SHFL_UP, shfl_up_sync)
CUDA_COMPAT_PYTORCH_SHUFFLE(WARP_SHFL_DOWN, shfl_down_sync)
CUDA_COMPAT_PYTORCH_SHUFFLE(WARP_SHFL_XOR, shfl_xor_sync)
#undef CUDA_COMPAT_PYTORCH_SHUFFLE

// An operation has `combine` and `warp_shfl_down`. The first lane gets the result.
template <class T, class Operation>
__device__ T WarpReduce(T value, const Operation& operation) {
  for (int distance = warp_size / 2; distance; distance /= 2)
    value = operation.combine(value, operation.warp_shfl_down(value, distance));
  return value;
}

// `Shape::Tid()` numbers the threads. Without a `Shape`, the block is one row.
template <class T, class Operation, class Shape = void>
__device__ T BlockReduce(T value, const Operation& operation, const T& identity, T* of_warps) {
  unsigned thread = threadIdx.x, threads = blockDim.x;
  if constexpr (!std::is_void<Shape>::value) thread = Shape::Tid(), threads *= blockDim.y;
  value = pytorch::WarpReduce(value, operation);
  __syncthreads();  // The last reduction may still be reading `of_warps`.
  if (thread % warp_size == 0) of_warps[thread / warp_size] = value;
  __syncthreads();
  if (thread >= warp_size) return identity;
  return pytorch::WarpReduce(thread < threads / warp_size ? of_warps[thread] : identity, operation);
}

template <class T, bool IsSum>
struct SumOrMaximum {
  __device__ T warp_shfl_down(T value, int distance) const {
    return shfl_down_sync(~0u, value, distance);
  }

  __device__ T combine(T own, T other) const {
    if constexpr (IsSum)
      return own += other;
    else
      return own > other || own != own ? own : other;
  }
};

template <class T>
__device__ T WarpReduceSum(T value) {
  return pytorch::WarpReduce(value, SumOrMaximum<T, true>());
}

template <class T>
__device__ T WarpReduceMax(T value) {
  return pytorch::WarpReduce(value, SumOrMaximum<T, false>());
}

template <class T, class Shape = void>
__device__ T BlockReduceSum(T value, T* of_warps) {
  return BlockReduce<T, SumOrMaximum<T, true>, Shape>(value, {}, T(0), of_warps);
}

template <class T, class Shape = void>
__device__ T BlockReduceMax(T value, T* of_warps) {
  const T lowest = std::numeric_limits<T>::lowest();
  return BlockReduce<T, SumOrMaximum<T, false>, Shape>(value, {}, lowest, of_warps);
}

}  // namespace pytorch
}  // namespace cuda_compat

#endif  // __HIP__
