// Sums, maxima and minima over a tensor.
#pragma once

#include "ascend_model/vector.h"

namespace ascend_model {

enum class Reduction { kSum, kMax, kMin };

void reduce(const Call& call, Reduction kind, const Local& dst, const Operand& src,
            const Local& tmp, const Extent& extent, bool withIndex);
float lastSum(const Call& call);

}  // namespace ascend_model

namespace AscendC {

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& tmp,
               int32_t count, ASCEND_MODEL_SITE) {
  ASCEND_MODEL_TAKES(ReduceSum, T, half, float);
  reduce({"ReduceSum", site}, ascend_model::Reduction::kSum, dst.view, src, tmp.view,
         ascend_model::Extent(int64_t{count}, isSetMask), false);
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& tmp,
               ascend_model::Mask mask, int32_t repeats, int32_t repeatStride, ASCEND_MODEL_SITE) {
  ASCEND_MODEL_TAKES(ReduceSum, T, half, float);
  reduce({"ReduceSum", site}, ascend_model::Reduction::kSum, dst.view, {src, 1, repeatStride},
         tmp.view, {mask, repeats}, false);
}

template <typename T>
T GetReduceRepeatSumSpr(ASCEND_MODEL_SITE) {
  ASCEND_MODEL_TAKES(GetReduceRepeatSumSpr, T, half, float);
  return ascend_model::lastSum({"GetReduceRepeatSumSpr", site});
}

#define ASCEND_MODEL_EXTREME(Name, kind)                                                     \
  template <typename T>                                                                      \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& tmp, \
            int32_t count, bool withIndex = false, ASCEND_MODEL_SITE) {                      \
    ASCEND_MODEL_TAKES(Name, T, half, float);                                                \
    reduce({#Name, site}, kind, dst.view, src, tmp.view, count, withIndex);                  \
  }                                                                                          \
  template <typename T>                                                                      \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& tmp, \
            ascend_model::Mask mask, int32_t repeats, int32_t repeatStride,                  \
            bool withIndex = false, ASCEND_MODEL_SITE) {                                     \
    ASCEND_MODEL_TAKES(Name, T, half, float);                                                \
    reduce({#Name, site}, kind, dst.view, {src, 1, repeatStride}, tmp.view, {mask, repeats}, \
           withIndex);                                                                       \
  }

ASCEND_MODEL_EXTREME(ReduceMax, ascend_model::Reduction::kMax)
ASCEND_MODEL_EXTREME(ReduceMin, ascend_model::Reduction::kMin)

}  // namespace AscendC
