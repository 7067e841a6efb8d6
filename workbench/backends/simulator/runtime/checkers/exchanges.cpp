// Records what each lane gave and got in the shuffles and ballots of one launch.
#include "checkers.h"

namespace sim {
namespace {

constexpr u64 kMaxExchanges = 200'000;

class ExchangeRecorder : public Observer {
  void on_refused_launch(const Launch&) override { refused_++; }

  void on_meeting(const Meeting& meeting) override {
    bool is_shuffle = meeting.site.op == Op::Gather;
    if (launch_count() + refused_ != config().watch_lanes ||
        (!is_shuffle && meeting.site.op != Op::Ballot) || count_ >= kMaxExchanges)
      return;
    const Exchange& e = *meeting.block.exchange;
    const Location* where = meeting.site.where;
    std::string rows;
    for_lanes(meeting.lanes, [&](u32 lane) {
      u32 i = meeting.first_lane + lane;
      rows += format(
          "%s[%s,%lu,\"%s\",%lu,%u,%u,%lu,%s]", rows.empty() ? "" : ",",
          quoted(where->file).c_str(), where->line, is_shuffle ? "shuffle" : "ballot",
          meeting.block.number, i, e.value[i], is_shuffle ? e.result[i] : e.collected[i],
          is_shuffle && e.source[i] != kNoLane ? std::to_string(e.source[i]).c_str() : "null");
      count_++;
    });
    Event("exchanges").json("rows", "[" + rows + "]").write();
  }

  u64 refused_ = 0, count_ = 0;
};

}  // namespace

Observer* record_exchanges() { return new ExchangeRecorder; }

}  // namespace sim
