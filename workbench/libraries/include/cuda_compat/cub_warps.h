// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The parts of CUB that have no parameter for the size of a warp, on logical 32-lane warps.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hipcub/block/block_exchange.hpp>

#include "warp.h"

namespace cuda_compat {

__device__ inline unsigned LaneId() { return lane_id(); }
__device__ inline unsigned WarpId() { return warp_id(); }
__device__ inline unsigned LaneMaskLt() { return lanemask_lt(); }
__device__ inline unsigned LaneMaskLe() { return lanemask_le(); }
__device__ inline unsigned LaneMaskGt() { return lanemask_gt(); }
__device__ inline unsigned LaneMaskGe() { return lanemask_ge(); }
__device__ inline int WARP_ANY(int predicate, unsigned mask) { return any_sync(mask, predicate); }
__device__ inline int WARP_ALL(int predicate, unsigned mask) { return all_sync(mask, predicate); }
__device__ inline int WARP_BALLOT(int predicate, unsigned mask) {
  return ballot_sync(mask, predicate);
}

// The lanes of one of the groups of `Threads` lanes in a warp.
template <int Threads, int = 0>
__host__ __device__ unsigned WarpMask(unsigned group) {
  const bool tiles_warp = Threads < warp_size && (Threads & (Threads - 1)) == 0;
  return ~0u >> (warp_size - Threads) << (tiles_warp ? group * Threads : 0);
}

template <int Threads, class T>
__device__ T ShuffleUp(T value, int distance, int first, unsigned) {
  const bool inside = static_cast<int>(lane_id() % Threads) - distance >= first;
  return read_lane(value, inside ? lane_id() - distance : lane_id());
}

template <int Threads, class T>
__device__ T ShuffleDown(T value, int distance, int last, unsigned) {
  const bool inside = static_cast<int>(lane_id() % Threads) + distance <= last;
  return read_lane(value, inside ? lane_id() + distance : lane_id());
}

// ---- The warp-striped arrangement: a warp's items are dealt to its 32 lanes in turn
// --------------

// The place in the block's data of one of the `Items` items of `thread`.
template <int Items>
__device__ int warp_striped_index(int thread, int item) {
  return thread / warp_size * warp_size * Items + item * warp_size + thread % warp_size;
}

template <class T, int Items, class Iterator>
__device__ void LoadDirectWarpStriped(int thread, Iterator data, T (&items)[Items],
                                      int valid = INT32_MAX) {
  for (int item = 0; item < Items; ++item) {
    const int index = warp_striped_index<Items>(thread, item);
    if (index < valid) items[item] = data[index];
  }
}

template <class T, class Default, int Items, class Iterator>
__device__ void LoadDirectWarpStriped(int thread, Iterator data, T (&items)[Items], int valid,
                                      Default beyond) {
  for (T& item : items) item = beyond;
  cuda_compat::LoadDirectWarpStriped(thread, data, items, valid);
}

template <class T, int Items, class Iterator>
__device__ void StoreDirectWarpStriped(int thread, Iterator data, T (&items)[Items],
                                       int valid = INT32_MAX) {
  for (int item = 0; item < Items; ++item) {
    const int index = warp_striped_index<Items>(thread, item);
    if (index < valid) data[index] = items[item];
  }
}

template <class T, int BlockX, int Items, bool TimeSlicing = false, int BlockY = 1, int BlockZ = 1>
class BlockExchange : public hipcub::BlockExchange<T, BlockX, Items, TimeSlicing, BlockY, BlockZ> {
 public:
  using hipcub::BlockExchange<T, BlockX, Items, TimeSlicing, BlockY, BlockZ>::BlockExchange;

  template <class Output>
  __device__ void WarpStripedToBlocked(T (&input)[Items], Output (&output)[Items]) {
    int places[Items];
    for (int item = 0; item < Items; ++item) {
      places[item] = warp_striped_index<Items>(warp_id() * warp_size + lane_id(), item);
    }
    this->ScatterToBlocked(input, output, places);
  }

  template <class Output>
  __device__ void BlockedToWarpStriped(T (&input)[Items], Output (&output)[Items]) {
    int places[Items];
    for (int item = 0; item < Items; ++item) {
      const int in_warp = lane_id() * Items + item;
      places[item] = (warp_id() * warp_size + in_warp % warp_size) * Items + in_warp / warp_size;
    }
    this->ScatterToBlocked(input, output, places);
  }

  __device__ void WarpStripedToBlocked(T (&items)[Items]) { WarpStripedToBlocked(items, items); }
  __device__ void BlockedToWarpStriped(T (&items)[Items]) { BlockedToWarpStriped(items, items); }
};

}  // namespace cuda_compat

#endif  // __HIP__
