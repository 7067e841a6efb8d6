// Every warp function, on whole, partial and ragged warps.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "harness.cuh"

#define FULL 0xffffffffu
#define SWAP(value) __shfl_xor_sync(FULL, value, warpSize / 2)

__global__ void widths(Thread t) {
  const unsigned value = t.input();
  for (int width = 1; width <= warpSize; width *= 2) {
    const int n = t.input(width) % 32;
    t.put(__shfl_sync(FULL, value, n, width));
    t.put(__shfl_up_sync(FULL, value, n, width));
    t.put(__shfl_down_sync(FULL, value, n, width));
    t.put(__shfl_xor_sync(FULL, value, n, width));
  }
}

__global__ void far_distances(Thread t) {
  const unsigned value = t.input();
  const int distances[] = {0, 31, 32, 33, 63, 64, -1, -32, int(t.input(1))};
  for (int n : distances) {
    t.put(__shfl_sync(FULL, value, n));
    t.put(__shfl_up_sync(FULL, value, n));
    t.put(__shfl_down_sync(FULL, value, n, 8));
    t.put(__shfl_xor_sync(FULL, value, n));
  }
}

template <class T>
__device__ void shuffle_as(Thread& t) {
  const unsigned long long bits = 1ull * t.input(1) << 32 | t.input();
  T value;
  memcpy(&value, &bits, sizeof value);
  t.put(SWAP(value));
  t.put(__shfl_up_sync(FULL, value, 3));
  t.put(sizeof(__shfl_sync(FULL, value, 0)));
}

__global__ void types(Thread t) {
  shuffle_as<signed char>(t);
  shuffle_as<unsigned short>(t);
  shuffle_as<int>(t);
  shuffle_as<long>(t);
  shuffle_as<unsigned long long>(t);
  shuffle_as<float>(t);
  shuffle_as<double>(t);
  shuffle_as<__half>(t);
  shuffle_as<__half2>(t);
  shuffle_as<__nv_bfloat16>(t);
  shuffle_as<__nv_bfloat162>(t);
  t.put(SWAP(t.input() % 2 == 0));
  unsigned only_in_lane_0;
  if (t.lane() == 0) only_in_lane_0 = t.input();
  t.put(__shfl_sync(FULL, only_in_lane_0, 0));
}

__device__ void collectives(Thread& t, unsigned mask) {
  const unsigned value = t.input();
  const bool rare = t.input(1) % 29 == 0;
  t.put(__ballot_sync(mask, value & 1));
  t.put(__any_sync(mask, rare));
  t.put(__all_sync(mask, !rare));
  t.put(__uni_sync(mask, rare));
  t.put(__match_any_sync(mask, value % 5));
  t.put(__match_any_sync(mask, __uint_as_float(value)));
  t.put(__match_any_sync(mask, (value % 3ull) << 40));
  int same;
  const unsigned matched = __match_all_sync(mask, int(rare), &same);
  t.put(matched);
  t.put(same);
  t.put(__reduce_add_sync(mask, value));
  t.put(__reduce_add_sync(mask, int(value)));
  t.put(__reduce_min_sync(mask, value));
  t.put(__reduce_min_sync(mask, int(value)));
  t.put(__reduce_max_sync(mask, value >> 1));
  t.put(__reduce_max_sync(mask, int(value | 0x80000000)));
  t.put(__reduce_and_sync(mask, ~(1u << value % 32)));
  t.put(__reduce_or_sync(mask, 1u << value % 32));
  t.put(__reduce_xor_sync(mask, value));
  t.put(__shfl_sync(mask, value, 31 - __clz(__ballot_sync(mask, true))));
}

__global__ void whole(Thread t) {
  t.put(__activemask());
  collectives(t, FULL);
}

__global__ void in_branch(Thread t) {
  const bool chosen = t.input(2) % 3 != 0;
  const unsigned mask = __ballot_sync(FULL, chosen);
  if (chosen) collectives(t, mask);
}

__global__ void side_by_side(Thread t) { collectives(t, __match_any_sync(FULL, t.input(3) % 3)); }

__global__ void after_exits(Thread t) {
  if (t.lane() % 5 == 1 || t.rank() >= 70) return;
  collectives(t, FULL);
}

__global__ void uneven_loops(Thread t) {
  __shared__ unsigned ring[256];
  unsigned value = t.input();
  for (int round = 0; round <= t.rank() / warpSize; ++round) {
    ring[t.rank()] = value;
    __syncwarp(FULL);
    value += ring[t.rank() ^ 5] + __popc(__ballot_sync(FULL, value & 4));
    __syncwarp();
  }
  t.put(value);
}

int main(int argc, char**) {
  verbose = argc > 1;
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  int size = 0;
  cudaDeviceGetAttribute(&size, cudaDevAttrWarpSize, 0);
  printf("warp size %d %d\n", properties.warpSize, size);
  RUN(widths, 3 * properties.warpSize);
  RUN(widths, 8, 4, 4);
  RUN(far_distances, 128);
  RUN(types, 16, 6);
  for (dim3 block : {dim3(128), dim3(7), dim3(33), dim3(100), dim3(10, 9), dim3(3, 5, 7)}) {
    RUN(whole, block);
    RUN(in_branch, block);
    RUN(side_by_side, block);
    RUN(after_exits, block);
  }
  RUN(uneven_loops, 160);
}
