// Finds what each kernel may write. The checkers need keep no history of reads that no write can
// race with: of an allocation during a launch, or of a shared variable between two barriers.
#include "program.h"

namespace retarget {
namespace {

// The objects behind some pointers. Null stands for all `extern __shared__` arrays, which are one.
struct Objects {
  DenseSet<const Value*> shared;
  SetVector<uint64_t> arguments;  // By the pointer's offset among the kernel's arguments.
  bool has_symbols = false, has_any_shared = false, has_unknown = false;

  void add_pointer(const Value* pointer) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    for (const Value* object : objects) {
      auto* global = dyn_cast<GlobalVariable>(object);
      if (global && is_shared(global))
        shared.insert(global->isDeclaration() ? nullptr : global);
      else if (global)
        has_symbols = true;
      else if (is_shared(object))
        has_any_shared = true;
      else if (std::optional<uint64_t> offset = argument_offset(object))
        arguments.insert(*offset);
      else if (!is_hidden_memory(object))
        has_unknown = true;
    }
  }

  void add_own_writes(Instruction& instruction) {
    for (const MemoryUse& use : uses_of(instruction))
      if (use.writes()) add_pointer(use.pointer);
  }

  void add_writes(Instruction& instruction) {
    add_own_writes(instruction);
    auto* site = dyn_cast<CallBase>(&instruction);
    if (!site) return;
    auto* callee = dyn_cast<Function>(site->getCalledOperand());
    if (!callee) has_unknown = true;
    if (!callee || callee->isDeclaration()) return;
    for (Function* function : reachable_from(*callee))
      for (Instruction& inner : instructions(*function)) add_own_writes(inner);
  }

  bool may_share_with(const Objects& read) const {
    return has_unknown || has_any_shared || read.has_unknown ||
           (read.has_any_shared && !shared.empty()) ||
           any_of(read.shared, [&](const Value* variable) { return shared.contains(variable); });
  }
};

bool is_barrier(const Instruction& instruction) {
  return is_call_to(&instruction, "sim_meet") &&
         cast<ConstantInt>(instruction.getOperand(0))->equalsInt(uint64_t(sim::Op::Barrier));
}

// What can run from `first` to the next barrier.
std::vector<Instruction*> interval_from(Instruction* first) {
  std::vector<Instruction*> interval;
  SetVector<Instruction*> starts;
  starts.insert(first);
  for (size_t next = 0; next < starts.size(); next++)
    for (Instruction* step = starts[next]; step && !is_barrier(*step); step = step->getNextNode()) {
      interval.push_back(step);
      if (step->isTerminator())
        for (BasicBlock* block : successors(step)) starts.insert(&block->front());
    }
  return interval;
}

DenseSet<Instruction*> contested_reads(Function& body) {
  DenseSet<Instruction*> contested;
  for (Instruction& start : instructions(body)) {
    if (!is_barrier(start) && &start != &body.front().front()) continue;
    std::vector<Instruction*> interval =
        interval_from(is_barrier(start) ? start.getNextNode() : &start);
    Objects written;
    for (Instruction* step : interval) written.add_writes(*step);
    for (Instruction* step : interval) {
      Objects read;
      for (const MemoryUse& use : uses_of(*step)) read.add_pointer(use.pointer);
      if (step->mayReadFromMemory() && written.may_share_with(read)) contested.insert(step);
    }
  }
  return contested;
}

}  // namespace

void find_writes(Program& program) {
  if (!program.options.checks) return;
  for (Kernel& kernel : program.kernels) {
    Objects written;
    DenseSet<Instruction*> contested = contested_reads(*kernel.body);
    for (Instruction& instruction : instructions(*kernel.body)) {
      written.add_writes(instruction);
      if (instruction.mayReadFromMemory() && !contested.contains(&instruction))
        program.uncontested_in_shared.insert(&instruction);
    }
    kernel.written_arguments = written.arguments.takeVector();
    kernel.writes_symbols = written.has_symbols;
    kernel.writes_anywhere = written.has_unknown;
  }
}

}  // namespace retarget
