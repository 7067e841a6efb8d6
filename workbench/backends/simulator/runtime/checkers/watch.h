// All the checking of one running block: the bounds of each access, and the observers.
#pragma once

#include "../services.h"
#include "block_observer.h"

namespace sim {

class Sample;
class Screener;

class Watch {
 public:
  explicit Watch(Block& block);
  ~Watch();

  static void start_launch(const Launch& launch);
  static void end_launch();
  static void forget_ranges();             // Some memory is no longer in bounds.
  static inline bool is_parallel = false;  // Blocks of this launch run on several cores.

  Window* windows() { return windows_.data(); }
  const Module* module() const { return module_; }
  u8* reached() { return reached_; }

  void start_block(bool is_sampled);
  // Between the turns of a block that waits for others. It may leave the sample.
  void end_turn(Sample& sample);
  Checked check(const AccessPoint& point, u32 lane, const char* address, u64 size,
                const char* stored);
  bool open_window(const AccessPoint& point, const char* start, const char* end);
  // Whether the observers have admitted these lanes' next region, which can then run unchecked.
  bool passes_screen(const Code& code, u32 first_lane, u32 count);

  template <typename Method, typename... Arguments>
  void notify(Method method, Arguments&&... arguments) {
    for (auto& observer : observers_) (observer.get()->*method)(arguments...);
  }

  // Lanes may hold undefined values, which only the checked form of a region follows.
  bool holds_undefined = false;
  BlockObserver* definedness = nullptr;  // Device code calls this one itself.
  void note_effort(const Code& code, u32 lanes) {
    effort_ += lanes * std::max<u64>(code.accesses.size, 1);
  }

 private:
  friend class Screener;

  // The allocation or shared variable that holds all these bytes, or null.
  const Range* find(const AccessPoint& point, const char* address, u64 size) {
    Range& last = ranges_[point.number];
    return last.holds(address, size) || look_up(point, address, size) ? &last : nullptr;
  }
  bool look_up(const AccessPoint& point, const char* address, u64 size);
  bool is_in_window(const AccessPoint& point, const char* start, const char* end) const {
    auto [first, limit] = windows_[point.number];
    return u64(start) - first < limit && u64(end) - point.size - first < limit;
  }
  void set_window(const AccessPoint& point, const char* start, u64 size);
  void close_window(const AccessPoint& point);
  void close_windows();
  void close_all();

  Block& block_;
  const Module* module_ = running_module();
  std::vector<std::unique_ptr<BlockObserver>> observers_;
  std::vector<BlockObserver*> access_observers_;
  // By access point. Its next access is likely to fall where its last one did.
  std::vector<Range> ranges_;
  std::vector<Window> windows_;
  std::vector<u32> with_range_, with_window_;
  u8* const reached_;  // In pages of its own, since each core writes to its own all the time.
  u64 effort_ = 0;
  std::unique_ptr<Screener> screener_;
};

}  // namespace sim
