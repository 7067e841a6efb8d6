// Makes accesses to memory record who wrote what, and show themselves to the checkers.
#include "program.h"

namespace retarget {
namespace {

using sim::Access;
using sim::StoreKind;

StoreKind kind_of(Type* type) {
  type = type->getScalarType();
  if (type->isPointerTy()) return StoreKind::Pointer;
  if (type->isHalfTy()) return StoreKind::F16;
  if (type->isBFloatTy()) return StoreKind::BF16;
  if (type->isFloatTy()) return StoreKind::F32;
  if (type->isDoubleTy()) return StoreKind::F64;
  if (type->isIntegerTy(16)) return StoreKind::I16;
  if (type->isIntegerTy(32)) return StoreKind::I32;
  return type->isIntegerTy(64) ? StoreKind::I64 : StoreKind::Unknown;
}

// Addresses with no shadow land on the spare room past its end. Where that is decided once for a
// kernel's argument, adjacent lanes are seen to have adjacent marks.
Value* shadow_address(IRBuilder<>& builder, Value* pointer) {
  Value* root = getUnderlyingObject(pointer, 0);
  if (!argument_offset(root)) root = pointer;
  auto number = [&](Value* value) { return builder.CreatePtrToInt(value, builder.getInt64Ty()); };
  Value* start = builder.CreateBinaryIntrinsic(Intrinsic::umin, number(root),
                                               builder.getInt64(sim::kShadowedBytes));
  return builder.CreateGEP(
      builder.getInt16Ty(),
      builder.CreateIntToPtr(builder.getInt64(sim::kShadowBase), builder.getPtrTy()),
      builder.CreateAdd(start, builder.CreateSub(number(pointer), number(root))));
}

void record_write(IRBuilder<>& builder, Instruction& instruction, const MemoryUse& use) {
  if (!use.type) {
    auto* copy = dyn_cast<MemTransferInst>(&instruction);
    Value* source = copy ? copy->getRawSource() : ConstantPointerNull::get(builder.getPtrTy());
    call(builder, "sim_record_copy", builder.getVoidTy(),
         {use.pointer, source, builder.CreateZExt(use.size, builder.getInt64Ty())});
    return;
  }
  // Floats that an atomic loop or a wide store handles as integers are still floats.
  Value* value = use.stored;
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    value = exchange->getNewValOperand();
  auto* cast = dyn_cast_or_null<BitCastInst>(value);
  StoreKind kind = kind_of(cast ? cast->getSrcTy() : use.type);

  Value* field = builder.CreateConstGEP1_64(builder.getInt8Ty(), context(builder, "sim_info"),
                                            offsetof(sim::BlockInfo, writer));
  Value* mark = builder.CreateOr(builder.CreateLoad(builder.getInt16Ty(), field),
                                 uint64_t(kind) << sim::kWriterBits);
  Value* shadow = shadow_address(builder, use.pointer);
  uint64_t size = llvm::cast<ConstantInt>(use.size)->getZExtValue();
  if (size > 8 || !isPowerOf2_64(size)) {
    builder.CreateAlignedStore(builder.CreateVectorSplat(size, mark), shadow, Align(2));
    return;
  }
  // Only loops that store scalars are vectorised.
  Type* part = builder.getIntNTy(16 * std::min<uint64_t>(size, 4));
  Value* marks =
      builder.CreateMul(builder.CreateZExt(mark, part),
                        builder.CreateTrunc(builder.getInt64(0x0001'0001'0001'0001), part));
  for (uint64_t index = 0; index * 4 < size; index++)
    builder.CreateAlignedStore(marks, builder.CreateConstGEP1_64(part, shadow, index), Align(2));
}

void show_to_checkers(Program& program, IRBuilder<>& builder, Instruction& instruction,
                      const MemoryUse& use) {
  Value* stored = builder.getInt64(0);
  bool has_value = use.stored && use.type->getPrimitiveSizeInBits() - 1 < 64;
  if (has_value) {
    Value* bits =
        builder.CreateBitCast(use.stored, builder.getIntNTy(use.type->getPrimitiveSizeInBits()));
    stored = builder.CreateZExt(bits, builder.getInt64Ty());
  }
  call(builder, "sim_access", builder.getVoidTy(),
       {builder.getInt32(program.access_points.size()), context(builder, "sim_lane"), use.pointer,
        builder.CreateZExt(use.size, builder.getInt64Ty()), stored});
  program.access_points.push_back({location_of(program, instruction), use.access,
                                   instruction.isVolatile(), has_value,
                                   program.uncontested_in_shared.contains(&instruction)});
}

bool releases(const Instruction& instruction) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return isReleaseOrStronger(update->getOrdering());
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return isReleaseOrStronger(exchange->getSuccessOrdering());
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return isReleaseOrStronger(store->getOrdering());
  return isa<FenceInst>(instruction);
}

}  // namespace

SmallVector<MemoryUse, 2> uses_of(Instruction& instruction) {
  auto typed = [&](Value* pointer, Type* type, Access access, Value* stored = nullptr) {
    Value* size = ConstantInt::get(Type::getInt64Ty(type->getContext()),
                                   instruction.getDataLayout().getTypeStoreSize(type));
    return MemoryUse{pointer, size, access, type, stored};
  };
  bool is_plain = !instruction.isAtomic() && !instruction.isVolatile();
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return {typed(load->getPointerOperand(), load->getType(),
                  is_plain ? Access::Read : Access::AtomicRead)};
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    Value* value = store->getValueOperand();
    return {typed(store->getPointerOperand(), value->getType(),
                  is_plain ? Access::Write : Access::AtomicWrite, value)};
  }
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return {typed(update->getPointerOperand(), update->getType(), Access::AtomicUpdate)};
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return {typed(exchange->getPointerOperand(), exchange->getNewValOperand()->getType(),
                  Access::AtomicCompare)};
  if (auto* copy = dyn_cast<MemTransferInst>(&instruction))
    return {{copy->getRawSource(), copy->getLength(), Access::Read},
            {copy->getRawDest(), copy->getLength(), Access::Write}};
  if (auto* fill = dyn_cast<MemSetInst>(&instruction))
    return {{fill->getRawDest(), fill->getLength(), Access::Write}};
  return {};
}

// An overrun must not land in the next variable, where it would pass for an access to that one.
void separate_variables(Program& program) {
  if (!program.options.sanitize) return;
  Constant* gap = Constant::getNullValue(ArrayType::get(Type::getInt8Ty(program.context), 4096));
  for (const Variable& variable : program.variables) {
    GlobalVariable* global = program.module->getNamedGlobal(variable.name);
    global->setAlignment(program.module->getDataLayout().getPreferredAlign(global));
    global->replaceInitializer(ConstantStruct::getAnon({global->getInitializer(), gap}));
  }
}

void instrument(Program& program) {
  const Options& options = program.options;
  if (!options.record && !options.sanitize) return;
  std::vector<Instruction*> originals;
  for (Function& function : *program.module)
    for (Instruction& instruction : instructions(function))
      if (instruction.mayReadOrWriteMemory()) originals.push_back(&instruction);
  for (Instruction* instruction : originals) {
    IRBuilder<> builder(instruction);
    if (options.sanitize && releases(*instruction)) call(builder, "sim_fence", builder.getVoidTy());
    for (const MemoryUse& use : uses_of(*instruction)) {
      if (is_hidden_memory(use.pointer)) continue;
      if (options.sanitize) show_to_checkers(program, builder, *instruction, use);
      if (use.writes() && !is_shared(use.pointer)) record_write(builder, *instruction, use);
    }
  }
}

}  // namespace retarget
