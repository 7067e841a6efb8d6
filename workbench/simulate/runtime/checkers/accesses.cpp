// Hands each access of device code to the checkers that look at them.
#include <algorithm>

#include "../services.h"
#include "bounds.h"
#include "idle_lanes.h"
#include "races.h"

namespace sim {
namespace {

// A read of which no byte has been written. Padding that is copied along with data is not one.
class UninitializedChecker {
 public:
  void check(const MemoryAccess& access, RaceChecker& races) {
    if (access.allocation ? is_written(access) : races.has_written(access)) return;
    const Location* where = access.point.where;
    if (!where->is_in_library && is_first_report("uninitialized-read", where))
      report("uninitialized-read", Severity::Error, where,
             format("%s reads %s, which nothing has written",
                    access.block.describe(access.lane).c_str(), describe_memory(access).c_str()));
  }

 private:
  // The host's own writes to managed and mapped memory are not seen.
  static bool is_written(const MemoryAccess& access) {
    const u16* marks = reinterpret_cast<const u16*>(kShadowBase) + u64(access.address);
    return access.allocation->space != Space::Device ||
           std::any_of(marks, marks + access.size, [](u16 mark) { return mark != 0; });
  }
};

struct AccessCheckers {
  BoundsChecker bounds;
  UninitializedChecker uninitialized;
  RaceChecker races;
  IdleLanes idle_lanes;
}* checkers;

}  // namespace

std::vector<Observer*> access_checkers() {
  checkers = new AccessCheckers;
  return {&checkers->bounds, &checkers->races, &checkers->idle_lanes};
}

void sim_access(u32 point, u32 lane, const char* address, u64 size, u64 stored) {
  MemoryAccess access{*running.block, sim_module.access_points.rows[point], lane, address, size,
                      stored};
  if (!checkers->bounds.check(access)) return;
  if (access.point.reads()) checkers->uninitialized.check(access, checkers->races);
  checkers->races.check(access);
  checkers->idle_lanes.check(access);
}

void sim_fence() { checkers->races.on_fence(*running.block); }

}  // namespace sim
