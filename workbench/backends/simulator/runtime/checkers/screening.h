// Shows the observers the addresses of many lanes at once, before they run (see Code in abi.h).
//
// This reports nothing. On any doubt the lanes run with a check for each access.
#pragma once

#include "watch.h"

namespace sim {

class Screener {
 public:
  explicit Screener(Watch& watch) : watch_(watch) {}
  bool passes(const Code& code, u32 lane, u32 count);

 private:
  // The addresses of one row of Exchange::addresses.
  struct Row {
    std::vector<Span> spans;
    u64 lowest, highest, bits;

    void read(const u64* addresses, u32 lane, u32 end);
  };

  bool is_in_bounds(const ScreenedAccess& access, const Row& row);
  bool continues_last(const ScreenedAccess& access, const Row& row, const char* start, u64 extent);

  Watch& watch_;
  Row rows_[kAddressRows];
  std::vector<SpanAccess> shown_;
};

}  // namespace sim
