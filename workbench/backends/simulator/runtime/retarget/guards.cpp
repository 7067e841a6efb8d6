// Gives a region that starts with `if (i < n)` copies for rows of lanes that all pass the test, and
// that all fail it. Vectorised with the test, its accesses need masks, which some CPUs run three
// times as slowly, and a hundred times where the memory is not mapped.
#include <llvm/IR/PatternMatch.h>

#include "region.h"

namespace retarget {
namespace {

using namespace PatternMatch;

constexpr unsigned kMaxInstructions = 400, kMaxDepth = 12;

// A condition that is the same for all lanes, or compares a bound with a value that grows by
// `slope` from one lane to the next.
struct Test {
  Value* condition;
  bool wanted;
  Value* growing = nullptr;
  int64_t slope = 0;
};

class Guards {
 public:
  Guards(Function& region, const LaneLoop& loop)
      : region_(region), loop_(loop), dominators_(region) {}

  void add_copies() {
    for (BasicBlock* block = loop_.head; block && block != loop_.latch;) block = pass(*block);
    if (guards_.empty()) return;
    Function* all_pass = copy_with(guards_);
    Function* none_pass = copy_with({{guards_[0].first, !guards_[0].second}});
    IRBuilder<> builder(region_.getEntryBlock().getTerminator());
    SmallVector<Value*> passed, failed;
    for (auto [index, test] : enumerate(tests_)) {
      passed.push_back(is_so_for_all_lanes(builder, test, test.wanted));
      if (index < first_guards_tests_)
        failed.push_back(is_so_for_all_lanes(builder, test, !test.wanted));
    }
    Instruction* rest = region_.getEntryBlock().getTerminator();
    Value* fails = builder.CreateOr(failed);
    divert(rest, builder.CreateAnd(passed), all_pass);
    divert(rest, fails, none_pass);
  }

 private:
  using Guard = std::pair<BranchInst*, bool>;

  Function* copy_with(ArrayRef<Guard> decided) {
    ValueToValueMapTy copies;
    Function* copy = CloneFunction(&region_, copies);
    copy->addFnAttr(Attribute::AlwaysInline);
    for (auto [branch, taken] : decided)
      cast<BranchInst>(copies[branch])
          ->setCondition(ConstantInt::getBool(region_.getContext(), taken));
    return copy;
  }

  void divert(Instruction* rest, Value* condition, Function* copy) {
    Instruction* stop = SplitBlockAndInsertIfThen(condition, rest->getIterator(), true);
    IRBuilder<> builder(stop);
    builder.CreateCall(copy, SmallVector<Value*>(make_pointer_range(region_.args())));
    builder.CreateRetVoid();
    stop->eraseFromParent();
  }

  // Where the lanes go from `block`, if that is known or a guard.
  BasicBlock* pass(BasicBlock& block) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch || branch->isUnconditional()) return block.getSingleSuccessor();
    for (bool taken : {true, false}) {
      BasicBlock* next = branch->getSuccessor(!taken);
      std::vector<Test> tests;
      if (!next->getSinglePredecessor() || 2 * accesses_from(next) <= accesses_from(loop_.head) ||
          !find_tests(branch->getCondition(), taken, tests))
        continue;
      if (guards_.empty()) first_guards_tests_ = tests.size();
      guards_.emplace_back(branch, taken);
      append_range(tests_, tests);
      return next;
    }
    return nullptr;
  }

  unsigned accesses_from(BasicBlock* block) {
    return count_if(instructions(region_), [&](Instruction& step) {
      Value* pointer = getLoadStorePointerOperand(&step);
      return pointer && getUnderlyingObject(pointer) != region_.getArg(kExchange) &&
             dominators_.dominates(block, step.getParent());
    });
  }

  bool find_tests(Value* condition, bool wanted, std::vector<Test>& tests) {
    Value *left, *right;
    if (slope_of(condition) == 0) return tests.push_back({condition, wanted}), true;
    if (wanted ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
               : match(condition, m_LogicalOr(m_Value(left), m_Value(right))))
      return find_tests(left, wanted, tests) && find_tests(right, wanted, tests);
    auto* compare = dyn_cast<ICmpInst>(condition);
    if (!compare || !compare->isRelational()) return false;
    for (unsigned side : {0, 1})
      if (auto slope = slope_of(compare->getOperand(side));
          slope > 0 && slope_of(compare->getOperand(!side)) == 0)
        return tests.push_back({compare, wanted, compare->getOperand(side), *slope}), true;
    return false;
  }

  // How much `value` grows from one lane to the next while nothing wraps around.
  std::optional<int64_t> slope_of(Value* value, unsigned depth = 0) {
    auto* step = dyn_cast<Instruction>(value);
    if (!step || step->getParent()->isEntryBlock()) return 0;
    if (step == loop_.step) return 1;
    if (depth > kMaxDepth || !isa<BinaryOperator, CastInst, CmpInst, SelectInst>(step) ||
        step->isIntDivRem())
      return std::nullopt;
    int64_t sum = 0;
    for (Value* operand : step->operands()) {
      auto slope = slope_of(operand, depth + 1);
      if (!slope) return std::nullopt;
      sum += *slope;
    }
    uint64_t factor;
    if (sum == 0) return 0;
    // A test of the ends shows that nothing wrapped, since no part can wrap twice in a row of
    // lanes.
    if (sum > 1024 || step->getType()->getScalarSizeInBits() < 32) return std::nullopt;
    if (isa<ZExtInst, SExtInst>(step) || step->getOpcode() == Instruction::Add) return sum;
    if (match(step, m_Mul(m_Value(), m_ConstantInt(factor))) && factor <= 64) return sum * factor;
    if (match(step, m_Shl(m_Value(), m_ConstantInt(factor))) && factor <= 6) return sum << factor;
    return std::nullopt;
  }

  Value* evaluate(IRBuilder<>& builder, Value* value, DenseMap<Value*, Value*>& known) {
    auto* step = dyn_cast<Instruction>(value);
    if (!step || step->getParent()->isEntryBlock()) return value;
    if (Value* copy = known.lookup(value)) return copy;
    Instruction* copy = step->clone();
    copy->dropPoisonGeneratingFlags();
    for (Use& operand : copy->operands()) operand.set(evaluate(builder, operand.get(), known));
    return known[value] = builder.Insert(copy);
  }

  Value* is_so_for_all_lanes(IRBuilder<>& builder, const Test& test, bool outcome) {
    Value* last_step = builder.CreateSub(region_.getArg(kCount), builder.getInt32(1));
    DenseMap<Value*, Value*> first{{loop_.step, builder.getInt32(0)}},
        last{{loop_.step, last_step}};
    SmallVector<Value*> needed;
    for (auto* lane : {&first, &last})
      needed.push_back(
          builder.CreateICmpEQ(evaluate(builder, test.condition, *lane), builder.getInt1(outcome)));
    if (test.growing) {
      Value* low = evaluate(builder, test.growing, first);
      Value* high = evaluate(builder, test.growing, last);
      bool is_signed = cast<ICmpInst>(test.condition)->isSigned();
      needed.push_back(is_signed ? builder.CreateICmpSLE(low, high)
                                 : builder.CreateICmpULE(low, high));
      Value* growth = builder.CreateMul(builder.CreateZExt(last_step, low->getType()),
                                        ConstantInt::get(low->getType(), test.slope));
      needed.push_back(builder.CreateICmpEQ(builder.CreateSub(high, low), growth));
    }
    return builder.CreateFreeze(builder.CreateAnd(needed));
  }

  Function& region_;
  const LaneLoop& loop_;
  DominatorTree dominators_;
  std::vector<Guard> guards_;
  std::vector<Test> tests_;
  size_t first_guards_tests_ = 0;
};

}  // namespace

void copy_for_passed_guards(Program& program) {
  for (Region* region : all_regions(program)) {
    Function* code = region->unchecked ? region->unchecked : region->code;
    if (code->hasOptNone() || code->getInstructionCount() > kMaxInstructions ||
        any_of(instructions(*code), is_real_call))
      continue;
    if (std::optional<LaneLoop> loop = only_loop(*code)) Guards(*code, *loop).add_copies();
  }
}

}  // namespace retarget
