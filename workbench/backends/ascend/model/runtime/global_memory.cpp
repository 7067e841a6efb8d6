#include "global_memory.h"

#include <cstdlib>
#include <cstring>

#include "report.h"

namespace ascend_model {
namespace {

// Unused bytes on both sides of an allocation show stray writes through plain pointers.
constexpr int64_t kMargin = 512;
constexpr size_t kDeviceBytes = size_t{64} << 30;
constexpr int64_t kCacheLine = 64;
constexpr size_t kMostTracedRanges = 4096;

bool isFresh(const uint8_t* margin) {
  return std::all_of(margin, margin + kMargin, [](uint8_t it) { return it == kFreshByte; });
}

}  // namespace

GlobalMemory& globalMemory() {
  static GlobalMemory& memory = *new GlobalMemory;  // Static destructors may still free memory.
  return memory;
}

uint8_t* GlobalMemory::allocate(size_t bytes) {
  if (bytes > kDeviceBytes) return nullptr;
  const size_t total = roundUp(bytes + 2 * kMargin, kMargin);
  auto* block = static_cast<uint8_t*>(aligned_alloc(kMargin, total));
  if (!block) return nullptr;
  memset(block, kFreshByte, total);
  allocations_.emplace(block, Allocation{block + kMargin, static_cast<int64_t>(bytes), {}, {}});
  return block + kMargin;
}

bool GlobalMemory::release(void* pointer) {
  uint8_t* block = static_cast<uint8_t*>(pointer) - kMargin;
  if (!allocations_.erase(block)) return false;
  free(block);
  return true;
}

Allocation* GlobalMemory::find(const void* pointer) {
  auto* byte = static_cast<const uint8_t*>(pointer);
  auto after = allocations_.upper_bound(byte);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return byte < allocation.data + allocation.bytes + kMargin ? &allocation : nullptr;
}

Allocation* GlobalMemory::require(const Call& call, const uint8_t* pointer, int64_t bytes) {
  Allocation* allocation = find(pointer);
  if (!allocation) {
    if (isLibrary && pointer) return nullptr;
    fail(call, "out-of-bounds",
         "is given an address that lies in no device allocation: it is null, "
         "host memory, freed, or far out of bounds");
  }
  const int64_t offset = pointer - allocation->data;
  if (offset < 0 || bytes < 0 || offset + bytes > allocation->bytes) {
    fail(call, "out-of-bounds", "touches bytes %ld to %ld of a device allocation of %ld bytes",
         offset, offset + bytes - 1, allocation->bytes);
  }
  return allocation;
}

void GlobalMemory::checkMargins(const Call& launch) {
  for (const auto& [block, allocation] : allocations_) {
    if (isFresh(block) && isFresh(allocation.data + allocation.bytes)) continue;
    fail(launch, "out-of-bounds",
         "wrote outside a device allocation of %ld bytes, through a "
         "plain pointer",
         allocation.bytes);
  }
}

void GlobalMemory::synchronize(std::optional<void*> stream) {
  for (auto& [block, allocation] : allocations_) {
    if (allocation.pending && (!stream || allocation.pending->stream == *stream))
      allocation.pending.reset();
  }
}

std::string CoreId::name() const {
  static const char* const kinds[] = {"block", "cube core", "vector core"};
  return format("%s %d", kinds[kind], index);
}

BlockAccesses::Access::Access(const Accessor& by, bool atomic)
    : core(by.core), step(by.step), atomic(atomic) {
  if (core.kind == CoreId::kBlock) step.tick = 0;  // No flag can order it, and neighbours merge.
}

bool BlockAccesses::Access::precedes(const Accessor& next) const {
  if (core.key() == next.core.key()) return true;
  const auto found = next.known.find(core.key());
  return found != next.known.end() && found->second[step.unit] >= step.tick;
}

void BlockAccesses::race(const Accessor& by, const char* does, const Access& other,
                         const char* did) {
  const std::string remedy =
      other.core.kind == CoreId::kBlock
          ? "blocks run in no order"
          : format("put CrossCoreSetFlag on PIPE_%s after that, and CrossCoreWaitFlag before this",
                   unitName(other.step.unit == PIPE_S ? PIPE_MTE3 : other.step.unit));
  fail(by.step.call, "block-race", "%s global memory that %s %s, by %s; %s", does,
       other.core.name().c_str(), did, describe(other.step.call, by.step.call).c_str(),
       remedy.c_str());
}

void BlockAccesses::read(const Accessor& by, const uint8_t* pointer, int64_t bytes) {
  const int64_t begin = addressOf(pointer);
  writes_.forEach(begin, begin + bytes, [&](int64_t, int64_t, const Access& other) {
    if (!other.precedes(by)) race(by, "reads", other, "writes");
  });
  const bool isLast = by.core.kind == CoreId::kBlock && block_idx + 1 == block_num;
  if (!isLast) reads_.assign(begin, begin + bytes, by);
}

void BlockAccesses::write(const Accessor& by, const uint8_t* pointer, const uint8_t* values,
                          int64_t bytes) {
  const int64_t base = addressOf(pointer);
  for (const auto* accesses : {&writes_, &reads_}) {
    accesses->forEach(base, base + bytes, [&](int64_t begin, int64_t end, const Access& other) {
      if (other.precedes(by) || (other.atomic && !values)) return;
      const int64_t offset = begin - base;
      if (values && !other.atomic && !memcmp(pointer + offset, values + offset, end - begin))
        return;
      race(by, "changes", other, accesses == &reads_ ? "reads" : "also writes");
    });
  }
  writes_.assign(base, base + bytes, {by, !values});
}

void BlockAccesses::writeThroughCache(const Accessor& by, const uint8_t* pointer) {
  const int64_t line = addressOf(pointer) / kCacheLine;
  cacheLines_.forEach(line, line + 1, [&](int64_t, int64_t, const Access& other) {
    if (other.core.key() == by.core.key()) return;
    fail(by.step.call, "block-race",
         "writes in a 64-byte cache line that %s also writes, so one "
         "block's value is lost; copy the value out with DataCopyPad",
         other.core.name().c_str());
  });
  cacheLines_.assign(line, line + 1, by);
}

std::string BlockAccesses::writtenRanges() const {
  std::string json;
  if (writes_.size() > kMostTracedRanges) return "[]";
  writes_.forEach(0, INT64_MAX, [&](int64_t begin, int64_t end, const Access& access) {
    if (const Allocation* allocation = globalMemory().find(reinterpret_cast<void*>(begin))) {
      const int64_t base = addressOf(allocation->data);
      json += format("%s[%d, %ld, %ld]", json.empty() ? "" : ", ", access.core.index, begin - base,
                     end - base);
    }
  });
  return "[" + json + "]";
}

}  // namespace ascend_model
