// A program under `workbench run` or `verify` may fork, or start itself again. Each later process
// keeps its trace in a folder of its own within the run's.
#pragma once

#include <sys/types.h>

#include <string>

namespace sim {

// The folder for the trace of a process that has just started. Nothing here may read config().
std::string claim_trace_folder(const std::string& run_folder);

// The true id of the run's first process. It is 0 where each process counts as a first one.
pid_t first_of_run();

}  // namespace sim
