// The sizes of the modelled chip. The build takes the two macros from the target's description.
#pragma once

#include <stdint.h>

namespace ascend_model {

constexpr int64_t kUbBytes = ASCEND_MODEL_UB_BYTES;
constexpr int kVectorCores = ASCEND_MODEL_CORES;
constexpr int64_t kSelectScratchBytes = 8 * 1024;
constexpr int64_t kBlockBytes = 32;
constexpr int64_t kRepeatBytes = 256;

constexpr int64_t roundUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace ascend_model
