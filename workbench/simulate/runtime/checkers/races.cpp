#include "races.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sim {

static const AccessPoint& point_of(const Use& use) {
  return sim_module.access_points.rows[use.point];
}

RaceChecker::BlockState& RaceChecker::state_of(Block& block) {
  if (&block != last_block_) {
    std::unique_ptr<BlockState>& state = states_[last_block_ = &block];
    if (!state) state = std::make_unique<BlockState>();
    last_state_ = state.get();
  }
  return *last_state_;
}

void RaceChecker::on_launch(const Launch&) {
  launch_start_ = ++now_;
  last_fence_.clear();
  last_allocation_ = nullptr;
  std::erase_if(global_words_, [](auto& entry) {
    Allocation* allocation = find_allocation(entry.first);
    bool is_gone = !allocation || allocation->start != entry.first ||
                   (allocation->size / 4 + 2) * sizeof(Word) != entry.second.second;
    if (is_gone) munmap(entry.second.first, entry.second.second);
    return is_gone;
  });
}

void RaceChecker::on_block(Block& block) {
  BlockState& state = state_of(block);
  state.start = state.barrier = ++now_;
}

void RaceChecker::on_barrier(Block& block) { state_of(block).barrier = ++now_; }

void RaceChecker::on_fence(Block& block) { last_fence_[block.number % (1 << 22)] = ++now_; }

void RaceChecker::on_meeting(const Meeting& meeting) {
  // NVIDIA's lanes are ordered only where the program asks. AMD's move in lockstep.
  Op op = meeting.site.op;
  bool is_nvidia = config().device.is_nvidia;
  if (op == Op::Arrive) return on_barrier(meeting.block);
  if (is_nvidia && (op == Op::Join || op == Op::Poll)) return;
  BlockState& state = state_of(meeting.block);
  now_++;
  for_lanes(meeting.lanes, [&](u32 lane) {
    u32 i = meeting.first_lane + lane;
    u64 partners = is_nvidia ? meeting.lanes & meeting.block.exchange->mask[i] : meeting.lanes;
    if (partners + 1 == 1ul << 32 || partners + 1 == 0)
      std::fill_n(state.met[i], std::bit_width(partners), now_);
    else
      for_lanes(partners, [&](u32 other) { state.met[i][other] = now_; });
  });
}

Word* RaceChecker::words_for(const MemoryAccess& access, BlockState& state, u64& offset) {
  if (!access.allocation) {
    offset = access.address - access.block.shared;
    return state.shared_words;
  }
  if (access.allocation != last_allocation_) {
    auto& [words, size] = global_words_[access.allocation->start];
    if (!words)
      words =
          reinterpret_cast<Word*>(reserve(size = (access.allocation->size / 4 + 2) * sizeof(Word)));
    last_allocation_ = access.allocation;
    last_words_ = words;
  }
  offset = access.address - access.allocation->start;
  return last_words_;
}

inline bool RaceChecker::is_ordered(const Use& earlier, const MemoryAccess& access,
                                    const BlockState& state) const {
  if (earlier.time < (access.allocation ? launch_start_ : state.start)) return true;
  if (earlier.block == access.block.number % (1 << 22)) {
    if (earlier.time < state.barrier || earlier.lane == access.lane) return true;
    u32 wave_size = access.block.wave_size;
    if ((earlier.lane ^ access.lane) < wave_size &&
        earlier.time < state.met[access.lane][earlier.lane & (wave_size - 1)])
      return true;
  }
  if (state.acquire <= earlier.time) return false;
  auto fence = last_fence_.find(earlier.block);
  return fence != last_fence_.end() && fence->second > earlier.time;
}

void RaceChecker::check(const MemoryAccess& access) {
  BlockState& state = state_of(access.block);
  const AccessPoint& point = access.point;
  if (point.is_atomic() && point.reads()) state.acquire = ++now_;
  u64 offset;
  Word* words = words_for(access, state, offset);
  // Threads that store the same value, such as a flag, do not disturb each other.
  bool changes_nothing = point.has_value && !memcmp(access.address, &access.stored, access.size);
  // Between warps, volatile gives shared memory no order; within one, only lockstep does.
  auto conflicts = [&](const Use& earlier, u32 bytes) {
    if (!(earlier.bytes & bytes) || is_ordered(earlier, access, state)) return false;
    // A compare-and-swap loop may start from a plain read: a stale value only costs a retry.
    auto [lower, higher] = std::minmax(point.kind, point_of(earlier).kind);
    if (lower == Access::Read && higher == Access::AtomicCompare) return false;
    if (!point.is_atomic() || !point_of(earlier).is_atomic()) return true;
    return !access.allocation && point.is_volatile && point_of(earlier).is_volatile &&
           !access.block.launch->kernel->has_polls;
  };
  for (u64 end = offset + access.size; offset < end; offset = offset / 4 * 4 + 4) {
    Word& word = words[offset / 4];
    u32 bytes = (0xf << offset % 4) & (0xf >> (4 - std::min<u64>(end - offset / 4 * 4, 4)));
    Use use{now_, u32(access.block.number), access.lane, u32(point.number), bytes};
    if (!changes_nothing && conflicts(word.write, bytes)) report_race(word.write, access);
    if (point.writes()) {
      for (const Use& read : word.reads)
        if (conflicts(read, bytes)) report_race(read, access);
      word.write = use;
    } else {
      // The first reader stays until it is ordered, since a later writer may race with it alone.
      word.reads[!is_ordered(word.reads[0], access, state)] = use;
    }
  }
  if (!access.allocation && point.writes())
    std::fill_n(state.shared_written + (access.address - access.block.shared), access.size,
                state.start);
}

bool RaceChecker::has_written(const MemoryAccess& access) {
  BlockState& state = state_of(access.block);
  const u32* first = state.shared_written + (access.address - access.block.shared);
  return std::find(first, first + access.size, state.start) != first + access.size;
}

void RaceChecker::report_race(const Use& earlier, const MemoryAccess& access) const {
  const AccessPoint &first = point_of(earlier), &second = access.point;
  const char* rule = access.allocation ? "global-race" : "shared-race";
  if ((first.where->is_in_library && second.where->is_in_library) ||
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
