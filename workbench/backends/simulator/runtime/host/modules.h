// The device code of a process: a module for the program, and one for each shared library.
#pragma once

#include <string>
#include <vector>

#include "../abi.h"

// A copy of the module whose kernel runs now. Sites and access points are numbered within it.
extern sim::Module sim_module;

namespace sim {

// Each module calls this as it is loaded, before the host code beside it registers anything.
extern "C" void sim_add_module(const Module* module);

const std::vector<const Module*>& modules();
// Makes the module of `kernel` the one that runs.
void enter_module(const Kernel& kernel);
const Module* running_module();
// Of the modules that were loaded before the one that runs.
u64 points_and_sites_before();

// Kernels and library calls share one numbering of writers, in the order in which they appear.
u16 writer_of(const Kernel& kernel);
u16 writer_of_library_call(const std::string& name);
// Null for any other writer.
const Kernel* kernel_of(u16 writer);

}  // namespace sim
