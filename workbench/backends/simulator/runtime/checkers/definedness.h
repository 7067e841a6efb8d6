// Values that come from memory which nothing has written, or from a lane that took no part.
//
// To read one is no fault. Device code carries its Origin along with it (see retarget/origins.cpp),
// and so does memory. It is an error, on the line of the read, once the value decides a branch or
// an address, or something computed from it is a result. What the host does with a mere copy
// cannot be seen, so that is a suspect, as is a value whose trail is lost.
#pragma once

#include <string>

#include "../host/memory.h"

namespace sim {

// Before a copy moves these bytes, and their marks.
void note_copy(const char* to, const char* from, u64 size);
// Reports it if any of these bytes, which `what` computes with, is undefined.
void check_defined(const void* start, u64 size, const std::string& what);
// What is left in an allocation as it ends is a result, unless something has read it since.
void judge_leftovers(Allocation& allocation);

}  // namespace sim
