#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "../checkers/definedness.h"
#include "../services.h"
#include "lane_arrays.h"
#include "mappings.h"
#include "results.h"
#include "trace.h"

namespace sim {
namespace {

// A fixed place gives a program and its port the same pointers.
constexpr u64 kArenaStart = 1ul << 36, kArenaEnd = kShadowedBytes - (1ul << 30);
// As on a GPU, a small overrun stays in mapped memory and a wild pointer does not.
constexpr u64 kMappingStep = 2 << 20;

// An overrun must not land in the next allocation, where it would pass for an access to that one.
// The arena has room to set the first allocations far apart.
constexpr u64 kLeastGap = 64 << 10, kGreatestGap = 256 << 20, kWideGap = 64 << 20,
              kWidelySet = 1024;
// Arrays whose sizes are powers of two would otherwise compete for the same sets of the caches.
constexpr u64 kStagger = 5 * kPageBytes;
// A larger allocation is filled as it is used, since a program may use little of it.
constexpr u64 kMostFilledBytes = 256 << 20, kPatternBytes = 8 << 20;

// How far a kernel may write from a pointer to memory that has no shadow.
constexpr u64 kUnshadowedBytes = 64ul << 30;

u64 round_up(u64 value, u64 unit) { return (value + unit - 1) / unit * unit; }

char* map(u64 address, u64 size, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
  void* mapped = mmap(reinterpret_cast<void*>(address), size, protection, flags, -1, 0);
  if (mapped != MAP_FAILED) return static_cast<char*>(mapped);
  unsupported(
      format("a machine that refuses to reserve %lu MiB of address space (see `ulimit -v` and "
             "vm.overcommit_memory)",
             size >> 20));
}

struct Arena {
  u64 next = kArenaStart + kMappingStep, mapped_to = kArenaStart, used = 0, count = 0;

  Arena() {
    map(kArenaStart, kArenaEnd - kArenaStart, PROT_NONE);
    if (config().record)
      map(kShadowBase, 2 * (kShadowedBytes + kUnshadowedBytes), PROT_READ | PROT_WRITE);
  }

  // Addresses are used again only when all have been used, which keeps stale pointers apart.
  char* find_room(u64 size) {
    for (int wraps = 0; wraps < 2;) {
      if (next + size > kArenaEnd) next = kArenaStart + kMappingStep, wraps++;
      auto following = allocations().lower_bound(reinterpret_cast<char*>(next));
      if (following == allocations().end() || u64(following->first) >= next + size)
        return reinterpret_cast<char*>(std::exchange(next, next + size));
      if (following->second.is_freed)
        allocations().erase(following);
      else
        next = round_up(u64(following->first) + following->second.size, kPageBytes) + kPageBytes;
    }
    return nullptr;
  }
};

void map_fresh_pages(char* start, u64 size) {
  static int pattern = [] {
    int file = memfd_create("fresh memory", MFD_CLOEXEC);
    std::vector<u32> words(kPatternBytes / 4, config().fresh_bytes);
    return write(file, words.data(), kPatternBytes) == kPatternBytes ? file : -1;
  }();
  for (u64 at = 0; at < size; at += kPatternBytes) {
    u64 bytes = std::min(kPatternBytes, size - at);
    if (mmap(start + at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
             pattern, 0) == MAP_FAILED)
      make_fresh(start + at, bytes);
  }
}

[[gnu::constructor(102)]] void map_arena() { forever<Arena>(); }

}  // namespace

bool is_in_arena(const void* address) {
  return u64(address) >= kArenaStart && u64(address) < kArenaEnd;
}

Allocations& allocations() { return forever<Allocations>(); }

Allocation* find_allocation(const void* address) {
  auto after = allocations().upper_bound(static_cast<const char*>(address));
  if (after == allocations().begin()) return nullptr;
  Allocation& candidate = std::prev(after)->second;
  return !candidate.is_freed && candidate.holds(address, 1) ? &candidate : nullptr;
}

char* take_addresses(u64 size, u64 alignment) {
  Arena& arena = forever<Arena>();
  if (std::max(size, alignment) > kArenaEnd) return nullptr;
  u64 gap = std::clamp(size, arena.count++ < kWidelySet ? kWideGap : kLeastGap, kGreatestGap);
  gap += kStagger;
  char* start = arena.find_room(round_up(size + gap, kPageBytes) + alignment - kPageBytes);
  if (!start) return nullptr;
  if (u64 end = round_up(arena.next, kMappingStep) + kMappingStep; end > arena.mapped_to) {
    mprotect(reinterpret_cast<void*>(arena.mapped_to), end - arena.mapped_to,
             PROT_READ | PROT_WRITE);
    arena.mapped_to = end;
  }
  return reinterpret_cast<char*>(round_up(u64(start), alignment));
}

void count_as_allocated(i64 bytes) { forever<Arena>().used += bytes; }

void* allocate(u64 size, Space space) {
  Arena& arena = forever<Arena>();
  if (size > config().memory_bytes - std::min(arena.used, config().memory_bytes)) return nullptr;
  char* start = take_addresses(size, kPageBytes);
  if (!start) return nullptr;
  if (size >= 2 * kMappingStep) {
    madvise(start, size, MADV_HUGEPAGE);
    if (u16* shadow = shadow_of(start, size)) madvise(shadow, 2 * size, MADV_HUGEPAGE);
  }
  (size > kMostFilledBytes ? map_fresh_pages : make_fresh)(start, size);
  arena.used += size;
  adopt(start, size, space);
  return start;
}

Allocation& adopt(void* start, u64 size, Space space) {
  char* bytes = static_cast<char*>(start);
  return allocations()[bytes] = {bytes, size, space};
}

void release(Allocation& allocation) {
  const auto mapping = mappings().extract(allocation.start);
  if (!mapping || !mapping.mapped().is_anothers) {
    judge_leftovers(allocation);
    record_left(allocation);
  }
  if (mapping && mapping.mapped().after_release) mapping.mapped().after_release();
  if (is_in_arena(allocation.start)) {
    u64 size = round_up(allocation.size, kPageBytes);
    madvise(allocation.start, size, MADV_DONTNEED);
    if (u16* shadow = shadow_of(allocation.start, size)) madvise(shadow, 2 * size, MADV_DONTNEED);
    forever<Arena>().used -= allocation.size;
    allocation.is_freed = config().checks;
    allocation.history.reset();
  } else {
    mark_written(allocation.start, allocation.size, 0);
  }
  if (!allocation.is_freed) allocations().erase(allocation.start);
}

bool has_own_pages(const Allocation& allocation) { return is_in_arena(allocation.start); }

u64 allocated_bytes() { return forever<Arena>().used; }

void make_fresh(char* start, u64 size) {
  fill_words(reinterpret_cast<u32*>(start), (size + 3) / 4, config().fresh_bytes);
}

bool is_host_memory(const void* address) {
  auto* byte = static_cast<const char*>(address);
  if (u64(address) < kPageBytes || is_in_arena(address) || find_allocation(byte) ||
      find_allocation(byte - 1))
    return false;
  unsigned char is_resident;
  return mincore(reinterpret_cast<void*>(u64(address) & -kPageBytes), 1, &is_resident) == 0;
}

u16* shadow_of(const void* address, u64 size) {
  if (!config().record || u64(address) >= kShadowedBytes || size > kShadowedBytes - u64(address))
    return nullptr;
  return reinterpret_cast<u16*>(kShadowBase) + u64(address);
}

void mark_written(const void* address, u64 size, u16 writer) {
  if (Allocation* allocation = find_allocation(address)) allocation->marked_by = 0;
  if (u16* shadow = shadow_of(address, size)) std::fill_n(shadow, size, writer);
}

char* reserve(u64 size) { return map(0, size, PROT_READ | PROT_WRITE); }

bool sim_is_global(const void* pointer) { return u64(pointer) < kShadowedBytes; }

// A copy keeps the kind of what it copies.
void sim_record_copy(void* destination, const void* source, u64 size) {
  u16* to = shadow_of(destination, size);
  const u16* from = source ? shadow_of(source, size) : nullptr;
  u16 writer = sim_info()->writer;
  for (u64 i = 0; to && i < size; i++)
    to[i] = (from ? from[i] >> kWriterBits << kWriterBits : 0) | writer;
}

}  // namespace sim
