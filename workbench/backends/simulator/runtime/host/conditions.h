// The conditions of a run that only one file reads.
#pragma once

#include <string>

namespace sim {

// What execute.py wrote for `key`.
const std::string& condition(const char* key);

}  // namespace sim
