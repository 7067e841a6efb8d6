// The math routines that the vendor's library builds from several instructions.
#pragma once

#include "ascend_model/arithmetic.h"

namespace ascend_model {

// Claims the routine's work space: `tmp`, or with none, the unallocated part of the buffer.
void useWorkspace(const Call& call, const Local* tmp, std::initializer_list<Operand> operands,
                  int64_t count);

template <typename T, typename Function, typename... Sources>
void routine(const Call& call, const Local* tmp, int64_t count, Function function,
             const AscendC::LocalTensor<T>& dst, const Sources&... sources) {
  useWorkspace(call, tmp, {dst, sources...}, count);
  mapElements<T, T>(
      call, count, kKeepApart, [=](T, auto... values) -> T { return function(values...); }, dst,
      Operand(sources)...);
}

inline float gelu(float x) {
  return x / (1 + __builtin_expf(-1.5957691216057308f * (x + 0.044715f * x * x * x)));
}

// Beyond the documented range the device's result is open, so the model gives no usable one.
inline float withinSinRange(float x) { return __builtin_fabsf(x) > 65504 ? __builtin_nanf("") : x; }

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    uint32_t result = 1;
    for (uint32_t square = base; exponent; exponent /= 2, square *= square) {
      if (exponent % 2) result *= square;
    }
    return result;
  } else {
    return __builtin_powf(base, exponent);
  }
}

}  // namespace ascend_model

// The flags after the type choose among the vendor's methods. The model has one for all.
#define ASCEND_MODEL_FLAGS typename T, bool isReuseSource = false
#define ASCEND_MODEL_GELU_FLAGS typename T, bool highPrecision = false, bool highPerformance = false

#define ASCEND_MODEL_WITHOUT_TMP(Name, FLAGS, result)                             \
  template <ASCEND_MODEL_##FLAGS>                                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, \
            ASCEND_MODEL_SITE) {                                                  \
    ASCEND_MODEL_TAKES(Name, T, half, float);                                     \
    ascend_model::routine(                                                        \
        {#Name, site}, nullptr, count, [](float x) { return result; }, dst, src); \
  }

#define ASCEND_MODEL_WITH_TMP(Name, FLAGS, result)                                                 \
  template <ASCEND_MODEL_##FLAGS>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& tmp, \
            uint32_t count, ASCEND_MODEL_SITE) {                                                   \
    ASCEND_MODEL_TAKES(Name, T, half, float);                                                      \
    ascend_model::routine(                                                                         \
        {#Name, site}, &tmp.view, count, [](float x) { return result; }, dst, src);                \
  }

// With no count, a routine takes all of its source.
#define ASCEND_MODEL_WHOLE(Name)                                                       \
  template <ASCEND_MODEL_FLAGS>                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ASCEND_MODEL_SITE) { \
    Name(dst, src, src.GetSize(), site);                                               \
  }

#define ASCEND_MODEL_COUNTED(Name, result)      \
  ASCEND_MODEL_WITHOUT_TMP(Name, FLAGS, result) \
  ASCEND_MODEL_WITH_TMP(Name, FLAGS, result)

#define ASCEND_MODEL_ROUTINE(Name, result)                                                         \
  ASCEND_MODEL_COUNTED(Name, result)                                                               \
  ASCEND_MODEL_WHOLE(Name)                                                                         \
  template <ASCEND_MODEL_FLAGS>                                                                    \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& tmp, \
            ASCEND_MODEL_SITE) {                                                                   \
    Name(dst, src, tmp, src.GetSize(), site);                                                      \
  }

// `...` is the function and the tensors that it reads.
#define ASCEND_MODEL_TWO_OPERANDS(Name, A, B, takes, ...)                                       \
  template <ASCEND_MODEL_FLAGS>                                                                 \
  void Name(const LocalTensor<T>& dst, const A& a, const B& b, uint32_t count,                  \
            ASCEND_MODEL_SITE) {                                                                \
    takes;                                                                                      \
    ascend_model::routine({#Name, site}, nullptr, count, __VA_ARGS__);                          \
  }                                                                                             \
  template <ASCEND_MODEL_FLAGS>                                                                 \
  void Name(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& tmp, \
            uint32_t count, ASCEND_MODEL_SITE) {                                                \
    takes;                                                                                      \
    ascend_model::routine({#Name, site}, &tmp.view, count, __VA_ARGS__);                        \
  }                                                                                             \
  template <ASCEND_MODEL_FLAGS>                                                                 \
  void Name(const LocalTensor<T>& dst, const A& a, const B& b, ASCEND_MODEL_SITE) {             \
    Name(dst, a, b, dst.GetSize(), site);                                                       \
  }                                                                                             \
  template <ASCEND_MODEL_FLAGS>                                                                 \
  void Name(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& tmp, \
            ASCEND_MODEL_SITE) {                                                                \
    Name(dst, a, b, tmp, dst.GetSize(), site);                                                  \
  }

#define ASCEND_MODEL_POWER(A, B, ...)                                                        \
  ASCEND_MODEL_TWO_OPERANDS(Power, A, B, ASCEND_MODEL_TAKES(Power, T, half, float, int32_t), \
                            __VA_ARGS__)

namespace AscendC {

// clang-format off
ASCEND_MODEL_ROUTINE(Tanh, __builtin_tanhf(x))
ASCEND_MODEL_ROUTINE(Sigmoid, 1 / (1 + __builtin_expf(-x)))
ASCEND_MODEL_ROUTINE(Erf, __builtin_erff(x))
ASCEND_MODEL_ROUTINE(Erfc, __builtin_erfcf(x))
ASCEND_MODEL_ROUTINE(Sin, __builtin_sinf(ascend_model::withinSinRange(x)))
ASCEND_MODEL_ROUTINE(Cos, __builtin_cosf(x))
ASCEND_MODEL_ROUTINE(Tan, __builtin_tanf(x))
ASCEND_MODEL_ROUTINE(Asin, __builtin_asinf(x))
ASCEND_MODEL_ROUTINE(Acos, __builtin_acosf(x))
ASCEND_MODEL_ROUTINE(Atan, __builtin_atanf(x))
ASCEND_MODEL_ROUTINE(Sinh, __builtin_sinhf(x))
ASCEND_MODEL_ROUTINE(Cosh, __builtin_coshf(x))
ASCEND_MODEL_ROUTINE(Log2, __builtin_log2f(x))
ASCEND_MODEL_COUNTED(Floor, __builtin_floorf(x))
ASCEND_MODEL_COUNTED(Ceil, __builtin_ceilf(x))
ASCEND_MODEL_ROUTINE(Trunc, __builtin_truncf(x))
ASCEND_MODEL_COUNTED(Round, __builtin_rintf(x))
ASCEND_MODEL_ROUTINE(Sign, float((x > 0) - (x < 0)))
ASCEND_MODEL_WITHOUT_TMP(Gelu, GELU_FLAGS, ascend_model::gelu(x))
ASCEND_MODEL_WITH_TMP(Gelu, GELU_FLAGS, ascend_model::gelu(x))
ASCEND_MODEL_WITHOUT_TMP(Log, FLAGS, __builtin_logf(x))
ASCEND_MODEL_WHOLE(Log)
ASCEND_MODEL_WITHOUT_TMP(Log10, FLAGS, __builtin_log10f(x))
ASCEND_MODEL_WHOLE(Log10)

ASCEND_MODEL_POWER(LocalTensor<T>, LocalTensor<T>, ascend_model::power<T>, dst, a, b)
ASCEND_MODEL_POWER(LocalTensor<T>, T, [=](T x) { return ascend_model::power(x, b); }, dst, a)
ASCEND_MODEL_POWER(T, LocalTensor<T>, [=](T x) { return ascend_model::power(a, x); }, dst, b)
ASCEND_MODEL_TWO_OPERANDS(Fmod, LocalTensor<T>, LocalTensor<T>, ASCEND_MODEL_TAKES(Fmod, T, half, float),
                          [](float x, float y) { return __builtin_fmodf(x, y); }, dst, a, b)
// clang-format on

// The vendor's library has these more exact forms of two instructions.
template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalar,
          const LocalTensor<uint8_t>& tmp, uint32_t count, ASCEND_MODEL_SITE) {
  ascend_model::useWorkspace({"Axpy", site}, &tmp.view, {dst, src}, count);
  Axpy(dst, src, scalar, count, site);
}

#define ASCEND_MODEL_EXP_FLAGS typename T, uint8_t taylorExpandLevel, bool isReuseSource = false
ASCEND_MODEL_WITHOUT_TMP(Exp, EXP_FLAGS, __builtin_expf(x))
ASCEND_MODEL_WITH_TMP(Exp, EXP_FLAGS, __builtin_expf(x))

}  // namespace AscendC
