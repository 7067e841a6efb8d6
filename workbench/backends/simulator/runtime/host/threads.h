// The program's own host threads, which run in no fixed order.
#pragma once

#include "../abi.h"

namespace sim {

// From 1, in the order in which the program made them. 0 for its first thread and for ours.
u32 host_thread_number();

}  // namespace sim
