// The work that kernels start through CUDA's device runtime.
//
// A grid cannot wait for its children, so they run once it has ended, in the order of submission
// and each with all of its own. Its tail launches follow. That is one of the orders of a GPU.
#pragma once

#include "footprint.h"
#include "launch.h"

namespace sim {

// Runs `launch` and all that descends from it, and gives the memory that they used. If one of them
// pauses, the next call for the same `launch` goes on from there.
std::vector<Touch> run_with_children(const Launch& launch);

}  // namespace sim
