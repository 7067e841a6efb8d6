// The selectors of PTX's video instructions, such as the `.b1` of `vadd ... a.b1`.
#include "ptx_lowering.h"

namespace retarget {
namespace {

struct Selection {
  PtxOperand whole;
  unsigned width = 32;
  StringRef indices;  // Of the chosen bytes or halves, the highest first.
};

Selection selection_of(const PtxOperand& operand) {
  auto [name, selector] = StringRef(operand.name).split('.');
  if (selector.size() < 2 || !isDigit(selector[1])) return {operand, 32, ""};
  Selection selection{operand, selector[0] == 'b' ? 8u : 16u, selector.drop_front()};
  selection.whole.name = name;
  return selection;
}

Value* field(IRBuilder<>& builder, Value* bits, char index, unsigned width, bool is_signed) {
  Value* part = builder.CreateTrunc(builder.CreateLShr(bits, (index - '0') * width % 64),
                                    builder.getIntNTy(width));
  return builder.CreateIntCast(part, builder.getInt64Ty(), is_signed);
}

}  // namespace

bool PtxLowering::video(const PtxInstruction& instruction) {
  sim::ptx::Mode mode = instruction.mode;
  ArrayRef<PtxOperand> operands = instruction.operands;
  std::string name = ("ptx." + instruction.opcode).str();
  if (operands.size() < 3 || !library_.getFunction(name)) return false;
  bool is_simd = isDigit(name.back());
  Selection to = selection_of(operands[0]),
            from[] = {selection_of(operands[1]), selection_of(operands[2])};
  bool accumulates = mode.third_type ? mode.word : mode.second_word;
  if (!to.indices.empty() && !is_simd && mode.has(sim::ptx::k_sat)) return false;

  Value* inputs[] = {read(from[0].whole), read(from[1].whole)};
  Value* both = builder_.CreateOr(builder_.CreateAnd(inputs[0], 0xffffffff),
                                  builder_.CreateShl(inputs[1], 32));
  sim::ptx::Type types[] = {mode.type, mode.second_type, mode.third_type};
  for (auto [i, source] : enumerate(from)) {
    if (source.indices.empty()) continue;
    Value* chosen = builder_.getInt64(0);
    for (char index : source.indices) {
      bool is_signed = !is_simd && sim::ptx::is_signed(types[i + (mode.third_type != 0)]);
      Value* part = field(builder_, is_simd ? both : inputs[i], index, source.width, is_signed);
      chosen = builder_.CreateOr(builder_.CreateShl(chosen, source.width), part);
    }
    inputs[i] = chosen;
  }
  uint64_t mask = to.indices.empty() ? ~0ul : 0;
  for (char index : to.indices)
    mask |= maskTrailingOnes<uint64_t>(to.width) << (index - '0') * to.width % 64;
  Value* rest = operands.size() > 3 ? read(operands[3]) : builder_.getInt64(0);
  Value* result = call(builder_, name, builder_.getInt64Ty(),
                       {builder_.getInt64(bit_cast<uint64_t>(mode)), inputs[0], inputs[1], rest,
                        builder_.getInt64(is_simd ? ~mask : 0)});
  if (!is_simd) result = builder_.CreateShl(result, countr_zero(mask));
  // The parts of the destination that are not chosen come from the last operand.
  if (!accumulates)
    result = builder_.CreateOr(builder_.CreateAnd(result, mask), builder_.CreateAnd(rest, ~mask));
  write(to.whole, result);
  return true;
}

}  // namespace retarget
