// The element-wise instructions of the vector unit.
#pragma once

#include "ascend_model/vector.h"

namespace ascend_model {

// Integers wrap; half is computed in float and rounded once.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, uint32_t, float>;

template <typename T, typename U>
using Same = std::enable_if_t<std::is_same_v<T, U>, T>;

// The documentation leaves NaN open. Passing it on is the choice that hides nothing.
template <typename T>
T larger(T a, T b) {
  return a > b || a != a ? a : b;
}

template <typename T>
T smaller(T a, T b) {
  return a < b || a != a ? a : b;
}

// The fast reciprocals miss an accuracy of 1e-3, so the model keeps 9 bits of theirs.
inline float coarse(float value) {
  return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, value) & 0xffffc000u);
}

template <typename T>
T shiftedLeft(T value, T places) {
  using Bits = std::make_unsigned_t<T>;
  const Bits moved = Bits(places) >= kBits<T> ? 0 : uint32_t(Bits(value)) << places;
  const Bits sign = std::is_signed_v<T> ? Bits(1) << (kBits<T> - 1) : 0;
  return (moved & ~sign) | (value & sign);
}

template <typename T>
T shiftedRight(T value, T places) {
  return int64_t(value) >> (std::make_unsigned_t<T>(places) >= kBits<T> ? kBits<T> : places);
}

// dst += a * b, where dst is as wide as the sources, or float for sources of half.
template <typename T, typename U, typename... Sources>
void accumulate(const Call& call, const Extent& extent, U scalar, const Operand& dst,
                const Sources&... sources) {
  static_assert(
      kIsOneOf<T, half, float> && kIsOneOf<U, half, T>,
      "Axpy and MulAddDst take only these types on dav-2201: half, float, and half into float");
  mapElements<T, U>(
      call, extent, kReadsDst,
      [=](T d, U a, auto... b) -> T { return T(T(a) * (T(scalar) * ... * T(b))) + d; }, dst,
      sources...);
}

}  // namespace ascend_model

// In `result`, `d` is the old element of dst, `a` and `b` are those of the sources, `s` the scalar.
#define ASCEND_MODEL_MAP(Name, extent, flags, result, ...)                                \
  using namespace ascend_model;                                                           \
  mapElements<T, T>(                                                                      \
      {#Name, site}, extent, flags,                                                       \
      [=]([[maybe_unused]] T d, T a, [[maybe_unused]] T b = T()) -> T { return result; }, \
      __VA_ARGS__)

#define ASCEND_MODEL_LONG Extent(mask, repeats, isSetMask)

#define ASCEND_MODEL_BINARY(Name, flags, result, ...)                                          \
  template <typename T>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            int32_t count, ASCEND_MODEL_SITE) {                                                \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                  \
    ASCEND_MODEL_MAP(Name, count, flags, result, dst, Operand(src0), Operand(src1));           \
  }                                                                                            \
  template <typename T, bool isSetMask = true>                                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            ascend_model::Mask mask, int64_t repeats, const BinaryRepeatParams& params,        \
            ASCEND_MODEL_SITE) {                                                               \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                  \
    ASCEND_MODEL_MAP(Name, ASCEND_MODEL_LONG, flags, result,                                   \
                     Operand(dst, params.dstBlkStride, params.dstRepStride),                   \
                     Operand(src0, params.src0BlkStride, params.src0RepStride),                \
                     Operand(src1, params.src1BlkStride, params.src1RepStride));               \
  }

// `scalar` is a macro that gives the scalar's parameter, or nothing.
#define ASCEND_MODEL_ONE_SOURCE_LONG(Name, scalar, flags, result, ...)                          \
  template <typename T, bool isSetMask = true>                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                               \
            scalar() ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params, \
            ASCEND_MODEL_SITE) {                                                                \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                   \
    ASCEND_MODEL_MAP(Name, ASCEND_MODEL_LONG, flags, result,                                    \
                     Operand(dst, params.dstBlkStride, params.dstRepStride),                    \
                     Operand(src, params.srcBlkStride, params.srcRepStride));                   \
  }
#define ASCEND_MODEL_NO_SCALAR()
#define ASCEND_MODEL_A_SCALAR() T s,

#define ASCEND_MODEL_UNARY(Name, flags, result, ...)                                     \
  ASCEND_MODEL_ONE_SOURCE_LONG(Name, ASCEND_MODEL_NO_SCALAR, flags, result, __VA_ARGS__) \
  template <typename T>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count,         \
            ASCEND_MODEL_SITE) {                                                         \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                            \
    ASCEND_MODEL_MAP(Name, count, flags, result, dst, Operand(src));                     \
  }

// The scalar's type may be named too, as in Adds<half, half>. It is never deduced here, so that
// only such calls take the last two overloads.
#define ASCEND_MODEL_WITH_SCALAR(Name, flags, result, ...)                                       \
  ASCEND_MODEL_ONE_SOURCE_LONG(Name, ASCEND_MODEL_A_SCALAR, flags, result, __VA_ARGS__)          \
  template <typename T, bool isSetMask = true>                                                   \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, T s, int32_t count,            \
            ASCEND_MODEL_SITE) {                                                                 \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                    \
    ASCEND_MODEL_MAP(Name, Extent(int64_t{count}, isSetMask), flags, result, dst, Operand(src)); \
  }                                                                                              \
  template <typename T, typename U, bool isSetMask = true>                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_model::Same<T, U> s,    \
            int32_t count, ASCEND_MODEL_SITE) {                                                  \
    Name<T, isSetMask>(dst, src, s, count, site);                                                \
  }                                                                                              \
  template <typename T, typename U, bool isSetMask = true>                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_model::Same<T, U> s,    \
            ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params,           \
            ASCEND_MODEL_SITE) {                                                                 \
    Name<T, isSetMask>(dst, src, s, mask, repeats, params, site);                                \
  }

namespace AscendC {

// clang-format off
ASCEND_MODEL_BINARY(Add, kPlain, Wide<T>(a) + Wide<T>(b), half, float, int16_t, int32_t)
ASCEND_MODEL_BINARY(Sub, kPlain, Wide<T>(a) - Wide<T>(b), half, float, int16_t, int32_t)
ASCEND_MODEL_BINARY(Mul, kPlain, Wide<T>(a) * Wide<T>(b), half, float, int16_t, int32_t)
ASCEND_MODEL_BINARY(Div, kPlain, a / b, half, float)
ASCEND_MODEL_BINARY(Max, kPlain, larger(a, b), half, float, int16_t, int32_t)
ASCEND_MODEL_BINARY(Min, kPlain, smaller(a, b), half, float, int16_t, int32_t)
ASCEND_MODEL_BINARY(AddRelu, kPlain, larger<T>(a + b, 0), half, float, int16_t)
ASCEND_MODEL_BINARY(SubRelu, kPlain, larger<T>(a - b, 0), half, float, int16_t)
ASCEND_MODEL_BINARY(FusedMulAdd, kReadsDst, T(a * d) + b, half, float)
ASCEND_MODEL_BINARY(And, kBitwise, a & b, int16_t, uint16_t)
ASCEND_MODEL_BINARY(Or, kBitwise, a | b, int16_t, uint16_t)

ASCEND_MODEL_WITH_SCALAR(Adds, kPlain, Wide<T>(a) + Wide<T>(s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Muls, kPlain, Wide<T>(a) * Wide<T>(s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Maxs, kPlain, larger(a, s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Mins, kPlain, smaller(a, s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(LeakyRelu, kPlain, a < 0 ? a * s : a, half, float)
ASCEND_MODEL_WITH_SCALAR(ShiftLeft, kPlain, shiftedLeft(a, s), int16_t, uint16_t, int32_t, uint32_t)
ASCEND_MODEL_WITH_SCALAR(ShiftRight, kPlain, shiftedRight(a, s), int16_t, uint16_t, int32_t, uint32_t)

ASCEND_MODEL_UNARY(Abs, kPlain, __builtin_fabsf(a), half, float)
ASCEND_MODEL_UNARY(Exp, kPlain, __builtin_expf(a), half, float)
ASCEND_MODEL_UNARY(Ln, kPlain, __builtin_logf(a), half, float)
ASCEND_MODEL_UNARY(Sqrt, kPlain, __builtin_sqrtf(a), half, float)
ASCEND_MODEL_UNARY(Rsqrt, kPlain, coarse(1 / __builtin_sqrtf(a)), half, float)
ASCEND_MODEL_UNARY(Reciprocal, kPlain, coarse(1 / float(a)), half, float)
ASCEND_MODEL_UNARY(Relu, kPlain, larger<T>(a, 0), half, float, int32_t)
ASCEND_MODEL_UNARY(Not, kBitwise, ~a, int16_t, uint16_t)
// clang-format on

// With `roundEn`, a signed shift adds the last bit that it drops.
template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, T s, ascend_model::Mask mask,
                int64_t repeats, const UnaryRepeatParams& params, bool roundEn, ASCEND_MODEL_SITE) {
  ASCEND_MODEL_TAKES(ShiftRight, T, int16_t, uint16_t, int32_t, uint32_t);
  const bool rounds = roundEn && std::is_signed_v<T> && s > 0;
  ASCEND_MODEL_MAP(ShiftRight, ASCEND_MODEL_LONG, kPlain,
                   shiftedRight(a, s) + (rounds ? shiftedRight<T>(a, s - 1) & 1 : 0),
                   Operand(dst, params.dstBlkStride, params.dstRepStride),
                   Operand(src, params.srcBlkStride, params.srcRepStride));
}

template <typename T, typename U, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_model::Same<T, U> s,
                ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params,
                bool roundEn, ASCEND_MODEL_SITE) {
  ShiftRight<T, isSetMask>(dst, src, s, mask, repeats, params, roundEn, site);
}

template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalar, int32_t count,
          ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  accumulate<T, U>({"Axpy", site}, count, scalar, dst, Operand(src));
}

template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalar, ascend_model::Mask mask,
          int64_t repeats, const UnaryRepeatParams& params, ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  accumulate<T, U>({"Axpy", site}, ASCEND_MODEL_LONG, scalar,
                   Operand(dst, params.dstBlkStride, params.dstRepStride),
                   Operand(src, params.srcBlkStride, params.srcRepStride));
}

template <typename T, typename U>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,
               int32_t count, ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  accumulate<T, U>({"MulAddDst", site}, count, 1, dst, Operand(src0), Operand(src1));
}

template <typename T, typename U, bool isSetMask = true>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,
               ascend_model::Mask mask, int64_t repeats, const BinaryRepeatParams& params,
               ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  accumulate<T, U>({"MulAddDst", site}, ASCEND_MODEL_LONG, 1,
                   Operand(dst, params.dstBlkStride, params.dstRepStride),
                   Operand(src0, params.src0BlkStride, params.src0RepStride),
                   Operand(src1, params.src1BlkStride, params.src1RepStride));
}

#define ASCEND_MODEL_FILL(Name, result, ...)                                                 \
  template <typename T>                                                                      \
  void Name(const LocalTensor<T>& dst, T s, int32_t count, ASCEND_MODEL_SITE) {              \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                \
    ascend_model::mapElements<T, T>(                                                         \
        {#Name, site}, count, ascend_model::kPlain,                                          \
        [=]([[maybe_unused]] int64_t i) -> T { return result; }, dst);                       \
  }                                                                                          \
  template <typename T, bool isSetMask = true>                                               \
  void Name(const LocalTensor<T>& dst, T s, ascend_model::Mask mask, int64_t repeats,        \
            uint16_t blockStride, uint8_t repeatStride, ASCEND_MODEL_SITE) {                 \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                \
    ascend_model::mapElements<T, T>({#Name, site}, {mask, repeats, isSetMask},               \
                                    ascend_model::kPlain,                                    \
                                    [=]([[maybe_unused]] int64_t i) -> T { return result; }, \
                                    {dst, blockStride, repeatStride});                       \
  }

ASCEND_MODEL_FILL(Duplicate, s, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t)
ASCEND_MODEL_FILL(CreateVecIndex, ascend_model::Wide<T>(s) + i, half, float, int16_t, int32_t)

// An operator cannot have a default argument, so its right operand notes the place.
template <typename T>
struct RightOperand {
  RightOperand(const LocalTensor<T>& tensor, ASCEND_MODEL_SITE) : tensor(tensor), site(site) {}
  const LocalTensor<T>& tensor;
  ascend_model::Site site;
};

#define ASCEND_MODEL_OPERATOR(sign, Name)                                                    \
  template <typename T>                                                                      \
  TensorOperation<T> operator sign(const LocalTensor<T>& a,                                  \
                                   ascend_model::Same<RightOperand<T>, RightOperand<T>> b) { \
    return {Name<T>, a, b.tensor, b.site};                                                   \
  }

ASCEND_MODEL_OPERATOR(+, Add)
ASCEND_MODEL_OPERATOR(-, Sub)
ASCEND_MODEL_OPERATOR(*, Mul)
ASCEND_MODEL_OPERATOR(/, Div)

}  // namespace AscendC
