// The bytes of a core's own memories, and which of their bits hold a value.
//
// Vector calls often run past the valid data to a block or repeat boundary, which is harmless. So
// an unset input only makes the output unset, and the call is blamed if that output is ever used.
#pragma once

#include <cstring>
#include <vector>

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

// Where in a matrix a block of L1, or a fractal of L0A or L0B, was taken from.
struct Source {
  uint32_t matrix = 0;  // Counts the matrices that were copied in as ND; 0 if it is not known.
  uint16_t row = 0, column = 0;
  bool isTransposed = false;
};

class LocalMemory {
 public:
  uint8_t* data(int64_t address) { return data_ + address; }
  // One bit for each bit of the range. They can be changed until the next markSet or markUnset.
  uint8_t* unsetBits(int64_t address, int64_t bytes = 1);
  Origin origin(int64_t address) const;
  void setOrigin(int64_t address, int64_t bytes, const Origin& origin) {
    origins_.assign(address, address + bytes, origin);
  }

  void markSet(int64_t address, int64_t bytes) { fill(address, bytes, kSet); }
  void markUnset(int64_t address, int64_t bytes, const Origin& origin = {});
  // For a byte that was moved as it is.
  void copyState(int64_t to, int64_t from);
  bool isSet(int64_t address, int64_t bytes) const { return isAll(address, bytes, kSet); }
  bool isWhollyUnset(int64_t address, int64_t bytes) const { return isAll(address, bytes, kUnset); }

  // The origin of what `call` computes from the unset byte at `address`.
  Origin derivedOrigin(const Call& call, int64_t address);
  // Fails unless every bit is set.
  void requireSet(const Call& call, int64_t address, int64_t bytes);
  [[noreturn]] void failUnset(const Call& call, int64_t address);

  // For an address outside the Unified Buffer.
  Source& source(int64_t address) {
    sources_.resize(kLocalBytes / kBlockBytes);
    return sources_[address / kBlockBytes];
  }

 private:
  // Most pages are set or unset as a whole. Only the others keep their bits in `unset_`.
  enum State : uint8_t { kSet = 0, kMixed = 1, kUnset = 0xff };
  static constexpr int64_t kPageBytes = 256;

  void fill(int64_t address, int64_t bytes, State state);
  bool isAll(int64_t address, int64_t bytes, State state) const;

  alignas(64) uint8_t data_[kLocalBytes];
  alignas(64) uint8_t unset_[kLocalBytes];
  State pages_[kLocalBytes / kPageBytes];
  RangeMap<Origin> origins_;
  std::vector<Source> sources_;
};

}  // namespace ascend_model
