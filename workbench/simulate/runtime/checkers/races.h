// Two threads use the same bytes, one of them writing, with nothing to order them.
//
// Barriers order a block, and warp operations the lanes that take part. Between blocks, a fence
// after one access and an atomic or volatile read before the other count as an order, whatever
// their addresses: this misses some races, and reports no correct hand-over as one.
#pragma once

#include <unordered_map>

#include "checkers.h"

namespace sim {

// Who made an access to part of a 4-byte word, and when.
struct Use {
  u32 time;  // 0: nobody.
  u32 block : 22, lane : 10;
  u32 point : 28, bytes : 4;
};

struct Word {
  Use write, reads[2];
};

class RaceChecker : public Observer {
 public:
  void check(const MemoryAccess& access);
  // Whether the running block has written any of these bytes of shared memory.
  bool has_written(const MemoryAccess& access);
  void on_fence(Block& block);

  void on_launch(const Launch& launch) override;
  void on_block(Block& block) override;
  void on_meeting(const Meeting& meeting) override;
  void on_barrier(Block& block) override;

 private:
  struct BlockState {
    Word* shared_words =
        reinterpret_cast<Word*>(reserve(Block::kSharedCapacity / 4 * sizeof(Word)));
    u32* shared_written = reinterpret_cast<u32*>(reserve(Block::kSharedCapacity * sizeof(u32)));
    u32 start = 0, barrier = 0, acquire = 0;
    u32 met[kMaxLanes][64];  // When each lane last met each lane of its wave.
  };

  BlockState& state_of(Block& block);
  Word* words_for(const MemoryAccess& access, BlockState& state, u64& offset);
  bool is_ordered(const Use& earlier, const MemoryAccess& access, const BlockState& state) const;
  void report_race(const Use& earlier, const MemoryAccess& access) const;

  u32 now_ = 1, launch_start_ = 1;
  std::unordered_map<Block*, std::unique_ptr<BlockState>> states_;
  std::unordered_map<u32, u32> last_fence_;                              // By block.
  std::unordered_map<const char*, std::pair<Word*, u64>> global_words_;  // By allocation.
  Block* last_block_ = nullptr;
  BlockState* last_state_ = nullptr;
  const Allocation* last_allocation_ = nullptr;
  Word* last_words_ = nullptr;
};

}  // namespace sim
