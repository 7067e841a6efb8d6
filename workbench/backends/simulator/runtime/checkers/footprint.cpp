#include "../host/footprint.h"

#include <algorithm>
#include <utility>

#include "accesses.h"

namespace sim {

using Runs = std::map<u64, std::vector<Touch>>;

void note_touch(const MemoryAccess& access) {
  std::vector<Touch>& runs = forever<Runs>()[access.point.number];
  if (!runs.empty() && u64(access.address - runs.back().start) <= runs.back().size)
    runs.back().size = std::max(runs.back().size, access.address - runs.back().start + access.size);
  else
    runs.push_back({access.address, access.size, access.point.writes(), access.point.is_atomic(),
                    true, access.point.where});
}

std::vector<Touch> take_footprint() {
  std::vector<Touch> all;
  for (auto& [point, runs] : std::exchange(forever<Runs>(), {}))
    all.insert(all.end(), runs.begin(), runs.end());
  return all;
}

static bool follows = false;
void follow_device_memory() { follows = true; }
bool is_followed(const Allocation* allocation) {
  return allocation && (follows || !allocation->is_on_device());
}

void ask_for_all_checks() { Event("undecided").write(); }

}  // namespace sim
