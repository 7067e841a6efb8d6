// Comparisons, which give one bit for each element, and selection by such bits.
#pragma once

#include "ascend_model/cast.h"

namespace AscendC {

enum class CMPMODE { LT, GT, EQ, LE, GE, NE };
enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace ascend_model {

// The second operand of Compare and Select.
struct TensorOrScalar {
  const Operand* tensor;
  const void* scalar;
};

// With no `bits`, the result goes to the core's mask register.
void compare(const Call& call, Type type, AscendC::CMPMODE mode, const Local* bits,
             const Operand& a, TensorOrScalar b, const Extent& extent);
void getCompareMask(const Call& call, const Local& dst);
void select(const Call& call, AscendC::SELMODE mode, const Operand& dst, const Local& bits,
            const Operand& a, TensorOrScalar b, const Extent& extent);

inline TensorOrScalar second(const Operand& tensor) { return {&tensor, nullptr}; }

template <typename T, typename Bits>
void checkedCompare(const Call& call, AscendC::CMPMODE mode, const Local* bits, const Operand& a,
                    TensorOrScalar b, const Extent& extent) {
  ASCEND_MODEL_TAKES(Compare, T, half, float, int32_t);
  ASCEND_MODEL_TAKES(The result of Compare, Bits, uint8_t, int8_t);
  compare(call, typeOf<T>(), mode, bits, a, b, extent);
}

template <typename T, typename Bits>
void checkedSelect(Site site, AscendC::SELMODE mode, const Operand& dst, const Local& bits,
                   const Operand& a, TensorOrScalar b, const Extent& extent) {
  ASCEND_MODEL_TAKES(Select, T, half, float);
  ASCEND_MODEL_TAKES(The mask of Select, Bits, uint8_t, uint16_t, uint32_t, uint64_t);
  select({"Select", site}, mode, dst, bits, a, b, extent);
}

}  // namespace ascend_model

namespace AscendC {

template <typename T, typename Bits>
void Compare(const LocalTensor<Bits>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE mode, uint32_t count, ASCEND_MODEL_SITE) {
  ascend_model::checkedCompare<T, Bits>({"Compare", site}, mode, &bits.view, a,
                                        ascend_model::second(b), count);
}

template <typename T, typename Bits, bool isSetMask = true>
void Compare(const LocalTensor<Bits>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE mode, ascend_model::Mask mask, int64_t repeats,
             const BinaryRepeatParams& params, ASCEND_MODEL_SITE) {
  ascend_model::checkedCompare<T, Bits>(
      {"Compare", site}, mode, &bits.view, {a, params.src0BlkStride, params.src0RepStride},
      ascend_model::second({b, params.src1BlkStride, params.src1RepStride}),
      {mask, repeats, isSetMask});
}

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
             ascend_model::Mask mask, const BinaryRepeatParams& params, ASCEND_MODEL_SITE) {
  ascend_model::checkedCompare<T, uint8_t>(
      {"Compare", site}, mode, nullptr, {a, params.src0BlkStride},
      ascend_model::second({b, params.src1BlkStride}), {mask, 1, isSetMask});
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, ASCEND_MODEL_SITE) {
  ascend_model::getCompareMask({"GetCmpMask", site}, dst.view);
}

#define ASCEND_MODEL_COMPARE_SCALAR(Name)                                                    \
  template <typename T, typename Bits>                                                       \
  void Name(const LocalTensor<Bits>& bits, const LocalTensor<T>& a, T b, CMPMODE mode,       \
            uint32_t count, ASCEND_MODEL_SITE) {                                             \
    ascend_model::checkedCompare<T, Bits>({#Name, site}, mode, &bits.view, a, {nullptr, &b}, \
                                          count);                                            \
  }                                                                                          \
  template <typename T, typename Bits, bool isSetMask = true>                                \
  void Name(const LocalTensor<Bits>& bits, const LocalTensor<T>& a, T b, CMPMODE mode,       \
            ascend_model::Mask mask, int64_t repeats, const UnaryRepeatParams& params,       \
            ASCEND_MODEL_SITE) {                                                             \
    ascend_model::checkedCompare<T, Bits>({#Name, site}, mode, &bits.view,                   \
                                          {a, params.srcBlkStride, params.srcRepStride},     \
                                          {nullptr, &b}, {mask, repeats, isSetMask});        \
  }

ASCEND_MODEL_COMPARE_SCALAR(Compares)
ASCEND_MODEL_COMPARE_SCALAR(CompareScalar)

template <typename T, typename Bits>
void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a,
            const LocalTensor<T>& b, SELMODE mode, uint32_t count, ASCEND_MODEL_SITE) {
  ascend_model::checkedSelect<T, Bits>(site, mode, dst, bits.view, a, ascend_model::second(b),
                                       count);
}

template <typename T, typename Bits>
void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a, T b,
            SELMODE mode, uint32_t count, ASCEND_MODEL_SITE) {
  ascend_model::checkedSelect<T, Bits>(site, mode, dst, bits.view, a, {nullptr, &b}, count);
}

template <typename T, typename Bits, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a,
            const LocalTensor<T>& b, SELMODE mode, ascend_model::Mask mask, int64_t repeats,
            const BinaryRepeatParams& params, ASCEND_MODEL_SITE) {
  ascend_model::checkedSelect<T, Bits>(
      site, mode, {dst, params.dstBlkStride, params.dstRepStride}, bits.view,
      {a, params.src0BlkStride, params.src0RepStride},
      ascend_model::second({b, params.src1BlkStride, params.src1RepStride}),
      {mask, repeats, isSetMask});
}

template <typename T, typename Bits, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a, T b,
            SELMODE mode, ascend_model::Mask mask, int64_t repeats,
            const BinaryRepeatParams& params, ASCEND_MODEL_SITE) {
  ascend_model::checkedSelect<T, Bits>(site, mode, {dst, params.dstBlkStride, params.dstRepStride},
                                       bits.view, {a, params.src0BlkStride, params.src0RepStride},
                                       {nullptr, &b}, {mask, repeats, isSetMask});
}

}  // namespace AscendC
