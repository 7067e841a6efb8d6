// Compare and Select.
#include "ascend_model/select.h"

#include "numbers.h"
#include "runs.h"

namespace ascend_model {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

template <typename T>
bool holds(CMPMODE mode, T a, T b) {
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

// With no `step`, `right` is one scalar.
template <typename T>
void compareAs(CMPMODE mode, const void* left, const void* right, int step, const Run& run,
               uint8_t* result) {
  for (int64_t i = 0; i < run.count; ++i) {
    setBit(result, run.first + i,
           holds(mode, elementAt<T>(left, i), elementAt<T>(right, i * step)));
  }
}

template <typename T>
void selectAs(const uint8_t* bits, int64_t firstBit, const void* left, const void* right, int step,
              int64_t count, void* result) {
  for (int64_t i = 0; i < count; ++i) {
    const T a = elementAt<T>(left, i), b = elementAt<T>(right, i * step);
    static_cast<T*>(result)[i] = getBit(bits, firstBit + i) ? a : b;
  }
}

std::vector<Operand> tensorsOf(const Operand& a, TensorOrScalar b) {
  return b.tensor ? std::vector{a, *b.tensor} : std::vector{a};
}

// Addresses in the Unified Buffer. `right` is negative for a scalar.
struct Selection {
  int64_t mask, firstBit, left, right, out, count;
  int size;
};

// An element of the result is unset if its bit is, or the element that the bit picks.
void passOnSelected(LocalMemory& local, const Call& call, const Selection& it) {
  const int64_t bytes = it.count * it.size;
  if (local.isSet(it.mask, (it.firstBit + it.count + 7) / 8) && local.isSet(it.left, bytes) &&
      (it.right < 0 || local.isSet(it.right, bytes))) {
    return local.markSet(it.out, bytes);
  }
  for (int64_t i = 0; i < it.count; ++i) {
    const int64_t bit = it.firstBit + i, offset = i * it.size;
    const int64_t source = getBit(local.data(it.mask), bit) ? it.left : it.right;
    if (getBit(local.unsetBits(it.mask + bit / 8), bit % 8)) {
      local.markUnset(it.out + offset, it.size, local.derivedOrigin(call, it.mask + bit / 8));
    } else if (source < 0) {
      local.markSet(it.out + offset, it.size);
    } else {
      for (int64_t at = offset; at < offset + it.size; ++at)
        local.copyState(it.out + at, source + at);
    }
  }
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
  if (mode != SELMODE::VSEL_CMPMASK_SPR && core.usedBytes[kUb] > kUbBytes - kSelectScratchBytes) {
    fail(call, "ub-overflow",
         "needs the top 8 KiB of the Unified Buffer in this mode, and the "
         "buffers reach byte %ld of %ld",
         core.usedBytes[kUb], kUbBytes);
  }
}

}  // namespace

void compare(const Call& call, Type type, CMPMODE mode, const Local* bits, const Operand& a,
             TensorOrScalar b, const Extent& extent) {
  Core& core = currentCore(call);
  LocalMemory& local = core.local;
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
      result = local.data(bits->address);
      unset = local.unsetBits(bits->address, (run.first + run.count + 7) / 8);
    }
    const auto compareRun = type == Type::kF16   ? compareAs<half>
                            : type == Type::kF32 ? compareAs<float>
                                                 : compareAs<int32_t>;
    compareRun(mode, local.data(left), b.tensor ? local.data(right) : b.scalar, b.tensor != nullptr,
               run, result);
    const bool allSet = local.isSet(left, run.count * size) && local.isSet(right, run.count * size);
    if (allSet && (run.first | run.count) % 8 == 0) {
      memset(unset + run.first / 8, 0, run.count / 8);
      continue;
    }
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t cause = (local.isSet(left + i * size, size) ? right : left) + i * size;
      const bool isUnset = !local.isSet(cause, size);
      if (isUnset && bits)
        local.setOrigin(bits->address + (run.first + i) / 8, 1, local.derivedOrigin(call, cause));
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
  memcpy(core.local.data(address), core.compareMask, bytes);
  memcpy(core.local.unsetBits(address, bytes), core.compareMaskUnset, bytes);
  core.local.setOrigin(address, bytes, {Origin::kComputed, call});
}

void select(const Call& call, SELMODE mode, const Operand& dst, const Local& bits, const Operand& a,
            TensorOrScalar b, const Extent& extent) {
  Core& core = currentCore(call);
  LocalMemory& local = core.local;
  checkSelect(core, call, mode, b.tensor);
  std::vector<Operand> tensors = tensorsOf(a, b);
  tensors.push_back(dst);
  const Runs runs(call, extent, tensors);
  requireAligned(call, bits);
  for (const Operand& tensor : tensors) runs.requireSameOrApart(call, dst, tensor);
  const Step step = core.ordering.issue(call, PIPE_V);
  const int size = dst.bits / 8;
  const bool reusesBits = mode == SELMODE::VSEL_CMPMASK_SPR;
  for (const Run& whole : runs) {
    const int64_t left = runs.read(core, step, a, whole);
    const int64_t right = b.tensor ? runs.read(core, step, *b.tensor, whole) : -1;
    const int64_t out = runs.write(core, step, dst, whole);
    const int64_t longest = reusesBits ? runs.perRepeat() : whole.count;
    for (int64_t done = 0; done < whole.count; done += longest) {
      const int64_t firstBit = reusesBits ? whole.first % longest : whole.first,
                    skipped = done * size;
      const int64_t count = std::min(longest, whole.count - done),
                    maskBytes = (firstBit + count + 7) / 8;
      const int64_t mask = core.read(step, bits, 0, maskBytes);
      if (local.isWhollyUnset(mask, maskBytes)) local.failUnset(call, mask);
      const Selection selection{
          mask,  firstBit, left + skipped, b.tensor ? right + skipped : -1, out + skipped,
          count, size};
      passOnSelected(local, call, selection);
      (size == 2 ? selectAs<uint16_t>
                 : selectAs<uint32_t>)(local.data(mask), firstBit, local.data(selection.left),
                                       b.tensor ? local.data(selection.right) : b.scalar,
                                       b.tensor != nullptr, count, local.data(selection.out));
    }
  }
}

}  // namespace ascend_model
