// A barrier that the threads of a block do not all reach at one place.
#include <algorithm>

#include "reports.h"

namespace sim {
namespace {

class BarrierChecker : public BlockObserver {
  using BlockObserver::BlockObserver;

  void on_block() override {
    if (block_.launch->kernel->has_sites)
      std::fill_n(block_.exchange->past_barriers, block_.threads, 0);
  }

  // Threads that have left the kernel are not waited for, on either vendor.
  void on_barrier() override {
    if (block_.is_together()) return;
    const Site* first = nullptr;
    u32 first_lane = 0;
    for (u32 lane = 0; lane < block_.threads; lane++) {
      u32 number = block_.exchange->site[lane];
      if (number == kFinished) continue;
      const Site* site = sim_module.sites.rows + number;
      if (site->op == Op::CountingBarrier && block_.exchange->mask[lane])
        return;  // For some threads only.
      if (!first) first = site, first_lane = lane;
      if (site == first) continue;
      if (is_first_report("divergent-barrier", first->where, site->where))
        report_in_kernel(
            "divergent-barrier", Severity::Error, first->where,
            format("%s waits here, while thread %s waits at %s; all threads of a block must "
                   "reach the same barrier",
                   block_.describe(first_lane).c_str(), describe(block_.thread_index(lane)).c_str(),
                   describe(site->where).c_str()));
      return;
    }
    if (first && first->skip_bit && !first->where->is_in_library)
      look_for_skips(*first, first_lane);
  }

  void look_for_skips(const Site& barrier, u32 waiting) {
    for (u32 lane = 0; lane < block_.threads; lane++)
      if (block_.exchange->past_barriers[lane] & barrier.skip_bit &&
          is_first_report("divergent-barrier", barrier.where))
        report_in_kernel(
            "divergent-barrier", Severity::Error, barrier.where,
            format("%s waits here, while thread %s has skipped this barrier and gone on with "
                   "the code after it; all threads of a block must reach the same barrier",
                   block_.describe(waiting).c_str(), describe(block_.thread_index(lane)).c_str()));
  }
};

}  // namespace

BlockObserver* check_barriers(Block& block) { return new BarrierChecker(block); }

}  // namespace sim
