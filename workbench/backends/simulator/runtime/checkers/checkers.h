// The checkers of what the host does.
#pragma once

#include "../host/observer.h"
#include "../host/trace.h"

namespace sim {

Observer* check_host_accesses();
Observer* check_launch_errors();

}  // namespace sim
