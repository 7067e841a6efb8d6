// The values of a region's lanes, sixteen at a time (see vectorise.cpp).
#pragma once

#include "checks.h"
#include "strides.h"

namespace retarget {

constexpr unsigned kVectorLanes = 16;

inline unsigned elements_of(Type* type) {
  auto* vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

// A value that is the same in all lanes stays a scalar. Any other becomes a vector, in which the
// elements of one lane stand together.
class Vectors {
 public:
  Vectors(Function& region, const LaneLoop& loop);

  bool varies(const Value* value) const { return varying_.contains(value); }
  static Type* wide_type(Type* type);
  // What `value` has become, whichever of the two that is.
  Value* copy_of(Value* value) const { return copies.lookup_or(value, value); }
  Value* wide(Value* value);
  Value* repeated(Value* scalar);
  // Makes one flag for each lane into one for each element of `type`.
  Value* for_elements(Value* flags, Type* type);
  Value* shuffle(Value* a, Value* b, unsigned each, function_ref<int(int lane, int element)> pick);

  // Emits both ways, and gives the value of the one that is taken, if they have one.
  Value* either(Value* condition, function_ref<Value*()> likely, function_ref<Value*()> otherwise);
  // Does `step` for one lane of the mask after another.
  Value* lane_by_lane(Instruction& step);

  // How much `value` grows from one lane to the next, if that is known and nothing wraps around.
  Slope slope_of(Value* value);
  // The same, if it mostly does.
  Slope guess_of(Value* value);
  // The value in the first lane. Where all `tests` pass, those in the mask grow from it by `slope`.
  // Null if they never do.
  Value* first_of(Value* value, int64_t slope, SmallVectorImpl<Value*>& tests);

  // vector_memory.cpp
  Value* access(Instruction& step);
  bool is_scattered(Instruction& step);
  // Such a loop jumps far, and mostly by a power of two, so its iterations share the caches' sets.
  bool strides_by_grid() const;

  const Repeat repeat;
  IRBuilder<> builder;
  DenseMap<Value*, Value*> copies;
  Value* first_step = nullptr;  // The number of the first of the lanes.
  Value* all = nullptr;         // Those of the sixteen that the region was given.
  Value* mask = nullptr;        // Those that run the current block.

 private:
  Value* test_slope(Value* value, int64_t slope, SmallVectorImpl<Value*>& tests);
  Value* adjacent(Instruction& step, Value* pointer);
  Value* interleaved(Instruction& step, Value* pointer, int64_t slope);
  Value* scattered(Instruction& step);
  Value* in_first_lane(Value* value, bool is_ahead, DenseMap<Value*, Value*>& known);
  void prefetch(Value* pointer);

  const LaneLoop loop_;
  DenseSet<const Value*> varying_;
  DenseMap<Value*, Slope> slopes_;
  DenseMap<Value*, Slope> guesses_;
};

}  // namespace retarget
