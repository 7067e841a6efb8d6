// Hands each access of device code to the checkers that look at them.
#include "accesses.h"

#include "../services.h"

namespace sim {

AccessCheckers* checkers;

std::vector<Observer*> access_checkers() {
  auto& [quiet, bounds, uninitialized, races, idle_lanes] = *(checkers = new AccessCheckers);
  return {&quiet, &bounds, &uninitialized, &races, &idle_lanes};
}

[[gnu::noinline, gnu::flatten]] static void check(u32 point, u32 lane, const char* address,
                                                  u64 size, u64 stored) {
  auto& [quiet, bounds, uninitialized, races, idle_lanes] = *checkers;
  MemoryAccess access{*running.block, sim_module.access_points.rows[point], lane, address, size,
                      stored};
  const Range* range = bounds.check(access);
  if (!range) return;
  bool is_known_written =
      range->allocation && range->first(range->allocation->written_prefix).holds(address, size);
  if (access.point.reads() && !is_known_written) uninitialized.check(access);
  if (access.point.writes()) {
    if (!range->allocation)
      uninitialized.note_shared_write(access.block, address, size);
    else if (!quiet.may_be_written(*range->allocation))
      quiet.note_unforeseen_write(*range->allocation);
  }
  if (is_followed(range->allocation)) note_touch(access);
  if (!is_followed(range->allocation) && quiet.is_quiet(access.point, range->allocation))
    quiet.open_window(point, range->first(uninitialized.written_prefix(access.block, *range)));
  else
    races.check(access);
  idle_lanes.count(point, lane);
}

void sim_access(u32 point, u32 lane, const char* address, u64 size, u64 stored) {
  if (!checkers->quiet.is_in_window(point, address, size))
    return check(point, lane, address, size, stored);
  checkers->idle_lanes.count(point, lane);
}

void sim_fence() { checkers->races.on_fence(*running.block); }

}  // namespace sim
