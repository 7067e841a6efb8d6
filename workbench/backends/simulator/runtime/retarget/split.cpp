// Cuts each kernel into regions, and compiles each as a loop over lanes (see abi.h).
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "checks.h"
#include "frame.h"

namespace retarget {
namespace {

// The blocks that end at a site, and its number.
using SiteBlocks = DenseMap<BasicBlock*, unsigned>;

Function* create_region(Module& module, const Kernel& kernel) {
  LLVMContext& context = module.getContext();
  SmallVector<Type*> types(kFrame + 1, PointerType::getUnqual(context));
  types.resize(kZ + 1, Type::getInt32Ty(context));
  Function* region =
      Function::Create(FunctionType::get(Type::getVoidTy(context), types, false),
                       GlobalValue::InternalLinkage, kernel.symbol + ".region", module);
  region->addFnAttr(Attribute::NullPointerIsValid);
  region->addFnAttr("probe-stack", "inline-asm");
  region->addFnAttr(kRegionAttribute);
  if (kernel.has_polls) region->addFnAttr(kLanesInOrder);
  region->setDoesNotThrow();
  region->addDereferenceableParamAttr(kInfo, sizeof(sim::BlockInfo));
  region->addDereferenceableParamAttr(kArguments, kernel.argument_bytes);
  for (Parameter constant : {kInfo, kArguments}) region->addParamAttr(constant, Attribute::NoAlias);
  return region;
}

class RegionBuilder {
 public:
  RegionBuilder(const Kernel& kernel, const Frame& frame, const SiteBlocks& sites)
      : kernel_(kernel),
        frame_(frame),
        sites_(sites),
        region_(create_region(*kernel.body->getParent(), kernel)),
        builder_(new_block()) {}

  Region build(BasicBlock* start, bool follows_step) {
    if (follows_step) repeats_at_ = start->getSinglePredecessor();
    find_blocks(start);
    open_loop();
    restore(start);
    copy_blocks();
    builder_.CreateBr(cast<BasicBlock>(copies_[start]));
    for (BasicBlock* block : blocks_) finish(*block);
    mark_own_memory();
    bind_context();
    hoist_invariant_loads();
    DominatorTree dominators(*region_);
    PromoteMemToReg(locals_, dominators);
    for (BasicBlock& block : *region_)
      if (block.getSinglePredecessor()) FoldSingleEntryPHINodes(&block);
    leave_as_it_is(*cast<BranchInst>(next_lane_->getTerminator()));
    return {.code = region_, .next = nexts_.size() == 1 ? nexts_[0] + 1 : 0};
  }

 private:
  BasicBlock* new_block() { return BasicBlock::Create(region_->getContext(), "", region_); }
  Value* parameter(Parameter which) { return region_->getArg(which); }

  void find_blocks(BasicBlock* start) {
    blocks_.insert(start);
    for (size_t next = 0; next < blocks_.size(); next++)
      if (sites_.contains(blocks_[next]) || succ_empty(blocks_[next]))
        nexts_.insert(sites_.lookup_or(blocks_[next], sim::kFinished));
      else
        blocks_.insert_range(successors(blocks_[next]));
    if (sites_.empty()) nexts_.clear();
  }

  void open_loop() {
    auto bounded = [&](Parameter which) {
      return builder_.CreateAnd(parameter(which), sim::kMaxLanes - 1);
    };
    Value *first_lane = bounded(kLane), *first_x = bounded(kX);
    Value* count = builder_.CreateAnd(parameter(kCount), 2 * sim::kMaxLanes - 1);
    BasicBlock *entry = builder_.GetInsertBlock(), *head = new_block(), *done = new_block();
    next_lane_ = new_block();
    builder_.CreateCondBr(builder_.CreateIsNotNull(count), head, done);
    IRBuilder<>(done).CreateRetVoid();

    builder_.SetInsertPoint(head);
    PHINode* step = builder_.CreatePHI(builder_.getInt32Ty(), 2, kStepName);
    lane_ = builder_.CreateAdd(first_lane, step, "", true, true);
    x_ = builder_.CreateAdd(first_x, step, "", true, true);
    IRBuilder<> latch(next_lane_);
    Value* following = latch.CreateAdd(step, latch.getInt32(1), "", true, true);
    latch.CreateCondBr(latch.CreateICmpNE(following, count), head, done);
    step->addIncoming(latch.getInt32(0), entry);
    step->addIncoming(following, next_lane_);
  }

  Value* lane_part(Parameter base, uint64_t offset, uint64_t stride) {
    Value* array =
        builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), parameter(base), offset);
    return builder_.CreateInBoundsGEP(ArrayType::get(builder_.getInt8Ty(), stride), array,
                                      builder_.CreateZExt(lane_, builder_.getInt64Ty()));
  }
  Value* lane_part(const FrameSlot& slot) { return lane_part(kFrame, slot.offset, slot.stride); }

  // Vectors of i1 are packed in memory, unlike arrays of them, so a condition is kept as a byte.
  Type* stored_type(Type* type) { return type->isIntegerTy(1) ? builder_.getInt8Ty() : type; }

  static Instruction* tagged(Instruction* access, const SavedValue& saved) {
    set_tag(*access, kSavedTag, {int64_t(saved.slot.offset), int64_t(saved.slot.stride)});
    if (saved.origins)
      set_tag(*access, kOriginSlotTag,
              {int64_t(saved.origins->offset), int64_t(saved.origins->stride)});
    return access;
  }

  LoadInst* load_for_first_lane(const FrameSlot& slot, Type* type) {
    IRBuilder<> entry(region_->getEntryBlock().getTerminator());
    Value* offset =
        entry.CreateAdd(entry.getInt64(slot.offset),
                        entry.CreateMul(entry.CreateZExt(parameter(kLane), entry.getInt64Ty()),
                                        entry.getInt64(slot.stride)));
    return entry.CreateLoad(type, entry.CreatePtrAdd(parameter(kFrame), offset));
  }

  // Arguments and sizes are read before the loop, even where the kernel reads them under a
  // condition.
  void hoist_invariant_loads() {
    for (Instruction* load : invariant_) {
      int64_t offset = 0;
      Value* base =
          GetPointerBaseWithConstantOffset(load->getOperand(0), offset, load->getDataLayout());
      if (!isa<Argument>(base)) continue;
      IRBuilder<> entry(region_->getEntryBlock().getTerminator());
      load->setOperand(0, entry.CreateConstGEP1_64(entry.getInt8Ty(), base, offset));
      load->moveBefore(entry.GetInsertPoint());
    }
  }

  void restore(BasicBlock* start) {
    for (const FrameSlot& array : frame_.arrays) copies_[array.variable] = lane_part(array);
    IRBuilder<> entry(&region_->getEntryBlock(), region_->getEntryBlock().begin());
    for (const SavedValue& saved : frame_.values) {
      bool is_live = saved.live_in.contains(start);
      if (!is_live && !blocks_.contains(saved.defined_in)) continue;
      Type* type = saved.slot.variable->getAllocatedType();
      locals_.push_back(entry.CreateAlloca(type));
      copies_[saved.slot.variable] = locals_.back();
      if (!is_live) continue;
      LoadInst* kept = saved.uniform_in.contains(start)
                           ? load_for_first_lane(saved.slot, stored_type(type))
                           : builder_.CreateLoad(stored_type(type), lane_part(saved.slot));
      if (saved.uniform_in.lookup(start)) set_tag(*kept, kUniformTag, {});
      if (saved.slope) set_tag(*kept, kSlopeTag, *saved.slope);
      builder_.CreateStore(builder_.CreateTrunc(tagged(kept, saved), type), locals_.back());
    }
    // With no sites, private memory is used by one lane after another.
    if (!sites_.empty()) return;
    for (Instruction& instruction : instructions(*kernel_.body))
      if (isa<AllocaInst>(instruction) && isa<Constant>(instruction.getOperand(0)))
        copies_[&instruction] = entry.Insert(instruction.clone());
  }

  void save(BasicBlock* resume) {
    for (const SavedValue& saved : frame_.values) {
      if (!saved.live_in.contains(resume) || !blocks_.contains(saved.defined_in)) continue;
      Type* type = saved.slot.variable->getAllocatedType();
      Value* value = builder_.CreateLoad(type, copies_[saved.slot.variable]);
      tagged(builder_.CreateStore(builder_.CreateZExt(value, stored_type(type)),
                                  lane_part(saved.slot)),
             saved);
    }
  }

  void copy_blocks() {
    std::vector<Instruction*> copied;
    for (BasicBlock* block : blocks_) {
      BasicBlock* copy = new_block();
      copies_[block] = copy;
      for (Instruction& instruction : *block) {
        if (isa<AllocaInst>(instruction) && (!sites_.empty() || copies_.count(&instruction)))
          continue;
        copied.push_back(instruction.clone());
        copied.back()->insertInto(copy, copy->end());
        copies_[&instruction] = copied.back();
        if (is_invariant_load(instruction)) invariant_.push_back(copied.back());
        if (auto* update = dyn_cast<AtomicRMWInst>(&instruction);
            update && is_shared(update->getPointerOperand()))
          set_tag(*copied.back(), kBlockAtomicTag, {});
      }
    }
    for (Instruction* instruction : copied) {
      if (auto* phi = dyn_cast<PHINode>(instruction))
        phi->removeIncomingValueIf(
            [&](unsigned i) { return !blocks_.contains(phi->getIncomingBlock(i)); }, false);
      RemapInstruction(instruction, copies_, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    }
  }

  // Where the kernel stops or ends, the region goes on to the next lane.
  void finish(BasicBlock& block) {
    Instruction* end = cast<BasicBlock>(copies_[&block])->getTerminator();
    auto site = sites_.find(&block);
    if (site == sites_.end() && !isa<ReturnInst, UnreachableInst>(end)) return;
    builder_.SetInsertPoint(end);
    if (site != sites_.end()) save(block.getSingleSuccessor());
    if (nexts_.size() > 1) {
      StoreInst* store =
          builder_.CreateStore(builder_.getInt32(sites_.lookup_or(&block, sim::kFinished)),
                               lane_part(kExchange, offsetof(sim::Exchange, site), 4));
      if (&block == repeats_at_) set_tag(*store, kRepeatTag, {});
    }
    builder_.CreateBr(next_lane_);
    end->eraseFromParent();
  }

  // Where only saved values and site numbers go there, no pointer of the kernel's can reach them.
  void mark_own_memory() {
    if (frame_.arrays.empty()) region_->addParamAttr(kFrame, Attribute::NoAlias);
    if (none_of(instructions(*region_),
                [](Instruction& step) { return is_call_to(&step, "sim_exchange"); }))
      region_->addParamAttr(kExchange, Attribute::NoAlias);
  }

  void bind_context() {
    const StringMap<Value*> values = {{"sim_info", parameter(kInfo)},
                                      {"sim_arguments", parameter(kArguments)},
                                      {"sim_shared", parameter(kShared)},
                                      {"sim_exchange", parameter(kExchange)},
                                      {"sim_lane", lane_},
                                      {"sim_x", x_},
                                      {"sim_y", parameter(kY)},
                                      {"sim_z", parameter(kZ)}};
    for (Instruction& instruction : make_early_inc_range(instructions(*region_))) {
      auto* site = dyn_cast<CallInst>(&instruction);
      if (!site) continue;
      auto* callee = dyn_cast<Function>(site->getCalledOperand());
      if (Value* value = callee ? values.lookup(callee->getName()) : nullptr) {
        site->replaceAllUsesWith(value);
        site->eraseFromParent();
      } else if (!callee || (!callee->isDeclaration() && callee->isConvergent())) {
        builder_.SetInsertPoint(site);
        call(builder_, "sim_enter_lane", builder_.getVoidTy(),
             {lane_, x_, parameter(kY), parameter(kZ)});
      }
    }
  }

  const Kernel& kernel_;
  const Frame& frame_;
  const SiteBlocks& sites_;
  Function* region_;
  IRBuilder<> builder_;
  SetVector<BasicBlock*> blocks_;
  SetVector<uint32_t> nexts_;  // The sites at which it can end.
  ValueToValueMapTy copies_;
  std::vector<AllocaInst*> locals_;
  std::vector<Instruction*> invariant_;
  BasicBlock *next_lane_ = nullptr, *repeats_at_ = nullptr;
  Value *lane_ = nullptr, *x_ = nullptr;
};

void split(Program& program, Kernel& kernel) {
  SiteBlocks ends;
  MapVector<BasicBlock*, Site*> starts;
  Resumes resumes;
  for (auto [number, site] : enumerate(program.sites)) {
    if (!site.call || site.call->getFunction() != kernel.body) continue;
    BasicBlock* block = site.call->getParent();
    BasicBlock* resume = block->splitBasicBlock(site.call->getNextNode());
    ends[block] = number;
    starts[resume] = &site;
    resumes[resume] = site.op;
    std::exchange(site.call, nullptr)->eraseFromParent();
  }
  Frame frame = build_frame(program, *kernel.body, resumes);
  kernel.frame_bytes = frame.bytes;
  kernel.origins_offset = frame.origins_offset;
  bool is_librarys = program.options.is_system_file(kernel.file);
  auto region_from = [&](BasicBlock* start) {
    Region region = RegionBuilder(kernel, frame, ends)
                        .build(start, resumes.contains(start) && resumes[start] == sim::Op::Step);
    region.is_librarys = is_librarys;
    region.kernel = &kernel - program.kernels.data();
    return region;
  };
  kernel.start = region_from(&kernel.body->getEntryBlock());
  for (auto [resume, site] : starts) site->resume = region_from(resume);
}

// Sites outside a kernel's own body suspend a fiber. So do the other sites of such a kernel.
void suspend_fibers(Program& program) {
  DenseSet<Function*> splittable;
  for (Kernel& kernel : program.kernels)
    if (!kernel.needs_fibers) splittable.insert(kernel.body);
  for (auto [number, site] : enumerate(program.sites)) {
    if (splittable.contains(site.call->getFunction())) continue;
    IRBuilder<> builder(site.call);
    call(builder, "sim_suspend", builder.getVoidTy(), {builder.getInt32(number)});
    std::exchange(site.call, nullptr)->eraseFromParent();
  }
  for (CallInst* exit : calls_to(*program.module, "sim_exit")) {
    IRBuilder<> builder(exit);
    if (splittable.contains(exit->getFunction()))
      SplitBlockAndInsertIfThen(builder.getTrue(), exit->getIterator(), true);  // Ends the lane.
    else
      call(builder, "sim_suspend", builder.getVoidTy(), {builder.getInt32(sim::kFinished)});
    exit->eraseFromParent();
  }
}

}  // namespace

void split_kernels(Program& program) {
  // The inliner's marks must name an alloca, and variables are about to move.
  for (Function& function : *program.module)
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
      if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
  suspend_fibers(program);
  for (Kernel& kernel : program.kernels) split(program, kernel);
  for (Kernel& kernel : program.kernels) std::exchange(kernel.body, nullptr)->eraseFromParent();
  // What is left of these calls reads the running lane, which changes.
  for (Function& function : *program.module) {
    function.removeFnAttr(Attribute::Convergent);
    if (!is_context(function.getName())) continue;
    function.setMemoryEffects(MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref));
    for (CallInst* site : calls_to(*program.module, function.getName()))
      site->removeFnAttr(Attribute::Memory);
  }
  // Indices are computed anew in each block that uses them. A proof must see that they are one.
  if (program.options.checks_bounds) run_passes(program, "function(early-cse)");
  program.instructions = program.module->getInstructionCount();
}

std::vector<Region*> all_regions(Program& program) {
  std::vector<Region*> regions;
  for (Kernel& kernel : program.kernels) regions.push_back(&kernel.start);
  for (Site& site : program.sites)
    if (site.resume.code || site.resume.unchecked) regions.push_back(&site.resume);
  return regions;
}

}  // namespace retarget
