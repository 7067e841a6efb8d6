// Decides what is inlined into kernels.
//
// A kernel can be split only where it is one function, so all that concerns lanes is inlined.
// Checked programs are inlined whole, which puts each access on a line of the user's.
#include "program.h"

namespace retarget {
namespace {

// Instructions, before any are optimised away.
constexpr uint64_t kLargeFunction = 2000, kMostRepeated = 60'000;

bool concerns_lanes(const Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return true;
  return any_of(instruction.operands(), [](const Value* operand) {
    if (!operand->getType()->isPointerTy()) return false;
    StringRef name = isa<Function>(operand) ? operand->getName() : "";
    return is_context(name) || name == "sim_meet" || name == "sim_here" || name == "sim_exit" ||
           is_shared(operand);
  });
}

bool concerns_checkers(const Instruction& instruction) {
  return is_line_mark(instruction) || any_of(instruction.operands(), [](const Value* operand) {
           auto* global = operand->getType()->isPointerTy()
                              ? dyn_cast<GlobalVariable>(getUnderlyingObject(operand))
                              : nullptr;
           return global && !global->isConstant();
         });
}

bool is_recursive(Function& function) {
  for (Function* callee : reachable_from(function))
    for (User* user : function.users())
      if (auto* site = dyn_cast<CallBase>(user); site && site->getFunction() == callee) return true;
  return false;
}

SetVector<Function*> with_callers(Module& module, function_ref<bool(Function&)> is_picked) {
  SetVector<Function*> found;
  for (Function& function : module)
    if (!function.isDeclaration() && is_picked(function)) found.insert(&function);
  for (size_t next = 0; next < found.size(); next++)
    for (User* user : found[next]->users())
      if (auto* site = dyn_cast<CallBase>(user)) found.insert(site->getFunction());
  return found;
}

// A function of the support headers may be large, as that which filters a texture is. Dozens of
// copies would take minutes to optimise, so it is then called, and its faults have its own lines.
class Repetition {
 public:
  Repetition(const SetVector<Function*>& inlined, const SetVector<Function*>& with_lanes)
      : inlined_(inlined), with_lanes_(with_lanes) {}

  bool stays_apart(Function& function) {
    const DISubprogram* source = function.getSubprogram();
    return source && is_support_header(source->getFilename()) && !with_lanes_.contains(&function) &&
           !function.getReturnType()->isVoidTy() && size_of(function) >= kLargeFunction &&
           size_of(function) * calls_of(function) > kMostRepeated;
  }

 private:
  // Once all that it calls is inlined.
  uint64_t size_of(Function& function) {
    if (auto [known, is_new] = sizes_.try_emplace(&function); !is_new) return known->second;
    uint64_t size = function.getInstructionCount();
    for (Instruction& step : instructions(function))
      if (auto* site = dyn_cast<CallBase>(&step);
          site && inlined_.contains(site->getCalledFunction()))
        size += size_of(*site->getCalledFunction());
    return sizes_[&function] = size;
  }

  // Once its callers are inlined.
  uint64_t calls_of(Function& function) {
    if (auto [known, is_new] = calls_.try_emplace(&function); !is_new) return known->second;
    uint64_t calls = 0;
    for (User* user : function.users())
      if (auto* site = dyn_cast<CallBase>(user)) {
        Function& caller = *site->getFunction();
        calls += stays_apart(caller) ? 1 : std::max<uint64_t>(calls_of(caller), 1);
      }
    return calls_[&function] = calls;
  }

  const SetVector<Function*>&inlined_, &with_lanes_;
  DenseMap<Function*, uint64_t> sizes_, calls_;
};

}  // namespace

void mark_for_inlining(Program& program) {
  Module& module = *program.module;
  for (Function& function : module) function.removeFnAttr(Attribute::NoInline);
  const SetVector<Function*> with_lanes = with_callers(
      module, [](Function& function) { return any_of(instructions(function), concerns_lanes); });
  const SetVector<Function*> marked = with_callers(module, [&](Function& function) {
    bool takes_pointers = any_of(
        function.args(), [](Argument& parameter) { return parameter.getType()->isPointerTy(); });
    return with_lanes.contains(&function) ||
           (program.options.checks_bounds &&
            (takes_pointers || any_of(instructions(function), concerns_checkers)));
  });
  Repetition repetition(marked, with_lanes);
  for (Function* function : marked) {
    bool is_called = is_recursive(*function) || repetition.stays_apart(*function);
    function->addFnAttr(Attribute::Convergent);
    function->removeFnAttr(Attribute::AlwaysInline);
    function->addFnAttr(is_called ? Attribute::NoInline : Attribute::AlwaysInline);
  }
  for (StringRef name : {"sim_meet", "sim_here"})
    if (Function* marker = module.getFunction(name)) {
      marker->addFnAttr(Attribute::Convergent);
      marker->addFnAttr(Attribute::NoMerge);
    }
}

}  // namespace retarget
