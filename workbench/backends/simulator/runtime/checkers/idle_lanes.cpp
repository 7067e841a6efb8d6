// Counts, by source line, the lanes that sit idle while others of their wave touch memory.
#include <algorithm>
#include <span>
#include <utility>

#include "idle_lanes.h"

namespace sim {

constexpr size_t kLinesReported = 5;

void IdleLanes::count(u32 point, const Span& lanes) {
  Use& use = uses_[point];
  if (!use.lanes) {
    use.counts = all_counts_ + touched_.size() * kLaneStride;
    touched_.push_back(point);
  }
  use.lanes = std::max(use.lanes, (lanes.lane + lanes.count + wave_size_ - 1) & -wave_size_);
  for (u32& count : std::span(use.counts + lanes.lane, lanes.count)) count++;
}

void IdleLanes::close_block() {
  for (u32 point : touched_) {
    Use& use = uses_[point];
    for (u32 first = 0; first < use.lanes; first += wave_size_) {
      // The wave ran the access as often as its busiest lane did.
      u32 most = 0;
      u64 active = 0;
      for (u32 count : std::span(use.counts + first, wave_size_))
        most = std::max(most, count), active += count;
      use.active += active;
      use.slots += u64(most) * wave_size_;
    }
    std::fill_n(use.counts, std::exchange(use.lanes, 0), 0);
  }
  touched_.clear();
}

void IdleLanes::on_block(Block& block) {
  close_block();
  threads_ = block.threads;
  waves_ = block.waves();
}

void IdleLanes::on_exit() {
  close_block();
  struct Line {
    const Location* where;
    u64 active, slots;
  };
  std::map<std::pair<const char*, u64>, Line> lines;
  for (const AccessPoint& point : sim_module.access_points) {
    const Use& use = uses_[point.number];
    if (!use.slots || point.where->is_in_library) continue;
    Line& line = lines[{point.where->file, point.where->line}];
    line.where = point.where, line.slots += use.slots, line.active += use.active;
  }
  std::vector<const Line*> wasteful;
  for (auto& [place, line] : lines)
    if (line.active * 4 <= line.slots * 3) wasteful.push_back(&line);
  std::ranges::sort(wasteful, std::greater(),
                    [](const Line* line) { return line->slots - line->active; });
  wasteful.resize(std::min(wasteful.size(), kLinesReported));
  for (const Line* line : wasteful)
    report("idle-lanes", Severity::Note, line->where,
           format("%lu of %lu lane slots (%.0f%%) are idle in this line's memory accesses, with %u "
                  "lanes a wave",
                  line->slots - line->active, line->slots,
                  100.0 - 100.0 * line->active / line->slots, wave_size_));
}

}  // namespace sim
