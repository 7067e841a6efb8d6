// The one interface through which checkers and counters see device code run.
//
// Each running block has observers of its own, on its own core. They see the sampled blocks.
#pragma once

#include <span>

#include "../host/block.h"

namespace sim {

// All or part of an allocation or a shared variable.
struct Range {
  const char* start = nullptr;
  u64 size = 0;
  Allocation* allocation = nullptr;  // Null in shared memory.

  bool holds(const char* address, u64 bytes) const {
    u64 offset = address - start;
    return offset < size && bytes <= size - offset;
  }
};

// Adjacent lanes whose addresses are evenly spaced.
struct Span {
  u64 address;
  i32 stride;
  u16 lane, count;

  u64 at(u32 index) const { return address + i64(stride) * index; }
  Span moved_by(i64 bytes) const { return {address + bytes, stride, lane, count}; }
  bool overlaps_itself(u64 size) const { return count > 1 && u64(std::abs(i64(stride))) < size; }
  // Calls `visit(address, size)` for the bytes that accesses of `size` bytes cover.
  template <typename Visit>
  void for_ranges(u64 size, Visit visit) const {
    if (u64 apart = std::abs(i64(stride)); apart <= size)
      return visit(std::min(address, at(count - 1)), apart * (count - 1) + size);
    for (u32 index = 0; index < count; index++) visit(at(index), size);
  }
};

// What the accesses of one lane and of many have in common. All are in bounds.
struct AccessBase {
  const AccessPoint& point;
  const char* address;  // The lowest.
  u64 size;             // For each lane.
  const Range& range;
  // Each observer lowers this. The point's later accesses to so many bytes at the start of `range`
  // are not shown.
  u64 ignorable;
};

struct MemoryAccess : AccessBase {
  u32 lane;
  const char* stored;  // What a plain store is about to write, or null.
  Origin origin = 0;   // These two are the answer to the device code.
  u32 undefined_bytes = 0;
};

// The plain reads or writes of many lanes at one point, before they run.
struct SpanAccess : AccessBase {
  u64 extent;  // From `address` to the end of the highest.
  Claim claim;
  std::span<const Span> spans;
  i64 offset;  // To add to the addresses of the spans.

  template <typename Visit>
  void for_ranges(Visit visit) const {
    for (const Span& span : spans)
      span.moved_by(offset).for_ranges(
          size, [&](u64 start, u64 bytes) { visit(reinterpret_cast<const char*>(start), bytes); });
  }
};

// Lanes of one wave, `first_lane` and up, that go on together from `site`.
struct Meeting {
  const Site& site;
  u32 first_lane;
  u64 lanes;
  bool is_whole_wave;  // All of its lanes take part, and on NVIDIA targets all name each other.
};

class BlockObserver {
 public:
  explicit BlockObserver(Block& block) : block_(block) {}
  virtual ~BlockObserver() = default;
  virtual bool sees_accesses() const { return false; }  // Asked as each block starts.
  virtual void on_block() {}
  virtual void on_meeting(const Meeting&) {}
  virtual void on_barrier() {}  // Just before the lanes that wait at one go on.
  virtual void on_fence() {}
  virtual void on_access(MemoryAccess&) {}
  // Unless all observers admit a region's accesses, it runs with a call of on_access for each.
  virtual bool admits(std::span<const SpanAccess>) { return true; }
  virtual void on_admitted(SpanAccess&) {}
  virtual void on_pause() {}       // This core runs no sampled block for now.
  virtual void on_launch_end() {}  // On the thread that launched, with all cores at rest.

 protected:
  Block& block_;
};

// Each is null if the conditions of the run do not ask for it. watch.cpp lists them.
BlockObserver* check_barriers(Block& block);
BlockObserver* check_definedness(Block& block);
BlockObserver* check_masks(Block& block);
BlockObserver* check_races(Block& block);
BlockObserver* count_idle_lanes(Block& block);
BlockObserver* follow_footprint(Block& block);
BlockObserver* record_exchanges(Block& block);

}  // namespace sim
