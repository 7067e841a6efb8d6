// The compile-time settings of a Matmul object. Most choose among the vendor's schedules, which all
// give the same product, so the model reads only a few.
#pragma once

#include "ascend_model/cube.h"
#include "kernel_tiling/kernel_tiling.h"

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
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1,
  ITERATE_MODE_ALL = 2,
  ITERATE_MODE_BATCH = 4,
  ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 255
};

struct MatmulConfig {
  // These have an effect on the model.
  uint32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, basicM = 0, basicN = 0, basicK = 0;
  bool doMultiDataLoad = false, intrinsicsCheck = false, enableSetBias = true, isBiasBatch = true;
  bool isPartialOutput = false, isEnableChannelSplit = false;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;

  bool doNorm = false, doBasicBlock = false, doSpecialMDL = false, doIBShareNorm = false;
  bool isNBatch = false, enVecND2NZ = false, enUnitFlag = true, enableMixDualMaster = false;
  bool enableInit = true, enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true;
  bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
  bool enableReuse = true, enableUBReuse = true, enableL1CacheUB = false, enableDoubleCache = false;
  bool isA2B2Shared = false, isCO1Shared = false, enableKdimReorderLoad = false;
  uint32_t doMTE2Preload = 0, stepM = 0, stepN = 0;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  BatchMode batchMode = BatchMode::BATCH_LESS_THAN_L1;
};

struct MatmulShapeParams {
  constexpr void applyTo(MatmulConfig& config) const {
    config.singleCoreM = singleCoreM, config.singleCoreN = singleCoreN,
    config.singleCoreK = singleCoreK;
    config.basicM = basicM, config.basicN = basicN, config.basicK = basicK;
  }
  uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulBatchParams {
  constexpr void applyTo(MatmulConfig& config) const {
    config.isNBatch = isNBatch, config.batchMode = batchMode, config.isBiasBatch = isBiasBatch;
  }
  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;
};

struct MatmulFuncParams {
  constexpr void applyTo(MatmulConfig& config) const {
    config.intrinsicsCheck = intrinsicsCheck;
    config.iterateOrder = iterateOrder, config.scheduleType = scheduleType;
    config.isPartialOutput = isPartialOutput, config.isEnableChannelSplit = isEnableChannelSplit;
  }
  bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
  uint32_t doMTE2Preload;
  IterateOrder iterateOrder;
  ScheduleType scheduleType;
  bool enableReuse = true, enableUBReuse = false, isPartialOutput = false, isA2B2Shared = false;
  bool isEnableChannelSplit = false, enableKdimReorderLoad = false;
};

struct MatmulBiasParams {
  constexpr void applyTo(MatmulConfig& config) const { config.enableSetBias = enableSetBias; }
  bool enableSetBias = true;
};

constexpr MatmulConfig GetNormalConfig(
    bool intrinsicsLimit = false, bool batchLoop = false, bool /*isVecND2NZ*/ = false,
    BatchMode batchMode = BatchMode::BATCH_LESS_THAN_L1, bool /*isMsgReuse*/ = true,
    IterateOrder order = IterateOrder::UNDEF, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
    bool /*enUnitFlag*/ = true, bool /*enableMixDualMaster*/ = false) {
  MatmulConfig config;
  config.doNorm = true, config.intrinsicsCheck = intrinsicsLimit;
  config.isNBatch = batchLoop, config.batchMode = batchMode;
  config.iterateOrder = order, config.scheduleType = schedule;
  return config;
}

// The further flags of these four tune the schedule.
template <typename... Flags>
constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, Flags...) {
  MatmulConfig config;
  config.doMultiDataLoad = true, config.intrinsicsCheck = intrinsicsLimit;
  return config;
}

template <typename... Flags>
constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, Flags...) {
  MatmulConfig config;
  config.doSpecialMDL = true, config.intrinsicsCheck = intrinsicsLimit;
  return config;
}

template <typename... Flags>
constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, Flags...) {
  MatmulConfig config;
  config.doIBShareNorm = true, config.intrinsicsCheck = intrinsicsLimit;
  return config;
}

template <typename... Flags>
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k,
                                      bool intrinsicsLimit = false, Flags...) {
  MatmulConfig config;
  config.doBasicBlock = true, config.intrinsicsCheck = intrinsicsLimit;
  config.basicM = m, config.basicN = n, config.basicK = k;
  return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <MatmulConfigMode mode, typename... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params) {
  constexpr MatmulConfig starts[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
  MatmulConfig config = starts[int(mode)];
  (params.applyTo(config), ...);
  return config;
}

// A tiling that is known when the kernel is compiled. Fields of -1 are taken from the launch's.
struct MatmulApiStaticTiling {
#define ASCEND_MODEL_FIELD(name) int32_t name = -1;
  ASCEND_MODEL_TILING_FIELDS(ASCEND_MODEL_FIELD)
#undef ASCEND_MODEL_FIELD
  MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

template <TPosition POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false,
          TPosition SRCPOS = TPosition::GM>
struct MatmulType {
  using T = TYPE;
  static constexpr TPosition pos = POSITION, srcPos = SRCPOS;
  static constexpr CubeFormat format = FORMAT;
  static constexpr LayoutMode layout = LAYOUT;
  static constexpr bool isTrans = ISTRANS, ibShare = IBSHARE;
};

template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config,
                                                   int32_t /*l1Size*/ = -1) {
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  if (!config.basicM || !config.basicN || !config.basicK) return tiling;
  tiling.baseM = config.basicM, tiling.baseN = config.basicN, tiling.baseK = config.basicK;
  if (!config.singleCoreM || !config.singleCoreN || !config.singleCoreK) return tiling;
  tiling.singleCoreM = config.singleCoreM, tiling.singleCoreN = config.singleCoreN,
  tiling.singleCoreK = config.singleCoreK;
  tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = 1;
  tiling.depthA1 = tiling.depthB1 = 2;
  tiling.dbL0A = tiling.dbL0B = tiling.dbL0C = 1;
  tiling.isBias = config.enableSetBias;
  return tiling;
}

}  // namespace AscendC
