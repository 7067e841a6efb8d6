// A value for each of some ranges of addresses.
#pragma once

#include <algorithm>
#include <map>

namespace sim {

template <typename Value>
class RangeMap {
 public:
  // Replaces what the range held. It grows out of an equal value that ends at `start`.
  void set(const char* start, const char* end, Value value) {
    auto next = erase(start, end);
    if (next != ranges_.begin())
      if (Range& before = std::prev(next)->second; before.end == start && before.value == value)
        return void(before.end = end);
    ranges_.emplace_hint(next, start, Range{end, std::move(value)});
  }

  // Gives the position of the first range after it.
  auto erase(const char* start, const char* end) {
    auto next = first_past(start);
    while (next != ranges_.end() && next->first < end) {
      Range& range = next->second;
      if (range.end > end) ranges_.emplace_hint(std::next(next), end, range);
      if (next->first < start)
        range.end = start, ++next;
      else
        next = ranges_.erase(next);
    }
    return next;
  }

  // Whether `test(start, end, value)` holds for any part of the range that has a value.
  template <typename Test>
  bool any(const char* start, const char* end, Test test) {
    for (auto next = first_past(start); next != ranges_.end() && next->first < end; ++next)
      if (test(std::max(start, next->first), std::min(end, next->second.end), next->second.value))
        return true;
    return false;
  }

 private:
  struct Range {
    const char* end;
    Value value;
  };

  auto first_past(const char* address) {
    auto next = ranges_.upper_bound(address);
    return next != ranges_.begin() && std::prev(next)->second.end > address ? --next : next;
  }

  std::map<const char*, Range> ranges_;
};

}  // namespace sim
