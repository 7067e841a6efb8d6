// Decides which of a block's lanes run next, and carries out what they meet for.
//
// On AMD targets a wave moves in lockstep: its lanes at the lowest site go on, and the rest wait.
// On NVIDIA targets lanes prefer that order too, but pass over others that wait or spin.
#include <algorithm>
#include <utility>

#include "../checkers/matrix.h"
#include "../checkers/reports.h"
#include "../checkers/watch.h"
#include "block.h"
#include "conditions.h"
#include "lane_arrays.h"
#include "trace.h"

namespace sim {
namespace {

constexpr u32 kPollsPerTurn = 16;

const Site& site_at(u32 number) { return sim_module.sites.rows[number]; }
bool is_barrier(Op op) { return op == Op::Barrier || op == Op::CountingBarrier; }
bool has_mask(Op op) { return op >= Op::Sync && op <= Op::Collect; }

}  // namespace

u64 Block::lanes_at(u32 wave, u32 site) const {
  return lanes_equal(exchange->site + wave * wave_size, wave_size, site);
}
u64 Block::live_lanes(u32 wave) const { return ~lanes_at(wave, kFinished) & low_lanes(wave_size); }

bool Block::is_together() const { return all_equal(exchange->site, threads); }

bool Block::advance() {
  if (!launch->kernel->has_sites) return true;
  running.block = this;
  // Code whose races are accepted may count on a block's waves keeping pace, as on a GPU they
  // nearly do. So those at the block's lowest site go first, while that is a plain one.
  static const bool keeps_pace = condition("waves_keep_pace") == "1";
  auto step_in_pace = [&] {
    u32 lowest[kMaxLanes / 32], site = kFinished;
    for (u32 wave = 0; wave < waves(); wave++) {
      const u32* sites = exchange->site + wave * wave_size;
      lowest[wave] = *std::min_element(sites, sites + wave_size);
      if (lowest[wave] == kFinished || is_barrier(site_at(lowest[wave]).op) || at_barrier[wave])
        lowest[wave] = kFinished;
      site = std::min(site, lowest[wave]);
    }
    if (site == kFinished || site_at(site).op != Op::Join) return false;
    for (u32 i = 0; i < waves(); i++)
      if (u32 wave = is_reversed_ ? waves() - 1 - i : i; lowest[wave] == site) {
        u64 lanes = lanes_at(wave, site);
        meet(wave, site, lanes);
        resume_lanes(wave, lanes);
      }
    return true;
  };
  while (!advance_together()) {
    if (keeps_pace && step_in_pace()) continue;
    bool is_polling = false, is_live = false;
    for (u32 i = 0; i < waves(); i++) {
      u32 wave = is_reversed_ ? waves() - 1 - i : i;
      is_polling |= advance_wave(wave);
      is_live |= live_lanes(wave) != 0;
    }
    if (!is_live) break;
    bool released = release_barriers();
    if (is_polling || (released && launch->kernel->has_polls)) return false;
    if (!released) report_deadlock();
  }
  return true;
}

// The common case, in which all lanes are at one site. True once they have finished.
bool Block::advance_together() {
  while (unwritten_site_ || is_together()) {
    u32 site = unwritten_site_ ? unwritten_site_ - 1 : exchange->site[0];
    if (site == kFinished) return true;
    Op op = site_at(site).op;
    if (op > Op::Ballot && op != Op::Barrier) write_sites();
    if (op == Op::Poll || op > Op::Barrier) break;
    if (op == Op::Step) {
      do resume(site, 0, threads);
      while (!unwritten_site_ && exchange->site[0] == site && is_together());
      if (!unwritten_site_ && !is_together()) finish_loop(site, 0, waves());
      continue;
    }
    if (op == Op::Barrier) {
      if (is_sampled) watch->notify(&BlockObserver::on_barrier);
      std::fill_n(at_barrier, waves(), 0);
    } else if (op == Op::Gather && !is_sampled && threads % wave_size == 0) {
      if (const Code* code = site_at(site).resume;
          code && code->chain && threads == info.block.x && !is_reversed_) {
        run_region(code->chain, 0, threads);
        site = code->after_chain;
      } else {
        gather_in_whole_waves(*exchange, 0, threads, wave_size);
      }
    } else if (op > Op::Join || (op == Op::Join && is_sampled)) {
      for (u32 wave = 0; wave < waves(); wave++)
        meet(wave, site, low_lanes(std::min(wave_size, threads - wave * wave_size)));
    }
    resume(site, 0, threads);
  }
  return false;
}

// Runs a wave until it cannot go on. True if that is because some lanes are polling.
bool Block::advance_wave(u32 wave) {
  const u32* sites = exchange->site + wave * wave_size;
  u64 spinning = 0, waiting = 0;
  for (u32 polls = 0; !(is_lockstep_ && (at_barrier[wave] || spinning));) {
    u64 live = live_lanes(wave), candidates = live & ~(at_barrier[wave] | spinning | waiting);
    if (!candidates) break;
    u32 site = kFinished;
    u64 lanes = 0;
    for (u64 rest = candidates; rest;) {
      u32 other = sites[__builtin_ctzl(rest)];
      u64 there = lanes_at(wave, other) & candidates;
      if (other < site) site = other, lanes = there;
      rest &= ~there;
    }
    Op op = site_at(site).op;
    if (is_barrier(op)) {
      at_barrier[wave] |= lanes;
    } else if (op == Op::Step) {
      finish_loop(site, wave, wave + 1);
      waiting = 0;
    } else if (op == Op::Poll && ++polls % kPollsPerTurn == 0) {
      spinning |= lanes;
    } else if (u64 ready = has_mask(op) && !is_lockstep_ ? ready_lanes(wave, lanes, live) : lanes) {
      meet(wave, site, ready);
      resume_lanes(wave, ready);
      waiting = 0;
    } else {
      waiting |= lanes;
    }
  }
  return spinning;
}

// Runs the lanes at a Step, an iteration at a time, until all have left its loop.
void Block::finish_loop(u32 site, u32 first_wave, u32 end_wave) {
  u32 first = first_wave * wave_size, count = std::min(threads, end_wave * wave_size) - first;
  while (exchange->site[first] == site && all_equal(exchange->site + first, count))
    resume(site, first, count), write_sites();
  for (bool any = true; std::exchange(any, false);)
    for (u32 wave = first_wave; wave < end_wave; wave++)
      if (u64 lanes = lanes_at(wave, site)) resume_lanes(wave, lanes), any = true;
}

// A lane is ready when all in its mask have come to the same kind of operation with that mask.
u64 Block::ready_lanes(u32 wave, u64 at_site, u64 live) const {
  const u32 *masks = exchange->mask + wave * wave_size, *sites = exchange->site + wave * wave_size;
  Op op = site_at(sites[__builtin_ctzl(at_site)]).op;
  u64 ready = 0;
  for (u64 rest = at_site; rest;) {
    u32 mask = masks[__builtin_ctzl(rest)];
    u64 alike = lanes_equal(masks, wave_size, mask), elsewhere = mask & live & ~at_site;
    bool all_came = !(elsewhere & ~alike);
    for_lanes(elsewhere, [&](u32 lane) { all_came &= site_at(sites[lane]).op == op; });
    if (all_came) ready |= (alike & at_site) | elsewhere;
    rest &= ~alike;
  }
  return ready;
}

void Block::meet(u32 wave, u32 site, u64 lanes) {
  Exchange& e = *exchange;
  u32 first = wave * wave_size;
  Op op = site_at(site).op;
  if (op == Op::Gather) {
    gather(e, first, wave_size, lanes);
  } else if (op == Op::Ballot || op == Op::Collect) {
    u64 votes = ~lanes_equal(e.value + first, wave_size, 0);
    for_lanes(lanes, [&](u32 lane) {
      u32 i = first + lane;
      e.group[i] = is_lockstep_ || !e.mask[i] ? lanes : lanes & e.mask[i];
      e.collected[i] = op == Op::Ballot ? votes & e.group[i] : e.wide[i];
    });
  } else if (op == Op::Matrix) {
    const matrix::Step step(*this, first, lanes);
    matrix::check(step, site_at(site));
    matrix::run(step);
  } else if (op == Op::Arrive) {
    early_arrivals_[e.source[first + __builtin_ctzl(lanes)]] += __builtin_popcountl(lanes);
  }
  if (!is_sampled || op == Op::Pause) return;
  bool is_whole_wave = lanes == low_lanes(wave_size) &&
                       (is_lockstep_ || lanes_equal(e.mask + first, wave_size, ~0u) == lanes);
  watch->notify(&BlockObserver::on_meeting, Meeting{site_at(site), first, lanes, is_whole_wave});
}

void Block::resume_lanes(u32 wave, u64 lanes) {
  while (lanes) {
    u32 lowest = __builtin_ctzl(lanes), site = exchange->site[wave * wave_size + lowest];
    u32 count = __builtin_ctzg(~((lanes & lanes_at(wave, site)) >> lowest), 64);
    resume(site, wave * wave_size + lowest, count);
    write_sites();
    lanes &= ~(low_lanes(count) << lowest);
  }
}

bool Block::release_barriers() {
  bool all_arrived = true, all_plain = true;
  for (u32 wave = 0; wave < waves(); wave++) {
    u64 live = live_lanes(wave);
    // AMD's barrier counts waves, not lanes.
    all_arrived &= is_lockstep_ ? at_barrier[wave] || !live : at_barrier[wave] == live;
    for (u64 rest = is_lockstep_ ? 0 : at_barrier[wave]; rest;) {
      u32 site = exchange->site[wave * wave_size + __builtin_ctzl(rest)];
      all_plain &= site_at(site).op == Op::Barrier;
      rest &= ~lanes_at(wave, site);
    }
  }
  if (!all_plain) {
    bool released = false;
    for (u32 barrier = 0; barrier < std::size(early_arrivals_); barrier++)
      released |= release_counting_barrier(barrier);
    return released;
  }
  if (!all_arrived) return false;
  if (is_sampled) watch->notify(&BlockObserver::on_barrier);
  if (is_together()) {
    std::fill_n(at_barrier, waves(), 0);
    resume(exchange->site[0], 0, threads);
  } else {
    for (u32 wave = 0; wave < waves(); wave++)
      resume_lanes(wave, std::exchange(at_barrier[wave], 0));
  }
  return true;
}

bool Block::release_counting_barrier(u32 barrier) {
  u64 present[kMaxLanes / 32] = {};
  u32 arrived = early_arrivals_[barrier], wanted = 0, whole_block = 0, votes = 0;
  for (u32 wave = 0; wave < waves(); wave++) {
    for_lanes(at_barrier[wave], [&](u32 lane) {
      u32 i = wave * wave_size + lane;
      bool counts = site_at(exchange->site[i]).op == Op::CountingBarrier;
      if ((counts ? exchange->source[i] : 0) != barrier) return;
      present[wave] |= 1ul << lane;
      if (counts) wanted = exchange->mask[i], votes += exchange->value[i];
    });
    u64 live = live_lanes(wave);
    if (live) whole_block += wave_size;
    if (live && present[wave] == live) arrived += wave_size;
  }
  if (arrived == early_arrivals_[barrier] ||
      arrived < std::min(wanted ? wanted : whole_block, whole_block + early_arrivals_[barrier]))
    return false;
  early_arrivals_[barrier] = 0;
  if (is_sampled) watch->notify(&BlockObserver::on_barrier);
  for (u32 wave = 0; wave < waves(); wave++) {
    for_lanes(present[wave], [&](u32 lane) { exchange->result[wave * wave_size + lane] = votes; });
    at_barrier[wave] &= ~present[wave];
    resume_lanes(wave, present[wave]);
  }
  return true;
}

void Block::report_deadlock() const {
  // The lane to blame is one that spins, or else one that waits within its warp.
  auto rank = [&](u32 lane) {
    if (exchange->site[lane] == kFinished) return 0;
    Op op = site_at(exchange->site[lane]).op;
    return op == Op::Poll ? 3 : has_mask(op) ? 2 : 1;
  };
  u32 lane = 0;
  for (u32 other = 1; other < threads; other++)
    if (rank(other) > rank(lane)) lane = other;
  u32 site = exchange->site[lane], wave = lane / wave_size;
  const char* cause = "waits at a barrier that the other threads never reach";
  if (rank(lane) == 2) cause = "waits for lanes in its mask that never come";
  if (rank(lane) == 3) cause = "spins on memory that nothing will change";
  if (rank(lane) == 3 && is_lockstep_ && lanes_at(wave, site) != live_lanes(wave))
    cause =
        "spins, and the other lanes of its wavefront, which move in lockstep with it, cannot go on "
        "until it stops; let one lane take a lock, or do the work and release it inside the loop";
  report_in_kernel("deadlock", Severity::Error, site_at(site).where,
                   format("deadlock on %s: in %s %s", config().device.arch.c_str(),
                          describe(lane).c_str(), cause));
  flush_kernel_reports();
  stop_program();
}

}  // namespace sim
