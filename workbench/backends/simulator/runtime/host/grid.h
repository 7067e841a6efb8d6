// Spreads a launch's blocks over the cores.
#pragma once

#include "launch.h"

namespace sim {

// The error that a fault in the kernel leaves on the device, or success.
Status run_grid(const Launch& launch);

}  // namespace sim
