// The elements that a vector call works on, as runs that lie in a row in every operand.
#pragma once

#include "ascend_model/vector.h"
#include "core.h"

namespace ascend_model {

struct Run {
  int64_t repeat;
  int64_t first;  // Counts elements from the start of the call, masked ones included.
  int64_t count;
};

class Runs {
 public:
  // Checks the extent, and the alignment of the operands.
  Runs(const Call& call, const Extent& extent, const std::vector<Operand>& operands);

  auto begin() const { return runs_.begin(); }
  auto end() const { return runs_.end(); }
  int64_t perRepeat() const { return perRepeat_; }
  // Where a run starts in an operand, in bytes.
  int64_t offset(const Operand& operand, const Run& run) const;
  static int64_t bytes(const Operand& operand, const Run& run) {
    return (run.count * operand.bits + 7) / 8;
  }

  int64_t read(Core& core, const Step& step, const Operand& operand, const Run& run) const {
    return core.read(step, operand.view, offset(operand, run), bytes(operand, run));
  }
  int64_t write(Core& core, const Step& step, const Operand& operand, const Run& run) const {
    return core.write(step, operand.view, offset(operand, run), bytes(operand, run));
  }

  // A source with no set bit at all is no padding but a mistake, so it is reported at once.
  void requireSomeSet(Core& core, const Step& step, const Operand& source) const;
  void requireSameOrApart(const Call& call, const Operand& dst, const Operand& source) const;

 private:
  bool isLong_;
  int64_t perRepeat_;
  std::vector<Run> runs_;
};

}  // namespace ascend_model
