#include "runs.h"

namespace ascend_model {
namespace {

constexpr int64_t kMostRepeats = 255;

bool isActive(const Mask& mask, int64_t element) {
  return mask.isBitSet ? mask.words[element / 64] >> element % 64 & 1
                       : element < int64_t(mask.count);
}

void checkLongForm(const Call& call, const Extent& extent, int64_t perRepeat) {
  const Mask& mask = extent.mask;
  if (extent.repeats < 0 || extent.repeats > kMostRepeats) {
    fail(call, "bad-parameter", "is given %ld repeats; the limit is %ld", extent.repeats,
         kMostRepeats);
  }
  bool tooWide = mask.count > uint64_t(perRepeat);
  for (int64_t i = perRepeat; mask.isBitSet && !mask.isFull && i < 128; ++i)
    tooWide |= isActive(mask, i);
  if (tooWide) {
    fail(call, "bad-parameter", "is given a mask beyond the %ld elements of a repeat", perRepeat);
  }
}

// The extent that a call has under the core's mask. A call that takes a count resets that mask.
Extent underCoreMask(Core& core, const Call& call, Extent extent) {
  if (!extent.isLong && extent.setsMask) {
    core.mask = {};
    core.isCounterMode = false;
    return extent;
  }
  if (extent.setsMask) core.mask = extent.mask;
  extent.mask = core.mask;
  if (core.isCounterMode) {
    extent.count = core.mask.isBitSet ? core.mask.words[0] : core.mask.count;
    if (uint64_t(extent.count) > kUbBytes) {
      fail(call, "bad-parameter",
           "runs in counter mode with no count that fits; call SetVectorMask");
    }
  } else if (!extent.isLong) {
    fail(call, "bad-parameter", "sets no mask, so it needs SetMaskCount and SetVectorMask first");
  }
  return extent;
}

}  // namespace

void setMask(const Call& call, Mask mask) { currentCore(call).mask = mask; }
void setCounterMode(const Call& call, bool isOn) { currentCore(call).isCounterMode = isOn; }

Runs::Runs(const Call& call, const Extent& given, const std::vector<Operand>& operands)
    : isLong_(given.isLong) {
  Core& core = coreOfKind(call, false);
  int widest = 16;
  bool strided = false;
  for (const Operand& operand : operands) {
    requireMemory(call, operand.view, kUb, "its operands");
    requireAligned(call, operand.view);
    widest = std::max(widest, operand.bits);
    strided |= operand.blockStride != 1;
  }
  perRepeat_ = kRepeatBytes * 8 / widest;
  Extent extent = underCoreMask(core, call, given);
  if (!isLong_) {
    if (extent.count < 0) fail(call, "bad-parameter", "is given a count of %ld", extent.count);
    if (extent.count > 0) runs_.push_back({0, 0, extent.count});
    return;
  }
  int64_t total = INT64_MAX;
  if (core.isCounterMode) {
    total = extent.count;
    extent = {Mask(), ceilDiv(total, perRepeat_)};
  } else {
    checkLongForm(call, extent, perRepeat_);
  }
  const int64_t longest = strided ? perRepeat_ / 8 : perRepeat_;
  for (int64_t repeat = 0; repeat < extent.repeats; ++repeat) {
    for (int64_t i = 0; i < std::min(perRepeat_, total - repeat * perRepeat_); ++i) {
      if (!isActive(extent.mask, i)) continue;
      if (i % longest && isActive(extent.mask, i - 1)) {
        ++runs_.back().count;
      } else {
        runs_.push_back({repeat, repeat * perRepeat_ + i, 1});
      }
    }
  }
}

int64_t Runs::offset(const Operand& operand, const Run& run) const {
  const int64_t byte = run.first % perRepeat_ * operand.bits / 8;
  const int64_t block =
      run.repeat * operand.repeatStride + byte / kBlockBytes * operand.blockStride;
  return block * kBlockBytes + byte % kBlockBytes;
}

void Runs::requireSomeSet(Core& core, const Step& step, const Operand& source) const {
  for (const Run& run : runs_) {
    const int64_t size = bytes(source, run);
    const int64_t address = core.locate(step.call, source.view, offset(source, run), size);
    if (!core.local.isWhollyUnset(address, size)) return;
  }
  if (runs_.empty()) return;
  core.local.failUnset(step.call, read(core, step, source, runs_.front()));
}

void Runs::requireSameOrApart(const Call& call, const Operand& dst, const Operand& source) const {
  for (const Run& run : runs_) {
    const int64_t to = dst.view.address + offset(dst, run);
    const int64_t from = source.view.address + offset(source, run);
    if (!overlap(to, bytes(dst, run), from, bytes(source, run))) continue;
    if (dst.bits > source.bits) fail(call, "overlap", "cannot widen in place");
    if (dst.view.address != source.view.address && to != from) {
      fail(call, "overlap",
           "has a source and a destination that overlap in part; they must "
           "coincide or lie apart");
    }
  }
}

}  // namespace ascend_model
