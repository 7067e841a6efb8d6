// What is known to come before what, on the device and on the host.
//
// Every piece of work joins a chain, in which each piece comes after the one before. A clock holds
// the last piece of each chain that it comes after. Work takes the first chain that it can extend,
// so clocks are as long as the work is wide, however many streams and graphs there are.
#pragma once

#include <vector>

#include "../abi.h"

namespace sim {

struct Moment {
  u32 chain;
  u64 number;
};

class Clock {
 public:
  bool covers(Moment moment) const {
    return moment.chain < last_.size() && moment.number <= last_[moment.chain];
  }
  bool covers(const Clock& other) const;
  void join(const Clock& other);
  // Adds a piece of work that comes after all that this clock covers.
  Moment advance();
  // Adds what the work that it covers has been seen to wait for.
  void add_implied();

 private:
  std::vector<u64> last_;
};

// Covers all work so far.
const Clock& everything();

// The work at `waiter` has waited for `awaited` by its own means, such as a flag. Later work in its
// stream may have been submitted by now, so this is kept apart from the clocks.
void imply(Moment waiter, const Clock& awaited);

}  // namespace sim
