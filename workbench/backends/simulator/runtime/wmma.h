// How the retargeter describes a wmma fragment to device/wmma.cpp.
//
// CUDA leaves a fragment's layout unspecified. Here lane n holds a run of the matrix's elements in
// row-major order, from n * per_lane on, wrapping round where the lanes hold it more than once.
#pragma once

#include "ptx_mode.h"

namespace sim {

struct Fragment {
  u8 rows, columns, per_lane;
  bool is_column_major;  // In memory.
  ptx::Type type : 32;
};
static_assert(sizeof(Fragment) == sizeof(u64));

}  // namespace sim
