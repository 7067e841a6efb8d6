// Makes the forms of each region (see Code in abi.h), and turns the tags of its accesses into code.
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "checks.h"

namespace retarget {
namespace {

constexpr unsigned kLargeProgram = 4000;  // Instructions.

class CheckedForm {
 public:
  CheckedForm(Program& program, Function& function) : program_(program), function_(function) {}

  void make() {
    removeUnreachableBlocks(function_);
    // Code that is not optimised runs briefly, unless it has loops of its own.
    has_windows_ = !function_.hasOptNone() || !only_loop(function_);
    std::vector<Instruction*> originals = in_program_order(function_);
    DenseSet<Value*> followed = maybe_undefined(program_, function_);
    for (Instruction* step : originals) {
      for (const Check& check : checks_of(*step)) add_check(check);
      for (const Check& check : checks_of(*step)) record(check);
    }
    if (program_.options.checks) follow_origins(program_, function_, followed, originals, answers_);
    for (Instruction* step : originals)
      if (is_call_to(step, kPrivateCheck)) check_offset(*step);
    store_at_marks(function_);
  }

 private:
  void record(const Check& check) {
    if (program_.options.record && program_.access_points[check.point].is_recorded)
      record_write(*check.instruction, check.use, check.instruction);
  }

  Value* misses_window(IRBuilder<>& builder, const Check& check) {
    const AccessPoint& point = program_.access_points[check.point];
    if (!point.size || !has_windows_) return nullptr;
    if (!windows_)
      windows_ = load_from_info(function_, offsetof(sim::BlockInfo, windows), builder.getPtrTy());
    Type* number = builder.getInt64Ty();
    auto field = [&](unsigned index) {
      return builder.CreateLoad(
          number, builder.CreateConstGEP1_64(number, windows_, 2 * check.point + index));
    };
    Value* address = builder.CreatePtrToInt(check.use.pointer, number);
    Value* misses = builder.CreateICmpUGE(builder.CreateSub(address, field(0)), field(1));
    return builder.CreateOr(
        misses, builder.CreateIsNotNull(builder.CreateAnd(address, point.alignment - 1)));
  }

  // Where the checkers can see what a plain store is about to write.
  Value* stored_bytes(IRBuilder<>& builder, const Check& check) {
    Value* none = ConstantPointerNull::get(builder.getPtrTy());
    if (!program_.options.checks || !check.use.writes()) return none;
    if (auto* copy = dyn_cast<MemTransferInst>(check.instruction)) return copy->getRawSource();
    auto* fill = dyn_cast<MemSetInst>(check.instruction);
    uint64_t size = program_.access_points[check.point].size;
    if ((!fill && !check.use.stored) || !size || size > kMostStoredBytes) return none;
    if (!stored_) {
      stored_ = IRBuilder<>(&function_.front().front())
                    .CreateAlloca(ArrayType::get(builder.getInt8Ty(), kMostStoredBytes));
      stored_->setAlignment(Align(16));
    }
    if (fill)
      builder.CreateMemSet(stored_, fill->getValue(), size, Align(1));
    else
      builder.CreateAlignedStore(check.use.stored, stored_, Align(1));
    return stored_;
  }

  // A value is undefined only if all its bytes are: the rest may be padding, or other fields.
  static Value* origin_of_value(IRBuilder<>& builder, const Check& check, Value* answer) {
    Value* origin = builder.CreateTrunc(answer, builder.getInt32Ty());
    if (!check.use.type) return origin;
    Value* undefined = builder.CreateTrunc(builder.CreateLShr(answer, 32), builder.getInt32Ty());
    auto* vector = dyn_cast<FixedVectorType>(check.instruction->getType());
    unsigned count = vector ? vector->getNumElements() : 1;
    uint64_t each =
        std::max<uint64_t>(cast<ConstantInt>(check.use.size)->getZExtValue() / count, 1);
    SmallVector<Constant*> masks;
    for (unsigned i = 0; i < count; i++)
      masks.push_back(builder.getInt32(maskTrailingOnes<uint32_t>(std::min<uint64_t>(each, 32))
                                       << i * each % 32));
    Value* mask = vector ? ConstantVector::get(masks) : masks[0];
    if (vector)
      origin = builder.CreateVectorSplat(count, origin),
      undefined = builder.CreateVectorSplat(count, undefined);
    return builder.CreateSelect(builder.CreateICmpEQ(builder.CreateAnd(undefined, mask), mask),
                                origin, Constant::getNullValue(origin->getType()));
  }

  void add_check(const Check& check) {
    Instruction* step = check.instruction;
    IRBuilder<> builder(step);
    BasicBlock* before = step->getParent();
    Value* misses = misses_window(builder, check);
    if (misses) builder.SetInsertPoint(rarely(misses, step));
    Value* answer = call(
        builder, "sim_access", StructType::get(builder.getPtrTy(), builder.getInt64Ty()),
        {builder.getInt32(check.point), lane_at(builder), check.use.pointer,
         builder.CreateZExt(check.use.size, builder.getInt64Ty()), stored_bytes(builder, check)});
    auto merge = [&](Value* checked, Value* otherwise) -> Value* {
      if (!misses) return checked;
      PHINode* phi = PHINode::Create(checked->getType(), 2, "", step->getParent()->begin());
      phi->addIncoming(checked, builder.GetInsertBlock());
      phi->addIncoming(otherwise, before);
      return phi;
    };
    Answer& kept = answers_.try_emplace(step, Answer{nullptr, check.use.pointer}).first->second;
    if (program_.access_points[check.point].is_followed && check.use.reads()) {
      Value* origin = origin_of_value(builder, check, builder.CreateExtractValue(answer, 1));
      kept.origin = merge(origin, Constant::getNullValue(origin->getType()));
    }
    step->setOperand(check.use.operand,
                     merge(builder.CreateExtractValue(answer, 0), check.use.pointer));
    forget_alignment(*step);
  }

  // A misaligned access is reported, and then made.
  static void forget_alignment(Instruction& step) {
    if (step.isAtomic()) return;
    if (isa<LoadInst, StoreInst>(step)) setLoadStoreAlignment(&step, Align(1));
    if (auto* bytes = dyn_cast<MemIntrinsic>(&step)) bytes->setDestAlignment(Align(1));
    if (auto* copy = dyn_cast<MemTransferInst>(&step)) copy->setSourceAlignment(Align(1));
  }

  static void check_offset(Instruction& check) {
    IRBuilder<> builder(&check);
    Value *offset = check.getOperand(0), *is_bad = fails_private_check(builder, check);
    IRBuilder<> report(rarely(is_bad, &check));
    call(report, "sim_private_overrun", report.getVoidTy(),
         {check.getOperand(3), lane_at(report), offset, check.getOperand(1), check.getOperand(2),
          check.getOperand(4)});
    builder.SetInsertPoint(&check);
    check.replaceAllUsesWith(builder.CreateSelect(is_bad, builder.getInt64(0), offset));
    check.eraseFromParent();
  }

  static constexpr uint64_t kMostStoredBytes = 64;

  Program& program_;
  Function& function_;
  bool has_windows_ = true;
  Value* windows_ = nullptr;
  AllocaInst* stored_ = nullptr;
  Answers answers_;
};

Instruction* unless_marks_stay(Instruction* store) {
  IRBuilder<> builder(store);
  Value* stay = load_from_info(*store->getFunction(), offsetof(sim::BlockInfo, marks_stay),
                               builder.getInt32Ty());
  return SplitBlockAndInsertIfThen(builder.CreateIsNull(stay), store->getIterator(), false);
}

void make_unchecked(Program& program, Region& region) {
  for (Instruction* step : in_program_order(*region.unchecked)) {
    for (const Check& check : checks_of(*step))
      if (program.options.record && program.access_points[check.point].is_recorded)
        record_write(*step, check.use, unless_marks_stay(step));
    if (!is_call_to(step, kPrivateCheck)) continue;
    step->replaceAllUsesWith(step->getOperand(0));
    step->eraseFromParent();
  }
  store_at_marks(*region.unchecked);
}

// False if the region needs no other form.
bool add_unchecked_form(Program& program, Region& region, bool is_large) {
  Function& code = *region.code;
  region.needs_checkers = any_of(reachable_from(code), [](Function* function) {
    return function->getName() == kPrivateCheck ||
           any_of(instructions(*function),
                  [](Instruction& step) { return step.hasMetadata(kPointsTag); });
  });
  if (region.needs_checkers) add_proof(program, region);
  if (!region.proof && !region.inspector && (region.needs_checkers || !only_loop(code)))
    return true;
  bool is_only_form = !region.needs_checkers && maybe_undefined(program, code).empty();
  ValueToValueMapTy copies;
  region.unchecked =
      is_only_form ? std::exchange(region.code, nullptr) : CloneFunction(&code, copies);
  make_unchecked(program, region);
  // The checked form now runs seldom, and optimising it would double the time to compile.
  if (!is_only_form && (!region.needs_checkers || (is_large && region.proof)))
    leave_unoptimised(code);
  return !is_only_form;
}

// A block stays on one thread.
void make_block_atomics_plain(Function& function) {
  for (Instruction& step : make_early_inc_range(instructions(function)))
    if (step.hasMetadata(kBlockAtomicTag)) lowerAtomicRMWInst(cast<AtomicRMWInst>(&step));
}

}  // namespace

void make_forms(Program& program) {
  if (program.options.checks_bounds) {
    SetVector<Function*> checked;
    for (Function& function : *program.module)
      if (!function.isDeclaration()) checked.insert(&function);
    bool is_large = program.instructions > kLargeProgram;
    if (program.options.checks_all || (program.options.checks && !is_large))
      add_inspectors(program);
    for (Region* region : all_regions(program))
      if (!add_unchecked_form(program, *region, is_large)) checked.remove(region->unchecked);
    for (Function* function : checked) CheckedForm(program, *function).make();
  }
  for (Region* region : all_regions(program)) {
    Function* fast = program.options.checks_bounds ? region->unchecked : region->code;
    for (Function* form : {fast, region->inspector})
      if (form) vectorise(*form);
  }
  for (Function& function : *program.module) make_block_atomics_plain(function);
}

}  // namespace retarget
