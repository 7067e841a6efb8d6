// Moving and filling bytes, with their marks. transfers.h has the calls that ask for it.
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

inline char* row(Pitched place, Extent extent, u64 index) {
  return place.start + index / extent.height * place.slice_pitch +
         index % extent.height * place.row_pitch;
}

inline bool is_empty(Extent extent) { return !extent.width || !extent.height || !extent.depth; }

void copy(Pitched to, Pitched from, Extent extent);
// Repeats the low `pattern_bytes` of `pattern`.
void fill(Pitched to, Extent extent, u32 pattern, u32 pattern_bytes = 1);

}  // namespace sim
