#include "footprint.h"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "../host/footprint.h"
#include "../host/trace.h"
#include "bits.h"

namespace sim {
namespace {

bool follows_device = false;

struct Footprint {
  std::mutex mutex;
  std::map<std::pair<u64, const Allocation*>, Touch> hulls;  // By access point.
  std::vector<Touch> exact;
};

Touch touch_by(const AccessPoint& point, const char* start, u64 size, bool is_exact) {
  return {start, size, point.writes(), point.is_atomic(), is_exact, point.where};
}

// Keeps a bit for each byte that a point has used.
class FootprintObserver : public BlockObserver {
  using BlockObserver::BlockObserver;

  struct Page {
    u64 words[kPageBytes / 64 + 1] = {};
    Bits bits() { return Bits(reinterpret_cast<char*>(words)); }
  };
  struct Pages {
    std::map<u64, Page> all;
    u64 last_start = 0;
    Page* last = nullptr;
  };

  bool sees_accesses() const override { return true; }

  void on_access(MemoryAccess& access) override {
    if (!is_followed(access.range)) return;
    access.ignorable = 0;
    add(access.point, access.address, access.size);
  }

  void on_admitted(SpanAccess& access) override {
    if (!is_followed(access.range)) return;
    access.ignorable = 0;
    access.for_ranges([&](const char* start, u64 size) { add(access.point, start, size); });
  }

  void add(const AccessPoint& point, const char* start, u64 size) {
    Pages& pages = by_point_[point.number];
    for (u64 at = u64(start), end = at + size, next; at < end; at = next) {
      u64 page = at & -kPageBytes;
      next = std::min(end, page + kPageBytes);
      if (page != pages.last_start) pages.last = &pages.all[pages.last_start = page];
      pages.last->bits().set(at - page, next - at);
    }
  }

  void on_launch_end() override {
    for (auto& [number, pages] : by_point_) {
      const AccessPoint& point = sim_module.access_points.rows[number];
      const char* end = nullptr;
      std::vector<Touch>& touches = forever<Footprint>().exact;
      for (auto& [page_start, page] : pages.all)
        page.bits().for_runs(kPageBytes, [&](u64 offset, u64 size) {
          auto* start = reinterpret_cast<const char*>(page_start + offset);
          if (start == end)
            touches.back().size += size;
          else
            touches.push_back(touch_by(point, start, size, true));
          end = start + size;
        });
    }
    by_point_.clear();
  }

  std::unordered_map<u64, Pages> by_point_;
};

}  // namespace

BlockObserver* follow_footprint(Block& block) { return new FootprintObserver(block); }

bool is_followed(const Range& range) {
  static const bool checks = config().checks;
  return checks && range.allocation && (follows_device || !range.allocation->is_on_device()) &&
         range.start !=
             reinterpret_cast<char*>(running.block ? running.block->info.grid_workspace : nullptr);
}

void note_touch(const AccessPoint& point, const char* start, u64 size) {
  Footprint& footprint = forever<Footprint>();
  std::lock_guard lock(footprint.mutex);
  Touch& hull =
      footprint.hulls
          .try_emplace({point.number, find_allocation(start)}, touch_by(point, start, size, false))
          .first->second;
  const char* end = std::max(hull.start + hull.size, start + size);
  hull.start = std::min(hull.start, start);
  hull.size = end - hull.start;
}

std::vector<Touch> take_footprint() {
  Footprint& footprint = forever<Footprint>();
  for (auto& [key, hull] : std::exchange(footprint.hulls, {})) footprint.exact.push_back(hull);
  return std::exchange(footprint.exact, {});
}

void follow_device_memory() { follows_device = true; }

void ask_for_all_checks() {
  [[maybe_unused]] static bool asked = (Event("undecided").write(), true);
}

}  // namespace sim
