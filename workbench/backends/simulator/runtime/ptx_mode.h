// The modifiers of a PTX instruction, as the retargeter hands them to device/ptx_*.cpp.
#pragma once

#include "services.h"

namespace sim::ptx {

// X(name, bits of one element, elements)
// clang-format off
#define SIM_PTX_TYPES(X) \
  X(pred, 1, 1) X(b8, 8, 1) X(b16, 16, 1) X(b32, 32, 1) X(b64, 64, 1) \
  X(u2, 2, 1) X(u4, 4, 1) X(u8, 8, 1) X(u16, 16, 1) X(u32, 32, 1) X(u64, 64, 1) X(u16x2, 16, 2) \
  X(s2, 2, 1) X(s4, 4, 1) X(s8, 8, 1) X(s16, 16, 1) X(s32, 32, 1) X(s64, 64, 1) X(s16x2, 16, 2) \
  X(f32, 32, 1) X(f64, 64, 1) X(tf32, 32, 1) X(f16, 16, 1) X(f16x2, 16, 2) \
  X(bf16, 16, 1) X(bf16x2, 16, 2) X(e4m3x2, 8, 2) X(e5m2x2, 8, 2)

#define SIM_PTX_FLAGS(X) \
  X(ftz) X(sat) X(satfinite) X(relu) X(approx) X(lo) X(hi) X(wide) X(cc) X(NaN) X(xorsign) \
  X(shiftamt) X(l) X(r) X(clamp) X(sync) X(pack)

// At most two of these stand in one instruction: a comparison and how to combine it, say.
#define SIM_PTX_WORDS(X) \
  X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(ls) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) \
  X(num) X(nan) X(and) X(or) X(xor) X(add) X(min) X(max) X(popc) X(inc) X(dec) X(exch) X(cas) \
  X(up) X(down) X(bfly) X(idx) X(all) X(any) X(uni) X(ballot) X(warp) X(arrive) X(red) \
  X(f4e) X(b4e) X(rc8) X(ecl) X(ecr) X(rc16) \
  X(finite) X(infinite) X(number) X(notanumber) X(normal) X(subnormal) \
  X(init) X(inval) X(arrive_drop) X(test_wait) X(try_wait) X(parity)
// clang-format on

#define SIM_PTX_ENUMERATOR(name, ...) k_##name,
enum Type : u64 { kNoType, SIM_PTX_TYPES(SIM_PTX_ENUMERATOR) };
enum Flag : u8 { SIM_PTX_FLAGS(SIM_PTX_ENUMERATOR) kWholeNumber, kShared, kGlobal, kLocal };
enum Word : u64 { kNoWord, SIM_PTX_WORDS(SIM_PTX_ENUMERATOR) };
#undef SIM_PTX_ENUMERATOR

// One integer, so that it is a constant where an instruction's code is inlined.
struct Mode {
  u64 flags : 24;
  Rounding rounding : 8;
  Type type : 6, second_type : 6, third_type : 6;
  Word word : 6, second_word : 6;

  constexpr bool has(Flag flag) const { return flags >> flag & 1; }
};
static_assert(sizeof(Mode) == sizeof(u64));

constexpr u32 element_bits(Type type) {
#define SIM_PTX_CASE(name, bits, elements) type == k_##name ? bits:
  return SIM_PTX_TYPES(SIM_PTX_CASE) 64;
#undef SIM_PTX_CASE
}

constexpr u32 elements(Type type) {
#define SIM_PTX_CASE(name, bits, elements) type == k_##name ? elements:
  return SIM_PTX_TYPES(SIM_PTX_CASE) 1;
#undef SIM_PTX_CASE
}

constexpr bool is_signed(Type type) { return type >= k_s2 && type <= k_s16x2; }
constexpr bool is_float(Type type) { return type >= k_f32; }

// An instruction with two results, `d|p`, returns the predicate in this bit.
constexpr u32 kSecondResultBit = 32;

}  // namespace sim::ptx
