#include "heap.h"

#include <map>
#include <mutex>

#include "../services.h"
#include "memory.h"

namespace sim {
namespace {

constexpr u64 kAlignment = 16;

struct Heap {
  std::mutex mutex;
  char *next = nullptr, *end = nullptr;
  std::map<void*, u64> sizes;
  std::multimap<u64, void*> freed;
};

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
  heap.next = static_cast<char*>(allocate(size, Space::Device));
  heap.end = heap.next ? heap.next + size : nullptr;
  heap.sizes.clear();
  heap.freed.clear();
}

void* sim_malloc(u64 size) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  if (size >= 1ul << 40) return nullptr;
  size = (std::max<u64>(size, 1) + kAlignment - 1) / kAlignment * kAlignment;
  auto reusable = heap.freed.lower_bound(size);
  bool has_room = size <= u64(heap.end - heap.next);
  void* block = nullptr;
  // The checkers would take two threads' uses of one block for a race.
  if (reusable != heap.freed.end() &&
      ((reusable->first == size && !config().sanitize) || !has_room)) {
    std::tie(size, block) = *reusable;
    heap.freed.erase(reusable);
  } else if (has_room) {
    block = heap.next;
    heap.next += size;
  }
  if (block) heap.sizes[block] = size;
  return block;
}

void sim_free(void* pointer) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  if (auto block = heap.sizes.extract(pointer)) heap.freed.emplace(block.mapped(), pointer);
}

}  // namespace sim
