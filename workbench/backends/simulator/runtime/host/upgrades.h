// Optimises a kernel that has run long enough as plain code. See Upgrade in abi.h.
#pragma once

#include "../abi.h"

namespace sim {

// What this thread has spent in plain code, and has not yet charged to a kernel.
extern constinit thread_local u64 plain_effort;

inline bool is_plain(const Kernel& kernel) {
  return __atomic_load_n(&kernel.upgrade->patience, __ATOMIC_RELAXED) > 0;
}

// The thread that uses up the kernel's patience waits here for the optimised code.
void charge_effort(const Kernel& kernel);

}  // namespace sim
