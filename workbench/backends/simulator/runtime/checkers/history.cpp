#include "history.h"

#include <sys/mman.h>

#include <span>

namespace sim {

History::History(u64 bytes)
    : bytes_(bytes),
      reserved_(2 * Bits::bytes_for(bytes) + (bytes / 4 + 1) * sizeof(Word)),
      memory_(reserve(reserved_)),
      read_(memory_),
      written_(memory_ + Bits::bytes_for(bytes)),
      words_(reinterpret_cast<Word*>(memory_ + 2 * Bits::bytes_for(bytes))) {}

History::~History() { munmap(memory_, reserved_); }

bool History::propose(const Entry& entry, Claim claim) {
  // The list never takes much more room than the words would.
  if (!is_listing_ || entries_.size() > 4096 + bytes_ / 8) return false;
  entries_.push_back(entry);
  if (claim == Claim::None) return true;
  if (claim == Claim::Write && entry.span.overlaps_itself(entry.size)) return false;
  bool is_free = true;
  entry.span.for_ranges(entry.size, [&](u64 offset, u64 size) {
    is_free &= !written_.any(offset, size) && !(claim == Claim::Write && read_.any(offset, size));
    (claim == Claim::Write ? written_ : read_).set(offset, size);
  });
  return is_free;
}

void History::start_list() {
  for (const Entry& entry : entries_)
    entry.span.for_ranges(entry.size, [&](u64 offset, u64 size) {
      read_.clear(offset, size);
      written_.clear(offset, size);
    });
  entries_.clear();
  accepted_ = 0;
  is_listing_ = true;
}

void History::end_list() {
  u32 first_time = accepted_ ? entries_[0].time : 0;
  for (const Entry& entry : std::span(entries_.data(), accepted_)) {
    bool writes = sim_module.access_points.rows[entry.point].writes();
    for (u32 i = 0; i < entry.span.count; i++)
      for_words(words_, entry.span.at(i), entry.size, [&](Word& word, u32 bytes) {
        Use use{entry.time, entry.block, entry.span.lane + i, entry.point, bytes};
        const Use& first = word.reads[0];
        bool is_ordered =
            first.time < first_time ||
            (first.block == use.block && (first.time < entry.since || first.lane == use.lane));
        (writes ? word.write : word.reads[!is_ordered]) = use;
      });
  }
  start_list();
  is_listing_ = false;
}

}  // namespace sim
