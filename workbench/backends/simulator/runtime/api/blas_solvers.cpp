// Batched LU factors and inverses, by LAPACK.
#include <algorithm>

#include "../host/observer.h"
#include "../host/trace.h"
#include "blas.h"

namespace {

template <typename T>
std::vector<T*> read_list(T* const* list, int count) {
  DeviceAtWork guard;
  return {list, list + std::max(count, 0)};
}

Matrix integers(const int* start, i64 count) {
  return {start, count, 1, count, sizeof(int), R"(["int",4,[["",0,"int",4,1]]])"};
}

template <typename T>
std::vector<Matrix> squares(const std::vector<T*>& starts, int n, int ld) {
  std::vector<Matrix> matrices;
  for (T* start : starts) matrices.push_back(matrix(start, n, n, ld));
  return matrices;
}

template <typename T>
BlasStatus factor(Handle handle, int n, T* const* list, int ld, int* pivots, int* info, int count) {
  if (!pivots) unsupported("getrfBatched with no pivots");
  std::string name = named<T>("getrf");
  std::vector<T*> a = read_list(list, count);
  std::vector<Matrix> written = squares(a, n, ld);
  written.insert(written.end(), {integers(pivots, i64(n) * count), integers(info, count)});
  return run_routine(handle, {name, {}, n >= 0 && count >= 0 && ld >= std::max(n, 1), written, [=] {
                                for (i64 i = 0; i < count; i++)
                                  fortran(name, n, n, a[i], ld, pivots + i * n, info + i);
                              }});
}

template <typename T>
BlasStatus invert(Handle handle, int n, const T* const* list, int lda, const int* pivots,
                  T* const* results, int ldc, int* info, int count) {
  if (!pivots) unsupported("getriBatched with no pivots");
  std::string name = named<T>("getri");
  std::vector<const T*> a = read_list(list, count);
  std::vector<T*> c = read_list(results, count);
  std::vector<Matrix> written = squares(c, n, ldc);
  written.push_back(integers(info, count));
  auto compute = [=] {
    std::vector<T> work(std::max(n, 1));
    for (i64 i = 0; i < count; i++) {
      for (i64 column = 0; column < n; column++)
        std::copy_n(a[i] + column * lda, n, c[i] + column * ldc);
      fortran(name, n, c[i], ldc, pivots + i * n, work.data(), int(work.size()), info + i);
    }
  };
  bool is_valid = n >= 0 && count >= 0 && std::min(lda, ldc) >= std::max(n, 1);
  return run_routine(handle, {name, {}, is_valid, written, compute});
}

}  // namespace

#define CONST_IN_CUDA BY_VENDOR(const, )
#define SOLVERS(P, T)                                                                              \
  BLAS_CALL(P##getrfBatched,                                                                       \
            (Handle handle, int n, T* const a[], int lda, int* pivots, int* info, int count),      \
            factor(handle, n, a, lda, pivots, info, count))                                        \
  BLAS_CALL(P##getriBatched,                                                                       \
            (Handle handle, int n, CONST_IN_CUDA T* const a[], int lda, CONST_IN_CUDA int* pivots, \
             T* const c[], int ldc, int* info, int count),                                         \
            invert<T>(handle, n, a, lda, pivots, c, ldc, info, count))
SOLVERS(S, float)
SOLVERS(D, double)
