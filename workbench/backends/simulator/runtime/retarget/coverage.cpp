// Marks the user's device code, so that a run can tell which lines it has reached.
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "checks.h"

namespace retarget {
namespace {

// An annotation is never moved or dropped, and the optimiser counts it as free.
void add_mark(BasicBlock& block, unsigned mark) {
  IRBuilder<> builder(&*block.getFirstNonPHIOrDbgOrAlloca());
  Constant* none = ConstantPointerNull::get(builder.getPtrTy());
  builder.CreateIntrinsic(Intrinsic::annotation, {builder.getInt32Ty(), builder.getPtrTy()},
                          {builder.getInt32(mark), none, none, builder.getInt32(0)});
}

// The others stand on lines that hold only a brace.
bool does_work(const Instruction& step) {
  auto* branch = dyn_cast<BranchInst>(&step);
  return !step.isLifetimeStartOrEnd() && !isa<ReturnInst, PHINode, AllocaInst>(step) &&
         !(branch && branch->isUnconditional());
}

void mark_function(Program& program, Function& function) {
  using Line = std::pair<StringRef, unsigned>;
  DominatorTree dominators(function);
  DenseMap<BasicBlock*, DenseSet<Line>> marked;
  for (DomTreeNode* node : depth_first(&dominators)) {
    auto is_marked = [&](Line line) {
      for (DomTreeNode* above = node; above; above = above->getIDom())
        if (auto found = marked.find(above->getBlock());
            found != marked.end() && found->second.contains(line))
          return true;
      return false;
    };
    for (Instruction& step : *node->getBlock()) {
      const DILocation* place = step.getDebugLoc().get();
      if (!place || !does_work(step) || !is_users(program.options, *place)) continue;
      Line line(place->getFilename(), place->getLine());
      if (is_marked(line)) continue;
      marked[node->getBlock()].insert(line);
      program.lines.push_back({line.first.str(), line.second, program.marks});
    }
    if (marked.contains(node->getBlock())) add_mark(*node->getBlock(), program.marks++);
  }
}

uint64_t number_of(const Instruction& mark) {
  return cast<ConstantInt>(mark.getOperand(0))->getZExtValue();
}

std::vector<Instruction*> marks_in(Function& function) {
  std::vector<Instruction*> marks;
  for (Instruction& step : instructions(function))
    if (is_line_mark(step)) marks.push_back(&step);
  return marks;
}

void set_reached(IRBuilder<>& builder, Value* reached, uint64_t mark) {
  builder.CreateStore(builder.getInt8(1),
                      builder.CreateConstGEP1_64(builder.getInt8Ty(), reached, mark));
}

Value* load_reached(Function& function) {
  return load_from_info(function, offsetof(sim::BlockInfo, reached),
                        PointerType::getUnqual(function.getContext()));
}

}  // namespace

bool is_line_mark(const Instruction& instruction) {
  auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic && intrinsic->getIntrinsicID() == Intrinsic::annotation &&
         intrinsic->getType()->isIntegerTy(32);
}

void mark_lines(Program& program) {
  if (!program.options.checks) return;
  for (Function& function : *program.module)
    if (DISubprogram* source = function.getSubprogram();
        source && !function.isDeclaration() &&
        !program.options.is_system_file(source->getFilename()))
      mark_function(program, function);
}

void store_at_marks(Function& function) {
  std::vector<Instruction*> marks = marks_in(function);
  Value* reached = marks.empty() ? nullptr : load_reached(function);
  for (Instruction* mark : marks) {
    IRBuilder<> builder(mark);
    set_reached(builder, reached, number_of(*mark));
    mark->eraseFromParent();
  }
}

void store_marks(Function& function, ArrayRef<uint64_t> marks) {
  if (marks.empty()) return;
  Value* reached = load_reached(function);
  IRBuilder<> builder(function.getEntryBlock().getTerminator());
  for (uint64_t mark : marks) set_reached(builder, reached, mark);
}

// A store for each lane would keep the loop from being vectorised. So a flag is carried through it.
SmallVector<uint64_t, 0> store_marks_after_lanes(Function& region) {
  LaneLoop loop = *only_loop(region);
  DominatorTree dominators(region);
  SetVector<uint64_t> always;
  MapVector<BasicBlock*, SetVector<uint64_t>> conditional;
  for (Instruction* mark : marks_in(region)) {
    BasicBlock* block = mark->getParent();
    (dominators.dominates(block, loop.latch) ? always : conditional[block])
        .insert(number_of(*mark));
    mark->eraseFromParent();
  }
  if (conditional.empty()) return always.takeVector();
  Value* reached = load_reached(region);
  BasicBlock* after = SplitEdge(loop.latch, loop.latch->getTerminator()->getSuccessor(1));
  IRBuilder<> entry(&region.front().front()), head(&*loop.head->getFirstNonPHIIt()),
      latch(&*loop.latch->getFirstNonPHIIt());
  Type* flag = entry.getInt32Ty();
  std::vector<AllocaInst*> flags;
  for (auto& [block, marks] : conditional) {
    AllocaInst *by_lane = flags.emplace_back(entry.CreateAlloca(flag)),
               *by_any = flags.emplace_back(entry.CreateAlloca(flag));
    entry.CreateStore(entry.getInt32(0), by_any);
    head.CreateStore(head.getInt32(0), by_lane);
    IRBuilder<>(block->getTerminator()).CreateStore(entry.getInt32(1), by_lane);
    Value* any = latch.CreateOr(latch.CreateLoad(flag, by_any), latch.CreateLoad(flag, by_lane));
    latch.CreateStore(any, by_any);
    IRBuilder<> end(after->getTerminator());
    end.SetInsertPoint(
        SplitBlockAndInsertIfThen(end.CreateIsNotNull(any), end.GetInsertPoint(), false));
    for (uint64_t mark : marks) set_reached(end, reached, mark);
    after = end.GetInsertBlock()->getSingleSuccessor();
  }
  dominators.recalculate(region);
  PromoteMemToReg(flags, dominators);
  return always.takeVector();
}

}  // namespace retarget
