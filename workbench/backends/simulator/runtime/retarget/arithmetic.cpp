// Gives the GPU's result to the arithmetic that IR leaves undefined or that x86 does otherwise.
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "program.h"

namespace retarget {
namespace {

using namespace PatternMatch;

// AMD takes a shift's amount modulo the width. NVIDIA shifts everything out.
Value* define_shift(IRBuilder<>& builder, BinaryOperator& shift, bool is_nvidia) {
  Value *value = shift.getOperand(0), *amount = shift.getOperand(1);
  Type* type = shift.getType();
  unsigned width = type->getScalarSizeInBits();
  if (!isPowerOf2_32(width) ||
      match(amount, m_SpecificInt_ICMP(ICmpInst::ICMP_ULT, APInt(width, width))))
    return nullptr;
  Constant* last = ConstantInt::get(type, width - 1);
  Value* wrapped = builder.CreateBinOp(shift.getOpcode(), value, builder.CreateAnd(amount, last));
  if (!is_nvidia) return wrapped;
  Value* emptied = shift.getOpcode() == Instruction::AShr ? builder.CreateAShr(value, last)
                                                          : Constant::getNullValue(type);
  return builder.CreateSelect(builder.CreateICmpULE(amount, last), wrapped, emptied);
}

// Neither vendor traps. NVIDIA gives all ones for a zero divisor. AMD's result depends on the
// code that its compiler makes, so there it is reported.
Value* define_division(IRBuilder<>& builder, BinaryOperator& division, const Options& options) {
  Value *dividend = division.getOperand(0), *divisor = division.getOperand(1);
  if (auto* constant = dyn_cast<ConstantInt>(divisor);
      constant && !constant->isZero() && !constant->isMinusOne())
    return nullptr;
  Type* type = division.getType();
  Constant* all_ones = Constant::getAllOnesValue(type);
  Value* by_zero = builder.CreateIsNull(divisor);
  Value* unsafe = by_zero;
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    Constant* least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    unsafe = builder.CreateOr(unsafe, builder.CreateAnd(builder.CreateICmpEQ(dividend, least),
                                                        builder.CreateICmpEQ(divisor, all_ones)));
  }
  if (options.checks && !options.is_nvidia && !type->isVectorTy()) {
    IRBuilder<> report(SplitBlockAndInsertIfThen(by_zero, division.getIterator(), false));
    report.SetCurrentDebugLocation(division.getDebugLoc());
    // The branch is not the user's.
    report.GetInsertBlock()->getSinglePredecessor()->getTerminator()->setDebugLoc({});
    call(report, "sim_divided_by_zero", report.getVoidTy(),
         {call(report, "sim_here", report.getPtrTy()), context(report, "sim_lane")});
    builder.SetInsertPoint(&division);
  }
  Value* safe = builder.CreateSelect(unsafe, ConstantInt::get(type, 1), divisor);
  return builder.CreateSelect(by_zero, all_ones,
                              builder.CreateBinOp(division.getOpcode(), dividend, safe));
}

// Both vendors saturate, at 32 bits or more. NaN gives 0, but on NVIDIA the top bit alone where
// either type has 64 bits.
Value* define_float_to_integer(IRBuilder<>& builder, CastInst& conversion, bool is_nvidia) {
  Value* value = conversion.getOperand(0);
  Type* type = conversion.getType();
  unsigned width = std::max(type->getScalarSizeInBits(), 32u);
  Type* wide = type->getWithNewBitWidth(width);
  // LLVM's own saturating conversions have no form for vectors on x86.
  bool is_signed = isa<FPToSIInst>(conversion);
  APInt least = is_signed ? APInt::getSignMask(width) : APInt(width, 0);
  double limit = std::ldexp(1, width - is_signed);
  Value* result = builder.CreateSelect(
      builder.CreateFCmpOGE(value, ConstantFP::get(value->getType(), limit)),
      ConstantInt::get(wide, ~least), builder.CreateCast(conversion.getOpcode(), value, wide));
  result = builder.CreateSelect(
      builder.CreateFCmpOLE(value, ConstantFP::get(value->getType(), is_signed ? -limit : 0)),
      ConstantInt::get(wide, least), result);
  bool has_top_bit = is_nvidia && (width == 64 || value->getType()->getScalarType()->isDoubleTy());
  result = builder.CreateSelect(
      builder.CreateFCmpUNO(value, value),
      ConstantInt::get(wide, has_top_bit ? APInt::getSignMask(width) : APInt(width, 0)), result);
  return builder.CreateTrunc(result, type);
}

Value* define_intrinsic(IRBuilder<>& builder, IntrinsicInst& intrinsic) {
  auto from_library = [&](StringRef name) -> Value* {
    Type* type = intrinsic.getType();
    return type->isFloatTy() ? call(builder, name, type, {intrinsic.getOperand(0)}) : nullptr;
  };
  switch (intrinsic.getIntrinsicID()) {
    case Intrinsic::exp:
      return from_library("sim.exp");
    case Intrinsic::exp2:
      return from_library("amdgcn.exp2.f32");
    case Intrinsic::log:
      return from_library("sim.log");
    case Intrinsic::log2:
      return from_library("amdgcn.log.f32");
    case Intrinsic::fmuladd:
      return builder.CreateFMA(intrinsic.getOperand(0), intrinsic.getOperand(1),
                               intrinsic.getOperand(2));
    case Intrinsic::canonicalize:
      return intrinsic.getOperand(0);
    case Intrinsic::ctlz:
    case Intrinsic::cttz:
    case Intrinsic::abs:
      intrinsic.setArgOperand(1, builder.getFalse());  // No input is poison.
      return nullptr;
    case Intrinsic::readcyclecounter:
    case Intrinsic::readsteadycounter:
      return call(builder, "sim.clock", intrinsic.getType());
    case Intrinsic::trap:
    case Intrinsic::debugtrap:
      return call(builder, "sim.trap", builder.getVoidTy());
    case Intrinsic::ubsantrap:  // The only check that our passes ask for.
      return call(builder, "sim.missing_return", builder.getVoidTy());
    default:
      return nullptr;
  }
}

Value* define(Instruction& instruction, const Options& options) {
  IRBuilder<> builder(&instruction);
  if (instruction.isShift())
    return define_shift(builder, cast<BinaryOperator>(instruction), options.is_nvidia);
  if (instruction.isIntDivRem())
    return define_division(builder, cast<BinaryOperator>(instruction), options);
  if (isa<FPToSIInst, FPToUIInst>(instruction))
    return define_float_to_integer(builder, cast<CastInst>(instruction), options.is_nvidia);
  auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic ? define_intrinsic(builder, *intrinsic) : nullptr;
}

// The product that `value` is, if it may be fused, with its first factor negated as needed.
bool take_product(IRBuilder<>& builder, Value* value, bool negate, Value*& a, Value*& b) {
  if (Value* inner; match(value, m_FNeg(m_Value(inner)))) value = inner, negate = !negate;
  if (!match(value, m_FMul(m_Value(a), m_Value(b))) ||
      !cast<Instruction>(value)->hasAllowContract())
    return false;
  if (negate) a = builder.CreateFNeg(a);
  return true;
}

Value* fuse(Instruction& sum) {
  bool subtracts = sum.getOpcode() == Instruction::FSub;
  if ((sum.getOpcode() != Instruction::FAdd && !subtracts) || !sum.hasAllowContract())
    return nullptr;
  IRBuilder<> builder(&sum);
  Value *left = sum.getOperand(0), *right = sum.getOperand(1), *a, *b;
  if (take_product(builder, left, false, a, b))
    return builder.CreateFMA(a, b, subtracts ? builder.CreateFNeg(right) : right);
  return take_product(builder, right, subtracts, a, b) ? builder.CreateFMA(a, b, left) : nullptr;
}

// x86 has no such instruction, and its own expansion loops for ever on a NaN, whose bits change
// on the way through single precision.
Value* expand_narrow_atomic(Instruction& instruction) {
  auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update || !update->getType()->getScalarType()->is16bitFPTy()) return nullptr;
  BasicBlock *before = update->getParent(), *after = before->splitBasicBlock(update);
  BasicBlock* attempt = BasicBlock::Create(update->getContext(), "", before->getParent(), after);
  before->getTerminator()->setSuccessor(0, attempt);
  IRBuilder<> builder(attempt);
  Type* bits = builder.getIntNTy(update->getType()->getPrimitiveSizeInBits());
  LoadInst* seen = builder.CreateAlignedLoad(bits, update->getPointerOperand(), update->getAlign());
  seen->setAtomic(AtomicOrdering::Monotonic);
  Value* old = builder.CreateBitCast(seen, update->getType());
  Value* changed =
      buildAtomicRMWValue(update->getOperation(), builder, old, update->getValOperand());
  Value* outcome = builder.CreateAtomicCmpXchg(
      update->getPointerOperand(), seen, builder.CreateBitCast(changed, bits), update->getAlign(),
      update->getOrdering(), AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), after, attempt);
  return old;
}

void rewrite(Module& module, function_ref<Value*(Instruction&)> replacement_for) {
  for (Function& function : module) {
    std::vector<Instruction*> originals;
    for (Instruction& instruction : instructions(function)) originals.push_back(&instruction);
    for (Instruction* instruction : originals) {
      if (Value* replacement = replacement_for(*instruction)) {
        instruction->replaceAllUsesWith(replacement);
        instruction->eraseFromParent();
      }
    }
  }
}

}  // namespace

void define_arithmetic(Program& program) {
  rewrite(*program.module,
          [&](Instruction& instruction) { return define(instruction, program.options); });
}

void expand_narrow_atomics(Program& program) { rewrite(*program.module, expand_narrow_atomic); }

// Both GPU compilers fuse a product into the sum that uses it. Doing so here, and forbidding any
// other liberty, makes results the same on every CPU.
void fuse_multiply_adds(Program& program) {
  rewrite(*program.module, fuse);
  for (Function& function : *program.module)
    for (Instruction& instruction : instructions(function))
      if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());
}

}  // namespace retarget
