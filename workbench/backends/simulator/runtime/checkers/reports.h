// Reports from device code, which any core may make.
#pragma once

#include "../host/trace.h"
#include "block_observer.h"

namespace sim {

// True the first time for each rule and pair of lines.
bool is_first_report(const char* rule, const Location* where, const Location* other = nullptr);

// A suspect is an error only if a second run shows that it changes a result.
enum class Certainty { Certain, Suspect };

// A fault in a library's own kernel is held back, to be put on the host's line that launched it.
void report_in_kernel(const char* rule, Severity severity, const Location* where,
                      const std::string& message, Certainty certainty = Certainty::Certain);
void flush_kernel_reports();

std::string name_of(const Allocation& allocation);
// "byte 8 of 'out'"
std::string describe_memory(const Block& block, const AccessBase& access);
// "block (0,0,0) thread (1,0,0)"
std::string describe_thread(const Block& running_block, u64 block, u32 lane);

}  // namespace sim
