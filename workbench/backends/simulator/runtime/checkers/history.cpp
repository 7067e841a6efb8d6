#include "history.h"

#include <sys/mman.h>

#include <bit>
#include <thread>

namespace sim {
namespace {

struct alignas(64) Lock {
  std::atomic_flag flag;
} locks[64];

void acquire(std::atomic_flag& flag) {
  for (u32 tries = 1; flag.test_and_set(std::memory_order_acquire); tries++)
    if (tries % 256 == 0) std::this_thread::yield();
}

}  // namespace

u64 Stripes::of(const Allocation& allocation, const char* start, u64 size) {
  u64 offset = start - allocation.start, first = offset >> 16;
  u64 count = ((offset + size - 1) >> 16) - first + 1;
  return count >= 64 ? kAll : std::rotl((1ul << count) - 1, first + (u64(allocation.start) >> 12));
}

Stripes::Stripes(u64 stripes) : held_(stripes) {
  for_lanes(held_, [](u32 stripe) { acquire(locks[stripe].flag); });
}

Stripes::~Stripes() {
  for_lanes(held_, [](u32 stripe) { locks[stripe].flag.clear(std::memory_order_release); });
}

History::History(u64 bytes)
    : bytes_(bytes),
      reserved_(2 * Bits::bytes_for(bytes) + (bytes / 4 + 1) * sizeof(Word)),
      memory_(reserve(reserved_)),
      read_(memory_),
      written_(memory_ + Bits::bytes_for(bytes)),
      words_(reinterpret_cast<Word*>(memory_ + 2 * Bits::bytes_for(bytes))) {}

History::~History() { munmap(memory_, reserved_); }

bool History::propose(const Entry& entry, Claim claim) {
  if (!is_listing_) return false;
  if (claim == Claim::None) return true;
  if (claim == Claim::Write && entry.span.overlaps_itself(entry.size)) return false;
  bool is_free = true;
  entry.span.for_ranges(entry.size, [&](u64 offset, u64 size) {
    is_free &= !written_.any(offset, size) && !(claim == Claim::Write && read_.any(offset, size));
    (claim == Claim::Write ? written_ : read_).set(offset, size);
  });
  return is_free;
}

bool History::add(std::span<const Entry> entries) {
  acquire(adding_);
  entries_.insert(entries_.end(), entries.begin(), entries.end());
  bool is_short = entries_.size() <= 4096 + bytes_ / 8;
  adding_.clear(std::memory_order_release);
  return is_short;
}

void History::clear_list() {
  for (const Entry& entry : entries_)
    entry.span.for_ranges(entry.size, [&](u64 offset, u64 size) {
      read_.clear(offset, size);
      written_.clear(offset, size);
    });
  entries_.clear();
}

void History::start_list(u32 now) {
  clear_list();
  is_listing_.store(true, std::memory_order_relaxed);
  start_.store(now, std::memory_order_release);
}

void History::end_list() {
  for (const Entry& entry : entries_) {
    bool writes = sim_module.access_points.rows[entry.point].writes();
    for (u32 i = 0; entry.time && i < entry.span.count; i++)
      for_words(words_, entry.span.at(i), entry.size, [&](Word& word, u32 bytes) {
        Use use{entry.time, entry.block, entry.span.lane + i, entry.point, false, bytes};
        const Use& first = word.reads[0];
        bool is_ordered =
            first.time < start_ ||
            (first.block == use.block && (first.time < entry.since || first.lane == use.lane));
        (writes ? word.write : word.reads[!is_ordered]) = use;
      });
  }
  clear_list();
  is_listing_.store(false, std::memory_order_release);
}

}  // namespace sim
