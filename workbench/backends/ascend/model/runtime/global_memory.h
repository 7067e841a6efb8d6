// Device allocations, and what the cores of a launch do to them.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "ascend_model/tensor.h"
#include "ordering.h"
#include "range_map.h"

namespace ascend_model {

// Who wrote a byte last: the host, or this plus the number of a kernel.
constexpr uint16_t kHostWriter = 1, kFirstKernel = 2;
// Fresh memory holds this. A byte that differs was written through a plain pointer.
constexpr uint8_t kFreshByte = 0xcd;

// A launch on a stream that the host has not yet waited for.
struct Pending {
  void* stream;
  Call launch;
  bool writes;
};

struct Allocation {
  uint8_t* data;
  int64_t bytes;
  RangeMap<uint16_t> writers;  // By address.
  std::optional<Pending> pending;
};

inline int64_t addressOf(const void* pointer) { return reinterpret_cast<int64_t>(pointer); }

class GlobalMemory {
 public:
  uint8_t* allocate(size_t bytes);
  bool release(void* pointer);
  // The allocation that `pointer` lies in or just beside.
  Allocation* find(const void* pointer);
  // The allocation that holds the whole range. A library's callers own their memory: null there.
  Allocation* require(const Call& call, const uint8_t* pointer, int64_t bytes);
  void checkMargins(const Call& launch);
  void synchronize(std::optional<void*> stream);

  // Held by every host call.
  std::recursive_mutex mutex;

 private:
  std::map<const uint8_t*, Allocation> allocations_;
};

GlobalMemory& globalMemory();

// Calls `visit(offset, bytes)` for each run of elements that nothing has written.
template <typename Visit>
void forEachUnwritten(const Allocation& allocation, const uint8_t* pointer, int64_t bytes,
                      int elementBytes, Visit visit) {
  int64_t next = 0;
  auto gapUpTo = [&](int64_t end) {
    int64_t start = next;
    for (; next < end; next += elementBytes) {
      const uint8_t* stop = pointer + std::min(next + elementBytes, end);
      if (std::all_of(pointer + next, stop, [](uint8_t it) { return it == kFreshByte; })) continue;
      if (start < next) visit(start, next - start);
      start = next + elementBytes;
    }
    if (start < end) visit(start, end - start);
  };
  const int64_t base = addressOf(pointer);
  allocation.writers.forEach(base, base + bytes, [&](int64_t begin, int64_t end, uint16_t) {
    gapUpTo(begin - base);
    next = end - base;
  });
  gapUpTo(bytes);
}

// Names a core within its launch.
struct CoreId {
  enum Kind : uint8_t { kBlock, kCube, kVector } kind;  // The last two in a mixed kernel only.
  int32_t index;                                        // What GetBlockIdx gives.
  int64_t key() const { return int64_t{index} * 4 + kind; }
  std::string name() const;
};

// Who makes an access, and what it knows of the other cores.
struct Accessor {
  CoreId core;
  const Step& step;
  const Knowledge& known;
};

// The cores of a launch run in no order, so none may change what another reads or writes, unless a
// flag lies between the two.
class BlockAccesses {
 public:
  void read(const Accessor& by, const uint8_t* pointer, int64_t bytes);
  // `values` is what will be stored; null for an atomic update.
  void write(const Accessor& by, const uint8_t* pointer, const uint8_t* values, int64_t bytes);
  void writeThroughCache(const Accessor& by, const uint8_t* pointer);
  // The written ranges as JSON: the block, and the first and last byte in its allocation.
  std::string writtenRanges() const;

 private:
  struct Access {
    Access(const Accessor& by, bool atomic = false);
    bool precedes(const Accessor& next) const;
    bool operator==(const Access& other) const {
      return core.key() == other.core.key() && step == other.step && atomic == other.atomic &&
             step.call.site.line == other.step.call.site.line;
    }
    CoreId core;
    Step step;
    bool atomic;
  };
  [[noreturn]] static void race(const Accessor& by, const char* does, const Access& other,
                                const char* did);

  RangeMap<Access> reads_, writes_, cacheLines_;
};

}  // namespace ascend_model
