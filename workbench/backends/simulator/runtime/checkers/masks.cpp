// A mask that leaves out its own lane.
#include "reports.h"

namespace sim {
namespace {

class MaskChecker : public BlockObserver {
  using BlockObserver::BlockObserver;

  void on_meeting(const Meeting& meeting) override {
    const Site& site = meeting.site;
    if (site.op < Op::Sync || site.op > Op::Collect || meeting.is_whole_wave ||
        site.where->is_in_library)
      return;
    for_lanes(meeting.lanes, [&](u32 lane) {
      u32 mask = block_.exchange->mask[meeting.first_lane + lane];
      if (mask && !(mask >> lane & 1) && is_first_report("absent-lane", site.where))
        report_in_kernel("absent-lane", Severity::Error, site.where,
                         format("%s (lane %u) is not in its own mask 0x%08x",
                                block_.describe(meeting.first_lane + lane).c_str(), lane, mask));
    });
  }
};

}  // namespace

BlockObserver* check_masks(Block& block) {
  return config().device.is_nvidia ? new MaskChecker(block) : nullptr;
}

}  // namespace sim
