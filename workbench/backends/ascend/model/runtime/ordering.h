// The units of a core run at the same time. The model runs their calls in program order, and keeps
// vector clocks to tell whether the device would too.
#pragma once

#include <array>
#include <map>

#include "ascend_model/builtins.h"
#include "range_map.h"

namespace ascend_model {

constexpr int kUnits = PIPE_ALL;

// For each unit, how many of its calls are certain to have finished.
using Clock = std::array<uint64_t, kUnits>;

void join(Clock& clock, const Clock& other);

// For each core of a launch, what of its work is certain to have finished.
using Knowledge = std::map<int64_t, Clock>;

// One call on one unit.
struct Step {
  Call call;
  pipe_t unit;
  uint64_t tick;
  bool operator==(const Step& other) const { return unit == other.unit && tick == other.tick; }
};

// The last steps that touched each address of one memory.
struct History {
  RangeMap<Step> writes;
  std::array<RangeMap<Step>, kUnits> reads;
};

class Ordering {
 public:
  Step issue(const Call& call, pipe_t unit);
  // What a unit knows once all of its calls so far have finished.
  Clock signal(pipe_t unit) const;
  void wait(pipe_t unit, const Clock& clock);
  void barrier(pipe_t unit);

  void read(History& history, const Step& step, int64_t begin, int64_t end);
  void write(History& history, const Step& step, int64_t begin, int64_t end);

 private:
  void require(const Step& earlier, const char* did, const Step& step, const char* does);

  Clock issued_{};
  std::array<Clock, kUnits> known_{};
};

const char* unitName(pipe_t unit);

}  // namespace ascend_model
