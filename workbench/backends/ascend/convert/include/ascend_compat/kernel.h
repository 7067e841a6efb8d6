// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Small helpers for Ascend C kernels that were converted from CUDA.
#pragma once

#include "kernel_operator.h"

namespace ascend_compat {

constexpr float INF = __builtin_inff();

// Like CUDA's max and min, these ignore a NaN.
template <typename T>
__aicore__ inline T Larger(T a, T b) {
  return a > b || b != b ? a : b;
}

template <typename T>
__aicore__ inline T Smaller(T a, T b) {
  return a < b || b != b ? a : b;
}

__aicore__ inline int64_t RoundUp(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

struct Share {
  int64_t begin;
  int64_t end;
};

// This core's part of a range. Parts start at multiples of `unit` from its beginning.
__aicore__ inline Share ShareOf(int64_t begin, int64_t end, int64_t unit) {
  const int64_t cores = AscendC::GetBlockNum();
  const int64_t length = RoundUp((Larger<int64_t>(end - begin, 0) + cores - 1) / cores, unit);
  const int64_t first = begin + AscendC::GetBlockIdx() * length;
  return {first, Smaller(first + length, end)};
}

// For DataCopyPad, which moves a tail exactly where DataCopy would drop it.
template <typename T>
__aicore__ inline AscendC::DataCopyExtParams Exactly(uint32_t count) {
  return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
}

// Compare works on whole repeats of 64 four-byte elements, and gives one bit for each.
__aicore__ inline uint32_t WholeRepeats(uint32_t count) { return RoundUp(count, 64); }
__aicore__ inline uint32_t MaskWords(uint32_t count) { return WholeRepeats(count) / 16; }

template <typename T>
__aicore__ inline void Move(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                            uint32_t count) {
  AscendC::DataCopy(dst, src, RoundUp(count, 32 / sizeof(T)));
}

// From half, bfloat16_t or float.
template <typename T>
__aicore__ inline void Widen(const AscendC::LocalTensor<float>& dst,
                             const AscendC::LocalTensor<T>& src, uint32_t count) {
  if constexpr (sizeof(T) == sizeof(float)) {
    Move(dst, src, count);
  } else {
    AscendC::Cast(dst, src, AscendC::RoundMode::CAST_NONE, count);
  }
}

__aicore__ inline float Widen(float value) { return value; }
__aicore__ inline float Widen(half value) { return static_cast<float>(value); }
__aicore__ inline float Widen(bfloat16_t value) { return AscendC::ToFloat(value); }

// Cast saturates, where CUDA turns a value beyond the range of half into an infinity.
__aicore__ inline void Narrow(const AscendC::LocalTensor<half>& dst,
                              const AscendC::LocalTensor<float>& src,
                              const AscendC::LocalTensor<float>& work,
                              const AscendC::LocalTensor<uint8_t>& fits, uint32_t count) {
  AscendC::Abs(work, src, count);
  AscendC::CompareScalar(fits, work, 65520.0f, AscendC::CMPMODE::LT, WholeRepeats(count));
  AscendC::Muls(work, src, INF, count);
  AscendC::Select(work, fits, src, work, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
  AscendC::Cast(dst, work, AscendC::RoundMode::CAST_RINT, count);
}

template <typename T>
__aicore__ inline void Narrow(const AscendC::LocalTensor<T>& dst,
                              const AscendC::LocalTensor<float>& src,
                              const AscendC::LocalTensor<float>&,
                              const AscendC::LocalTensor<uint8_t>&, uint32_t count) {
  if constexpr (sizeof(T) == sizeof(float)) {
    Move(dst, src, count);
  } else {
    AscendC::Cast(dst, src, AscendC::RoundMode::CAST_RINT, count);
  }
}

enum class Reduction { SUM, MAX, MIN };

template <Reduction kind>
__aicore__ inline float Reduce(const AscendC::LocalTensor<float>& src,
                               const AscendC::LocalTensor<float>& work, uint32_t count) {
  if constexpr (kind == Reduction::SUM) AscendC::ReduceSum(work, src, work[8], count);
  if constexpr (kind == Reduction::MAX) AscendC::ReduceMax(work, src, work[8], count, false);
  if constexpr (kind == Reduction::MIN) AscendC::ReduceMin(work, src, work[8], count, false);
  return work.GetValue(0);
}

// The reduce calls take no integers, so this folds halves together down to one block.
template <Reduction kind>
__aicore__ inline int32_t Reduce(const AscendC::LocalTensor<int32_t>& src,
                                 const AscendC::LocalTensor<int32_t>& work, uint32_t count) {
  Move(work, src, count);
  while (count > 8) {
    const uint32_t kept = RoundUp((count + 1) / 2, 8);
    if constexpr (kind == Reduction::SUM) AscendC::Add(work, work, work[kept], count - kept);
    if constexpr (kind == Reduction::MAX) AscendC::Max(work, work, work[kept], count - kept);
    if constexpr (kind == Reduction::MIN) AscendC::Min(work, work, work[kept], count - kept);
    count = kept;
  }
  int32_t total = work.GetValue(0);
  for (uint32_t i = 1; i < count; ++i) {
    const int32_t value = work.GetValue(i);
    if constexpr (kind == Reduction::SUM) total = static_cast<uint32_t>(total) + value;
    if constexpr (kind == Reduction::MAX) total = Larger(total, value);
    if constexpr (kind == Reduction::MIN) total = Smaller(total, value);
  }
  return total;
}

enum class Integer { DIV, MOD, SHL, SHR };

// What the vector unit cannot do to integers, the scalar unit does, one element at a time. Both
// branches of a condition are computed, so this must survive any operand.
template <Integer op, typename T>
__aicore__ inline void OneByOne(const AscendC::LocalTensor<int32_t>& dst,
                                const AscendC::LocalTensor<int32_t>& left,
                                const AscendC::LocalTensor<int32_t>& right, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    const int64_t a = static_cast<T>(left.GetValue(i));
    const int64_t b = static_cast<T>(right.GetValue(i));
    const int64_t places = b < 0 || b > 32 ? 32 : b;
    int64_t result = a >> places;
    if constexpr (op == Integer::DIV) result = b == 0 ? -1 : a / b;
    if constexpr (op == Integer::MOD) result = b == 0 ? a : a % b;
    if constexpr (op == Integer::SHL) result = static_cast<uint64_t>(a) << places;
    dst.SetValue(i, static_cast<int32_t>(result));
  }
}

}  // namespace ascend_compat
