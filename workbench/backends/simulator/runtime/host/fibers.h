// Lanes with stacks of their own, for kernels that cannot be split: those whose lanes meet inside
// a recursive function, or one that is called through a pointer.
#pragma once

#include <ucontext.h>

#include <vector>

#include "block.h"

namespace sim {

class Fibers {
 public:
  explicit Fibers(Block& block);
  void start(u32 lane);
  void resume(u32 lane);
  void suspend(u32 site);
  bool holds(const char* address) const { return u64(address - stacks_) < kMaxLanes * kStackBytes; }
  u64 switches() const { return switches_; }

 private:
  static constexpr u64 kStackBytes = 256 << 10;
  static void run_lane();

  Block& block_;
  char* stacks_;
  ucontext_t scheduler_;
  std::vector<ucontext_t> lanes_;
  u64 switches_ = 0;
};

}  // namespace sim
