// How the accesses of a launch become its footprint (see host/footprint.h).
#pragma once

#include "block_observer.h"

namespace sim {

// Whether it matters which of these bytes a launch uses.
bool is_followed(const Range& range);
// The point has used some of these bytes.
void note_touch(const AccessPoint& point, const char* start, u64 size);

}  // namespace sim
