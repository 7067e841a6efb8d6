// Accesses outside any live allocation or shared variable.
#pragma once

#include "checkers.h"

namespace sim {

class BoundsChecker : public Observer {
 public:
  // The live allocation or shared variable that holds all these bytes, or null.
  const Range* find(const Block& block, const AccessPoint& point, const char* address, u64 size) {
    Range& last = ranges_[point.number];
    return last.holds(address, size) || look_up(block, point, address, size, last) ? &last
                                                                                   : nullptr;
  }

  // Sets `access.allocation` too. Null for private and constant memory. An access that is out of
  // bounds is reported and ends the kernel.
  const Range* check(MemoryAccess& access) {
    if (access.size == 0) return nullptr;
    const Range* range = find(access.block, access.point, access.address, access.size);
    if (range)
      access.allocation = range->allocation;
    else
      refuse_unless_unchecked(access);
    return range;
  }

  void on_launch(const Launch&) override { ranges_.assign(ranges_.size(), {}); }
  void on_free_by_device() override { ranges_.assign(ranges_.size(), {}); }

 private:
  static bool look_up(const Block& block, const AccessPoint& point, const char* address, u64 size,
                      Range& found);
  static void refuse_unless_unchecked(const MemoryAccess& access);

  // Where each access point's last access fell. The next one is likely to fall there too.
  std::vector<Range> ranges_{sim_module.access_points.size};
};

}  // namespace sim
