#pragma once

#include "checkers.h"

namespace sim {

class IdleLanes : public Observer {
 public:
  void count(u32 point, u32 lane) {
    if (lane < uses_[point].lanes)
      uses_[point].counts[lane]++;
    else
      count(point, Span{0, 0, u16(lane), 1});
  }
  void count(u32 point, const Span& lanes);
  void count_whole_block(u32 point) {
    uses_[point].active += threads_;
    uses_[point].slots += waves_ * wave_size_;
  }

  void on_block(Block& block) override;
  void on_exit() override;

 private:
  struct Use {
    u32* counts = nullptr;  // By lane, in the running block.
    u32 lanes = 0;          // To the end of the last wave that has counted any.
    u64 active = 0, slots = 0;
  };

  void close_block();

  const u32 wave_size_ = config().device.wave_size;
  u32 threads_ = 0, waves_ = 0;
  std::vector<Use> uses_{sim_module.access_points.size};
  std::vector<u32> touched_;
  u32* const all_counts_ =
      reinterpret_cast<u32*>(reserve((uses_.size() + 1) * kLaneStride * sizeof(u32)));
};

}  // namespace sim
