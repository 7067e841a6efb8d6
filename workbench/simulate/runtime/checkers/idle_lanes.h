#pragma once

#include "checkers.h"

namespace sim {

class IdleLanes : public Observer {
 public:
  void check(const MemoryAccess& access) {
    Use& use = uses_[access.point.number];
    if (!use.is_touched) {
      use.is_touched = true;
      use.where = access.point.where;
      use.counts.resize(kMaxLanes);
      touched_.push_back(access.point.number);
    }
    use.counts[access.lane]++;
  }

  void on_block(Block& block) override;
  void on_exit() override;

 private:
  struct Use {
    const Location* where = nullptr;
    std::vector<u32> counts;  // By lane, in the running block.
    u64 active = 0, slots = 0;
    bool is_touched = false;
  };

  void close_wave(Use& use, u32 wave);
  void close_block();

  const u32 wave_size_ = config().device.wave_size;
  u32 waves_ = 0;
  std::vector<Use> uses_{sim_module.access_points.size};
  std::vector<u32> touched_;
};

}  // namespace sim
