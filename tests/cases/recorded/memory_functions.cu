// CUDA's cache hints, scoped and 16-bit atomics, address spaces and pipelines.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "conformance.h"

__device__ __align__(16) u32 scratch[4 * kThreads];
__device__ u32 table[2] = {0x3f80c020, 0x40490001};

__device__ void cases(const Operands in, Recorder& record) {
  __shared__ __align__(16) u32 tile[4 * kBlock];
  u32* global = scratch + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  u32* local = tile + 4 * threadIdx.x;
  u32 r;
  __stwb(global, in.a + 0); __syncthreads(); record("__stwb __ldca", __ldca(global)); __syncthreads();
  __stwb((uint4*)global, make_uint4(in.a, in.b, in.c + 0, in.n)); __syncthreads(); record("__stwb __ldca uint4", __ldca((uint4*)global).z); __syncthreads();
  __stcg(global, in.a + 1); __syncthreads(); record("__stcg __ldcg", __ldcg(global)); __syncthreads();
  __stcg((uint4*)global, make_uint4(in.a, in.b, in.c + 1, in.n)); __syncthreads(); record("__stcg __ldcg uint4", __ldcg((uint4*)global).z); __syncthreads();
  __stcs(global, in.a + 2); __syncthreads(); record("__stcs __ldcs", __ldcs(global)); __syncthreads();
  __stcs((uint4*)global, make_uint4(in.a, in.b, in.c + 2, in.n)); __syncthreads(); record("__stcs __ldcs uint4", __ldcs((uint4*)global).z); __syncthreads();
  __stwt(global, in.a + 3); __syncthreads(); record("__stwt __ldcv", __ldcv(global)); __syncthreads();
  __stwt((uint4*)global, make_uint4(in.a, in.b, in.c + 3, in.n)); __syncthreads(); record("__stwt __ldcv uint4", __ldcv((uint4*)global).z); __syncthreads();
  __stcg(global, in.a + 4); __syncthreads(); record("__stcg __ldlu", __ldlu(global)); __syncthreads();
  __stcg((uint4*)global, make_uint4(in.a, in.b, in.c + 4, in.n)); __syncthreads(); record("__stcg __ldlu uint4", __ldlu((uint4*)global).z); __syncthreads();
  __stcs((__half2*)global, __floats2half2_rn(in.x, in.y)); __syncthreads(); record.f32("__ldlu half2", __high2float(__ldlu((__half2*)global))); __syncthreads();
  __stwt((__nv_bfloat16*)global, __float2bfloat16(in.x)); __syncthreads(); record.f32("__ldcg bfloat16", __bfloat162float(__ldcg((__nv_bfloat16*)global))); __syncthreads();
  record.f32("__ldg bfloat16", __bfloat162float(__ldg((const __nv_bfloat16*)table + in.a % 4)));
  *local = in.a; r = atomicAdd_block(local, in.b); record("atomicAdd_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicSub_block(local, in.b); record("atomicSub_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicExch_block(local, in.b); record("atomicExch_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicMin_block(local, in.b); record("atomicMin_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicMax_block(local, in.b); record("atomicMax_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicInc_block(local, in.b); record("atomicInc_block", u64(r) << 32 | *local);
  *global = in.a; r = atomicInc_system(global, in.b); record("atomicInc_system", u64(r) << 32 | *global);
  *local = in.a; r = atomicDec_block(local, in.b); record("atomicDec_block", u64(r) << 32 | *local);
  *global = in.a; r = atomicDec_system(global, in.b); record("atomicDec_system", u64(r) << 32 | *global);
  *local = in.a; r = atomicAnd_block(local, in.b); record("atomicAnd_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicOr_block(local, in.b); record("atomicOr_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicXor_block(local, in.b); record("atomicXor_block", u64(r) << 32 | *local);
  *local = in.a; r = atomicCAS_block(local, in.b, in.c); record("atomicCAS_block", u64(r) << 32 | *local);
  *local = in.a; atomicMin_block((int*)local, in.b); record("atomicMin_block int", *local);
  *(float*)local = in.x; atomicAdd_block((float*)local, 1); record.f32("atomicAdd_block float", *(float*)local);
  *(long long*)global = in.la; atomicAnd((long long*)global, (long long)in.lb); record("atomicAnd long long", *(long long*)global);
  *(long long*)global = in.la; atomicOr((long long*)global, (long long)in.lb); record("atomicOr long long", *(long long*)global);
  *(long long*)global = in.la; atomicXor((long long*)global, (long long)in.lb); record("atomicXor long long", *(long long*)global);
  *global = in.ha; __syncthreads(); atomicAdd((__half*)global + in.n % 2, __ushort_as_half(in.hb)); __syncthreads(); record.f16("atomicAdd half", *global);
  *global = in.ha; __syncthreads(); atomicAdd((__half2*)global, make_half2(__ushort_as_half(in.hb), __ushort_as_half(in.hc))); __syncthreads(); record.f16("atomicAdd half2", *global);
  *global = in.ba; __syncthreads(); atomicAdd((__nv_bfloat16*)global + in.n % 2, __ushort_as_bfloat16(in.bb)); __syncthreads(); record.bf16("atomicAdd bfloat16", *global);
  *global = in.ba; __syncthreads(); atomicAdd((__nv_bfloat162*)global, make_bfloat162(__ushort_as_bfloat16(in.bb), __ushort_as_bfloat16(in.bc))); __syncthreads(); record.bf16("atomicAdd bfloat162", *global);
  *local = 0; __syncthreads(); atomicAdd((__half*)tile + threadIdx.x % 2, __float2half(in.n % 4)); __syncthreads(); record("atomicAdd half, contended", tile[0]); __syncthreads();
  record("__isShared __isGlobal", __isShared(in.a & 1 ? local : global) * 2 + __isGlobal(in.a & 2 ? local : global));
  record("__cvta shared", __cvta_shared_to_generic(__cvta_generic_to_shared(tile) + 16) == tile + 4);
  *(uint4*)global = make_uint4(in.a, in.b, in.c, in.n); __syncthreads();
  __pipeline_memcpy_async(local, global, 16, 4); __pipeline_commit(); __pipeline_wait_prior(0); __nanosleep(10);
  record("__pipeline_memcpy_async", local[0] + 3 * local[2] + 5 * local[3]);
}
