#include "sample.h"

#include <bit>

#include "../host/trace.h"

namespace sim {
namespace {

// About a fifth of a second. Each kernel adds its own share, so that a late one is seen too.
constexpr i64 kEffortOfARun = 400'000'000, kEffortOfAKernel = 30'000'000;
constexpr u64 kBlocksAtEachEnd = 2;
constexpr u64 kPeriod = 4093;        // A prime, so that the pairs wander over a grid's rows.
constexpr u64 kMostKinds = 1 << 16;  // A program may launch on new buffers each time.

struct Kind {
  u64 launches = 0, blocks = 0;
};

struct Totals {
  std::atomic<i64> credit = kEffortOfARun;
  std::set<const Kernel*> kernels;
  std::map<std::vector<u64>, Kind> kinds;
  u64 blocks = 0, sampled = 0;
};

// The kernel, its shape, and the allocations that it is given.
std::vector<u64> kind_of(const Launch& launch) {
  Dim3 grid = launch.grid, block = launch.block;
  std::vector<u64> kind = {
      u64(launch.kernel), launch.shared_bytes, grid.x, grid.y, grid.z, block.x, block.y, block.z};
  for (const PointerArgument& argument : launch.kernel->pointers)
    if (const Allocation* allocation = find_allocation(launch.pointer(argument)))
      kind.push_back(u64(allocation->start));
  return kind;
}

[[gnu::destructor]] void write_totals() {
  const Totals& totals = forever<Totals>();
  if (config().checks)
    Event("sample").number("blocks", totals.blocks).number("sampled", totals.sampled).write();
}

}  // namespace

Sample::Sample(const Launch& launch)
    : is_checked_(config().checks),
      is_unlimited_(config().checks_all || config().watch_lanes),
      blocks_(launch.blocks()) {
  if (!is_checked_) return;
  Totals& totals = forever<Totals>();
  if (totals.kernels.insert(launch.kernel).second)
    totals.credit = std::max<i64>(totals.credit, kEffortOfAKernel);
  takes_all_ = is_unlimited_ || totals.credit > 0;
  if (totals.kinds.size() > kMostKinds) totals.kinds.clear();
  Kind& kind = totals.kinds[kind_of(launch)];
  takes_ends_ = std::has_single_bit(++kind.launches);
  earlier_blocks_ = kind.blocks;
  kind.blocks += blocks_;
}

Sample::~Sample() {
  forever<Totals>().blocks += blocks_;
  forever<Totals>().sampled += is_unlimited_ ? blocks_ : taken_.load();
}

bool Sample::decide(u64 block) {
  if (is_unlimited_) return true;
  if (takes_all_) takes_all_ = forever<Totals>().credit > 0;
  if (!takes_all_ && !is_picked(block)) return false;
  taken_++;
  return true;
}

bool Sample::drops(u64 block) {
  if (is_unlimited_ || forever<Totals>().credit > 0 || is_picked(block)) return false;
  taken_--;
  return true;
}

bool Sample::is_picked(u64 block) const {
  bool is_at_end = block < kBlocksAtEachEnd || block + kBlocksAtEachEnd >= blocks_;
  return (takes_ends_ && is_at_end) || (earlier_blocks_ + block) % kPeriod < 2;
}

void Sample::spend(u64 effort) { forever<Totals>().credit -= effort; }

}  // namespace sim
