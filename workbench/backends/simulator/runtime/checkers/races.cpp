#include "races.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sim {

static const AccessPoint& point_of(const Use& use) {
  return sim_module.access_points.rows[use.point];
}

void RaceChecker::on_launch(const Launch&) {
  launch_start_ = ++now_;
  last_fence_.clear();
}

void RaceChecker::on_block(Block& block) { on_barrier(block); }

void RaceChecker::on_barrier(Block& block) {
  BlockState& state = states_.of(block);
  state.barrier = ++now_;
  state.shared.start_list();
}

void RaceChecker::on_fence(Block& block) { last_fence_[block.number % Use::kBlocks] = ++now_; }

void RaceChecker::on_meeting(const Meeting& meeting) {
  // NVIDIA's lanes are ordered only where the program asks. AMD's move in lockstep.
  Op op = meeting.site.op;
  bool is_nvidia = config().device.is_nvidia;
  if (op == Op::Arrive) return on_barrier(meeting.block);
  if (is_nvidia && (op == Op::Join || op == Op::Poll)) return;
  BlockState& state = states_.of(meeting.block);
  now_++;
  if (meeting.is_whole_wave) {
    state.wave_met[meeting.first_lane / 32] = now_;
    return;
  }
  for_lanes(meeting.lanes, [&](u32 lane) {
    u32 i = meeting.first_lane + lane;
    u64 partners = is_nvidia ? meeting.lanes & meeting.block.exchange->mask[i] : meeting.lanes;
    if (!(partners & (partners + 1)))
      std::fill_n(state.met[i], std::bit_width(partners), now_);
    else
      for_lanes(partners, [&](u32 other) { state.met[i][other] = now_; });
  });
}

void RaceChecker::start_history(Allocation& allocation) const {
  if (!allocation.history) allocation.history = std::make_shared<History>(allocation.size);
  allocation.history->start_list();
  allocation.history->launch = launch_start_;
}

History::Entry RaceChecker::new_entry(const Block& block, const ScreenedAccess& access) {
  return {{},   u32(access.size),         u32(access.point), u32(block.number % Use::kBlocks),
          now_, states_.of(block).barrier};
}

// Asked only about uses since the launch or the last barrier, by other threads.
bool RaceChecker::is_ordered_by_meeting_or_fence(const Use& earlier, const MemoryAccess& access,
                                                 const BlockState& state) const {
  u32 wave_size = access.block.wave_size;
  if (earlier.block == access.block.number % Use::kBlocks &&
      (earlier.lane ^ access.lane) < wave_size &&
      earlier.time < std::max(state.wave_met[(access.lane & -wave_size) / 32],
                              state.met[access.lane][earlier.lane & (wave_size - 1)]))
    return true;
  if (state.acquire <= earlier.time) return false;
  auto fence = last_fence_.find(earlier.block);
  return fence != last_fence_.end() && fence->second > earlier.time;
}

// Threads that store the same value, such as a flag, do not disturb each other.
static bool stores_same_value(const AccessPoint& earlier, const MemoryAccess& access) {
  return earlier.writes() && access.point.has_value &&
         !memcmp(access.address, &access.stored, access.size);
}

static bool is_benign(const AccessPoint& earlier, const MemoryAccess& access) {
  const AccessPoint& point = access.point;
  // Between warps, volatile gives shared memory no order; within one, only lockstep does.
  if (point.is_atomic() && earlier.is_atomic())
    return access.allocation || !point.is_volatile || !earlier.is_volatile ||
           access.block.launch->kernel->has_polls || stores_same_value(earlier, access);
  // A compare-and-swap loop may start from a plain read: a stale value only costs a retry.
  auto [lower, higher] = std::minmax(point.kind, earlier.kind);
  return (lower == Access::Read && higher == Access::AtomicCompare) ||
         stores_same_value(earlier, access);
}

void RaceChecker::judge(const Use& earlier, const MemoryAccess& access) {
  const AccessPoint &first = point_of(earlier), &second = access.point;
  const char* rule = access.allocation ? "global-race" : "shared-race";
  if (is_benign(first, access) ||
      is_ordered_by_meeting_or_fence(earlier, access, states_.of(access.block)) ||
      (first.where->is_in_library && second.where->is_in_library) ||
      !is_first_report(rule, first.where, second.where))
    return;
  auto side = [&](const AccessPoint& point, u64 block, u32 lane) {
    return format("%s by %s at %s", point.writes() ? "write" : "read",
                  describe_thread(access.block, block, lane).c_str(),
                  describe(point.where).c_str());
  };
  report(rule, Severity::Error, second.where,
         format("race on %s in kernel %s: %s, and %s, with nothing to order them",
                describe_memory(access).c_str(), access.block.launch->kernel->name,
                side(first, earlier.block, earlier.lane).c_str(),
                side(second, access.block.number, access.lane).c_str()));
}

}  // namespace sim
