// Copies and fills, and the record of the device data that reaches the host.
#pragma once

#include "launch.h"
#include "memory.h"

namespace sim {

// Up to three dimensions: `depth` slices of `height` rows of `width` bytes.
struct Extent {
  u64 width, height = 1, depth = 1;
};
struct Pitched {
  char* start;
  u64 row_pitch = 0, slice_pitch = 0;

  Pitched(const void* start, u64 row_pitch = 0, u64 slice_pitch = 0)
      : start(const_cast<char*>(static_cast<const char*>(start))),
        row_pitch(row_pitch),
        slice_pitch(slice_pitch) {}
};

// The numbers of cudaMemcpyKind and hipMemcpyKind.
enum Direction { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kAnyDirection };

Status check_copy(Pitched to, Pitched from, Extent extent, int direction);
void copy(Pitched to, Pitched from, Extent extent);
Status check_fill(Pitched to, Extent extent);
// Repeats the low `pattern_bytes` of `pattern`.
void fill(Pitched to, Extent extent, u32 pattern, u32 pattern_bytes = 1);

// Notes the types that a launch gives to the buffers it is passed.
void tag_arguments(const Launch& launch);
// Records what kernels have written to managed and mapped memory since the last call.
void record_host_visible_memory();
// Records every allocation that the kernel has written.
void record_results(const Launch& launch);

}  // namespace sim
