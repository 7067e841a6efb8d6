// The state of the core that runs the current block.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "ascend_model/copy.h"
#include "ascend_model/pipe.h"
#include "global_memory.h"
#include "ordering.h"
#include "report.h"
#include "unified_buffer.h"

namespace ascend_model {

// What the blocks of one launch share.
struct Launch {
  Call call;
  void* stream;
  uint16_t writer;
  BlockAccesses accesses;
};

// One buffer of a queue, a TBuf, or a tensor from the allocator.
struct Buffer {
  enum State { kScratch, kFree, kHeld, kQueued } state;
  int64_t address, bytes;
  Call made;
  int queue = -1;
  Clock handover{};  // What the unit that last gave it up had finished.
  Call lastCall = made;
};

struct Queue {
  AscendC::TPosition position;
  pipe_t producer, consumer;
  int depth, firstBuffer, bufferCount;
  int next = 0;
  std::deque<int> queued = {};
};

struct Flag {
  Clock clock;
  Call set;
};

struct Core {
  Core(Launch& launch, UnifiedBuffer& ub) : launch(launch), ub(ub) {}

  // Checks that `bytes` from `offset` into `tensor` may be used, and returns their address.
  int64_t locate(const Call& call, const Local& tensor, int64_t offset, int64_t bytes);
  int64_t read(const Step& step, const Local& tensor, int64_t offset, int64_t bytes);
  int64_t write(const Step& step, const Local& tensor, int64_t offset, int64_t bytes);

  // These return the allocation, if the model made it.
  Allocation* locate(const Call& call, const Global& tensor, int64_t offset, int64_t bytes);
  Allocation* read(const Step& step, const Global& tensor, int64_t offset, int64_t bytes);
  // Does the checks and the bookkeeping for storing `values`, which the caller then does.
  Allocation* write(const Step& step, const Global& tensor, int64_t offset, const uint8_t* values,
                    int64_t bytes);

  Launch& launch;
  UnifiedBuffer& ub;
  Ordering ordering;
  History localHistory, globalHistory;

  void* pipe = nullptr;
  uint64_t pipeNumber = 0;
  bool hasAllocator = false, socStateSet = false;
  int64_t usedBytes = 0;
  std::vector<Buffer> buffers;
  std::vector<Queue> queues;
  std::map<std::array<int, 3>, Flag> flags;  // By first unit, waiting unit and id.
  std::array<uint8_t, kUnits * kUnits> takenEventIds{};

  std::optional<uint64_t> padValue;
  std::optional<float> deqScale, lastSum;
  Combine atomic = nullptr;
  int atomicBytes = 0;
  uint8_t compareMask[16] = {}, compareMaskUnset[16] = {};
  bool hasCompareMask = false;
};

// Fails outside a kernel.
Core& currentCore(const Call& call);
void requireAligned(const Call& call, const Local& tensor, int64_t alignment = kBlockBytes);
void requireStream(const Call& call, void* stream);

inline bool overlap(int64_t a, int64_t aBytes, int64_t b, int64_t bBytes) {
  return a < b + bBytes && b < a + aBytes;
}

}  // namespace ascend_model
