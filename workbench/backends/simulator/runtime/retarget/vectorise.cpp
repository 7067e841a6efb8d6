// Makes a region that has no loop of its own run sixteen lanes at a time.
//
// Its blocks follow each other, each under the mask of the lanes that reach it, and are skipped if
// there are none. LLVM's own vectoriser would give up on many regions, and for the others would
// make several copies, each with a set-up that costs as much as a row of lanes.
#include <llvm/Transforms/Utils/Local.h>

#include "vectors.h"

namespace retarget {
namespace {

constexpr unsigned kMostInstructions = 1500, kMostInlined = 250, kMostUnguarded = 8;
// In instructions of one lane.
constexpr unsigned kCostOfAVector = 4, kCostOfScattering = 130;

bool is_plain_type(Type* type, const DataLayout& layout) {
  Type* element = type->getScalarType();
  if (element->isIntegerTy() &&
      !is_contained({1u, 8u, 16u, 32u, 64u}, element->getIntegerBitWidth()))
    return false;
  return type->isVoidTy() || type->isLabelTy() || type->isPointerTy() ||
         ((element->isIntegerTy() || element->isFloatingPointTy()) &&
          layout.getTypeStoreSize(type) <= 32);
}

bool has_loop(Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

// Such as a function of the math library.
bool only_computes(Function& callee) {
  return all_of(reachable_from(callee), [](Function* function) {
    if (function->isDeclaration())
      return function->doesNotAccessMemory() || function->isIntrinsic();
    return all_of(instructions(*function), [](Instruction& step) {
      return all_of(uses_of(step),
                    [](const MemoryUse& use) { return is_hidden_memory(use.pointer); });
    });
  });
}

// The order of these calls among other lanes' work is of no account.
bool can_be_called_for_each_lane(CallInst& site) {
  Function* callee = site.getCalledFunction();
  static const StringSet<> kHarmless = {
      "sim_record_copy",   "sim_divided_by_zero", "sim_read_unset",    "sim_trap",
      "sim_assert_failed", "sim_unsupported",     "sim_missing_return"};
  return callee && (site.doesNotAccessMemory() || kHarmless.contains(callee->getName()) ||
                    only_computes(*callee));
}

void inline_small_functions(Function& region) {
  for (bool has_inlined = true;
       std::exchange(has_inlined, false) && region.getInstructionCount() < kMostInstructions;)
    for (Instruction* step : in_program_order(region)) {
      auto* site = dyn_cast<CallInst>(step);
      Function* callee = site ? site->getCalledFunction() : nullptr;
      if (!callee || callee->isDeclaration() || callee->getInstructionCount() > kMostInlined ||
          has_loop(*callee) || !only_computes(*callee) ||
          any_of(instructions(*callee), [](Instruction& own) {
            return isa<AllocaInst>(own) || !is_plain_type(own.getType(), own.getDataLayout());
          }))
        continue;
      InlineFunctionInfo info;
      has_inlined |= InlineFunction(*site, info).isSuccess() &&
                     region.getInstructionCount() < kMostInstructions;
    }
}

bool has_vector_form(const Instruction& step) {
  if (step.isIntDivRem())
    return isa<Constant>(step.getOperand(1)) || step.getType()->getScalarSizeInBits() <= 32;
  if (isa<ExtractElementInst, InsertElementInst>(step))
    return isa<ConstantInt>(step.getOperand(step.getNumOperands() - 1));
  auto* intrinsic = dyn_cast<IntrinsicInst>(&step);
  if (!intrinsic)
    return !isa<CallInst>(step) && !step.isAtomic() && step.getOpcode() != Instruction::FRem;
  static const Regex kNames(
      R"(^llvm\.(fma|f?abs|sqrt|(min|max)(imum)?(num)?|copysign|floor|ceil|trunc|rint|nearbyint)"
      R"(|round(even)?|is\.fpclass|[su](min|max)|ctpop|ct[lt]z|bswap|bitreverse|fsh[lr])"
      R"(|[su](add|sub)\.sat)$)");
  return kNames.match(Intrinsic::getBaseName(intrinsic->getIntrinsicID()));
}

// Lanes keep their order at one atomic, but would not keep it from one to the next. Volatile
// accesses need no care, since each starts a region of its own.
bool gains(Function& region, Vectors& vectors) {
  unsigned atomics = 0, as_scalars = 0, as_vectors = 0;
  for (Instruction* step : in_program_order(region)) {
    auto is_plain = [&](Value* value) {
      return is_plain_type(value->getType(), region.getDataLayout());
    };
    auto* site = dyn_cast<CallInst>(step);
    if (isa<AllocaInst, FenceInst>(step) || (site && !can_be_called_for_each_lane(*site)) ||
        (atomics += step->isAtomic()) > 1)
      return false;
    if (!vectors.varies(step)) continue;
    bool is_access = isa<LoadInst, StoreInst>(step);
    if (!is_plain(step) || !all_of(step->operands(), is_plain) ||
        (is_access && getLoadStoreType(step)->isIntOrIntVectorTy(1)))
      return false;
    as_scalars += kVectorLanes;
    // An address of which nothing is known may turn out either way.
    if (is_access && !vectors.guess_of(getLoadStorePointerOperand(step)))
      as_vectors += kCostOfScattering / 2;
    as_vectors += !has_vector_form(*step) || (is_access && vectors.is_scattered(*step))
                      ? kCostOfScattering
                      : kCostOfAVector;
  }
  return as_vectors < as_scalars;
}

class Vectoriser {
 public:
  Vectoriser(Function& region, const LaneLoop& loop, Vectors& vectors)
      : region_(region),
        loop_(loop),
        vectors_(vectors),
        builder_(vectors.builder),
        dominators_(region) {}

  void run() {
    ReversePostOrderTraversal<Function*> order(&region_);
    BasicBlock *head = new_block(), *entry = &region_.getEntryBlock();
    auto* start = cast<BranchInst>(entry->getTerminator());
    builder_.SetInsertPoint(head);
    PHINode* first = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    PHINode* steps = builder_.CreatePHI(Vectors::wide_type(first->getType()), 2);
    Value* count = region_.getArg(kCount);
    vectors_.first_step = first;
    vectors_.copies[loop_.step] = steps;
    vectors_.mask = vectors_.all = all_ = builder_.CreateICmpSLT(steps, vectors_.repeated(count));
    std::vector<BasicBlock*> blocks;
    copy_if(order, back_inserter(blocks), [&](BasicBlock* block) {
      return !is_contained({entry, start->getSuccessor(1), vectors_.repeat.block}, block);
    });
    if (can_repeat() && !vectors_.strides_by_grid()) {
      emit_iterations(blocks);
    } else {
      for (BasicBlock* block : blocks) emit(*block);
    }
    if (vectors_.repeat.block) emit(*vectors_.repeat.block);
    steps->addIncoming(builder_.CreateStepVector(steps->getType()), entry);
    steps->addIncoming(builder_.CreateAdd(steps, ConstantInt::get(steps->getType(), kVectorLanes)),
                       builder_.GetInsertBlock());
    Value* next = builder_.CreateAdd(first, builder_.getInt32(kVectorLanes), "", true, true);
    leave_as_it_is(
        *builder_.CreateCondBr(builder_.CreateICmpULT(next, count), head, start->getSuccessor(1)));
    first->addIncoming(builder_.getInt32(0), entry);
    first->addIncoming(next, builder_.GetInsertBlock());
    loop_.head->removePredecessor(entry, true);
    start->setSuccessor(0, head);
    EliminateUnreachableBlocks(region_);
    region_.addFnAttr(kVectorised);
  }

 private:
  BasicBlock* new_block() { return BasicBlock::Create(region_.getContext(), "", &region_); }

  // The mask counts only if there are any. So a branch that all lanes take alike leaves it alone.
  struct Lanes {
    Value *mask = nullptr, *any = nullptr;
  };

  Value* flags(Lanes lanes) {
    return builder_.CreateSelect(lanes.any, lanes.mask, Constant::getNullValue(all_->getType()));
  }
  Lanes join(Lanes a, Lanes b) {
    return {a.mask == b.mask ? a.mask : builder_.CreateOr(flags(a), flags(b)),
            builder_.CreateOr(a.any, b.any)};
  }
  Lanes where(Lanes lanes, Value* condition) {
    if (!condition->getType()->isVectorTy())
      return {lanes.mask, builder_.CreateAnd(condition, lanes.any)};
    Value* mask = builder_.CreateAnd(lanes.mask, condition);
    return {mask, builder_.CreateAnd(builder_.CreateOrReduce(mask), lanes.any)};
  }

  bool can_repeat() {
    BasicBlock* block = vectors_.repeat.block;
    return block && block->getSinglePredecessor() && all_of(vectors_.repeat.next, [&](auto& pair) {
             auto* next = dyn_cast<Instruction>(pair.second);
             return (!next || next->getParent() != block) &&
                    (vectors_.varies(pair.first) || !vectors_.varies(pair.second));
           });
  }

  void emit_before_loop(Value* value) {
    auto* step = dyn_cast<Instruction>(value);
    if (!step || step == loop_.step || step->getParent() != loop_.head ||
        !before_loop_.insert(step).second)
      return;
    for (Value* operand : step->operands()) emit_before_loop(operand);
    Value* copy = emit(*step);
    vectors_.copies[step] = copy;
  }

  // The lanes of a loop keep their values in registers for some iterations, before the next sixteen
  // take their turn. Those that are still in the loop then have all run the same number.
  void emit_iterations(ArrayRef<BasicBlock*> blocks) {
    const Repeat& repeat = vectors_.repeat;
    for (Instruction& step : *loop_.head)
      if (isa<LoadInst>(step) && step.hasMetadata(kSavedTag)) emit_before_loop(&step);
    Value* most =
        load_from_info(region_, offsetof(sim::BlockInfo, iterations), builder_.getInt32Ty());
    BasicBlock *before = builder_.GetInsertBlock(), *again = new_block(), *after = new_block();
    builder_.CreateBr(again);
    builder_.SetInsertPoint(again);
    auto starting_as = [&](Value* value) {
      PHINode* phi = builder_.CreatePHI(value->getType(), 2);
      return phi->addIncoming(value, before), phi;
    };
    PHINode *left = starting_as(most), *lanes = starting_as(all_);
    all_ = lanes;
    for (auto& [load, next] : repeat.next)
      vectors_.copies[load] = starting_as(vectors_.copy_of(load));
    for (BasicBlock* block : blocks) emit(*block);

    Lanes going_on = edges_[{repeat.block->getSinglePredecessor(), repeat.block}];
    for (auto& [load, next] : repeat.next) {
      Value* value = vectors_.varies(load) ? vectors_.wide(next) : vectors_.copy_of(next);
      cast<PHINode>(vectors_.copies[load])->addIncoming(value, builder_.GetInsertBlock());
    }
    Value* fewer = builder_.CreateSub(left, builder_.getInt32(1));
    left->addIncoming(fewer, builder_.GetInsertBlock());
    lanes->addIncoming(going_on.mask, builder_.GetInsertBlock());
    leave_as_it_is(*builder_.CreateCondBr(
        builder_.CreateAnd(going_on.any, builder_.CreateIsNotNull(fewer)), again, after));
    builder_.SetInsertPoint(after);
  }

  void emit(BasicBlock& block) {
    bool is_for_all = dominators_.dominates(&block, loop_.latch);
    SmallVector<Lanes> ways;
    for (BasicBlock* before : predecessors(&block))
      if (edges_.contains({before, &block})) ways.push_back(edges_[{before, &block}]);
    Lanes lanes = is_for_all ? Lanes{all_, builder_.getTrue()} : ways[0];
    for (Lanes way : drop_begin(ways, !ways.empty()))
      if (!is_for_all) lanes = join(lanes, way);
    vectors_.mask = lanes.mask;
    auto body = make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator());
    for (PHINode& phi : block.phis())
      if (&phi != loop_.step) vectors_.copies[&phi] = blend(phi);
    bool is_guarded =
        !is_for_all && (block.size() > kMostUnguarded || any_of(body, [](Instruction& step) {
                          return step.mayReadOrWriteMemory() ||
                                 !isSafeToSpeculativelyExecute(&step) || !has_vector_form(step);
                        }));
    BasicBlock *skipping = builder_.GetInsertBlock(), *after = is_guarded ? new_block() : nullptr;
    if (is_guarded) {
      BasicBlock* inside = new_block();
      builder_.CreateCondBr(lanes.any, inside, after);
      builder_.SetInsertPoint(inside);
    }
    for (Instruction& step : body)
      if (Value* copy = before_loop_.contains(&step) ? nullptr : emit(step))
        vectors_.copies[&step] = copy;
    if (is_guarded) {
      BasicBlock* inside = builder_.GetInsertBlock();
      builder_.CreateBr(after);
      builder_.SetInsertPoint(after);
      for (Instruction& step : body) {
        if (step.use_empty()) continue;
        Value*& copy = vectors_.copies[&step];
        PHINode* phi = builder_.CreatePHI(copy->getType(), 2);
        phi->addIncoming(std::exchange(copy, phi), inside);
        phi->addIncoming(PoisonValue::get(phi->getType()), skipping);
      }
    }
    if (&block != loop_.latch) add_edges(*block.getTerminator(), lanes);
  }

  Value* blend(PHINode& phi) {
    Value* result = nullptr;
    for (auto [value, before] : zip(phi.incoming_values(), phi.blocks())) {
      Value* own = vectors_.wide(value);
      result =
          result
              ? builder_.CreateSelect(
                    vectors_.for_elements(flags(edges_[{before, phi.getParent()}]), phi.getType()),
                    own, result)
              : own;
    }
    return result;
  }

  void add_edges(Instruction& end, Lanes left) {
    auto add = [&](BasicBlock* to, Lanes lanes) {
      Lanes& edge = edges_[{end.getParent(), to}];
      edge = edge.mask ? join(edge, lanes) : lanes;
    };
    // The conditions of lanes outside the mask may be poison.
    auto take = [&](BasicBlock* to, Value* condition) {
      condition = builder_.CreateFreeze(condition);
      add(to, where(left, condition));
      left = where(left, builder_.CreateNot(condition));
    };
    if (auto* choice = dyn_cast<SwitchInst>(&end)) {
      Value* chosen = vectors_.copy_of(choice->getCondition());
      for (auto option : choice->cases())
        take(option.getCaseSuccessor(),
             builder_.CreateICmpEQ(
                 chosen, ConstantInt::get(chosen->getType(), option.getCaseValue()->getValue())));
      return add(choice->getDefaultDest(), left);
    }
    if (end.getNumSuccessors() == 2)
      take(end.getSuccessor(0), vectors_.copy_of(cast<BranchInst>(end).getCondition()));
    if (end.getNumSuccessors()) add(end.getSuccessor(end.getNumSuccessors() - 1), left);
  }

  Value* emit(Instruction& step) {
    bool varies = vectors_.varies(&step);
    if (varies) {
      if (!has_vector_form(step)) return vectors_.lane_by_lane(step);
      if (isa<LoadInst, StoreInst>(step)) return vectors_.access(step);
      if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(step))
        return move_elements(step);
      if (step.isIntDivRem() && !isa<Constant>(step.getOperand(1))) return divide(step);
      if (auto* intrinsic = dyn_cast<IntrinsicInst>(&step)) return call_for_all(*intrinsic);
    }
    Instruction* copy = step.clone();
    copy->dropUnknownNonDebugMetadata();
    for (Use& operand : copy->operands()) {
      bool is_choice =
          isa<SelectInst>(step) && operand.getOperandNo() == 0 && !operand->getType()->isVectorTy();
      if (is_choice && vectors_.varies(operand))
        operand.set(vectors_.for_elements(vectors_.copy_of(operand), step.getType()));
      else
        operand.set(!varies || is_choice || isa<GetElementPtrInst>(step) ? vectors_.copy_of(operand)
                                                                         : vectors_.wide(operand));
    }
    copy->dropPoisonGeneratingAnnotations();
    if (varies) copy->mutateType(Vectors::wide_type(step.getType()));
    return builder_.Insert(copy);
  }

  Value* call_for_all(IntrinsicInst& site) {
    SmallVector<Value*> arguments;
    for (Use& argument : site.args())
      arguments.push_back(site.paramHasAttr(argument.getOperandNo(), Attribute::ImmArg)
                              ? argument.get()
                              : vectors_.wide(argument));
    return builder_.CreateIntrinsic(Vectors::wide_type(site.getType()), site.getIntrinsicID(),
                                    arguments);
  }

  // The CPU divides no vectors of integers. A quotient of doubles never rounds up to the next one.
  Value* divide(Instruction& step) {
    bool is_signed = step.getOpcode() == Instruction::SDiv || step.getOpcode() == Instruction::SRem;
    Value *dividend = vectors_.wide(step.getOperand(0)),
          *divisor = vectors_.wide(step.getOperand(1));
    auto real = [&](Value* whole) {
      return builder_.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP, whole,
                                 whole->getType()->getWithNewType(builder_.getDoubleTy()));
    };
    Value* exact = real(dividend);
    Value* quotient =
        builder_.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI,
                            builder_.CreateFDiv(exact, real(divisor)), dividend->getType());
    if (step.getOpcode() == Instruction::SDiv || step.getOpcode() == Instruction::UDiv)
      return quotient;
    return builder_.CreateSub(dividend, builder_.CreateMul(quotient, divisor));
  }

  Value* move_elements(Instruction& step) {
    int size = cast<FixedVectorType>(step.getOperand(0)->getType())->getNumElements();
    Value* source = vectors_.wide(step.getOperand(0));
    if (auto* mix = dyn_cast<ShuffleVectorInst>(&step))
      return vectors_.shuffle(
          source, vectors_.wide(step.getOperand(1)), mix->getShuffleMask().size(),
          [&](int lane, int element) {
            int from = mix->getMaskValue(element);
            return from < 0 ? from : (from / size * int(kVectorLanes) + lane) * size + from % size;
          });
    int index =
        cast<ConstantInt>(step.getOperand(step.getNumOperands() - 1))->getZExtValue() % size;
    if (isa<ExtractElementInst>(step))
      return vectors_.shuffle(source, nullptr, 1,
                              [&](int lane, int) { return lane * size + index; });
    Value* added = vectors_.for_elements(vectors_.wide(step.getOperand(1)), step.getType());
    return vectors_.shuffle(source, added, size, [&](int lane, int element) {
      return ((element == index) * kVectorLanes + lane) * size + element;
    });
  }

  Function& region_;
  const LaneLoop& loop_;
  Vectors& vectors_;
  IRBuilder<>& builder_;
  DominatorTree dominators_;
  Value* all_ = nullptr;  // The lanes that start this iteration.
  DenseSet<Instruction*> before_loop_;
  DenseMap<std::pair<BasicBlock*, BasicBlock*>, Lanes> edges_;
};

}  // namespace

void vectorise(Function& region) {
  if (region.hasFnAttribute(kLanesInOrder) || !only_loop(region) ||
      region.getInstructionCount() > kMostInstructions)
    return;
  inline_small_functions(region);
  EliminateUnreachableBlocks(region);
  LaneLoop loop = *only_loop(region);
  if (Vectors vectors(region, loop); gains(region, vectors))
    Vectoriser(region, loop, vectors).run();
}

}  // namespace retarget
