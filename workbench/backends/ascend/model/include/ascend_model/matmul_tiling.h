// The host's tiling of a matmul. It keeps the documented constraints, and may cut otherwise than
// the vendor's does.
#pragma once

#include <stddef.h>

// The vendor's header brings these along, and programs rely on it.
#include <iostream>
#include <map>

#include "ascend_model/builtins.h"
#include "kernel_tiling/kernel_tiling.h"
#include "platform/platform_ascendc.h"

namespace optiling {

// The same fields, behind accessors.
class TCubeTiling {
 public:
#define ASCEND_MODEL_FIELD(name)                     \
  int32_t get_##name() const { return fields.name; } \
  void set_##name(int32_t value) { fields.name = value; }
  ASCEND_MODEL_TILING_FIELDS(ASCEND_MODEL_FIELD)
#undef ASCEND_MODEL_FIELD
  size_t GetDataSize() const { return sizeof fields; }
  void SaveToBuffer(void* buffer, size_t capacity,
                    ascend_model::Site site = ascend_model::Site()) const;

  AscendC::tiling::TCubeTiling fields;
};

}  // namespace optiling

namespace matmul_tiling {

enum class TPosition {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  TSCM
};
enum class CubeFormat {
  ND,
  NZ,
  ZN,
  ZZ,
  NN,
  ND_ALIGN,
  SCALAR,
  VECTOR,
  ROW_MAJOR = ND,
  COLUMN_MAJOR = 8
};
enum class DataType {
  DT_FLOAT,
  DT_FLOAT16,
  DT_INT8,
  DT_INT32,
  DT_UINT8,
  DT_BF16 = 27,
  DT_INT4 = 29,
  DT_BFLOAT16 = 33
};
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class DequantType { SCALAR, TENSOR };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct MatmulConfigParams {
  MatmulConfigParams(int32_t type = 1, bool cachesUb = false,
                     ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                     MatrixTraverse traverse = MatrixTraverse::NOSET, bool vectorNd2Nz = false)
      : mmConfigType(type),
        enableL1CacheUB(cachesUb),
        scheduleType(schedule),
        traverse(traverse),
        enVecND2NZ(vectorNd2Nz) {}
  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace ascend_model {

// What the setters of a tiling object have said. Sizes of -1 are left to the model.
struct TilingRequest {
  struct Matrix {
    matmul_tiling::TPosition position = matmul_tiling::TPosition::GM;
    matmul_tiling::CubeFormat format = matmul_tiling::CubeFormat::ND;
    matmul_tiling::DataType type = matmul_tiling::DataType::DT_FLOAT;
    bool isTransposed = false;
  } a, b, c, bias;
  struct Sizes {
    int32_t m = -1, n = -1, k = -1;
  } shape, single, singleUnit, leastSingle, mostSingle, base, leastBase, mostBase;
  int32_t cores = 1, l1Bytes = -1, l0cBytes = -1, ubBytes = -1;
  bool splitsK = false;
  TCubeTiling given;  // The fields that pass through as they are.
};

// Returns 0, or -1 after a line on standard error that says why.
int64_t makeTiling(const Call& call, const TilingRequest& request, TCubeTiling& tiling);

}  // namespace ascend_model

namespace matmul_tiling {

class MatmulApiTiling {
  using Site = ascend_model::Site;

 public:
  MatmulApiTiling() = default;
  explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC&) {}

  int32_t SetAType(TPosition at, CubeFormat format, DataType type, bool isTrans = false) {
    return set(request_.a, {at, format, type, isTrans});
  }
  int32_t SetBType(TPosition at, CubeFormat format, DataType type, bool isTrans = false) {
    return set(request_.b, {at, format, type, isTrans});
  }
  int32_t SetCType(TPosition at, CubeFormat format, DataType type) {
    return set(request_.c, {at, format, type});
  }
  int32_t SetBiasType(TPosition at, CubeFormat format, DataType type) {
    return set(request_.bias, {at, format, type});
  }
  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(request_.shape, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
    given().M = m, given().N = n, given().Ka = ka, given().Kb = kb;
    return 0;
  }
  int32_t EnableBias(bool isBias = false) { return set(given().isBias, isBias); }
  int32_t SetBias(bool isBias = false) { return EnableBias(isBias); }
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(request_.base, {m, n, k});
  }
  int32_t SetSplitRange(int32_t mostM = -1, int32_t mostN = -1, int32_t mostK = -1,
                        int32_t leastM = -1, int32_t leastN = -1, int32_t leastK = -1) {
    request_.mostBase = {mostM, mostN, mostK};
    return set(request_.leastBase, {leastM, leastN, leastK});
  }
  int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1,
                         int32_t /*biasTable*/ = -1) {
    request_.l1Bytes = l1, request_.l0cBytes = l0c, request_.ubBytes = ub;
    return 0;
  }
  int32_t SetTraverse(MatrixTraverse order) {
    return set(given().iterateOrder, order == MatrixTraverse::FIRSTN);
  }
  void SetMatmulConfigParams(const MatmulConfigParams& params) {
    if (params.traverse != MatrixTraverse::NOSET) SetTraverse(params.traverse);
  }
  void SetMatmulConfigParams(int32_t type = 1, bool cachesUb = false,
                             ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                             MatrixTraverse traverse = MatrixTraverse::NOSET,
                             bool vectorNd2Nz = false) {
    SetMatmulConfigParams(MatmulConfigParams(type, cachesUb, schedule, traverse, vectorNd2Nz));
  }
  // These two change only how the vendor's tiling uses L1.
  int32_t SetDequantType(DequantType) { return 0; }
  int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

#define ASCEND_MODEL_LAYOUT(X, S, D)                                                    \
  int32_t Set##X##Layout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {       \
    given().X##LayoutInfoB = b, given().X##LayoutInfoN = n, given().X##LayoutInfoG = g; \
    given().X##LayoutInfo##S = s, given().X##LayoutInfo##D = d;                         \
    return 0;                                                                           \
  }
  ASCEND_MODEL_LAYOUT(A, S, D)
  ASCEND_MODEL_LAYOUT(B, S, D)
  ASCEND_MODEL_LAYOUT(C, S1, S2)
#undef ASCEND_MODEL_LAYOUT
  int32_t SetBatchNum(int32_t batches) { return set(given().BatchNum, batches); }
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k) {
    SetALayout(batchA, m, 1, 1, k);
    SetBLayout(batchB, n, 1, 1, k);
    return SetCLayout(batchA > batchB ? batchA : batchB, m, 1, 1, n);
  }

  int64_t GetTiling(TCubeTiling& tiling, Site site = Site()) {
    const int64_t status = ascend_model::makeTiling({"GetTiling", site}, request_, made_);
    tiling = made_;
    return status;
  }
  int64_t GetTiling(optiling::TCubeTiling& tiling, Site site = Site()) {
    return GetTiling(tiling.fields, site);
  }
  int32_t GetBaseM() const { return made_.baseM; }
  int32_t GetBaseN() const { return made_.baseN; }
  int32_t GetBaseK() const { return made_.baseK; }

 protected:
  template <typename T, typename Value = T>
  static int32_t set(T& field, Value value) {
    field = value;
    return 0;
  }
  TCubeTiling& given() { return request_.given; }

  ascend_model::TilingRequest request_;
  TCubeTiling made_;
};

class BatchMatmulTiling : public MatmulApiTiling {
 public:
  using MatmulApiTiling::MatmulApiTiling;
};

class MultiCoreMatmulTiling : public MatmulApiTiling {
 public:
  using MatmulApiTiling::MatmulApiTiling;

  int32_t SetDim(int32_t cores) { return cores > 0 ? set(request_.cores, cores) : -1; }
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(request_.single, {m, n, k});
  }
  int32_t SetSingleRange(int32_t mostM = -1, int32_t mostN = -1, int32_t mostK = -1,
                         int32_t leastM = -1, int32_t leastN = -1, int32_t leastK = -1) {
    request_.mostSingle = {mostM, mostN, mostK};
    return set(request_.leastSingle, {leastM, leastN, leastK});
  }
  int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) {
    return set(request_.singleUnit, {m, n, k});
  }
  void EnableMultiCoreSplitK(bool splits) { request_.splitsK = splits; }
  void SetSplitK(bool splits) { EnableMultiCoreSplitK(splits); }

  int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
    m = made_.singleCoreM, n = made_.singleCoreN, k = made_.singleCoreK;
    return made_.usedCoreNum ? 0 : -1;
  }
  int32_t GetCoreNum(int32_t& cores, int32_t& mParts, int32_t& nParts) const {
    if (!made_.usedCoreNum) return -1;
    cores = made_.usedCoreNum;
    mParts =
        ascend_model::ceilDiv(request_.shape.m > 0 ? request_.shape.m : made_.M, made_.singleCoreM);
    nParts =
        ascend_model::ceilDiv(request_.shape.n > 0 ? request_.shape.n : made_.N, made_.singleCoreN);
    return 0;
  }
};

}  // namespace matmul_tiling
