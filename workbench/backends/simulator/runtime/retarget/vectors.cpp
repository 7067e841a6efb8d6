#include "vectors.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace retarget {
namespace {

using namespace PatternMatch;

constexpr int64_t kSteepest = 1 << 20;

// The factor of each operand, if `step` is a sum of multiples of them.
SmallVector<int64_t, 3> factors_of(Instruction& step) {
  if (!step.getType()->isIntOrPtrTy()) return {};
  if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst, PtrToIntInst, IntToPtrInst>(step)) {
    bool is_narrow = step.getDataLayout().getTypeSizeInBits(step.getOperand(0)->getType()) < 32;
    return is_narrow ? SmallVector<int64_t, 3>() : SmallVector<int64_t, 3>{1};
  }
  const APInt* factor;
  if (match(&step, m_AddLike(m_Value(), m_Value()))) return {1, 1};
  if (match(&step, m_Sub(m_Value(), m_Value()))) return {1, -1};
  if (match(&step, m_Mul(m_Value(), m_APInt(factor))) && factor->isSignedIntN(20))
    return {factor->getSExtValue(), 0};
  if (match(&step, m_Shl(m_Value(), m_APInt(factor))) && factor->ult(20))
    return {1 << factor->getZExtValue(), 0};
  if (!isa<GetElementPtrInst>(step)) return {};
  SmallVector<int64_t, 3> factors = {1};
  for (auto index = gep_type_begin(step); index != gep_type_end(step); ++index) {
    if (!isa<Constant>(index.getOperand()) && !index.getOperand()->getType()->isIntegerTy(64))
      return {};
    factors.push_back(index.isStruct()
                          ? 0
                          : index.getSequentialElementStride(step.getDataLayout()).getFixedValue());
  }
  return factors;
}

}  // namespace

Vectors::Vectors(Function& region, const LaneLoop& loop)
    : repeat(find_repeat(region)), builder(region.getContext()), loop_(loop) {
  for (Instruction* step : in_program_order(region)) {
    if (step->getParent()->isEntryBlock()) continue;
    if (isa<PHINode>(step) || (!isa<StoreInst>(step) && step->mayWriteToMemory()) ||
        any_of(step->operands(), [&](Value* operand) { return varies(operand); }))
      varying_.insert(step);
  }
}

Type* Vectors::wide_type(Type* type) {
  return FixedVectorType::get(type->getScalarType(), kVectorLanes * elements_of(type));
}

Value* Vectors::shuffle(Value* a, Value* b, unsigned each, function_ref<int(int, int)> pick) {
  SmallVector<int, 64> picks;
  for (unsigned at = 0; at < kVectorLanes * each; at++) picks.push_back(pick(at / each, at % each));
  return builder.CreateShuffleVector(a, b ? b : PoisonValue::get(a->getType()), picks);
}

Value* Vectors::repeated(Value* scalar) {
  if (!scalar->getType()->isVectorTy()) return builder.CreateVectorSplat(kVectorLanes, scalar);
  return shuffle(scalar, nullptr, elements_of(scalar->getType()),
                 [](int, int element) { return element; });
}

Value* Vectors::wide(Value* value) {
  return varies(value) ? copy_of(value) : repeated(copy_of(value));
}

Value* Vectors::for_elements(Value* flags, Type* type) {
  return type->isVectorTy()
             ? shuffle(flags, nullptr, elements_of(type), [](int lane, int) { return lane; })
             : flags;
}

Value* Vectors::either(Value* condition, function_ref<Value*()> likely,
                       function_ref<Value*()> otherwise) {
  auto block = [&] {
    return BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
  };
  BasicBlock *ways[] = {block(), block()}, *after = block();
  builder.CreateCondBr(condition, ways[0], ways[1],
                       MDBuilder(builder.getContext()).createLikelyBranchWeights());
  PHINode* result = nullptr;
  for (auto [way, emit] : zip(ways, ArrayRef{likely, otherwise})) {
    builder.SetInsertPoint(way);
    if (Value* value = emit()) {
      if (!result) result = PHINode::Create(value->getType(), 2, "", after);
      result->addIncoming(value, builder.GetInsertBlock());
    }
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
  return result;
}

Value* Vectors::lane_by_lane(Instruction& step) {
  Type *type = step.getType(), *bits = builder.getIntNTy(kVectorLanes);
  Value* given = builder.CreateBitCast(mask, bits);
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock *loop = BasicBlock::Create(builder.getContext(), "", before->getParent()),
             *after = BasicBlock::Create(builder.getContext(), "", before->getParent());
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  PHINode *left = builder.CreatePHI(bits, 2),
          *so_far = step.use_empty() ? nullptr : builder.CreatePHI(wide_type(type), 2);
  Value* lane = builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue());
  auto place = [&](Type* of, unsigned element) {
    return builder.CreateAdd(builder.CreateMul(lane, ConstantInt::get(bits, elements_of(of))),
                             ConstantInt::get(bits, element));
  };
  Instruction* copy = step.clone();
  for (Use& operand : copy->operands()) {
    Type* own = operand->getType();
    Value *whole = copy_of(operand), *part = varies(operand) ? PoisonValue::get(own) : whole;
    for (unsigned element = 0; varies(operand) && element < elements_of(own); element++) {
      Value* one = builder.CreateExtractElement(whole, place(own, element));
      part = own->isVectorTy() ? builder.CreateInsertElement(part, one, element) : one;
    }
    operand.set(part);
  }
  builder.Insert(copy);
  Value* result = so_far;
  for (unsigned element = 0; result && element < elements_of(type); element++)
    result = builder.CreateInsertElement(
        result, type->isVectorTy() ? builder.CreateExtractElement(copy, element) : copy,
        place(type, element));
  Value* rest = builder.CreateAnd(left, builder.CreateSub(left, ConstantInt::get(bits, 1)));
  leave_as_it_is(*builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, after));
  left->addIncoming(given, before);
  left->addIncoming(rest, loop);
  if (so_far)
    so_far->addIncoming(Constant::getNullValue(so_far->getType()), before),
        so_far->addIncoming(result, loop);
  builder.SetInsertPoint(after);
  return result;
}

Slope Vectors::slope_of(Value* value) {
  if (!varies(value) || value == loop_.step) return varies(value);
  if (auto found = slopes_.find(value); found != slopes_.end()) return found->second;
  auto& step = *cast<Instruction>(value);
  SmallVector<int64_t, 3> factors = factors_of(step);
  std::optional<int64_t> sum = factors.empty() ? std::nullopt : std::optional(0);
  for (auto [operand, factor] : zip(step.operands(), factors)) {
    std::optional<int64_t> part = slope_of(operand);
    sum = sum && part ? std::optional(*sum + *part * factor) : std::nullopt;
  }
  return slopes_[value] = sum > -kSteepest && sum < kSteepest ? sum : std::nullopt;
}

Slope Vectors::guess_of(Value* value) {
  if (Slope known = slope_of(value)) return known;
  auto& step = *cast<Instruction>(value);
  if (isa<PHINode>(step) || step.mayReadOrWriteMemory())
    return step.hasMetadata(kSlopeTag) ? Slope(tag_of(step, kSlopeTag)[0]) : std::nullopt;
  if (auto found = guesses_.find(value); found != guesses_.end()) return found->second;
  SmallVector<Slope, 3> parts;
  for (Value* operand : step.operands()) parts.push_back(guess_of(operand));
  SmallVector<int64_t, 3> factors = factors_of(step);
  Slope guess = !factors.empty() || all_of(parts, [](Slope part) { return part == 0; })
                    ? Slope(0)
                    : std::nullopt;
  for (auto [part, factor] : zip(parts, factors))
    guess = guess && part ? Slope(*guess + *part * factor) : std::nullopt;
  if (!guess && parts.size() == 2 && parts[0] == 1 && parts[1] == 0) guess = slope_of_cut(step);
  if (!guess && isa<SelectInst>(step) && parts[0] == 0 && parts[1] == 0) guess = parts[2];
  return guesses_[value] = guess > -kSteepest && guess < kSteepest ? guess : std::nullopt;
}

Value* Vectors::test_slope(Value* value, int64_t slope, SmallVectorImpl<Value*>& tests) {
  // What all lanes have worked out is tested for all, so that the test can leave a loop.
  Value* lanes = cast<Instruction>(value)->getParent() == loop_.head ? all : mask;
  Value *values = builder.CreateFreeze(copy_of(value)),
        *first = builder.CreateExtractElement(values, uint64_t(0));
  bool is_pointer = value->getType()->isPointerTy();
  Type* type = is_pointer ? builder.getInt64Ty() : value->getType();
  Value* distances = builder.CreateMul(builder.CreateStepVector(wide_type(type)),
                                       ConstantInt::getSigned(wide_type(type), slope));
  Value* expected = is_pointer ? builder.CreatePtrAdd(first, distances)
                               : builder.CreateAdd(repeated(first), distances);
  tests.push_back(builder.CreateNot(
      builder.CreateOrReduce(builder.CreateAnd(lanes, builder.CreateICmpNE(values, expected)))));
  return first;
}

Value* Vectors::first_of(Value* value, int64_t slope, SmallVectorImpl<Value*>& tests) {
  if (Slope known = slope_of(value); known && known != slope) return nullptr;
  if (!varies(value)) return copy_of(value);
  if (value == loop_.step) return first_step;
  auto& step = *cast<Instruction>(value);
  SmallVector<int64_t, 3> factors = factors_of(step);
  // One operand of which nothing is known must make up the rest of the slope.
  int64_t rest = slope, unknown_factor = 0, unknowns = 0;
  for (auto [operand, factor] : zip(step.operands(), factors))
    if (Slope part = guess_of(operand))
      rest -= *part * factor;
    else
      unknowns++, unknown_factor = factor;
  bool extends = isa<ZExtInst, SExtInst, IntToPtrInst>(step) && !factors.empty() &&
                 !step.getOperand(0)->getType()->isIntegerTy(64);
  if (factors.empty() || unknowns > 1 ||
      (unknowns ? !unknown_factor || rest % unknown_factor : rest) || (extends && slope < 0) ||
      (unknowns && isa<TruncInst>(step)))
    return test_slope(value, slope, tests);

  SmallVector<Value*> operands;
  for (Value* operand : step.operands()) {
    Slope part = guess_of(operand);
    if (!operands.emplace_back(first_of(operand, part ? *part : rest / unknown_factor, tests)))
      return nullptr;
  }
  // The first lane may be outside the mask, so nothing that the code promises holds for it. But the
  // indices of lanes never wrap.
  auto is_index = [&](Value* sum) {
    return match(sum, m_NUWAdd(m_Value(), m_Specific(loop_.step)));
  };
  if (extends && slope && !is_index(step.getOperand(0))) {
    unsigned width = operands[0]->getType()->getIntegerBitWidth();
    bool is_signed = isa<SExtInst>(step);
    APInt last = (is_signed ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width)) -
                 slope * kVectorLanes;
    tests.push_back(builder.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE,
                                       operands[0], builder.getInt(last)));
  }
  if (step.getOpcode() == Instruction::Or) return builder.CreateAdd(operands[0], operands[1]);
  Instruction* first = step.clone();
  if (!is_index(&step)) first->dropPoisonGeneratingAnnotations();
  for (auto [index, operand] : enumerate(operands)) first->setOperand(index, operand);
  return builder.Insert(first);
}

}  // namespace retarget
