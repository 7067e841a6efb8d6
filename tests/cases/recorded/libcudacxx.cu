// The common parts of libcu++: atomics, barriers, pipelines and cuda::std.
#include <cooperative_groups.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/functional>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/cstdint>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

#include "conformance.h"

__device__ __align__(16) u32 scratch[4 * kThreads];
__device__ cuda::atomic<u32, cuda::thread_scope_device> counters[kThreads];
__device__ cuda::atomic<u32*> cursors[kThreads];

__device__ void atomics(const Operands& in, Recorder& record, u32* global) {
  auto& counter = counters[blockIdx.x * blockDim.x + threadIdx.x];
  counter.store(in.a, cuda::memory_order_release);
  record("atomic fetch_add", counter.fetch_add(in.b, cuda::memory_order_relaxed));
  record("atomic operators", (++counter, counter -= in.c, counter ^= in.n, counter--));
  record("atomic fetch_max", (counter.fetch_max(in.b), counter.load(cuda::std::memory_order_acquire)));
  u32 expected = in.b;
  bool swapped = counter.compare_exchange_strong(expected, in.c, cuda::memory_order_acq_rel);
  record("atomic compare_exchange", u64(expected) << 32 | (counter.exchange(0) + swapped));
  *global = in.a;
  cuda::atomic_ref<int, cuda::thread_scope_block> word(*(int*)global);
  record("atomic_ref fetch_min", (word.fetch_min(in.b), word.fetch_or(in.n), word.load()));
  cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
  cuda::std::atomic_ref<float> real(*(float*)(global + 1));
  auto& cursor = cursors[blockIdx.x * blockDim.x + threadIdx.x];
  cursor = global;
  record("atomic pointer", (cursor += 3, cursor.fetch_sub(in.n % 4), cursor.load() - global));
  real = in.a;
  record.f32("atomic_ref float", (real.fetch_add(1.5f), real.fetch_sub(in.b), real));
}

__device__ void copies(const Operands& in, Recorder& record, u32* global) {
  __shared__ __align__(16) u32 tile[4 * kBlock];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cooperative_groups::this_thread_block();
  u32* rows = scratch + 4 * blockIdx.x * blockDim.x;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  global[0] = in.a, global[1] = in.b, global[2] = in.c, global[3] = in.n;
  block.sync();

  cuda::pipeline<cuda::thread_scope_thread> own = cuda::make_pipeline();
  own.producer_acquire();
  cuda::memcpy_async(tile + 4 * threadIdx.x, global, cuda::aligned_size_t<16>(16), own);
  own.producer_commit();
  cuda::pipeline_consumer_wait_prior<0>(own);
  barrier.wait(barrier.arrive());
  record("thread pipeline", tile[4 * (threadIdx.x ^ 101) + 2]);
  barrier.arrive_and_wait();

  cuda::memcpy_async(block, tile, rows + kBlock, kBlock * sizeof(u32), barrier);
  barrier.arrive_and_wait();
  record("copy on a barrier", tile[threadIdx.x ^ 77]);

  auto shared = cuda::make_pipeline(block, &state);
  u32 sum = 0;
  for (int used = 0, fetched = 0; used < 4; used++) {
    for (; fetched < 4 && fetched < used + 2; fetched++) {
      shared.producer_acquire();
      cuda::memcpy_async(block, tile + fetched % 2 * kBlock, rows + fetched * kBlock, kBlock * sizeof(u32), shared);
      shared.producer_commit();
    }
    shared.consumer_wait();
    sum = 3 * sum + tile[used % 2 * kBlock + (threadIdx.x ^ 99)];
    shared.consumer_release();
  }
  record("block pipeline", sum);
  block.sync();

  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> handover;
  const bool produces = threadIdx.x < 64;
  auto split = cuda::make_pipeline(block, &handover, produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  for (int round = 0; round < 3; round++) {
    if (produces) {
      split.producer_acquire();
      cuda::memcpy_async(tile + threadIdx.x, rows + round * 64 + threadIdx.x, sizeof(u32), split);
      split.producer_commit();
    } else {
      split.consumer_wait();
      sum = 3 * sum + tile[127 - threadIdx.x];
      split.consumer_release();
    }
  }
  block.sync();
  record("pipeline with roles", sum);
}

__device__ void cases(const Operands in, Recorder& record) {
  u32* global = scratch + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  atomics(in, record, global);
  copies(in, record, global);
  static_assert(cuda::std::is_same<cuda::std::uint32_t, u32>::value, "");
  cuda::std::array<u32, 3> words = {in.a, in.b, in.c};
  cuda::std::swap(words[0], words[2]);
  cuda::std::span<u32> view(words.data(), words.size());
  record("array and span", view.subspan(1)[in.n % 2] + view.front() + view.size());
  auto both = cuda::std::make_tuple(in.a, cuda::std::make_pair(in.b, in.c));
  record("tuple", cuda::std::get<0>(both) - cuda::std::get<1>(both).second);
  u32 first, second;
  cuda::std::tie(first, second) = cuda::std::make_tuple(in.a, in.b);
  cuda::std::pair<u32, int> two;
  two = cuda::std::make_pair(second, first);
  auto [left, right] = two;
  record("tie and pair", left - 3 * right);
  record("numeric_limits", cuda::std::numeric_limits<short>::min() + in.a);
  record("bit", cuda::std::popcount(in.a) + 64 * cuda::std::countl_zero(in.b) + 4096 * cuda::std::countr_zero(in.c));
  record("rotl bit_ceil", cuda::std::rotl(in.a, in.n % 64) + cuda::std::bit_ceil(in.b >> 1));
  record("bit_cast", cuda::std::bit_cast<u32>(float(in.a)));
  record("functional", cuda::maximum<>{}(cuda::std::plus<>{}(in.a, in.b), cuda::std::identity{}(in.c)));
  record.f32("cmath", cuda::std::fabs(cuda::std::floor(in.x)));
  cuda::std::complex<float> z(in.n % 9, in.m % 7);
  record.f32("complex", (z * cuda::std::conj(z) + z * z).real());
}
