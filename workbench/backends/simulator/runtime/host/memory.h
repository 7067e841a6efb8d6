// The memory that kernels may use: what is allocated, and who wrote each byte.
#pragma once

#include <map>
#include <memory>

#include "config.h"

namespace sim {

enum class Space { Device, Symbol, Managed, Pinned, Registered };

// The source's name and type for the data from one place in an allocation on.
struct Tag {
  const char *name, *element_type;
};

class History;

struct Allocation {
  char* start;
  u64 size;
  Space space;
  std::map<u64, Tag> tags = {};

  // Only for the checkers.
  bool is_freed = false;
  u64 written_prefix = 0;  // At least this many bytes, from the start, have been written.
  u64 writable_in = 0;     // The last launch that may write to it.
  u64 undefined_in = 0;    // The last that left undefined results in it, which nothing has read.
  u16 marked_by = 0;       // The writer of all its bytes, if that is known to be one kernel.
  u16 last_writer = 0;
  u64 repeats = 0;        // The launches in a row by that one.
  u32 history_start = 0;  // The last launch that has a history here.
  std::shared_ptr<History> history = {};

  bool holds(const void* address, u64 bytes) const {
    u64 offset = static_cast<const char*>(address) - start;
    return offset <= size && bytes <= size - offset;
  }
  bool is_on_device() const { return space == Space::Device || space == Space::Symbol; }
};

constexpr u64 kPageBytes = 4096;
constexpr u16 kHostWriter = 1, kFirstKernelWriter = 2;

using Allocations = std::map<const char*, Allocation>;
Allocations& allocations();

// The live allocation that holds `address`, or null.
Allocation* find_allocation(const void* address);

// It has whole pages to itself. Null if the device is out of memory.
void* allocate(u64 size, Space space);
void release(Allocation& allocation);
// Makes memory that the program already has known to the device.
Allocation& adopt(void* start, u64 size, Space space);
// Whether `address` is where allocate() puts memory.
bool is_in_arena(const void* address);
bool has_own_pages(const Allocation& allocation);
u64 allocated_bytes();
// Gives memory the arbitrary contents that a GPU's has, in whole words.
void make_fresh(char* start, u64 size);
// Whether `address` is in the host's heap or stack, and unknown to the device.
bool is_host_memory(const void* address);

// Null unless the run is recorded and the range has a shadow.
u16* shadow_of(const void* address, u64 size);
void mark_written(const void* address, u64 size, u16 writer);
// Whether the byte with this mark holds a value that the program has given it.
inline bool is_defined(u16 mark) {
  return mark && StoreKind(mark >> kWriterBits) < StoreKind::Unwritten;
}

// Zeroed memory of the simulator's own that takes no room until it is used.
char* reserve(u64 size);

}  // namespace sim
