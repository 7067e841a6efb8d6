// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// cuBLASXt, on hipBLAS. Matrices may be in any memory, and a call returns when its result is there.
// All work is done on the first of the chosen devices. A product is made tile by tile, so it need
// not fit there.
#pragma once

#include <hip/hip_runtime_api.h>
#include <hipblas/hipblas.h>
#include <limits.h>

#include <algorithm>

#ifndef CUDA_COMPAT_XT_TILE
#define CUDA_COMPAT_XT_TILE 8192
#endif

namespace cuda_compat {
namespace xt {

using Status = hipblasStatus_t;

enum PinnedMemMode_t { PINNING_DISABLED, PINNING_ENABLED };

// The size of blocks and the pinning only tune cuBLASXt, so they are only kept.
struct Context {
  int device = -1, block = 1024;
  PinnedMemMode_t pinning = PINNING_DISABLED;
  hipblasHandle_t blas = nullptr;
};
using Handle_t = Context*;

inline Status Create(Handle_t* result) { return *result = new Context, HIPBLAS_STATUS_SUCCESS; }

inline Status Destroy(Handle_t xt) {
  if (!xt) return HIPBLAS_STATUS_NOT_INITIALIZED;
  if (xt->blas) hipblasDestroy(xt->blas);
  return delete xt, HIPBLAS_STATUS_SUCCESS;
}

inline Status DeviceSelect(Handle_t xt, int count, const int* devices) {
  int all = 0;
  if (hipGetDeviceCount(&all) != hipSuccess || count < 1 ||
      std::any_of(devices, devices + count, [&](int one) { return one < 0 || one >= all; }))
    return HIPBLAS_STATUS_INVALID_VALUE;
  if (xt->device < 0) xt->device = devices[0];
  return HIPBLAS_STATUS_SUCCESS;
}

inline Status SetBlockDim(Handle_t xt, int size) {
  return size > 0 ? (xt->block = size, HIPBLAS_STATUS_SUCCESS) : HIPBLAS_STATUS_INVALID_VALUE;
}
inline Status GetBlockDim(Handle_t xt, int* size) {
  return *size = xt->block, HIPBLAS_STATUS_SUCCESS;
}
inline Status SetPinningMemMode(Handle_t xt, PinnedMemMode_t mode) {
  return xt->pinning = mode, HIPBLAS_STATUS_SUCCESS;
}
inline Status GetPinningMemMode(Handle_t xt, PinnedMemMode_t* mode) {
  return *mode = xt->pinning, HIPBLAS_STATUS_SUCCESS;
}

// A part of one of the program's matrices.
template <class T>
struct View {
  const T* start;
  size_t rows, columns, ld;
  bool is_turned = false;  // Its rows and columns are those after the operation.

  size_t height() const { return is_turned ? columns : rows; }
  size_t width() const { return is_turned ? rows : columns; }
  int packed_ld() const { return int(std::max<size_t>(height(), 1)); }

  View tile(size_t row, size_t column) const {
    const size_t most = CUDA_COMPAT_XT_TILE;
    return {start + (is_turned ? column + row * ld : row + column * ld), std::min(rows - row, most),
            std::min(columns - column, most), ld, is_turned};
  }
};

// One call. It has three matrices on the device, and keeps its first failure.
class Call {
 public:
  template <class... T>
  Call(Handle_t xt, const View<T>&... views) : xt_(xt) {
    if (!xt || xt->device < 0) status_ = HIPBLAS_STATUS_NOT_INITIALIZED;
    for (bool is_short : {views.ld < views.height()...})
      if (is_short && ok()) status_ = HIPBLAS_STATUS_INVALID_VALUE;
    if (!ok()) return;
    check(hipGetDevice(&device_));
    check(hipDeviceSynchronize());
    check(hipSetDevice(xt->device));
    if (ok() && !xt->blas) status_ = hipblasCreate(&xt->blas);
  }
  Call(const Call&) = delete;
  ~Call() {
    for (void* slot : slots_) (void)hipFree(slot);
    if (device_ >= 0) (void)hipSetDevice(device_);
  }

  bool ok() const { return status_ == HIPBLAS_STATUS_SUCCESS; }
  Status end() { return ok() ? check(hipDeviceSynchronize()) : status_; }

  // The first view in a slot must be its largest.
  template <class T>
  T* load(int slot, const View<T>& view) {
    if (ok() && std::max(view.rows, view.columns) > INT_MAX) status_ = HIPBLAS_STATUS_NOT_SUPPORTED;
    if (ok() && !slots_[slot])
      check(hipMalloc(slots_ + slot, (view.rows * view.columns + 1) * sizeof(T)));
    if (view.start) copy(slots_[slot], view.height(), view.start, view.ld, view);
    return static_cast<T*>(slots_[slot]);
  }

  template <class T>
  void store(int slot, const View<T>& view) {
    copy(const_cast<T*>(view.start), view.ld, slots_[slot], view.height(), view);
  }

  template <class Routine, class... Arguments>
  void run(Routine routine, Arguments... arguments) {
    if (ok()) status_ = routine(xt_->blas, arguments...);
  }

 private:
  Status check(hipError_t error) {
    if (error != hipSuccess && ok())
      status_ = error == hipErrorOutOfMemory ? HIPBLAS_STATUS_ALLOC_FAILED
                                             : HIPBLAS_STATUS_EXECUTION_FAILED;
    return status_;
  }

  template <class T>
  void copy(void* to, size_t to_ld, const void* from, size_t from_ld, const View<T>& shape) {
    if (ok() && shape.rows && shape.columns)
      check(hipMemcpy2D(to, to_ld * sizeof(T), from, from_ld * sizeof(T),
                        shape.height() * sizeof(T), shape.width(), hipMemcpyDefault));
  }

  Handle_t xt_;
  Status status_ = HIPBLAS_STATUS_SUCCESS;
  int device_ = -1;
  void* slots_[3] = {};
};

template <class T, class Routine>
Status gemm(Routine routine, T one, Handle_t xt, hipblasOperation_t op_a, hipblasOperation_t op_b,
            size_t m, size_t n, size_t k, const T* alpha, const T* A, size_t lda, const T* B,
            size_t ldb, const T* beta, T* C, size_t ldc) {
  const View<T> all_a{A, m, k, lda, op_a != HIPBLAS_OP_N},
      all_b{B, k, n, ldb, op_b != HIPBLAS_OP_N}, all_c{C, m, n, ldc};
  Call call(xt, all_a, all_b, all_c);
  for (size_t column = 0; column < n && call.ok(); column += CUDA_COMPAT_XT_TILE)
    for (size_t row = 0; row < m; row += CUDA_COMPAT_XT_TILE) {
      const View<T> c = all_c.tile(row, column);
      T* sums = call.load(2, c);
      for (size_t done = 0; !done || done < k; done += CUDA_COMPAT_XT_TILE) {
        const View<T> a = all_a.tile(row, done), b = all_b.tile(done, column);
        call.run(routine, op_a, op_b, c.rows, c.columns, a.columns, alpha, call.load(0, a),
                 a.packed_ld(), call.load(1, b), b.packed_ld(), done ? &one : beta, sums,
                 c.packed_ld());
      }
      call.store(2, c);
    }
  return call.end();
}

template <class T, class Routine>
Status syrk(Routine routine, Handle_t xt, hipblasFillMode_t fill, hipblasOperation_t op, size_t n,
            size_t k, const T* alpha, const T* A, size_t lda, const T* beta, T* C, size_t ldc) {
  const View<T> a{A, n, k, lda, op != HIPBLAS_OP_N}, c{C, n, n, ldc};
  Call call(xt, a, c);
  call.run(routine, fill, op, n, k, alpha, call.load(0, a), a.packed_ld(), beta, call.load(2, c),
           c.packed_ld());
  return call.store(2, c), call.end();
}

template <class T, class Routine>
Status symm(Routine routine, Handle_t xt, hipblasSideMode_t side, hipblasFillMode_t fill, size_t m,
            size_t n, const T* alpha, const T* A, size_t lda, const T* B, size_t ldb, const T* beta,
            T* C, size_t ldc) {
  const size_t order = side == HIPBLAS_SIDE_LEFT ? m : n;
  const View<T> a{A, order, order, lda}, b{B, m, n, ldb}, c{C, m, n, ldc};
  Call call(xt, a, b, c);
  call.run(routine, side, fill, m, n, alpha, call.load(0, a), a.packed_ld(), call.load(1, b),
           b.packed_ld(), beta, call.load(2, c), c.packed_ld());
  return call.store(2, c), call.end();
}

template <class T, class Routine>
Status trsm(Routine routine, Handle_t xt, hipblasSideMode_t side, hipblasFillMode_t fill,
            hipblasOperation_t op, hipblasDiagType_t diagonal, size_t m, size_t n, const T* alpha,
            const T* A, size_t lda, T* B, size_t ldb) {
  const size_t order = side == HIPBLAS_SIDE_LEFT ? m : n;
  const View<T> a{A, order, order, lda}, b{B, m, n, ldb};
  Call call(xt, a, b);
  call.run(routine, side, fill, op, diagonal, m, n, alpha, call.load(0, a), a.packed_ld(),
           call.load(2, b), b.packed_ld());
  return call.store(2, b), call.end();
}

#define CUDA_COMPAT_ROUTINE(P, T, name, ...)                       \
  template <class... Arguments>                                    \
  Status P##name(Arguments... arguments) {                         \
    return name<T>(hipblas##P##name, ##__VA_ARGS__, arguments...); \
  }
#define CUDA_COMPAT_ROUTINES(P, T, ...)           \
  CUDA_COMPAT_ROUTINE(P, T, gemm, T(__VA_ARGS__)) \
  CUDA_COMPAT_ROUTINE(P, T, syrk)                 \
  CUDA_COMPAT_ROUTINE(P, T, symm)                 \
  CUDA_COMPAT_ROUTINE(P, T, trsm)
CUDA_COMPAT_ROUTINES(S, float, 1)
CUDA_COMPAT_ROUTINES(D, double, 1)
CUDA_COMPAT_ROUTINES(C, hipComplex, 1, 0)
CUDA_COMPAT_ROUTINES(Z, hipDoubleComplex, 1, 0)
#undef CUDA_COMPAT_ROUTINE
#undef CUDA_COMPAT_ROUTINES

}  // namespace xt
}  // namespace cuda_compat
