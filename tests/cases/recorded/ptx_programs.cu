// Inline PTX of several instructions: carry chains, predicates, local registers and branches.
#include "conformance.h"

#define ROTATE(out, x, by) asm("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"(out) : "r"(x), "n"(by))
#define ADD64(lo, hi, x, y)           \
  asm("add.cc.u32 %0, %0, %2;\n\t"    \
      "addc.u32 %1, %1, %3;"          \
      : "+r"(lo), "+r"(hi)            \
      : "r"(x), "r"(y))

// The carry flag lives from one of these functions to the next.
__device__ __forceinline__ u32 add_cc(u32 x, u32 y) {
  u32 sum;
  asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(x), "r"(y));
  return sum;
}

__device__ __forceinline__ u32 addc(u32 x, u32 y) {
  u32 sum;
  asm volatile("addc.u32 %0, %1, %2;" : "=r"(sum) : "r"(x), "r"(y));
  return sum;
}

template <int Table>
__device__ u32 logic(u32 x, u32 y, u32 z) {
  u32 out;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(out) : "r"(x), "r"(y), "r"(z), "n"(Table));
  return out;
}

__device__ u32 register_across_statements(u32 x, u32 y) {
  u32 out;
  asm volatile("{ .reg .pred less;");
  asm volatile("setp.lt.u32 less, %0, %1;" : : "r"(x), "r"(y));
  asm volatile("selp.u32 %0, %1, 5, less; }" : "=r"(out) : "r"(y));
  return out;
}

__device__ void cases(const Operands in, Recorder& record) {
  u32 r, s, t, u;
  u64 l, m;
  asm("add.cc.u32 %0, %3, %4; addc.cc.u32 %1, %4, %5; addc.u32 %2, 0, 0;"
      : "=r"(r), "=r"(s), "=r"(t) : "r"(in.a), "r"(in.b), "r"(in.c));
  record("add.cc.u32", (u64(s) << 32 | r) + 77 * t);
  asm("sub.cc.u32 %0, %3, %4; subc.cc.u32 %1, %4, %5; subc.u32 %2, 0, 0;"
      : "=r"(r), "=r"(s), "=r"(t) : "r"(in.a), "r"(in.b), "r"(in.c));
  record("sub.cc.u32", (u64(s) << 32 | r) + 77 * t);
  asm("add.cc.s64 %0, %2, %3; addc.s64 %1, %4, 0;" : "=l"(l), "=l"(m) : "l"(in.la), "l"(in.lb), "l"(in.lc));
  record("add.cc.s64", l + 3 * m);
  asm("sub.cc.u64 %0, %2, %3; subc.u64 %1, %4, 0;" : "=l"(l), "=l"(m) : "l"(in.la), "l"(in.lb), "l"(in.lc));
  record("sub.cc.u64", l + 3 * m);
  asm("mad.lo.cc.u32 %0, %3, %4, %5; madc.hi.cc.u32 %1, %3, %4, %5; madc.lo.u32 %2, %3, 0, 0;"
      : "=r"(r), "=r"(s), "=r"(t) : "r"(in.a), "r"(in.b), "r"(in.c));
  record("mad.cc.u32", (u64(s) << 32 | r) + 77 * t);
  asm("mad.hi.cc.s32 %0, %2, %3, %4; madc.hi.s32 %1, %2, %4, %3;"
      : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.b), "r"(in.c));
  record("mad.cc.s32", u64(s) << 32 | r);
  asm("mad.lo.cc.u64 %0, %2, %3, %4; madc.hi.u64 %1, %2, %3, 0;"
      : "=l"(l), "=l"(m) : "l"(in.la), "l"(in.lb), "l"(in.lc));
  record("mad.cc.u64", l + 3 * m);
  asm("sub.cc.u32 %0, %2, %3; addc.u32 %1, 0, 0;" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.b));
  record("addc after sub.cc", u64(s) << 32 | r);
  asm("add.cc.u32 %0, %2, %3; subc.u32 %1, 0, 0;" : "=r"(r), "=r"(s) : "r"(in.a), "r"(in.b));
  record("subc after add.cc", u64(s) << 32 | r);
  r = add_cc(in.a, in.b);
  s = addc(in.c, 1);
  record("carry between functions", u64(s) << 32 | r);
  r = in.a, s = in.b;
  if (in.n & 1) ADD64(r, s, in.c, in.m); else ROTATE(r, s, 7);
  record("in macros", u64(s) << 32 | r);
  record("constant operand", logic<0xd2>(in.a, in.b, in.c));
  record("register across statements", register_across_statements(in.a, in.b));

  r = in.a, s = in.b;
  asm("mov.u32 %0, %3; mov.u32 %1, %2;" : "=r"(r), "=r"(s) : "r"(r), "r"(s));
  record("swap", u64(s) << 32 | r);
  t = in.c;
  asm("mad.lo.u32 %0, %1, %1, %1;" : "=r"(r) : "r"(t++));
  record("operand evaluated once", u64(t) << 32 | r);
  asm("{ .reg .u32 t, r<3>; xor.b32 t, %1, %2; add.u32 r0, t, %1; { .reg .u32 t; not.b32 t, r0;"
      " mov.u32 r1, t; } mul.lo.u32 r2, r1, t; mov.u32 %0, r2; }" : "=r"(u) : "r"(t), "r"(r));
  record("nested scopes", u);
  asm("{ .reg .pred p, q, both; setp.lt.s32 p|q, %1, %2; setp.ne.and.u32 both, %3, 0, !q;"
      " xor.pred q, both, p; not.pred q, q; mov.u32 %0, 1; @both add.u32 %0, %0, 2;"
      " @!q add.u32 %0, %0, 4; }" : "=r"(r) : "r"(in.a), "r"(in.b), "r"(in.c));
  record("predicates", r);
  asm("{\n .reg .pred p;\n .reg .u32 i;\n mov.u32 %0, 0;\n mov.u32 i, %1;\n"
      "AGAIN:\n setp.eq.u32 p, i, 0; // The count runs down.\n @p bra DONE;\n"
      " mad.lo.u32 %0, %0, 3, i;\n sub.u32 i, i, 1;\n bra.uni AGAIN;\nDONE:\n}"
      : "=r"(r) : "r"(blockIdx.x % 7));
  record("loop", r);
  asm("{ .reg .b16 lo, hi; mov.b32 {lo, hi}, %1; mov.b32 %0, {hi, lo}; }" : "=r"(r) : "r"(in.a));
  record("mov.b32 halves", r);
  asm("{ .reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, %1; mov.b32 %0, {b2, b0, b3, b1}; }" : "=r"(r) : "r"(in.a));
  record("mov.b32 bytes", r);
  asm("mov.b64 {_, %0}, %1;" : "=r"(r) : "d"(in.dx));
  record("mov.b64 with a sink", r);
  float f;
  asm("{ .reg .b32 t; and.b32 t, %1, 0x7fffffff; add.rn.f32 %0, t, 0f3F800000; }" : "=f"(f) : "f"(in.x));
  record.f32("bits of a float", f);
  asm("add.s32 %0, %1, (1 << 4) - 3 * -2 + 010 + 0b11;" : "=r"(r) : "r"(in.a));
  record("constant expression", r);
  asm("add.s64 %0, %1, -5;" : "=l"(l) : "l"(in.la));
  record("negative constant", l);
  r = in.a;
  asm volatile("" : "+r"(r) : : "memory");
  record("empty", r);
}
