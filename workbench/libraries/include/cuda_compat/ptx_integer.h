// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PTX's integer and bit instructions. `T` is the instruction's type; results wrap around.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "packed_integers.h"
#include "ptx.h"

namespace ptx_compat {

using cuda_compat::clamp_to;
using cuda_compat::packed::dot;
using cuda_compat::packed::max;
using cuda_compat::packed::min;

template <class T>
constexpr unsigned width() {
  return 8 * sizeof(T);
}

template <class T>
using Unsigned = cuda_compat::Word<sizeof(T)>;

// Holds any product of two `T`.
template <class T>
using Wide = cuda_compat::If<sizeof(T) == 8,
                             cuda_compat::If<std::is_signed<T>::value, __int128, unsigned __int128>,
                             cuda_compat::If<std::is_signed<T>::value, int64_t, uint64_t>>;

// ---- Arithmetic --------------------------------------------------------------------------------

template <class T>
__device__ Unsigned<T> mul_hi(T a, T b) {
  return Wide<T>(a) * b >> width<T>();
}

// The 48-bit product of the operands' low 24 bits.
template <class T>
__device__ Wide<T> mul24(T a, T b) {
  return Wide<T>(T(uint32_t(a) << 8) >> 8) * (T(uint32_t(b) << 8) >> 8);
}

template <class T>
__device__ Unsigned<T> distance(T a, T b) {
  return Unsigned<T>(max(a, b)) - Unsigned<T>(min(a, b));
}

// ---- Carry chains ------------------------------------------------------------------------------

template <class T>
__device__ T addc_cc(T a, T b, bool& carry) {
  T sum;
  const bool first = __builtin_add_overflow(a, b, &sum);
  carry = __builtin_add_overflow(sum, T(carry), &sum) || first;
  return sum;
}

template <class T>
__device__ T add_cc(T a, T b, bool& carry) {
  return addc_cc(a, b, carry = false);
}

template <class T>
__device__ T addc(T a, T b, bool carry) {
  return a + b + carry;
}

// NVIDIA's GPUs subtract by adding the complement, so the flag is set when nothing is borrowed.
template <class T>
__device__ T subc_cc(T a, T b, bool& carry) {
  return addc_cc<T>(a, ~b, carry);
}

template <class T>
__device__ T sub_cc(T a, T b, bool& carry) {
  return subc_cc(a, b, carry = true);
}

template <class T>
__device__ T subc(T a, T b, bool carry) {
  return a + ~b + carry;
}

// ---- Shifts and fields -------------------------------------------------------------------------

// Unlike C++'s, these are defined for counts of the type's width and more.
template <class T>
__device__ T shl(T a, uint32_t count) {
  return count < width<T>() ? Unsigned<T>(a) << count : 0;
}

template <class T>
__device__ T shr(T a, uint32_t count) {
  return count < width<T>() ? a >> count : a >> (width<T>() - 1) >> 1;
}

template <class T>
__device__ Unsigned<T> low_bits(uint32_t count) {
  return ~shl<Unsigned<T>>(-1, count);
}

// Extracts `length` bits from `position` on. A signed type extends the field's last bit.
template <class T>
__device__ T bfe(T a, uint32_t position, uint32_t length) {
  position &= 0xff, length &= 0xff;
  const T field = shr(a, position), mask = low_bits<T>(length);
  const bool negative = std::is_signed<T>::value && length != 0 && (shr(field, length - 1) & 1);
  return negative ? field | ~mask : field & mask;
}

// Puts the low `length` bits of `field` into `word` at `position`.
template <class T>
__device__ T bfi(T field, T word, uint32_t position, uint32_t length) {
  const T mask = shl<T>(low_bits<T>(length & 0xff), position & 0xff);
  return (word & ~mask) | (shl(field, position & 0xff) & mask);
}

__device__ inline uint32_t bmsk(uint32_t position, uint32_t length) {
  return shl(low_bits<uint32_t>(length), position);
}

// The position of the highest bit that is not a sign bit, or all ones if there is none.
template <class T>
__device__ uint32_t bfind(T a) {
  return 63 - __clzll(Unsigned<T>(a < 0 ? ~a : a));
}

// How far to shift left to bring that bit to the top.
template <class T>
__device__ uint32_t bfind_shiftamt(T a) {
  const uint32_t position = bfind(a);
  return position == ~0u ? position : width<T>() - 1 - position;
}

// ---- Bytes and logic ---------------------------------------------------------------------------

// Each of the selector's four digits picks a byte of `a` (0-3) or `b` (4-7); 8 more picks its sign.
__device__ inline uint32_t prmt(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t result = 0;
  for (int i = 0; i < 4; i++, selector >>= 4) {
    const int8_t byte = (uint64_t(b) << 32 | a) >> 8 * (selector & 7);
    result |= uint32_t(uint8_t(selector & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

// The selector that a mode of prmt stands for. `selectors` holds those for 3, 2, 1 and 0.
__device__ inline uint32_t prmt_mode(uint64_t selectors, uint32_t choice) {
  return uint16_t(selectors >> 16 * (choice & 3));
}

// Any bitwise function of three words. `table` is its value for 0xf0, 0xcc and 0xaa.
__device__ inline uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; row++) {
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

// cvt.pack: clamps `a` and `b` to `bits` bits of the signedness of `T`, and shifts them into `c`.
template <class T>
__device__ uint32_t pack_saturated(int bits, int32_t a, int32_t b, uint32_t c) {
  const int32_t mask = (1 << bits) - 1, lowest = std::is_signed<T>::value ? -(1 << (bits - 1)) : 0;
  const auto field = [=](int32_t x) { return min(max(x, lowest), lowest + mask) & mask; };
  return (c << bits | field(a)) << bits | field(b);
}

// ---- Video instructions ------------------------------------------------------------------------

// The bytes or halves of a word, extended by the signedness of `Part`.
template <class Part>
__device__ vector<int, 4 / sizeof(Part)> parts(uint32_t word) {
  return __builtin_convertvector(as<vector<Part, 4 / sizeof(Part)>>(word),
                                 vector<int, 4 / sizeof(Part)>);
}

template <class Parts>
__device__ Parts average(Parts a, Parts b) {
  return (a + b - (a + b >= 0)) >> 1;
}

// Packs the parts that `mask` has a bit for, and takes the others from `rest`.
template <class Part, class Parts>
__device__ uint32_t merge_parts(Parts values, bool saturate, uint32_t rest, unsigned mask) {
  for (unsigned i = 0; i < 4 / sizeof(Part); i++) {
    const uint32_t part = saturate ? clamp_to<Part>(int(values[i])) : values[i];
    if (mask >> i & 1) rest = bfi(part, rest, i * width<Part>(), width<Part>());
  }
  return rest;
}

template <class Parts>
__device__ uint32_t sum_parts(Parts values, uint32_t sum, unsigned mask) {
  for (unsigned i = 0; i < sizeof(Parts) / sizeof(int); i++) sum += mask >> i & 1 ? values[i] : 0;
  return sum;
}

}  // namespace ptx_compat

#endif  // __HIP__
