// Makes GPU code into CPU code: one address space, no GPU attributes, and its intrinsics as
// ordinary functions for the device library to define.
#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include "program.h"

namespace retarget {
namespace {

constexpr uint64_t kMaxZeroedBytes = 256;

void keep_what_kernels_use(Program& program, const Module& library) {
  Module& module = *program.module;
  for (StringRef list : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations"})
    if (GlobalVariable* global = module.getNamedGlobal(list)) global->eraseFromParent();
  for (Function& function : module) {
    // Each file has its own copy of the vendor's function, and the linker numbers the later ones.
    StringRef name = function.getName();
    if (function.hasLocalLinkage()) name = name.split('.').first;
    const Function* replacement = library.getFunction(name);
    if (!replacement || replacement->isDeclaration() ||
        replacement->arg_size() != function.arg_size())
      continue;
    if (name == function.getName())
      function.deleteBody();
    else if (Function* first = module.getFunction(name))
      function.replaceAllUsesWith(first);
  }
  StringSet<> roots;
  for (const Kernel& kernel : program.kernels) roots.insert(kernel.name);
  for (const Variable& variable : program.variables) roots.insert(variable.name);

  internalizeModule(module,
                    [&](const GlobalValue& value) { return roots.contains(value.getName()); });
  run_passes(program, "globaldce");
  stripNonLineTableDebugInfo(module);
  for (NamedMDNode& node : make_early_inc_range(module.named_metadata()))
    if (!is_contained({"llvm.dbg.cu", "llvm.module.flags"}, node.getName())) node.eraseFromParent();
}

// Most attributes promise something about one GPU thread that does not hold for a loop over them.
AttributeList calling_attributes(LLVMContext& context, AttributeList old, unsigned count) {
  AttributeList kept;
  for (unsigned i = 0; i < count; i++)
    for (auto kind :
         {Attribute::ByVal, Attribute::ByRef, Attribute::StructRet, Attribute::Alignment})
      if (old.hasParamAttr(i, kind) &&
          (kind != Attribute::Alignment || old.hasParamAttr(i, Attribute::ByVal)))
        kept = kept.addParamAttribute(context, i, old.getParamAttr(i, kind));
  return kept.addFnAttribute(context, Attribute::NoUnwind);
}

// A variable that is read before it is set gives 0 on both sides, not what the optimiser likes.
void zero_at_start_of_life(IntrinsicInst& start) {
  auto* variable = dyn_cast<AllocaInst>(start.getArgOperand(0));
  auto size = variable ? variable->getAllocationSize(start.getDataLayout()) : std::nullopt;
  if (!size || *size > kMaxZeroedBytes) return;
  IRBuilder<> builder(&start);
  if (Type* type = variable->getAllocatedType(); type->isSingleValueType())
    builder.CreateAlignedStore(Constant::getNullValue(type), variable, variable->getAlign());
  else
    builder.CreateMemSet(variable, builder.getInt8(0), *size, variable->getAlign());
}

// The libraries unroll for a GPU's registers. In a radix sort that makes hundreds of sites, each of
// which saves every item, and takes minutes to compile.
bool keeps_loop_hints(const Instruction& instruction, const Options& options) {
  if (!instruction.hasMetadata(LLVMContext::MD_loop)) return false;
  StringRef file = instruction.getDebugLoc() ? instruction.getDebugLoc()->getFilename() : "";
  return !options.is_system_file(file);
}

bool is_amd_barrier(const Instruction& instruction) {
  return is_call_to(&instruction, "llvm.amdgcn.s.barrier") ||
         is_call_to(&instruction, "llvm.amdgcn.wave.barrier");
}

void clean(Instruction& instruction, const Options& options) {
  if (!keeps_loop_hints(instruction, options))
    instruction.setMetadata(LLVMContext::MD_loop, nullptr);
  instruction.dropUnknownNonDebugMetadata({LLVMContext::MD_loop});
  if (auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    Intrinsic::ID id = intrinsic->getIntrinsicID();
    if (id == Intrinsic::lifetime_start) zero_at_start_of_life(*intrinsic);
    if (intrinsic->isLifetimeStartOrEnd() || id == Intrinsic::assume) {
      intrinsic->eraseFromParent();
      return;
    }
    if (!intrinsic->getCalledFunction()->isTargetIntrinsic()) return;
  }
  if (auto* site = dyn_cast<CallBase>(&instruction)) {
    site->setCallingConv(CallingConv::C);
    site->setAttributes(
        calling_attributes(site->getContext(), site->getAttributes(), site->arg_size()));
  } else if (isa<IntToPtrInst>(instruction) && instruction.getType()->isPointerTy() &&
             instruction.getType()->getPointerAddressSpace() == kSharedSpace) {
    IRBuilder<> builder(&instruction);
    Value* number = builder.CreateZExt(instruction.getOperand(0), builder.getInt64Ty());
    instruction.replaceAllUsesWith(
        call(builder, "ptx.shared_address", instruction.getType(), {number}));
  } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction); update && options.is_nvidia) {
    update->setOrdering(AtomicOrdering::Monotonic);  // Clang asks for more than CUDA promises.
  } else if (auto* fence = dyn_cast<FenceInst>(&instruction)) {
    // A wave moves in lockstep, so a fence is all that HIP's own tile.sync() needs to be.
    bool is_at_barrier = any_of(*fence->getParent(), is_amd_barrier);
    if (IRBuilder<> builder(fence); !options.is_nvidia && !is_at_barrier)
      call(builder, "sim_meet", builder.getVoidTy(), {builder.getInt64(uint64_t(sim::Op::Join))});
    // A block stays on one thread, where fences within it are needed only by the checkers.
    // Those around a barrier add nothing to it, and must not pass for an order between blocks.
    StringRef scope = fence->getContext().getSyncScopeName(fence->getSyncScopeID()).value_or("");
    if ((scope.starts_with("workgroup") || scope.starts_with("wavefront")) &&
        (!options.checks || is_at_barrier))
      fence->eraseFromParent();
  }
}

void clean(Module& module, const Options& options) {
  for (Function& function : module)
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
      clean(instruction, options);
  for (Function& function : make_early_inc_range(module)) {
    if (function.isDeclaration() && function.use_empty()) {
      function.eraseFromParent();
      continue;
    }
    if (function.isTargetIntrinsic())
      function.setName(function.getName().drop_front(strlen("llvm.")).str());
    if (function.isIntrinsic()) continue;
    function.setCallingConv(CallingConv::C);
    function.setAttributes(
        calling_attributes(module.getContext(), function.getAttributes(), function.arg_size()));
    if (!function.isDeclaration()) function.addFnAttr(Attribute::NullPointerIsValid);
  }
}

// LLVM cannot change a type in place, so address spaces are taken out of the module's text.
std::string without_address_spaces(StringRef text) {
  std::string flat;
  flat.reserve(text.size());
  while (!text.empty()) {
    if (text.front() == '"') {  // A quote within a string is always escaped.
      size_t length = text.find('"', 1) + 1;
      flat += text.take_front(length);
      text = text.drop_front(length);
    } else if (text.consume_front(" addrspace(") || text.consume_front(" syncscope(")) {
      text = text.drop_front(text.find(')') + 1);
      if (flat.back() == ',') flat.pop_back();
    } else if (text.consume_front(" addrspacecast ")) {
      flat += " bitcast ";
    } else if (text.starts_with("\ntarget ") || text.starts_with("\n;")) {
      text = text.drop_front(std::min(text.find('\n', 1), text.size()));
    } else {
      size_t length = std::min(text.find_first_of(" \"\n", 1), text.size());
      flat += text.take_front(length);
      text = text.drop_front(length);
    }
  }
  return flat;
}

}  // namespace

void flatten(Program& program, const Module& library) {
  keep_what_kernels_use(program, library);
  clean(*program.module, program.options);
  std::string text = "\n";
  raw_string_ostream(text) << *program.module;
  SMDiagnostic problem;
  program.module = parseAssemblyString(without_address_spaces(text), problem, program.context);
  if (!program.module) fail(problem.getMessage() + " in: " + problem.getLineContents());
  target_this_cpu(*program.module);
}

}  // namespace retarget
