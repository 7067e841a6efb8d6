// A read of which no byte has been written. Padding that is copied along with data is not one.
#pragma once

#include "bits.h"
#include "checkers.h"

namespace sim {

class UninitializedChecker : public Observer {
 public:
  void check(const MemoryAccess& read);
  // How many bytes at the start of `range` have all been written.
  u64 written_prefix(Block& block, const Range& range);
  bool is_all_written(Block& block, const Range& range, const char* address, u64 size);
  // Stores to global memory leave their marks in its shadow themselves.
  void note_shared_write(Block& block, const char* address, u64 size) {
    shared_.of(block).set(address - block.shared, size);
  }

  void on_block(Block& block) override {
    shared_.of(block).clear(
        0, block.launch->kernel->dynamic_shared_offset + block.launch->shared_bytes);
  }

 private:
  struct WrittenBytes : Bits {
    WrittenBytes() : Bits(reserve(bytes_for(Block::kSharedCapacity))) {}
  };

  PerBlock<WrittenBytes> shared_;
};

}  // namespace sim
