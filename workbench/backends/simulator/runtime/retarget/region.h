// The shape of the functions that split.cpp makes, for the steps that rework them.
#pragma once

#include <llvm/Analysis/CFG.h>

#include "program.h"

namespace retarget {

// Those of sim::Region. Its last, the number of rows, is added by rows.cpp.
enum Parameter { kInfo, kArguments, kShared, kExchange, kFrame, kLane, kCount, kX, kY, kZ, kRows };

constexpr StringLiteral kRegionAttribute = "sim-region", kStepName = "sim.step";
constexpr StringLiteral kVectorised = "sim-vectorised";
// On the regions of kernels whose threads wait for each other through memory.
constexpr StringLiteral kLanesInOrder = "sim-lanes-in-order";

inline bool is_region(const Function& function) {
  return function.hasFnAttribute(kRegionAttribute);
}

inline void leave_unoptimised(Function& function) {
  for (auto kind : {Attribute::OptimizeNone, Attribute::NoInline}) function.addFnAttr(kind);
}

struct LaneLoop {
  BasicBlock *head, *latch;
  PHINode* step;  // Counts from 0.
};

// The loop over lanes, if the region has no other. Only such regions are vectorised.
inline std::optional<LaneLoop> only_loop(Function& region) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(region, back_edges);
  // Where no lane ever gets to the end, the one loop is the kernel's own.
  if (back_edges.size() != 1 ||
      back_edges[0].second != region.getEntryBlock().getTerminator()->getSuccessor(0))
    return std::nullopt;
  auto* head = const_cast<BasicBlock*>(back_edges[0].second);
  auto* latch = const_cast<BasicBlock*>(back_edges[0].first);
  auto* following = cast<Instruction>(
      cast<ICmpInst>(cast<BranchInst>(latch->getTerminator())->getCondition())->getOperand(0));
  return LaneLoop{head, latch, cast<PHINode>(following->getOperand(0))};
}

// vectorise.cpp
void vectorise(Function& region);
// rows.cpp. The loop is neither unrolled nor unswitched, which would multiply the code.
void leave_as_it_is(BranchInst& latch);

}  // namespace retarget
