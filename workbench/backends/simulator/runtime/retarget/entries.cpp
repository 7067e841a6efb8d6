// Gives each kernel a body that loads its own arguments.
#include <llvm/IR/ReplaceConstant.h>

#include "program.h"

namespace retarget {
namespace {

void add_entry(Program& program, Kernel& kernel) {
  Function* original = program.module->getFunction(kernel.name);
  const DataLayout& layout = program.module->getDataLayout();
  kernel.body = Function::Create(FunctionType::get(Type::getVoidTy(program.context), false),
                                 GlobalValue::ExternalLinkage, "sim.kernel", *program.module);
  kernel.body->addFnAttr(Attribute::NullPointerIsValid);
  IRBuilder<> builder(BasicBlock::Create(program.context, "", kernel.body));
  SmallVector<Value*> values;
  for (Argument& parameter : original->args()) {
    Type* in_memory = parameter.getPointeeInMemoryValueType();
    uint64_t size = layout.getTypeAllocSize(in_memory ? in_memory : parameter.getType());
    // As on a GPU, since a launch may give all of the arguments in one buffer.
    Align alignment = in_memory
                          ? parameter.getParamAlign().value_or(layout.getABITypeAlign(in_memory))
                          : layout.getABITypeAlign(parameter.getType());
    uint64_t offset = alignTo(kernel.argument_bytes, alignment);
    alignment = commonAlignment(Align(16), offset);
    kernel.arguments.push_back({offset, size});
    kernel.argument_bytes = offset + size;
    Value* place =
        builder.CreateConstGEP1_64(builder.getInt8Ty(), context(builder, "sim_arguments"), offset);
    if (in_memory) {
      AllocaInst* copy = builder.CreateAlloca(in_memory);
      copy->setAlignment(Align(64));
      builder.CreateMemCpy(copy, Align(16), place, alignment, size);
      values.push_back(copy);
    } else {
      values.push_back(builder.CreateAlignedLoad(parameter.getType(), place, alignment));
    }
  }
  builder.CreateCall(original, values);
  builder.CreateRetVoid();
  original->setLinkage(GlobalValue::InternalLinkage);
  original->addFnAttr(Attribute::AlwaysInline);
}

// Clang has no __managed__ for CUDA. Device code is sent to the host's copy of such a variable.
void redirect_to_host_copy(Module& module, GlobalVariable& variable) {
  auto* slot = new GlobalVariable(module, variable.getType(), false, GlobalValue::ExternalLinkage,
                                  &variable, variable.getName() + ".slot");
  convertUsersOfConstantsToInstructions({&variable});
  for (Use& use : make_early_inc_range(variable.uses()))
    if (auto* user = dyn_cast<Instruction>(use.getUser())) {
      IRBuilder<> builder(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      use.set(builder.CreateLoad(variable.getType(), slot));
    }
}

}  // namespace

void add_entries(Program& program) {
  Module& module = *program.module;
  // Files that share a template kernel share its body.
  StringMap<Kernel*> done;
  std::vector<Kernel> kernels = std::move(program.kernels);
  program.kernels.clear();
  for (Kernel& kernel : kernels) {
    if (!done.try_emplace(kernel.name, &kernel).second) continue;
    add_entry(program, kernel);
    program.kernels.push_back(kernel);
  }
  for (const Variable& variable : program.variables)
    if (variable.is_managed && !module.getNamedGlobal(variable.name + ".slot"))
      redirect_to_host_copy(module, *module.getNamedGlobal(variable.name));
}

}  // namespace retarget
