#include "order.h"

#include <algorithm>
#include <map>
#include <utility>

#include "config.h"

namespace sim {
namespace {

struct Everything : Clock {};

// All that a chain's work has waited for counts from its first wait, which keeps this small.
struct Implied {
  u64 since;
  Clock awaited = {};
};
std::map<u32, Implied>& implied() { return forever<std::map<u32, Implied>>(); }

}  // namespace

bool Clock::covers(const Clock& other) const {
  for (u32 chain = 0; chain < other.last_.size(); chain++)
    if (other.last_[chain] && !covers(Moment{chain, other.last_[chain]})) return false;
  return true;
}

void Clock::join(const Clock& other) {
  last_.resize(std::max(last_.size(), other.last_.size()));
  for (u32 chain = 0; chain < other.last_.size(); chain++)
    last_[chain] = std::max(last_[chain], other.last_[chain]);
}

Moment Clock::advance() {
  std::vector<u64>& ends = forever<Everything>().last_;
  u32 chain = 0;
  while (chain < ends.size() && !covers(Moment{chain, ends[chain]})) chain++;
  if (chain == ends.size()) ends.push_back(0);
  if (chain >= last_.size()) last_.resize(chain + 1);
  return {chain, last_[chain] = ++ends[chain]};
}

void Clock::add_implied() {
  for (bool has_grown = true; std::exchange(has_grown, false);)
    for (const auto& [chain, waits] : implied())
      if (covers(Moment{chain, waits.since}) && !covers(waits.awaited))
        join(waits.awaited), has_grown = true;
}

const Clock& everything() { return forever<Everything>(); }

void imply(Moment waiter, const Clock& awaited) {
  implied().try_emplace(waiter.chain, waiter.number).first->second.awaited.join(awaited);
}

}  // namespace sim
