// Buffers, queues and flags.
#include <bit>

#include "core.h"

namespace ascend_model {
namespace {

using AscendC::TPosition;

constexpr int kMostBuffers = 64;
constexpr int kMostBuffersAtPosition = 8;
constexpr int kEventIds = 8;

const char* overflowRule(Memory memory) { return memory == kUb ? "ub-overflow" : "cube-overflow"; }

Local viewOf(const Buffer& buffer, int slot = -1) {
  const int64_t end = buffer.address + buffer.bytes;
  return {buffer.address, end, buffer.address, end, slot};
}

Buffer& addBuffer(Core& core, const Call& call, Memory memory, Buffer::State state, int64_t bytes) {
  if (bytes == 0) fail(call, "buffer-misuse", "asks for a buffer of 0 bytes");
  const MemoryInfo& info = kMemories[memory];
  if (memory != kUb && !core.launch.mix) coreOfKind(call, true);
  int64_t& used = core.usedBytes[memory];
  bytes = roundUp(bytes, info.alignment);
  if (used + bytes > info.bytes) {
    fail(call, overflowRule(memory),
         "overflows %s: %ld bytes are in use, and a buffer of "
         "%ld more passes the %ld that a core has; use smaller tiles",
         info.name, used, bytes, info.bytes);
  }
  core.buffers.push_back({state, info.base + used, bytes, call});
  used += bytes;
  return core.buffers.back();
}

// The unit that fills the buffers of a queue, and the unit that empties them.
std::pair<pipe_t, pipe_t> unitsOf(TPosition from, TPosition to, Memory memory) {
  if (memory == kL1) return {PIPE_MTE2, PIPE_MTE1};
  if (memory == kL0C) return {PIPE_M, PIPE_FIX};
  if (memory != kUb) return {PIPE_MTE1, PIPE_M};
  const bool isBound = from == TPosition::VECIN && to == TPosition::VECOUT;
  return {from == TPosition::GM || isBound ? PIPE_MTE2 : PIPE_V,
          to == TPosition::GM || isBound ? PIPE_MTE3 : PIPE_V};
}

Core& coreWithPipe(const Call& call, int64_t newBuffers) {
  Core& core = currentCore(call);
  if (!core.pipe) fail(call, "buffer-misuse", "needs a live TPipe");
  if (std::ssize(core.buffers) + newBuffers > kMostBuffers) {
    fail(call, "buffer-misuse", "passes the limit of %d buffers in a kernel", kMostBuffers);
  }
  return core;
}

Core& owningCore(const Call& call, Handle handle) {
  Core& core = currentCore(call);
  if (handle.index < 0) fail(call, "queue-misuse", "comes before InitBuffer for its queue or TBuf");
  if (!core.pipe || handle.owner != core.pipeNumber) {
    fail(call, "queue-misuse", "uses a queue or TBuf whose TPipe was reset or destroyed");
  }
  return core;
}

Buffer& bufferOf(Core& core, const Call& call, Handle queue, const Local& tensor) {
  if (tensor.slot < 0 || tensor.slot >= std::ssize(core.buffers) ||
      core.buffers[tensor.slot].queue != queue.index) {
    fail(call, "queue-misuse", "is given a tensor that does not come from this queue");
  }
  Buffer& buffer = core.buffers[tensor.slot];
  if (buffer.state != Buffer::kHeld) {
    fail(call, "queue-misuse", "is given a tensor that is already %s, by %s",
         buffer.state == Buffer::kFree ? "free" : "queued",
         describe(buffer.lastCall, call).c_str());
  }
  buffer.lastCall = call;
  return buffer;
}

void checkEventId(const Call& call, int id) {
  if (id < 0 || id >= kEventIds)
    fail(call, "flag-misuse", "is given event id %d; ids are 0 to 7", id);
}

}  // namespace

void openPipe(const Call& call, void* pipe) {
  Core& core = currentCore(call);
  if (core.pipe && core.pipe != pipe) {
    fail(call, "buffer-misuse", "makes a second live TPipe; Destroy the first, or pass it on");
  }
  if (core.hasAllocator != decltype(core.hasAllocator){})
    fail(call, "buffer-misuse", "cannot be mixed with LocalMemAllocator");
  core.pipe = pipe;
  resetPipe(call);
}

void resetPipe(const Call& call) {
  static uint64_t pipeCount = 0;
  Core& core = currentCore(call);
  core.ordering.barrier(PIPE_ALL);
  for (int memory = 0; memory < kMemoryCount; ++memory) {
    if (core.usedBytes[memory])
      core.local.markUnset(kMemories[memory].base, core.usedBytes[memory]);
  }
  core.pipeNumber = ++pipeCount;
  core.usedBytes = {};
  core.buffers.clear();
  core.queues.clear();
}

void closePipe(void* pipe) {
  Core& core = currentCore({"TPipe", Site()});
  if (core.pipe != pipe) return;
  core.ordering.barrier(PIPE_ALL);
  core.pipe = nullptr;
}

void* livePipe(const Call& call) { return coreWithPipe(call, 0).pipe; }

void initSocState(const Call& call) { currentCore(call).socStateSet = true; }

void openAllocator(const Call& call, Memory memory) {
  Core& core = currentCore(call);
  if (core.pipeNumber) fail(call, "buffer-misuse", "cannot be mixed with TPipe");
  if (core.hasAllocator[memory]) {
    fail(call, "buffer-misuse", "is the kernel's second for %s; it may have one",
         kMemories[memory].name);
  }
  core.hasAllocator[memory] = true;
}

Local allocate(const Call& call, Memory memory, int64_t bytes) {
  Core& core = currentCore(call);
  if (!core.socStateSet) {
    fail(call, "buffer-misuse", "needs InitSocState() first, since no TPipe sets the core up");
  }
  Local view = viewOf(addBuffer(core, call, memory, Buffer::kScratch, bytes));
  view.end = view.address + bytes;
  return view;
}

Local placeLocal(const Call& call, Memory memory, int64_t offset, int64_t bytes) {
  Core& core = currentCore(call);
  const MemoryInfo& info = kMemories[memory];
  if (memory != kUb && !core.launch.mix) coreOfKind(call, true);
  if (offset + bytes > info.bytes) {
    fail(call, overflowRule(memory), "ends at byte %ld and overflows %s, which has %ld",
         offset + bytes, info.name, info.bytes);
  }
  const int64_t address = info.base + offset;
  const Local view{address, address + bytes, address, roundUp(address + bytes, info.alignment)};
  requireAligned(call, view, info.alignment);
  if (!core.pipe && !core.hasAllocator[memory]) {
    core.usedBytes[memory] = std::max(core.usedBytes[memory], view.limit - info.base);
  }
  return view;
}

Handle initQueue(const Call& call, TPosition from, TPosition to, int depth, int64_t count,
                 int64_t bytes) {
  Core& core = coreWithPipe(call, count);
  if (count <= 0) fail(call, "buffer-misuse", "asks for %ld buffers", count);
  const TPosition position = from == TPosition::GM || memoryOf(to) != kUb ? to : from;
  const Memory memory = memoryOf(position);
  const auto [producer, consumer] = unitsOf(from, to, memory);
  const Queue queue{position,
                    producer,
                    consumer,
                    depth,
                    static_cast<int>(core.buffers.size()),
                    static_cast<int>(count)};
  int64_t atPosition = count;
  for (const Queue& other : core.queues) {
    if (other.position == queue.position) atPosition += other.bufferCount;
  }
  if (atPosition > kMostBuffersAtPosition) {
    fail(call, "queue-misuse", "makes %ld queue buffers at one position; the limit is %d",
         atPosition, kMostBuffersAtPosition);
  }
  const int index = core.queues.size();
  core.queues.push_back(queue);
  for (int i = 0; i < count; ++i) addBuffer(core, call, memory, Buffer::kFree, bytes).queue = index;
  return {index, core.pipeNumber};
}

Local allocTensor(const Call& call, Handle handle) {
  Core& core = owningCore(call, handle);
  Queue& queue = core.queues[handle.index];
  for (int tries = 0; tries < queue.bufferCount; ++tries) {
    const int slot = queue.firstBuffer + queue.next;
    queue.next = (queue.next + 1) % queue.bufferCount;
    Buffer& buffer = core.buffers[slot];
    if (buffer.state != Buffer::kFree) continue;
    buffer.state = Buffer::kHeld;
    core.ordering.wait(queue.producer, buffer.handover);
    core.local.markUnset(buffer.address, buffer.bytes);
    return viewOf(buffer, slot);
  }
  fail(call, "queue-misuse", "finds no free buffer among the queue's %d; a FreeTensor is missing",
       queue.bufferCount);
}

void enqueue(const Call& call, Handle handle, const Local& tensor, pipe_t unit) {
  Core& core = owningCore(call, handle);
  Queue& queue = core.queues[handle.index];
  Buffer& buffer = bufferOf(core, call, handle, tensor);
  if (queue.depth && std::ssize(queue.queued) >= queue.depth) {
    fail(call, "queue-misuse", "finds the queue full: its depth is %d", queue.depth);
  }
  buffer.state = Buffer::kQueued;
  buffer.handover = core.ordering.signal(unit == PIPE_ALL ? queue.producer : unit);
  queue.queued.push_back(tensor.slot);
}

Local dequeue(const Call& call, Handle handle, pipe_t unit) {
  Core& core = owningCore(call, handle);
  Queue& queue = core.queues[handle.index];
  if (queue.queued.empty())
    fail(call, "queue-misuse", "finds the queue empty; an EnQue is missing");
  const int slot = queue.queued.front();
  queue.queued.pop_front();
  core.buffers[slot].state = Buffer::kHeld;
  core.ordering.wait(unit == PIPE_ALL ? queue.consumer : unit, core.buffers[slot].handover);
  return viewOf(core.buffers[slot], slot);
}

void freeTensor(const Call& call, Handle handle, const Local& tensor) {
  Core& core = owningCore(call, handle);
  Buffer& buffer = bufferOf(core, call, handle, tensor);
  buffer.state = Buffer::kFree;
  buffer.handover = core.ordering.signal(core.queues[handle.index].consumer);
}

QueueState queueState(const Call& call, Handle handle) {
  Core& core = owningCore(call, handle);
  const Queue& queue = core.queues[handle.index];
  int free = 0;
  for (const Buffer& it : core.buffers)
    free += it.queue == handle.index && it.state == Buffer::kFree;
  return {static_cast<int>(queue.queued.size()), free};
}

Handle initScratch(const Call& call, Memory memory, int64_t bytes) {
  Core& core = coreWithPipe(call, 1);
  addBuffer(core, call, memory, Buffer::kScratch, bytes);
  return {static_cast<int>(core.buffers.size()) - 1, core.pipeNumber};
}

Local scratchView(const Call& call, Handle handle, int64_t offset, int64_t bytes) {
  const Buffer& buffer = owningCore(call, handle).buffers[handle.index];
  Local view = viewOf(buffer);
  if (bytes < 0) return view;
  if (offset + bytes > buffer.bytes) {
    fail(call, "out-of-bounds", "asks for bytes %ld to %ld of a TBuf of %ld bytes", offset,
         offset + bytes - 1, buffer.bytes);
  }
  view.address += offset;
  view.end = view.address + bytes;
  requireAligned(call, view);
  return view;
}

void barrier(const Call& call, pipe_t unit) { currentCore(call).ordering.barrier(unit); }

void setFlag(const Call& call, pipe_t from, pipe_t to, int id) {
  Core& core = currentCore(call);
  checkEventId(call, id);
  const auto [flag, isNew] =
      core.flags.insert({{from, to, id}, {core.ordering.signal(from), call}});
  if (!isNew) {
    fail(call, "flag-misuse", "sets %s_%s event %d again, with no WaitFlag since %s",
         unitName(from), unitName(to), id, describe(flag->second.set, call).c_str());
  }
}

void waitFlag(const Call& call, pipe_t from, pipe_t to, int id) {
  Core& core = currentCore(call);
  checkEventId(call, id);
  const auto flag = core.flags.extract({from, to, id});
  if (!flag) {
    fail(call, "flag-misuse", "would hang: no SetFlag has set %s_%s event %d", unitName(from),
         unitName(to), id);
  }
  core.ordering.wait(to, flag.mapped().clock);
}

int takeEventId(const Call& call, int event, bool keep) {
  uint8_t& taken = currentCore(call).takenEventIds[event];
  const int id = std::countr_one(taken);
  if (id == kEventIds) fail(call, "flag-misuse", "finds all %d event ids taken", kEventIds);
  if (keep) taken |= 1 << id;
  return id;
}

void releaseEventId(const Call& call, int event, int id) {
  checkEventId(call, id);
  currentCore(call).takenEventIds[event] &= ~(1 << id);
}

}  // namespace ascend_model
