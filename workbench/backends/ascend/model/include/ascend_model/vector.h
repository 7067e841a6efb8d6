// What all vector calls share: their two forms, and the walk over their elements.
#pragma once

#include <initializer_list>

#include "ascend_model/tensor.h"

namespace AscendC {

struct UnaryRepeatParams {
  UnaryRepeatParams() = default;
  UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}
  uint16_t dstBlkStride = 1, srcBlkStride = 1;
  uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() = default;
  BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep,
                     uint8_t src0Rep, uint8_t src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}
  uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
  uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

enum class MaskMode { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {};

}  // namespace AscendC

namespace ascend_model {

// Which elements of each repeat take part: a count of leading ones, or a bit set.
struct Mask {
  Mask() : isBitSet(true), isFull(true), words{~0ul, ~0ul} {}
  Mask(uint64_t count) : count(count) {}
  template <typename Word, typename = std::enable_if_t<std::is_same_v<Word, uint64_t>>>
  Mask(const Word* words) : isBitSet(true), words{words[0], words[1]} {}
  bool isBitSet = false, isFull = false;
  uint64_t count = 0;
  uint64_t words[2] = {};
};

// A count of elements, or the long form's mask and repeats.
struct Extent {
  Extent(int64_t count, bool setsMask = true) : setsMask(setsMask), count(count) {}
  Extent(Mask mask, int64_t repeats, bool setsMask = true)
      : isLong(true), setsMask(setsMask), mask(mask), repeats(repeats) {}
  bool isLong = false;
  bool setsMask;  // If not, the call works under what SetVectorMask has set.
  int64_t count = 0;
  Mask mask = Mask(uint64_t{0});
  int64_t repeats = 0;
};

struct Operand {
  template <typename T>
  Operand(const AscendC::LocalTensor<T>& tensor, int blockStride = 1, int repeatStride = 8)
      : view(tensor.view), bits(kBits<T>), blockStride(blockStride), repeatStride(repeatStride) {}
  Local view;
  int bits;
  int blockStride, repeatStride;  // In blocks.
};

void setMask(const Call& call, Mask mask);
// In counter mode, the mask is the number of elements in all repeats together.
void setCounterMode(const Call& call, bool isOn);

enum MapFlags { kPlain = 0, kReadsDst = 1, kBitwise = 2, kKeepApart = 4 };

// Computes `count` elements that lie in a row in every operand. `first` is the index of the first.
using Loop = void (*)(const void* context, void* dst, const void* const* sources, int64_t first,
                      int64_t count);

void map(const Call& call, const Operand& dst, std::initializer_list<Operand> sources,
         const Extent& extent, int flags, Loop loop, const void* context);

// dst[i] = function(index, dst[i], sources[i]...)
template <typename Dst, typename Src, typename Function, typename... Operands>
void mapElements(const Call& call, const Extent& extent, int flags, const Function& function,
                 const Operand& dst, const Operands&... sources) {
  const Loop loop = [](const void* context, void* to, const void* const* from, int64_t first,
                       int64_t count) {
    const Function apply = *static_cast<const Function*>(context);
    auto* out = static_cast<Dst*>(to);
    [[maybe_unused]] auto* a = static_cast<const Src*>(from[0]);
    [[maybe_unused]] auto* b = static_cast<const Src*>(from[1]);
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (sizeof...(Operands) == 0) out[i] = apply(first + i);
      if constexpr (sizeof...(Operands) == 1) out[i] = apply(out[i], a[i]);
      if constexpr (sizeof...(Operands) == 2) out[i] = apply(out[i], a[i], b[i]);
    }
  };
  map(call, dst, {sources...}, extent, flags, loop, &function);
}

}  // namespace ascend_model

// Clang's note on the instantiation puts this error on the user's line.
#define ASCEND_MODEL_TAKES(Name, T, ...)                \
  static_assert(ascend_model::kIsOneOf<T, __VA_ARGS__>, \
                #Name " takes only these types on dav-2201: " #__VA_ARGS__)

#define ASCEND_MODEL_SITE ascend_model::Site site = ascend_model::Site()

namespace AscendC {

template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(int32_t count, ASCEND_MODEL_SITE) {
  ascend_model::setMask({"SetVectorMask", site}, count);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, ASCEND_MODEL_SITE) {
  const uint64_t words[] = {low, high};
  ascend_model::setMask({"SetVectorMask", site}, mode == MaskMode::COUNTER
                                                     ? ascend_model::Mask(low)
                                                     : ascend_model::Mask(words));
}

inline void ResetMask(ASCEND_MODEL_SITE) { ascend_model::setMask({"ResetMask", site}, {}); }
inline void SetMaskCount(ASCEND_MODEL_SITE) {
  ascend_model::setCounterMode({"SetMaskCount", site}, true);
}
inline void SetMaskNorm(ASCEND_MODEL_SITE) {
  ascend_model::setCounterMode({"SetMaskNorm", site}, false);
}

}  // namespace AscendC
