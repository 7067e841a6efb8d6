// A launch that fails, and whose error the program never asks for.
#pragma once

#include "../host/launch.h"

namespace sim {

// Only for `<<<>>>`, which returns nothing.
void note_failed_launch(const Launch& launch);
void note_error_check();
void report_ignored_launch_error();

}  // namespace sim
