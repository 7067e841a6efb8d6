// Counts, by source line, the lanes that sit idle while others of their wave touch memory.
#include <algorithm>
#include <utility>

#include "idle_lanes.h"

namespace sim {

constexpr size_t kLinesReported = 5;

void IdleLanes::close_wave(Use& use, u32 wave) {
  // The wave ran the access as often as its busiest lane did.
  u32* counts = use.counts.data() + wave * wave_size_;
  use.slots += u64(*std::max_element(counts, counts + wave_size_)) * wave_size_;
  for (u32 lane = 0; lane < wave_size_; lane++) use.active += std::exchange(counts[lane], 0);
}

void IdleLanes::close_block() {
  for (u32 number : std::exchange(touched_, {})) {
    uses_[number].is_touched = false;
    for (u32 wave = 0; wave < waves_; wave++) close_wave(uses_[number], wave);
  }
}

void IdleLanes::on_block(Block& block) {
  close_block();
  waves_ = block.waves();
}

void IdleLanes::on_exit() {
  close_block();
  std::map<std::pair<const char*, u64>, Use> lines;
  for (const Use& use : uses_) {
    if (!use.where || use.where->is_in_library) continue;
    Use& line = lines[{use.where->file, use.where->line}];
    line.where = use.where, line.slots += use.slots, line.active += use.active;
  }
  std::vector<const Use*> wasteful;
  for (auto& [place, line] : lines)
    if (line.active * 4 <= line.slots * 3) wasteful.push_back(&line);
  std::ranges::sort(wasteful, std::greater(),
                    [](const Use* line) { return line->slots - line->active; });
  wasteful.resize(std::min(wasteful.size(), kLinesReported));
  for (const Use* line : wasteful)
    report("idle-lanes", Severity::Note, line->where,
           format("%lu of %lu lane slots (%.0f%%) are idle in this line's memory accesses, with %u "
                  "lanes a wave",
                  line->slots - line->active, line->slots,
                  100.0 - 100.0 * line->active / line->slots, wave_size_));
}

}  // namespace sim
