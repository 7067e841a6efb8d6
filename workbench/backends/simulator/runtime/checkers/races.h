// Two threads use the same bytes, one of them writing, with nothing to order them.
//
// Barriers order a block, and warp operations the lanes that take part. Between blocks, a fence
// after one access and an atomic or volatile read before the other count as an order, whatever
// their addresses: this misses some races, and reports no correct hand-over as one.
#pragma once

#include "history.h"

namespace sim {

class RaceChecker : public Observer {
 public:
  void check(const MemoryAccess& access);
  void on_fence(Block& block);

  // For the block's shared memory, `allocation` is null.
  History& history_of(const Block& block, Allocation* allocation);
  // One for the block, as of now, with no lanes yet.
  History::Entry new_entry(const Block& block, const ScreenedAccess& access);

  void on_launch(const Launch& launch) override;
  void on_block(Block& block) override;
  void on_meeting(const Meeting& meeting) override;
  void on_barrier(Block& block) override;

 private:
  struct BlockState {
    History shared{Block::kSharedCapacity};
    u32 barrier = 0, acquire = 0;
    u32 wave_met[kMaxLanes / 32] = {};  // When all lanes of each wave last met.
    u32 met[kMaxLanes][64] = {};        // When each lane last met each lane of its wave.
  };

  bool is_ordered_by_meeting_or_fence(const Use& earlier, const MemoryAccess& access,
                                      const BlockState& state) const;
  // Reports a race, unless the two are benign or ordered after all.
  void judge(const Use& earlier, const MemoryAccess& access);
  void start_history(Allocation& allocation) const;

  u32 now_ = 1, launch_start_ = 1;
  PerBlock<BlockState> states_;
  std::unordered_map<u32, u32> last_fence_;  // By block.
};

inline History& RaceChecker::history_of(const Block& block, Allocation* allocation) {
  if (!allocation) return states_.of(block).shared;
  if (!allocation->history || allocation->history->launch != launch_start_) [[unlikely]]
    start_history(*allocation);
  return *allocation->history;
}

inline void RaceChecker::check(const MemoryAccess& access) {
  BlockState& state = states_.of(access.block);
  const AccessPoint& point = access.point;
  if (point.is_atomic() && point.reads()) state.acquire = ++now_;
  Allocation* allocation = access.allocation;
  u32 since = allocation ? launch_start_ : state.barrier,
      block = access.block.number % Use::kBlocks;
  auto is_surely_ordered = [&](const Use& earlier) {
    return earlier.time < since || (earlier.block == block &&
                                    (earlier.lane == access.lane || earlier.time < state.barrier));
  };
  u64 offset = access.address - (allocation ? allocation->start : access.block.shared);
  Word* words = history_of(access.block, allocation).words();
  for_words(words, offset, access.size, [&](Word& word, u32 bytes) __attribute__((always_inline)) {
    auto compare_with = [&](const Use& earlier) {
      if (!is_surely_ordered(earlier) && earlier.bytes & bytes) judge(earlier, access);
    };
    Use use{now_, block, access.lane, u32(point.number), bytes};
    compare_with(word.write);
    if (point.writes()) {
      for (const Use& read : word.reads) compare_with(read);
      std::swap(word.write, use);
      // Other atomics do not race with this one, but may with a plain write that it replaces.
      if (!point.is_atomic() || use.time < since ||
          sim_module.access_points.rows[use.point].is_atomic())
        return;
    }
    // The first reader stays until it is ordered, since a later writer may race with it alone.
    const Use& first = word.reads[0];
    word.reads[!is_surely_ordered(first) && !is_ordered_by_meeting_or_fence(first, access, state)] =
        use;
  });
}

}  // namespace sim
