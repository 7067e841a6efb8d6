// PTX's integer, bit and video instructions.
#include "ptx.h"

namespace sim::ptx {

SIM_INLINE u32& carry() { return sim_exchange()->carry[sim_lane()]; }

SIM_INLINE u64 add(Mode m, u64 a, u64 b, u32 carry_in, i32 sign) {
  u32 bits = element_bits(m.type);
  if (m.has(k_sat)) return clamp_to(integer(a, m.type) + sign * integer(b, m.type), bits, true);
  // After a subtraction the flag is set if there was no borrow.
  if (m.has(k_cc))
    carry() = ((low_bits(a, bits) + sign * (i128(low_bits(b, bits)) + carry_in)) >> bits & 1) ^
              (sign < 0);
  return each(m.type, a, b, 0, [&](u64 x, u64 y, u64) { return x + sign * (y + carry_in); });
}
SIM_PTX("add") { return add(m, a, b, 0, 1); }
SIM_PTX("sub") { return add(m, a, b, 0, -1); }
SIM_PTX("addc") { return add(m, a, b, carry(), 1); }
SIM_PTX("subc") { return add(m, a, b, !carry(), -1); }

SIM_INLINE u64 multiply(Mode m, u64 a, u64 b) {
  auto product = (unsigned __int128)integer(a, m.type) * integer(b, m.type);
  return m.has(k_hi) ? product >> element_bits(m.type) : product;
}
SIM_INLINE u64 multiply24(Mode m, u64 a, u64 b) {
  auto operand = [&](u64 x) {
    return is_signed(m.type) ? sign_extend(x, 24) : i64(low_bits(x, 24));
  };
  return operand(a) * operand(b) >> (m.has(k_hi) ? 16 : 0);
}
SIM_PTX("mul") { return multiply(m, a, b); }
SIM_PTX("mad") {
  return m.has(k_wide) ? multiply(m, a, b) + c : add(m, multiply(m, a, b), c, 0, 1);
}
SIM_PTX("madc") { return add(m, multiply(m, a, b), c, carry(), 1); }
SIM_PTX("mul24") { return multiply24(m, a, b); }
SIM_PTX("mad24") { return add(m, multiply24(m, a, b), c, 0, 1); }

SIM_PTX("div") { return integer(b, m.type) ? integer(a, m.type) / integer(b, m.type) : -1; }
SIM_PTX("rem") { return integer(b, m.type) ? integer(a, m.type) % integer(b, m.type) : -1; }
SIM_PTX("neg") { return -a; }
SIM_PTX("abs") { return integer(a, m.type) < 0 ? -a : a; }
SIM_PTX("sad") { return c + (integer(a, m.type) < integer(b, m.type) ? b - a : a - b); }

SIM_INLINE u64 extreme(Mode m, u64 a, u64 b, Word first_if) {
  return each(m.type, a, b, 0, [&](u64 x, u64 y, u64) {
    u64 chosen = compare(first_if, integer(x, m.type), integer(y, m.type)) ? x : y;
    return m.has(k_relu) && integer(chosen, m.type) < 0 ? 0 : chosen;
  });
}
SIM_PTX("min") { return extreme(m, a, b, k_lt); }
SIM_PTX("max") { return extreme(m, a, b, k_gt); }

SIM_INLINE bool holds(Mode m, Type type, u64 a, u64 b) {
  Word word = m.has(k_lo) ? k_lt : m.has(k_hi) ? k_gt : m.word;
  return compare(word, integer(a, type), integer(b, type));
}
SIM_INLINE Word combiner(Mode m) { return m.has(k_lo) || m.has(k_hi) ? m.word : m.second_word; }
SIM_PTX("setp") {
  bool result = holds(m, m.type, a, b);
  return combine(combiner(m), result, c) | u64(combine(combiner(m), !result, c))
                                               << kSecondResultBit;
}
SIM_PTX("set") {
  u64 yes = m.type == k_f32    ? 0x3f800000
            : m.type == k_f16  ? 0x3c00
            : m.type == k_bf16 ? 0x3f80
                               : ~0u;
  return combine(combiner(m), holds(m, m.second_type, a, b), c) ? yes : 0;
}
SIM_PTX("selp") { return c ? a : b; }
SIM_PTX("slct") {
  return (m.second_type == k_f32 ? bits_as<float>(u32(c)) >= 0 : i32(c) >= 0) ? a : b;
}

SIM_PTX("and") { return a & b; }
SIM_PTX("or") { return a | b; }
SIM_PTX("xor") { return a ^ b; }
SIM_PTX("not") { return ~a; }
SIM_PTX("cnot") { return !integer(a, m.type); }
SIM_PTX("lop3") {
  u64 result = 0;
#pragma unroll
  for (u32 row = 0; row < 8; row++)
    if (d >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

SIM_INLINE u32 at_most(u32 value, u32 most) { return value < most ? value : most; }
SIM_PTX("shl") { return u32(b) < 64 ? a << u32(b) : 0; }
SIM_PTX("shr") { return integer(a, m.type) >> at_most(b, 64); }
SIM_PTX("shf") {
  u32 amount = m.has(k_clamp) ? at_most(c, 32) : c & 31;
  u64 pair = b << 32 | u32(a);
  return m.has(k_l) ? pair << amount >> 32 : pair >> amount;
}

SIM_PTX("popc") { return __builtin_popcountl(integer(a, m.type)); }
SIM_PTX("clz") { return __builtin_clzg(u64(integer(a, m.type)), 64) - (64 - element_bits(m.type)); }
SIM_PTX("brev") { return __builtin_bitreverse64(a) >> (64 - element_bits(m.type)); }
SIM_PTX("bfind") {
  i128 value = integer(a, m.type);
  u64 bits = value < 0 ? ~value : value;
  if (!bits) return ~0u;
  u32 position = 63 - __builtin_clzl(bits);
  return m.has(k_shiftamt) ? element_bits(m.type) - 1 - position : position;
}
SIM_PTX("bfe") {
  u32 position = u8(b), length = at_most(u8(c), 64);
  if (!length) return 0;
  u64 field = integer(a, m.type) >> at_most(position, 64);
  return is_signed(m.type) ? sign_extend(field, length) : low_bits(field, length);
}
SIM_PTX("bfi") {
  u32 position = u8(c);
  if (position >= 64) return b;
  u64 field = low_bits(~0ul, u8(d)) << position;
  return (b & ~field) | (a << position & field);
}
SIM_PTX("bmsk") {
  if (m.has(k_clamp) && u32(a) >= 32) return 0;
  return low_bits(~0ul, m.has(k_clamp) ? at_most(b, 32) : b & 31) << (a & 31);
}
SIM_PTX("szext") {
  u32 bits = m.has(k_clamp) ? at_most(b, 32) : b & 31;
  return !bits ? 0 : is_signed(m.type) ? sign_extend(a, bits) : low_bits(a, bits);
}
SIM_PTX("fns") {
  i32 position = b, wanted = c;
  if (wanted == 0) return u32(b) < 32 && (a >> position & 1) ? position : ~0u;
  for (i32 step = wanted > 0 ? 1 : -1; u32(position) < 32; position += step)
    if ((a >> position & 1) && (wanted -= step) == 0) return position;
  return ~0u;
}

SIM_INLINE u32 permute_selector(Word word, u32 control, u32 i) {
  u32 s = control & 3;
  switch (word) {
    case k_f4e:
      return s + i;
    case k_b4e:
      return (s - i) & 7;
    case k_rc8:
      return s;
    case k_ecl:
      return i > s ? i : s;
    case k_ecr:
      return i < s ? i : s;
    case k_rc16:
      return (s & 1) * 2 + (i & 1);
    default:
      return control >> 4 * i & 15;
  }
}
SIM_PTX("prmt") {
  u64 bytes = b << 32 | u32(a), result = 0;
#pragma unroll
  for (u32 i = 0; i < 4; i++) {
    u32 selector = permute_selector(m.word, c, i);
    signed char byte = bytes >> 8 * (selector & 7);
    result |= u64(u8(selector & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

SIM_INLINE i64 field(u64 word, u32 index, u32 bits, Type type) {
  u64 shifted = word >> index * bits;
  return is_signed(type) ? sign_extend(shifted, bits) : low_bits(shifted, bits);
}
SIM_PTX("dp4a") {
  for (u32 i = 0; i < 4; i++) c += field(a, i, 8, m.type) * field(b, i, 8, m.second_type);
  return c;
}
SIM_PTX("dp2a") {
  for (u32 i = 0; i < 2; i++)
    c += field(a, i, 16, m.type) * field(b, m.has(k_hi) ? i + 2 : i, 8, m.second_type);
  return c;
}

// Video instructions, on `count` fields of a word. Comparisons have no destination type.
template <typename Operation>
SIM_INLINE u64 video(Mode m, u32 count, u64 a, u64 b, u64 c, u64 skipped, Operation operation) {
  u32 bits = 32 / count;
  Type left = m.third_type ? m.second_type : m.type,
       right = m.third_type ? m.third_type : m.second_type;
  Word merge = m.third_type ? m.word : m.second_word;
  i64 result = merge ? field(c, 0, 32, m.type) : 0;
  for (u32 i = 0; i < count; i++) {
    if (skipped >> i * bits & 1) continue;
    i64 value = operation(field(a, i, bits, left), field(b, i, bits, right));
    if (m.has(k_sat)) value = clamp_to(value, bits, is_signed(m.type));
    if (merge == k_add)
      result += value;
    else if (merge)
      result = (value < result) == (merge == k_min) ? value : result;
    else
      result |= low_bits(value, bits) << i * bits;
  }
  return result;
}
#define SIM_VIDEO_FORM(opcode, count, expression)                                 \
  SIM_PTX(opcode) {                                                               \
    return video(m, count, a, b, c, d, [&](i64 x, i64 y) { return expression; }); \
  }
#define SIM_VIDEO(opcode, expression)   \
  SIM_VIDEO_FORM(opcode, 1, expression) \
  SIM_VIDEO_FORM(opcode "2", 2, expression) SIM_VIDEO_FORM(opcode "4", 4, expression)
SIM_VIDEO("vadd", x + y)
SIM_VIDEO("vsub", x - y)
SIM_VIDEO("vavrg", (x + y + (x + y >= 0)) >> 1)
SIM_VIDEO("vabsdiff", x < y ? y - x : x - y)
SIM_VIDEO("vmin", x < y ? x : y)
SIM_VIDEO("vmax", x > y ? x : y)
SIM_VIDEO("vset", compare(m.word, x, y))
SIM_VIDEO_FORM("vshl", 1, i64(u64(x) << (m.has(k_clamp) ? at_most(y, 32) : y & 31)))
SIM_VIDEO_FORM("vshr", 1, x >> (m.has(k_clamp) ? at_most(y, 32) : y & 31))

SIM_PTX("vmad") {
  i128 sum = integer(a, m.second_type) * integer(b, m.third_type);
  bool has_sign = is_signed(m.second_type) || is_signed(m.third_type);
  sum += integer(c, has_sign ? k_s32 : k_u32);
  return m.has(k_sat) ? clamp_to(sum, 32, has_sign) : sum;
}

// nvcc has these built in.
SIM_OPERATION("__nv_bswap16_impl", u16, u16 value) { return __builtin_bswap16(value); }
SIM_OPERATION("__nv_bswap32_impl", u32, u32 value) { return __builtin_bswap32(value); }
SIM_OPERATION("__nv_bswap64_impl", u64, u64 value) { return __builtin_bswap64(value); }

SIM_PTX("cvt") {
  if (m.has(k_pack)) {
    u32 bits = element_bits(m.type);
    auto narrow = [&](i32 value) {
      return low_bits(clamp_to(value, bits, is_signed(m.type)), bits);
    };
    return (c << bits | narrow(a)) << bits | narrow(b);
  }
  i128 value = integer(a, m.second_type);
  return m.has(k_sat) ? clamp_to(value, element_bits(m.type), is_signed(m.type))
                      : integer(value, m.type);
}

}  // namespace sim::ptx
