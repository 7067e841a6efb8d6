// The heap behind malloc and new in device code.
#pragma once

#include "../abi.h"

namespace sim {

// Its size. Programs may change it before their first launch.
u64& device_heap_bytes();
// Sets its memory aside, if the program's kernels allocate.
void prepare_device_heap();
bool is_device_heap(const char* allocation_start);

struct HeapBlock {
  const char* start;
  u64 size, room;
  bool is_freed;
};
// The last block that starts at or before `address`, or null.
const HeapBlock* heap_block_before(const char* address);

}  // namespace sim
