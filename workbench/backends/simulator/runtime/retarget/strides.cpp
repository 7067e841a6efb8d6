#include "strides.h"

#include <llvm/IR/PatternMatch.h>

namespace retarget {
namespace {

using namespace PatternMatch;

constexpr size_t kMaxInstructions = 300;
constexpr int64_t kNearBytes = 16, kFarBytes = 128;

class Slopes {
 public:
  // Null stands for `threadIdx.x`.
  explicit Slopes(const Loop* iterations_of) : loop_(iterations_of) {}

  Slope of(Value* value) {
    auto* step = dyn_cast<Instruction>(value);
    if (!step || (loop_ && !loop_->contains(step))) return 0;
    // A cycle of values counts as constant, so a counter has the slope of what feeds it.
    auto [known, is_new] = known_.try_emplace(step, 0);
    if (!is_new) return known->second;
    Slope slope = work_out(*step);
    return known_[step] = slope > -kLimit && slope < kLimit ? slope : std::nullopt;
  }

 private:
  static constexpr int64_t kLimit = 1 << 30;

  Slope work_out(Instruction& step) {
    if (is_call_to(&step, "sim_x") || is_call_to(&step, "sim_lane")) return loop_ ? 0 : 1;
    if (auto* phi = dyn_cast<PHINode>(&step)) return of_counter(*phi);
    if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(step)) return of(step.getOperand(0));
    if (auto* element = dyn_cast<GetElementPtrInst>(&step)) return of_element(*element);
    if (Slope cut = slope_of_cut(step);
        cut && !loop_ && of(step.getOperand(0)) == 1 && of(step.getOperand(1)) == 0)
      return cut;
    if (isa<SelectInst>(step) && of(step.getOperand(0)) == 0 && of(step.getOperand(1)) == 0)
      return of(step.getOperand(2));
    Value *left, *right;
    const APInt* factor;
    if (match(&step, m_AddLike(m_Value(left), m_Value(right)))) return sum(of(left), of(right), 1);
    if (match(&step, m_Sub(m_Value(left), m_Value(right)))) return sum(of(left), of(right), -1);
    if (match(&step, m_Mul(m_Value(left), m_APInt(factor))) && factor->isSignedIntN(30))
      return sum(0, of(left), factor->getSExtValue());
    if (match(&step, m_Shl(m_Value(left), m_APInt(factor))) && factor->ult(30))
      return sum(0, of(left), int64_t(1) << factor->getZExtValue());
    return all_of(step.operands(), [&](Value* operand) { return of(operand) == 0; }) ? Slope(0)
                                                                                     : std::nullopt;
  }

  Slope of_counter(PHINode& phi);

  Slope of_element(GetElementPtrInst& element) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt constant(64, 0);
    if (!element.collectOffset(element.getDataLayout(), 64, indices, constant)) return std::nullopt;
    Slope slope = of(element.getPointerOperand());
    for (auto& [index, size] : indices)
      slope = size.isSignedIntN(30) ? sum(slope, of(index), size.getSExtValue()) : std::nullopt;
    return slope;
  }

  static Slope sum(Slope left, Slope right, int64_t factor) {
    return left && right ? Slope(*left + *right * factor) : std::nullopt;
  }

  const Loop* loop_;
  DenseMap<Value*, Slope> known_;
};

// A value that starts at `start`, to which `advance` adds `stride` for the next iteration.
struct Counter {
  Value *start, *stride;
  Instruction* advance;
};

std::optional<Counter> as_counter(PHINode& phi) {
  if (phi.getNumIncomingValues() != 2) return std::nullopt;
  for (unsigned side : {0, 1}) {
    auto* advance = dyn_cast<Instruction>(phi.getIncomingValue(side));
    auto* element = dyn_cast_or_null<GetElementPtrInst>(advance);
    Value* stride = nullptr;
    if (element && element->getNumIndices() == 1 && element->getPointerOperand() == &phi)
      stride = element->getOperand(1);
    if (stride || (advance && match(advance, m_c_Add(m_Specific(&phi), m_Value(stride)))))
      return Counter{phi.getIncomingValue(!side), stride, advance};
  }
  return std::nullopt;
}

Slope Slopes::of_counter(PHINode& phi) {
  std::optional<Counter> counter = as_counter(phi);
  if (!counter) {
    bool is_constant = all_of(phi.incoming_values(), [&](Value* value) { return of(value) == 0; });
    return is_constant && !loop_ ? Slope(0) : std::nullopt;
  }
  if (!loop_) return of(counter->stride) == 0 ? of(counter->start) : std::nullopt;
  auto* stride = dyn_cast<ConstantInt>(counter->stride);
  if (!stride || !stride->getValue().isSignedIntN(30)) return std::nullopt;
  auto* element = dyn_cast<GetElementPtrInst>(counter->advance);
  return stride->getSExtValue() *
         (element ? int64_t(phi.getDataLayout().getTypeAllocSize(element->getSourceElementType()))
                  : 1);
}

// Others could tell when it ran.
bool is_observable(const Instruction& step) {
  if (step.isAtomic() || step.isVolatile()) return true;
  return isa<CallInst>(step) && !isa<IntrinsicInst>(step) && step.mayWriteToMemory();
}

}  // namespace

bool is_walked_side_by_side(const Loop& loop) {
  ICmpInst* test = loop.getLatchCmpInst();
  if (!test || !loop.isInnermost() || !loop.isLoopSimplifyForm() ||
      loop.getExitingBlock() != loop.getLoopLatch())
    return false;
  Slopes by_lane(nullptr), by_iteration(&loop);
  // Lanes that leave at scattered times would have to be run one at a time.
  if (!by_lane.of(test->getOperand(0)) || !by_lane.of(test->getOperand(1))) return false;
  size_t size = 0;
  bool strides = false, has_adjacent = false, has_scattered = false;
  for (BasicBlock* block : loop.blocks())
    for (Instruction& step : *block) {
      if (++size > kMaxInstructions || is_observable(step)) return false;
      for (const MemoryUse& use : uses_of(step)) {
        int64_t across = std::abs(by_lane.of(use.pointer).value_or(kFarBytes));
        bool is_private = isa<AllocaInst>(getUnderlyingObject(use.pointer));
        has_scattered |= is_private || across > 8 || !use.type || use.type->isVectorTy();
        if (is_hidden_memory(use.pointer)) continue;
        has_adjacent |= across != 0;
        if (is_shared(use.pointer)) continue;
        int64_t along = std::abs(by_iteration.of(use.pointer).value_or(kFarBytes));
        strides |= across && across <= kNearBytes && along >= kFarBytes;
      }
    }
  return strides || (has_adjacent && !has_scattered);
}

Slope slope_of_cut(Instruction& step) {
  if (!isa<BinaryOperator>(step)) return std::nullopt;
  const APInt* known = nullptr;
  match(step.getOperand(1), m_APInt(known));
  unsigned operation = step.getOpcode();
  if (step.isIntDivRem() && (!known || known->sge(16)))
    return operation == Instruction::URem || operation == Instruction::SRem;
  if (!known) return std::nullopt;
  if (operation == Instruction::And && (known->countr_one() >= 4 || known->countr_zero() >= 4))
    return (*known)[0];
  return step.isShift() && operation != Instruction::Shl && known->uge(4) ? Slope(0) : std::nullopt;
}

std::vector<Slope> guess_slopes(ArrayRef<Instruction*> values) {
  Slopes by_lane(nullptr);
  std::vector<Slope> slopes;
  for (Instruction* value : values)
    slopes.push_back(value->getType()->isIntOrPtrTy() ? by_lane.of(value) : std::nullopt);
  return slopes;
}

void count_from_zero(Loop& loop) {
  BasicBlock *header = loop.getHeader(), *before = loop.getLoopPreheader();
  for (PHINode* phi : SmallVector<PHINode*>(make_pointer_range(header->phis()))) {
    std::optional<Counter> counter = as_counter(*phi);
    if (!counter || isa<Constant>(counter->start) ||
        counter->start != phi->getIncomingValueForBlock(before))
      continue;
    auto* element = dyn_cast<GetElementPtrInst>(counter->advance);
    Type* type = counter->stride->getType();
    PHINode* distance = PHINode::Create(type, 2, "", header->begin());
    distance->addIncoming(Constant::getNullValue(type), before);
    distance->addIncoming(IRBuilder<>(counter->advance).CreateAdd(distance, counter->stride),
                          loop.getLoopLatch());
    IRBuilder<> builder(&*header->getFirstNonPHIIt());
    phi->replaceAllUsesWith(
        element ? builder.CreateGEP(element->getSourceElementType(), counter->start, distance)
                : builder.CreateAdd(counter->start, distance));
    phi->eraseFromParent();
  }
}

}  // namespace retarget
