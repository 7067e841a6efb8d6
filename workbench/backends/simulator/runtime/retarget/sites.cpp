// Adds the sites at which lanes reconverge, and numbers all sites in program order.
//
// The scheduler runs the lanes at the lowest site first. With each loop's sites numbered before
// those after it, and a site on its back edge, lanes then come together after branches and loops.
#include "strides.h"

namespace retarget {
namespace {

// How many regions may each hold a copy of a block, before a site is added to share it.
constexpr size_t kMaxCopies = 4;
constexpr uint64_t kMostPrivateBytes = 1024;

bool is_site(const Instruction& instruction) { return is_call_to(&instruction, "sim_meet"); }

void add_site(Instruction* before, sim::Op op, const DebugLoc& location) {
  IRBuilder<> builder(before);
  builder.SetCurrentDebugLocation(location);
  call(builder, "sim_meet", builder.getVoidTy(), {builder.getInt64(uint64_t(op))});
}

const Value* accessed_pointer(const Instruction& instruction) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return update->getPointerOperand();
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return exchange->getPointerOperand();
  return getLoadStorePointerOperand(&instruction);
}

bool talks_to_other_threads(const Instruction& instruction) {
  const Value* pointer = accessed_pointer(instruction);
  return pointer && (instruction.isAtomic() || instruction.isVolatile()) &&
         !is_hidden_memory(pointer);
}

// Whether the loop's own counters alone decide when it ends.
bool only_counts(const Loop& loop) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  SetVector<const Instruction*> slice;
  for (BasicBlock* block : exiting) slice.insert(block->getTerminator());
  for (size_t next = 0; next < slice.size(); next++) {
    const Instruction* step = slice[next];
    if (isa<PHINode>(step) && step->getParent() != loop.getHeader()) return false;
    if (auto* load = dyn_cast<LoadInst>(step)) {
      const Value* object = getUnderlyingObject(load->getPointerOperand());
      if (!is_call_to(object, "sim_info") && !is_call_to(object, "sim_arguments")) return false;
    } else if (step->mayReadOrWriteMemory()) {
      return false;
    }
    for (const Value* operand : step->operands())
      if (auto* source = dyn_cast<Instruction>(operand); source && loop.contains(source))
        slice.insert(source);
  }
  return !exiting.empty();
}

// The read through which the loop may be waiting for another thread.
const Instruction* polled_read(const Loop& loop) {
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block)
      if (talks_to_other_threads(instruction) && !instruction.use_empty())
        return only_counts(loop) ? nullptr : &instruction;
  return nullptr;
}

// Whether `instruction`, which has just run, changed anything that another thread could see.
Value* made_progress(IRBuilder<>& builder, Instruction& instruction) {
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return builder.CreateAnd(
        builder.CreateExtractValue(exchange, 1),
        builder.CreateICmpNE(exchange->getCompareOperand(), exchange->getNewValOperand()));
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction);
      update && update->getType()->isIntegerTy()) {
    Value* operand = update->getValOperand();
    switch (update->getOperation()) {
      case AtomicRMWInst::Xchg:
        return builder.CreateICmpNE(update, operand);
      case AtomicRMWInst::Or:
        return builder.CreateICmpNE(update, builder.CreateOr(update, operand));
      case AtomicRMWInst::Add:
        return builder.CreateIsNotNull(operand);
      default:
        return builder.getTrue();
    }
  }
  if (isa<LoadInst, FenceInst>(instruction) || is_site(instruction) || is_line_mark(instruction) ||
      is_call_to(&instruction, "sim_count") || !instruction.mayWriteToMemory())
    return nullptr;
  const Value* pointer = accessed_pointer(instruction);
  return pointer && is_hidden_memory(pointer) ? nullptr : builder.getTrue();
}

void note_progress(Instruction& instruction) {
  IRBuilder<> builder(instruction.getNextNode());
  Value* changed = made_progress(builder, instruction);
  if (!changed) return;
  Value* flag = builder.CreateConstGEP1_64(builder.getInt8Ty(), context(builder, "sim_exchange"),
                                           offsetof(sim::Exchange, progress));
  Value* before = builder.CreateLoad(builder.getInt32Ty(), flag);
  builder.CreateStore(builder.CreateOr(before, builder.CreateZExt(changed, builder.getInt32Ty())),
                      flag);
}

class SitePlacer {
 public:
  explicit SitePlacer(Function& function)
      : function_(function), dominators_(function), loops_(dominators_) {}

  std::vector<CallInst*> place(bool may_add_steps) {
    add_polls();
    // Code that shares memory within a warp with no barrier counts on lockstep.
    for (Instruction& instruction : instructions(function_))
      if (instruction.isVolatile() && talks_to_other_threads(instruction))
        add_site(&instruction, sim::Op::Join, instruction.getDebugLoc());
    reconverge(sim::Op::Join);
    if (may_add_steps && add_steps()) reconverge(sim::Op::Pause);
    return sites_in(nullptr);
  }

 private:
  void reconverge(sim::Op op) {
    if (none_of(instructions(function_), is_site)) return;
    add_loop_ends(op);
    limit_copies(op);
  }

  // Each block comes after those that lead to it, and a loop's blocks stand together.
  void append_in_order(const Loop* scope, ArrayRef<BasicBlock*> all,
                       std::vector<BasicBlock*>& order) {
    for (BasicBlock* block : all) {
      const Loop* loop = loops_.getLoopFor(block);
      if (loop == scope)
        order.push_back(block);
      else if (loop && loop->getParentLoop() == scope && loop->getHeader() == block)
        append_in_order(loop, all, order);
    }
  }

  std::vector<BasicBlock*> blocks_in(const Loop* scope) {
    ReversePostOrderTraversal<Function*> traversal(&function_);
    std::vector<BasicBlock*> all(traversal.begin(), traversal.end()), order;
    append_in_order(scope, all, order);
    return order;
  }

  std::vector<CallInst*> sites_in(const Loop* scope) {
    std::vector<CallInst*> sites;
    for (BasicBlock* block : blocks_in(scope))
      for (Instruction& instruction : *block)
        if (is_site(instruction)) sites.push_back(cast<CallInst>(&instruction));
    return sites;
  }

  static bool has_site(const Loop& loop) {
    return any_of(loop.blocks(), [](BasicBlock* block) { return any_of(*block, is_site); });
  }

  void add_on_back_edge(Loop& loop, sim::Op op, const DebugLoc& location) {
    SmallVector<BasicBlock*> latches;
    loop.getLoopLatches(latches);
    BasicBlock* end = SplitBlockPredecessors(loop.getHeader(), latches, "", &dominators_, &loops_);
    add_site(end->getTerminator(), op, location);
  }

  void add_polls() {
    SetVector<Instruction*> watched;
    std::vector<std::pair<Loop*, DebugLoc>> polls;
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      const Instruction* read = polled_read(*loop);
      if (!read) continue;
      polls.emplace_back(loop, read->getDebugLoc());
      for (BasicBlock* block : loop->blocks())
        for (Instruction& instruction :
             make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator()))
          watched.insert(&instruction);
    }
    for (Instruction* instruction : watched) note_progress(*instruction);
    for (auto& [loop, location] : polls) {
      add_on_back_edge(*loop, sim::Op::Poll, location);
      // In lockstep, a lane that gets a lock cannot use it while the others of its wave still spin.
      SmallVector<BasicBlock*> exits;
      loop->getUniqueExitBlocks(exits);
      for (BasicBlock* exit : exits) add_site(&*exit->getFirstNonPHIIt(), sim::Op::Join, location);
    }
  }

  bool add_steps() {
    std::vector<std::pair<Loop*, BasicBlock*>> found;
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (!is_walked_side_by_side(*loop)) continue;
      // Lanes that skip the loop wait too, so that all go on in their usual order.
      BranchInst* guard = loop->getLoopGuardBranch();
      found.emplace_back(
          loop, guard ? guard->getSuccessor(guard->getSuccessor(0) == loop->getLoopPreheader())
                      : loop->getExitBlock());
    }
    for (auto [loop, after] : found) {
      count_from_zero(*loop);
      DebugLoc location = loop->getLoopLatch()->getTerminator()->getDebugLoc();
      add_site(&*loop->getHeader()->getFirstNonPHIIt(), sim::Op::Step, location);
      Instruction* next = &*after->getFirstNonPHIIt();
      if (!isa<ReturnInst>(next) && !is_site(*next)) add_site(next, sim::Op::Pause, location);
    }
    return !found.empty();
  }

  // A loop needs no site of its own if every iteration passes its last one.
  void add_loop_ends(sim::Op op) {
    SmallVector<Loop*, 4> outermost_first = loops_.getLoopsInPreorder();
    for (Loop* loop : reverse(outermost_first)) {
      if (!has_site(*loop)) continue;
      CallInst* last = sites_in(loop).back();
      BasicBlock* latch = loop->getLoopLatch();
      if (!latch || loops_.getLoopFor(last->getParent()) != loop ||
          !dominators_.dominates(last->getParent(), latch))
        add_on_back_edge(*loop, op, last->getDebugLoc());
    }
  }

  void limit_copies(sim::Op op) {
    DenseMap<BasicBlock*, SmallPtrSet<BasicBlock*, 4>> regions_leaving;
    for (BasicBlock* block : blocks_in(nullptr)) {
      SmallPtrSet<BasicBlock*, 4> regions;
      for (BasicBlock* before : predecessors(block))
        regions.insert_range(regions_leaving.lookup(before));
      Loop* loop = loops_.getLoopFor(block);
      bool may_add = !loop || (loop->getHeader() != block && has_site(*loop));
      if (regions.size() > kMaxCopies && may_add &&
          !isa<ReturnInst, UnreachableInst>(block->getTerminator()))
        add_site(&*block->getFirstNonPHIIt(), op, block->getTerminator()->getDebugLoc());
      if (block->isEntryBlock() || any_of(*block, is_site)) regions = {block};
      regions_leaving[block] = regions;
    }
  }

  Function& function_;
  DominatorTree dominators_;
  LoopInfo loops_;
};

sim::Op op_of(const CallInst& site) {
  return sim::Op(cast<ConstantInt>(site.getArgOperand(0))->getZExtValue());
}

void describe(Kernel& kernel) {
  for (Function* function : reachable_from(*kernel.body))
    for (Instruction& instruction : instructions(*function)) {
      if (talks_to_other_threads(instruction) && instruction.isAtomic() &&
          !is_shared(accessed_pointer(instruction)))
        kernel.has_atomics = true;
      if (isa<FenceInst>(instruction) ||
          (talks_to_other_threads(instruction) && !is_shared(accessed_pointer(instruction))))
        kernel.has_signals = true;
      if (is_call_to(&instruction, "sim_malloc")) kernel.uses_heap = kernel.has_atomics = true;
      for (StringRef name : {"sim_child_launch", "sim_child_copy", "sim_child_fill"})
        kernel.has_atomics |= is_call_to(&instruction, name);  // Children run in the calls' order.
      if (function != kernel.body && is_call_to(&instruction, "sim_exit"))
        kernel.has_sites = kernel.needs_fibers = true;
      if (!is_site(instruction)) continue;
      kernel.has_sites = true;
      kernel.needs_fibers |= function != kernel.body;
      kernel.has_polls |= op_of(cast<CallInst>(instruction)) == sim::Op::Poll;
    }
}

// Steps only save time. They would cost it in a kernel that runs as fibers, or one that a library
// builds in many variants. And with sites, each lane needs private memory of its own.
bool gains_from_steps(const Options& options, const Kernel& kernel) {
  if (options.is_system_file(kernel.file)) return false;
  uint64_t private_bytes = 0;
  for (Function* function : reachable_from(*kernel.body))
    for (Instruction& step : instructions(*function)) {
      if (function != kernel.body && (is_site(step) || is_call_to(&step, "sim_exit"))) return false;
      if (auto* variable = dyn_cast<AllocaInst>(&step)) {
        std::optional<TypeSize> size = variable->getAllocationSize(step.getDataLayout());
        if (!size || (private_bytes += *size) > kMostPrivateBytes) return false;
      }
    }
  return true;
}

}  // namespace

void place_sites(Program& program) {
  DenseMap<Function*, const Kernel*> owners;
  for (const Kernel& kernel : program.kernels) owners[kernel.body] = &kernel;
  // Lanes within a function that was not inlined are behind those that have returned from it.
  for (bool kernels : {false, true})
    for (Function& function : *program.module) {
      if (function.isDeclaration() || function.hasLocalLinkage() == kernels) continue;
      const Kernel* kernel = owners.lookup(&function);
      for (CallInst* site :
           SitePlacer(function).place(kernel && gains_from_steps(program.options, *kernel)))
        program.sites.push_back({op_of(*site), location_of(program, *site), site});
    }
  for (Kernel& kernel : program.kernels) describe(kernel);
  for (CallInst* marker : calls_to(*program.module, "sim_here")) {
    marker->replaceAllUsesWith(location_of(program, *marker));
    marker->eraseFromParent();
  }
}

}  // namespace retarget
