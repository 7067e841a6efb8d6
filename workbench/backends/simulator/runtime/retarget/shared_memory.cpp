// Moves __shared__ variables into the running block's own memory.
#include <llvm/IR/ReplaceConstant.h>

#include "program.h"

namespace retarget {
namespace {

constexpr uint64_t kCheckedGap = 256;  // Between variables, for the checkers to catch overruns.

struct Layout {
  std::vector<SharedVariable> variables;
  DenseMap<GlobalVariable*, uint64_t> offsets;
  uint64_t end = 0, bytes = 0;

  void add(GlobalVariable& variable, bool with_gap) {
    if (variable.isDeclaration() || offsets.contains(&variable)) return;
    const DataLayout& data = variable.getDataLayout();
    uint64_t size = data.getTypeAllocSize(variable.getValueType());
    uint64_t offset = offsets[&variable] =
        alignTo(end, std::max(Align(32), data.getPreferredAlign(&variable)));
    end = offset + size + (with_gap ? kCheckedGap : 0);
    bytes = alignTo(bytes, variable.getAlign().valueOrOne()) + size;
    std::string name = demangle(variable.getName().split('.').first);
    variables.push_back({name.substr(name.rfind(':') + 1), offset, size});
  }
};

using Uses = MapVector<Function*, std::vector<Use*>>;

Uses find_uses(Module& module) {
  Uses uses;
  for (GlobalVariable& variable : module.globals()) {
    if (variable.getSection() != kSharedSection) continue;
    convertUsersOfConstantsToInstructions({&variable});
    for (Use& use : variable.uses())
      if (auto* user = dyn_cast<Instruction>(use.getUser()))
        uses[user->getFunction()].push_back(&use);
  }
  return uses;
}

void relocate(Function& function, ArrayRef<Use*> uses, const Layout& layout,
              uint64_t dynamic_offset) {
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  DenseMap<Value*, Value*> addresses;
  for (Use* use : uses) {
    auto* variable = cast<GlobalVariable>(use->get());
    uint64_t offset = variable->isDeclaration() ? dynamic_offset : layout.offsets.lookup(variable);
    Value*& address = addresses[variable];
    if (!address) {
      address =
          builder.CreateConstGEP1_64(builder.getInt8Ty(), context(builder, "sim_shared"), offset);
      cast<Instruction>(address)->setMetadata(kSharedSection,
                                              MDNode::get(function.getContext(), {}));
    }
    use->set(address);
  }
}

}  // namespace

bool is_shared(const Value* pointer) {
  const Value* object = getUnderlyingObject(pointer, 0);
  auto* global = dyn_cast<GlobalVariable>(object);
  return (global && global->getSection() == kSharedSection) || is_call_to(object, "sim_shared");
}

void place_shared_memory(Program& program) {
  Uses uses = find_uses(*program.module);
  bool gaps = program.options.checks_bounds;
  // A function that was not inlined needs its variables in one place for all kernels.
  Layout common;
  std::vector<Function*> helpers;
  for (auto& [function, list] : uses) {
    if (!function->hasLocalLinkage()) continue;
    helpers.push_back(function);
    for (Use* use : list) common.add(*cast<GlobalVariable>(use->get()), gaps);
  }
  std::vector<Layout> layouts(program.kernels.size(), common);
  uint64_t largest = 0;
  for (auto [kernel, layout] : zip(program.kernels, layouts)) {
    for (Use* use : uses.lookup(kernel.body)) layout.add(*cast<GlobalVariable>(use->get()), gaps);
    largest = std::max(largest, layout.end);
  }
  for (auto [kernel, layout] : zip(program.kernels, layouts)) {
    kernel.shared_variables = layout.variables;
    kernel.shared_bytes = layout.bytes;
    kernel.dynamic_shared_offset = alignTo(helpers.empty() ? layout.end : largest, 128);
    relocate(*kernel.body, uses.lookup(kernel.body), layout, kernel.dynamic_shared_offset);
  }
  for (Function* helper : helpers)
    relocate(*helper, uses.lookup(helper), common, alignTo(largest, 128));
}

}  // namespace retarget
