// CUB's warp and block collectives beside a program's own warp code.
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "harness.cuh"

constexpr int kThreads = 96;

__global__ void warps(Thread t) {
  using Reduce = cub::WarpReduce<unsigned>;
  using Scan = cub::WarpScan<unsigned>;
  using Load = cub::WarpLoad<unsigned, 2>;
  __shared__ Reduce::TempStorage reduce[kThreads / 32];
  __shared__ Scan::TempStorage scan[kThreads / 32];
  __shared__ Load::TempStorage load[kThreads / 32];
  const int warp = t.rank() / warpSize;
  t.put(__shfl_sync(~0u, Reduce(reduce[warp]).Sum(t.input()), 0));
  __syncwarp();
  t.put(__shfl_sync(~0u, Reduce(reduce[warp]).Sum(t.input(), 20), 0));
  unsigned prefix, total, items[2];
  Scan(scan[warp]).ExclusiveSum(t.input(), prefix, total);
  t.put(prefix);
  t.put(total);
  t.put(Scan(scan[warp]).Broadcast(t.input(), 7));
  Load(load[warp]).Load(t.in + 64 * warp, items);
  t.put(items[0] - items[1]);
  t.put(cub::ShuffleUp<32>(t.input(), 2, 5, ~0u));
  t.put(cub::ShuffleDown<8>(t.input(), 2, 6, ~0u));
  t.put(cub::ShuffleIndex<32>(t.input(), 9, ~0u));
  t.put(cub::WarpMask<8>(t.lane() / 8));
}

__global__ void blocks(Thread t) {
  using Reduce = cub::BlockReduce<unsigned, kThreads>;
  using Scan = cub::BlockScan<unsigned, kThreads>;
  using Load = cub::BlockLoad<unsigned, kThreads, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Exchange = cub::BlockExchange<unsigned, kThreads, 3>;
  __shared__ Reduce::TempStorage reduce;
  __shared__ Scan::TempStorage scan;
  __shared__ Load::TempStorage load;
  __shared__ Exchange::TempStorage exchange;
  __shared__ unsigned stored[3 * kThreads];
  const unsigned sum = Reduce(reduce).Sum(__ballot_sync(~0u, t.input() & 1));
  t.put(t.rank() == 0 ? sum : 0);
  unsigned prefix, items[3];
  Scan(scan).InclusiveSum(t.input(), prefix);
  t.put(prefix);
  Load(load).Load(t.in, items);
  for (unsigned item : items) t.put(item);
  Exchange(exchange).BlockedToWarpStriped(items, items);
  for (unsigned item : items) t.put(item);
  cub::StoreDirectWarpStriped(t.rank(), stored, items);
  __syncthreads();
  t.put(stored[3 * t.rank() + 1]);
  cub::LoadDirectWarpStriped(t.rank(), t.in + 5, items, 250, 7u);
  for (unsigned item : items) t.put(item);
  Exchange(exchange).WarpStripedToBlocked(items, items);
  for (unsigned item : items) t.put(item);
}

int main(int argc, char**) {
  verbose = argc > 1;
  RUN(warps, kThreads);
  RUN(blocks, kThreads);
}
