// Inline PTX: shuffles, votes, reductions and special registers.
#include "conformance.h"

__device__ void cases(const Operands in, Recorder& record) {
  u32 r, s;
  u64 l;
  float f;
  u32 lane = threadIdx.x % 32;
  asm volatile("shfl.sync.up.b32 %0, %1, 3, 0, 0xffffffff;" : "=r"(r) : "r"(in.a)); record("shfl.sync.up.b32 0, 1, 3, 0, 0xffffffff", r);
  asm volatile("{ .reg .pred p; shfl.sync.up.b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p; }" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.n), "r"(in.c & 0x1f1f));
  record("shfl.sync.up.b32 with any control", u64(r) << 1 | s);
  asm volatile("shfl.sync.up.b32 %0, %1, 5, 0x1800, 0xffffffff;" : "=f"(f) : "f"(in.x)); record.f32("shfl.sync.up.b32 0, 1, 5, 0x1800, 0xffffffff", f);
  asm volatile("shfl.sync.down.b32 %0, %1, 3, 31, 0xffffffff;" : "=r"(r) : "r"(in.a)); record("shfl.sync.down.b32 0, 1, 3, 31, 0xffffffff", r);
  asm volatile("{ .reg .pred p; shfl.sync.down.b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p; }" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.n), "r"(in.c & 0x1f1f));
  record("shfl.sync.down.b32 with any control", u64(r) << 1 | s);
  asm volatile("shfl.sync.down.b32 %0, %1, 5, 0x181f, 0xffffffff;" : "=f"(f) : "f"(in.x)); record.f32("shfl.sync.down.b32 0, 1, 5, 0x181f, 0xffffffff", f);
  asm volatile("shfl.sync.bfly.b32 %0, %1, 3, 31, 0xffffffff;" : "=r"(r) : "r"(in.a)); record("shfl.sync.bfly.b32 0, 1, 3, 31, 0xffffffff", r);
  asm volatile("{ .reg .pred p; shfl.sync.bfly.b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p; }" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.n), "r"(in.c & 0x1f1f));
  record("shfl.sync.bfly.b32 with any control", u64(r) << 1 | s);
  asm volatile("shfl.sync.bfly.b32 %0, %1, 5, 0x181f, 0xffffffff;" : "=f"(f) : "f"(in.x)); record.f32("shfl.sync.bfly.b32 0, 1, 5, 0x181f, 0xffffffff", f);
  asm volatile("shfl.sync.idx.b32 %0, %1, 3, 31, 0xffffffff;" : "=r"(r) : "r"(in.a)); record("shfl.sync.idx.b32 0, 1, 3, 31, 0xffffffff", r);
  asm volatile("{ .reg .pred p; shfl.sync.idx.b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p; }" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.n), "r"(in.c & 0x1f1f));
  record("shfl.sync.idx.b32 with any control", u64(r) << 1 | s);
  asm volatile("shfl.sync.idx.b32 %0, %1, 5, 0x181f, 0xffffffff;" : "=f"(f) : "f"(in.x)); record.f32("shfl.sync.idx.b32 0, 1, 5, 0x181f, 0xffffffff", f);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.all.pred q, p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.all.pred p", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.all.pred q, !p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.all.pred !p", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.any.pred q, p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.any.pred p", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.any.pred q, !p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.any.pred !p", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.uni.pred q, p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.uni.pred p", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; vote.sync.uni.pred q, !p, 0xffffffff; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("vote.sync.uni.pred !p", r);
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, %2; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "=r"(r) : "r"(in.a), "r"(in.b)); record("vote.sync.ballot.b32", r);
  asm volatile("match.any.sync.b32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.n % 5)); record("match.any.sync.b32 0, 1, 0xffffffff", r);
  asm volatile("match.any.sync.b64 %0, %1, 0xffffffff;" : "=r"(r) : "l"(u64(in.n % 3) << 40)); record("match.any.sync.b64 0, 1, 0xffffffff", r);
  asm volatile("{ .reg .pred p; match.all.sync.b32 %0|p, %1, 0xffffffff; @!p mov.u32 %0, 7; }" : "=r"(r) : "r"(in.b)); record("match.all.sync.b32", r);
  asm volatile("redux.sync.add.u32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.add.u32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.min.s32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.min.s32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.min.u32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.min.u32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.max.s32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.max.s32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.max.u32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.max.u32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.and.b32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.and.b32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.or.b32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.or.b32 0, 1, 0xffffffff", r);
  asm volatile("redux.sync.xor.b32 %0, %1, 0xffffffff;" : "=r"(r) : "r"(in.c)); record("redux.sync.xor.b32 0, 1, 0xffffffff", r);
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(r)); record("laneid", r);
  asm volatile("mov.u32 %0, %%lanemask_eq;" : "=r"(r)); record("lanemask_eq", r);
  asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(r)); record("lanemask_lt", r);
  asm volatile("mov.u32 %0, %%lanemask_le;" : "=r"(r)); record("lanemask_le", r);
  asm volatile("mov.u32 %0, %%lanemask_gt;" : "=r"(r)); record("lanemask_gt", r);
  asm volatile("mov.u32 %0, %%lanemask_ge;" : "=r"(r)); record("lanemask_ge", r);
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(r)); record("tid.x", r);
  asm volatile("mov.u32 %0, %%tid.y;" : "=r"(r)); record("tid.y", r);
  asm volatile("mov.u32 %0, %%ntid.x;" : "=r"(r)); record("ntid.x", r);
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(r)); record("ctaid.x", r);
  asm volatile("mov.u32 %0, %%nctaid.x;" : "=r"(r)); record("nctaid.x", r);
  asm volatile("mov.u32 %0, %%nctaid.z;" : "=r"(r)); record("nctaid.z", r);
  asm volatile("mov.u32 %0, WARP_SZ;" : "=r"(r)); record("WARP_SZ", r);
  r = s = 0;
  if (lane >= 8 && lane < 24) {
    asm volatile("shfl.sync.bfly.b32 %0, %1, 5, 31, 0x00ffff00;" : "=r"(r) : "r"(in.c));
    asm volatile("redux.sync.add.u32 %0, %1, 0x00ffff00;" : "=r"(s) : "r"(in.c));
  }
  record("under a partial mask", u64(r) << 32 | s);
  asm volatile("bar.warp.sync 0xffffffff;");
  asm volatile("activemask.b32 %0;" : "=r"(r)); record("activemask.b32", r);
  r = in.c;
  for (int step = 1; step < 32; step *= 2)
    asm volatile("{ .reg .u32 r0; .reg .pred p;"
                 "  shfl.sync.up.b32 r0|p, %0, %1, 0, 0xffffffff;"
                 "  @p add.u32 %0, r0, %0; }" : "+r"(r) : "r"(step));
  record("scan", r);
  asm volatile("{ .reg .b32 lo, hi; mov.b64 {lo, hi}, %1; shfl.sync.down.b32 lo, lo, 1, 31, -1; shfl.sync.down.b32 hi, hi, 1, 31, -1; mov.b64 %0, {lo, hi}; }" : "=l"(l) : "l"(in.la)); record("64-bit shuffle", l);
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, %2; bar.red.popc.u32 %0, 0, p; }" : "=r"(r) : "r"(in.a), "r"(in.b)); record("bar.red.popc.u32", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; bar.red.and.pred q, 0, p; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("bar.red.and.pred", r);
  asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 1; bar.red.or.pred q, 0, !p; selp.u32 %0, 1, 0, q; }" : "=r"(r) : "r"(in.b)); record("bar.red.or.pred", r);
}
