// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Copies by a cooperative group. They are done at once, so a wait only has to gather the group.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "cooperative_groups_main.h"

namespace cooperative_groups {

template <class Group>
__device__ void memcpy_async(const Group& group, void* to, const void* from, size_t bytes) {
  const size_t bits = reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from) | bytes;
  if (bits % 4 == 0) {
    for (size_t at = 4 * group.thread_rank(); at < bytes; at += 4 * group.size()) {
      __builtin_memcpy(__builtin_assume_aligned(static_cast<char*>(to) + at, 4),
                       __builtin_assume_aligned(static_cast<const char*>(from) + at, 4), 4);
    }
    return;
  }
  for (size_t at = group.thread_rank(); at < bytes; at += group.size()) {
    static_cast<char*>(to)[at] = static_cast<const char*>(from)[at];
  }
}

// Copies as many elements as fit both sides, and returns their number.
template <class Group, class T>
__device__ size_t memcpy_async(const Group& group, T* to, size_t to_count, const T* from,
                               size_t from_count) {
  const size_t count = to_count < from_count ? to_count : from_count;
  cooperative_groups::memcpy_async(group, to, from, count * sizeof(T));
  return count;
}

template <class Group>
__device__ void wait(const Group& group) {
  group.sync();
}

template <unsigned Stages, class Group>
__device__ void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups

#endif  // __HIP__
