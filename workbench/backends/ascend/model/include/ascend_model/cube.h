// The instructions of the cube unit: into L1, on to L0A and L0B, the product, and out of L0C.
#pragma once

#include "ascend_model/cast.h"
#include "ascend_model/copy.h"

enum QuantMode_t {
  NoQuant,
  F322F16,
  F322BF16,
  DEQF16,
  VDEQF16,
  QF322B8_PRE,
  VQF322B8_PRE,
  REQ8,
  VREQ8
};

namespace AscendC {

struct Nd2NzParams {
  Nd2NzParams() = default;
  Nd2NzParams(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrixStep,
              uint16_t srcRowStep, uint16_t dstStripStep, uint16_t dstRowStep,
              uint16_t dstMatrixStep)
      : ndNum(matrices),
        nValue(rows),
        dValue(columns),
        srcNdMatrixStride(srcMatrixStep),
        srcDValue(srcRowStep),
        dstNzC0Stride(dstStripStep),
        dstNzNStride(dstRowStep),
        dstNzMatrixStride(dstMatrixStep) {}
  uint16_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
  uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};

struct LoadData2DParams {
  LoadData2DParams() = default;
  LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t srcStep, uint8_t sid, uint16_t gap,
                   bool transposes, uint8_t countsDown)
      : startIndex(start),
        srcStride(srcStep),
        dstGap(gap),
        repeatTimes(repeats),
        sid(sid),
        addrMode(countsDown),
        ifTranspose(transposes) {}
  uint16_t startIndex = 0, srcStride = 0, dstGap = 0;
  uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
  bool ifTranspose = false;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2dTransposeParams {
  LoadData2dTransposeParams() = default;
  LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t srcStep, uint16_t gap,
                            uint16_t fractalGap, uint8_t countsDown = 0)
      : startIndex(start),
        srcStride(srcStep),
        dstGap(gap),
        dstFracGap(fractalGap),
        repeatTimes(repeats),
        addrMode(countsDown) {}
  uint16_t startIndex = 0, srcStride = 0, dstGap = 0, dstFracGap = 0;
  uint8_t repeatTimes = 0, addrMode = 0;
};

struct MmadParams {
  MmadParams() = default;
  MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool startsFromBias,
             bool startsFromZero)
      : m(m),
        n(n),
        k(k),
        unitFlag(unitFlag),
        cmatrixSource(startsFromBias),
        cmatrixInitVal(startsFromZero) {}
  // The last four are for older chips, and have no effect.
  MmadParams(uint16_t m, uint16_t n, uint16_t k, bool accumulates, int32_t, bool, bool, bool)
      : m(m), n(n), k(k), isBias(accumulates) {}
  uint16_t m = 0, n = 0, k = 0;
  uint8_t unitFlag = 0;
  bool isBias = false, kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true;
};

struct FixpipeParamsV220 {
  FixpipeParamsV220() = default;
  FixpipeParamsV220(uint16_t n, uint16_t m, uint16_t srcStep, uint32_t dstStep, bool relu,
                    QuantMode_t quant = NoQuant, int64_t scale = 0, uint16_t matrices = 1,
                    uint16_t srcMatrixStep = 0, uint16_t dstMatrixStep = 0, uint8_t unitFlag = 0,
                    bool splitsChannels = false)
      : nSize(n),
        mSize(m),
        srcStride(srcStep),
        dstStride(dstStep),
        quantPre(quant),
        deqScalar(scale),
        ndNum(matrices),
        srcNdStride(srcMatrixStep),
        dstNdStride(dstMatrixStep),
        unitFlag(unitFlag),
        reluEn(relu),
        isChannelSplit(splitsChannels) {}
  uint16_t nSize = 0, mSize = 0, srcStride = 0;
  uint32_t dstStride = 0;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
  uint8_t unitFlag = 0;
  bool reluEn = false, isChannelSplit = false;
};

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR };
struct FixpipeConfig {
  CO2Layout format;
  bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

// The type in which the cube unit sums products of T.
template <typename T>
struct GetMmDstType {
  using Type = std::conditional_t<ascend_model::kBits<T> <= 8, int32_t, float>;
};

}  // namespace AscendC

namespace ascend_model {

void copyAsFractals(const Call& call, const Local& dst, const Global& src,
                    const AscendC::Nd2NzParams& params, int elementBytes);
// With `widens`, the source is half, and the table gets float.
void copyBias(const Call& call, const Local& dst, const Local& src, const Pieces& pieces,
              bool widens);
void loadFractals(const Call& call, const Local& dst, const Local& src,
                  const AscendC::LoadData2DParams& params, int bits);
void loadFractals(const Call& call, const Local& dst, const Global& src,
                  const AscendC::LoadData2DParams& params);
void loadTransposed(const Call& call, const Local& dst, const Local& src,
                    const AscendC::LoadData2dTransposeParams& params, int elementBytes);
void multiply(const Call& call, Type type, const Local& c, const Local& a, const Local& b,
              const Local* bias, const AscendC::MmadParams& params);
// `scales` holds one for each column, in the modes that take a vector.
void copyProductOut(const Call& call, Type to, Type from, const Global& dst, const Local& src,
                    const Local* scales, const AscendC::FixpipeParamsV220& params, bool asRows);

template <typename C, typename A, typename B>
constexpr Type multipliedType() {
  ASCEND_MODEL_TAKES(The cube unit, A, half, bfloat16_t, float, int8_t, AscendC::int4b_t);
  static_assert(std::is_same_v<A, B>, "both matrices of a product have one type on dav-2201");
  static_assert(std::is_same_v<C, typename AscendC::GetMmDstType<A>::Type>,
                "a product in L0C, and its bias, is float, or int32_t for integers");
  return typeOf<A>();
}

template <typename To, typename From>
void checkedFixpipe(Site site, const Global& dst, const Local& src, const Local* scales,
                    const AscendC::FixpipeParamsV220& params, AscendC::CO2Layout layout) {
  ASCEND_MODEL_TAKES(The source of Fixpipe, From, float, int32_t);
  ASCEND_MODEL_TAKES(The result of Fixpipe, To, float, int32_t, half, bfloat16_t, int8_t, uint8_t);
  copyProductOut({"Fixpipe", site}, typeOf<To>(), typeOf<From>(), dst, src, scales, params,
                 layout == AscendC::CO2Layout::ROW_MAJOR);
}

}  // namespace ascend_model

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params,
              ASCEND_MODEL_SITE) {
  using Copied = std::conditional_t<std::is_same_v<T, int4b_t>, int8_t, T>;  // They go in pairs.
  copyAsFractals({"DataCopy", site}, dst.view, src.view, params,
                 ascend_model::copiedBytes<Copied>());
}

inline void DataCopy(const LocalTensor<float>& dst, const LocalTensor<half>& src,
                     const DataCopyParams& params, ASCEND_MODEL_SITE) {
  const ascend_model::Call call{"DataCopy", site};
  copyBias(call, dst.view, src.view, stridedBlocks(call, params, sizeof(half)), true);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params,
              ASCEND_MODEL_SITE) {
  loadFractals({"LoadData", site}, dst.view, src.view, params, ascend_model::kBits<T>);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params,
              ASCEND_MODEL_SITE) {
  loadFractals({"LoadData", site}, dst.view, src.view, params);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params, ASCEND_MODEL_SITE) {
  static_assert(ascend_model::kBits<T> >= 8,
                "the CPU model has no LoadDataWithTranspose of int4b_t");
  loadTransposed({"LoadDataWithTranspose", site}, dst.view, src.view, params, sizeof(T));
}

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b,
          const MmadParams& params, ASCEND_MODEL_SITE) {
  multiply({"Mmad", site}, ascend_model::multipliedType<T, U, S>(), c.view, a.view, b.view, nullptr,
           params);
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b,
          const LocalTensor<V>& bias, const MmadParams& params, ASCEND_MODEL_SITE) {
  static_assert(std::is_same_v<T, V>, "the bias of Mmad has the type of its result");
  multiply({"Mmad", site}, ascend_model::multipliedType<T, U, S>(), c.view, a.view, b.view,
           &bias.view, params);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params,
             ASCEND_MODEL_SITE) {
  ascend_model::checkedFixpipe<T, U>(site, dst.view, src.view, nullptr, params, config.format);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR,
          typename S = uint64_t>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& scales,
             const FixpipeParamsV220& params, ASCEND_MODEL_SITE) {
  ASCEND_MODEL_TAKES(The scales of Fixpipe, S, uint64_t);
  ascend_model::checkedFixpipe<T, U>(site, dst.view, src.view, &scales.view, params, config.format);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const LocalTensor<T>&, const LocalTensor<U>&, const FixpipeParamsV220&) {
  static_assert(sizeof(T) == 0, "the CPU model has no Fixpipe into L1");
}

// The order in which Mmad fills L0C changes only its speed.
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

}  // namespace AscendC
