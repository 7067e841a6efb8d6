// Cast, in each of its rounding modes.
#include <bit>
#include <cmath>

#include "core.h"
#include "numbers.h"

namespace ascend_model {
namespace {

using AscendC::RoundMode;

struct Conversion {
  Type to, from;
  RoundMode mode;
  float scale;
};

Exact roundToWhole(Exact value, RoundMode mode) {
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return std::floor(value);
    case RoundMode::CAST_CEIL:
      return std::ceil(value);
    case RoundMode::CAST_ROUND:
      return std::round(value);
    case RoundMode::CAST_TRUNC:
      return std::trunc(value);
    default:
      return std::rint(value);
  }
}

// Finite values saturate.
template <typename T, typename Bits>
T roundToFloat(Exact value, RoundMode mode) {
  auto widen = [](Bits bits) -> Exact { return static_cast<float>(std::bit_cast<T>(bits)); };
  // Only integers need more than float holds, and they are cast to float itself or fit.
  const T nearest = static_cast<T>(static_cast<float>(value));
  Bits bits = std::bit_cast<Bits>(nearest);
  if (!std::isfinite(value) || widen(bits) == value) return nearest;
  const Bits inner = std::fabs(widen(bits)) > std::fabs(value) ? bits - 1 : bits, outer = inner + 1;
  const bool isTie = value - widen(inner) == widen(outer) - value;
  if (mode == RoundMode::CAST_TRUNC) bits = inner;
  if (mode == RoundMode::CAST_FLOOR) bits = value > 0 ? inner : outer;
  if (mode == RoundMode::CAST_CEIL) bits = value > 0 ? outer : inner;
  if (mode == RoundMode::CAST_ROUND && isTie) bits = outer;
  if (mode == RoundMode::CAST_ODD) bits = inner | 1;
  return std::bit_cast<T>(std::isinf(widen(bits)) ? inner : bits);
}

void storeInteger(const Conversion& conversion, void* data, int64_t index, Exact value) {
  const TypeInfo& type = info(conversion.to);
  const Exact limit = uint64_t{1} << (type.bits - type.isSigned);
  value = std::isnan(value) ? 0 : roundToWhole(value, conversion.mode);
  const int64_t whole = std::clamp<Exact>(value, type.isSigned ? -limit : 0, limit - 1);
  uint8_t* byte = static_cast<uint8_t*>(data) + index * type.bits / 8;
  if (type.bits == 4) {
    *byte = index % 2 ? (*byte & 0x0f) | whole << 4 : (*byte & 0xf0) | (whole & 0x0f);
  } else {
    memcpy(byte, &whole, type.bits / 8);
  }
}

// The common casts, in loops that the compiler can vectorise. Returns whether it was one.
bool convertQuickly(const Conversion& it, void* dst, const void* src, int64_t count) {
  const bool isNearest = it.mode == RoundMode::CAST_NONE || it.mode == RoundMode::CAST_RINT;
  auto each = [&]<typename To, typename From>(To, From, auto function) {
    for (int64_t i = 0; i < count; ++i)
      static_cast<To*>(dst)[i] = function(elementAt<From>(src, i));
    return true;
  };
  auto same = [](auto value) { return value; };
  auto saturated = [](float x) { return std::isinf(x) ? x : std::clamp(x, -65504.0f, 65504.0f); };
  if (it.to == Type::kF32 && isNearest) {
    if (it.from == Type::kF16) return each(float(), half(), same);
    if (it.from == Type::kBf16) return each(float(), bfloat16_t(), same);
    if (it.from == Type::kI32) return each(float(), int32_t(), same);
  }
  return it.from == Type::kF32 && it.to == Type::kF16 && isNearest &&
         each(half(), float(), saturated);
}

void convert(const void* context, void* dst, const void* const* sources, int64_t, int64_t count) {
  const auto& conversion = *static_cast<const Conversion*>(context);
  if (convertQuickly(conversion, dst, sources[0], count)) return;
  const RoundMode mode = conversion.mode;
  for (int64_t i = 0; i < count; ++i) {
    const Exact value = loadElement(conversion.from, sources[0], i) * conversion.scale;
    if (conversion.to == Type::kF16) {
      static_cast<half*>(dst)[i] = roundToFloat<half, uint16_t>(value, mode);
    } else if (conversion.to == Type::kBf16) {
      static_cast<bfloat16_t*>(dst)[i] = roundToFloat<bfloat16_t, uint16_t>(value, mode);
    } else if (conversion.to != Type::kF32) {
      storeInteger(conversion, dst, i, value);
    } else {
      static_cast<float*>(dst)[i] = conversion.from == Type::kF32
                                        ? roundToWhole(value, mode)
                                        : roundToFloat<float, uint32_t>(value, mode);
    }
  }
}

}  // namespace

void cast(const Call& call, Type to, Type from, RoundMode mode, const Operand& dst,
          const Operand& src, const Extent& extent) {
  static const char* const names[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
  if (const unsigned modes = castModes(from, to); !(modes >> int(mode) & 1)) {
    fail(call, "unsupported-type", "from %s to %s does not take CAST_%s; it takes CAST_%s, for one",
         info(from).name, info(to).name, names[int(mode)], names[std::countr_zero(modes)]);
  }
  Conversion conversion{to, from, mode, 1};
  if (from == Type::kI32 && to == Type::kF16) {
    const std::optional<float> scale = currentCore(call).deqScale;
    if (!scale) fail(call, "unsupported-type", "from int32 to float16 needs SetDeqScale first");
    conversion = {to, from, RoundMode::CAST_RINT, *scale};
  }
  map(call, dst, {src}, extent, kPlain, convert, &conversion);
}

void setDeqScale(const Call& call, float scale) { currentCore(call).deqScale = scale; }

}  // namespace ascend_model
