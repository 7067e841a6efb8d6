// PTX instructions, one function each. Registers are passed as their bits.
#pragma once

#include "../ptx_mode.h"
#include "lanes.h"

namespace sim::ptx {

#define SIM_OPERANDS                                                                               \
  [[maybe_unused]] Mode m, [[maybe_unused]] u64 a, [[maybe_unused]] u64 b, [[maybe_unused]] u64 c, \
      [[maybe_unused]] u64 d
#define SIM_PTX(opcode) SIM_OPERATION("ptx." opcode, u64, SIM_OPERANDS)
// Used in place of the above when the instruction's first or second type is a float.
#define SIM_PTX_FLOAT(opcode) SIM_OPERATION("ptx.float." opcode, u64, SIM_OPERANDS)

using i128 = __int128;

SIM_INLINE u64 low_bits(u64 value, u32 bits) {
  return bits < 64 ? value & ((1ul << bits) - 1) : value;
}

SIM_INLINE i64 sign_extend(u64 value, u32 bits) { return i64(value << (64 - bits)) >> (64 - bits); }

// The integer in the low bits of a register.
SIM_INLINE i128 integer(u64 value, Type type) {
  u32 bits = element_bits(type);
  return is_signed(type) ? i128(sign_extend(value, bits)) : i128(low_bits(value, bits));
}

SIM_INLINE i128 clamp_to(i128 value, u32 bits, bool is_signed) {
  i128 least = is_signed ? -(i128(1) << (bits - 1)) : 0, most = least + (i128(1) << bits) - 1;
  return value < least ? least : value > most ? most : value;
}

// Applies `operation` to each element of packed operands.
template <typename Operation>
SIM_INLINE u64 each(Type type, u64 a, u64 b, u64 c, Operation operation) {
  u32 bits = element_bits(type);
  u64 result = low_bits(operation(a, b, c), bits);
  if (elements(type) == 2)
    result |= low_bits(operation(a >> bits, b >> bits, c >> bits), bits) << bits;
  return result;
}

template <typename T>
SIM_INLINE bool compare(Word word, T a, T b) {
  bool unordered = a != a || b != b;
  switch (word) {
    case k_eq:
      return a == b;
    case k_ne:
      return a != b && !unordered;
    case k_lt:
      return a < b;
    case k_le:
    case k_ls:
      return a <= b;
    case k_gt:
      return a > b;
    case k_ge:
    case k_hs:
      return a >= b;
    case k_equ:
      return a == b || unordered;
    case k_neu:
      return a != b;
    case k_ltu:
      return !(a >= b);
    case k_leu:
      return !(a > b);
    case k_gtu:
      return !(a <= b);
    case k_geu:
      return !(a < b);
    case k_num:
      return !unordered;
    default:
      return unordered;
  }
}

SIM_INLINE bool combine(Word word, bool a, bool b) {
  return word == k_and ? a && b : word == k_or ? a || b : word == k_xor ? a != b : a;
}

}  // namespace sim::ptx
