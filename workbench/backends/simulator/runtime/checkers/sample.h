// Which blocks of a launch the observers see.
//
// They see all blocks of a short run. Of a long one they see the first and last blocks of each new
// kind of launch, and a few of the others. Blocks are taken in pairs, since neighbours race.
#pragma once

#include <atomic>

#include "../host/launch.h"

namespace sim {

class Sample {
 public:
  explicit Sample(const Launch& launch);
  ~Sample();

  bool takes(u64 block) { return is_checked_ && decide(block); }
  // For blocks that wait for each other, and so all start before any has spent its share.
  bool drops(u64 block);
  // The choice depends on the blocks so far. To be the same in each run, they must take turns.
  bool needs_order() const { return takes_all_ && !is_unlimited_; }

  // Counts the work of the observers, in units of about half a nanosecond.
  static void spend(u64 effort);

 private:
  bool decide(u64 block);
  bool is_picked(u64 block) const;

  const bool is_checked_, is_unlimited_;
  const u64 blocks_;
  bool takes_all_ = false, takes_ends_ = false;
  u64 earlier_blocks_ = 0;  // Those of the earlier launches of this kind.
  std::atomic<u64> taken_ = 0;
};

}  // namespace sim
