// Who has used each part of an allocation during a launch, or of shared memory since a barrier.
//
// While no write touches bytes that another access has used, nothing can race, and a list of whole
// spans of lanes is enough. The first access that needs more turns the list into a record by word.
#pragma once

#include "bits.h"
#include "checkers.h"

namespace sim {

// Who made an access to part of a 4-byte word, and when.
struct Use {
  static constexpr u32 kBlocks = 1 << 22;

  u32 time;  // 0: nobody.
  u32 block : 22, lane : 10;
  u32 point : 28, bytes : 4;
};

struct Word {
  Use write, reads[2];
};

// Calls `visit(word, bytes)` for each word that a range of bytes touches.
template <typename Visit>
void for_words(Word* words, u64 offset, u64 size, Visit visit) {
  u64 last = offset + size - 1;
  u32 bytes = 0xf << offset % 4;
  for (u64 index = offset / 4; index <= last / 4; index++, bytes = 0xf)
    visit(words[index], bytes & (index < last / 4 ? 0xf : 0xf >> (3 - last % 4)));
}

class History {
 public:
  struct Entry {
    Span span;  // Its addresses count from the start of the memory.
    u32 size, point, block;
    u32 time, since;  // `since` is the time of the block's last barrier.
  };

  explicit History(u64 bytes);
  History(const History&) = delete;
  ~History();

  // False if the entry may race, or there is no list any more. Then words() must be called.
  bool propose(const Entry& entry, Claim claim);
  void accept_proposals() { accepted_ = entries_.size(); }
  // Ends the list. Proposals that were not accepted are dropped.
  Word* words() {
    if (is_listing_) end_list();
    return words_;
  }
  // All uses so far are ordered before all that follow.
  void start_list();

  u64 launch = 0;  // The last in which it was used.

 private:
  void end_list();

  const u64 bytes_, reserved_;
  char* const memory_;
  Bits read_, written_;
  Word* const words_;
  std::vector<Entry> entries_;
  size_t accepted_ = 0;
  bool is_listing_ = true;
};

}  // namespace sim
