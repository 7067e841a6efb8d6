// Readies CUDA's launches from device code for device/device_runtime.cpp.
#include "kernel_handles.h"

namespace retarget {
namespace {

constexpr StringLiteral kPrefix = "__cudaCDP2";

// Clang asks for a buffer, fills it and launches, all in one function. So that function's own
// memory serves. A program that makes these calls itself is left to be told that they are lacking.
void keep_arguments_in_private_memory(Function& getter) {
  for (User* user : make_early_inc_range(getter.users())) {
    auto* site = dyn_cast<CallInst>(user);
    auto* size = site ? dyn_cast<ConstantInt>(site->getArgOperand(1)) : nullptr;
    if (!size || none_of(site->users(), IsaPred<ICmpInst>)) continue;
    IRBuilder<> builder(&site->getFunction()->getEntryBlock().front());
    AllocaInst* buffer =
        builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), size->getZExtValue()));
    buffer->setAlignment(Align(64));
    site->replaceAllUsesWith(buffer);
    site->eraseFromParent();
  }
}

// Each use of a kernel's address gets a sim::KernelHandle.
void replace_addresses(Program& program) {
  Module& module = *program.module;
  auto data = [&](Constant* value) {
    return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value);
  };
  for (const Kernel& kernel : program.kernels) {
    Function* function = module.getFunction(kernel.name);
    if (function->use_empty()) continue;
    Constant* handle = data(ConstantStruct::getAnon(
        {ConstantInt::get(Type::getInt64Ty(program.context), kernel.unit),
         data(ConstantDataArray::getString(program.context, kernel.symbol))}));
    function->replaceUsesWithIf(handle, [](Use&) { return true; });
  }
}

}  // namespace

void prepare_device_launches(Program& program) {
  Module& module = *program.module;
  bool launches = false;
  for (Function& function : make_early_inc_range(module)) {
    StringRef name = function.getName();
    launches |= name.starts_with("__cudaCDP2LaunchDevice");
    if (name.contains("cudaGetParameterBuffer") && function.arg_size() == 2)
      keep_arguments_in_private_memory(function);
    // The header declares cudaMalloc<T> for the device, and leaves its body to nvcc.
    if (name.starts_with("_ZL10cudaMallocI") && function.isDeclaration())
      function.replaceAllUsesWith(
          module.getOrInsertFunction("__cudaCDP2Malloc", function.getFunctionType()).getCallee());
  }
  if (!launches) return;
  // Without nvcc's -rdc, the header gives some calls a body that only fails.
  for (Function& function : module)
    if (function.getName().starts_with(kPrefix)) function.deleteBody();
  replace_addresses(program);
}

}  // namespace retarget
