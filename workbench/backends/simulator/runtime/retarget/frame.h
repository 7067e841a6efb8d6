// What a lane keeps from one region of a kernel to the next.
#pragma once

#include "program.h"

namespace retarget {

// Per-lane memory in the block's frame: lane `n` has its part at offset + n * stride.
struct FrameSlot {
  AllocaInst* variable;
  uint64_t offset, stride;
};

// A value that is live at some sites. The kernel now keeps it in `slot.variable`.
struct SavedValue {
  FrameSlot slot;
  BasicBlock* defined_in;
  DenseSet<BasicBlock*> live_in;  // Among the resumes.
  // The resumes at which a row of lanes all have one value, and whether all rows have the same.
  DenseMap<BasicBlock*, bool> uniform_in{0};
  std::optional<int64_t> slope = {};      // A guess at how it grows from lane to lane.
  std::optional<FrameSlot> origins = {};  // If the value may be undefined.
};

struct Frame {
  std::vector<FrameSlot> arrays;  // Private memory, which regions use in place.
  std::vector<SavedValue> values;
  uint64_t bytes = 0, origins_offset = 0;
};

// The blocks that follow a kernel's sites, with the operation of each.
using Resumes = DenseMap<BasicBlock*, sim::Op>;

Frame build_frame(const Program& program, Function& kernel, const Resumes& resumes);

// A load of something that cannot change while a block runs.
bool is_invariant_load(const Instruction& instruction);

}  // namespace retarget
