// Matrix products of every type and shape. Their inputs are small integers, so sums are exact.
#include <cuda_bf16.h>
#include <mma.h>

#include "harness.cuh"

using namespace nvcuda;
using wmma::col_major;
using wmma::row_major;

constexpr int kStride = 48, kElements = 32 * kStride;

template <int M, int N, int K, class T, class Stored, class Sum, class OrderA, class OrderB>
__global__ void product(Thread t) {
  __shared__ __align__(32) unsigned char memory[2][kElements * sizeof(Stored)];
  __shared__ __align__(32) unsigned char sums[3][1024 * sizeof(Sum)];
  Stored *a = (Stored*)memory[0], *b = (Stored*)memory[1];
  Sum* c = (Sum*)sums[t.rank() / warpSize];
  for (int i = t.rank(); i < kElements; i += t.size()) {
    a[i] = Stored(float(t.in[i] % 9));
    b[i] = Stored(float(t.in[i + 2000] % 7));
  }
  for (int i = t.lane(); i < 1024; i += 32) c[i] = Sum(float(t.in[i + t.id()] % 50));
  __syncthreads();
  wmma::fragment<wmma::matrix_a, M, N, K, T, OrderA> left;
  wmma::fragment<wmma::matrix_b, M, N, K, T, OrderB> right;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sum;
  wmma::load_matrix_sync(left, a, kStride);
  wmma::load_matrix_sync(right, b, kStride);
  wmma::load_matrix_sync(sum, c, 32, wmma::mem_row_major);
  for (int i = 0; i < left.num_elements; ++i) left.x[i] = Stored(float(left.x[i]) + 1);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, 32, wmma::mem_col_major);
  __syncwarp();
  unsigned hash = 0;
  for (int i = t.lane(); i < 1024; i += 32) hash = 31 * hash + unsigned(float(c[i]));
  t.put(hash);
  t.put(left.num_elements * 100 + right.num_elements);
  for (int i = 0; i < sum.num_elements; ++i) t.put(float(sum.x[i]));
}

template <class T, int K>
__global__ void packed(Thread t) {
  wmma::fragment<wmma::matrix_a, 8, 8, K, T, row_major> left;
  wmma::fragment<wmma::matrix_b, 8, 8, K, T, col_major> right;
  wmma::fragment<wmma::accumulator, 8, 8, K, int> sum;
  wmma::load_matrix_sync(left, t.in + t.rank() / 32 * 64, 2 * K);
  wmma::load_matrix_sync(right, t.in + 512, K);
  wmma::fill_fragment(sum, 5);
  if constexpr (K == 128) {
    wmma::bmma_sync(sum, left, right, sum);
    wmma::bmma_sync(sum, left, right, sum, wmma::experimental::bmmaBitOpAND);
  } else {
    wmma::mma_sync(sum, left, right, sum);
    wmma::fill_fragment(left, 3);
    wmma::mma_sync(sum, left, right, sum);
  }
  t.put(sum.x[0]);
  t.put(sum.x[1]);
}

__global__ void limits(Thread t) {
  const float value = __uint_as_float(t.input());
  t.put(isnan(value) ? 0.0f : wmma::__float_to_tf32(value));
  wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, signed char, col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, int> start, sum;
  wmma::load_matrix_sync(left, (const signed char*)t.in, 16);
  wmma::load_matrix_sync(right, (const signed char*)(t.in + 64), 32);
  wmma::fill_fragment(start, t.rank() < 32 ? 2147483000 : -2147483000);
  for (int saturate = 0; saturate < 2; ++saturate) {
    wmma::mma_sync(sum, left, right, start, saturate);
    for (int i = 0; i < sum.num_elements; ++i) t.put(sum.x[i]);
  }
}

#define PRODUCT(...) run(#__VA_ARGS__, product<__VA_ARGS__>, 96)

int main(int argc, char**) {
  using bf16 = __nv_bfloat16;
  using tf32 = wmma::precision::tf32;
  using byte = unsigned char;
  namespace precision = wmma::experimental::precision;
  verbose = argc > 1;
  PRODUCT(16, 16, 16, half, half, float, row_major, col_major);
  PRODUCT(16, 16, 16, half, half, half, col_major, row_major);
  PRODUCT(32, 8, 16, half, half, float, row_major, row_major);
  PRODUCT(8, 32, 16, half, half, float, col_major, col_major);
  PRODUCT(16, 16, 16, bf16, bf16, float, row_major, row_major);
  PRODUCT(8, 32, 16, byte, byte, int, row_major, col_major);
  PRODUCT(32, 8, 16, byte, byte, int, col_major, row_major);
  PRODUCT(16, 16, 8, tf32, float, float, row_major, col_major);
  PRODUCT(8, 8, 4, double, double, double, col_major, col_major);
  run("u4", packed<precision::u4, 32>, 96);
  run("s4", packed<precision::s4, 32>, 96);
  run("b1", packed<precision::b1, 128>, 96);
  RUN(limits, 64);
}
