// Copies between global memory and a core's own memories.
#pragma once

#include "ascend_model/tensor.h"

namespace AscendC {

struct DataCopyParams {
  DataCopyParams() = default;
  DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcStride = 0;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride = 0;
    uint16_t dstGap;
  };
};

struct DataCopyExtParams {
  DataCopyExtParams() = default;
  DataCopyExtParams(uint16_t count, uint32_t length, uint32_t srcGap, uint32_t dstGap, uint32_t rsv)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap), rsv(rsv) {}
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() = default;
  DataCopyPadExtParams(bool isPad, uint8_t left, uint8_t right, T value)
      : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value) {}
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue = 0;
};

// Its padding value holds the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace ascend_model {

// `count` pieces of `bytes` each. Steps go from the start of one piece to the start of the next.
struct Pieces {
  int64_t count, bytes, srcStep, dstStep;
  int elementBytes;
};

struct Padding {
  bool hasValue = false;
  int left = 0, right = 0;  // In elements.
  uint64_t value = 0;
};

using Combine = void (*)(void* total, const void* value);

Pieces wholeBlocks(const Call& call, int64_t count, int elementBytes);
Pieces stridedBlocks(const Call& call, const AscendC::DataCopyParams& params, int elementBytes);
void copy(const Call& call, const Local& dst, const Global& src, const Pieces& pieces,
          const Padding& padding = {});
void copy(const Call& call, const Global& dst, const Local& src, const Pieces& pieces);
void copy(const Call& call, const Local& dst, const Local& src, const Pieces& pieces);
void copyPadded(const Call& call, const Local& dst, const Global& src,
                const AscendC::DataCopyExtParams& params, int elementBytes, const Padding& padding);
void copyPadded(const Call& call, const Global& dst, const Local& src,
                const AscendC::DataCopyExtParams& params, int elementBytes);
void fillGlobal(const Call& call, const Global& dst, int64_t count, const void* value,
                int elementBytes);
void setPadValue(const Call& call, uint64_t bits);
void setAtomic(const Call& call, Combine combine, int elementBytes);

template <typename T>
uint64_t bitsOf(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
constexpr int copiedBytes() {
  static_assert(std::is_arithmetic_v<T> || kIsOneOf<T, half, bfloat16_t>,
                "copies take number types only on dav-2201");
  static_assert(sizeof(T) <= 8, "copies take elements of up to 8 bytes on dav-2201");
  return sizeof(T);
}

inline AscendC::DataCopyExtParams extended(const AscendC::DataCopyParams& params) {
  return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0};
}

}  // namespace ascend_model

namespace AscendC {

#define ASCEND_MODEL_DATA_COPY(Dst, Src)                                                         \
  template <typename T>                                                                          \
  void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count,                            \
                ascend_model::Site site = ascend_model::Site()) {                                \
    const ascend_model::Call call{"DataCopy", site};                                             \
    copy(call, dst.view, src.view, wholeBlocks(call, count, ascend_model::copiedBytes<T>()));    \
  }                                                                                              \
  template <typename T>                                                                          \
  void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params,              \
                ascend_model::Site site = ascend_model::Site()) {                                \
    const ascend_model::Call call{"DataCopy", site};                                             \
    copy(call, dst.view, src.view, stridedBlocks(call, params, ascend_model::copiedBytes<T>())); \
  }

ASCEND_MODEL_DATA_COPY(LocalTensor, GlobalTensor)
ASCEND_MODEL_DATA_COPY(GlobalTensor, LocalTensor)
ASCEND_MODEL_DATA_COPY(LocalTensor, LocalTensor)
#undef ASCEND_MODEL_DATA_COPY

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 ascend_model::Site site = ascend_model::Site()) {
  copyPadded(
      {"DataCopyPad", site}, dst.view, src.view, params, ascend_model::copiedBytes<T>(),
      {pad.isPad, pad.leftPadding, pad.rightPadding, ascend_model::bitsOf(pad.paddingValue)});
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad,
                 ascend_model::Site site = ascend_model::Site()) {
  copyPadded({"DataCopyPad", site}, dst.view, src.view, ascend_model::extended(params),
             ascend_model::copiedBytes<T>(),
             {pad.isPad, pad.leftPadding, pad.rightPadding, pad.paddingValue});
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, ascend_model::Site site = ascend_model::Site()) {
  copyPadded({"DataCopyPad", site}, dst.view, src.view, params, ascend_model::copiedBytes<T>());
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, ascend_model::Site site = ascend_model::Site()) {
  DataCopyPad(dst, src, ascend_model::extended(params), site);
}

template <typename T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, T value,
          ascend_model::Site site = ascend_model::Site()) {
  fillGlobal({"Fill", site}, dst.view, count, &value, sizeof value);
}

template <typename T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, T value,
                      ascend_model::Site site = ascend_model::Site()) {
  fillGlobal({"InitGlobalMemory", site}, dst.view, count, &value, sizeof value);
}

template <typename T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, T value = 0,
                ascend_model::Site site = ascend_model::Site()) {
  fillGlobal({"InitOutput", site}, dst.view, count, &value, sizeof value);
}

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T value, ascend_model::Site site = ascend_model::Site()) {
  ascend_model::setPadValue({"SetPadValue", site}, ascend_model::bitsOf(value));
}

// Until SetAtomicNone, copies to global memory combine with what is there.
#define ASCEND_MODEL_ATOMIC(Name, result)                                                       \
  template <typename T>                                                                         \
  void Name(ascend_model::Site site = ascend_model::Site()) {                                   \
    static_assert(ascend_model::kIsOneOf<T, half, bfloat16_t, float, int8_t, int16_t, int32_t>, \
                  #Name " takes half, bfloat16_t, float, int8_t, int16_t or int32_t");          \
    const ascend_model::Combine combine = [](void* total, const void* value) {                  \
      const T a = *static_cast<T*>(total), b = *static_cast<const T*>(value);                   \
      *static_cast<T*>(total) = result;                                                         \
    };                                                                                          \
    ascend_model::setAtomic({#Name, site}, combine, sizeof(T));                                 \
  }

ASCEND_MODEL_ATOMIC(SetAtomicAdd, a + b)
ASCEND_MODEL_ATOMIC(SetAtomicMax, a < b ? b : a)
ASCEND_MODEL_ATOMIC(SetAtomicMin, b < a ? b : a)
#undef ASCEND_MODEL_ATOMIC

inline void SetAtomicNone(ascend_model::Site site = ascend_model::Site()) {
  ascend_model::setAtomic({"SetAtomicNone", site}, nullptr, 0);
}
inline void DisableDmaAtomic(ascend_model::Site site = ascend_model::Site()) {
  SetAtomicNone(site);
}

}  // namespace AscendC
