// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Reductions over cooperative groups, which HIP lacks. Within a warp they combine values
// in the order that CUDA does, so floating-point results are the same.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "cooperative_groups_main.h"

namespace cooperative_groups {

template <class T>
struct plus {
  __device__ T operator()(T a, T b) const { return a + b; }
};

// Unlike their namesakes in std, these two give the lesser or the greater value.
template <class T>
struct less {
  __device__ T operator()(T a, T b) const { return b < a ? b : a; }
};

template <class T>
struct greater {
  __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};

template <class T>
struct bit_and {
  __device__ T operator()(T a, T b) const { return a & b; }
};

template <class T>
struct bit_or {
  __device__ T operator()(T a, T b) const { return a | b; }
};

template <class T>
struct bit_xor {
  __device__ T operator()(T a, T b) const { return a ^ b; }
};

namespace detail {

template <class Group, class T, class Op>
__device__ T scan_in_warp(const Group& group, T value, Op& op) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const T earlier = group.shfl_up(value, distance);
    if (distance <= group.thread_rank()) value = op(value, earlier);
  }
  return value;
}

// Combines `value` into an atomic, and returns what that held before.
template <class Atomic, class T, class Op>
__device__ T update(Atomic& atomic, T value, Op& op) {
  T old = atomic.load();
  while (!atomic.compare_exchange_weak(old, op(old, value))) {
  }
  return old;
}

}  // namespace detail

template <unsigned Size, class T, class Op>
__device__ T reduce(const detail::WarpTile<Size>& tile, T value, Op op) {
  for (unsigned distance = Size / 2; distance > 0; distance /= 2) {
    value = op(value, tile.shfl_xor(value, distance));
  }
  return value;
}

template <unsigned Size, class T, class Op>
__device__ T reduce(const detail::MultiWarpTile<Size>& tile, T value, Op op) {
  value = reduce(detail::WarpTile<32>(tile), value, op);
  return reduce(detail::WarpTile<Size / 32>(tile), tile.gather(value, 0), op);
}

template <class T, class Op>
__device__ T reduce(const coalesced_group& group, T value, Op op) {
  if (group.size() == 32) return reduce(detail::WarpTile<32>(group), value, op);
  return group.shfl(detail::scan_in_warp(group, value, op), group.size() - 1);
}

template <class Group, class Atomic, class T, class Op>
__device__ void reduce_update_async(const Group& group, Atomic&& atomic, T value, Op op) {
  value = reduce(group, value, op);
  if (group.thread_rank() == 0) detail::update(atomic, value, op);
}

template <class Group, class Atomic, class T, class Op>
__device__ auto reduce_store_async(const Group& group, Atomic&& atomic, T value, Op op)
    -> decltype(atomic.store(value)) {
  value = reduce(group, value, op);
  if (group.thread_rank() == 0) atomic.store(value);
}

template <class Group, class Result, class T, class Op>
__device__ void reduce_store_async(const Group& group, Result* result, T value, Op op) {
  value = reduce(group, value, op);
  if (group.thread_rank() == 0) *result = value;
}

}  // namespace cooperative_groups

#endif  // __HIP__
