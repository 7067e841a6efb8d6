// A plugin for clang that lets the runtime see what host code does with memory, and where its
// threads may meet. It runs after the optimiser, so loops stay vectorised.
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "../host_hooks.h"

using namespace llvm;
using sim::HostAccess;

namespace {

// A buffer that a function of the C or C++ library uses. Its size is the product of the arguments
// `sizes`. Of a string, only the first byte counts.
struct LibraryBuffer {
  StringRef function;
  unsigned pointer;
  SmallVector<unsigned, 2> sizes;
  HostAccess kind = HostAccess::Read;
};

const LibraryBuffer kLibraryBuffers[] = {
    {"memcpy", 0, {2}, HostAccess::Write},
    {"memcpy", 1, {2}},
    {"memmove", 0, {2}, HostAccess::Write},
    {"memmove", 1, {2}},
    {"memset", 0, {2}, HostAccess::Write},
    {"memcmp", 0, {2}},
    {"memcmp", 1, {2}},
    {"bcmp", 0, {2}},
    {"bcmp", 1, {2}},
    {"qsort", 0, {1, 2}, HostAccess::Write},
    {"fread", 0, {1, 2}, HostAccess::Write},
    {"fwrite", 0, {1, 2}},
    {"read", 1, {2}, HostAccess::Write},
    {"pread", 1, {2}, HostAccess::Write},
    {"write", 1, {2}},
    {"pwrite", 1, {2}},
    {"munmap", 0, {1}, HostAccess::Write},
    {"_ZNSi4readEPcl", 1, {2}, HostAccess::Write},  // std::istream::read
    {"_ZNSo5writeEPKcl", 1, {2}},                   // std::ostream::write
    {"strlen", 0, {}},
    {"puts", 0, {}},
    {"fputs", 0, {}},
    {"strcmp", 0, {}},
    {"strcmp", 1, {}},
    {"strcpy", 0, {}, HostAccess::Write},
    {"strcpy", 1, {}},
    {"sprintf", 0, {}, HostAccess::Write},
    {"snprintf", 0, {}, HostAccess::Write},
};

bool may_meet_threads(StringRef function) {
  static const Regex names(
      "^(pthread_(mutex|spin|rwlock|cond|barrier|once|join|timedjoin|tryjoin)|sem_|mtx_|cnd_"
      "|thrd_join|__kmpc_|omp_(un)?set_|__cxa_guard_|__atomic_|eventfd_|(syscall|read|write|poll)$"
      "|_ZNSt(18condition_variable|6thread4join|28__atomic_futex|13__future_base))");
  return names.match(function);
}

// Or a GPU library's, whose work is queued.
bool is_runtimes(StringRef function) {
  static const Regex names("^(_*(cu|hip|roc|nccl|nv)|free$|_Zd[la]Pv)|__device_stub__");
  return names.match(function);
}

// A function that this pass has seen has a second name, by which other files can tell that.
std::string watched_name(const Function& function) {
  return ("sim.watched." + function.getName()).str();
}

class Instrumenter {
 public:
  Instrumenter(Function& function, const LoopInfo& loops, const TargetLibraryInfo& library)
      : function_(function), loops_(loops), library_(library) {}

  void run() {
    DebugLoc known;
    for (Instruction& instruction : instructions(function_)) {
      // The optimiser leaves some instructions with no line.
      if (DebugLoc own = instruction.getDebugLoc(); own && own.getLine()) known = own;
      location_ = known ? known : instruction.getDebugLoc();
      inspect(instruction);
    }
    ObjectSizeOffsetEvaluator sizes(function_.getDataLayout(), &library_, function_.getContext());
    for (CallBase* copy : copies_) tell_sizes(*copy, sizes);
    for (const Hook& hook : hooks_) insert(hook);
  }

 private:
  struct Hook {
    Instruction* before;
    DebugLoc location;
    Value* address = nullptr;  // Null for a meeting.
    SmallVector<Value*, 2> sizes = {};
    HostAccess kind = HostAccess::Read;
  };

  void inspect(Instruction& instruction) {
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      bool polls = load->isAtomic() || (load->isVolatile() && may_repeat(*load));
      note(*load, load->getPointerOperand(), size_of(load->getType()),
           polls ? HostAccess::Poll : HostAccess::Read);
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      note(*store, store->getPointerOperand(), size_of(store->getValueOperand()->getType()),
           store->isSimple() ? HostAccess::Write : HostAccess::Signal);
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      for (HostAccess kind : {HostAccess::Signal, HostAccess::Poll})
        note(instruction, instruction.getOperand(0), size_of(instruction.getOperand(1)->getType()),
             kind);
    } else if (auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
      if (auto* copy = dyn_cast<MemTransferInst>(fill))
        note(*copy, copy->getRawSource(), {copy->getLength()}, HostAccess::Read);
      note(*fill, fill->getRawDest(), {fill->getLength()}, HostAccess::Write);
    } else if (auto* call = dyn_cast<CallBase>(&instruction)) {
      inspect_call(*call);
    }
  }

  void inspect_call(CallBase& call) {
    for (unsigned i = 0; i < call.arg_size(); i++)
      if (call.isByValArgument(i))
        note(call, call.getArgOperand(i), size_of(call.getParamByValType(i)), HostAccess::Read);
    Function* callee = call.getCalledFunction();
    if (!callee || !callee->isDeclaration() || callee->isIntrinsic()) return;
    StringRef name = callee->getName();
    bool is_known = is_runtimes(name) || name.ends_with("printf");
    for (const LibraryBuffer& buffer : kLibraryBuffers)
      if (name == buffer.function) note_buffer(call, buffer), is_known = true;
    for (Value* argument : call.args())
      if (!is_known && !isa<Constant>(argument)) note(call, argument, {}, HostAccess::Escape);
    if (name.starts_with("cudaMemcpy") || name.starts_with("hipMemcpy")) copies_.push_back(&call);
    if (name.ends_with("printf") && callee->isVarArg()) note_printed_strings(call);
    if (may_meet_threads(name) && !call.isMustTailCall())
      for (Instruction* place : {static_cast<Instruction*>(&call), after(call)})
        hooks_.push_back({place, location_});
  }

  // A program may give one of these names to a function of its own, with other parameters.
  void note_buffer(CallBase& call, const LibraryBuffer& buffer) {
    SmallVector<Value*, 2> sizes;
    for (unsigned index : buffer.sizes) {
      if (index >= call.arg_size() || !call.getArgOperand(index)->getType()->isIntegerTy()) return;
      sizes.push_back(call.getArgOperand(index));
    }
    if (buffer.pointer < call.arg_size())
      note(call, call.getArgOperand(buffer.pointer), sizes, buffer.kind);
  }

  void note_printed_strings(CallBase& call) {
    unsigned first = call.getFunctionType()->getNumParams();
    StringRef format;
    static const Regex string("%[-0-9.*]*s"), pointer("%[-0-9#]*p");
    if (first && getConstantStringInfo(call.getArgOperand(first - 1), format) &&
        string.match(format) && !pointer.match(format))
      for (unsigned i = first; i < call.arg_size(); i++)
        note(call, call.getArgOperand(i), {}, HostAccess::Read);
  }

  void note(Instruction& at, Value* address, SmallVector<Value*, 2> sizes, HostAccess kind) {
    if (address->getType() != PointerType::get(at.getContext(), 0) || is_private(address)) return;
    hooks_.push_back({kind == HostAccess::Poll ? after(at) : &at, location_, address, sizes, kind});
  }

  // Whether neither the device nor another thread can write it, or see what is written.
  bool is_private(const Value* address) {
    const Value* object = getUnderlyingObject(address);
    if (auto* global = dyn_cast<GlobalVariable>(object))
      return global->isConstant() || global->isThreadLocal();
    if (!isa<AllocaInst>(object)) return false;
    auto [known, is_new] = is_private_.try_emplace(object);
    if (is_new) known->second = !PointerMayBeCaptured(object, true);
    return known->second;
  }

  // It is in a loop, or in a small function that a loop may call.
  bool may_repeat(const LoadInst& load) const {
    return loops_.getLoopFor(load.getParent()) ||
           (function_.size() == 1 && !function_.getReturnType()->isVoidTy() &&
            function_.getName() != "main");
  }

  SmallVector<Value*, 2> size_of(Type* type) const {
    return {ConstantInt::get(Type::getInt64Ty(type->getContext()),
                             function_.getDataLayout().getTypeStoreSize(type))};
  }

  static Instruction* after(Instruction& instruction) {
    auto* invoke = dyn_cast<InvokeInst>(&instruction);
    if (!invoke) return instruction.getNextNode();
    SplitCriticalEdge(invoke, 0);  // Other paths may lead to where it returns.
    return &*invoke->getNormalDest()->getFirstInsertionPt();
  }

  void tell_sizes(CallBase& copy, ObjectSizeOffsetEvaluator& sizes) {
    for (Value* argument : copy.args()) {
      if (!argument->getType()->isPointerTy() || isa<ConstantPointerNull>(argument)) continue;
      SizeOffsetValue object = sizes.compute(argument);
      if (!object.bothKnown()) continue;
      IRBuilder<> builder(&copy);
      call(builder, "sim_host_operand", {argument, builder.CreateSub(object.Size, object.Offset)});
    }
  }

  void insert(const Hook& hook) {
    IRBuilder<> builder(hook.before);
    builder.SetCurrentDebugLocation(hook.location);
    if (!hook.address) return call(builder, "sim_host_meeting", {});
    Value* size = builder.getInt64(1);
    for (Value* factor : hook.sizes)
      size = builder.CreateMul(size, builder.CreateZExtOrTrunc(factor, builder.getInt64Ty()));
    auto* constant = dyn_cast<ConstantInt>(size);
    if (constant && constant->getZExtValue() <= sim::kLongestTested &&
        hook.kind <= HostAccess::Escape)
      go_on_if_page_is_marked(builder, hook);
    if (hook.kind == HostAccess::Escape) go_on_unless_callee_is_watched(builder, hook);
    call(builder, "sim_host_access", {hook.address, size, builder.getInt32(uint32_t(hook.kind))});
  }

  static void go_on_if_page_is_marked(IRBuilder<>& builder, const Hook& hook) {
    Value* page = builder.CreateLShr(builder.CreatePtrToInt(hook.address, builder.getInt64Ty()),
                                     sim::kPageShift);
    Value* entry = builder.CreateIntToPtr(
        builder.CreateAdd(page, builder.getInt64(sim::kPageTable)), builder.getPtrTy());
    Value* bits = builder.CreateAnd(builder.CreateLoad(builder.getInt8Ty(), entry),
                                    sim::stopping_bits(hook.kind));
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateIsNotNull(bits), hook.before, false,
                                  MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
    builder.SetCurrentDebugLocation(hook.location);
  }

  static void go_on_unless_callee_is_watched(IRBuilder<>& builder, const Hook& hook) {
    Function& callee = *cast<CallBase>(hook.before)->getCalledFunction();
    GlobalVariable* watched =
        callee.getParent()->getOrInsertGlobal(watched_name(callee), builder.getInt8Ty());
    watched->setLinkage(GlobalValue::ExternalWeakLinkage);
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateIsNull(watched), builder.GetInsertPoint(), false));
    builder.SetCurrentDebugLocation(hook.location);
  }

  // Reports take their line from the call, so two are never merged.
  void call(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments) {
    SmallVector<Type*> types;
    for (Value* argument : arguments) types.push_back(argument->getType());
    CallInst* made =
        builder.CreateCall(function_.getParent()->getOrInsertFunction(
                               name, FunctionType::get(builder.getVoidTy(), types, false)),
                           arguments);
    made->addFnAttr(Attribute::NoMerge);
    made->setDoesNotThrow();
  }

  Function& function_;
  const LoopInfo& loops_;
  const TargetLibraryInfo& library_;
  DebugLoc location_;
  std::vector<CallBase*> copies_;
  std::vector<Hook> hooks_;
  DenseMap<const Value*, bool> is_private_;
};

struct WatchHost : PassInfoMixin<WatchHost> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) {
    if (function.hasFnAttribute(Attribute::Naked)) return PreservedAnalyses::all();
    // A call that became a jump would drop its caller's line from the stack.
    function.addFnAttr("disable-tail-calls", "true");
    Instrumenter(function, analyses.getResult<LoopAnalysis>(function),
                 analyses.getResult<TargetLibraryAnalysis>(function))
        .run();
    if (function.hasExternalLinkage())
      GlobalAlias::create(GlobalValue::WeakAnyLinkage, watched_name(function), &function)
          ->setVisibility(function.getVisibility());
    return PreservedAnalyses::none();
  }
};

}  // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "workbench-host", "1", [](PassBuilder& builder) {
            builder.registerOptimizerLastEPCallback(
                [](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase) {
                  passes.addPass(createModuleToFunctionPassAdaptor(WatchHost()));
                });
          }};
}
