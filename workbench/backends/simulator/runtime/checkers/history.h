// Who has used each part of an allocation during a launch, or of shared memory since a barrier.
//
// While no write touches bytes that another access has used, nothing can race, and a list of whole
// spans of lanes is enough. The first access that needs more turns the list into a record by word.
#pragma once

#include <atomic>

#include "bits.h"
#include "block_observer.h"

namespace sim {

// Who made an access to part of a 4-byte word, and when.
struct Use {
  static constexpr u32 kBlocks = 1 << 22;

  u32 time;  // 0: nobody.
  u32 block : 22, lane : 10;
  u32 point : 27, is_silent : 1, bytes : 4;  // A silent store leaves memory as it was.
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

// Cores take turns at each 64 KiB of global memory, by one of 64 locks. One bit stands for each.
class Stripes {
 public:
  static constexpr u64 kAll = ~0ul;
  static u64 of(const Allocation& allocation, const char* start, u64 size);
  explicit Stripes(u64 stripes);
  ~Stripes();

 private:
  const u64 held_;
};

class History {
 public:
  struct Entry {
    Span span;  // Its addresses count from the start of the memory.
    u32 size, point, block;
    u32 time, since;  // `since` is the time of the block's last barrier. With no time, it is void.
  };

  explicit History(u64 bytes);
  History(const History&) = delete;
  ~History();

  // False if the entry may race. Each entry that was proposed must then be added, maybe as void.
  bool propose(const Entry& entry, Claim claim);
  // False if the list should end, since it takes more room than the words would.
  bool add(std::span<const Entry> entries);
  bool is_listing() const { return is_listing_; }
  void end_list();
  Word* words() const { return words_; }  // Once the list has ended.
  // All uses before `now` are ordered before all that follow.
  void start_list(u32 now);
  u32 start() const { return start_; }

 private:
  void clear_list();

  const u64 bytes_, reserved_;
  char* const memory_;
  Bits read_, written_;
  Word* const words_;
  std::atomic_flag adding_;
  std::vector<Entry> entries_;
  std::atomic<u32> start_ = 0;
  std::atomic<bool> is_listing_ = true;
};

// Begins a launch's record of global memory. Defined in races.cpp.
void start_histories(const Launch& launch);

}  // namespace sim
