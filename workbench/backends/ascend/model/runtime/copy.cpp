// DataCopy and DataCopyPad.
#include "cube.h"
#include "product.h"

namespace ascend_model {
namespace {

constexpr int64_t kMostPieces = 4095;
constexpr int64_t kMostPaddedBytes = 2097151;

void checkPieceCount(const Call& call, int64_t count) {
  if (count > kMostPieces) {
    fail(call, "bad-parameter", "is given a blockCount of %ld; the limit is %ld", count,
         kMostPieces);
  }
}

void checkPaddedCopy(const Call& call, const AscendC::DataCopyExtParams& params, int elementBytes) {
  checkPieceCount(call, params.blockCount);
  if (params.blockLen > kMostPaddedBytes || params.blockLen % elementBytes) {
    fail(call, "bad-parameter",
         "is given a blockLen of %u; it counts bytes, and must be a multiple "
         "of the element size, %d, and at most %ld",
         params.blockLen, elementBytes, kMostPaddedBytes);
  }
}

void requireElementAligned(const Call& call, const Global& tensor, const Pieces& pieces) {
  if (addressOf(tensor.address) % pieces.elementBytes == 0) return;
  fail(call, "misaligned", "is given a global address that is no multiple of its element size, %d",
       pieces.elementBytes);
}

void fill(LocalMemory& local, int64_t address, int64_t bytes, const void* element,
          int elementBytes) {
  if (bytes == 0) return;
  if (!element) return local.markUnset(address, bytes);
  for (int64_t i = 0; i < bytes; i += elementBytes)
    memcpy(local.data(address + i), element, elementBytes);
  local.markSet(address, bytes);
}

// Unset bytes may fill up a block, or go back to global memory as they came. Others are a fault.
void forgetUnset(LocalMemory& local, const Call& call, int64_t address, int64_t bytes,
                 uint8_t* target, Allocation* allocation) {
  for (int64_t i = 0; i < bytes; ++i) {
    if (!*local.unsetBits(address + i)) continue;
    const Origin::Kind kind = local.origin(address + i).kind;
    const bool startsEmptyBlock =
        i % kBlockBytes == 0 && local.isWhollyUnset(address + i, std::min(kBlockBytes, bytes - i));
    const bool isPartOfBlock = bytes % kBlockBytes == 0 && !startsEmptyBlock;
    if (kind == Origin::kComputed || (kind == Origin::kNeverWritten && !isPartOfBlock)) {
      local.failUnset(call, address + i);
    }
    target[i] = kFreshByte;
    if (allocation) allocation->writers.erase(addressOf(target + i), addressOf(target + i + 1));
  }
}

}  // namespace

Pieces wholeBlocks(const Call& call, int64_t count, int elementBytes) {
  const int64_t bytes = count * elementBytes;
  if (bytes % kBlockBytes) {
    fail(call, "dropped-tail",
         "moves whole 32-byte blocks, so it drops the tail: the last %ld of "
         "these %ld elements; use DataCopyPad",
         bytes % kBlockBytes / elementBytes, count);
  }
  return {1, bytes, 0, 0, elementBytes};
}

Pieces stridedBlocks(const Call& call, const AscendC::DataCopyParams& params, int elementBytes) {
  checkPieceCount(call, params.blockCount);
  const int64_t bytes = params.blockLen * kBlockBytes;
  return {params.blockCount, bytes, bytes + params.srcStride * kBlockBytes,
          bytes + params.dstStride * kBlockBytes, elementBytes};
}

void copy(const Call& call, const Local& dst, const Global& src, const Pieces& pieces,
          const Padding& padding) {
  Core& core = currentCore(call);
  if (pieces.bytes == 0) return;
  if (memoryAt(dst.begin) == kL1) {
    requireAccessToL1(call);
  } else {
    requireMemory(call, dst, kUb, "its destination in L1, or");
  }
  requireAligned(call, dst);
  requireElementAligned(call, src, pieces);
  const Step step = core.ordering.issue(call, PIPE_MTE2);
  const int size = pieces.elementBytes;
  const int64_t left = padding.left * size, used = left + pieces.bytes;
  const int64_t total = roundUp(used + padding.right * size, kBlockBytes);
  for (int64_t piece = 0; piece < pieces.count; ++piece) {
    const int64_t address = core.write(step, dst, piece * pieces.dstStep, total);
    const Allocation* allocation = core.read(step, src, piece * pieces.srcStep, pieces.bytes);
    const uint8_t* from = src.address + piece * pieces.srcStep;
    if (address >= kUbBytes) forgetSources(core.local, address, total);
    memcpy(core.local.data(address + left), from, pieces.bytes);
    core.local.markSet(address + left, pieces.bytes);
    const void* filler = padding.left + padding.right == 0 ? static_cast<const void*>(from)
                         : padding.hasValue                ? &padding.value
                         : core.padValue                   ? &*core.padValue
                                                           : nullptr;
    fill(core.local, address, left, filler, size);
    fill(core.local, address + used, total - used, filler, size);
    if (!allocation) continue;
    forEachUnwritten(*allocation, from, pieces.bytes, size, [&](int64_t offset, int64_t bytes) {
      core.local.markUnset(address + left + offset, bytes, {Origin::kCopiedIn, call});
    });
  }
}

void copy(const Call& call, const Global& dst, const Local& src, const Pieces& pieces) {
  Core& core = currentCore(call);
  if (pieces.bytes == 0) return;
  if (memoryAt(src.begin) != kL1) requireMemory(call, src, kUb, "its source in L1, or");
  requireAligned(call, src);
  requireElementAligned(call, dst, pieces);
  const Step step = core.ordering.issue(call, PIPE_MTE3);
  for (int64_t piece = 0; piece < pieces.count; ++piece) {
    const int64_t address = core.read(step, src, piece * pieces.srcStep, pieces.bytes);
    const int64_t offset = piece * pieces.dstStep;
    if (core.atomic) {
      core.local.requireSet(call, address, pieces.bytes);
      storeGlobal(core, step, dst, offset, core.local.data(address), pieces.bytes, core.atomic,
                  core.atomicBytes);
      continue;
    }
    Allocation* allocation = core.write(step, dst, offset, core.local.data(address), pieces.bytes);
    memcpy(dst.address + offset, core.local.data(address), pieces.bytes);
    if (core.local.isSet(address, pieces.bytes)) continue;
    forgetUnset(core.local, call, address, pieces.bytes, dst.address + offset, allocation);
  }
}

void copy(const Call& call, const Local& dst, const Local& src, const Pieces& pieces) {
  Core& core = currentCore(call);
  if (pieces.bytes == 0) return;
  if (memoryAt(dst.begin) == kBiasTable) return copyBias(call, dst, src, pieces, false);
  if (memoryAt(dst.begin) == kL1 && memoryAt(src.begin) == kUb) {
    fail(call, "unsupported", "from the Unified Buffer to L1 is not on the CPU model");
  }
  requireMemory(call, dst, kUb, "its destination");
  requireMemory(call, src, kUb, "its source");
  requireAligned(call, dst);
  requireAligned(call, src);
  const Step step = core.ordering.issue(call, PIPE_V);
  for (int64_t piece = 0; piece < pieces.count; ++piece) {
    const int64_t from = core.read(step, src, piece * pieces.srcStep, pieces.bytes);
    const int64_t to = core.write(step, dst, piece * pieces.dstStep, pieces.bytes);
    if (from == to) continue;
    if (overlap(from, pieces.bytes, to, pieces.bytes)) {
      fail(call, "overlap", "has a source and a destination that overlap in part");
    }
    memcpy(core.local.data(to), core.local.data(from), pieces.bytes);
    core.local.markSet(to, pieces.bytes);
    if (core.local.isSet(from, pieces.bytes)) continue;
    for (int64_t i = 0; i < pieces.bytes; ++i) core.local.copyState(to + i, from + i);
  }
}

void copyPadded(const Call& call, const Local& dst, const Global& src,
                const AscendC::DataCopyExtParams& params, int elementBytes,
                const Padding& padding) {
  checkPaddedCopy(call, params, elementBytes);
  if (std::max(padding.left, padding.right) * elementBytes > kBlockBytes) {
    fail(call, "bad-parameter", "is given a padding of over 32 bytes; paddings count elements");
  }
  const int64_t bytes = params.blockLen;
  const int64_t padded =
      roundUp(bytes + (padding.left + padding.right) * elementBytes, kBlockBytes);
  copy(call, dst, src,
       {params.blockCount, bytes, bytes + params.srcStride, padded + params.dstStride * kBlockBytes,
        elementBytes},
       padding);
}

void copyPadded(const Call& call, const Global& dst, const Local& src,
                const AscendC::DataCopyExtParams& params, int elementBytes) {
  checkPaddedCopy(call, params, elementBytes);
  const int64_t bytes = params.blockLen;
  copy(call, dst, src,
       {params.blockCount, bytes, roundUp(bytes, kBlockBytes) + params.srcStride * kBlockBytes,
        bytes + params.dstStride, elementBytes});
}

void fillGlobal(const Call& call, const Global& dst, int64_t count, const void* value,
                int elementBytes) {
  Core& core = coreOfKind(call, false);
  const int64_t bytes = count * elementBytes;
  core.locate(call, dst, 0, bytes);
  std::vector<uint8_t> values(bytes);
  for (int64_t i = 0; i < bytes; i += elementBytes) memcpy(&values[i], value, elementBytes);
  core.write(core.ordering.issue(call, PIPE_MTE3), dst, 0, values.data(), bytes);
  memcpy(dst.address, values.data(), bytes);
  core.ordering.wait(PIPE_S, core.ordering.signal(PIPE_MTE3));
}

void setPadValue(const Call& call, uint64_t bits) { currentCore(call).padValue = bits; }

void setAtomic(const Call& call, Combine combine, int elementBytes) {
  Core& core = currentCore(call);
  core.atomic = combine;
  core.atomicBytes = elementBytes;
}

}  // namespace ascend_model
