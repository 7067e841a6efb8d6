// Accesses outside any live allocation or shared variable.
#pragma once

#include "checkers.h"

namespace sim {

class BoundsChecker : public Observer {
 public:
  // Sets `access.allocation` for global memory. False for a lane's private memory. An access that
  // is out of bounds is reported and ends the kernel.
  bool check(MemoryAccess& access) {
    Range& known = ranges_[access.point.number];
    if (u64(access.address - known.start) < known.size &&
        access.size <= known.size - (access.address - known.start)) {
      access.allocation = known.allocation;
      return true;
    }
    return look_up(access, known);
  }

  void on_launch(const Launch&) override { ranges_.assign(ranges_.size(), {}); }

 private:
  // Where an access point's last access fell. The next one is likely to fall there too.
  struct Range {
    const char* start = nullptr;
    u64 size = 0;
    Allocation* allocation = nullptr;
  };

  static bool look_up(MemoryAccess& access, Range& found);

  std::vector<Range> ranges_{sim_module.access_points.size};
};

}  // namespace sim
