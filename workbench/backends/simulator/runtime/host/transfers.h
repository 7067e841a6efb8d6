// Copies and fills as programs ask for them: what each vendor refuses, and when the call returns.
#pragma once

#include "copies.h"
#include "work.h"

namespace sim {

// The numbers of cudaMemcpyKind and hipMemcpyKind.
enum Direction { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kAnyDirection };

struct Copy {
  Pitched to, from;
  Extent extent;
  int direction;

  Status check() const;
  // For a graph, in which it uses its memory whenever it runs.
  Work work() const;
  // As cudaMemcpy and as cudaMemcpyAsync.
  Status now() const;
  Status later(const void* stream) const;
};

// Repeats the low `pattern_bytes` of `pattern`.
struct Fill {
  Pitched to;
  Extent extent;
  u32 pattern, pattern_bytes = 1;

  Status check() const;
  Work work() const;
  Status now() const;
  Status later(const void* stream) const;
};

// Whether the `size` bytes that `user` is given as its `role` lie within one live allocation, or
// are ordinary host memory. Reports it if not.
bool check_bounds(const std::string& user, const std::string& role, const void* start, u64 size,
                  bool is_error);

void add_rows(std::vector<Touch>& touches, Pitched place, Extent extent, bool writes);

}  // namespace sim
