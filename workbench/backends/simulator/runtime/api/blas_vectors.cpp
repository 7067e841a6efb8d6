// BLAS levels 1 and 2.
#include "blas.h"

namespace {

// A routine that gives one number. In the host's pointer mode the call waits for it.
template <typename Number, typename... Arguments>
BlasStatus reduce(Handle handle, const std::string& name, Number* result, Arguments... arguments) {
  Matrix written{result, 1, 1, 1, sizeof(Number), R"(["int",4,[["",0,"int",4,1]]])"};
  if constexpr (!std::is_integral_v<Number>) written = vector(result, 1, 1);
  return run_routine(handle, {name, {}, result != nullptr, {written}, [=] {
                                *result = fortran<Number>(name, arguments...);
                              }});
}

template <typename T>
BlasStatus axpy(Handle handle, int n, const T* alpha, const T* x, int incx, T* y, int incy) {
  return run_routine(
      handle, {named<T>("axpy"), {}, true, {vector(y, n, incy)}, [=, a = Factor(handle, alpha)] {
                 fortran(named<T>("axpy"), n, *a, x, incx, y, incy);
               }});
}

template <typename T>
BlasStatus scal(Handle handle, int n, const T* alpha, T* x, int incx) {
  return run_routine(
      handle, {named<T>("scal"), {}, true, {vector(x, n, incx)}, [=, a = Factor(handle, alpha)] {
                 fortran(named<T>("scal"), n, *a, x, incx);
               }});
}

template <typename T>
BlasStatus pairwise(Handle handle, const char* name, std::vector<Matrix> written, int n, const T* x,
                    int incx, T* y, int incy) {
  return run_routine(handle, {named<T>(name), {}, true, written, [=] {
                                fortran(named<T>(name), n, x, incx, y, incy);
                              }});
}

template <typename T>
BlasStatus rot(Handle handle, int n, T* x, int incx, T* y, int incy, const T* cosine,
               const T* sine) {
  return run_routine(handle, {named<T>("rot"),
                              {},
                              true,
                              {vector(x, n, incx), vector(y, n, incy)},
                              [=, c = Factor(handle, cosine), s = Factor(handle, sine)] {
                                fortran(named<T>("rot"), n, x, incx, y, incy, *c, *s);
                              }});
}

template <typename T>
BlasStatus gemv(Handle handle, char op, int m, int n, const T* alpha, const T* a, int lda,
                const T* x, int incx, const T* beta, T* y, int incy) {
  return run_routine(handle, {named<T>("gemv"),
                              {op},
                              m >= 0 && n >= 0 && lda >= std::max(m, 1) && incx && incy,
                              {vector(y, op == 'N' ? m : n, incy)},
                              [=, p = Factor(handle, alpha), q = Factor(handle, beta)] {
                                fortran(named<T>("gemv"), op, m, n, *p, a, lda, x, incx, *q, y,
                                        incy);
                              }});
}

template <typename T>
BlasStatus symv(Handle handle, char fill, int n, const T* alpha, const T* a, int lda, const T* x,
                int incx, const T* beta, T* y, int incy) {
  return run_routine(handle, {named<T>("symv"),
                              {fill},
                              n >= 0 && lda >= std::max(n, 1) && incx && incy,
                              {vector(y, n, incy)},
                              [=, p = Factor(handle, alpha), q = Factor(handle, beta)] {
                                fortran(named<T>("symv"), fill, n, *p, a, lda, x, incx, *q, y,
                                        incy);
                              }});
}

template <typename T>
BlasStatus ger(Handle handle, int m, int n, const T* alpha, const T* x, int incx, const T* y,
               int incy, T* a, int lda) {
  return run_routine(handle, {named<T>("ger"),
                              {},
                              m >= 0 && n >= 0 && lda >= std::max(m, 1) && incx && incy,
                              {matrix(a, m, n, lda)},
                              [=, p = Factor(handle, alpha)] {
                                fortran(named<T>("ger"), m, n, *p, x, incx, y, incy, a, lda);
                              }});
}

template <typename T>
BlasStatus triangular(Handle handle, const char* name, char fill, char op, char diagonal, int n,
                      const T* a, int lda, T* x, int incx) {
  return run_routine(handle,
                     {named<T>(name),
                      {fill, op, diagonal},
                      n >= 0 && lda >= std::max(n, 1) && incx,
                      {vector(x, n, incx)},
                      [=] { fortran(named<T>(name), fill, op, diagonal, n, a, lda, x, incx); }});
}

}  // namespace

#define ANY_TYPE(P, T)                                                                             \
  BLAS_CALL(P##axpy, (Handle h, int n, const T* alpha, const T* x, int incx, T* y, int incy),      \
            axpy(h, n, alpha, x, incx, y, incy))                                                   \
  BLAS_CALL(P##scal, (Handle h, int n, const T* alpha, T* x, int incx),                            \
            scal(h, n, alpha, x, incx))                                                            \
  BLAS_CALL(P##copy, (Handle h, int n, const T* x, int incx, T* y, int incy),                      \
            pairwise(h, "copy", {vector(y, n, incy)}, n, x, incx, y, incy))                        \
  BLAS_CALL(P##swap, (Handle h, int n, T* x, int incx, T* y, int incy),                            \
            pairwise<T>(h, "swap", {vector(x, n, incx), vector(y, n, incy)}, n, x, incx, y, incy)) \
  BLAS_CALL(P##gemv,                                                                               \
            (Handle h, Operation op, int m, int n, const T* alpha, const T* a, int lda,            \
             const T* x, int incx, const T* beta, T* y, int incy),                                 \
            gemv(h, letter(op), m, n, alpha, a, lda, x, incx, beta, y, incy))

#define REAL_TYPE(P, p, T)                                                                         \
  ANY_TYPE(P, T)                                                                                   \
  BLAS_CALL(P##dot, (Handle h, int n, const T* x, int incx, const T* y, int incy, T* result),      \
            reduce(h, #p "dot", result, n, x, incx, y, incy))                                      \
  BLAS_CALL(P##nrm2, (Handle h, int n, const T* x, int incx, T* result),                           \
            reduce(h, #p "nrm2", result, n, x, incx))                                              \
  BLAS_CALL(P##asum, (Handle h, int n, const T* x, int incx, T* result),                           \
            reduce(h, #p "asum", result, n, x, incx))                                              \
  BLAS_CALL(I##p##amax, (Handle h, int n, const T* x, int incx, int* result),                      \
            reduce(h, "i" #p "amax", result, n, x, incx))                                          \
  BLAS_CALL(I##p##amin, (Handle h, int n, const T* x, int incx, int* result),                      \
            reduce(h, "i" #p "amin", result, n, x, incx))                                          \
  BLAS_CALL(P##rot, (Handle h, int n, T* x, int incx, T* y, int incy, const T* c, const T* s),     \
            rot(h, n, x, incx, y, incy, c, s))                                                     \
  BLAS_CALL(P##symv,                                                                               \
            (Handle h, FillMode fill, int n, const T* alpha, const T* a, int lda, const T* x,      \
             int incx, const T* beta, T* y, int incy),                                             \
            symv(h, letter(fill), n, alpha, a, lda, x, incx, beta, y, incy))                       \
  BLAS_CALL(P##ger,                                                                                \
            (Handle h, int m, int n, const T* alpha, const T* x, int incx, const T* y, int incy,   \
             T* a, int lda),                                                                       \
            ger(h, m, n, alpha, x, incx, y, incy, a, lda))                                         \
  BLAS_CALL(P##trsv,                                                                               \
            (Handle h, FillMode fill, Operation op, DiagType diagonal, int n, const T* a, int lda, \
             T* x, int incx),                                                                      \
            triangular(h, "trsv", letter(fill), letter(op), letter(diagonal), n, a, lda, x, incx)) \
  BLAS_CALL(P##trmv,                                                                               \
            (Handle h, FillMode fill, Operation op, DiagType diagonal, int n, const T* a, int lda, \
             T* x, int incx),                                                                      \
            triangular(h, "trmv", letter(fill), letter(op), letter(diagonal), n, a, lda, x, incx))

// On x86-64, a struct of two parts is returned as Fortran's complex number is.
#define COMPLEX_TYPE(P, p, T, R, r, Real)                                                      \
  ANY_TYPE(P, T)                                                                               \
  BLAS_CALL(P##dotu, (Handle h, int n, const T* x, int incx, const T* y, int incy, T* result), \
            reduce(h, #p "dotu", result, n, x, incx, y, incy))                                 \
  BLAS_CALL(P##dotc, (Handle h, int n, const T* x, int incx, const T* y, int incy, T* result), \
            reduce(h, #p "dotc", result, n, x, incx, y, incy))                                 \
  BLAS_CALL(R##p##nrm2, (Handle h, int n, const T* x, int incx, Real* result),                 \
            reduce(h, #r #p "nrm2", result, n, x, incx))                                       \
  BLAS_CALL(R##p##asum, (Handle h, int n, const T* x, int incx, Real* result),                 \
            reduce(h, #r #p "asum", result, n, x, incx))

REAL_TYPE(S, s, float)
REAL_TYPE(D, d, double)
COMPLEX_TYPE(C, c, Complex, S, s, float)
COMPLEX_TYPE(Z, z, DoubleComplex, D, d, double)
