// Carries the Origin of each value that may be undefined beside it (see checkers/definedness.h).
//
// An operation gives the greatest origin of its operands. Whether it counts as computed is known
// here, so that bit is set only where a computed value meets others or is stored.
#include "checks.h"

namespace retarget {
namespace {

using sim::Sink;

bool is_source(const Program& program, Instruction& step) {
  if (isa<LoadInst>(step) && (step.hasMetadata(kOriginSlotTag) || step.hasMetadata(kOriginAtTag)))
    return true;
  return !step.getType()->isVoidTy() && any_of(checks_of(step), [&](const Check& check) {
    return program.access_points[check.point].is_followed;
  });
}

// Its result is no more than some of its operands' bytes.
bool only_moves(const Instruction& step) {
  return isa<PHINode, SelectInst, FreezeInst, BitCastInst, ZExtInst, TruncInst, PtrToIntInst,
             IntToPtrInst, ExtractElementInst, InsertElementInst, ShuffleVectorInst,
             ExtractValueInst, InsertValueInst>(step);
}

class Follower {
 public:
  Follower(Program& program, Function& function, const DenseSet<Value*>& followed,
           const Answers& answers)
      : program_(program),
        function_(function),
        followed_(followed),
        answers_(answers),
        builder_(function.getContext()) {}

  void follow(ArrayRef<Instruction*> originals) {
    find_copies(originals);
    std::vector<PHINode*> phis;
    for (Instruction* step : originals) {
      if (!followed_.contains(step)) continue;
      builder_.SetInsertPoint(step);
      if (auto* phi = dyn_cast<PHINode>(step))
        origins_[step] = builder_.CreatePHI(origin_type(phi->getType()), 2), phis.push_back(phi);
      else
        origins_[step] = work_out(*step);
    }
    for (PHINode* phi : phis) fill(*phi);
    for (Instruction* step : originals) add_sinks(*step);
  }

 private:
  // The values that may be mere copies of what was read.
  void find_copies(ArrayRef<Instruction*> originals) {
    for (Instruction* step : originals)
      if (followed_.contains(step) && is_source(program_, *step)) copies_.insert(step);
    for (size_t next = 0; next < copies_.size(); next++)
      for (User* user : copies_[next]->users())
        if (followed_.contains(user) && only_moves(*cast<Instruction>(user))) copies_.insert(user);
  }

  Value* of(Value* value) {
    Value* known = origins_.lookup(value);
    return known ? known : Constant::getNullValue(origin_type(value->getType()));
  }

  Value* as_computed(Value* origin) {
    return builder_.CreateOr(
        origin, builder_.CreateZExt(builder_.CreateIsNotNull(origin), origin->getType()));
  }
  Value* exactly(Value* value) {
    return copies_.contains(value) ? of(value) : as_computed(of(value));
  }
  Value* moved_into(Instruction& step, Value* value) {
    return copies_.contains(&step) ? exactly(value) : of(value);
  }

  Value* either(Value* a, Value* b) {
    if (isa<Constant>(a)) return b;
    return isa<Constant>(b) ? a : builder_.CreateBinaryIntrinsic(Intrinsic::umax, a, b);
  }

  // `needs_all`: the parts become one value, which is undefined only if all of them are.
  Value* fit(Value* origin, Type* type, bool needs_all = false) {
    if (origin->getType() == type) return origin;
    if (isa<Constant>(origin)) return Constant::getNullValue(type);
    if (origin->getType()->isVectorTy())
      origin =
          needs_all ? builder_.CreateIntMinReduce(origin) : builder_.CreateIntMaxReduce(origin);
    auto* vector = dyn_cast<FixedVectorType>(type);
    return vector ? builder_.CreateVectorSplat(vector->getNumElements(), origin) : origin;
  }
  Value* whole(Value* origin) { return fit(origin, builder_.getInt32Ty()); }

  void fill(PHINode& phi) {
    DenseMap<BasicBlock*, Value*> by_block;
    for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      builder_.SetInsertPoint(block->getTerminator());
      Value*& origin = by_block[block];
      if (!origin) origin = moved_into(phi, value);
      cast<PHINode>(origins_[&phi])->addIncoming(origin, block);
    }
  }

  // Where the frame or the Exchange keeps the origin of what this loads or stores, if it does.
  Value* origin_address(Instruction& step) {
    if (auto apart = tag_of(step, kOriginAtTag); !apart.empty())
      return builder_.CreateConstGEP1_64(builder_.getInt8Ty(), getLoadStorePointerOperand(&step),
                                         apart[0]);
    SmallVector<int64_t, 2> slot = tag_of(step, kOriginSlotTag);
    if (slot.empty()) return nullptr;
    Value* lane = builder_.CreateZExt(lane_at(builder_), builder_.getInt64Ty());
    return builder_.CreatePtrAdd(
        function_.getArg(kFrame),
        builder_.CreateAdd(builder_.CreateMul(lane, builder_.getInt64(slot[1])),
                           builder_.getInt64(slot[0])));
  }

  // A defined operand of this value decides the result alone.
  Value* unless_decided(Instruction& step, Value* origin) {
    unsigned operation = step.getOpcode();
    if (operation != Instruction::And && operation != Instruction::Or &&
        operation != Instruction::Mul)
      return origin;
    for (Value* operand : step.operands()) {
      Constant* decisive = ConstantExpr::getBinOpAbsorber(operation, step.getType());
      Value* decides = builder_.CreateAnd(builder_.CreateICmpEQ(operand, decisive),
                                          builder_.CreateIsNull(of(operand)));
      if (!isa<Constant>(operand))
        origin = builder_.CreateSelect(decides, Constant::getNullValue(origin->getType()), origin);
    }
    return origin;
  }

  Value* work_out(Instruction& step) {
    Type* type = origin_type(step.getType());
    if (is_source(program_, step)) {
      if (Value* origin = answers_.lookup(&step).origin) return fit(origin, type);
      return builder_.CreateAlignedLoad(type, origin_address(step), Align(4));
    }
    auto moved = [&](unsigned operand) { return moved_into(step, step.getOperand(operand)); };
    if (auto* select = dyn_cast<SelectInst>(&step))
      return either(builder_.CreateSelect(select->getCondition(), moved(1), moved(2)),
                    fit(as_computed(of(select->getCondition())), type));
    if (isa<ExtractElementInst>(step))
      return builder_.CreateExtractElement(moved(0), step.getOperand(1));
    if (isa<InsertElementInst>(step))
      return builder_.CreateInsertElement(moved(0), moved(1), step.getOperand(2));
    if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&step)) {
      SmallVector<int> mask(shuffle->getShuffleMask());
      Value* origin = builder_.CreateShuffleVector(moved(0), moved(1), mask);
      for (auto [index, source] : enumerate(mask))
        if (source < 0) origin = builder_.CreateInsertElement(origin, builder_.getInt32(0), index);
      return origin;
    }
    if (isa<BitCastInst>(step)) return fit(moved(0), type, true);
    Value* origin = Constant::getNullValue(type);
    for (unsigned i = 0; i < step.getNumOperands(); i++)
      if (followed_.contains(step.getOperand(i))) origin = either(origin, fit(moved(i), type));
    return unless_decided(step, origin);
  }

  // Runs `emit` to make the code for an undefined `origin`, before `step`.
  void if_undefined(Value* origin, Instruction* step, function_ref<void()> emit) {
    if (isa<Constant>(origin)) return;
    builder_.SetInsertPoint(step);
    builder_.SetInsertPoint(rarely(builder_.CreateIsNotNull(whole(origin)), step));
    emit();
  }

  void add_use(Instruction& step, Value* value, Sink sink, Value* where = nullptr) {
    if_undefined(of(value), &step, [&] {
      call(builder_, "sim_use_undefined", builder_.getVoidTy(),
           {builder_.getInt32(uint32_t(sink)),
            where ? where : ConstantPointerNull::get(builder_.getPtrTy()), whole(of(value))});
    });
  }

  void add_branch(Instruction& step) {
    SmallVector<int64_t, 2> tag = tag_of(step, kBranchTag);
    auto* branch = dyn_cast<BranchInst>(&step);
    Value* condition = branch ? branch->getCondition() : step.getOperand(0);
    if (!followed_.contains(condition)) return;
    if (tag.empty()) return add_use(step, condition, Sink::Unknown);
    add_use(step, condition, Sink::Branch, program_.branches[tag[0]]);
    if (tag[1] < 0) return;
    // With such a bound the loop could run for minutes, and the error is certain by now.
    builder_.SetInsertPoint(&step);
    branch->setCondition(builder_.CreateSelect(builder_.CreateIsNotNull(of(condition)),
                                               builder_.getInt1(tag[1] == 0), condition));
  }

  void store_undefined(Instruction& step, const MemoryUse& use, Value* origin,
                       function_ref<Value*()> exact) {
    if_undefined(origin, step.getNextNode(), [&] {
      Value* origins = exact();
      auto* vector = dyn_cast<FixedVectorType>(origins->getType());
      unsigned count = vector ? vector->getNumElements() : 1;
      uint64_t each = cast<ConstantInt>(use.size)->getZExtValue() / count;
      for (unsigned i = 0; i < count; i++)
        call(builder_, "sim_store_undefined", builder_.getVoidTy(),
             {builder_.CreateConstGEP1_64(builder_.getInt8Ty(), use.pointer, i * each),
              builder_.getInt64(each),
              vector ? builder_.CreateExtractElement(origins, i) : origins});
    });
  }

  void add_memory_sinks(Instruction& step) {
    SmallVector<Check, 2> checks = checks_of(step);
    Answer answer = answers_.lookup(&step);
    MemoryUse use = uses_of(step).back();
    if (checks.empty())
      add_use(step, use.pointer, Sink::Unknown);
    else
      add_use(step, answer.pointer, Sink::Address, program_.access_points[checks[0].point].where);
    builder_.SetInsertPoint(&step);
    if (auto* copy = dyn_cast<MemTransferInst>(&step); copy && answer.origin) {
      if_undefined(answer.origin, step.getNextNode(), [&] {
        call(builder_, "sim_copy_undefined", builder_.getVoidTy(),
             {copy->getRawDest(), copy->getRawSource(),
              builder_.CreateZExt(copy->getLength(), builder_.getInt64Ty()), answer.origin});
      });
    } else if (use.stored) {
      if (Value* address = origin_address(step))
        builder_.CreateAlignedStore(exactly(use.stored), address, Align(4));
      else if (checks.empty())
        add_use(step, use.stored, Sink::Unknown);
      else
        store_undefined(step, use, of(use.stored), [&] { return exactly(use.stored); });
    } else if (use.type && use.writes() && !checks.empty()) {
      auto* update = dyn_cast<AtomicRMWInst>(&step);
      bool replaces = update && update->getOperation() == AtomicRMWInst::Xchg;
      Value* origin = whole(of(step.getOperand(step.getNumOperands() - 1)));
      if (!replaces && answer.origin) origin = either(origin, whole(answer.origin));
      store_undefined(step, use, origin, [&] { return as_computed(origin); });
    }
  }

  void add_sinks(Instruction& step) {
    auto* branch = dyn_cast<BranchInst>(&step);
    if (isa<SwitchInst>(step) || (branch && branch->isConditional())) return add_branch(step);
    if (!uses_of(step).empty()) return add_memory_sinks(step);
    if (is_call_to(&step, kPrivateCheck))
      return add_use(step, step.getOperand(0), Sink::Address, step.getOperand(3));
    if (isa<CallInst, ReturnInst>(step) && step.getType()->isVoidTy())
      for (Value* operand : SmallVector<Value*>(step.operands()))
        if (followed_.contains(operand)) add_use(step, operand, Sink::Unknown);
  }

  Program& program_;
  Function& function_;
  const DenseSet<Value*>& followed_;
  const Answers& answers_;
  IRBuilder<> builder_;
  SetVector<Value*> copies_;
  DenseMap<Value*, Value*> origins_;
};

}  // namespace

Type* origin_type(Type* value_type) {
  return value_type->getWithNewType(Type::getInt32Ty(value_type->getContext()));
}

DenseSet<Value*> maybe_undefined(const Program& program, Function& function) {
  SetVector<Value*> found;
  for (Instruction& step : instructions(function))
    if (is_source(program, step)) found.insert(&step);
  for (size_t next = 0; next < found.size(); next++)
    for (User* user : found[next]->users())
      if (!user->getType()->isVoidTy() && uses_of(*cast<Instruction>(user)).empty() &&
          !is_call_to(user, kPrivateCheck))
        found.insert(user);
  return {found.begin(), found.end()};
}

void follow_origins(Program& program, Function& function, const DenseSet<Value*>& followed,
                    ArrayRef<Instruction*> originals, const Answers& answers) {
  Follower(program, function, followed, answers).follow(originals);
}

}  // namespace retarget
