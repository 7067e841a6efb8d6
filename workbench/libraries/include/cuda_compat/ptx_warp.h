// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// PTX's shuffle in its general form, on logical 32-lane warps.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "ptx.h"
#include "warp.h"

namespace ptx_compat {

enum Shuffle { up, down, bfly, idx };

// Bits 8-12 of `control` mark the lane bits that name a segment, and bits 0-4 bound the source
// within it. A lane whose source is out of bounds keeps its own value, and `found` is false.
template <class T>
__device__ T shfl(Shuffle mode, CUDA_COMPAT_MAYBE_UNSET T value, int operand, int control,
                  bool* found = nullptr) {
  const int lane = cuda_compat::lane_id(), by = operand & 31, segment_mask = control >> 8 & 31;
  const int first = lane & segment_mask, bound = first | (control & 31 & ~segment_mask);
  const int source = mode == up     ? lane - by
                     : mode == down ? lane + by
                     : mode == bfly ? lane ^ by
                                    : first | (by & ~segment_mask);
  const bool in_bounds = mode == up ? source >= bound : source <= bound;
  if (found) *found = in_bounds;
  return cuda_compat::read_lane(value, in_bounds ? source : lane);
}

}  // namespace ptx_compat

#endif  // __HIP__
