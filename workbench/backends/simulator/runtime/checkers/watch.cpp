#include "watch.h"

#include <utility>

#include "bounds.h"
#include "footprint.h"
#include "history.h"
#include "reports.h"
#include "sample.h"
#include "screening.h"

namespace sim {
namespace {

// The race checker comes last: what it admits, it has already noted.
constexpr BlockObserver* (*kObservers[])(Block&) = {
    check_barriers,   check_masks,      check_definedness, record_exchanges,
    count_idle_lanes, follow_footprint, check_races};

// What it costs to show the observers one access alone, against one among those of many lanes.
constexpr u64 kEffortOfAnAccess = 64;

std::vector<Watch*>& watches() { return forever<std::vector<Watch*>>(); }

[[gnu::destructor]] void write_coverage() {
  if (!config().checks) return;
  std::string rows;
  for (const Module* module : modules())
    for (const MarkedLine& line : module->lines) {
      bool has_run = std::ranges::any_of(watches(), [&](Watch* watch) {
        return watch->module() == module && watch->reached()[line.mark];
      });
      rows += format("%s[%s,%lu,%d]", rows.empty() ? "" : ",", quoted(line.file).c_str(), line.line,
                     has_run);
    }
  Event("coverage").json("lines", "[" + rows + "]").write();
}

template <typename T>
[[gnu::always_inline]] inline Spread spread_of(const char* bytes, u32 count) {
  auto* values = reinterpret_cast<const T*>(bytes);
  T least = values[0], greatest = values[0], bits = 0;
  for (u32 i = 0; i < count; i++)
    least = std::min(least, values[i]), greatest = std::max(greatest, values[i]), bits |= values[i];
  return {least, greatest, bits};
}

[[gnu::target_clones("avx512f", "avx2", "default")]] Spread find_spread(const char* values,
                                                                        u32 bytes_each, u32 count) {
  return bytes_each == 4 ? spread_of<i32>(values, count) : spread_of<i64>(values, count);
}

}  // namespace

Watch::Watch(Block& block)
    : block_(block),
      ranges_(sim_module.access_points.size),
      windows_(sim_module.access_points.size),
      reached_(reinterpret_cast<u8*>(reserve(sim_module.marks + 1))) {
  watches().push_back(this);
}

Watch::~Watch() = default;

void Watch::start_launch(const Launch& launch) {
  is_parallel = false;
  count_bad_accesses_anew();
  if (config().checks) start_histories(launch);
}

void Watch::end_launch() {
  for (Watch* watch : watches()) {
    watch->close_all();
    watch->notify(&BlockObserver::on_pause);
    watch->notify(&BlockObserver::on_launch_end);
    Sample::spend(std::exchange(watch->effort_, 0));
  }
  flush_kernel_reports();
}

void Watch::forget_ranges() {
  for (Watch* watch : watches()) watch->close_all();
}

void Watch::start_block(bool is_sampled) {
  close_windows();
  if (std::exchange(holds_undefined, false)) block_.clear_origins();
  Sample::spend(std::exchange(effort_, 0));
  if (!(block_.is_sampled = is_sampled)) return notify(&BlockObserver::on_pause);
  if (observers_.empty())
    for (auto make : kObservers)
      if (BlockObserver* observer = make(block_)) observers_.emplace_back(observer);
  notify(&BlockObserver::on_block);
  access_observers_.clear();
  for (auto& observer : observers_)
    if (observer->sees_accesses()) access_observers_.push_back(observer.get());
}

void Watch::end_turn(Sample& sample) {
  Sample::spend(std::exchange(effort_, 0));
  if (!block_.is_sampled || !sample.drops(block_.number)) return;
  notify(&BlockObserver::on_fence);  // Its real fences will go unseen.
  start_block(false);
}

bool Watch::look_up(const AccessPoint& point, const char* address, u64 size) {
  Range found = range_around(block_, point, address);
  if (!found.holds(address, size)) return false;
  close_window(point);
  if (!std::exchange(ranges_[point.number], found).start) with_range_.push_back(point.number);
  if (Allocation* allocation = found.allocation; allocation && config().checks) {
    if (!is_followed(found) &&
        allocation->start != reinterpret_cast<char*>(block_.info.grid_workspace))
      note_touch(point, allocation->start, allocation->size);
    if (point.writes() && allocation->marked_by != block_.info.writer) allocation->marked_by = 0;
    if (point.reads() && allocation->undefined_in && allocation->undefined_in != launch_count())
      allocation->undefined_in = 0;
  }
  return true;
}

void Watch::set_window(const AccessPoint& point, const char* start, u64 size) {
  if (!point.size || size < point.size) return;
  Window& window = windows_[point.number];
  if (!window.start) with_window_.push_back(point.number);
  window = {u64(start), size - point.size + 1};
}

// Outside the sample, the window of followed memory is just wide enough for what has been used.
void Watch::close_window(const AccessPoint& point) {
  Window& window = windows_[point.number];
  if (window.limit && !block_.is_sampled && is_followed(ranges_[point.number]))
    note_touch(point, reinterpret_cast<const char*>(window.start), window.limit + point.size - 1);
  window.limit = 0;
}

void Watch::close_windows() {
  for (u32 point : with_window_) {
    close_window(sim_module.access_points.rows[point]);
    windows_[point] = {};
  }
  with_window_.clear();
}

void Watch::close_all() {
  close_windows();
  for (u32 point : with_range_) ranges_[point] = {};
  with_range_.clear();
}

bool Watch::open_window(const AccessPoint& point, const char* start, const char* end) {
  const Range* range = start < end ? find(point, start, end - start) : nullptr;
  if (!range) return false;
  if (!is_followed(*range)) {
    set_window(point, range->start, range->size);
  } else if (!point.size) {
    note_touch(point, start, end - start);
  } else {
    if (auto [first, limit] = windows_[point.number]; limit) {
      start = std::min(start, reinterpret_cast<const char*>(first));
      end = std::max(end, reinterpret_cast<const char*>(first + limit + point.size - 1));
    }
    set_window(point, start, end - start);
  }
  return true;
}

Checked Watch::check(const AccessPoint& point, u32 lane, const char* address, u64 size,
                     const char* stored) {
  if (u64(address) & (point.alignment - 1)) [[unlikely]]
    check_misaligned(block_, point, lane, address);
  if (!size || is_in_window(point, address, address + size)) return {address, 0, 0};
  const Range* range = find(point, address, size);
  if (!range) [[unlikely]] {
    if (Range own = own_data_around(address); own.holds(address, size)) {
      close_window(point);
      ranges_[point.number].allocation = nullptr, ranges_[point.number].size = 0;
      return set_window(point, own.start, own.size), Checked{address, 0, 0};
    }
    return {check_outside(block_, point, lane, address, size), 0, 0};
  }
  if (!block_.is_sampled)
    return open_window(point, address, address + size), Checked{address, 0, 0};
  effort_ += kEffortOfAnAccess;
  MemoryAccess access{{point, address, size, *range, range->size}, lane, stored};
  for (BlockObserver* observer : access_observers_) observer->on_access(access);
  if (access.ignorable) set_window(point, range->start, access.ignorable);
  return {address, access.origin, access.undefined_bytes};
}

bool Watch::passes_screen(const Code& code, u32 first_lane, u32 count) {
  if (!code.inspector) return false;
  if (!screener_) screener_ = std::make_unique<Screener>(*this);
  return screener_->passes(code, first_lane, count);
}

Checked sim_access(u32 point, u32 lane, const char* address, u64 size, const char* stored) {
  return running.block->watch->check(sim_module.access_points.rows[point], lane, address, size,
                                     stored);
}

bool sim_open_window(u32 point, const char* start, const char* end, bool looks_ahead) {
  Block& block = *running.block;
  // The lanes may stop short of `end`, and a footprint that is too wide can cost another run.
  if (block.is_sampled || (looks_ahead && is_followed({start, 0, find_allocation(start)})))
    return false;
  return block.watch->open_window(sim_module.access_points.rows[point], start, end);
}

void sim_spread(const char* values, u32 bytes_each, u32 count, Spread* spread) {
  *spread = find_spread(values, bytes_each, count);
}

void sim_fence() {
  if (running.block->is_sampled) running.block->watch->notify(&BlockObserver::on_fence);
}

}  // namespace sim
