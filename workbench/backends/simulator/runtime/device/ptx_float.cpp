// PTX's floating-point instructions. Approximate ones give the rounded true result.
//
// Values of every format are held as doubles. Arithmetic for a narrower format rounds to odd
// first, so that the one rounding which counts is the last.
#include "../arithmetic.h"
#include "exponentials.h"
#include "ptx.h"

namespace sim::ptx {

SIM_INLINE FloatFormat format_of(Type type) {
  switch (type) {
    case k_f16:
    case k_f16x2:
      return kHalf;
    case k_bf16:
    case k_bf16x2:
      return kBfloat;
    case k_tf32:
      return kTf32;
    case k_e4m3x2:
      return kE4m3;
    case k_e5m2x2:
      return kE5m2;
    default:
      return kSingle;
  }
}

SIM_INLINE u64 sign_bit(Type type) { return 1ul << (element_bits(type) - 1); }

SIM_INLINE u64 flush(Mode m, Type type, u64 bits) {
  if (!m.has(k_ftz) || type == k_f64) return bits;
  u64 magnitude = low_bits(bits, element_bits(type) - 1);
  return magnitude >> format_of(type).fraction_bits ? bits : bits & sign_bit(type);
}

SIM_INLINE float single(Mode m, u64 bits) { return bits_as<float>(u32(flush(m, k_f32, bits))); }

SIM_INLINE double decode(Mode m, Type type, u64 bits) {
  if (type == k_f64) return bits_as<double>(bits);
  if (type == k_f32) return single(m, bits);
  bits = flush(m, type, bits);
  if (type == k_f16 || type == k_f16x2) return float(bits_as<_Float16>(u16(bits)));
  if (type == k_bf16 || type == k_bf16x2) return bits_as<float>(u32(bits << 16));
  return sim_decode_float(low_bits(bits, element_bits(type)), format_of(type));
}

template <typename T>
SIM_INLINE T limit(Mode m, T value) {
  if (m.has(k_sat)) return value > 1 ? 1 : value > 0 ? value : 0;
  return m.has(k_relu) && value <= 0 ? 0 : value;
}

SIM_INLINE u64 encode_single(Mode m, float value) {
  value = limit(m, value);
  return value != value ? 0x7fffffff : flush(m, k_f32, bits_as<u32>(value));
}

// What sim_encode_float gives for the usual roundings, with no call and no branch.
SIM_INLINE u64 encode_nearest(double value, FloatFormat format, bool ties_away, bool saturates) {
  const u64 bits = bits_as<u64>(value), exponent = bits >> 52 & 0x7ff, least = 1024 - format.bias;
  const u64 kept = __builtin_elementwise_max(exponent, least);  // Denormals lose more bits.
  const u64 shift = __builtin_elementwise_min(52 - format.fraction_bits + kept - exponent, 63ul);
  const u64 digits = low_bits(bits, 52) | 1ul << 52;
  const u64 whole =
      (digits + (1ul << (shift - 1)) - (!ties_away && !(digits >> shift & 1))) >> shift;
  const u64 sign = 1ul << (format.exponent_bits + format.fraction_bits);
  const u64 magnitude = __builtin_elementwise_min(((kept - least) << format.fraction_bits) + whole,
                                                  sign - (1ul << format.fraction_bits) - saturates);
  return value != value ? sign - 1 : magnitude | (bits >> 63) * sign;
}

SIM_INLINE u64 encode(Mode m, double value) {
  if (m.type == k_f64) return bits_as<u64>(limit(m, value));
  if (m.type == k_f32 && m.rounding == Rounding::Nearest) return encode_single(m, value);
  const FloatFormat format = format_of(m.type);
  const bool is_away = m.rounding == Rounding::Away;
  value = limit(m, value);
  u64 bits = format.specials == FloatFormat::kIeee && (is_away || m.rounding == Rounding::Nearest)
                 ? encode_nearest(value, format, is_away, m.has(k_satfinite))
                 : sim_encode_float(value, format, m.rounding, m.has(k_satfinite));
  return m.type == k_tf32 ? bits << 13 : flush(m, m.type, bits);
}

SIM_INLINE u64 calculate(Mode m, Arithmetic operation, u64 a, u64 b, u64 c) {
  bool multiplies = operation == Arithmetic::Multiply || operation == Arithmetic::Fma;
  if (m.type == k_f32 && m.rounding == Rounding::Nearest && !(m.has(k_ftz) && multiplies))
    return encode_single(m, apply(operation, single(m, a), single(m, b), single(m, c)));
  return each(m.type, a, b, c, [&](u64 a, u64 b, u64 c) __attribute__((always_inline)) {
    double x = decode(m, m.type, a), y = decode(m, m.type, b), z = decode(m, m.type, c);
    // Two roundings in one direction are as good as one. To nearest, only a fused sum needs care.
    double result = m.rounding != Rounding::Nearest ? sim_round(operation, m.rounding, x, y, z)
                    : m.type == k_f64 || operation != Arithmetic::Fma
                        ? apply(operation, x, y, z)
                        : sim_round(operation, Rounding::Odd, x, y, z);
    // A product is flushed if it is still tiny when rounded as though exponents had no limit.
    bool is_tiny = m.has(k_ftz) && multiplies && m.type != k_f64 &&
                   low_bits(encode(m, 2 * result), element_bits(m.type) - 1) >>
                       format_of(m.type).fraction_bits < 2 &&
                   !m.has(k_sat) && !m.has(k_relu);
    return encode(m, is_tiny ? __builtin_copysign(0, result) : result);
  });
}

SIM_INLINE u64 sign_bits(Type type) {
  return each(type, 0, 0, 0, [&](u64, u64, u64) { return sign_bit(type); });
}
SIM_INLINE u64 one(Type type) {
  if (type == k_f64) return bits_as<u64>(1.0);
  return u64(format_of(type).bias) << format_of(type).fraction_bits;
}

SIM_PTX_FLOAT("add") { return calculate(m, Arithmetic::Add, a, b, 0); }
SIM_PTX_FLOAT("sub") { return calculate(m, Arithmetic::Add, a, b ^ sign_bits(m.type), 0); }
SIM_PTX_FLOAT("mul") { return calculate(m, Arithmetic::Multiply, a, b, 0); }
SIM_PTX_FLOAT("div") { return calculate(m, Arithmetic::Divide, a, b, 0); }
SIM_PTX_FLOAT("fma") { return calculate(m, Arithmetic::Fma, a, b, c); }
SIM_PTX_FLOAT("mad") { return calculate(m, Arithmetic::Fma, a, b, c); }
SIM_PTX_FLOAT("rcp") { return calculate(m, Arithmetic::Divide, one(m.type), a, 0); }
SIM_PTX_FLOAT("sqrt") { return calculate(m, Arithmetic::Sqrt, a, 0, 0); }

#define SIM_FUNCTION(opcode, expression)                                               \
  SIM_PTX_FLOAT(opcode) {                                                              \
    return each(m.type, a, 0, 0, [&](u64 a, u64, u64) __attribute__((always_inline)) { \
      double x = decode(m, m.type, a);                                                 \
      return encode(m, expression);                                                    \
    });                                                                                \
  }
SIM_FUNCTION("neg", -x)
SIM_FUNCTION("abs", __builtin_fabs(x))
SIM_FUNCTION("rsqrt", 1 / __builtin_sqrt(x))
SIM_FUNCTION("sin", __builtin_sinf(x))
SIM_FUNCTION("cos", __builtin_cosf(x))
SIM_FUNCTION("tanh", __builtin_tanhf(x))
SIM_FUNCTION("ex2", two_to_the(x))
SIM_FUNCTION("lg2", log_two(x))

SIM_PTX_FLOAT("copysign") { return (a & sign_bit(m.type)) | (b & ~sign_bit(m.type)); }

SIM_INLINE u64 extreme(Mode m, u64 a, u64 b, bool greatest) {
  return each(m.type, a, b, 0, [&](u64 a, u64 b, u64) __attribute__((always_inline)) {
    double x = decode(m, m.type, a), y = decode(m, m.type, b);
    u64 sign = sign_bit(m.type);
    if (m.has(k_NaN) ? x != x || y != y : x != x && y != y) return sign - 1;
    if (m.has(k_xorsign)) x = __builtin_fabs(x), y = __builtin_fabs(y);
    bool below = x < y || (x == y && (a & sign));
    u64 chosen = flush(m, m.type, y != y || (x == x && below != greatest) ? a : b);
    return m.has(k_xorsign) ? (chosen & ~sign) | ((a ^ b) & sign) : chosen;
  });
}
SIM_PTX_FLOAT("min") { return extreme(m, a, b, false); }
SIM_PTX_FLOAT("max") { return extreme(m, a, b, true); }

SIM_INLINE bool holds(Mode m, Type type, u64 a, u64 b) {
  return compare(m.word, decode(m, type, a), decode(m, type, b));
}
SIM_PTX_FLOAT("setp") {
  bool first = holds(m, m.type, a, b);
  bool second = elements(m.type) == 2 ? holds(m, m.type, a >> 16, b >> 16) : !first;
  return combine(m.second_word, first, c) | u64(combine(m.second_word, second, c))
                                                << kSecondResultBit;
}
SIM_PTX_FLOAT("set") {
  u64 yes = is_float(m.type) ? one(m.type) : ~0ul;
  auto test = [&](u64 a, u64 b, u64) __attribute__((always_inline)) {
    bool result = is_float(m.second_type)
                      ? holds(m, m.second_type, a, b)
                      : compare(m.word, integer(a, m.second_type), integer(b, m.second_type));
    return combine(m.second_word, result, c) ? yes : 0;
  };
  return elements(m.second_type) == 2 ? each(m.second_type, a, b, 0, test) : test(a, b, 0);
}
SIM_PTX_FLOAT("testp") {
  double x = __builtin_fabs(decode(m, m.type, a));
  bool finite = x < __builtin_inf(), tiny = x != 0 && x < (m.type == k_f64 ? 0x1p-1022 : 0x1p-126);
  switch (m.word) {
    case k_finite:
      return finite;
    case k_infinite:
      return x == __builtin_inf();
    case k_number:
      return x == x;
    case k_notanumber:
      return x != x;
    case k_normal:
      return finite && !tiny;
    default:
      return tiny;
  }
}

SIM_INLINE double whole(Rounding rounding, double x) {
  switch (rounding) {
    case Rounding::Zero:
      return __builtin_trunc(x);
    case Rounding::Down:
      return __builtin_floor(x);
    case Rounding::Up:
      return __builtin_ceil(x);
    default:
      return __builtin_rint(x);
  }
}

SIM_INLINE u64 to_integer(Mode m, double x) {
  u32 bits = element_bits(m.type);
  if (x != x) return bits == 64 || m.second_type == k_f64 ? integer(1ul << (bits - 1), m.type) : 0;
  x = whole(m.rounding, x);
  if (!is_signed(m.type))
    return x >= 0x1p64 ? low_bits(~0ul, bits) : x <= 0 ? 0 : u64(clamp_to(u64(x), bits, false));
  return clamp_to(x >= 0x1p63   ? ~0ul >> 1
                  : x < -0x1p63 ? i128(i64(1ul << 63))
                                : i128(i64(x)),
                  bits, true);
}

SIM_INLINE u64 from_integer(Mode m, u64 a) {
  i128 value = integer(a, m.second_type);
  if (element_bits(m.second_type) < 64) return encode(m, double(i64(value)));
  Rounding first = m.type == k_f64 ? m.rounding : Rounding::Odd;
  return encode(m, sim_integer_to_double(value < 0 ? -value : value, value < 0, first));
}

SIM_PTX_FLOAT("cvt") {
  Type from = m.second_type;
  if (!is_float(from)) return from_integer(m, a);
  // Here .ftz concerns single precision alone.
  Mode in = m, out = m;
  if (from != k_f32) in.flags &= ~(1 << k_ftz);
  if (m.type != k_f32) out.flags &= ~(1 << k_ftz);
  double x = decode(in, from, a);
  if (!is_float(m.type)) return to_integer(m, x);
  if (m.has(kWholeNumber)) x = whole(m.rounding, x), out.rounding = Rounding::Nearest;
  if (elements(m.type) == 1) return encode(out, x);
  bool packed = elements(from) == 2;
  double low = packed ? x : decode(in, from, b);
  double high = packed ? decode(in, from, a >> element_bits(from)) : x;
  return encode(out, low) | encode(out, high) << element_bits(m.type);
}

}  // namespace sim::ptx
