// BLAS level 3, with the batched and mixed-precision products.
#include <algorithm>

#include "../host/observer.h"
#include "../host/trace.h"
#include "../services.h"
#include "blas.h"

namespace {

using DataType = BY_VENDOR(cudaDataType, hipDataType);
using ComputeType = BLAS(ComputeType_t);
using Half = BY_VENDOR(__half, hipblasHalf);
#define DATA(name) BY_VENDOR(CUDA_R_##name, HIP_R_##name)

// The matrices of a batch: evenly spaced, or listed in device memory.
struct Batch {
  const void* start;
  int ld;
  long long stride = 0;
  bool is_list = false;

  template <typename T>
  T* at(int index, u64 element_bytes = sizeof(T)) const {
    if (is_list) return DeviceAtWork(), static_cast<T* const*>(start)[index];
    return reinterpret_cast<T*>(u64(start) + index * stride * element_bytes);
  }
};

struct Product {
  char op_a, op_b;
  int m, n, k;
  Batch a, b, c;
  int count = 1;

  bool is_valid() const {
    return std::min({m, n, k, count}) >= 0 && a.ld >= std::max(op_a == 'N' ? m : k, 1) &&
           b.ld >= std::max(op_b == 'N' ? k : n, 1) && c.ld >= std::max(m, 1);
  }

  BlasStatus run(Handle handle, const std::string& name, Matrix like_c,
                 std::function<void(int)> multiply) const {
    std::vector<Matrix> written;
    for (int i = 0; is_valid() && i < count; i++)
      written.push_back({c.at<char>(i, like_c.element_bytes), m, n, c.ld, like_c.element_bytes,
                         like_c.element_type});
    return run_routine(handle, {name, {op_a, op_b}, is_valid(), written, [multiply, count = count] {
                                  for (int i = 0; i < count; i++) multiply(i);
                                }});
  }
};

template <typename T>
BlasStatus gemm(Handle handle, const Product& p, const T* alpha, const T* beta) {
  std::string name = named<T>("gemm");
  return p.run(handle, name, matrix<T>(nullptr, 0, 0, 0),
               [=, x = Factor(handle, alpha), y = Factor(handle, beta)](int i) {
                 fortran(name, p.op_a, p.op_b, p.m, p.n, p.k, *x, p.a.at<T>(i), p.a.ld,
                         p.b.at<T>(i), p.b.ld, *y, p.c.at<T>(i), p.c.ld);
               });
}

// A type that mixed-precision products convert to and from double, which holds each one exactly.
struct Format {
  Matrix like;
  double (*read)(const void* start, u64 index);
  void (*write)(void* start, u64 index, double value);
};

template <typename T>
Format native(const char* type) {
  return {{nullptr, 0, 0, 0, sizeof(T), type},
          [](const void* start, u64 i) -> double { return static_cast<const T*>(start)[i]; },
          [](void* start, u64 i, double value) {
            static_cast<T*>(start)[i] = std::is_integral_v<T> ? T(i64(value)) : T(value);
          }};
}

template <FloatFormat kFormat>
Format narrow(const char* type) {
  return {{nullptr, 0, 0, 0, 2, type},
          [](const void* start, u64 i) {
            return sim_decode_float(static_cast<const u16*>(start)[i], kFormat);
          },
          [](void* start, u64 i, double value) {
            static_cast<u16*>(start)[i] =
                sim_encode_float(value, kFormat, Rounding::Nearest, false);
          }};
}

Format format_of(DataType type) {
  switch (type) {
    case DATA(16F):
      return narrow<kHalf>(R"(["half",2,[["",0,"f16",2,1]]])");
    case DATA(16BF):
      return narrow<kBfloat>(R"(["bfloat16",2,[["",0,"bf16",2,1]]])");
    case DATA(32F):
      return native<float>(matrix<float>(nullptr, 0, 0, 0).element_type);
    case DATA(64F):
      return native<double>(matrix<double>(nullptr, 0, 0, 0).element_type);
    case DATA(8I):
      return native<signed char>("");
    case DATA(32I):
      return native<int>(R"(["int",4,[["",0,"int",4,1]]])");
    default:
      unsupported(format("GemmEx on data type %d", type));
  }
}

DataType factor_type(ComputeType type) {
  switch (type) {
    case BLAS_CONSTANT(COMPUTE_16F):
    case BLAS_CONSTANT(COMPUTE_16F_PEDANTIC):
      return DATA(16F);
    case BLAS_CONSTANT(COMPUTE_64F):
    case BLAS_CONSTANT(COMPUTE_64F_PEDANTIC):
      return DATA(64F);
    case BLAS_CONSTANT(COMPUTE_32I):
    case BLAS_CONSTANT(COMPUTE_32I_PEDANTIC):
      return DATA(32I);
    default:
      return DATA(32F);
  }
}

BlasStatus mixed_gemm(Handle handle, const Product& p, const void* alpha, const void* beta,
                      DataType a_type, DataType b_type, DataType c_type, ComputeType compute) {
  Format a = format_of(a_type), b = format_of(b_type), c = format_of(c_type),
         factors = format_of(factor_type(compute));
  double x = (DeviceAtWork(), factors.read(alpha, 0)), y = (DeviceAtWork(), factors.read(beta, 0));
  return p.run(handle, "gemm_ex", c.like, [=](int i) {
    auto widen = [&](const Format& format, const Batch& batch, int rows, int columns) {
      std::vector<double> values(u64(batch.ld) * columns);
      const char* start = batch.at<char>(i, format.like.element_bytes);
      for (u64 column = 0; column < u64(columns); column++)
        for (u64 at = column * batch.ld; at < column * batch.ld + rows; at++)
          values[at] = format.read(start, at);
      return values;
    };
    auto left = p.op_a == 'N' ? widen(a, p.a, p.m, p.k) : widen(a, p.a, p.k, p.m);
    auto right = p.op_b == 'N' ? widen(b, p.b, p.k, p.n) : widen(b, p.b, p.n, p.k);
    auto sums = widen(c, p.c, p.m, p.n);
    fortran("dgemm", p.op_a, p.op_b, p.m, p.n, p.k, x, left.data(), p.a.ld, right.data(), p.b.ld, y,
            sums.data(), p.c.ld);
    char* result = p.c.at<char>(i, c.like.element_bytes);
    for (u64 column = 0; column < u64(p.n); column++)
      for (u64 at = column * p.c.ld; at < column * p.c.ld + p.m; at++)
        c.write(result, at, sums[at]);
  });
}

template <typename T>
BlasStatus symm(Handle handle, char side, char fill, int m, int n, const T* alpha, const T* a,
                int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {
  std::string name = named<T>("symm");
  bool is_valid = m >= 0 && n >= 0 && lda >= std::max(side == 'L' ? m : n, 1) &&
                  std::min(ldb, ldc) >= std::max(m, 1);
  return run_routine(handle, {name,
                              {side, fill},
                              is_valid,
                              {matrix(c, m, n, ldc)},
                              [=, x = Factor(handle, alpha), y = Factor(handle, beta)] {
                                fortran(name, side, fill, m, n, *x, a, lda, b, ldb, *y, c, ldc);
                              }});
}

template <typename T>
BlasStatus syrk(Handle handle, char fill, char op, int n, int k, const T* alpha, const T* a,
                int lda, const T* beta, T* c, int ldc) {
  std::string name = named<T>("syrk");
  bool is_valid =
      n >= 0 && k >= 0 && lda >= std::max(op == 'N' ? n : k, 1) && ldc >= std::max(n, 1);
  return run_routine(handle, {name,
                              {fill, op},
                              is_valid,
                              {matrix(c, n, n, ldc)},
                              [=, x = Factor(handle, alpha), y = Factor(handle, beta)] {
                                fortran(name, fill, op, n, k, *x, a, lda, *y, c, ldc);
                              }});
}

template <typename T>
BlasStatus trsm(Handle handle, char side, char fill, char op, char diagonal, int m, int n,
                const T* alpha, const T* a, int lda, T* b, int ldb) {
  std::string name = named<T>("trsm");
  bool is_valid =
      m >= 0 && n >= 0 && lda >= std::max(side == 'L' ? m : n, 1) && ldb >= std::max(m, 1);
  return run_routine(handle, {name,
                              {side, fill, op, diagonal},
                              is_valid,
                              {matrix(b, m, n, ldb)},
                              [=, x = Factor(handle, alpha)] {
                                fortran(name, side, fill, op, diagonal, m, n, *x, a, lda, b, ldb);
                              }});
}

// Not in BLAS itself: C = alpha op(A) + beta op(B).
template <typename T>
BlasStatus geam(Handle handle, char op_a, char op_b, int m, int n, const T* alpha, const T* a,
                int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {
  bool is_valid =
      m >= 0 && n >= 0 && lda >= (op_a == 'N' ? m : n) && ldb >= (op_b == 'N' ? m : n) && ldc >= m;
  return run_routine(
      handle, {named<T>("geam"),
               {op_a, op_b},
               is_valid,
               {matrix(c, m, n, ldc)},
               [=, x = Factor(handle, alpha), y = Factor(handle, beta)] {
                 for (i64 column = 0; column < n; column++)
                   for (i64 row = 0; row < m; row++) {
                     auto term = [&](T factor, const T* values, char op, int ld) {
                       return factor ? factor *
                                           values[op == 'N' ? column * ld + row : row * ld + column]
                                     : 0;
                     };
                     c[column * ldc + row] = term(*x, a, op_a, lda) + term(*y, b, op_b, ldb);
                   }
               }});
}

}  // namespace

#define SIZES Handle h, Operation op_a, Operation op_b, int m, int n, int k
#define PRODUCT(...) \
  Product { letter(op_a), letter(op_b), m, n, k, __VA_ARGS__ }
#define SINGLE PRODUCT({a, lda}, {b, ldb}, {c, ldc})
#define STRIDED PRODUCT({a, lda, a_stride}, {b, ldb, b_stride}, {c, ldc, c_stride}, count)
#define LISTED PRODUCT({a, lda, 0, true}, {b, ldb, 0, true}, {c, ldc, 0, true}, count)

#define PRODUCTS(P, T, multiply)                                                                   \
  BLAS_CALL(P##gemm,                                                                               \
            (SIZES, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, \
             int ldc),                                                                             \
            multiply(h, SINGLE, alpha, beta))                                                      \
  BLAS_CALL(P##gemmBatched,                                                                        \
            (SIZES, const T* alpha, const T* const a[], int lda, const T* const b[], int ldb,      \
             const T* beta, T* const c[], int ldc, int count),                                     \
            multiply(h, LISTED, alpha, beta))                                                      \
  BLAS_CALL(P##gemmStridedBatched,                                                                 \
            (SIZES, const T* alpha, const T* a, int lda, long long a_stride, const T* b, int ldb,  \
             long long b_stride, const T* beta, T* c, int ldc, long long c_stride, int count),     \
            multiply(h, STRIDED, alpha, beta))

#define REAL_TYPE(P, T)                                                                            \
  PRODUCTS(P, T, gemm)                                                                             \
  BLAS_CALL(P##symm,                                                                               \
            (Handle h, SideMode side, FillMode fill, int m, int n, const T* alpha, const T* a,     \
             int lda, const T* b, int ldb, const T* beta, T* c, int ldc),                          \
            symm(h, letter(side), letter(fill), m, n, alpha, a, lda, b, ldb, beta, c, ldc))        \
  BLAS_CALL(P##syrk,                                                                               \
            (Handle h, FillMode fill, Operation op, int n, int k, const T* alpha, const T* a,      \
             int lda, const T* beta, T* c, int ldc),                                               \
            syrk(h, letter(fill), letter(op), n, k, alpha, a, lda, beta, c, ldc))                  \
  BLAS_CALL(P##trsm,                                                                               \
            (Handle h, SideMode side, FillMode fill, Operation op, DiagType diagonal, int m,       \
             int n, const T* alpha, const T* a, int lda, T* b, int ldb),                           \
            trsm(h, letter(side), letter(fill), letter(op), letter(diagonal), m, n, alpha, a, lda, \
                 b, ldb))                                                                          \
  BLAS_CALL(P##geam,                                                                               \
            (Handle h, Operation op_a, Operation op_b, int m, int n, const T* alpha, const T* a,   \
             int lda, const T* beta, const T* b, int ldb, T* c, int ldc),                          \
            geam(h, letter(op_a), letter(op_b), m, n, alpha, a, lda, beta, b, ldb, c, ldc))

#define HALF_GEMM(h, product, alpha, beta) \
  mixed_gemm(h, product, alpha, beta, DATA(16F), DATA(16F), DATA(16F), BLAS_CONSTANT(COMPUTE_16F))

REAL_TYPE(S, float)
REAL_TYPE(D, double)
PRODUCTS(C, Complex, gemm)
PRODUCTS(Z, DoubleComplex, gemm)
PRODUCTS(H, Half, HALF_GEMM)

using Stride = BY_VENDOR(long long, hipblasStride);
BLAS_CALL(GemmEx,
          (SIZES, const void* alpha, const void* a, DataType a_type, int lda, const void* b,
           DataType b_type, int ldb, const void* beta, void* c, DataType c_type, int ldc,
           ComputeType compute, BLAS(GemmAlgo_t)),
          mixed_gemm(h, SINGLE, alpha, beta, a_type, b_type, c_type, compute))
BLAS_CALL(GemmStridedBatchedEx,
          (SIZES, const void* alpha, const void* a, DataType a_type, int lda, Stride a_stride,
           const void* b, DataType b_type, int ldb, Stride b_stride, const void* beta, void* c,
           DataType c_type, int ldc, Stride c_stride, int count, ComputeType compute,
           BLAS(GemmAlgo_t)),
          mixed_gemm(h, STRIDED, alpha, beta, a_type, b_type, c_type, compute))
