// Reads the device bitcode of each source file, notes its kernels and variables, and links them.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "program.h"

namespace retarget {

void fail(const Twine& message) {
  errs() << "error: " << message << "\n";
  std::_Exit(1);
}

static void report_errors_only(const DiagnosticInfo* info, void*) {
  if (info->getSeverity() != DS_Error) return;
  std::string message;
  raw_string_ostream stream(message);
  DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
  fail(message);
}

static unsigned launch_bound(const Function& function) {
  unsigned bound = sim::kMaxLanes;
  function.getFnAttribute("nvvm.maxntid").getValueAsString().getAsInteger(10, bound);
  StringRef range = function.getFnAttribute("amdgpu-flat-work-group-size").getValueAsString();
  range.split(',').second.getAsInteger(10, bound);
  return bound;
}

// Gives `value` a name that no other file has, unless files are meant to share it.
static Symbol note_symbol(GlobalObject& value, unsigned unit, const Module* linked) {
  Symbol symbol;
  symbol.symbol = value.getName();
  symbol.display_name = demangle(symbol.symbol);
  symbol.unit = unit;
  const GlobalValue* earlier = linked ? linked->getNamedValue(value.getName()) : nullptr;
  if (value.hasLocalLinkage() ||
      (earlier && !earlier->isDeclaration() && !value.isWeakForLinker())) {
    value.setName(symbol.symbol + ".unit" + Twine(unit));
    value.setLinkage(GlobalValue::ExternalLinkage);
  } else if (value.hasLinkOnceLinkage()) {
    value.setLinkage(GlobalValue::WeakODRLinkage);
  }
  symbol.name = value.getName();
  return symbol;
}

static void note_kernel(Program& program, Function& function, unsigned unit) {
  Kernel& kernel = program.kernels.emplace_back();
  static_cast<Symbol&>(kernel) = note_symbol(function, unit, program.module.get());
  kernel.max_threads = launch_bound(function);
  if (DISubprogram* source = function.getSubprogram()) {
    kernel.display_name = source->getName();
    kernel.file = source->getFilename();
    kernel.line = source->getLine();
  }
  describe_arguments(function, kernel);
}

// Clang has no __managed__ for CUDA, so the toolchain's prelude makes it an annotation.
static bool is_managed(const GlobalVariable& global) {
  const GlobalVariable* annotations = global.getParent()->getNamedGlobal("llvm.global.annotations");
  return annotations && any_of(annotations->getInitializer()->operands(), [&](const Value* entry) {
           auto field = [&](unsigned i) {
             return cast<Constant>(entry)->getOperand(i)->stripPointerCasts();
           };
           StringRef text;
           return field(0) == &global && getConstantStringInfo(field(1), text) && text == "managed";
         });
}

static void note_variable(Program& program, GlobalVariable& global, unsigned unit) {
  Variable& variable = program.variables.emplace_back();
  static_cast<Symbol&>(variable) = note_symbol(global, unit, program.module.get());
  variable.element_type = describe_variable(global);
  variable.is_managed = is_managed(global);
  global.setConstant(false);
}

// The host never names a function's static variable, but the checkers must know its bounds.
static bool is_checked_static(const Program& program, const GlobalVariable& global) {
  return program.options.checks_bounds && !global.isConstant() &&
         global.getName().starts_with("_ZZ");
}

// In relocatable code, clang renames a static variable when it meets the host's first use of it.
// The device code before that keeps the old name.
static void join_renamed_statics(Module& module) {
  for (GlobalVariable& global : module.globals()) {
    auto [name, suffix] = global.getName().split("__static__");
    GlobalVariable* old = suffix.empty() ? nullptr : module.getNamedGlobal(name);
    if (old && old->isDeclaration()) old->replaceAllUsesWith(&global);
  }
}

static void note_symbols(Program& program, Module& module, unsigned unit) {
  join_renamed_statics(module);
  for (GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    CallingConv::ID convention = function.getCallingConv();
    if (convention == CallingConv::AMDGPU_KERNEL || convention == CallingConv::PTX_Kernel)
      note_kernel(program, function, unit);
    else if (function.hasExternalLinkage())  // Without -fgpu-rdc, two files may each define it.
      note_symbol(function, unit, program.module.get());
  }
  for (GlobalVariable& global : module.globals()) {
    if (global.getAddressSpace() == kSharedSpace)
      global.setSection(kSharedSection);
    else if (!global.isDeclaration() &&
             (global.isExternallyInitialized() || is_checked_static(program, global)))
      note_variable(program, global, unit);
  }
}

void load_units(Program& program) {
  program.context.setDiagnosticHandlerCallBack(report_errors_only);
  for (auto [unit, path] : enumerate(program.options.inputs)) {
    SMDiagnostic problem;
    std::unique_ptr<Module> module = parseIRFile(path, problem, program.context);
    if (!module) fail(problem.getMessage());
    note_symbols(program, *module, unit);
    if (program.module)
      Linker::linkModules(*program.module, std::move(module));
    else
      program.module = std::move(module);
  }
  if (!program.module) program.module = std::make_unique<Module>("no kernels", program.context);
}

std::unique_ptr<Module> load_library(Program& program) {
  SMDiagnostic problem;
  auto library = getLazyIRFileModule(program.options.library, problem, program.context);
  if (!library) fail(problem.getMessage());
  return library;
}

}  // namespace retarget
