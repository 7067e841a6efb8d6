// Checks the bounds of a lane's own arrays, and of constant tables. Both are known here.
//
// An array whose indices all become constants is put in registers, and an overrun of it then
// vanishes. So each access also leaves a note before that, which stays if it proves out of bounds.
#include "checks.h"

namespace retarget {
namespace {

constexpr StringLiteral kNoteTag = "sim.array";  // The access's size, and the array's.
constexpr StringLiteral kNotedTag = "sim.noted";

std::optional<uint64_t> capacity_of(const Value* object, const DataLayout& layout) {
  if (auto* global = dyn_cast<GlobalVariable>(object); global && global->isConstant())
    return layout.getTypeAllocSize(global->getValueType());
  auto* variable = dyn_cast<AllocaInst>(object);
  std::optional<TypeSize> size = variable ? variable->getAllocationSize(layout) : std::nullopt;
  return size ? std::optional(size->getFixedValue()) : std::nullopt;
}

Value* offset_of(IRBuilder<>& builder, const Address& address) {
  Value* offset = builder.getInt(address.offset);
  for (auto& [index, scale] : address.indices)
    offset = builder.CreateAdd(
        offset, builder.CreateMul(builder.CreateSExtOrTrunc(index, builder.getInt64Ty()),
                                  builder.getInt(scale)));
  return offset;
}

bool is_within(const APInt& offset, const Value* size, uint64_t capacity) {
  auto* bytes = dyn_cast<ConstantInt>(size);
  return bytes && bytes->getZExtValue() <= capacity &&
         offset.getZExtValue() <= capacity - bytes->getZExtValue();
}

bool is_users(const Options& options, const Instruction& instruction) {
  return instruction.getDebugLoc() && is_users(options, *instruction.getDebugLoc().get());
}

}  // namespace

void note_private_accesses(const Options& options, Function& function) {
  const DataLayout& layout = function.getDataLayout();
  for (Instruction& step : instructions(function)) {
    if (!step.mayReadOrWriteMemory() || step.hasMetadata(kNotedTag) || !is_users(options, step))
      continue;
    for (const MemoryUse& use : uses_of(step)) {
      Address address = take_apart(use.pointer, layout);
      std::optional<uint64_t> capacity = capacity_of(address.base, layout);
      if (!capacity || !isa<ConstantInt>(use.size) ||
          (address.indices.empty() && is_within(address.offset, use.size, *capacity)))
        continue;
      IRBuilder<> builder(&step);
      Constant* none = ConstantPointerNull::get(builder.getPtrTy());
      CallInst* note =
          builder.CreateIntrinsic(Intrinsic::annotation, {builder.getInt64Ty(), builder.getPtrTy()},
                                  {offset_of(builder, address), none, none, builder.getInt32(0)});
      set_tag(*note, kNoteTag, {cast<ConstantInt>(use.size)->getSExtValue(), int64_t(*capacity)});
      set_tag(step, kNotedTag, {});
    }
  }
}

void settle_private_notes(Program& program) {
  for (Function& function : *program.module)
    for (Instruction& step : make_early_inc_range(instructions(function))) {
      SmallVector<int64_t, 2> note = tag_of(step, kNoteTag);
      if (note.empty()) continue;
      IRBuilder<> builder(&step);
      Value* size = builder.getInt64(note[0]);
      if (auto* offset = dyn_cast<ConstantInt>(step.getOperand(0));
          offset && !is_within(offset->getValue(), size, note[1]))
        call(builder, kPrivateCheck, builder.getInt64Ty(),
             {offset, size, builder.getInt64(note[1]), location_of(program, step)});
      step.eraseFromParent();
    }
}

void check_private_access(Program& program, Instruction& instruction, const MemoryUse& use) {
  const DataLayout& layout = instruction.getDataLayout();
  SmallVector<const Value*> objects;
  getUnderlyingObjects(use.pointer, objects, nullptr, 0);
  std::optional<uint64_t> capacity =
      objects.size() == 1 ? capacity_of(objects[0], layout) : std::nullopt;
  if (!capacity || !is_users(program.options, instruction)) return;
  auto* array = const_cast<Value*>(objects[0]);
  Address address = take_apart(use.pointer, layout);
  if (address.base == array && address.indices.empty() &&
      is_within(address.offset, use.size, *capacity))
    return;
  IRBuilder<> builder(&instruction);
  Value* offset = address.base == array
                      ? offset_of(builder, address)
                      : builder.CreatePtrDiff(builder.getInt8Ty(), use.pointer, array);
  Value* safe = call(builder, kPrivateCheck, builder.getInt64Ty(),
                     {offset, builder.CreateZExt(use.size, builder.getInt64Ty()),
                      builder.getInt64(*capacity), location_of(program, instruction)});
  instruction.setOperand(use.operand, builder.CreatePtrAdd(array, safe));
}

}  // namespace retarget
