// Counts, by source line, the lanes that sit idle while others of their wave touch memory.
#include <algorithm>
#include <utility>

#include "reports.h"

namespace sim {
namespace {

constexpr size_t kLinesReported = 5;
// Counting needs a call for each access, so it ends for a kernel after this many.
constexpr u64 kMostCounted = 2'000'000;

struct Line {
  const Location* where;
  u64 active = 0, slots = 0;
};
using Lines = std::map<std::pair<const char*, u64>, Line>;

class IdleLanes : public BlockObserver {
  using BlockObserver::BlockObserver;

  struct Use {
    std::vector<u32> counts;  // By lane, in the running block.
    u64 active = 0, slots = 0;
  };

  bool sees_accesses() const override { return counted_.at(kernel()) < kMostCounted; }
  void on_block() override {
    close_block();
    kernel_ = block_.launch->kernel;
  }

  void on_access(MemoryAccess& access) override {
    access.ignorable = 0;
    counts_of(access.point)[access.lane]++;
  }

  void on_admitted(SpanAccess& access) override {
    access.ignorable = 0;
    u32* counts = counts_of(access.point);
    for (const Span& span : access.spans)
      for (u32& count : std::span(counts + span.lane, span.count)) count++;
  }

  u32* counts_of(const AccessPoint& point) {
    Use& use = uses_[point.number];
    if (use.counts.empty()) {
      use.counts.resize(block_.waves() * block_.wave_size);
      touched_.push_back(point.number);
    }
    return use.counts.data();
  }

  void close_block() {
    for (u32 point : touched_) {
      Use& use = uses_[point];
      for (u32 first = 0; first < use.counts.size(); first += block_.wave_size) {
        // The wave ran the access as often as its busiest lane did.
        u64 most = 0, active = 0;
        for (u64 count : std::span(&use.counts[first], block_.wave_size))
          most = std::max(most, count), active += count;
        use.active += active;
        use.slots += most * block_.wave_size;
        counted_[kernel()] += active;
      }
      use.counts.clear();
      used_.insert(point);
    }
    touched_.clear();
  }

  void on_launch_end() override {
    close_block();
    for (u32 point : std::exchange(used_, {})) {
      const Location* where = sim_module.access_points.rows[point].where;
      if (where->is_in_library) continue;
      Line& line = forever<Lines>().try_emplace({where->file, where->line}, where).first->second;
      line.active += std::exchange(uses_[point].active, 0);
      line.slots += std::exchange(uses_[point].slots, 0);
    }
  }

  u64 kernel() const { return kernel_ - sim_module.kernels.rows; }

  const Kernel* kernel_ = nullptr;
  std::vector<Use> uses_{sim_module.access_points.size};
  std::vector<u32> touched_;
  std::set<u32> used_;
  std::vector<u64> counted_ = std::vector<u64>(sim_module.kernels.size);
};

[[gnu::destructor]] void report_idle_lanes() {
  std::vector<const Line*> wasteful;
  for (auto& [place, line] : forever<Lines>())
    if (line.active * 4 <= line.slots * 3) wasteful.push_back(&line);
  std::ranges::sort(wasteful, std::greater(),
                    [](const Line* line) { return line->slots - line->active; });
  wasteful.resize(std::min(wasteful.size(), kLinesReported));
  for (const Line* line : wasteful)
    report(
        "idle-lanes", Severity::Note, line->where,
        format("%lu of %lu lane slots (%.0f%%) are idle in this line's memory accesses, with %lu "
               "lanes a wave",
               line->slots - line->active, line->slots, 100.0 - 100.0 * line->active / line->slots,
               config().device.wave_size));
}

}  // namespace

BlockObserver* count_idle_lanes(Block& block) {
  return config().counts_idle_lanes ? new IdleLanes(block) : nullptr;
}

}  // namespace sim
