// Conversions between element types.
#pragma once

#include "ascend_model/vector.h"

namespace AscendC {

enum class RoundMode {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};

}  // namespace AscendC

namespace ascend_model {

enum class Type {
  kF16,
  kBf16,
  kF32,
  kF64,
  kI4,
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kBool
};

template <typename T>
constexpr Type typeOf() {
  if (std::is_same_v<T, half>) return Type::kF16;
  if (std::is_same_v<T, bfloat16_t>) return Type::kBf16;
  if (std::is_same_v<T, float>) return Type::kF32;
  if (std::is_same_v<T, double>) return Type::kF64;
  if (std::is_same_v<T, AscendC::int4b_t>) return Type::kI4;
  if (std::is_same_v<T, bool>) return Type::kBool;
  const bool isSigned = std::is_signed_v<T>;
  if (sizeof(T) == 1) return isSigned ? Type::kI8 : Type::kU8;
  if (sizeof(T) == 2) return isSigned ? Type::kI16 : Type::kU16;
  if (sizeof(T) == 4) return isSigned ? Type::kI32 : Type::kU32;
  return isSigned ? Type::kI64 : Type::kU64;
}

// The modes that a pair of types takes, as one bit for each RoundMode.
constexpr unsigned castModes(Type from, Type to) {
  constexpr unsigned none = 1, rounding = 0b111110, odd = 0b1000000;
  constexpr struct {
    Type from, to;
    unsigned modes;
  } pairs[] = {
      {Type::kF32, Type::kF16, rounding | none | odd},
      {Type::kF32, Type::kBf16, rounding},
      {Type::kF32, Type::kI16, rounding},
      {Type::kF32, Type::kI32, rounding},
      {Type::kF32, Type::kI64, rounding},
      {Type::kF32, Type::kF32, rounding},
      {Type::kF16, Type::kF32, none},
      {Type::kF16, Type::kI16, rounding},
      {Type::kF16, Type::kI32, rounding},
      {Type::kF16, Type::kI8, rounding | none},
      {Type::kF16, Type::kU8, rounding | none},
      {Type::kF16, Type::kI4, rounding | none},
      {Type::kBf16, Type::kF32, none},
      {Type::kBf16, Type::kI32, rounding},
      {Type::kI32, Type::kF32, rounding | none},
      {Type::kI32, Type::kI16, none},
      {Type::kI32, Type::kI64, none},
      {Type::kI32, Type::kF16, rounding | none},
      {Type::kI16, Type::kF16, rounding | none},
      {Type::kI16, Type::kF32, none},
      {Type::kI8, Type::kF16, none},
      {Type::kU8, Type::kF16, none},
      {Type::kI4, Type::kF16, none},
      {Type::kI64, Type::kI32, none},
      {Type::kI64, Type::kF32, rounding | none},
  };
  for (const auto& pair : pairs) {
    if (pair.from == from && pair.to == to) return pair.modes;
  }
  return 0;
}

void cast(const Call& call, Type to, Type from, AscendC::RoundMode mode, const Operand& dst,
          const Operand& src, const Extent& extent);
void setDeqScale(const Call& call, float scale);

template <typename To, typename From>
void checkedCast(Site site, AscendC::RoundMode mode, const Operand& dst, const Operand& src,
                 const Extent& extent) {
  static_assert(castModes(typeOf<From>(), typeOf<To>()) != 0,
                "Cast does not take this pair of types on dav-2201");
  cast({"Cast", site}, typeOf<To>(), typeOf<From>(), mode, dst, src, extent);
}

}  // namespace ascend_model

namespace AscendC {

template <typename To, typename From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count,
          ASCEND_MODEL_SITE) {
  ascend_model::checkedCast<To, From>(site, mode, dst, src, count);
}

template <typename To, typename From, bool isSetMask = true>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode,
          ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params,
          ASCEND_MODEL_SITE) {
  ascend_model::checkedCast<To, From>(site, mode, {dst, params.dstBlkStride, params.dstRepStride},
                                      {src, params.srcBlkStride, params.srcRepStride},
                                      {mask, repeats, isSetMask});
}

inline void SetDeqScale(half scale, ASCEND_MODEL_SITE) {
  ascend_model::setDeqScale({"SetDeqScale", site}, scale);
}

inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }

}  // namespace AscendC
