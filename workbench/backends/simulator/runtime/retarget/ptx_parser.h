// The text of inline PTX, as statements.
#pragma once

#include "llvm.h"

namespace retarget {

struct PtxOperand {
  enum Kind { kName, kInteger, kFloat, kVector, kAddress, kPair } kind = kName;
  std::string name;   // A register, `$3` for an operand of the asm statement, a label, or `_`.
  uint64_t bits = 0;  // An integer, a double's bits, or the offset of an address.
  bool negated = false;
  std::vector<PtxOperand> parts;
};

struct PtxStatement {
  enum Kind { kInstruction, kLabel, kOpenScope, kCloseScope } kind = kInstruction;
  std::string text;  // The opcode with its modifiers, or the label.
  std::optional<PtxOperand> guard;
  std::vector<PtxOperand> operands;  // For `.reg`, the names.
};

// Nothing if the text is not PTX as this parser knows it.
std::optional<std::vector<PtxStatement>> parse_ptx(llvm::StringRef text);

}  // namespace retarget
