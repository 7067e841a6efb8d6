#include "heap.h"

#include <map>
#include <mutex>

#include "../services.h"
#include "observer.h"

namespace sim {
namespace {

constexpr u64 kAlignment = 16;
// So many blocks of a checked run become allocations of their own, at the cost of a page each.
constexpr u64 kCheckedBlocks = 4096;

struct Heap {
  std::mutex mutex;
  char *start = nullptr, *next = nullptr, *end = nullptr;
  std::map<void*, u64> sizes;
  std::multimap<u64, void*> freed;
  std::map<void*, void*> stand_ins;  // For each such allocation, the block that keeps its room.
  u64 checked = 0;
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
  heap.start = heap.next = static_cast<char*>(allocate(size, Space::Device));
  heap.end = heap.next ? heap.next + size : nullptr;
  heap.sizes.clear();
  heap.freed.clear();
  heap.stand_ins.clear();
}

bool is_device_heap(const char* allocation_start) {
  return allocation_start == forever<Heap>().start;
}

void* sim_malloc(u64 wanted) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  if (wanted >= 1ul << 40) return nullptr;
  u64 size = (std::max<u64>(wanted, 1) + kAlignment - 1) / kAlignment * kAlignment;
  auto reusable = heap.freed.lower_bound(size);
  bool has_room = size <= u64(heap.end - heap.next);
  void* block = nullptr;
  // The checkers would take two threads' uses of one block for a race.
  if (reusable != heap.freed.end() &&
      ((reusable->first == size && !config().checks) || !has_room)) {
    std::tie(size, block) = *reusable;
    heap.freed.erase(reusable);
  } else if (has_room) {
    block = heap.next;
    heap.next += size;
  }
  if (!block) return nullptr;
  heap.sizes[block] = size;
  if (config().checks && wanted && heap.checked++ < kCheckedBlocks)
    if (void* own = allocate(wanted, Space::Device)) return heap.stand_ins[own] = block, own;
  return block;
}

void sim_free(void* pointer) {
  Heap& heap = forever<Heap>();
  std::lock_guard lock(heap.mutex);
  if (auto own = heap.stand_ins.extract(pointer)) {
    if (Allocation* allocation = find_allocation(pointer)) release(*allocation);
    notify(&Observer::on_free_by_device);
    pointer = own.mapped();
  }
  if (auto block = heap.sizes.extract(pointer)) heap.freed.emplace(block.mapped(), pointer);
}

}  // namespace sim
