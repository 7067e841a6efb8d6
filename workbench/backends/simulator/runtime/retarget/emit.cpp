// Runs LLVM's passes, and its code generator for this CPU.
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include "program.h"
#include "rolled_loops.h"

namespace retarget {

std::string& cpu_features() {
  static std::string features;
  if (!features.empty()) return features;
  for (auto& [name, present] : sys::getHostCPUFeatures())
    features += (present ? "+" : "-") + name.str() + ",";
  // The CPU's instructions for bfloat16 flush denormals, which the GPUs keep.
  return features += "-avx512bf16,-avxneconvert";
}

static TargetMachine* create_machine() {
  // A tile's inner loop must be unrolled before the loop over lanes can be vectorised, and wider
  // counters would take twice the vectors.
  const char* options[] = {"retarget", "-unroll-threshold=400", "-indvars-widen-indvars=false"};
  cl::ParseCommandLineOptions(std::size(options), options);
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  Triple triple("x86_64-unknown-linux-gnu");
  std::string problem;
  const Target* target = TargetRegistry::lookupTarget(triple, problem);
  if (!target) fail(problem);
  return target->createTargetMachine(triple, "x86-64", cpu_features(), TargetOptions(),
                                     Reloc::PIC_);
}

static TargetMachine& machine() {
  static TargetMachine* only = create_machine();
  return *only;
}

bool has_fast_masks() { return machine().getTargetFeatureString().contains("+avx512bw"); }

void target_this_cpu(Module& module) {
  module.setTargetTriple(machine().getTargetTriple());
  module.setDataLayout(machine().createDataLayout());
}

struct NotePrivate : PassInfoMixin<NotePrivate> {
  const Options& options;

  PreservedAnalyses run(Function& function, FunctionAnalysisManager&) {
    note_private_accesses(options, function);
    return PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};

void run_passes(Program& program, StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = true;
  PassInstrumentationCallbacks callbacks;
  OptNoneInstrumentation heed_optnone(false);
  heed_optnone.registerCallbacks(callbacks);
  PassBuilder builder(&machine(), tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  builder.registerPipelineParsingCallback(
      [&](StringRef name, FunctionPassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "note-private") return false;
        if (program.options.checks_bounds) passes.addPass(NotePrivate{{}, program.options});
        return true;
      });
  builder.registerPipelineParsingCallback(
      [&](StringRef name, LoopPassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "keep-rolled") passes.addPass(KeepRolled{{}, program.options});
        return name == "keep-rolled";
      });
  ModulePassManager passes;
  if (Error problem = builder.parsePassPipeline(passes, pipeline))
    fail(toString(std::move(problem)));
  passes.run(*program.module, modules);
}

void emit_object(Program& program, bool optimises) {
  run_passes(program, optimises ? "verify,globaldce,default<O2>" : "verify");
  if (!optimises) machine().setOptLevel(CodeGenOptLevel::None);
  std::error_code problem;
  raw_fd_ostream file(program.options.output, problem);
  if (problem) fail("cannot write " + program.options.output + ": " + problem.message());
  legacy::PassManager passes;
  machine().addPassesToEmitFile(passes, file, nullptr, CodeGenFileType::ObjectFile);
  passes.run(*program.module);
}

}  // namespace retarget
