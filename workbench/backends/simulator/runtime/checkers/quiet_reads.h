// Reads that no write can race with, as retarget/writes.cpp has found. They leave no history, and
// those within a window of written bytes need no check at all.
#pragma once

#include "checkers.h"

namespace sim {

class QuietReads : public Observer {
 public:
  bool is_in_window(u64 point, const char* address, u64 size) const {
    return windows_[point].holds(address, size);
  }
  bool is_quiet(const AccessPoint& point, const Allocation* allocation) const {
    return point.kind == Access::Read &&
           (allocation ? !may_be_written(*allocation) : point.is_uncontested_in_shared);
  }
  void open_window(u64 point, const Range& written);

  bool may_be_written(const Allocation& allocation) const {
    return allocation.writable_in == launch_ || kernel_->writes_anywhere ||
           (kernel_->writes_symbols && allocation.space == Space::Symbol);
  }
  // A kernel has reached this allocation from a pointer into another.
  void note_unforeseen_write(Allocation& allocation);

  void on_launch(const Launch& launch) override;
  void on_block(Block&) override { close(in_shared_); }
  void on_free_by_device() override { close(in_global_); }

 private:
  void close(std::vector<u32>& points);

  const Kernel* kernel_ = nullptr;
  u64 launch_ = 0;
  std::vector<Range> windows_{sim_module.access_points.size};
  std::vector<u32> in_shared_, in_global_;  // The points whose windows are open.
};

}  // namespace sim
