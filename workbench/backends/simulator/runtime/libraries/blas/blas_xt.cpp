// cuBLASXt, on cuBLAS. Its matrices may be in any memory, and each call ends when its work has.
// ROCm has nothing like it.
#ifndef __HIP_PLATFORM_AMD__

#include <cublasXt.h>

#include <algorithm>
#include <list>

#include "blas.h"

struct cublasXtContext {
  bool has_devices = false;
  int block = 1024;
  cublasXtPinnedMemMode_t pinning = CUBLASXT_PINNING_DISABLED;
};

namespace {

// One call, with the copies of its matrices that it works on.
template <typename T>
class Call {
 public:
  explicit Call(cublasXtHandle_t xt) : status_(xt && xt->has_devices ? kDone : kNoHandle) {
    cudaDeviceSynchronize();
    cublasCreate(&handle);
  }
  ~Call() {
    for (void* copy : copies_) {
      // They are the library's own, and hold no result of the program.
      if (RuntimeLock lock; Allocation* own = find_allocation(copy))
        mark_written(copy, own->size, kHostWriter);
      cudaFree(copy);
    }
    cublasDestroy(handle);
  }

  // It has the same leading dimension. `op` turns the shape around.
  T* copy(const T* matrix, size_t rows, size_t columns, size_t ld, Operation op = CUBLAS_OP_N) {
    if (op != CUBLAS_OP_N) std::swap(rows, columns);
    if (ld < rows && !status_) status_ = kBadValue;
    void*& own = copies_.emplace_back();
    if (!status_ && cudaMalloc(&own, (ld * columns + 1) * sizeof(T)))
      status_ = CUBLAS_STATUS_ALLOC_FAILED;
    if (matrix) move(own, matrix, rows, columns, ld);
    return static_cast<T*>(own);
  }

  BlasStatus run(T* result, size_t rows, size_t columns, size_t ld, auto routine) {
    T* own = copy(result, rows, columns, ld);
    if (!status_) status_ = routine(own);
    move(result, own, rows, columns, ld);
    return cudaDeviceSynchronize() ? kFailed : status_;
  }

  Handle handle = nullptr;

 private:
  void move(void* to, const void* from, size_t rows, size_t columns, size_t ld) {
    size_t pitch = ld * sizeof(T);
    if (!status_ &&
        cudaMemcpy2D(to, pitch, from, pitch, rows * sizeof(T), columns, cudaMemcpyDefault))
      status_ = kFailed;
  }

  BlasStatus status_;
  std::list<void*> copies_;
};

}  // namespace

extern "C" {

BlasStatus cublasXtCreate(cublasXtHandle_t* result) { return *result = new cublasXtContext, kDone; }
BlasStatus cublasXtDestroy(cublasXtHandle_t xt) { return xt ? delete xt, kDone : kNoHandle; }

BlasStatus cublasXtDeviceSelect(cublasXtHandle_t xt, int count, int devices[]) {
  auto exists = [](int device) { return device >= 0 && device < device_count(); };
  if (count < 1 || !std::all_of(devices, devices + count, exists)) return kBadValue;
  return xt->has_devices = true, kDone;
}
BlasStatus cublasXtSetBlockDim(cublasXtHandle_t xt, int size) {
  return size > 0 ? xt->block = size, kDone : kBadValue;
}
BlasStatus cublasXtGetBlockDim(cublasXtHandle_t xt, int* size) { return *size = xt->block, kDone; }
BlasStatus cublasXtSetPinningMemMode(cublasXtHandle_t xt, cublasXtPinnedMemMode_t mode) {
  return xt->pinning = mode, kDone;
}
BlasStatus cublasXtGetPinningMemMode(cublasXtHandle_t xt, cublasXtPinnedMemMode_t* mode) {
  return *mode = xt->pinning, kDone;
}

#define ROUTINE(name, T, parameters, copies, result, ...)                                         \
  BlasStatus cublasXt##name parameters {                                                          \
    Call<T> call(xt);                                                                             \
    copies;                                                                                       \
    return call.run(LIST result, [&](T* own) { return cublas##name(call.handle, __VA_ARGS__); }); \
  }
#define LIST(...) __VA_ARGS__
#define ANY_TYPE(P, T)                                                                             \
  ROUTINE(P##gemm, T,                                                                              \
          (cublasXtHandle_t xt, Operation ta, Operation tb, size_t m, size_t n, size_t k,          \
           const T* alpha, const T* A, size_t lda, const T* B, size_t ldb, const T* beta, T* C,    \
           size_t ldc),                                                                            \
          A = call.copy(A, m, k, lda, ta);                                                         \
          B = call.copy(B, k, n, ldb, tb), (C, m, n, ldc), ta, tb, m, n, k, alpha, A, lda, B, ldb, \
          beta, own, ldc)
#define REAL_TYPE(P, T)                                                                           \
  ANY_TYPE(P, T)                                                                                  \
  ROUTINE(P##syrk, T,                                                                             \
          (cublasXtHandle_t xt, FillMode fill, Operation op, size_t n, size_t k, const T* alpha,  \
           const T* A, size_t lda, const T* beta, T* C, size_t ldc),                              \
          A = call.copy(A, n, k, lda, op), (C, n, n, ldc), fill, op, n, k, alpha, A, lda, beta,   \
          own, ldc)                                                                               \
  ROUTINE(P##symm, T,                                                                             \
          (cublasXtHandle_t xt, SideMode side, FillMode fill, size_t m, size_t n, const T* alpha, \
           const T* A, size_t lda, const T* B, size_t ldb, const T* beta, T* C, size_t ldc),      \
          size_t order = side == CUBLAS_SIDE_LEFT ? m : n;                                        \
          A = call.copy(A, order, order, lda); B = call.copy(B, m, n, ldb), (C, m, n, ldc), side, \
                                               fill, m, n, alpha, A, lda, B, ldb, beta, own, ldc) \
  ROUTINE(P##trsm, T,                                                                             \
          (cublasXtHandle_t xt, SideMode side, FillMode fill, Operation op, DiagType diagonal,    \
           size_t m, size_t n, const T* alpha, const T* A, size_t lda, T* B, size_t ldb),         \
          size_t order = side == CUBLAS_SIDE_LEFT ? m : n;                                        \
          A = call.copy(A, order, order, lda), (B, m, n, ldb), side, fill, op, diagonal, m, n,    \
          alpha, A, lda, own, ldb)
REAL_TYPE(S, float)
REAL_TYPE(D, double)
ANY_TYPE(C, Complex)
ANY_TYPE(Z, DoubleComplex)
}

#endif
