// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// What a matrix product that was converted from CUDA needs, on the host and in its kernel.
#pragma once

#include <type_traits>

#include "host.h"
#include "kernel.h"
#include "lib/matmul_intf.h"
#include "tiling/tiling_api.h"

namespace ascend_compat {

// Rows of over 65,535 elements need the check that this turns on.
constexpr MatmulConfig ANY_SIZE = GetNormalConfig(true);

template <typename T, bool transposed = false>
using InGlobalMemory = AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, transposed>;

// Multiplies two matrices of T into one of float, with an optional bias in float.
template <typename T, bool transposedA, bool transposedB>
using Cube = AscendC::Matmul<InGlobalMemory<T, transposedA>, InGlobalMemory<T, transposedB>,
                             InGlobalMemory<float>, InGlobalMemory<float>, ANY_SIZE>;

// A rectangle of the result.
struct Part {
  int64_t row, column;
  int32_t rows, columns;
};

// The part of this vector core. It is empty for a core that the tiling does not use.
__aicore__ inline Part PartOf(const TCubeTiling& tiling) {
  const int64_t down = (tiling.M + tiling.singleCoreM - 1) / tiling.singleCoreM;
  const int64_t row = AscendC::GetBlockIdx() % down * tiling.singleCoreM;
  const int64_t column = AscendC::GetBlockIdx() / down * tiling.singleCoreN;
  return {row, column, static_cast<int32_t>(Smaller<int64_t>(tiling.singleCoreM, tiling.M - row)),
          static_cast<int32_t>(Smaller<int64_t>(tiling.singleCoreN, tiling.N - column))};
}

// Shares a product of rows x depth by depth x columns out among the vector cores.
template <typename T, bool transposedA, bool transposedB>
TCubeTiling CubeTiling(int64_t rows, int64_t columns, int64_t depth, bool hasBias) {
  namespace api = matmul_tiling;
  Require(depth > 0, "the cube unit needs an inner size of at least 1");
  Require(Max(Max(rows, columns), depth) <= INT32_MAX, "the matrices are too large for a tiling");
  const auto type = std::is_same_v<T, float>  ? api::DataType::DT_FLOAT
                    : std::is_same_v<T, half> ? api::DataType::DT_FLOAT16
                                              : api::DataType::DT_BF16;
  const auto& platform = *platform_ascendc::PlatformAscendCManager::GetInstance();
  api::MultiCoreMatmulTiling request(platform);
  request.SetDim(platform.GetCoreNumAiv());
  request.SetAType(api::TPosition::GM, api::CubeFormat::ND, type, transposedA);
  request.SetBType(api::TPosition::GM, api::CubeFormat::ND, type, transposedB);
  request.SetCType(api::TPosition::GM, api::CubeFormat::ND, api::DataType::DT_FLOAT);
  request.SetBiasType(api::TPosition::GM, api::CubeFormat::ND, api::DataType::DT_FLOAT);
  request.SetOrgShape(rows, columns, depth);
  request.SetShape(rows, columns, depth);
  request.EnableBias(hasBias);
  request.SetBufferSpace(-1, -1, -1);
  TCubeTiling tiling;
  Require(request.GetTiling(tiling) != -1, "no tiling fits this matrix product");
  return tiling;
}

// A block is one cube core with two vector cores.
inline uint32_t BlocksFor(const TCubeTiling& tiling) { return (tiling.usedCoreNum + 1) / 2; }

// The system's part of a workspace comes first, and the kernel is given the rest.
inline int64_t WorkspaceBytes(size_t own) {
  return platform_ascendc::PlatformAscendCManager::GetInstance()->GetLibApiWorkSpaceSize() + own;
}

class Workspace {
 public:
  explicit Workspace(size_t bytes) {
    Require(aclrtMalloc(&data_, bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS,
            "no device memory for the workspace of a matrix product");
  }
  Workspace(const Workspace&) = delete;
  ~Workspace() { aclrtFree(data_); }
  void* data_ptr() const { return data_; }

 private:
  void* data_ = nullptr;
};

}  // namespace ascend_compat
