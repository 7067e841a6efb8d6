// The checkers of --sanitize, one observer each, and the recorder of cross-lane operations.
#pragma once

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

// "byte 8 of 'out'"
std::string describe_memory(const MemoryAccess& access);

// True the first time for each rule and pair of places.
bool is_first_report(const char* rule, const Location* where, const Location* other = nullptr);

// "block (0,0,0) thread (1,0,0)"
std::string describe_thread(const Block& running_block, u64 block, u32 lane);

}  // namespace sim
