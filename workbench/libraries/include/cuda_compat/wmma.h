// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// nvcuda::wmma on logical 32-lane warps, made of shuffles and ordinary arithmetic. It is right on
// every target but uses no matrix unit: for speed, move to rocWMMA.
//
// A matrix is cut into tiles of 8 rows, and four neighbouring lanes share each row of a tile.
#pragma once

#ifdef __HIP__  // Like CUDA's header, this is empty in plain C++.

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "warp.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
}  // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
}  // namespace experimental

// Rounds to 10 bits of fraction, ties away from zero.
__device__ inline float __float_to_tf32(float value) {
  const unsigned half_step = isfinite(value) ? 0x1000 : 0;
  return __uint_as_float((__float_as_uint(value) + half_step) & ~0x1fffu);
}

namespace detail {

// How elements are stored and multiplied. Those of less than a byte are packed into words.
template <class T, class Sum, int Packed = 1>
struct Stored {
  using storage = T;
  using sum = Sum;
  static constexpr int packed = Packed;
  __device__ static Sum multiply(T a, T b) { return static_cast<Sum>(a) * static_cast<Sum>(b); }
};

template <class T>
struct Element : Stored<T, cuda_compat::If<std::is_integral<T>::value, long long, float>> {};

template <>
struct Element<double> : Stored<double, double> {};

template <>
struct Element<precision::tf32> : Stored<float, float> {
  __device__ static float cut(float x) { return __uint_as_float(__float_as_uint(x) & ~0x1fffu); }
  __device__ static float multiply(float a, float b) { return cut(a) * cut(b); }
};

template <class Word>
struct Nibbles : Stored<Word, long long, 8> {
  __device__ static int nibble(unsigned word, int n) { return Word(word << (28 - 4 * n)) >> 28; }
  __device__ static int multiply(Word a, Word b) {
    int total = 0;
    for (int n = 0; n < 8; ++n) total += nibble(a, n) * nibble(b, n);
    return total;
  }
};

template <>
struct Element<experimental::precision::u4> : Nibbles<unsigned> {};

template <>
struct Element<experimental::precision::s4> : Nibbles<int> {};

template <>
struct Element<experimental::precision::b1> : Stored<unsigned, long long, 32> {};

struct Position {
  int row, column;
};

// Where a lane's elements lie in A (Outer = M) or in the transpose of B (Outer = N).
template <int Outer, int K, class T>
struct OperandLayout {
  using storage = typename Element<T>::storage;
  static constexpr int run = sizeof(storage) < 4 ? 4 / sizeof(storage) : 1;  // Neighbours along K.
  static constexpr int tiles = Outer / 8;
  static constexpr int per_row = K / Element<T>::packed / 4;
  static constexpr int distinct = tiles * per_row;
  static constexpr int count = std::is_same<T, __half>::value ? 16 : distinct;  // As CUDA has it.

  __device__ static Position position(int lane, int index) {
    const int tile = index % distinct / run;
    return {tile % tiles * 8 + lane / 4, (tile / tiles * 4 + lane % 4) * run + index % run};
  }

  // The index of the nth element that a lane holds of `row`.
  __device__ static int index(int row_tile, int n) {
    return (n / run * tiles + row_tile) * run + n % run;
  }
};

// Where a lane's elements lie in an accumulator. Programs rely on this layout, that of sm_80.
template <int M, int N>
struct AccumulatorLayout {
  static constexpr int count = M * N / 32;

  __device__ static Position tile(int index) { return {index / 2 % (M / 8), index / 2 / (M / 8)}; }

  __device__ static Position position(int lane, int index) {
    const int quad = lane / 4, pair = lane % 4 * 2 + index % 2;
    const Position at = tile(index);
    return {at.row * 8 + (M < N ? pair : quad), at.column * 8 + (M < N ? quad : pair)};
  }
};

template <class Use, int M, int N, int K, class T>
using Layout = cuda_compat::If<std::is_same<Use, accumulator>::value, AccumulatorLayout<M, N>,
                               OperandLayout<std::is_same<Use, matrix_a>::value ? M : N, K, T>>;

__device__ inline size_t offset(Position at, unsigned stride, bool by_rows) {
  return by_rows ? size_t{stride} * at.row + at.column : size_t{stride} * at.column + at.row;
}

}  // namespace detail

template <class Use, int M, int N, int K, class T, class Order = void>
struct alignas(8) fragment {
  using layout = detail::Layout<Use, M, N, K, T>;
  using element_type = T;
  using storage_element_type = typename detail::Element<T>::storage;
  enum { num_storage_elements = layout::count };
  enum { num_elements = layout::count * detail::Element<T>::packed };

  storage_element_type x[layout::count];
};

template <class Use, int M, int N, int K, class T, class Order>
__device__ void fill_fragment(fragment<Use, M, N, K, T, Order>& target,
                              typename detail::Element<T>::storage value) {
  if constexpr (detail::Element<T>::packed > 1) {
    constexpr unsigned field = (1u << 32 / detail::Element<T>::packed) - 1;
    value = (value & field) * (~0u / field);
  }
  for (auto& element : target.x) element = value;
}

template <class Use, int M, int N, int K, class T, class Order>
__device__ void load_matrix_sync(fragment<Use, M, N, K, T, Order>& target, const void* matrix,
                                 unsigned stride) {
  using Layout = detail::Layout<Use, M, N, K, T>;
  const auto* elements = static_cast<const typename Layout::storage*>(matrix);
  const bool along_k = std::is_same<Use, matrix_a>::value == std::is_same<Order, row_major>::value;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Layout::count; ++i) {
    const detail::Position at = Layout::position(cuda_compat::lane_id(), i);
    target.x[i] = elements[detail::offset(at, stride / detail::Element<T>::packed, along_k)];
  }
  __syncwarp();
}

template <int M, int N, int K, class T>
__device__ void load_matrix_sync(fragment<accumulator, M, N, K, T>& target, const T* matrix,
                                 unsigned stride, layout_t order) {
  using Layout = detail::AccumulatorLayout<M, N>;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Layout::count; ++i) {
    const detail::Position at = Layout::position(cuda_compat::lane_id(), i);
    target.x[i] = matrix[detail::offset(at, stride, order == mem_row_major)];
  }
  __syncwarp();
}

template <int M, int N, int K, class T>
__device__ void store_matrix_sync(T* matrix, const fragment<accumulator, M, N, K, T>& source,
                                  unsigned stride, layout_t order) {
  using Layout = detail::AccumulatorLayout<M, N>;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Layout::count; ++i) {
    const detail::Position at = Layout::position(cuda_compat::lane_id(), i);
    matrix[detail::offset(at, stride, order == mem_row_major)] = source.x[i];
  }
  __syncwarp();
}

namespace detail {

// Adds to `sums` the caller's elements of A times B. They lie in one row and two columns of each
// tile (or the reverse), and it fetches each of those from the four lanes that hold it.
template <int M, int N, class A, class B, class Sum, class Multiply>
__device__ void add_products(Sum* sums, const A& a, const B& b, Multiply multiply) {
  using Layout = AccumulatorLayout<M, N>;
#pragma unroll
  for (int first = 0; first < 2; ++first) {
    const Position at = Layout::position(cuda_compat::lane_id(), first);
    for (int holder = 0; holder < 4; ++holder) {
      const A rows = cuda_compat::read_lane(a, 4 * at.row + holder);
      const B columns = cuda_compat::read_lane(b, 4 * at.column + holder);
#pragma unroll
      for (int i = first; i < Layout::count; i += 2) {
#pragma unroll
        for (int n = 0; n < A::layout::per_row; ++n) {
          sums[i] += multiply(rows.x[A::layout::index(Layout::tile(i).row, n)],
                              columns.x[B::layout::index(Layout::tile(i).column, n)]);
        }
      }
    }
  }
}

template <class T>
__device__ T saturate(T sum) {
  return sum;
}

__device__ inline long long saturate(long long sum) {
  return sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum;
}

}  // namespace detail

// d = a * b + c. With `saturate`, an integer result stops at the limits of int.
template <int M, int N, int K, class D, class T, class OrderA, class OrderB, class C>
__device__ void mma_sync(fragment<accumulator, M, N, K, D>& d,
                         const fragment<matrix_a, M, N, K, T, OrderA>& a,
                         const fragment<matrix_b, M, N, K, T, OrderB>& b,
                         const fragment<accumulator, M, N, K, C>& c, bool saturate = false) {
  using Element = detail::Element<T>;
  using Storage = typename Element::storage;
  typename Element::sum sums[M * N / 32];
  for (int i = 0; i < M * N / 32; ++i) sums[i] = static_cast<typename Element::sum>(c.x[i]);
  detail::add_products<M, N>(sums, a, b,
                             [](Storage x, Storage y) { return Element::multiply(x, y); });
  for (int i = 0; i < M * N / 32; ++i) {
    d.x[i] = static_cast<D>(saturate ? detail::saturate(sums[i]) : sums[i]);
  }
}

// The product of bit matrices: d = c + the count of the bits in a ^ b, or in a & b.
template <class A, class B>
__device__ void bmma_sync(fragment<accumulator, 8, 8, 128, int>& d, const A& a, const B& b,
                          const fragment<accumulator, 8, 8, 128, int>& c,
                          experimental::bmmaBitOp op = experimental::bmmaBitOpXOR,
                          experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
  d = c;
  detail::add_products<8, 8>(d.x, a, b, [op](unsigned x, unsigned y) {
    return __popc(op == experimental::bmmaBitOpXOR ? x ^ y : x & y);
  });
}

}  // namespace wmma
}  // namespace nvcuda

#endif  // __HIP__
