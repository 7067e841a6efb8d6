// A shuffle that reads a lane which takes no part, and a mask that leaves out its own lane.
#include <cstring>

#include "checkers.h"

namespace sim {
namespace {

class MaskChecker : public Observer {
  void on_meeting(const Meeting& meeting) override {
    Op op = meeting.site.op;
    if (op < Op::Sync || op > Op::Collect || meeting.is_whole_wave) return;
    const Exchange& exchange = *meeting.block.exchange;
    for_lanes(meeting.lanes, [&](u32 lane) {
      u32 i = meeting.first_lane + lane, source = exchange.source[i];
      u64 mask = config().device.is_nvidia && exchange.mask[i] ? exchange.mask[i] : ~0ul;
      if (!(mask >> lane & 1))
        complain(meeting, lane, format("is not in its own mask 0x%08lx", mask));
      else if (op == Op::Gather && source != kNoLane && !((mask & meeting.lanes) >> source & 1))
        complain(meeting, lane,
                 format("reads lane %u, which takes no part in the shuffle; the value is undefined",
                        source));
    });
  }

  static void complain(const Meeting& meeting, u32 lane, const std::string& problem) {
    // Libraries shuffle past the end of their data on purpose, and drop the result.
    const Location* where = meeting.site.where;
    bool is_hips_own = !strcmp(where->inside, "amd_device_functions.h");  // Its block votes.
    if (where->is_in_library || is_hips_own || !is_first_report("absent-lane", where)) return;
    report("absent-lane", Severity::Error, where,
           format("%s (lane %u) %s", meeting.block.describe(meeting.first_lane + lane).c_str(),
                  lane, problem.c_str()));
  }
};

}  // namespace

Observer* check_masks() { return new MaskChecker; }

}  // namespace sim
