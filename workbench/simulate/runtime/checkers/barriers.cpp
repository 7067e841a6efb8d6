// A barrier that the threads of a block do not all reach at one place.
#include "checkers.h"

namespace sim {
namespace {

class BarrierChecker : public Observer {
  // Threads that have left the kernel are not waited for, on either vendor.
  void on_barrier(Block& block) override {
    if (block.is_together()) return;
    const Site* first = nullptr;
    u32 first_lane = 0;
    for (u32 lane = 0; lane < block.threads; lane++) {
      u32 number = block.exchange->site[lane];
      if (number == kFinished) continue;
      const Site* site = sim_module.sites.rows + number;
      if (site->op == Op::CountingBarrier && block.exchange->mask[lane])
        return;  // For some threads only.
      if (!first) first = site, first_lane = lane;
      if (site == first) continue;
      if (is_first_report("divergent-barrier", first->where, site->where))
        report("divergent-barrier", Severity::Error, first->where,
               format("%s waits here, while thread %s waits at %s; all threads of a block must "
                      "reach the same barrier",
                      block.describe(first_lane).c_str(),
                      describe(block.thread_index(lane)).c_str(), describe(site->where).c_str()));
      return;
    }
  }
};

}  // namespace

Observer* check_barriers() { return new BarrierChecker; }

}  // namespace sim
