// Checks the addresses of many lanes at once, before they run (see Screen in abi.h).
//
// This reports nothing. On any doubt it leaves no trace, and the lanes run with a check for each
// access.
#include "../host/faults.h"
#include "accesses.h"

namespace sim {
namespace {

// How many of `addresses`, from the first, lie `stride` apart.
[[gnu::target_clones("avx512f", "avx2", "default")]] u32 evenly_spaced(const u64* addresses,
                                                                       u32 count, u64 stride) {
  using Eight [[gnu::vector_size(64), gnu::aligned(8)]] = u64;
  Eight expected = addresses[0] + Eight{0, 1, 2, 3, 4, 5, 6, 7} * stride;
  u32 found = 0;
  for (; found + 16 <= count; found += 16, expected += 16 * stride) {
    auto* next = reinterpret_cast<const Eight*>(addresses + found);
    if (__builtin_reduce_or((next[0] ^ expected) | (next[1] ^ (expected + 8 * stride)))) break;
  }
  while (found < count && addresses[found] == addresses[0] + found * stride) found++;
  return found;
}

// The addresses of one row of Exchange::addresses.
struct Row {
  std::vector<Span> spans;
  u64 lowest, highest;
  u32 lanes;

  void read(const u64* addresses, u32 lane, u32 end) {
    spans.clear();
    lowest = ~0ul, highest = 0, lanes = 0;
    while (lane < end) {
      u64 address = addresses[lane];
      i64 stride = lane + 1 < end && address != kNoAddress ? addresses[lane + 1] - address : 0;
      if (stride != i32(stride)) stride = 0;
      Span span{address, i32(stride), u16(lane),
                u16(evenly_spaced(addresses + lane, end - lane, stride))};
      lane += span.count;
      if (address == kNoAddress) continue;
      spans.push_back(span);
      lowest = std::min({lowest, address, span.at(span.count - 1)});
      highest = std::max({highest, address, span.at(span.count - 1)});
      lanes += span.count;
    }
  }
};

class Screener {
 public:
  bool passes(Block& block, const Screen& screen, u32 lane, u32 count) {
    if (!runs_without_fault([&] { block.run_region(screen.inspector, lane, count); })) return false;
    histories_.clear();
    shared_writes_.clear();
    u64 rows_read = 0;
    for (const ScreenedAccess& access : screen.accesses) {
      Row& row = rows_[access.row];
      if (access.row == rows_read)
        row.read(block.exchange->addresses[rows_read++], lane, lane + count);
      if (!row.lanes || is_harmless(block, access, row)) continue;
      for (History* history : histories_) history->words();
      return false;
    }
    accept(block, screen);
    return true;
  }

 private:
  bool is_harmless(Block& block, const ScreenedAccess& access, const Row& row) {
    auto& [quiet, bounds, uninitialized, races, idle_lanes] = *checkers;
    if (row.highest - row.lowest > kShadowedBytes) return false;
    const char* start = reinterpret_cast<const char*>(row.lowest + access.offset);
    u64 extent = row.highest - row.lowest + access.size;
    bool writes_later = access.claim == Claim::Write;
    if (!writes_later && quiet.is_in_window(access.point, start, extent)) return true;

    const AccessPoint& point = sim_module.access_points.rows[access.point];
    const Range* range = bounds.find(block, point, start, extent);
    if (!range || is_followed(range->allocation)) return false;
    if (writes_later && range->allocation && !quiet.may_be_written(*range->allocation))
      return false;
    if (point.reads()) {
      Range written = range->first(uninitialized.written_prefix(block, *range));
      if (!written.holds(start, extent) && !is_all_written(block, access, row, *range))
        return false;
      if (!writes_later && quiet.is_quiet(point, range->allocation))
        return quiet.open_window(access.point, written), true;
    } else if (!range->allocation) {
      shared_writes_.push_back(&access);
    }
    History& history = *histories_.emplace_back(&races.history_of(block, range->allocation));
    History::Entry entry = races.new_entry(block, access);
    u64 base = u64(range->allocation ? range->start : block.shared);
    return std::ranges::all_of(row.spans, [&](const Span& span) {
      entry.span = span.moved_by(access.offset - base);
      return history.propose(entry, access.claim);
    });
  }

  template <typename Visit>
  static void for_ranges(const ScreenedAccess& access, const Row& row, Visit visit) {
    for (const Span& span : row.spans)
      span.moved_by(access.offset).for_ranges(access.size, [&](u64 address, u64 size) {
        visit(reinterpret_cast<const char*>(address), size);
      });
  }

  static bool is_all_written(Block& block, const ScreenedAccess& access, const Row& row,
                             const Range& range) {
    bool all = true;
    for_ranges(access, row, [&](const char* address, u64 size) {
      all &= checkers->uninitialized.is_all_written(block, range, address, size);
    });
    return all;
  }

  void accept(Block& block, const Screen& screen) {
    for (History* history : histories_) history->accept_proposals();
    for (const ScreenedAccess* write : shared_writes_)
      for_ranges(*write, rows_[write->row], [&](const char* address, u64 size) {
        checkers->uninitialized.note_shared_write(block, address, size);
      });
    for (const ScreenedAccess& access : screen.accesses) {
      const Row& row = rows_[access.row];
      if (row.lanes == block.threads)
        checkers->idle_lanes.count_whole_block(access.point);
      else
        for (const Span& span : row.spans) checkers->idle_lanes.count(access.point, span);
    }
  }

  Row rows_[kAddressRows];
  std::vector<History*> histories_;
  std::vector<const ScreenedAccess*> shared_writes_;
};

}  // namespace

bool passes_screen(Block& block, const Screen& screen, u32 first_lane, u32 count) {
  return forever<Screener>().passes(block, screen, first_lane, count);
}

}  // namespace sim
