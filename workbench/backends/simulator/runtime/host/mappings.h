// Device memory that lies in a file, so that several processes or addresses can have it. Its marks
// lie there too.
#pragma once

#include "memory.h"
#include "streams.h"

namespace sim {

// In memory.cpp: addresses that no allocation gets, or null; and a change to allocated_bytes().
char* take_addresses(u64 size, u64 alignment);
void count_as_allocated(i64 bytes);

// A file for so many bytes, in whole pages.
int new_memory_file(u64 size);
// Maps the first `size` bytes of one that was made for `capacity`.
void map_memory_file(int file, u64 capacity, char* start, u64 size);
// Puts empty pages of this process's own in their place.
void unmap_memory_file(char* start, u64 size);

// For the allocations that need more than the usual, by their starts.
struct Mapping {
  const char* freed_by = nullptr;  // The call that takes cudaFree's place, if one does.
  std::function<void()> after_release = {};
  bool is_anothers = false;  // What is left in it is that process's result, and not this one's.
};
std::map<const char*, Mapping>& mappings();

// Another process may wait for such an event, and then record any other.
void share_event(const std::shared_ptr<StreamEvent>& event);
void note_shared_record(const StreamEvent& event);

}  // namespace sim
