// One running block, and the scheduler of its lanes.
#pragma once

#include <memory>

#include "launch.h"

namespace sim {

class Fibers;
class Watch;

class Block {
 public:
  static constexpr u64 kSharedCapacity = 512 << 10;

  Block();
  ~Block();

  void prepare(const Launch& launch, u32* grid_workspace);
  // Runs each lane of block `number` to its first site.
  void start(u64 number, bool is_sampled);
  // Runs on. False if the block is not done, because some lanes wait for other blocks.
  bool advance();
  // Runs `count` lanes of `region`.
  void run_region(Region* region, u32 first_lane, u32 count);

  // Whether polling has changed memory since the last call.
  bool take_progress();
  // A hash of all that the lanes keep.
  u64 state_hash() const;
  [[noreturn]] void report_deadlock() const;

  Dim3 thread_index(u32 lane) const;
  // "kernel k, block (0,0,0) thread (1,0,0)"
  std::string describe(u32 lane) const;
  bool holds_private(const void* address) const;
  u32 waves() const { return (threads + wave_size - 1) / wave_size; }
  // The lanes of a wave that have not left the kernel.
  u64 live_lanes(u32 wave) const;
  // Whether all lanes are at one site.
  bool is_together() const;
  // Makes all the values that the lanes hold count as defined.
  void clear_origins();

  const Launch* launch = nullptr;
  BlockInfo info{};
  u64 number = 0;
  u32 threads = 0;
  const u32 wave_size;
  Exchange* const exchange;
  char* const shared;
  u64 at_barrier[kMaxLanes / 32] = {};  // By wave.
  bool is_sampled = false;              // Observers see it.
  const std::unique_ptr<Watch> watch;

 private:
  bool advance_together();
  bool advance_wave(u32 wave);
  void finish_loop(u32 site, u32 first_wave, u32 end_wave);
  u64 lanes_at(u32 wave, u32 site) const;
  u64 ready_lanes(u32 wave, u64 at_site, u64 live) const;
  void meet(u32 wave, u32 site, u64 lanes);
  template <typename Call>
  bool for_rows(Call call, u32 first_lane, u32 count);
  Region* form_for(const Code& code, u32 first_lane, u32 count, u32 iterations);
  void write_sites();
  void run_lanes(const Code& code, u32 first_lane, u32 count);
  void resume(u32 site, u32 first_lane, u32 count);
  void resume_lanes(u32 wave, u64 lanes);
  bool release_barriers();
  bool release_counting_barrier(u32 barrier);

  const bool is_lockstep_, is_reversed_;
  u32 unwritten_site_ = 0;  // Plus 1, while all lanes are at it and the Exchange does not say so.
  char* frame_ = nullptr;
  u64 frame_capacity_ = 0;
  u32 early_arrivals_[16] = {};  // By barrier.
  std::unique_ptr<Fibers> fibers_;
};

// What this thread runs, for device functions that were not inlined and for fault handlers.
struct Running {
  Block* block;
  u32 lane;
  Dim3 thread;
};
extern constinit thread_local Running running;

// Visits the set bits of a lane mask.
template <typename Visit>
void for_lanes(u64 lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(u32(__builtin_ctzl(lanes)));
}

}  // namespace sim
