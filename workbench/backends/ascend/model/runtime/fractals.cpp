// The way of a matrix to the cube unit: into L1 as fractals, and from there to L0A and L0B.
//
// Each block remembers its place in the matrix, so that Mmad can tell a wrong layout.
#include "cube.h"
#include "numbers.h"

namespace ascend_model {
namespace {

void requireInRange(const Call& call, const char* name, int64_t value, int64_t least,
                    int64_t most) {
  if (value >= least && value <= most) return;
  fail(call, "bad-parameter", "is given %ld for %s, which takes %ld to %ld", value, name, least,
       most);
}

void requireOperandBuffer(const Call& call, const Local& dst) {
  if (memoryAt(dst.begin) != kL0B) requireMemory(call, dst, kL0A, "its destination in L0B, or");
  requireAligned(call, dst, kFractalBytes);
}

// Moves one element, with what is known of it.
[[gnu::always_inline]] inline void moveElement(LocalMemory& local, int64_t to, int64_t from,
                                               int bytes, bool isSet) {
  memcpy(local.data(to), local.data(from), bytes);
  for (int i = 0; !isSet && i < bytes; ++i) local.copyState(to + i, from + i);
}

// A square of fractals lies side by side for 4-byte elements, and one on the other for bytes.
template <int elementBytes>
struct Square {
  static constexpr int64_t perRow = kBlockBytes / elementBytes;
  static constexpr int64_t side = std::max(kFractalRows, perRow);
  static constexpr int64_t fractals = side * side * elementBytes / kFractalBytes;

  static int64_t offset(uint64_t row, uint64_t column, int64_t fractalStep) {
    return (row / kFractalRows + column / perRow) * fractalStep + row % kFractalRows * kBlockBytes +
           column % perRow * elementBytes;
  }

  static void transpose(Core& core, const Step& step, const Local& dst, int64_t dstOffset,
                        int64_t dstStep, const Local& src, int64_t srcOffset) {
    LocalMemory& local = core.local;
    const int64_t from = core.read(step, src, srcOffset, fractals * kFractalBytes);
    const bool isSet = local.isSet(from, fractals * kFractalBytes);
    for (int64_t i = 0; i < fractals; ++i) {
      const int64_t to = core.write(step, dst, dstOffset + i * dstStep, kFractalBytes);
      local.markSet(to, kFractalBytes);
      Source source = local.source(from);
      source.isTransposed = true;
      if (elementBytes == 1) source.column += i * kFractalRows;
      if (elementBytes == 4) source.row += i * perRow;
      local.source(to) = source;
    }
    for (int64_t row = 0; row < side; ++row) {
      for (int64_t column = 0; column < side; ++column) {
        moveElement(local, dst.address + dstOffset + offset(column, row, dstStep),
                    from + offset(row, column, kFractalBytes), elementBytes, isSet);
      }
    }
  }
};

template <typename Params>
int64_t sourceIndex(const Params& params, int64_t repeat) {
  return params.startIndex + (params.addrMode ? -repeat : repeat) * params.srcStride;
}

}  // namespace

void copyAsFractals(const Call& call, const Local& dst, const Global& src,
                    const AscendC::Nd2NzParams& params, int elementBytes) {
  if (dst.limit && memoryAt(dst.begin) == kUb) {
    fail(call, "unsupported", "from ND to NZ into the Unified Buffer is not on the CPU model");
  }
  requireAccessToL1(call);
  Core& core = currentCore(call);
  requireMemory(call, dst, kL1, "its destination");
  requireAligned(call, dst);
  if (!params.ndNum || !params.nValue || !params.dValue) return;
  requireInRange(call, "ndNum", params.ndNum, 0, 4095);
  requireInRange(call, "nValue", params.nValue, 0, 16384);
  requireInRange(call, "srcDValue", params.srcDValue, 1, 65535);
  requireInRange(call, "dstNzC0Stride", params.dstNzC0Stride, 1, 16384);
  requireInRange(call, "dstNzNStride", params.dstNzNStride, 1, 16384);
  const Step step = core.ordering.issue(call, PIPE_MTE2);
  const int64_t rowBytes = params.dValue * elementBytes, strips = ceilDiv(rowBytes, kBlockBytes);
  const int64_t rowStep = params.dstNzNStride * kBlockBytes,
                stripStep = params.dstNzC0Stride * kBlockBytes;
  // Matrices that go in one call are parts of a whole whose shape the model does not know.
  const uint32_t matrix = params.ndNum == 1 ? ++core.matricesCopied : 0;
  std::vector<bool> isTaken((dst.limit - dst.begin) / kBlockBytes);
  for (int64_t number = 0; number < params.ndNum; ++number) {
    const int64_t start = number * params.dstNzMatrixStride * elementBytes;
    for (int64_t strip = 0; strip < strips; ++strip) {
      const int64_t together = rowStep == kBlockBytes ? params.nValue : 1;
      for (int64_t row = 0; row < params.nValue; row += together) {
        const int64_t bytes = together * kBlockBytes;
        core.local.markSet(core.write(step, dst, start + strip * stripStep + row * rowStep, bytes),
                           bytes);
      }
    }
    for (int64_t row = 0; row < params.nValue; ++row) {
      const int64_t offset =
          (number * params.srcNdMatrixStride + row * params.srcDValue) * elementBytes;
      const Allocation* allocation = core.read(step, src, offset, rowBytes);
      const int64_t first = dst.address + start + row * rowStep;
      for (int64_t strip = 0; strip < strips; ++strip) {
        const int64_t address = first + strip * stripStep, done = strip * kBlockBytes;
        if (isTaken[(address - dst.begin) / kBlockBytes]) {
          fail(call, "wrong-layout",
               "puts two parts of the matrix in one place; dstNzC0Stride is %d, and is usually the "
               "%d rows rounded up to 16",
               params.dstNzC0Stride, params.nValue);
        }
        isTaken[(address - dst.begin) / kBlockBytes] = true;
        memset(core.local.data(address), 0, kBlockBytes);
        memcpy(core.local.data(address), src.address + offset + done,
               std::min(kBlockBytes, rowBytes - done));
        core.local.source(address) = {matrix, uint16_t(row), uint16_t(done / elementBytes)};
      }
      if (!allocation) continue;
      forEachUnwritten(*allocation, src.address + offset, rowBytes, elementBytes,
                       [&](int64_t at, int64_t bytes) {
                         for (int64_t i = at; i < at + bytes; i += elementBytes) {
                           core.local.markUnset(
                               first + i / kBlockBytes * stripStep + i % kBlockBytes, elementBytes,
                               {Origin::kCopiedIn, call});
                         }
                       });
    }
  }
}

void copyBias(const Call& call, const Local& dst, const Local& src, const Pieces& pieces,
              bool widens) {
  Core& core = coreOfKind(call, true);
  requireMemory(call, dst, kBiasTable, "its destination");
  requireMemory(call, src, kL1, "its source");
  requireAligned(call, dst, kMemories[kBiasTable].alignment);
  requireAligned(call, src);
  const Step step = core.ordering.issue(call, PIPE_MTE1);
  // On this path, a blockLen and the gap in the table count 64 bytes.
  const int64_t unit = pieces.srcStep ? 2 : 1, bytes = pieces.bytes * unit, growth = widens ? 2 : 1;
  const int64_t srcStep = bytes + pieces.srcStep - pieces.bytes;
  const int64_t dstStep = bytes * growth + (pieces.dstStep - pieces.bytes) * unit;
  for (int64_t piece = 0; piece < pieces.count; ++piece) {
    const int64_t from = core.read(step, src, piece * srcStep, bytes);
    const int64_t to = core.write(step, dst, piece * dstStep, bytes * growth);
    core.local.markSet(to, bytes * growth);
    for (int64_t i = 0; i < bytes; i += sizeof(half)) {
      const float wide = elementAt<half>(core.local.data(from + i), 0);
      if (widens) {
        memcpy(core.local.data(to + 2 * i), &wide, sizeof wide);
      } else {
        memcpy(core.local.data(to + i), core.local.data(from + i), sizeof(half));
      }
      if (core.local.isSet(from + i, sizeof(half))) continue;
      core.local.markUnset(to + i * growth, sizeof(half) * growth, core.local.origin(from + i));
    }
  }
}

void loadFractals(const Call& call, const Local& dst, const Local& src,
                  const AscendC::LoadData2DParams& params, int bits) {
  Core& core = coreOfKind(call, true);
  requireOperandBuffer(call, dst);
  requireMemory(call, src, kL1, "its source");
  requireAligned(call, src);
  if (params.ifTranspose && bits != 16) {
    fail(call, "unsupported-type", "transposes only 2-byte elements; use LoadDataWithTranspose");
  }
  const Step step = core.ordering.issue(call, PIPE_MTE1);
  for (int64_t i = 0; i < params.repeatTimes; ++i) {
    const int64_t srcOffset = sourceIndex(params, i) * kFractalBytes;
    const int64_t dstOffset = i * (1 + params.dstGap) * kFractalBytes;
    if (params.ifTranspose) {
      Square<2>::transpose(core, step, dst, dstOffset, kFractalBytes, src, srcOffset);
      continue;
    }
    const int64_t from = core.read(step, src, srcOffset, kFractalBytes);
    const int64_t to = core.write(step, dst, dstOffset, kFractalBytes);
    core.local.markSet(to, kFractalBytes);
    moveElement(core.local, to, from, kFractalBytes, core.local.isSet(from, kFractalBytes));
    core.local.source(to) = core.local.source(from);
  }
}

void loadFractals(const Call& call, const Local& dst, const Global& src,
                  const AscendC::LoadData2DParams& params) {
  Core& core = coreOfKind(call, true);
  if (memoryAt(dst.begin) != kL1) requireOperandBuffer(call, dst);
  requireAligned(call, dst);
  if (params.ifTranspose) fail(call, "bad-parameter", "cannot transpose from global memory");
  const Step step = core.ordering.issue(call, PIPE_MTE2);
  for (int64_t i = 0; i < params.repeatTimes; ++i) {
    const int64_t offset = sourceIndex(params, i) * kFractalBytes;
    const Allocation* allocation = core.read(step, src, offset, kFractalBytes);
    const int64_t to =
        core.write(step, dst, i * (1 + params.dstGap) * kFractalBytes, kFractalBytes);
    memcpy(core.local.data(to), src.address + offset, kFractalBytes);
    core.local.markSet(to, kFractalBytes);
    forgetSources(core.local, to, kFractalBytes);
    if (!allocation) continue;
    forEachUnwritten(*allocation, src.address + offset, kFractalBytes, 2,
                     [&](int64_t at, int64_t bytes) {
                       core.local.markUnset(to + at, bytes, {Origin::kCopiedIn, call});
                     });
  }
}

void loadTransposed(const Call& call, const Local& dst, const Local& src,
                    const AscendC::LoadData2dTransposeParams& params, int elementBytes) {
  Core& core = coreOfKind(call, true);
  requireOperandBuffer(call, dst);
  requireMemory(call, src, kL1, "its source");
  requireAligned(call, src);
  const auto transpose = elementBytes == 1   ? Square<1>::transpose
                         : elementBytes == 2 ? Square<2>::transpose
                                             : Square<4>::transpose;
  const int64_t fractals = elementBytes == 2 ? 1 : 2;
  const Step step = core.ordering.issue(call, PIPE_MTE1);
  for (int64_t i = 0; i < params.repeatTimes; ++i) {
    transpose(core, step, dst, i * (1 + params.dstGap) * kFractalBytes,
              (1 + params.dstFracGap) * kFractalBytes, src,
              sourceIndex(params, i) * fractals * kFractalBytes);
  }
}

}  // namespace ascend_model
