// The Unified Buffer's bytes, and which of their bits hold a value.
//
// Vector calls often run past the valid data to a block or repeat boundary, which is harmless. So
// an unset input only makes the output unset, and the call is blamed if that output is ever used.
#pragma once

#include <cstring>

#include "ascend_model/builtins.h"
#include "ascend_model/limits.h"
#include "range_map.h"

namespace ascend_model {

// Why bits are unset.
struct Origin {
  enum Kind { kNeverWritten, kCopiedIn, kComputed } kind = kNeverWritten;
  Call call;
  bool operator==(const Origin& other) const {
    return kind == other.kind && call.site.line == other.call.site.line;
  }
};

class UnifiedBuffer {
 public:
  uint8_t* data(int64_t address) { return data_ + address; }
  uint8_t* unsetBits(int64_t address) { return unset_ + address; }
  Origin origin(int64_t address) const;
  void setOrigin(int64_t address, int64_t bytes, const Origin& origin) {
    origins_.assign(address, address + bytes, origin);
  }

  void markSet(int64_t address, int64_t bytes) { memset(unset_ + address, 0, bytes); }
  void markUnset(int64_t address, int64_t bytes, const Origin& origin = {});
  // For a byte that was moved as it is.
  void copyState(int64_t to, int64_t from) {
    if ((unset_[to] = unset_[from])) setOrigin(to, 1, origin(from));
  }
  bool isSet(int64_t address, int64_t bytes) const;
  bool isWhollyUnset(int64_t address, int64_t bytes) const;

  // The origin of what `call` computes from the unset byte at `address`.
  Origin derivedOrigin(const Call& call, int64_t address);
  // Fails unless every bit is set.
  void requireSet(const Call& call, int64_t address, int64_t bytes);
  [[noreturn]] void failUnset(const Call& call, int64_t address);

 private:
  alignas(64) uint8_t data_[kUbBytes];
  alignas(64) uint8_t unset_[kUbBytes];
  RangeMap<Origin> origins_;
};

}  // namespace ascend_model
