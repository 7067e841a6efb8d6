// The element-wise instructions of the vector unit.
#pragma once

#include "ascend_model/vector.h"

namespace ascend_model {

// Integers wrap; half is computed in float and rounded once.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, uint32_t, float>;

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

}  // namespace ascend_model

// In `result`, `d` is the old element of dst, `a` and `b` are those of the sources, `s` the scalar.
#define ASCEND_MODEL_MAP(Name, extent, flags, result, ...)                                \
  using namespace ascend_model;                                                           \
  mapElements<T, T>(                                                                      \
      {#Name, site}, extent, flags,                                                       \
      [=]([[maybe_unused]] T d, T a, [[maybe_unused]] T b = T()) -> T { return result; }, \
      __VA_ARGS__)

#define ASCEND_MODEL_BINARY(Name, flags, result, ...)                                          \
  template <typename T>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            int32_t count, ASCEND_MODEL_SITE) {                                                \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                  \
    ASCEND_MODEL_MAP(Name, count, flags, result, dst, Operand(src0), Operand(src1));           \
  }                                                                                            \
  template <typename T>                                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            ascend_model::Mask mask, int64_t repeats, const BinaryRepeatParams& params,        \
            ASCEND_MODEL_SITE) {                                                               \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                  \
    ASCEND_MODEL_MAP(Name, Extent(mask, repeats), flags, result,                               \
                     Operand(dst, params.dstBlkStride, params.dstRepStride),                   \
                     Operand(src0, params.src0BlkStride, params.src0RepStride),                \
                     Operand(src1, params.src1BlkStride, params.src1RepStride));               \
  }

// `scalar` is a macro that gives the scalar's parameter, or nothing.
#define ASCEND_MODEL_ONE_SOURCE(Name, scalar, flags, result, ...)                               \
  template <typename T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, scalar() int32_t count,       \
            ASCEND_MODEL_SITE) {                                                                \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                   \
    ASCEND_MODEL_MAP(Name, count, flags, result, dst, Operand(src));                            \
  }                                                                                             \
  template <typename T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                               \
            scalar() ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params, \
            ASCEND_MODEL_SITE) {                                                                \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                   \
    ASCEND_MODEL_MAP(Name, Extent(mask, repeats), flags, result,                                \
                     Operand(dst, params.dstBlkStride, params.dstRepStride),                    \
                     Operand(src, params.srcBlkStride, params.srcRepStride));                   \
  }
#define ASCEND_MODEL_NO_SCALAR()
#define ASCEND_MODEL_A_SCALAR() T s,
#define ASCEND_MODEL_UNARY(Name, ...) \
  ASCEND_MODEL_ONE_SOURCE(Name, ASCEND_MODEL_NO_SCALAR, __VA_ARGS__)
#define ASCEND_MODEL_WITH_SCALAR(Name, ...) \
  ASCEND_MODEL_ONE_SOURCE(Name, ASCEND_MODEL_A_SCALAR, __VA_ARGS__)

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
ASCEND_MODEL_BINARY(MulAddDst, kReadsDst, T(a * b) + d, half, float)
ASCEND_MODEL_BINARY(And, kBitwise, a & b, int16_t, uint16_t)
ASCEND_MODEL_BINARY(Or, kBitwise, a | b, int16_t, uint16_t)

ASCEND_MODEL_WITH_SCALAR(Adds, kPlain, Wide<T>(a) + Wide<T>(s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Muls, kPlain, Wide<T>(a) * Wide<T>(s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Maxs, kPlain, larger(a, s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(Mins, kPlain, smaller(a, s), half, float, int16_t, int32_t)
ASCEND_MODEL_WITH_SCALAR(LeakyRelu, kPlain, a < 0 ? a * s : a, half, float)
ASCEND_MODEL_WITH_SCALAR(Axpy, kReadsDst, T(a * s) + d, half, float)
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

inline void Axpy(const LocalTensor<float>& dst, const LocalTensor<half>& src, half scalar,
                 ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params,
                 ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  mapElements<float, half>(
      {"Axpy", site}, Extent(mask, repeats), kReadsDst,
      [=](float d, float a) { return d + a * float(scalar); },
      Operand(dst, params.dstBlkStride, params.dstRepStride),
      Operand(src, params.srcBlkStride, params.srcRepStride));
}

inline void Axpy(const LocalTensor<float>& dst, const LocalTensor<half>& src, half scalar,
                 int32_t count, ASCEND_MODEL_SITE) {
  using namespace ascend_model;
  mapElements<float, half>(
      {"Axpy", site}, count, kReadsDst, [=](float d, float a) { return d + a * float(scalar); },
      dst, Operand(src));
}

#define ASCEND_MODEL_FILL(Name, result, ...)                                                 \
  template <typename T>                                                                      \
  void Name(const LocalTensor<T>& dst, T s, int32_t count, ASCEND_MODEL_SITE) {              \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                \
    ascend_model::mapElements<T, T>(                                                         \
        {#Name, site}, count, ascend_model::kPlain,                                          \
        [=]([[maybe_unused]] int64_t i) -> T { return result; }, dst);                       \
  }                                                                                          \
  template <typename T>                                                                      \
  void Name(const LocalTensor<T>& dst, T s, ascend_model::Mask mask, int64_t repeats,        \
            uint16_t blockStride, uint8_t repeatStride, ASCEND_MODEL_SITE) {                 \
    ASCEND_MODEL_TAKES(Name, T, __VA_ARGS__);                                                \
    ascend_model::mapElements<T, T>({#Name, site}, {mask, repeats}, ascend_model::kPlain,    \
                                    [=]([[maybe_unused]] int64_t i) -> T { return result; }, \
                                    {dst, blockStride, repeatStride});                       \
  }

ASCEND_MODEL_FILL(Duplicate, s, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t)
ASCEND_MODEL_FILL(CreateVecIndex, ascend_model::Wide<T>(s) + i, half, float, int16_t, int32_t)

}  // namespace AscendC
