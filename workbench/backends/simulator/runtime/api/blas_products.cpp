// General matrix products: plain, batched and of mixed precision.
#include <algorithm>

#include "../host/trace.h"
#include "../services.h"
#include "blas.h"

namespace {

using DataType = BY_VENDOR(cudaDataType, hipDataType);
using ComputeType = BLAS(ComputeType_t);
using Half = BY_VENDOR(__half, hipblasHalf);
#define DATA(name) BY_VENDOR(CUDA_R_##name, HIP_R_##name)
#define COMPLEX_DATA(name) BY_VENDOR(CUDA_C_##name, HIP_C_##name)
#define COMPUTE(name) BLAS_CONSTANT(COMPUTE_##name)

struct Element {
  u64 bytes;
  const char* type;  // JSON.
};

template <typename T>
Element element_of() {
  return {sizeof(T), matrix<T>("", nullptr, 0, 0, 0).element_type};
}

// The matrices of a batch: evenly spaced, or listed in device memory.
struct Matrices {
  const void* start;
  int ld;
  long long stride = 0;
  bool is_list = false;

  template <typename T>
  T* at(int index, u64 element_bytes = sizeof(T)) const {
    return static_cast<T*>(Batch{start, 0, stride, is_list}.at(index, element_bytes));
  }

  Operand operand(const char* name, char op, int rows, int columns, Element element,
                  int count) const {
    if (op != 'N') std::swap(rows, columns);
    return Operand{name, start, rows, columns, ld, element.bytes, element.type}.batch(
        {start, count, stride, is_list});
  }
};

struct Product {
  char op_a, op_b;
  int m, n, k;
  Matrices a, b, c;
  int count = 1;

  bool is_valid() const {
    return std::min({m, n, k, count}) >= 0 && a.ld >= std::max(op_a == 'N' ? m : k, 1) &&
           b.ld >= std::max(op_b == 'N' ? k : n, 1) && c.ld >= std::max(m, 1);
  }

  BlasStatus run(Handle handle, const std::string& name, Element in, Element out,
                 const Scalar& alpha, const Scalar& beta, std::function<void(int)> multiply) const {
    int used = m && n ? count : 0;
    std::vector operands{a.operand("A", op_a, m, k, in, used).times(alpha),
                         b.operand("B", op_b, k, n, in, used).times(alpha),
                         c.operand("C", 'N', m, n, out, used).updated().times(beta)};
    auto compute = [=] {
      for (int i = 0; i < used; i++) multiply(i);
    };
    return run_routine(handle, {name, {op_a, op_b}, is_valid(), operands, compute});
  }
};

template <typename T>
BlasStatus gemm(Handle handle, const Product& p, const T* alpha, const T* beta) {
  std::string name = named<T>("gemm");
  Factor x(handle, alpha), y(handle, beta);
  return p.run(handle, name, element_of<T>(), element_of<T>(), x, y, [=](int i) {
    fortran(name, p.op_a, p.op_b, p.m, p.n, p.k, *x, p.a.at<T>(i), p.a.ld, p.b.at<T>(i), p.b.ld, *y,
            p.c.at<T>(i), p.c.ld);
  });
}

// A type that mixed-precision products convert to and from double, which holds each one exactly.
struct Format {
  Element element;
  double (*read)(const void* start, u64 index);
  void (*write)(void* start, u64 index, double value);
};

template <typename T>
Format native(const char* type) {
  return {{sizeof(T), type},
          [](const void* start, u64 i) -> double { return static_cast<const T*>(start)[i]; },
          [](void* start, u64 i, double value) {
            static_cast<T*>(start)[i] = std::is_integral_v<T> ? T(i64(value)) : T(value);
          }};
}

template <FloatFormat kFormat>
Format narrow(const char* type) {
  return {{2, type},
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
      return native<float>(element_of<float>().type);
    case DATA(64F):
      return native<double>(element_of<double>().type);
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

// The types that the real library multiplies. hipBLAS has neither the pedantic compute types nor
// the fast ones.
bool is_supported(DataType in, DataType out, ComputeType compute) {
  if (kIsHip && compute != COMPUTE(16F) && compute != COMPUTE(32F) && compute != COMPUTE(64F) &&
      compute != COMPUTE(32I))
    return false;
  bool is_narrow = in == DATA(16F) || in == DATA(16BF);
  switch (factor_type(compute)) {
    case DATA(16F):
      return in == DATA(16F) && out == in;
    case DATA(32I):
      return in == DATA(8I) && out == DATA(32I);
    case DATA(64F):
      return (in == DATA(64F) || in == COMPLEX_DATA(64F)) && out == in;
    default:
      return out == in ? is_narrow || in == DATA(32F) || in == COMPLEX_DATA(32F)
                       : out == DATA(32F) && (is_narrow || (in == DATA(8I) && !kIsHip));
  }
}

BlasStatus mixed_gemm(Handle handle, const Product& p, const void* alpha, const void* beta,
                      Format in, Format out, Format factors) {
  Scalar x(alpha, factors.element.bytes, has_host_pointers(handle)),
      y(beta, factors.element.bytes, has_host_pointers(handle));
  return p.run(handle, "gemm_ex", in.element, out.element, x, y, [=](int i) {
    auto widen = [&](const Format& format, const Matrices& all, int rows, int columns, bool reads) {
      std::vector<double> values(u64(all.ld) * columns);
      for (u64 column = 0; reads && column < u64(columns); column++)
        for (u64 at = column * all.ld; at < column * all.ld + rows; at++)
          values[at] = format.read(all.at<char>(i, format.element.bytes), at);
      return values;
    };
    bool reads = !x.is_zero();
    auto left = p.op_a == 'N' ? widen(in, p.a, p.m, p.k, reads) : widen(in, p.a, p.k, p.m, reads);
    auto right = p.op_b == 'N' ? widen(in, p.b, p.k, p.n, reads) : widen(in, p.b, p.n, p.k, reads);
    auto sums = widen(out, p.c, p.m, p.n, !y.is_zero());
    fortran("dgemm", p.op_a, p.op_b, p.m, p.n, p.k, factors.read(x.value(), 0), left.data(), p.a.ld,
            right.data(), p.b.ld, factors.read(y.value(), 0), sums.data(), p.c.ld);
    char* result = p.c.at<char>(i, out.element.bytes);
    for (u64 column = 0; column < u64(p.n); column++)
      for (u64 at = column * p.c.ld; at < column * p.c.ld + p.m; at++)
        out.write(result, at, sums[at]);
  });
}

BlasStatus half_gemm(Handle handle, const Product& p, const void* alpha, const void* beta) {
  Format half = format_of(DATA(16F));
  return mixed_gemm(handle, p, alpha, beta, half, half, half);
}

BlasStatus gemm_ex(Handle handle, const Product& p, const void* alpha, const void* beta,
                   DataType a_type, DataType b_type, DataType c_type, ComputeType compute,
                   int algorithm) {
  if (a_type != b_type || !is_supported(a_type, c_type, compute))
    return refuse(kUnsupported, "GemmEx",
                  format("the library has no product of the data types %d and %d into %d with the "
                         "compute type %d",
                         a_type, b_type, c_type, compute));
  if (kIsHip && algorithm != BLAS_CONSTANT(GEMM_DEFAULT))
    return refuse(kBadEnum, "GemmEx", "hipBLAS has only the algorithm HIPBLAS_GEMM_DEFAULT");
  auto as = [&]<typename T>(T) {
    return gemm(handle, p, static_cast<const T*>(alpha), static_cast<const T*>(beta));
  };
  if (c_type == COMPLEX_DATA(32F)) return as(Complex());
  if (c_type == COMPLEX_DATA(64F)) return as(DoubleComplex());
  return mixed_gemm(handle, p, alpha, beta, format_of(a_type), format_of(c_type),
                    format_of(factor_type(compute)));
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

PRODUCTS(S, float, gemm)
PRODUCTS(D, double, gemm)
PRODUCTS(C, Complex, gemm)
PRODUCTS(Z, DoubleComplex, gemm)
PRODUCTS(H, Half, half_gemm)

using Stride = BY_VENDOR(long long, hipblasStride);
#define METHOD ComputeType compute, BLAS(GemmAlgo_t) algorithm
#define GEMM_EX(product) \
  gemm_ex(h, product, alpha, beta, a_type, b_type, c_type, compute, algorithm)
BLAS_CALL(GemmEx,
          (SIZES, const void* alpha, const void* a, DataType a_type, int lda, const void* b,
           DataType b_type, int ldb, const void* beta, void* c, DataType c_type, int ldc, METHOD),
          GEMM_EX(SINGLE))
BLAS_CALL(GemmStridedBatchedEx,
          (SIZES, const void* alpha, const void* a, DataType a_type, int lda, Stride a_stride,
           const void* b, DataType b_type, int ldb, Stride b_stride, const void* beta, void* c,
           DataType c_type, int ldc, Stride c_stride, int count, METHOD),
          GEMM_EX(STRIDED))
BLAS_CALL(GemmBatchedEx,
          (SIZES, const void* alpha, const void* CONST_IN_CUDA a[], DataType a_type, int lda,
           const void* CONST_IN_CUDA b[], DataType b_type, int ldb, const void* beta,
           void* CONST_IN_CUDA c[], DataType c_type, int ldc, int count, METHOD),
          GEMM_EX(LISTED))
