// Rounding in every direction and to every narrow format.
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "../arithmetic.h"

namespace sim {
namespace {

// `compute` must read its inputs from volatile variables, so that it stays between the switches.
template <typename Compute>
double rounded(Rounding rounding, Compute compute) {
  u32 saved = _mm_getcsr();
  u32 mode = rounding == Rounding::Nearest ? _MM_ROUND_NEAREST
             : rounding == Rounding::Down  ? _MM_ROUND_DOWN
             : rounding == Rounding::Up    ? _MM_ROUND_UP
                                           : _MM_ROUND_TOWARD_ZERO;
  _mm_setcsr((saved & ~(_MM_ROUND_MASK | _MM_EXCEPT_MASK)) | mode);
  volatile double result = compute();
  bool is_inexact = _mm_getcsr() & _MM_EXCEPT_INEXACT;
  _mm_setcsr(saved);
  return std::bit_cast<double>(std::bit_cast<u64>(double(result)) |
                               (rounding == Rounding::Odd && is_inexact));
}

// With AVX-512 an instruction names its own rounding, which is many times quicker than a switch.
template <int Mode>
[[gnu::target("avx512f")]] double directed(Arithmetic operation, double a, double b, double c) {
  constexpr int kMode = Mode | _MM_FROUND_NO_EXC;
  const __m128d x = _mm_set_sd(a), y = _mm_set_sd(b), z = _mm_set_sd(c);
  switch (operation) {
    case Arithmetic::Add:
      return _mm_add_round_sd(x, y, kMode)[0];
    case Arithmetic::Multiply:
      return _mm_mul_round_sd(x, y, kMode)[0];
    case Arithmetic::Divide:
      return _mm_div_round_sd(x, y, kMode)[0];
    case Arithmetic::Fma:
      return _mm_fmadd_round_sd(x, y, z, kMode)[0];
    default:
      return _mm_sqrt_round_sd(x, x, kMode)[0];
  }
}

// The bits of the greatest finite value.
u32 largest(FloatFormat format) {
  u32 all_ones = (1u << (format.exponent_bits + format.fraction_bits)) - 1;
  if (format.specials == FloatFormat::kIeee) return all_ones - (1u << format.fraction_bits);
  return format.specials == FloatFormat::kOneNan ? all_ones - 1 : all_ones;
}

bool rounds_away(Rounding rounding, bool negative, double remainder, bool is_odd) {
  switch (rounding) {
    case Rounding::Nearest:
      return remainder > 0.5 || (remainder == 0.5 && is_odd);
    case Rounding::Away:
      return remainder >= 0.5;
    case Rounding::Up:
      return remainder > 0 && !negative;
    case Rounding::Down:
      return remainder > 0 && negative;
    default:
      return false;
  }
}

}  // namespace

double sim_round(Arithmetic operation, Rounding rounding, double a, double b, double c) {
  if (rounding != Rounding::Nearest && __builtin_cpu_supports("avx512f")) {
    auto down = directed<_MM_FROUND_TO_NEG_INF>, up = directed<_MM_FROUND_TO_POS_INF>;
    if (rounding == Rounding::Down) return down(operation, a, b, c);
    if (rounding == Rounding::Up) return up(operation, a, b, c);
    bool is_made_odd =
        rounding == Rounding::Odd && down(operation, a, b, c) < up(operation, a, b, c);
    return std::bit_cast<double>(
        std::bit_cast<u64>(directed<_MM_FROUND_TO_ZERO>(operation, a, b, c)) | is_made_odd);
  }
  volatile double x = a, y = b, z = c;
  return rounded(rounding, [&] { return apply<double>(operation, x, y, z); });
}

double sim_integer_to_double(u64 magnitude, bool negative, Rounding rounding) {
  if (!magnitude) return 0;
  double sign = negative ? -1 : 1;
  return sim_round(Arithmetic::Add, rounding, sign * 0x1p32 * u32(magnitude >> 32),
                   sign * u32(magnitude), 0);
}

double sim_decode_float(u32 bits, FloatFormat format) {
  u32 sign = 1u << (format.exponent_bits + format.fraction_bits), magnitude = bits & (sign - 1);
  if (format.specials == FloatFormat::kNegativeZeroNan && bits == sign) return NAN;
  u32 unit = 1u << format.fraction_bits, exponent = magnitude / unit, fraction = magnitude % unit;
  double value = std::ldexp(exponent ? unit + fraction : fraction,
                            int(std::max(exponent, 1u)) - format.bias - format.fraction_bits);
  if (magnitude > largest(format)) value = fraction ? NAN : INFINITY;
  return bits & sign ? -value : value;
}

u32 sim_encode_float(double value, FloatFormat format, Rounding rounding, bool saturate) {
  u32 sign_bit = 1u << (format.exponent_bits + format.fraction_bits);
  bool has_negative_zero = format.specials != FloatFormat::kNegativeZeroNan,
       negative = std::signbit(value);
  u32 nan = has_negative_zero ? sign_bit - 1 : sign_bit, sign = negative ? sign_bit : 0;
  if (std::isnan(value)) return nan;
  u64 bits = ~0ul;
  if (std::isfinite(value)) {
    int exponent = std::max(value ? std::ilogb(value) : -format.bias, 1 - format.bias);
    double scaled = std::ldexp(std::fabs(value), format.fraction_bits - exponent);
    u64 whole = scaled;
    whole += rounds_away(rounding, negative, scaled - whole, whole & 1);
    bits = (u64(exponent + format.bias - 1) << format.fraction_bits) + whole;
    if (bits > largest(format) && !rounds_away(rounding, negative, 1, false)) saturate = true;
  }
  if (bits <= largest(format)) return bits || has_negative_zero ? sign | bits : 0;
  if (saturate) return sign | largest(format);
  return format.specials == FloatFormat::kIeee ? sign | (largest(format) + 1) : sign | nan;
}

}  // namespace sim
