// The checkers that look at the accesses of device code.
#pragma once

#include "bounds.h"
#include "idle_lanes.h"
#include "quiet_reads.h"
#include "races.h"
#include "uninitialized.h"

namespace sim {

struct AccessCheckers {
  QuietReads quiet;
  BoundsChecker bounds;
  UninitializedChecker uninitialized;
  RaceChecker races;
  IdleLanes idle_lanes;
};

extern AccessCheckers* checkers;

void note_touch(const MemoryAccess& access);
bool is_followed(const Allocation* allocation);

}  // namespace sim
