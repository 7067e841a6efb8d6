// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The GEMM calls of cuBLAS on the cube unit. As there, matrices are stored column by column.
#pragma once

#include "matmul.h"

namespace ascend_compat {

enum class Operation { PLAIN, TRANSPOSED };
enum class Number { FLOAT, HALF, BFLOAT16 };
// The cube unit has one way to multiply, which sums in float.
enum class Method { ANY };

struct Blas {
  aclrtStream stream = nullptr;
};
using BlasHandle = Blas*;

inline aclError BlasCreate(BlasHandle* handle) {
  *handle = new Blas;
  return ACL_SUCCESS;
}

inline aclError BlasDestroy(BlasHandle handle) {
  delete handle;
  return ACL_SUCCESS;
}

inline aclError BlasSetStream(BlasHandle handle, aclrtStream stream) {
  handle->stream = stream;
  return ACL_SUCCESS;
}

inline aclError BlasSetMathMode(BlasHandle, Method) { return ACL_SUCCESS; }

inline aclError CopyColumns(int rows, int columns, int elementBytes, const void* src, int srcStride,
                            void* dst, int dstStride, aclrtMemcpyKind kind) {
  if (rows < 0 || columns < 0 || elementBytes <= 0 || srcStride <= 0 || dstStride <= 0)
    return ACL_ERROR_INVALID_PARAM;
  const int together = srcStride == rows && dstStride == rows ? columns : 1;
  const size_t bytes = size_t(rows) * together * elementBytes;
  aclError status = ACL_SUCCESS;
  for (int64_t column = 0; column < columns && status == ACL_SUCCESS; column += together) {
    status =
        aclrtMemcpy(static_cast<char*>(dst) + column * dstStride * elementBytes, bytes,
                    static_cast<const char*>(src) + column * srcStride * elementBytes, bytes, kind);
  }
  return status;
}

inline aclError SetMatrix(int rows, int columns, int bytes, const void* a, int lda, void* b,
                          int ldb) {
  return CopyColumns(rows, columns, bytes, a, lda, b, ldb, ACL_MEMCPY_HOST_TO_DEVICE);
}

inline aclError GetMatrix(int rows, int columns, int bytes, const void* a, int lda, void* b,
                          int ldb) {
  return CopyColumns(rows, columns, bytes, a, lda, b, ldb, ACL_MEMCPY_DEVICE_TO_HOST);
}

inline aclError SetVector(int count, int bytes, const void* x, int incx, void* y, int incy) {
  return SetMatrix(1, count, bytes, x, incx, y, incy);
}

inline aclError GetVector(int count, int bytes, const void* x, int incx, void* y, int incy) {
  return GetMatrix(1, count, bytes, x, incx, y, incy);
}

// result = alpha * left * right + beta * result, for matrices that are stored row by row.
struct GemmTiling {
  TCubeTiling cubeTiling;
  int64_t leftStride, rightStride, resultStride;
  float alpha, beta;
};

template <typename In, typename Out, bool transposedLeft, bool transposedRight>
class KernelGemm {
 public:
  __aicore__ inline void Process(GM_ADDR left, GM_ADDR right, GM_ADDR result, GM_ADDR workspace,
                                 const GemmTiling& tiling) {
    const TCubeTiling& shape = tiling.cubeTiling;
    const Part part = PartOf(shape);
    if (part.rows <= 0 || part.columns <= 0) return;
    productGm.SetGlobalBuffer((__gm__ float*)workspace);
    resultGm.SetGlobalBuffer((__gm__ Out*)result);
    if (tiling.alpha != 0) Multiply((__gm__ In*)left, (__gm__ In*)right, tiling, part);
    pipe.InitBuffer(productQueue, 2, TILE * sizeof(float));
    pipe.InitBuffer(oldQueue, 2, TILE * sizeof(Out));
    pipe.InitBuffer(newQueue, 2, TILE * sizeof(Out));
    pipe.InitBuffer(scratch, 2 * TILE * sizeof(float) + TILE / 8);
    const int64_t end = part.column + part.columns;
    for (int64_t row = part.row; row < part.row + part.rows; ++row) {
      for (int64_t column = part.column; column < end; column += TILE) {
        Finish(productGm[row * shape.N + column], resultGm[row * tiling.resultStride + column],
               Smaller(TILE, end - column), tiling);
      }
    }
  }

  AscendC::TPipe pipe;
  Cube<In, transposedLeft, transposedRight> cube;

 private:
  static constexpr int64_t TILE = 1024, PART_OF_K = 128;

  __aicore__ inline void Multiply(__gm__ In* left, __gm__ In* right, const GemmTiling& tiling,
                                  const Part& part) {
    const TCubeTiling& shape = tiling.cubeTiling;
    AscendC::GlobalTensor<In> leftGm, rightGm;
    leftGm.SetGlobalBuffer(left + part.row * (transposedLeft ? 1 : tiling.leftStride));
    rightGm.SetGlobalBuffer(right + part.column * (transposedRight ? tiling.rightStride : 1));
    cube.SetOrgShape(transposedLeft ? tiling.leftStride : shape.M,
                     transposedRight ? shape.N : tiling.rightStride,
                     transposedLeft ? shape.Ka : tiling.leftStride,
                     transposedRight ? tiling.rightStride : shape.Kb, shape.N);
    // Like cuBLAS, this adds a long sum up in parts, which keeps its rounding error small.
    for (int64_t first = 0; first < shape.Ka; first += PART_OF_K) {
      cube.SetTensorA(leftGm[first * (transposedLeft ? tiling.leftStride : 1)], transposedLeft);
      cube.SetTensorB(rightGm[first * (transposedRight ? 1 : tiling.rightStride)], transposedRight);
      cube.SetTail(part.rows, part.columns, Smaller(PART_OF_K, shape.Ka - first));
      cube.IterateAll(productGm[part.row * shape.N + part.column], /*enAtomic=*/first > 0);
    }
    cube.End();
  }

  template <typename T>
  __aicore__ inline AscendC::LocalTensor<T> Fetch(
      AscendC::TQue<AscendC::TPosition::VECIN, 2>& queue, const AscendC::GlobalTensor<T>& source,
      uint32_t count) {
    auto tile = queue.AllocTensor<T>();
    AscendC::DataCopyPad(tile, source, Exactly<T>(count), {});
    queue.EnQue(tile);
    return queue.DeQue<T>();
  }

  // As in cuBLAS, what a factor of 0 would scale is not read, so it may hold anything.
  __aicore__ inline void Finish(const AscendC::GlobalTensor<float>& product,
                                const AscendC::GlobalTensor<Out>& result, uint32_t count,
                                const GemmTiling& tiling) {
    auto sum = scratch.GetWithOffset<float>(TILE, 0);
    auto work = scratch.GetWithOffset<float>(TILE, TILE * sizeof(float));
    auto bits = scratch.GetWithOffset<uint8_t>(TILE / 8, 2 * TILE * sizeof(float));
    if (tiling.alpha != 0) {
      auto tile = Fetch(productQueue, product, count);
      AscendC::Muls(sum, tile, tiling.alpha, count);
      productQueue.FreeTensor(tile);
    } else {
      AscendC::Duplicate(sum, 0.0f, count);
    }
    if (tiling.beta != 0) {
      auto tile = Fetch(oldQueue, result, count);
      Widen(work, tile, count);
      AscendC::Axpy(sum, work, tiling.beta, count);
      oldQueue.FreeTensor(tile);
    }
    auto tile = newQueue.AllocTensor<Out>();
    Narrow(tile, sum, work, bits, count);
    newQueue.EnQue(tile);
    tile = newQueue.DeQue<Out>();
    AscendC::DataCopyPad(result, tile, Exactly<Out>(count));
    newQueue.FreeTensor(tile);
  }

  AscendC::TQue<AscendC::TPosition::VECIN, 2> productQueue, oldQueue;
  AscendC::TQue<AscendC::TPosition::VECOUT, 2> newQueue;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch;
  AscendC::GlobalTensor<float> productGm;
  AscendC::GlobalTensor<Out> resultGm;
};

template <typename In, typename Out, bool transposedLeft, bool transposedRight>
__global__ __mix__(1, 2) void gemm_kernel(GM_ADDR left, GM_ADDR right, GM_ADDR result,
                                          __kfc_workspace__ GM_ADDR workspace, GemmTiling tiling) {
  KernelGemm<In, Out, transposedLeft, transposedRight> kernel;
  REGIST_MATMUL_OBJ(&kernel.pipe, GetSysWorkSpacePtr(), kernel.cube, &tiling.cubeTiling);
  kernel.Process(left, right, result, workspace, tiling);
}

// The arguments of a call, in cuBLAS's terms.
struct GemmCall {
  BlasHandle handle;
  bool transposedA, transposedB;
  int m, n, k;
  float alpha, beta;
  const void *a, *b;
  void* c;
  int lda, ldb, ldc;

  // Read row by row, each matrix is its transpose. So the kernel multiplies B by A.
  template <typename In, typename Out, bool left, bool right>
  aclError Launch() const {
    const GemmTiling tiling{
        CubeTiling<In, left, right>(n, m, Max(k, 1), false), ldb, lda, ldc, k ? alpha : 0, beta};
    const Workspace workspace(WorkspaceBytes(sizeof(float) * m * n));
    gemm_kernel<In, Out, left, right><<<BlocksFor(tiling.cubeTiling), nullptr, handle->stream>>>(
        (GM_ADDR)b, (GM_ADDR)a, (GM_ADDR)c, (GM_ADDR)workspace.data_ptr(), tiling);
    return aclrtSynchronizeStream(handle->stream);
  }

  template <typename In, typename Out>
  aclError Run() const {
    const bool fits = lda >= Max(transposedA ? k : m, 1) && ldb >= Max(transposedB ? n : k, 1) &&
                      ldc >= Max(m, 1);
    if (!handle || m < 0 || n < 0 || k < 0 || !fits) return ACL_ERROR_INVALID_PARAM;
    if (m == 0 || n == 0) return ACL_SUCCESS;
    if (transposedB)
      return transposedA ? Launch<In, Out, true, true>() : Launch<In, Out, true, false>();
    return transposedA ? Launch<In, Out, false, true>() : Launch<In, Out, false, false>();
  }
};

// C = alpha * op(A) * op(B) + beta * C, for float or half.
template <typename T>
aclError Gemm(BlasHandle handle, Operation opA, Operation opB, int m, int n, int k, const T* alpha,
              const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {
  const GemmCall call{handle,
                      opA == Operation::TRANSPOSED,
                      opB == Operation::TRANSPOSED,
                      m,
                      n,
                      k,
                      static_cast<float>(*alpha),
                      static_cast<float>(*beta),
                      a,
                      b,
                      c,
                      lda,
                      ldb,
                      ldc};
  return call.Run<T, T>();
}

// As a template, it is compiled only where it is used.
template <typename = void>
aclError GemmEx(BlasHandle handle, Operation opA, Operation opB, int m, int n, int k,
                const void* alpha, const void* a, Number aType, int lda, const void* b,
                Number bType, int ldb, const void* beta, void* c, Number cType, int ldc,
                Number computeType, Method) {
  auto factor = [&](const void* value) {
    return computeType == Number::HALF ? static_cast<float>(*static_cast<const half*>(value))
                                       : *static_cast<const float*>(value);
  };
  const GemmCall call{handle,
                      opA == Operation::TRANSPOSED,
                      opB == Operation::TRANSPOSED,
                      m,
                      n,
                      k,
                      factor(alpha),
                      factor(beta),
                      a,
                      b,
                      c,
                      lda,
                      ldb,
                      ldc};
  auto run = [&](auto input) {
    using In = decltype(input);
    return cType == Number::FLOAT ? call.Run<In, float>() : call.Run<In, In>();
  };
  if (aType != bType || (cType != aType && cType != Number::FLOAT)) return ACL_ERROR_INVALID_PARAM;
  return aType == Number::FLOAT  ? run(float{})
         : aType == Number::HALF ? run(half{})
                                 : run(bfloat16_t{});
}

}  // namespace ascend_compat
