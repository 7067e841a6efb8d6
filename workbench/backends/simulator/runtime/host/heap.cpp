#include "heap.h"

#include <map>
#include <mutex>
#include <utility>

#include "../checkers/watch.h"
#include "../services.h"

namespace sim {
namespace {

constexpr u64 kAlignment = 16;
// In a checked run blocks lie apart, and are used again only when all the room has been used.
constexpr u64 kCheckedGap = 32, kCheckedRoom = 4;

struct Heap {
  std::mutex mutex;
  char *start = nullptr, *next = nullptr, *end = nullptr;
  u64 unused = 0;
  std::map<const char*, HeapBlock> blocks;
  std::multimap<u64, char*> freed;  // By their room.
};

u64 room_for(u64 size) {
  return (std::max<u64>(size, 1) + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

u64& device_heap_bytes() {
  static u64 bytes = 8 << 20;
  return bytes;
}

void prepare_device_heap() {
  Heap& heap = forever<Heap>();
  if (heap.end && find_allocation(heap.end - 1)) return;
  // An AMD device's heap grows as it is used.
  u64 size = config().device.is_nvidia ? device_heap_bytes()
                                       : std::max(device_heap_bytes(), config().memory_bytes / 8);
  heap.unused = size;
  if (config().checks && config().device.is_nvidia) size *= kCheckedRoom;
  heap.start = heap.next = static_cast<char*>(allocate(size, Space::Device));
  heap.end = heap.next ? heap.next + size : nullptr;
  heap.blocks.clear();
  heap.freed.clear();
}

bool is_device_heap(const char* allocation_start) {
  return allocation_start == forever<Heap>().start;
}

const HeapBlock* heap_block_before(const char* address) {
  auto& blocks = forever<Heap>().blocks;
  auto after = blocks.upper_bound(address);
  return after == blocks.begin() ? nullptr : &std::prev(after)->second;
}

void* sim_malloc(u64 size) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  if (size >= 1ul << 40 || room_for(size) > heap.unused) return nullptr;
  u64 room = room_for(size) + (config().checks ? kCheckedGap : 0);
  auto reusable = heap.freed.lower_bound(room);
  bool has_room = room <= u64(heap.end - heap.next);
  char* block;
  if (reusable != heap.freed.end() &&
      ((reusable->first == room && !config().checks) || !has_room)) {
    std::tie(room, block) = *reusable;
    heap.freed.erase(reusable);
    mark_written(block, room, 0);
    find_allocation(block)->history.reset();  // Its earlier users do not race with this one.
  } else if (has_room) {
    block = std::exchange(heap.next, heap.next + room);
  } else {
    return nullptr;
  }
  heap.unused -= room_for(size);
  heap.blocks[block] = {block, size, room, false};
  return block;
}

void sim_free(void* pointer) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  auto found = heap.blocks.find(static_cast<char*>(pointer));
  if (found == heap.blocks.end() || std::exchange(found->second.is_freed, true)) return;
  heap.unused += room_for(found->second.size);
  heap.freed.emplace(found->second.room, static_cast<char*>(pointer));
  if (config().checks) Watch::forget_ranges();
}

}  // namespace sim
