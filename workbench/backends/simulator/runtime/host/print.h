// Device printf. As on a GPU, its output shows when the host synchronises.
#pragma once

#include <string>

#include "../abi.h"

namespace sim {

void print_from_device(u32 lane, bool to_stderr, std::string text);
// Ends a launch's output, and puts it in the order of its blocks.
void close_device_output();
void flush_device_output();

}  // namespace sim
