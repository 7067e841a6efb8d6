// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's 8-bit floating-point types, with NVIDIA's names and encodings on every target. HIP's own
// types on gfx942 are the FNUZ variants, in which the same byte is another number.
#pragma once

// Programs test whether these types exist.
#define CUDA_COMPAT_FP8 1

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "float_formats.h"
#include "half_values.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace cuda_compat {

template <class Float>
CUDA_COMPAT_INLINE __nv_fp8_storage_t encode_fp8(Float x, __nv_saturation_t saturation,
                                                 __nv_fp8_interpretation_t kind) {
  if (sizeof(Float) == 8 && x != x) {  // From a double alone, CUDA keeps what fits of a NaN.
    const uint8_t sign = __builtin_signbit(x) ? 0x80 : 0;
    return sign | (kind == __NV_E5M2 ? 0x7e | (to_bits(double(x)) >> 50 & 1) : 0x7f);
  }
  const bool stay_finite = saturation == __NV_SATFINITE;
  if (kind == __NV_E5M2) return E5m2Format::encode(x, Rounding::nearest_even, stay_finite);
  return E4m3Format::encode(x, Rounding::nearest_even, stay_finite);
}

// The first value goes to the low byte.
template <class Float>
CUDA_COMPAT_INLINE __nv_fp8x2_storage_t encode_fp8x2(Float x, Float y, __nv_saturation_t saturation,
                                                     __nv_fp8_interpretation_t kind) {
  return encode_fp8(x, saturation, kind) | encode_fp8(y, saturation, kind) << 8;
}

CUDA_COMPAT_INLINE float decode_fp8(__nv_fp8_storage_t x, __nv_fp8_interpretation_t kind) {
  return kind == __NV_E5M2 ? E5m2Format::decode(x) : E4m3Format::decode(x);
}

}  // namespace cuda_compat

// ---- Functions ---------------------------------------------------------------------------------

// `Value` is the type that has the operands' values; `Float` holds them exactly.
#define CUDA_COMPAT_TO_FP8(name, pair_name, From, Pair, Value, ValuePair, Float)                \
  CUDA_COMPAT_FALLBACK __nv_fp8_storage_t name(From x, __nv_saturation_t saturation,            \
                                               __nv_fp8_interpretation_t kind) {                \
    return cuda_compat::encode_fp8(Float(cuda_compat::value_of(Value(x))), saturation, kind);   \
  }                                                                                             \
  CUDA_COMPAT_FALLBACK __nv_fp8x2_storage_t pair_name(Pair pair, __nv_saturation_t saturation,  \
                                                      __nv_fp8_interpretation_t kind) {         \
    const ValuePair values(pair);                                                               \
    return cuda_compat::encode_fp8x2(Float(cuda_compat::value_of(values.x)),                    \
                                     Float(cuda_compat::value_of(values.y)), saturation, kind); \
  }

CUDA_COMPAT_TO_FP8(__nv_cvt_float_to_fp8, __nv_cvt_float2_to_fp8x2, float, float2, float, float2,
                   float)
CUDA_COMPAT_TO_FP8(__nv_cvt_double_to_fp8, __nv_cvt_double2_to_fp8x2, double, double2, double,
                   double2, double)
CUDA_COMPAT_TO_FP8(__nv_cvt_halfraw_to_fp8, __nv_cvt_halfraw2_to_fp8x2, __half_raw, __half2_raw,
                   __half, __half2, float)
CUDA_COMPAT_TO_FP8(__nv_cvt_bfloat16raw_to_fp8, __nv_cvt_bfloat16raw2_to_fp8x2, __hip_bfloat16_raw,
                   __hip_bfloat162_raw, __hip_bfloat16, __hip_bfloat162, float)

CUDA_COMPAT_FALLBACK __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x,
                                                        __nv_fp8_interpretation_t kind) {
  return __float2half(cuda_compat::decode_fp8(x, kind));
}

CUDA_COMPAT_FALLBACK __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x,
                                                            __nv_fp8_interpretation_t kind) {
  return __floats2half2_rn(cuda_compat::decode_fp8(x, kind), cuda_compat::decode_fp8(x >> 8, kind));
}

// ---- Types -------------------------------------------------------------------------------------
// Their constructors saturate: what is too large becomes the largest finite number.

namespace cuda_compat {

template <__nv_fp8_interpretation_t Kind>
struct Fp8 {
  __nv_fp8_storage_t __x;

  Fp8() = default;
  CUDA_COMPAT_INLINE explicit Fp8(float x) : __x(encode_fp8(x, __NV_SATFINITE, Kind)) {}
  CUDA_COMPAT_INLINE explicit Fp8(double x) : __x(encode_fp8(x, __NV_SATFINITE, Kind)) {}
  CUDA_COMPAT_INLINE explicit Fp8(__half x) : Fp8(value_of(x)) {}
  CUDA_COMPAT_INLINE explicit Fp8(__hip_bfloat16 x) : Fp8(float(x)) {}
  template <class Integer, IfInteger<Integer> = 0>
  CUDA_COMPAT_INLINE explicit Fp8(Integer x) : Fp8(float(x)) {}

  CUDA_COMPAT_INLINE explicit operator float() const { return decode_fp8(__x, Kind); }
  CUDA_COMPAT_INLINE explicit operator double() const { return float(*this); }
  CUDA_COMPAT_INLINE explicit operator __half() const { return __float2half(float(*this)); }
  CUDA_COMPAT_INLINE explicit operator __hip_bfloat16() const {
    return __float2bfloat16(float(*this));
  }
  CUDA_COMPAT_INLINE explicit operator bool() const { return __x & 0x7f; }
  template <class Integer, IfInteger<Integer> = 0>
  CUDA_COMPAT_INLINE explicit operator Integer() const {
    return to_integer<Integer>(float(*this), Rounding::toward_zero);
  }
};

template <__nv_fp8_interpretation_t Kind>
struct Fp8x2 {
  __nv_fp8x2_storage_t __x;

  Fp8x2() = default;
  CUDA_COMPAT_INLINE explicit Fp8x2(float2 v) : __x(encode_fp8x2(v.x, v.y, __NV_SATFINITE, Kind)) {}
  CUDA_COMPAT_INLINE explicit Fp8x2(double2 v)
      : __x(encode_fp8x2(v.x, v.y, __NV_SATFINITE, Kind)) {}
  CUDA_COMPAT_INLINE explicit Fp8x2(__half2 v) : Fp8x2(__half22float2(v)) {}
  CUDA_COMPAT_INLINE explicit Fp8x2(__hip_bfloat162 v) : Fp8x2(__bfloat1622float2(v)) {}

  CUDA_COMPAT_INLINE explicit operator float2() const {
    return make_float2(decode_fp8(__x, Kind), decode_fp8(__x >> 8, Kind));
  }
  CUDA_COMPAT_INLINE explicit operator __half2() const {
    return __float22half2_rn(operator float2());
  }
};

template <__nv_fp8_interpretation_t Kind>
struct Fp8x4 {
  __nv_fp8x4_storage_t __x;

  Fp8x4() = default;
  CUDA_COMPAT_INLINE explicit Fp8x4(float4 v)
      : __x(join(make_float2(v.x, v.y), make_float2(v.z, v.w))) {}
  CUDA_COMPAT_INLINE explicit Fp8x4(double4 v)
      : __x(join(make_double2(v.x, v.y), make_double2(v.z, v.w))) {}
  CUDA_COMPAT_INLINE explicit Fp8x4(__half2 low, __half2 high) : __x(join(low, high)) {}
  CUDA_COMPAT_INLINE explicit Fp8x4(__hip_bfloat162 low, __hip_bfloat162 high)
      : __x(join(low, high)) {}

  CUDA_COMPAT_INLINE explicit operator float4() const {
    return make_float4(decode_fp8(__x, Kind), decode_fp8(__x >> 8, Kind),
                       decode_fp8(__x >> 16, Kind), decode_fp8(__x >> 24, Kind));
  }

 private:
  template <class Pair>
  CUDA_COMPAT_INLINE static __nv_fp8x4_storage_t join(Pair low, Pair high) {
    return Fp8x2<Kind>(low).__x | __nv_fp8x4_storage_t(Fp8x2<Kind>(high).__x) << 16;
  }
};

}  // namespace cuda_compat

// Structures, not aliases, so that a program may declare them ahead.
struct __nv_fp8_e4m3 : cuda_compat::Fp8<__NV_E4M3> {
  using Fp8::Fp8;
};
struct __nv_fp8_e5m2 : cuda_compat::Fp8<__NV_E5M2> {
  using Fp8::Fp8;
};
struct __nv_fp8x2_e4m3 : cuda_compat::Fp8x2<__NV_E4M3> {
  using Fp8x2::Fp8x2;
};
struct __nv_fp8x2_e5m2 : cuda_compat::Fp8x2<__NV_E5M2> {
  using Fp8x2::Fp8x2;
};
struct __nv_fp8x4_e4m3 : cuda_compat::Fp8x4<__NV_E4M3> {
  using Fp8x4::Fp8x4;
};
struct __nv_fp8x4_e5m2 : cuda_compat::Fp8x4<__NV_E5M2> {
  using Fp8x4::Fp8x4;
};
