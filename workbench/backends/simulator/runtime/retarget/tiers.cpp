// Most kernels of a large program run briefly or never, and optimising takes most of the time to
// compile. So the object gets each region as plain code, and carries its other forms as bitcode.
#include "tiers.h"

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/BLAKE3.h>

#include "region.h"

namespace retarget {
namespace {

// Effort is counted in plain instructions, of which a few take a nanosecond. A kernel may spend a
// part of what optimising it would cost.
constexpr uint64_t kEffortOfACall = 15, kPatience = 100'000'000, kPatienceForEach = 30'000;
constexpr uint64_t kTwiceAsSlow = 1000;  // Instructions.
constexpr unsigned kForms = offsetof(sim::Code, after_chain) / sizeof(void*);
constexpr unsigned kCheckedForm = offsetof(sim::Code, checked) / sizeof(void*);
constexpr unsigned kUncheckedForm = offsetof(sim::Code, unchecked) / sizeof(void*);

// Leaves only the plain form in the region's row. `upgrade` gets the code that undoes this.
void make_row_plain(Region& region, IRBuilder<>& upgrade, DenseSet<const Value*>& forms) {
  auto* row = cast<ConstantStruct>(region.row->getInitializer());
  SmallVector<Constant*> fields;
  for (Value* field : row->operands()) fields.push_back(cast<Constant>(field));
  auto store = [&](unsigned form) {
    upgrade.CreateStore(fields[form], upgrade.CreateStructGEP(row->getType(), region.row, form),
                        true);
  };
  // Other threads may be running the region. They use the proof and the inspector only once they
  // see an unchecked form.
  for (unsigned form = 0; form < kForms; form++)
    if (form != kUncheckedForm) store(form);
  store(kUncheckedForm);
  forms.insert_range(ArrayRef(fields).take_front(kForms));
  std::fill_n(fields.begin(), kForms, ConstantPointerNull::get(upgrade.getPtrTy()));
  fields[kCheckedForm] = region.plain;
  region.row->setInitializer(ConstantStruct::get(row->getType(), fields));
  region.row->setConstant(false);
}

// Data and the functions that pointers lead to must keep their addresses. The runtime's services
// are in the list too, since a library that is loaded apart does not export them.
GlobalVariable* list_imports(Program& program, const DenseSet<const Value*>& forms) {
  Module& module = *program.module;
  std::vector<Constant*> imports;
  for (GlobalVariable& global : module.globals())
    if (!global.isDeclaration() && !global.hasAppendingLinkage()) imports.push_back(&global);
  for (Function& function : module)
    if (function.isDeclaration() ? function.getName().starts_with("sim_") && !function.use_empty()
                                 : function.hasAddressTaken() && !forms.contains(&function))
      imports.push_back(&function);
  auto* type = ArrayType::get(PointerType::getUnqual(module.getContext()), imports.size());
  return constant_data(program, ConstantArray::get(type, imports), kImportsName);
}

// On entry, and in each iteration of each loop. A block counts by how likely it is to run then.
void count_effort(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  BranchProbabilityInfo chances(function, loops, nullptr, &dominators);
  BlockFrequencyInfo frequencies(function, chances, loops);
  MapVector<BasicBlock*, double> efforts;
  for (BasicBlock& block : function) {
    Loop* loop = loops.getLoopFor(&block);
    BasicBlock* start = loop ? loop->getHeader() : &function.getEntryBlock();
    double share = double(frequencies.getBlockFreq(&block).getFrequency()) /
                   std::max<uint64_t>(frequencies.getBlockFreq(start).getFrequency(), 1);
    efforts[start] += share * (block.size() + kEffortOfACall * count_if(block, IsaPred<CallInst>));
  }
  for (auto [block, effort] : efforts) {
    IRBuilder<> builder(block, block->getFirstNonPHIOrDbgOrAlloca());
    call(builder, "sim_spend", builder.getVoidTy(), {builder.getInt64(uint64_t(effort))});
  }
  function.removeFnAttr(Attribute::Memory);
}

// The time to optimise a very large function grows with the square of its size.
uint64_t weight_of(Function& function) {
  uint64_t size = function.getInstructionCount();
  return size + size * size / kTwiceAsSlow;
}

bool has_indirect_calls(Function& function) {
  return any_of(instructions(function), [](Instruction& step) {
    return isa<CallInst>(step) && cast<CallInst>(step).isIndirectCall();
  });
}

}  // namespace

void add_plain_forms(Program& program) {
  if (program.instructions <= program.options.most_optimised_at_once) return;
  for (Region* region : all_regions(program)) {
    // A lane on a stack of its own stays in the form in which it began.
    if (program.kernels[region->kernel].needs_fibers) continue;
    ValueToValueMapTy copies;
    region->plain = CloneFunction(region->code, copies);
    leave_unoptimised(*region->plain);
  }
}

bool defer_forms(Program& program) {
  Module& module = *program.module;
  LLVMContext& context = program.context;
  std::vector<Region*> regions = all_regions(program);
  if (none_of(regions, [](Region* region) { return region->plain; })) return true;

  MapVector<unsigned, Function*> upgrades;
  DenseSet<const Value*> forms;
  for (Region* region : regions) {
    if (!region->plain) continue;
    Function*& upgrade = upgrades[region->kernel];
    if (!upgrade) {
      upgrade = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                 GlobalValue::InternalLinkage,
                                 kUpgradePrefix + Twine(region->kernel), module);
      ReturnInst::Create(context, BasicBlock::Create(context, "", upgrade));
    }
    IRBuilder<> builder(upgrade->front().getTerminator());
    make_row_plain(*region, builder, forms);
  }
  for (const Value* form : forms)
    if (auto* function = dyn_cast<Function>(form)) function->removeDeadConstantUsers();
  GlobalVariable* imports = list_imports(program, forms);
  constant_data(program, ConstantDataArray::getString(context, cpu_features(), false),
                kFeaturesName);

  SmallString<0> bitcode;
  raw_svector_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  std::string digest = toHex(BLAKE3::hash<16>(arrayRefFromStringRef(bitcode)), true);
  Constant* carried = constant_data(program, ConstantDataArray::getString(context, bitcode, false));
  DenseMap<unsigned, uint64_t> sizes;
  for (Region* region : regions)
    for (Function* form : {region->proof, region->code, region->inspector, region->unchecked})
      if (form)
        for (Function* part : reachable_from(*form))
          if (!part->hasOptNone()) sizes[region->kernel] += weight_of(*part);
  auto number = [&](uint64_t value) { return ConstantInt::get(Type::getInt64Ty(context), value); };
  for (unsigned kernel : upgrades.keys())
    program.kernels[kernel].upgrade->replaceInitializer(ConstantStruct::getAnon(
        {number(kPatience + kPatienceForEach * sizes[kernel]), number(kernel),
         string_constant(program, digest), carried, number(bitcode.size()), imports}));
  run_passes(program, "globaldce");

  // What is called through a pointer is never replaced, so it is optimised now.
  bool optimises_rest =
      upgrades.size() < program.kernels.size() || any_of(module.functions(), has_indirect_calls);
  for (Function& function : module)
    if (!function.isDeclaration() && (function.hasOptNone() || !optimises_rest))
      count_effort(function);
  return optimises_rest;
}

}  // namespace retarget
