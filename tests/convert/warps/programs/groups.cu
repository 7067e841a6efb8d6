// Cooperative groups: tiles of every size, coalesced groups, partitions and their collectives.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "harness.cuh"

namespace cg = cooperative_groups;

struct Pair {
  short low;
  int high;
};

template <class Group>
__device__ void collectives(Thread& t, const Group& group) {
  const unsigned value = t.input();
  t.put(group.thread_rank() | group.size() << 16);
  t.put(group.meta_group_rank() | group.meta_group_size() << 16);
  t.put(group.shfl(value, group.size() - 1));
  t.put(group.any(value % 29 == 0) + 2 * group.all(value % 29 != 1));
  t.put(cg::reduce(group, value, cg::plus<unsigned>()));
  t.put(cg::reduce(group, int(value), cg::less<int>()));
  t.put(cg::reduce(group, value % 1000, cg::greater<unsigned>()));
  t.put(cg::reduce(group, value, cg::bit_xor<unsigned>()));
  t.put(cg::reduce(group, float(value), cg::plus<float>()));
  t.put(cg::reduce(group, value | 1ull, [](auto a, auto b) { return a * b; }));
  t.put(cg::inclusive_scan(group, value));
  t.put(cg::exclusive_scan(group, value));
  t.put(cg::inclusive_scan(group, int(value), cg::greater<int>()));
  t.put(cg::exclusive_scan(group, value % 1000, cg::greater<unsigned>()));
  group.sync();
}

template <class Group>
__device__ void within_warp(Thread& t, const Group& group) {
  const unsigned value = t.input();
  t.put(group.shfl_up(value, 3));
  t.put(group.shfl_down(double(value), 2));
  t.put(group.shfl(Pair{1, int(value)}, 0).high);
  t.put(group.ballot(value & 1));
  t.put(group.match_any(value % 3));
  int same;
  t.put(group.match_all(int(value % 29 == 0), same));
  t.put(cg::inclusive_scan(group, float(value)));
  t.put(cg::invoke_one_broadcast(group, [](int n) { return n + 1; }, int(blockIdx.x)));
  collectives(t, group);
}

template <unsigned Size>
__global__ void tiles(Thread t) {
  cg::thread_block_tile<Size> tile = cg::tiled_partition<Size>(cg::this_thread_block());
  t.put(tile.shfl_xor(t.input(), Size - 1));
  within_warp(t, tile);
}

template <unsigned Size>
__global__ void large_tiles(Thread t) {
  __shared__ cg::block_tile_memory<256> memory;
  __shared__ unsigned ring[256];
  const auto tile = cg::tiled_partition<Size>(cg::this_thread_block(memory));
  collectives(t, tile);
  unsigned value = t.input();
  for (unsigned round = 0; round <= tile.meta_group_rank(); ++round) {
    ring[t.rank()] = value;
    tile.sync();
    value += ring[t.rank() ^ (Size - 1)];
    tile.sync();
  }
  t.put(value);
  collectives(t, cg::tiled_partition<8>(tile));
}

__global__ void coalesced(Thread t) {
  if (t.lane() % 3 == 1) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  within_warp(t, active);
  within_warp(t, cg::tiled_partition(active, 4));
}

__global__ void partitions(Thread t) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  within_warp(t, cg::binary_partition(warp, t.input(1) % 3 == 0));
  within_warp(t, cg::labeled_partition(warp, t.input(2) % 5));
}

__device__ unsigned sum_in_memory(cg::thread_group group, unsigned* sums, unsigned value) {
  sums[group.thread_rank()] = value;
  cg::sync(group);
  for (unsigned rank = 0; rank < group.size(); ++rank) value += sums[rank];
  group.sync();
  return value;
}

__global__ void any_group(Thread t) {
  __shared__ unsigned sums[256];
  const cg::thread_block block = cg::this_thread_block();
  t.put(sum_in_memory(block, sums, t.input()));
  t.put(sum_in_memory(cg::tiled_partition(block, 16), sums + t.rank() / 16 * 16, t.input()));
  block.sync();
  cg::memcpy_async(block, sums, t.in + 3, 1024);
  cg::wait(block);
  t.put(sums[255 - t.rank()]);
  block.sync();
  cg::memcpy_async(block, (char*)sums, 101, (const char*)t.in + 1, 999);
  cg::wait(block);
  t.put(sums[t.rank()]);
  const cg::grid_group grid = cg::this_grid();
  t.put(grid.thread_rank() + (grid.size() << 16) + (grid.block_rank() << 32));
  t.put(block.thread_index().y + 100 * block.dim_threads().z + 1000 * cg::this_thread().size());
}

int main(int argc, char**) {
  verbose = argc > 1;
  RUN(tiles<1>, 96);
  RUN(tiles<4>, 10, 10);
  RUN(tiles<32>, 8, 4, 3);
  RUN(large_tiles<64>, 256);
  RUN(large_tiles<128>, 16, 16);
  RUN(coalesced, 128);
  RUN(coalesced, 75);
  RUN(partitions, 96);
  RUN(any_group, 128);
  RUN(any_group, 5, 7, 3);
}
