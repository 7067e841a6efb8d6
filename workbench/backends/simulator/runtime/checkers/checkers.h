// The checkers of --sanitize, one observer each, and the recorder of cross-lane operations.
#pragma once

#include <unordered_map>

#include "../host/observer.h"
#include "../host/trace.h"

namespace sim {

Observer* check_barriers();
Observer* check_masks();
Observer* check_host_accesses();
Observer* check_launch_errors();

Observer* record_exchanges();
// Those that see every access. accesses.cpp calls them directly, for speed.
std::vector<Observer*> access_checkers();

struct MemoryAccess {
  Block& block;
  const AccessPoint& point;
  u32 lane;
  const char* address;
  u64 size;
  u64 stored;
  Allocation* allocation = nullptr;  // Null in shared memory.
};

// All or part of an allocation or a shared variable.
struct Range {
  const char* start = nullptr;
  u64 size = 0;
  Allocation* allocation = nullptr;  // Null in shared memory.

  bool holds(const char* address, u64 bytes) const {
    u64 offset = address - start;
    return offset < size && bytes <= size - offset;
  }
  Range first(u64 bytes) const { return {start, bytes, allocation}; }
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

// A checker's own state for each of the blocks that are running.
template <typename State>
class PerBlock {
 public:
  State& of(const Block& block) { return &block == last_block_ ? *last_ : look_up(block); }

 private:
  [[gnu::noinline]] State& look_up(const Block& block) {
    return *(last_ = &states_[last_block_ = &block]);
  }

  std::unordered_map<const Block*, State> states_;
  const Block* last_block_ = nullptr;
  State* last_ = nullptr;
};

// "byte 8 of 'out'"
std::string describe_memory(const MemoryAccess& access);

// True the first time for each rule and pair of places.
bool is_first_report(const char* rule, const Location* where, const Location* other = nullptr);

// "block (0,0,0) thread (1,0,0)"
std::string describe_thread(const Block& running_block, u64 block, u32 lane);

}  // namespace sim
