// What the model tells the workbench about a run.
#pragma once

#include <stdexcept>
#include <string>

#include "ascend_model/builtins.h"

namespace ascend_model {

// Thrown in a library, where ending the process would take the caller's Python with it.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
std::string quoted(const std::string& text);

// Such as "DataCopy on line 12", with the file's name if it is not that of `from`.
std::string describe(const Call& call, const Call& from);

// Such as "block 3 of 8".
std::string describeRunningCore();

// Adds a JSON object to the trace, if the workbench asked for one.
void traceEvent(const std::string& json);
bool recordsReadbacks();
void traceData(const void* data, size_t bytes);

}  // namespace ascend_model
