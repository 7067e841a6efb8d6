// The global memory that a launch has used, for the checks of order between streams and the host.
#pragma once

#include <vector>

#include "config.h"

namespace sim {

// Bytes within one allocation, and the code that used them.
struct Touch {
  const char* start;
  u64 size;
  bool writes, is_atomic;
  bool is_exact;  // Otherwise the code used only some of these bytes, or maybe none.
  const Location* where;
};

// What the last launch used. Touches may overlap. Empty unless config().checks is set.
std::vector<Touch> take_footprint();

// Launches always follow their accesses to memory that the host can reach. Of device memory they
// give whole allocations, which costs nothing, until this is called.
void follow_device_memory();

// A check cannot decide, since a touch is not exact. The program is then run again with
// config().checks_all, under which all are.
void ask_for_all_checks();

}  // namespace sim
