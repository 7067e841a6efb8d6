// Takes the forms of one kernel out of the bitcode that a program carries (see tiers.cpp), as a
// library that the running program can load.
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/MemoryBuffer.h>

#include "tiers.h"

namespace retarget {
namespace {

void check(Error problem) {
  if (problem) fail(toString(std::move(problem)));
}

// Reads the bodies of `root` and of the functions that it names, but for those in `shared`, which
// are read only if they are called.
void read_reachable(Function& root, const DenseSet<Value*>& shared) {
  SetVector<Function*> needed;
  needed.insert(&root);
  for (size_t next = 0; next < needed.size(); next++) {
    check(needed[next]->materialize());
    for (Instruction& step : instructions(*needed[next]))
      for (Use& operand : step.operands())
        if (auto* function = dyn_cast<Function>(operand))
          if (auto* site = dyn_cast<CallInst>(&step);
              !shared.contains(function) || (site && site->isCallee(&operand)))
            needed.insert(function);
  }
  for (Function& function : *root.getParent())
    if (function.isMaterializable()) function.deleteBody();
  check(root.getParent()->materializeAll());
}

Value* load_import(Function& function, GlobalVariable& table, unsigned index, Constant& import) {
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type* pointer = builder.getPtrTy();
  LoadInst* rows = builder.CreateLoad(pointer, &table);
  LoadInst* address = builder.CreateLoad(pointer, builder.CreateConstGEP1_64(pointer, rows, index));
  auto note = [&](unsigned kind, uint64_t value) {
    address->setMetadata(
        kind, MDNode::get(builder.getContext(), ConstantAsMetadata::get(builder.getInt64(value))));
  };
  if (auto* global = dyn_cast<GlobalVariable>(&import)) {
    note(LLVMContext::MD_dereferenceable,
         function.getDataLayout().getTypeAllocSize(global->getValueType()));
    note(LLVMContext::MD_align, global->getAlign().valueOrOne().value());
  }
  for (LoadInst* load : {rows, address})
    load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return address;
}

void redirect(Constant& import, GlobalVariable& table, unsigned index) {
  DenseMap<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(import.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (!user) continue;
    if (auto* site = dyn_cast<CallInst>(user); site && site->isCallee(&use)) {
      auto& callee = cast<Function>(import);
      if (!callee.isDeclaration()) continue;
      for (Attribute known : callee.getAttributes().getFnAttrs()) site->addFnAttr(known);
    }
    Value*& address = addresses[user->getFunction()];
    if (!address) address = load_import(*user->getFunction(), table, index, import);
    use.set(address);
  }
}

}  // namespace

void load_upgrade(Program& program, StringRef kernel) {
  auto input = MemoryBuffer::getSTDIN();
  if (!input) fail("cannot read the bitcode");
  auto lazy = getOwningLazyBitcodeModule(std::move(*input), program.context);
  check(lazy.takeError());
  Module& module = *(program.module = std::move(*lazy));
  cpu_features() = cast<ConstantDataArray>(module.getNamedGlobal(kFeaturesName)->getInitializer())
                       ->getAsString();
  std::vector<Constant*> imports;
  for (Value* import : module.getNamedGlobal(kImportsName)->getInitializer()->operands())
    imports.push_back(cast<Constant>(import));
  Function& upgrade = *module.getFunction((kUpgradePrefix + kernel).str());
  read_reachable(upgrade, {imports.begin(), imports.end()});

  for (GlobalVariable& global : module.globals()) {
    global.setInitializer(nullptr);
    global.setLinkage(GlobalValue::ExternalLinkage);
  }
  module.getNamedGlobal("llvm.used")->eraseFromParent();
  for (Function& function : module)
    if (!function.isDeclaration()) function.setLinkage(GlobalValue::InternalLinkage);
  upgrade.setName("sim_upgrade");
  upgrade.setLinkage(GlobalValue::ExternalLinkage);
  upgrade.setVisibility(GlobalValue::ProtectedVisibility);

  auto* pointer = PointerType::getUnqual(program.context);
  auto* table = new GlobalVariable(module, pointer, false, GlobalValue::ExternalLinkage,
                                   ConstantPointerNull::get(pointer), "sim_imports");
  table->setVisibility(GlobalValue::ProtectedVisibility);
  convertUsersOfConstantsToInstructions(imports);
  for (auto [index, import] : enumerate(imports)) redirect(*import, *table, index);
}

}  // namespace retarget
