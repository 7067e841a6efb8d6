// Lets the checkers tell a thread that skips a barrier and works on from one that leaves early.
#include <llvm/Analysis/CFG.h>

#include "program.h"

namespace retarget {
namespace {

bool has_effect(BasicBlock& block) {
  return any_of(block, [](Instruction& step) {
    return any_of(uses_of(step), [](const MemoryUse& use) {
      return use.writes() && !is_hidden_memory(use.pointer);
    });
  });
}

void mark_skips(Program& program, Function& kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  MapVector<BasicBlock*, uint32_t> marks;
  uint32_t bit = 1;
  for (Site& site : program.sites) {
    if (!bit || site.op != sim::Op::Barrier || site.call->getFunction() != &kernel) continue;
    BasicBlock* barrier = site.call->getParent();
    // To leave a loop sooner than the others is to leave early.
    Loop* loop = loops.getLoopFor(barrier);
    if (loop && loop->getLoopLatch() && dominators.dominates(barrier, loop->getLoopLatch()))
      continue;
    for (BasicBlock* later : depth_first(barrier)) {
      if (dominators.dominates(barrier, later) || !has_effect(*later) ||
          isPotentiallyReachable(later, barrier, nullptr, &dominators, &loops))
        continue;
      marks[later] |= site.skip_bit = bit;
    }
    if (site.skip_bit) bit <<= 1;
  }
  for (auto [block, bits] : marks) {
    IRBuilder<> builder(&*block->getFirstNonPHIIt());
    Value* all = builder.CreateConstGEP1_64(builder.getInt8Ty(), context(builder, "sim_exchange"),
                                            offsetof(sim::Exchange, past_barriers));
    builder.CreateStore(builder.getInt32(bits),
                        builder.CreateGEP(builder.getInt32Ty(), all, context(builder, "sim_lane")));
  }
}

}  // namespace

void mark_skipped_barriers(Program& program) {
  if (!program.options.checks) return;
  for (Kernel& kernel : program.kernels)
    if (kernel.has_sites && !program.options.is_system_file(kernel.file))
      mark_skips(program, *kernel.body);
}

}  // namespace retarget
