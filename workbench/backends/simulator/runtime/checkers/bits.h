#pragma once

#include <algorithm>

#include "../abi.h"

namespace sim {

// One bit for each byte of some memory.
class Bits {
 public:
  static u64 bytes_for(u64 count) { return (count / 64 + 1) * sizeof(u64); }
  explicit Bits(char* zeros) : words_(reinterpret_cast<u64*>(zeros)) {}

  void set(u64 first, u64 count) {
    visit(first, count, [](u64& word, u64 mask) { word |= mask; });
  }
  void clear(u64 first, u64 count) {
    visit(first, count, [](u64& word, u64 mask) { word &= ~mask; });
  }
  bool any(u64 first, u64 count) const {
    u64 found = 0;
    visit(first, count, [&](u64 word, u64 mask) { found |= word & mask; });
    return found;
  }
  // How many bits in a row are set from `first` on, up to `limit`.
  u64 leading(u64 first, u64 limit) const {
    u64 index = first / 64, gaps = ~words_[index] & ~0ul << first % 64;
    while (!gaps && (index + 1) * 64 < first + limit) gaps = ~words_[++index];
    return std::min(limit, index * 64 + __builtin_ctzg(gaps, 64) - first);
  }
  // Calls `visit(first, count)` for each row of set bits among the first `limit`.
  template <typename Visit>
  void for_runs(u64 limit, Visit visit) const {
    for (u64 at = 0; at < limit;) {
      u64 rest = words_[at / 64] >> at % 64;
      at = rest ? at + __builtin_ctzl(rest) : (at | 63) + 1;
      if (!rest) continue;
      u64 count = leading(at, limit - at);
      visit(at, count);
      at += count;
    }
  }

 private:
  template <typename Visit>
  void visit(u64 first, u64 count, Visit apply) const {
    u64 end = first + count, mask = ~0ul << first % 64, index = first / 64;
    if (index < end / 64) {
      apply(words_[index++], mask);
      for (mask = ~0ul; index < end / 64; index++) apply(words_[index], ~0ul);
    }
    if (end % 64) apply(words_[index], mask & ((1ul << end % 64) - 1));
  }

  u64* words_;
};

}  // namespace sim
