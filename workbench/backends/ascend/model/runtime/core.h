// The state of a core while it runs a block.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "ascend_model/copy.h"
#include "ascend_model/pipe.h"
#include "ascend_model/vector.h"
#include "global_memory.h"
#include "local_memory.h"
#include "ordering.h"
#include "report.h"

namespace ascend_model {

// What the blocks of one launch share.
struct Launch {
  Call call;
  void* stream;
  uint16_t writer;
  BlockAccesses accesses = {};
  std::optional<CoreMix> mix = {};  // Empty for a plain vector kernel.
  uint8_t* systemWorkspace = nullptr;
  bool usesSystemWorkspace = false;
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

struct MatmulWork;

struct Core {
  Core(Launch& launch, LocalMemory& local, int64_t block, bool isCube, int subBlock);
  Accessor accessor(const Step& step) const { return {id, step, known}; }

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
  LocalMemory& local;
  const int64_t block;
  const bool isCube;
  const int subBlock;
  CoreId id;
  Knowledge known;
  Ordering ordering;
  History localHistory, globalHistory;

  void* pipe = nullptr;
  uint64_t pipeNumber = 0;
  bool socStateSet = false;
  std::array<bool, kMemoryCount> hasAllocator{};
  std::array<int64_t, kMemoryCount> usedBytes{};
  std::vector<Buffer> buffers;
  std::vector<Queue> queues;
  std::map<std::array<int, 3>, Flag> flags;  // By first unit, waiting unit and id.
  std::array<uint8_t, 8 * kUnits> takenEventIds{};

  std::optional<uint64_t> padValue;
  std::optional<float> deqScale, lastSum;
  Combine atomic = nullptr;
  int atomicBytes = 0;
  uint8_t compareMask[16] = {}, compareMaskUnset[16] = {};
  bool hasCompareMask = false;
  Mask mask;
  bool isCounterMode = false;

  uint32_t matricesCopied = 0;
  RangeMap<int64_t> resultRows;  // By address in L0C: the rows, with padding, of the product there.
  RangeMap<bool> unitFlags;      // The parts of L0C that Mmad has released to Fixpipe.
  std::vector<std::shared_ptr<MatmulWork>> matmuls;
  const MatmulWork* activeMatmul = nullptr;
};

// Null outside a kernel.
extern thread_local Core* runningCore;
// Fails outside a kernel.
Core& currentCore(const Call& call);
void requireAligned(const Call& call, const Local& tensor, int64_t alignment = kBlockBytes);
Core& coreOfKind(const Call& call, bool isCube);
// `role` names the tensor in the message.
void requireMemory(const Call& call, const Local& tensor, Memory memory, const char* role);
void requireStream(const Call& call, void* stream);

inline bool overlap(int64_t a, int64_t aBytes, int64_t b, int64_t bBytes) {
  return a < b + bBytes && b < a + aBytes;
}

}  // namespace ascend_model
