// Values for half-open ranges of addresses. Equal neighbours merge, so long sweeps stay small.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace ascend_model {

template <typename Value>
class RangeMap {
 public:
  // Calls `visit(begin, end, value)` for each stored part of the range.
  template <typename Visit>
  void forEach(int64_t begin, int64_t end, Visit visit) const {
    for (auto it = byEnd_.upper_bound(begin); it != byEnd_.end() && it->second.begin < end; ++it) {
      visit(std::max(begin, it->second.begin), std::min(end, it->first), it->second.value);
    }
  }

  void assign(int64_t begin, int64_t end, const Value& value) {
    auto it = byEnd_.upper_bound(begin);
    if (it != byEnd_.end() && it->first == end && it->second.begin == begin) {
      it->second.value = value;
      return;
    }
    it = cut(it, begin, end);
    if (it != byEnd_.begin()) {
      if (auto before = std::prev(it); before->first == begin && before->second.value == value) {
        begin = before->second.begin;
        byEnd_.erase(before);
      }
    }
    if (it != byEnd_.end() && it->second.begin == end && it->second.value == value) {
      it->second.begin = begin;
    } else {
      byEnd_.emplace_hint(it, end, Entry{begin, value});
    }
  }

  void erase(int64_t begin, int64_t end) { cut(byEnd_.upper_bound(begin), begin, end); }
  void clear() { byEnd_.clear(); }
  size_t size() const { return byEnd_.size(); }

 private:
  struct Entry {
    int64_t begin;
    Value value;
  };
  using Iterator = typename std::map<int64_t, Entry>::iterator;

  // Removes the range, of which `it` is the first entry. Returns the entry after it.
  Iterator cut(Iterator it, int64_t begin, int64_t end) {
    if (it != byEnd_.end() && it->second.begin < begin) byEnd_.emplace_hint(it, begin, it->second);
    while (it != byEnd_.end() && it->first <= end) it = byEnd_.erase(it);
    if (it != byEnd_.end()) it->second.begin = std::max(it->second.begin, end);
    return it;
  }

  std::map<int64_t, Entry> byEnd_;
};

}  // namespace ascend_model
