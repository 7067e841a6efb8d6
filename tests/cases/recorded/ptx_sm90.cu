// Inline PTX that needs sm_90: packed integers, bfloat16 arithmetic and fp8.
#include "conformance.h"

__device__ void cases(const Operands in, Recorder& record) {
  u16 h;
  u32 r;
  float f;
  asm("add.u16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("add.u16x2", r);
  asm("min.u16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("min.u16x2", r);
  asm("max.u16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("max.u16x2", r);
  asm("add.s16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("add.s16x2", r);
  asm("min.s16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("min.s16x2", r);
  asm("max.s16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("max.s16x2", r);
  asm("max.relu.s32 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("max.relu.s32", r);
  asm("min.relu.s16x2 %0, %1, %2;" : "=r"(r) : "r"(in.a), "r"(in.b)); record("min.relu.s16x2", r);
  asm("max.xorsign.abs.f32 %0, %1, %2;" : "=f"(f) : "f"(in.x), "f"(in.y)); record.f32("max.xorsign.abs.f32", f);
  asm("add.bf16 %0, %1, %2;" : "=h"(h) : "h"(u16(in.ba)), "h"(u16(in.bb))); record.bf16("add.bf16", h);
  asm("sub.bf16 %0, %1, %2;" : "=h"(h) : "h"(u16(in.ba)), "h"(u16(in.bb))); record.bf16("sub.bf16", h);
  asm("mul.bf16 %0, %1, %2;" : "=h"(h) : "h"(u16(in.ba)), "h"(u16(in.bb))); record.bf16("mul.bf16", h);
  asm("add.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(in.ba), "r"(in.bb)); record.bf16("add.bf16x2", r);
  asm("sub.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(in.ba), "r"(in.bb)); record.bf16("sub.bf16x2", r);
  asm("mul.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(in.ba), "r"(in.bb)); record.bf16("mul.bf16x2", r);
  asm("{ .reg .pred p; setp.geu.bf16 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(r) : "h"(u16(in.ba)), "h"(u16(in.bb))); record("setp.geu.bf16", r);
  asm("set.eq.bf16x2.bf16x2 %0, %1, %2;" : "=r"(r) : "r"(in.ba), "r"(in.bb)); record.bf16("set.eq.bf16x2.bf16x2", r);
  asm("cvt.f32.bf16 %0, %1;" : "=f"(f) : "h"(u16(in.ba))); record.f32("cvt.f32.bf16", f);
  asm("cvt.rm.bf16.f32 %0, %1;" : "=h"(h) : "f"(in.x)); record.bf16("cvt.rm.bf16.f32", h);
  asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(h) : "d"(in.dx)); record.bf16("cvt.rn.bf16.f64", h);
  asm("cvt.rp.bf16.s32 %0, %1;" : "=h"(h) : "r"(in.a)); record.bf16("cvt.rp.bf16.s32", h);
  asm("cvt.rni.s32.bf16 %0, %1;" : "=r"(r) : "h"(u16(in.ba))); record("cvt.rni.s32.bf16", r);
  asm("cvt.rn.f16.bf16 %0, %1;" : "=h"(h) : "h"(u16(in.ba))); record.f16("cvt.rn.f16.bf16", h);
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(r) : "f"(in.x)); record.f32("cvt.rn.tf32.f32", __uint_as_float(r));
  asm("cvt.rz.tf32.f32 %0, %1;" : "=r"(r) : "f"(in.x)); record.f32("cvt.rz.tf32.f32", __uint_as_float(r));
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(h) : "f"(in.x), "f"(in.y)); record("cvt.rn.satfinite.e4m3x2.f32", h);
  asm("cvt.rn.satfinite.relu.e4m3x2.f32 %0, %1, %2;" : "=h"(h) : "f"(in.x), "f"(in.y)); record("cvt.rn.satfinite.relu.e4m3x2.f32", h);
  asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(h) : "r"(in.ha)); record("cvt.rn.satfinite.e4m3x2.f16x2", h);
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(r) : "h"(u16(in.a))); record.f16("cvt.rn.f16x2.e4m3x2", r);
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(h) : "f"(in.x), "f"(in.y)); record("cvt.rn.satfinite.e5m2x2.f32", h);
  asm("cvt.rn.satfinite.relu.e5m2x2.f32 %0, %1, %2;" : "=h"(h) : "f"(in.x), "f"(in.y)); record("cvt.rn.satfinite.relu.e5m2x2.f32", h);
  asm("cvt.rn.satfinite.e5m2x2.f16x2 %0, %1;" : "=h"(h) : "r"(in.ha)); record("cvt.rn.satfinite.e5m2x2.f16x2", h);
  asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(r) : "h"(u16(in.a))); record.f16("cvt.rn.f16x2.e5m2x2", r);
  asm volatile("{ .reg .pred p; .reg .b32 t; elect.sync t|p, 0xffffffff; selp.u32 %0, 100, t, p; }" : "=r"(r)); record("elect.sync", r);
}
