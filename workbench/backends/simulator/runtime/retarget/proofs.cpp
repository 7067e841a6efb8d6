// Hoists a region's checks of bounds out of its loop over lanes.
//
// A proof works out the lowest and the highest address of each access, from the thread indices,
// the arguments and the conditions around it. If all lie in their windows, no lane needs a check.
#include "intervals.h"

namespace retarget {
namespace {

// Larger regions would take long to compile twice.
constexpr unsigned kMostInstructions = 3000, kMostOfALibrary = 400, kMostInProof = 4000;

// Accesses of one kind in one basic block that lie a constant apart. The first stands for all.
struct Group {
  Check first;
  Address address;
  int64_t start, end;
  uint64_t alignment = 1;
};

class Prover {
 public:
  Prover(const Program& program, Function& region, const LaneLoop& loop, Function& proof)
      : program_(program),
        region_(region),
        builder_(BasicBlock::Create(proof.getContext(), "", &proof),
                 InstSimplifyFolder(proof.getDataLayout())),
        intervals_(region, loop, builder_),
        is_fine_(builder_.getTrue()) {}

  bool prove() {
    for (Instruction* step : in_program_order(region_)) {
      if (is_call_to(step, kPrivateCheck) && !add_private(*step)) return false;
      if (!all_of(checks_of(*step), [&](const Check& check) { return add(check); })) return false;
    }
    std::vector<SmallVector<Value*, 4>> ranges;
    Value* all_in_windows = builder_.getTrue();
    for (const Group& group : groups_) {
      Facts& facts = intervals_.at(group.first.instruction->getParent());
      Interval base = intervals_.of(group.address, facts);
      if (!base.is_bounded || builder_.GetInsertBlock()->size() > kMostInProof) return false;
      require(facts, builder_.CreateIsNull(builder_.CreateAnd(base.bits, group.alignment - 1)));
      Value *start = builder_.CreateAdd(base.least, builder_.getInt64(group.start)),
            *end = builder_.CreateAdd(base.greatest, builder_.getInt64(group.end));
      all_in_windows = builder_.CreateAnd(
          all_in_windows, builder_.CreateOr(builder_.CreateNot(facts.is_possible),
                                            is_in_window(group.first.point, start, end)));
      ranges.push_back({builder_.getInt32(group.first.point), start, end, facts.is_possible});
    }
    finish(all_in_windows, ranges);
    return true;
  }

 private:
  void require(Facts& facts, Value* condition) {
    is_fine_ = builder_.CreateAnd(
        is_fine_, builder_.CreateOr(builder_.CreateNot(facts.is_possible), condition));
  }

  bool add_private(Instruction& check) {
    Facts& facts = intervals_.at(check.getParent());
    Interval offset = intervals_.of(check.getOperand(0), facts);
    if (!offset.is_bounded || !isa<Constant>(check.getOperand(1))) return false;
    Value* last = builder_.CreateSub(check.getOperand(2), check.getOperand(1));
    require(facts, builder_.CreateAnd(builder_.CreateICmpSGE(offset.least, builder_.getInt64(0)),
                                      builder_.CreateICmpSLE(offset.greatest, last)));
    return true;
  }

  bool add(const Check& check) {
    const AccessPoint& point = program_.access_points[check.point];
    Address address = take_apart(check.use.pointer, region_.getDataLayout());
    int64_t start = address.offset.getSExtValue(), end = start + point.size;
    if (!point.size || start % int64_t(point.alignment)) return false;
    auto group = find_if(groups_, [&](const Group& other) {
      const AccessPoint& first = program_.access_points[other.first.point];
      return other.first.instruction->getParent() == check.instruction->getParent() &&
             first.kind == point.kind && first.shared_variable == point.shared_variable &&
             other.address.base == address.base && equal(other.address.indices, address.indices);
    });
    if (group == groups_.end()) group = groups_.insert(group, {check, address, start, end});
    group->start = std::min(group->start, start);
    group->end = std::max(group->end, end);
    group->alignment = std::max(group->alignment, point.alignment);
    return true;
  }

  Value* is_in_window(uint64_t point, Value* start, Value* end) {
    Type* number = builder_.getInt64Ty();
    Value* info = builder_.GetInsertBlock()->getParent()->getArg(kInfo);
    if (!windows_)
      windows_ = builder_.CreateLoad(
          builder_.getPtrTy(), builder_.CreateConstGEP1_64(builder_.getInt8Ty(), info,
                                                           offsetof(sim::BlockInfo, windows)));
    auto field = [&](unsigned index) {
      return builder_.CreateLoad(number,
                                 builder_.CreateConstGEP1_64(number, windows_, 2 * point + index));
    };
    Value *first = field(0), *limit = field(1);
    Value* last = builder_.CreateSub(end, builder_.getInt64(program_.access_points[point].size));
    return builder_.CreateAnd(builder_.CreateICmpULT(builder_.CreateSub(start, first), limit),
                              builder_.CreateICmpULT(builder_.CreateSub(last, first), limit));
  }

  // Where a window does not hold its addresses, the runtime may open it wider.
  void finish(Value* all_in_windows, ArrayRef<SmallVector<Value*, 4>> ranges) {
    Function* proof = builder_.GetInsertBlock()->getParent();
    Value* looks_ahead = builder_.CreateZExt(
        intervals_.looks_ahead
            ? builder_.CreateICmpNE(intervals_.iterations(), builder_.getInt64(1))
            : builder_.getFalse(),
        builder_.getInt32Ty());
    IRBuilder<> fast(BasicBlock::Create(proof->getContext(), "", proof)),
        slow(BasicBlock::Create(proof->getContext(), "", proof));
    builder_.CreateCondBr(all_in_windows, fast.GetInsertBlock(), slow.GetInsertBlock());
    fast.CreateRet(is_fine_);
    Value* is_fine = is_fine_;
    for (ArrayRef<Value*> range : ranges) {
      auto pointer = [&](Value* address) {
        return slow.CreateIntToPtr(slow.CreateSelect(range[3], address, slow.getInt64(0)),
                                   slow.getPtrTy());
      };
      Value* is_open =
          slow.CreateTrunc(call(slow, "sim_open_window", slow.getInt8Ty(),
                                {range[0], pointer(range[1]), pointer(range[2]), looks_ahead}),
                           slow.getInt1Ty());
      is_fine = slow.CreateAnd(is_fine, slow.CreateOr(is_open, slow.CreateNot(range[3])));
    }
    slow.CreateRet(is_fine);
  }

  const Program& program_;
  Function& region_;
  Intervals::Builder builder_;
  Intervals intervals_;
  Value *is_fine_, *windows_ = nullptr;
  std::vector<Group> groups_;
};

}  // namespace

void add_proof(Program& program, Region& region) {
  Function& code = *region.code;
  std::optional<LaneLoop> loop = only_loop(code);
  if (!loop ||
      code.getInstructionCount() > (region.is_librarys ? kMostOfALibrary : kMostInstructions))
    return;
  SmallVector<Type*> types(code.getFunctionType()->params());
  types.push_back(Type::getInt32Ty(program.context));
  region.proof =
      Function::Create(FunctionType::get(Type::getInt1Ty(program.context), types, false),
                       GlobalValue::InternalLinkage, code.getName() + ".proof", *program.module);
  region.proof->addRetAttr(Attribute::ZExt);
  region.proof->addFnAttr(Attribute::NullPointerIsValid);
  if (Prover(program, code, *loop, *region.proof).prove()) return;
  std::exchange(region.proof, nullptr)->eraseFromParent();
  // It may hold for one iteration at a time.
  for (Instruction& step : instructions(code))
    if (step.hasMetadata(kRepeatTag))
      return step.setMetadata(kRepeatTag, nullptr), add_proof(program, region);
}

}  // namespace retarget
