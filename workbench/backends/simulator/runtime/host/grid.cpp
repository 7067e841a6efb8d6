#include "grid.h"

#include <x86intrin.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <utility>

#include "../checkers/sample.h"
#include "../checkers/watch.h"
#include "../counters/counted_launch.h"
#include "block.h"
#include "faults.h"
#include "progress.h"
#include "trace.h"
#include "work.h"

namespace sim {
namespace {

// Waking other threads costs more than a small launch does.
constexpr u64 kCyclesBeforeHelp = 200'000;
// With no change to memory, this many repeats of an earlier state mean that nothing will change.
// Each costs a hash of every block, so a large grid has fewer.
constexpr u64 kFewestRepeats = 2, kMostRepeats = 64, kHashesOfRepeats = 1024;
// Blocks that count their tries never repeat a state. After so many, other work gets a turn.
constexpr u32 kRoundsOfATurn = 20'000;

class Helpers {
 public:
  void start(std::function<void()> job) {
    std::lock_guard lock(mutex_);
    for (; count_ + 1 < config().threads; count_++)
      std::thread([this, seen = round_] { serve(seen); }).detach();
    job_ = std::move(job);
    round_++;
    wake_.notify_all();
  }

  // A helper that has not begun by now is not waited for.
  void finish() {
    std::unique_lock lock(mutex_);
    job_ = nullptr;
    done_.wait(lock, [&] { return busy_ == 0; });
  }

 private:
  void serve(u64 seen) {
    for (std::unique_lock lock(mutex_);;) {
      wake_.wait(lock, [&] { return round_ != seen && job_; });
      seen = round_;
      std::function<void()> job = job_;
      busy_++;
      lock.unlock();
      job();
      lock.lock();
      if (--busy_ == 0) done_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_, done_;
  std::function<void()> job_;
  u64 count_ = 0, round_ = 0, busy_ = 0;
};

// Blocks keep their memory from one launch to the next, and what they know of their module.
class BlockPool {
 public:
  Block& take(const Launch& launch, u32* grid_workspace) {
    std::lock_guard lock(mutex_);
    while (taken_ < blocks_.size() && is_paused(blocks_[taken_].get())) taken_++;
    if (taken_ == blocks_.size()) blocks_.emplace_back(new Block);
    Block& block = *blocks_[taken_++];
    block.prepare(launch, grid_workspace);
    return block;
  }
  void return_all() { taken_ = 0; }

  std::map<const Grid*, std::vector<Block*>> paused;  // These are not handed out.

 private:
  bool is_paused(Block* block) const {
    return std::ranges::any_of(paused,
                               [&](auto& grid) { return std::ranges::count(grid.second, block); });
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
  size_t taken_ = 0;
};

struct IdleWorkspaces : std::vector<u32*> {};

BlockPool& pool() { return forever<std::map<const Module*, BlockPool>>()[running_module()]; }

// Marks take twice the bytes of the data. A kernel that is launched again and again on the same
// buffers need not write the same ones each time.
bool marks_stay(const Launch& launch) {
  const Kernel& kernel = *launch.kernel;
  bool all = config().checks && !kernel.writes_anywhere && !kernel.writes_symbols;
  for (u64 offset : kernel.written_arguments) {
    Allocation* allocation = find_allocation(launch.pointer({offset, "", "", false}));
    if (!allocation || !shadow_of(allocation->start, allocation->size)) return false;
    u16 writer = launch.writer();
    bool is_again = std::exchange(allocation->last_writer, writer) == writer;
    allocation->repeats = is_again ? allocation->repeats + 1 : 0;
    const u16* marks = shadow_of(allocation->start, allocation->size);
    if (allocation->marked_by != writer && std::has_single_bit(allocation->repeats) &&
        is_defined(*marks) && *marks % (1 << kWriterBits) == writer &&
        !memcmp(marks, marks + 1, 2 * (allocation->size - 1)))
      allocation->marked_by = writer;
    all &= allocation->marked_by == writer;
  }
  return all;
}

}  // namespace

class Grid {
 public:
  explicit Grid(const Launch& launch)
      : launch_(launch),
        blocks_(launch.blocks()),
        sample_(launch),
        counted_(launch),
        marks_stay_(marks_stay(launch)) {
    if (!launch.is_cooperative) return;
    // A launch that has paused keeps its own. A reset of the device frees them all.
    std::vector<u32*>& idle = forever<IdleWorkspaces>();
    std::erase_if(idle, [](u32* workspace) { return !find_allocation(workspace); });
    if (idle.empty()) idle.push_back(static_cast<u32*>(allocate(kPageBytes, Space::Device)));
    workspace_ = idle.back();
    idle.pop_back();
    std::fill_n(workspace_, 2, 0);
    mark_written(workspace_, 8, kHostWriter);
  }

  ~Grid() {
    pool_.paused.erase(this);
    if (workspace_) forever<IdleWorkspaces>().push_back(workspace_);
  }

  bool is_paused() const { return !status_ && !resident_.empty(); }

  Status run() {
    pool().return_all();
    const Kernel& kernel = *launch_.kernel;
    // With no other launch between, the record of races goes on.
    if (std::exchange(last_part_, launch_count()) + 1 != launch_count() || resident_.empty())
      Watch::start_launch(launch_);
    if (kernel.has_polls) {
      guard([&] { take_turns(); });
    } else {
      // The checkers tell by the time what a fence orders.
      bool keeps_order = (config().pinned && kernel.has_atomics) ||
                         (config().checks && (kernel.has_signals || kernel.uses_heap)) ||
                         config().watch_lanes;
      guard([&] { work(!keeps_order); });
      forever<Helpers>().finish();
    }
    Watch::end_launch();
    if (is_paused()) {
      pool_.paused[this] = resident_;
      pause_work({has_moved_, [this] { resident_.front()->report_deadlock(); }});
    }
    return status_;
  }

 private:
  void guard(const std::function<void()>& body) {
    if (Status fault = catch_device_faults(body)) {
      status_ = fault;
      next_ = blocks_;
    }
  }

  void start(Block& block, u64 position) {
    u64 number = config().reverse_order ? blocks_ - 1 - position : position;
    if ((blocks_ < 64 || position % 32 == 0) && progress_.is_due())
      Progress::tell(format("launch %lu, kernel %s, block %lu of %lu", launch_count(),
                            launch_.kernel->name, position + 1, blocks_));
    counted_.prepare(block, position);
    block.info.marks_stay = marks_stay_;
    block.start(number, sample_.takes(number));
  }

  void work(bool may_ask_for_help) {
    Block& block = pool().take(launch_, workspace_);
    u64 began = __rdtsc(), largest = std::max<u64>(blocks_ / (config().threads * 64), 1);
    for (u64 share = 1, first; (first = next_.fetch_add(share)) < blocks_;
         share = std::min(2 * share, largest)) {
      if (may_ask_for_help && first + share < blocks_ && !sample_.needs_order() &&
          !counted_.needs_order() && __rdtsc() - began >= kCyclesBeforeHelp) {
        may_ask_for_help = false;
        Watch::is_parallel = true;
        forever<Helpers>().start([this] { guard([this] { work(false); }); });
      }
      for (u64 i = first; i < std::min(first + share, blocks_) && !status_; i++)
        for (start(block, i); !block.advance();) {
        }
    }
    block.watch->notify(&BlockObserver::on_pause);
  }

  // Blocks that may wait for each other share one thread. More start only when those that run are
  // stuck, up to what the device holds at once. When all are, the launch pauses.
  void take_turns() {
    const Device& device = config().reported;
    u64 limit = device.multiprocessors *
                std::max<u64>(blocks_per_multiprocessor(device, *launch_.kernel, launch_.threads(),
                                                        launch_.shared_bytes),
                              1);
    std::vector<Block*> spare;
    std::unordered_set<u64> states;
    bool was_stuck = !(has_moved_ = resident_.empty());
    u64 wanted = std::max<u64>(resident_.size(), 1);
    for (u64 round = 1, repeats = 0, idle = 0; next_ < blocks_ || !resident_.empty(); round++) {
      while (resident_.size() < wanted && next_ < blocks_) {
        if (spare.empty()) spare.push_back(&pool().take(launch_, workspace_));
        resident_.push_back(spare.back());
        spare.pop_back();
        start(*resident_.back(), next_++);
      }
      bool progress = false;
      std::erase_if(resident_, [&](Block* block) {
        bool is_done = block->advance();
        progress |= block->take_progress() || is_done;
        is_done ? spare.push_back(block) : block->watch->end_turn(sample_);
        return is_done;
      });
      if (resident_.empty()) round = 0;
      bool may_grow = next_ < blocks_ && wanted < limit;
      if (may_grow && (progress ? round % 1024 == 1023 : round > 2))
        wanted = std::min(2 * wanted, limit);
      has_moved_ |= progress;
      idle = progress || may_grow ? 0 : idle + 1;
      if (!idle || states.size() > 4096) {
        states.clear();
        repeats = 0;
      } else if (states.insert(state_of(resident_)).second) {
        repeats = 0;
      } else if (++repeats >= (was_stuck && !has_moved_ ? kFewestRepeats : repeats_of_a_rest())) {
        // It may have seen one flag, and have come to rest at the next.
        has_moved_ |= !resting_states_.contains(state_of(resident_));
        resting_states_ = std::move(states);
        return;
      }
      if (idle == kRoundsOfATurn) {
        has_moved_ = true;
        return;
      }
    }
  }

  u64 repeats_of_a_rest() const {
    return std::clamp(kHashesOfRepeats / resident_.size(), kFewestRepeats, kMostRepeats);
  }

  static u64 state_of(const std::vector<Block*>& blocks) {
    u64 hash = 0;
    for (const Block* block : blocks) hash = hash * 31 + block->state_hash();
    return hash;
  }

  const Launch& launch_;
  const u64 blocks_;
  const Progress progress_;
  Sample sample_;
  CountedLaunch counted_;
  const bool marks_stay_;
  u32* workspace_ = nullptr;
  BlockPool& pool_ = pool();
  std::vector<Block*> resident_;
  std::unordered_set<u64> resting_states_;
  u64 last_part_ = 0;
  bool has_moved_ = false;
  std::atomic<u64> next_ = 0;
  std::atomic<Status> status_ = kSuccess;
};

Status run_grid(const Launch& launch) {
  std::shared_ptr<Grid> grid = std::exchange(launch.paused, nullptr);
  if (!grid) grid = std::make_shared<Grid>(launch);
  Status status = grid->run();
  if (grid->is_paused()) launch.paused = grid;
  return status;
}

}  // namespace sim
