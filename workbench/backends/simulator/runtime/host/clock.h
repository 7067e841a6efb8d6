// Time as the program sees it.
#pragma once

namespace sim {

// Milliseconds for an event that is recorded now. They measure the simulator, never a GPU.
double event_time();

}  // namespace sim
