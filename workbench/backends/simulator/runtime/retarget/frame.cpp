#include "frame.h"

#include <llvm/ADT/SetOperations.h>
#include <llvm/Transforms/Utils/Local.h>

#include "checks.h"
#include "strides.h"

namespace retarget {
namespace {

constexpr size_t kMaxRecomputed = 24;

BasicBlock* block_of(const Use& use) {
  if (auto* phi = dyn_cast<PHINode>(use.getUser())) return phi->getIncomingBlock(use);
  return cast<Instruction>(use.getUser())->getParent();
}

DenseSet<BasicBlock*> live_in_blocks(Instruction& value) {
  DenseSet<BasicBlock*> live;
  SmallVector<BasicBlock*> pending;
  for (const Use& use : value.uses()) pending.push_back(block_of(use));
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (block != value.getParent() && live.insert(block).second)
      append_range(pending, predecessors(block));
  }
  return live;
}

std::vector<Instruction*> live_at_sites(Function& kernel, const Resumes& resumes) {
  std::vector<Instruction*> values;
  for (Instruction& value : instructions(kernel))
    if (!isa<AllocaInst>(value) &&
        any_of(live_in_blocks(value), [&](BasicBlock* block) { return resumes.contains(block); }))
      values.push_back(&value);
  return values;
}

bool is_cheap_and_pure(const Instruction& step) {
  if (step.isIntDivRem()) return isa<Constant>(step.getOperand(1));
  if (auto* site = dyn_cast<CallInst>(&step))
    return isa<MinMaxIntrinsic>(site) || is_context(site->getCalledOperand()->getName());
  return isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst>(step) ||
         is_invariant_load(step);
}

// The steps that give `value` from thread indices and arguments alone, operands first.
bool find_recipe(Instruction& value, SetVector<Instruction*>& recipe, size_t depth = 0) {
  if (isa<AllocaInst>(value) || recipe.contains(&value)) return true;
  if (depth > kMaxRecomputed || !is_cheap_and_pure(value)) return false;
  for (Value* operand : value.operands())
    if (auto* step = dyn_cast<Instruction>(operand); step && !find_recipe(*step, recipe, depth + 1))
      return false;
  recipe.insert(&value);
  return recipe.size() <= kMaxRecomputed;
}

// Computing an index again, rather than loading it, lets the vectoriser see that lanes are
// adjacent.
void recompute_at_uses(Instruction& value, ArrayRef<Instruction*> recipe) {
  DenseMap<BasicBlock*, Value*> copies;
  for (Use& use : make_early_inc_range(value.uses())) {
    BasicBlock* block = block_of(use);
    if (block == value.getParent()) continue;
    Value*& copy = copies[block];
    if (!copy) {
      ValueToValueMapTy steps;
      auto place = block->getFirstInsertionPt();
      for (Instruction* step : recipe) {
        Instruction* again = step->clone();
        again->insertBefore(*block, place.getNodePtr()->getIterator());
        RemapInstruction(again, steps, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
        steps[step] = copy = again;
      }
    }
    use.set(copy);
  }
}

// Finds the counters of loops around a barrier or a Step. Read once for a row, they keep addresses
// adjacent.
class Uniformity {
 public:
  explicit Uniformity(Function& kernel) : dominators_(kernel), loops_(dominators_) {}

  // Over a row of lanes, or with `across_rows` over all that go on together.
  bool holds(Value* value, BasicBlock* resume, sim::Op op, bool across_rows) {
    if (op != sim::Op::Barrier && op != sim::Op::Step) return false;
    SetVector<Value*> slice;
    slice.insert(value);
    for (size_t next = 0; next < slice.size(); next++) {
      auto* step = dyn_cast<Instruction>(slice[next]);
      if (!step) continue;
      if (is_call_to(step, "sim_lane") || is_call_to(step, "sim_x") ||
          (across_rows && is_call_to(step, "sim_y")) || slice.size() > 4 * kMaxRecomputed)
        return false;
      if (!is_cheap_and_pure(*step) && !counts_visits(*step, resume, op)) return false;
      slice.insert_range(step->operands());
    }
    return true;
  }

 private:
  // All lanes at a barrier that every iteration passes are in the same iteration. Those at a Step
  // are in the same iteration of its own loop, which the scheduler runs to its end.
  bool counts_visits(Instruction& step, BasicBlock* resume, sim::Op op) {
    Loop* loop = loops_.getLoopFor(step.getParent());
    if (!isa<PHINode>(step) || step.getNumOperands() != 2 || !loop ||
        loop->getHeader() != step.getParent())
      return false;
    if (op == sim::Op::Step) return loop == loops_.getLoopFor(resume);
    return loop->contains(resume) && loop->getLoopLatch() &&
           dominators_.dominates(resume, loop->getLoopLatch());
  }

  DominatorTree dominators_;
  LoopInfo loops_;
};

FrameSlot add_slot(Frame& frame, AllocaInst* variable) {
  uint64_t size = variable->getAllocationSize(variable->getDataLayout())->getFixedValue();
  FrameSlot slot{variable, alignTo(frame.bytes, std::max(Align(64), variable->getAlign())),
                 alignTo(size, variable->getAlign())};
  frame.bytes = slot.offset + slot.stride * sim::kLaneStride;
  return slot;
}

// Values that are never live at one site share a slot, which keeps the frame in the CPU's cache.
void share_slots(Frame& frame, ArrayRef<Instruction*> values) {
  DenseMap<Type*, std::vector<FrameSlot>> slots;
  DenseMap<BasicBlock*, DenseSet<uint64_t>> taken;  // The offsets that are in use at each resume.
  for (auto [value, saved] : zip(values, frame.values)) {
    std::vector<FrameSlot>& alike = slots[value->getType()];
    AllocaInst* variable = DemoteRegToStack(*value);
    auto free = find_if(alike, [&](const FrameSlot& slot) {
      return none_of(saved.live_in,
                     [&](BasicBlock* at) { return taken[at].contains(slot.offset); });
    });
    saved.slot = free != alike.end() ? *free : alike.emplace_back(add_slot(frame, variable));
    saved.slot.variable = variable;
    for (BasicBlock* at : saved.live_in) taken[at].insert(saved.slot.offset);
  }
}

}  // namespace

bool is_invariant_load(const Instruction& instruction) {
  auto* load = dyn_cast<LoadInst>(&instruction);
  const Value* object = load ? getUnderlyingObject(load->getPointerOperand()) : nullptr;
  return object && (is_call_to(object, "sim_info") || is_call_to(object, "sim_arguments"));
}

Frame build_frame(const Program& program, Function& kernel, const Resumes& resumes) {
  Frame frame;
  if (resumes.empty()) return frame;
  for (Instruction& instruction : instructions(kernel))
    if (auto* variable = dyn_cast<AllocaInst>(&instruction)) {
      if (!isa<Constant>(variable->getArraySize()))
        fail("the simulator cannot run alloca() in a kernel whose lanes meet");
      frame.arrays.push_back(add_slot(frame, variable));
    }
  // Later values first: their recipes must still be whole.
  std::vector<Instruction*> crossing = live_at_sites(kernel, resumes);
  for (Instruction* value : reverse(crossing))
    if (SetVector<Instruction*> recipe; find_recipe(*value, recipe))
      recompute_at_uses(*value, recipe.getArrayRef());
  for (Instruction& instruction : make_early_inc_range(instructions(kernel)))
    if (!isa<AllocaInst>(instruction) && isInstructionTriviallyDead(&instruction))
      instruction.eraseFromParent();

  crossing = live_at_sites(kernel, resumes);
  Uniformity uniformity(kernel);
  for (auto [value, slope] : zip(crossing, guess_slopes(crossing))) {
    SavedValue saved{{}, value->getParent(), live_in_blocks(*value)};
    set_intersect(saved.live_in, resumes);
    for (BasicBlock* resume : saved.live_in)
      if (sim::Op op = resumes.at(resume); uniformity.holds(value, resume, op, false))
        saved.uniform_in[resume] = uniformity.holds(value, resume, op, true);
    saved.slope = slope;
    frame.values.push_back(std::move(saved));
  }
  DenseSet<Value*> followed = maybe_undefined(program, kernel);
  share_slots(frame, crossing);
  frame.origins_offset = frame.bytes;
  for (auto [value, saved] : zip(crossing, frame.values)) {
    if (!followed.contains(value)) continue;
    Type* type = origin_type(saved.slot.variable->getAllocatedType());
    saved.origins = {nullptr, alignTo(frame.bytes, 64),
                     kernel.getDataLayout().getTypeAllocSize(type)};
    frame.bytes = saved.origins->offset + saved.origins->stride * sim::kLaneStride;
  }
  return frame;
}

}  // namespace retarget
