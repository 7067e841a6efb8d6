// Compare and Select.
#include "ascend_model/select.h"

#include "numbers.h"
#include "runs.h"

namespace ascend_model {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

bool holds(CMPMODE mode, double a, double b) {
  switch (mode) {
    case CMPMODE::LT:
      return a < b;
    case CMPMODE::GT:
      return a > b;
    case CMPMODE::EQ:
      return a == b;
    case CMPMODE::LE:
      return a <= b;
    case CMPMODE::GE:
      return a >= b;
    default:
      return a != b;
  }
}

bool getBit(const uint8_t* bytes, int64_t index) { return bytes[index / 8] >> index % 8 & 1; }

void setBit(uint8_t* bytes, int64_t index, bool value) {
  bytes[index / 8] = (bytes[index / 8] & ~(1 << index % 8)) | value << index % 8;
}

std::vector<Operand> tensorsOf(const Operand& a, TensorOrScalar b) {
  return b.tensor ? std::vector{a, *b.tensor} : std::vector{a};
}

void checkCompare(const Call& call, Type type, CMPMODE mode, const Extent& extent,
                  int64_t perRepeat) {
  if (type == Type::kI32 && mode != CMPMODE::EQ) {
    fail(call, "unsupported-type", "takes int32_t with CMPMODE::EQ only");
  }
  if (extent.count % perRepeat) {
    fail(call, "dropped-tail",
         "works on whole 256-byte repeats, so it skips the last %ld of these "
         "%ld elements; round the count up",
         extent.count % perRepeat, extent.count);
  }
}

void checkSelect(const Core& core, const Call& call, SELMODE mode, bool hasTensor) {
  if (hasTensor == (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE)) {
    fail(call, "bad-parameter", "takes a scalar in VSEL_TENSOR_SCALAR_MODE, and in no other mode");
  }
  if (mode != SELMODE::VSEL_CMPMASK_SPR && core.usedBytes > kUbBytes - kSelectScratchBytes) {
    fail(call, "ub-overflow",
         "needs the top 8 KiB of the Unified Buffer in this mode, and the "
         "buffers reach byte %ld of %ld",
         core.usedBytes, kUbBytes);
  }
}

}  // namespace

void compare(const Call& call, Type type, CMPMODE mode, const Local* bits, const Operand& a,
             TensorOrScalar b, const Extent& extent) {
  Core& core = currentCore(call);
  UnifiedBuffer& ub = core.ub;
  const std::vector<Operand> tensors = tensorsOf(a, b);
  const Runs runs(call, extent, tensors);
  checkCompare(call, type, mode, extent, runs.perRepeat());
  const Step step = core.ordering.issue(call, PIPE_V);
  for (const Operand& tensor : tensors) runs.requireSomeSet(core, step, tensor);
  uint8_t *result = core.compareMask, *unset = core.compareMaskUnset;
  if (bits) {
    requireAligned(call, *bits);
  } else {
    memset(result, 0, sizeof core.compareMask);
    memset(unset, 0, sizeof core.compareMask);
    core.hasCompareMask = true;
  }
  const int size = a.bits / 8;
  for (const Run& run : runs) {
    const int64_t left = runs.read(core, step, a, run);
    const int64_t right = b.tensor ? runs.read(core, step, *b.tensor, run) : left;
    if (bits) {
      core.write(step, *bits, run.first / 8, (run.first % 8 + run.count + 7) / 8);
      result = ub.data(bits->address);
      unset = ub.unsetBits(bits->address);
    }
    const bool allSet = ub.isSet(left, run.count * size) && ub.isSet(right, run.count * size);
    for (int64_t i = 0; i < run.count; ++i) {
      const Exact other =
          b.tensor ? loadElement(type, ub.data(right), i) : loadElement(type, b.scalar, 0);
      const int64_t cause = (allSet || ub.isSet(left + i * size, size) ? right : left) + i * size;
      const bool isUnset = !allSet && !ub.isSet(cause, size);
      if (isUnset && bits) {
        ub.setOrigin(bits->address + (run.first + i) / 8, 1, ub.derivedOrigin(call, cause));
      }
      setBit(result, run.first + i, holds(mode, loadElement(type, ub.data(left), i), other));
      setBit(unset, run.first + i, isUnset);
    }
  }
}

void getCompareMask(const Call& call, const Local& dst) {
  Core& core = currentCore(call);
  if (!core.hasCompareMask) fail(call, "unset-data", "comes before any Compare into the register");
  requireAligned(call, dst);
  const int64_t bytes = sizeof core.compareMask;
  const int64_t address = core.write(core.ordering.issue(call, PIPE_V), dst, 0, bytes);
  memcpy(core.ub.data(address), core.compareMask, bytes);
  memcpy(core.ub.unsetBits(address), core.compareMaskUnset, bytes);
  core.ub.setOrigin(address, bytes, {Origin::kComputed, call});
}

void select(const Call& call, SELMODE mode, const Operand& dst, const Local& bits, const Operand& a,
            TensorOrScalar b, const Extent& extent) {
  Core& core = currentCore(call);
  UnifiedBuffer& ub = core.ub;
  checkSelect(core, call, mode, b.tensor);
  std::vector<Operand> tensors = tensorsOf(a, b);
  tensors.push_back(dst);
  const Runs runs(call, extent, tensors);
  requireAligned(call, bits);
  for (const Operand& tensor : tensors) runs.requireSameOrApart(call, dst, tensor);
  const Step step = core.ordering.issue(call, PIPE_V);
  const int size = dst.bits / 8;
  const int64_t period = mode == SELMODE::VSEL_CMPMASK_SPR ? runs.perRepeat() : INT64_MAX;
  for (const Run& run : runs) {
    const int64_t maskBytes = (std::min(run.first + run.count, period) + 7) / 8;
    const int64_t mask = core.read(step, bits, 0, maskBytes);
    if (ub.isWhollyUnset(mask, maskBytes)) ub.failUnset(call, mask);
    const int64_t left = runs.read(core, step, a, run);
    const int64_t right = b.tensor ? runs.read(core, step, *b.tensor, run) : 0;
    const int64_t out = runs.write(core, step, dst, run);
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t bit = (run.first + i) % period, to = out + i * size;
      const bool takesLeft = getBit(ub.data(mask), bit);
      if (getBit(ub.unsetBits(mask), bit)) {
        ub.markUnset(to, size, ub.derivedOrigin(call, mask + bit / 8));
      } else if (takesLeft || b.tensor) {
        const int64_t from = (takesLeft ? left : right) + i * size;
        for (int byte = 0; byte < size; ++byte) {
          *ub.data(to + byte) = *ub.data(from + byte);
          ub.copyState(to + byte, from + byte);
        }
      } else {
        memcpy(ub.data(to), b.scalar, size);
        ub.markSet(to, size);
      }
    }
  }
}

}  // namespace ascend_model
