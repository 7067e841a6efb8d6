// Places in host code that a later report may have to name.
#pragma once

#include <string_view>
#include <vector>

#include "trace.h"

namespace sim {

// A call stack. Equal stacks are the same object, which lasts. The trace's reader turns one into
// the innermost line of the user's files.
using Place = const std::vector<u64>*;

// Only under the runtime's lock.
Place here();

// What tells one report of a rule from another: a file and a line, a call stack, or a call's site.
using Spot = std::pair<const void*, u64>;
// True the first time for each rule and pair of spots, on any core.
bool is_first_at(const char* rule, Spot spot, Spot other = {});
// The program has been told of its faults and goes on, as in a notebook. Each is new again.
void report_anew();

// Reports an error at `place`, once. The line of `other` replaces "{other}" in the message.
void report_at(const char* rule, Place place, Place other, std::string_view message);
Event event_at(const char* rule, Place place, Place other, std::string_view message);
bool is_reported(const char* rule, Place place, Place other);

}  // namespace sim
