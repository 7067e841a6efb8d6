// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PTX's mma, ldmatrix, stmatrix and movmatrix. Each lane holds the same elements as on NVIDIA.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "matrix_product.h"
#include "ptx_memory.h"

namespace ptx_compat {

using cuda_compat::matrix::Array;
using cuda_compat::matrix::b1_and;
using cuda_compat::matrix::b1_xor;
using cuda_compat::matrix::e4m3;
using cuda_compat::matrix::e5m2;
using cuda_compat::matrix::s4;
using cuda_compat::matrix::tf32;
using cuda_compat::matrix::u4;

enum Overflow { wrap, saturate };
enum Order { row, col };

// One element of a list in braces. It converts as an argument does, where braces alone would not.
template <class T>
struct Converted {
  CUDA_COMPAT_MATRIX Converted(T given) : value(given) {}
  T value;
};

template <class T>
using Register = cuda_compat::Same<Converted<T>>;

// Sums in half precision lie two to a register.
template <class Sum>
struct Sums {
  using type = Sum;
  static constexpr int packed = 1;
  CUDA_COMPAT_MATRIX static Sum get(Sum held, int) { return held; }
  CUDA_COMPAT_MATRIX static void set(Sum& held, int, Sum value) { held = value; }
};

template <>
struct Sums<f16> {
  using type = uint32_t;
  static constexpr int packed = 2;
  CUDA_COMPAT_MATRIX static float get(uint32_t held, int part) {
    return cuda_compat::matrix::Halves::part(held >> 16 * part);
  }
  CUDA_COMPAT_MATRIX static void set(uint32_t& held, int part, float value) {
    held = (part ? held : 0) | uint32_t(__builtin_bit_cast(uint16_t, f16(value))) << 16 * part;
  }
};

template <class A>
using Operand = Register<typename cuda_compat::matrix::Input<A>::type>;

// How many registers a lane has of one row of A, or of one column of B.
template <int K, class T>
constexpr int of_line() {
  return K / 4 / cuda_compat::matrix::Input<T>::elements;
}

// mma.sync.aligned.mMnNkK.row.col, for A and B of these types.
template <int M, int N, int K, class A, class B = A, class C = cuda_compat::matrix::SumOf<A>,
          class D = C>
CUDA_COMPAT_MATRIX Array<typename Sums<D>::type, M / 4 / Sums<D>::packed> mma(
    const Operand<A> (&a)[M / 8 * of_line<K, A>()], const Operand<B> (&b)[of_line<K, B>()],
    const Register<typename Sums<C>::type> (&c)[M / 4 / Sums<C>::packed],
    Overflow overflow = wrap) {
  constexpr int count = of_line<K, A>();
  Array<typename cuda_compat::matrix::Input<A>::type, count> upper, lower, column;
  Array<cuda_compat::matrix::SumOf<A>, 4> sums = {};
#pragma unroll
  for (int i = 0; i < count; ++i) {
    upper[i] = a[M / 8 * i].value;
    lower[i] = M == 16 ? a[M / 8 * i + M / 16].value : 0;
    column[i] = b[i].value;
  }
#pragma unroll
  for (int i = 0; i < M / 4; ++i) {
    sums[i] = Sums<C>::get(c[i / Sums<C>::packed].value, i % Sums<C>::packed);
  }
  sums = cuda_compat::matrix::product<M, A, B>(upper, lower, column, sums, overflow == saturate);
  Array<typename Sums<D>::type, M / 4 / Sums<D>::packed> d;
#pragma unroll
  for (int i = 0; i < M / 4; ++i)
    Sums<D>::set(d[i / Sums<D>::packed], i % Sums<D>::packed, sums[i]);
  return d;
}

// Volta's mma.m8n8k4 on halves: four products, each by two quads that lie 16 lanes apart.
template <Order OfA, Order OfB, class C, class D>
CUDA_COMPAT_MATRIX Array<typename Sums<D>::type, 8 / Sums<D>::packed> mma_m8n8k4(
    const Register<uint32_t> (&a)[2], const Register<uint32_t> (&b)[2],
    const Register<typename Sums<C>::type> (&c)[8 / Sums<C>::packed]) {
  const unsigned lane = cuda_compat::lane_id();
  // Half `index` of those that member `member` of the eight has in two registers.
  const auto fetch = [lane](uint32_t low, uint32_t high, unsigned member, unsigned index) {
    const unsigned holder = (lane & 12) + member % 4 + member / 4 * 16;
    const uint64_t four = cuda_compat::read_lane(uint64_t(high) << 32 | low, holder);
    return cuda_compat::matrix::Halves::part(four >> 16 * index);
  };
  constexpr bool is_single = Sums<D>::packed == 1;
  Array<typename Sums<D>::type, 8 / Sums<D>::packed> d;
#pragma unroll 1
  for (int i = 0; i < 8; ++i) {
    const unsigned m = lane / 16 * 4 + (is_single ? (lane & 1) + (i & 2) : lane % 4);
    const unsigned n = is_single ? (i & 5) + (lane & 2) : i;
    float sum = Sums<C>::get(c[i / Sums<C>::packed].value, i % Sums<C>::packed);
    if constexpr (is_single && Sums<C>::packed == 2) {
      sum = fetch(c[i / 4 * 2].value, c[i / 4 * 2 + 1].value, m, n % 4);
    }
#pragma unroll 1
    for (unsigned k = 0; k < 4; ++k) {
      sum += fetch(a[0].value, a[1].value, OfA == row ? m : (m & 4) + k, OfA == row ? k : m % 4) *
             fetch(b[0].value, b[1].value, OfB == col ? n : (n & 4) + k, OfB == col ? k : n % 4);
    }
    Sums<D>::set(d[i / Sums<D>::packed], i % Sums<D>::packed, sum);
  }
  return d;
}

// ---- Matrices of 8 by 8 elements of 16 bits ----------------------------------------------------

// Lane `8 * i + r` gives the address of row `r` of matrix `i`. Each lane holds two neighbours in
// row `lane / 4`, or if the matrix is transposed, in that column.
CUDA_COMPAT_MATRIX char* in_row(const void* own_row, unsigned giver, unsigned bytes) {
  return shared(cuda_compat::read_lane(shared_offset(own_row), giver)) + bytes;
}

template <int Count>
CUDA_COMPAT_MATRIX Array<uint32_t, Count> ldmatrix(const void* own_row) {
  const unsigned lane = cuda_compat::lane_id();
  Array<uint32_t, Count> d;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Count; ++i)
    d[i] = load<uint32_t>(in_row(own_row, 8 * i + lane / 4, lane % 4 * 4));
  __syncwarp();
  return d;
}

template <int Count>
CUDA_COMPAT_MATRIX Array<uint32_t, Count> ldmatrix_trans(const void* own_row) {
  const unsigned lane = cuda_compat::lane_id();
  Array<uint32_t, Count> d;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const unsigned giver = 8 * i + lane % 4 * 2;
    const uint32_t low = load<uint16_t>(in_row(own_row, giver, lane / 4 * 2));
    d[i] = low | uint32_t(load<uint16_t>(in_row(own_row, giver + 1, lane / 4 * 2))) << 16;
  }
  __syncwarp();
  return d;
}

template <int Count>
CUDA_COMPAT_MATRIX void stmatrix(void* own_row, const Register<uint32_t> (&values)[Count]) {
  const unsigned lane = cuda_compat::lane_id();
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    store<uint32_t>(in_row(own_row, 8 * i + lane / 4, lane % 4 * 4), values[i].value);
  }
  __syncwarp();
}

template <int Count>
CUDA_COMPAT_MATRIX void stmatrix_trans(void* own_row, const Register<uint32_t> (&values)[Count]) {
  const unsigned lane = cuda_compat::lane_id();
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 2 * Count; ++i) {
    store<uint16_t>(in_row(own_row, i / 2 * 8 + lane % 4 * 2 + i % 2, lane / 4 * 2),
                    values[i / 2].value >> i % 2 * 16);
  }
  __syncwarp();
}

CUDA_COMPAT_MATRIX uint32_t movmatrix_trans(uint32_t pair) {
  const unsigned lane = cuda_compat::lane_id(), holder = lane % 4 * 8 + lane / 8;
  const unsigned shift = lane / 4 % 2 * 16;
  const uint32_t low = cuda_compat::read_lane(pair, holder) >> shift & 0xffff;
  return low | cuda_compat::read_lane(pair, holder + 4) >> shift << 16;
}

}  // namespace ptx_compat

#endif  // __HIP__
