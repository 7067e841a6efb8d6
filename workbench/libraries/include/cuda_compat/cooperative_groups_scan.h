// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Scans over cooperative groups, which HIP lacks.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "cooperative_groups_reduce.h"

namespace cooperative_groups {
namespace detail {

template <class T>
struct Prefixes {
  T inclusive, exclusive;  // The first thread's exclusive prefix is T{}.
};

template <class Group, class T, class Op>
__device__ Prefixes<T> scan(const Group& group, T value, Op& op, const thread_group*) {
  value = scan_in_warp(group, value, op);
  const T before = group.shfl_up(value, 1);
  return {value, group.thread_rank() == 0 ? T{} : before};
}

template <class Group, class T, class Op, unsigned Size>
__device__ Prefixes<T> scan(const Group& group, T value, Op& op, const MultiWarpTile<Size>*) {
  const auto warp = tiled_partition<32>(group);
  const Prefixes<T> own = scan(warp, value, op, &warp);
  const T totals = scan_in_warp(warp, group.gather(own.inclusive, 31), op);
  const T offset = warp.shfl(totals, warp.meta_group_rank() - 1);
  if (warp.meta_group_rank() == 0) return own;
  if (warp.thread_rank() == 0) return {T(op(own.inclusive, offset)), offset};
  return {T(op(own.inclusive, offset)), T(op(own.exclusive, offset))};
}

// The last thread adds the group's total to the atomic. Every thread gets what it held before.
template <class Group, class Atomic, class T, class Op>
__device__ T update_with_total(const Group& group, Atomic& atomic, T inclusive, Op& op) {
  const unsigned last = group.size() - 1;
  if (group.thread_rank() == last) inclusive = update(atomic, inclusive, op);
  return group.shfl(inclusive, last);
}

}  // namespace detail

template <class Group, class T, class Op = plus<T>>
__device__ T inclusive_scan(const Group& group, T value, Op op = {}) {
  return detail::scan(group, value, op, &group).inclusive;
}

template <class Group, class T, class Op = plus<T>>
__device__ T exclusive_scan(const Group& group, T value, Op op = {}) {
  return detail::scan(group, value, op, &group).exclusive;
}

template <class Group, class Atomic, class T, class Op = plus<T>>
__device__ T inclusive_scan_update(const Group& group, Atomic&& atomic, T value, Op op = {}) {
  const T inclusive = inclusive_scan(group, value, op);
  return op(detail::update_with_total(group, atomic, inclusive, op), inclusive);
}

template <class Group, class Atomic, class T, class Op = plus<T>>
__device__ T exclusive_scan_update(const Group& group, Atomic&& atomic, T value, Op op = {}) {
  const auto prefixes = detail::scan(group, value, op, &group);
  const T before = detail::update_with_total(group, atomic, prefixes.inclusive, op);
  return op(before, prefixes.exclusive);
}

}  // namespace cooperative_groups

#endif  // __HIP__
