// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's functions on the bytes or halves of a 32-bit word: SIMD, dot products and DPX.
#pragma once

#include "base.h"

namespace cuda_compat {
namespace packed {

template <class Part>
CUDA_COMPAT_INLINE int part(unsigned word, int index) {
  return Part(word >> (8 * sizeof(Part) * index));
}

// Applies `operation` to the corresponding parts of the words, and packs the results' low bits.
template <class Part, class Operation, class... Words>
CUDA_COMPAT_INLINE unsigned each(Operation operation, Words... words) {
  unsigned result = 0;
  for (int i = 0; i < int(4 / sizeof(Part)); i++) {
    result |= unsigned(Word<sizeof(Part)>(operation(part<Part>(words, i)...)))
              << (8 * sizeof(Part) * i);
  }
  return result;
}

template <class Part>
CUDA_COMPAT_INLINE unsigned sum_of_distances(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (int i = 0; i < int(4 / sizeof(Part)); i++)
    sum += __builtin_abs(part<Part>(a, i) - part<Part>(b, i));
  return sum;
}

// Adds to `sum` the products of the parts of `a` with as many bytes of `b`.
template <class A, class B>
CUDA_COMPAT_INLINE unsigned dot(unsigned a, unsigned b, unsigned sum) {
  for (int i = 0; i < int(4 / sizeof(A)); i++) sum += part<A>(a, i) * part<B>(b, i);
  return sum;
}

template <class T>
CUDA_COMPAT_INLINE T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
CUDA_COMPAT_INLINE T min(T a, T b) {
  return b < a ? b : a;
}

}  // namespace packed

// HIP's subtracts signed numbers, which is undefined if they are far apart.
CUDA_COMPAT_INLINE unsigned sad(int x, int y, unsigned z) {
  return z + (x > y ? unsigned(x) - y : unsigned(y) - x);
}

}  // namespace cuda_compat

// ---- SIMD --------------------------------------------------------------------------------------

// Defines NAME4 on bytes and NAME2 on halves. `result` is an expression of the parts `a` and `b`.
#define CUDA_COMPAT_BINARY(name, sign, result)      \
  CUDA_COMPAT_BINARY_OF(name##4, sign##8_t, result) \
  CUDA_COMPAT_BINARY_OF(name##2, sign##16_t, result)
#define CUDA_COMPAT_BINARY_OF(name, Type, result)                                      \
  CUDA_COMPAT_FALLBACK unsigned name(unsigned x, unsigned y) {                         \
    using Part = Type;                                                                 \
    return cuda_compat::packed::each<Part>([](int a, int b) { return result; }, x, y); \
  }
#define CUDA_COMPAT_UNARY(name, result)         \
  CUDA_COMPAT_UNARY_OF(name##4, int8_t, result) \
  CUDA_COMPAT_UNARY_OF(name##2, int16_t, result)
#define CUDA_COMPAT_UNARY_OF(name, Type, result)                             \
  CUDA_COMPAT_FALLBACK unsigned name(unsigned x) {                           \
    using Part = Type;                                                       \
    return cuda_compat::packed::each<Part>([](int a) { return result; }, x); \
  }
// Where the comparison holds, __vset gives a part the value 1 and __vcmp sets all its bits.
#define CUDA_COMPAT_COMPARISON(name, sign, holds)    \
  CUDA_COMPAT_BINARY(__vset##name, sign, int(holds)) \
  CUDA_COMPAT_BINARY(__vcmp##name, sign, -int(holds))

CUDA_COMPAT_UNARY(__vabs, __builtin_abs(a))
CUDA_COMPAT_UNARY(__vabsss, cuda_compat::clamp_to<Part>(__builtin_abs(a)))
CUDA_COMPAT_UNARY(__vneg, -a)
CUDA_COMPAT_UNARY(__vnegss, cuda_compat::clamp_to<Part>(-a))
CUDA_COMPAT_BINARY(__vabsdiffs, int, __builtin_abs(a - b))
CUDA_COMPAT_BINARY(__vabsdiffu, uint, __builtin_abs(a - b))
CUDA_COMPAT_BINARY(__vadd, uint, a + b)
CUDA_COMPAT_BINARY(__vaddss, int, cuda_compat::clamp_to<Part>(a + b))
CUDA_COMPAT_BINARY(__vaddus, uint, cuda_compat::clamp_to<Part>(a + b))
CUDA_COMPAT_BINARY(__vsub, uint, a - b)
CUDA_COMPAT_BINARY(__vsubss, int, cuda_compat::clamp_to<Part>(a - b))
CUDA_COMPAT_BINARY(__vsubus, uint, cuda_compat::clamp_to<Part>(a - b))
CUDA_COMPAT_BINARY(__vavgs, int, (a + b + (a + b >= 0)) >> 1)
CUDA_COMPAT_BINARY(__vavgu, uint, (a + b + 1) >> 1)
CUDA_COMPAT_BINARY(__vhaddu, uint, (a + b) >> 1)
CUDA_COMPAT_BINARY(__vmaxs, int, a < b ? b : a)
CUDA_COMPAT_BINARY(__vmaxu, uint, a < b ? b : a)
CUDA_COMPAT_BINARY(__vmins, int, a < b ? a : b)
CUDA_COMPAT_BINARY(__vminu, uint, a < b ? a : b)
CUDA_COMPAT_COMPARISON(eq, uint, a == b)
CUDA_COMPAT_COMPARISON(ne, uint, a != b)
CUDA_COMPAT_COMPARISON(ges, int, a >= b)
CUDA_COMPAT_COMPARISON(geu, uint, a >= b)
CUDA_COMPAT_COMPARISON(gts, int, a > b)
CUDA_COMPAT_COMPARISON(gtu, uint, a > b)
CUDA_COMPAT_COMPARISON(les, int, a <= b)
CUDA_COMPAT_COMPARISON(leu, uint, a <= b)
CUDA_COMPAT_COMPARISON(lts, int, a < b)
CUDA_COMPAT_COMPARISON(ltu, uint, a < b)

CUDA_COMPAT_FALLBACK unsigned __vsads4(unsigned a, unsigned b) {
  return cuda_compat::packed::sum_of_distances<int8_t>(a, b);
}
CUDA_COMPAT_FALLBACK unsigned __vsadu4(unsigned a, unsigned b) {
  return cuda_compat::packed::sum_of_distances<uint8_t>(a, b);
}
CUDA_COMPAT_FALLBACK unsigned __vsads2(unsigned a, unsigned b) {
  return cuda_compat::packed::sum_of_distances<int16_t>(a, b);
}
CUDA_COMPAT_FALLBACK unsigned __vsadu2(unsigned a, unsigned b) {
  return cuda_compat::packed::sum_of_distances<uint16_t>(a, b);
}

// ---- Dot products ------------------------------------------------------------------------------

#define CUDA_COMPAT_DOT_PRODUCTS(Sum, sign, Bytes, Halves)                                    \
  CUDA_COMPAT_FALLBACK Sum __dp4a(Bytes a, Bytes b, Sum c) {                                  \
    return cuda_compat::packed::dot<sign##8_t, sign##8_t>(cuda_compat::to_bits(a),            \
                                                          cuda_compat::to_bits(b), c);        \
  }                                                                                           \
  CUDA_COMPAT_FALLBACK Sum __dp2a_lo(Halves a, Bytes b, Sum c) {                              \
    return cuda_compat::packed::dot<sign##16_t, sign##8_t>(cuda_compat::to_bits(a),           \
                                                           cuda_compat::to_bits(b), c);       \
  }                                                                                           \
  CUDA_COMPAT_FALLBACK Sum __dp2a_hi(Halves a, Bytes b, Sum c) {                              \
    return cuda_compat::packed::dot<sign##16_t, sign##8_t>(cuda_compat::to_bits(a),           \
                                                           cuda_compat::to_bits(b) >> 16, c); \
  }

CUDA_COMPAT_DOT_PRODUCTS(int, int, int, int)
CUDA_COMPAT_DOT_PRODUCTS(int, int, char4, short2)
CUDA_COMPAT_DOT_PRODUCTS(unsigned, uint, unsigned, unsigned)
CUDA_COMPAT_DOT_PRODUCTS(unsigned, uint, uchar4, ushort2)

// ---- DPX ---------------------------------------------------------------------------------------

// `pick` is max or min; `keeps_first` is the comparison under which it picks its first operand.
#define CUDA_COMPAT_DPX_WORD(pick, keeps_first, suffix, T)                \
  CUDA_COMPAT_FALLBACK T __vi##pick##3_##suffix(T a, T b, T c) {          \
    return cuda_compat::packed::pick(cuda_compat::packed::pick(a, b), c); \
  }                                                                       \
  CUDA_COMPAT_FALLBACK T __viadd##pick##_##suffix(T a, T b, T c) {        \
    return cuda_compat::packed::pick(T(unsigned(a) + unsigned(b)), c);    \
  }                                                                       \
  CUDA_COMPAT_FALLBACK T __vib##pick##_##suffix(T a, T b, bool* first) {  \
    *first = a keeps_first b;                                             \
    return cuda_compat::packed::pick(a, b);                               \
  }
#define CUDA_COMPAT_DPX_HALVES(pick, keeps_first, suffix, Part, simd)                            \
  CUDA_COMPAT_FALLBACK unsigned __vi##pick##3_##suffix(unsigned a, unsigned b, unsigned c) {     \
    return simd<>(simd<>(a, b), c);                                                              \
  }                                                                                              \
  CUDA_COMPAT_FALLBACK unsigned __viadd##pick##_##suffix(unsigned a, unsigned b, unsigned c) {   \
    return simd<>(__vadd2<>(a, b), c);                                                           \
  }                                                                                              \
  CUDA_COMPAT_FALLBACK unsigned __vib##pick##_##suffix(unsigned a, unsigned b, bool* first_high, \
                                                       bool* first_low) {                        \
    *first_high = Part(a >> 16) keeps_first Part(b >> 16);                                       \
    *first_low = Part(a) keeps_first Part(b);                                                    \
    return simd<>(a, b);                                                                         \
  }
// The _relu forms raise a negative result to 0.
#define CUDA_COMPAT_DPX_RELU(pick, suffix, T, maximum)                    \
  CUDA_COMPAT_FALLBACK T __vi##pick##3_##suffix##_relu(T a, T b, T c) {   \
    return maximum(__vi##pick##3_##suffix<>(a, b, c), 0);                 \
  }                                                                       \
  CUDA_COMPAT_FALLBACK T __viadd##pick##_##suffix##_relu(T a, T b, T c) { \
    return maximum(__viadd##pick##_##suffix<>(a, b, c), 0);               \
  }                                                                       \
  CUDA_COMPAT_FALLBACK T __vi##pick##_##suffix##_relu(T a, T b) {         \
    return __vi##pick##3_##suffix##_relu<>(a, b, b);                      \
  }
#define CUDA_COMPAT_DPX(pick, keeps_first)                                  \
  CUDA_COMPAT_DPX_WORD(pick, keeps_first, s32, int)                         \
  CUDA_COMPAT_DPX_WORD(pick, keeps_first, u32, unsigned)                    \
  CUDA_COMPAT_DPX_HALVES(pick, keeps_first, s16x2, int16_t, __v##pick##s2)  \
  CUDA_COMPAT_DPX_HALVES(pick, keeps_first, u16x2, uint16_t, __v##pick##u2) \
  CUDA_COMPAT_DPX_RELU(pick, s32, int, cuda_compat::packed::max)            \
  CUDA_COMPAT_DPX_RELU(pick, s16x2, unsigned, __vmaxs2<>)

CUDA_COMPAT_DPX(max, >=)
CUDA_COMPAT_DPX(min, <=)
