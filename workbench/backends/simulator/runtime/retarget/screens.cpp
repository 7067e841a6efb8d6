// Gives a checked region its Screen (see abi.h): a copy that only works out its addresses, and one
// that runs with no checks. Neither calls the checkers, so both can be vectorised.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "region.h"

namespace retarget {
namespace {

// Larger regions would take long to compile three times.
constexpr size_t kMaxChecks = 512;

// A call of sim_access.
struct Check {
  CallInst* call;

  uint64_t point() const { return cast<ConstantInt>(call->getArgOperand(0))->getZExtValue(); }
  Value* lane() const { return call->getArgOperand(1); }
  Value* pointer() const { return call->getArgOperand(2); }
  ConstantInt* size() const { return dyn_cast<ConstantInt>(call->getArgOperand(3)); }
};

std::vector<Instruction*> in_program_order(Function& function) {
  std::vector<Instruction*> order;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
    append_range(order, make_pointer_range(*block));
  return order;
}

bool may_reach_checkers(const CallBase& site) {
  auto* callee = dyn_cast<Function>(site.getCalledOperand());
  return !callee || any_of(reachable_from(*callee), [](Function* function) {
    return is_contained({"sim_access", "sim_fence", "sim_free", "sim_suspend"},
                        function->getName());
  });
}

// In program order. Empty if the region needs more of the checkers than its addresses.
std::vector<Check> plain_checks(const Program& program, Function& region) {
  std::vector<Check> checks;
  for (Instruction* step : in_program_order(region)) {
    auto* site = dyn_cast<CallInst>(step);
    if (!site) continue;
    if (is_call_to(site, "sim_access")) {
      Check check = checks.emplace_back(site);
      if (!check.size() || check.size()->isZero() ||
          program.access_points[check.point()].kind > sim::Access::Write)
        return {};
    } else if (may_reach_checkers(*site)) {
      return {};
    }
  }
  return checks;
}

// Accesses in one basic block that lie a constant apart share a row of addresses. An access to the
// very bytes of one that always comes before it is that one's to claim.
std::vector<sim::ScreenedAccess> arrange(const Program& program, Function& region,
                                         ArrayRef<Check> checks) {
  DominatorTree dominators(region);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(region);
  TargetLibraryInfoImpl library(region.getParent()->getTargetTriple());
  TargetLibraryInfo library_info(library);
  ScalarEvolution evolution(region, library_info, assumptions, dominators, loops);
  std::vector<sim::ScreenedAccess> accesses;
  uint64_t rows = 0;
  for (Check check : checks) {
    bool writes = program.access_points[check.point()].kind == sim::Access::Write;
    sim::ScreenedAccess access{check.point(), rows, 0, check.size()->getZExtValue(),
                               writes ? sim::Claim::Write : sim::Claim::Read};
    for (auto [other, earlier] : zip(checks, accesses)) {
      std::optional<APInt> apart = evolution.computeConstantDifference(
          evolution.getSCEV(check.pointer()), evolution.getSCEV(other.pointer()));
      if (!apart || !dominators.dominates(other.call, check.call)) continue;
      if (access.row == rows && other.call->getParent() == check.call->getParent())
        access.row = earlier.row, access.offset = earlier.offset + apart->getSExtValue();
      if (apart->isZero() && earlier.size == access.size && earlier.claim != sim::Claim::None)
        earlier.claim = std::max(earlier.claim, std::exchange(access.claim, sim::Claim::None));
    }
    rows += access.row == rows;
    accesses.push_back(access);
  }
  return rows <= sim::kAddressRows ? accesses : std::vector<sim::ScreenedAccess>();
}

GlobalVariable* unknown_value(Module& module) {
  return module.getOrInsertGlobal("sim_unknown", Type::getInt8Ty(module.getContext()));
}

// What the region would have computed through an effect is read from `sim_unknown` instead.
void remove_effects(Function& region) {
  DenseSet<const Value*> written;
  auto objects_of = [](const Value* pointer) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    return objects;
  };
  auto is_written = [&](const Value* object) { return written.contains(object); };
  SmallVector<Instruction*> removed;
  for (Instruction* step : in_program_order(region)) {
    if (is_call_to(step, "sim_access") || step->isTerminator()) continue;
    if (auto* load = dyn_cast<LoadInst>(step); load && load->isSimple()) {
      if (none_of(objects_of(load->getPointerOperand()), is_written)) continue;
    } else if (!step->mayHaveSideEffects() && !step->mayReadFromMemory()) {
      continue;
    }
    removed.push_back(step);
    for (Value* operand : step->operands())
      if (operand->getType()->isPointerTy()) written.insert_range(objects_of(operand));
  }
  for (Instruction* step : removed) {
    if (!step->use_empty())
      step->replaceAllUsesWith(
          IRBuilder<>(step).CreateLoad(step->getType(), unknown_value(*region.getParent())));
    step->eraseFromParent();
  }
}

// Each lane's addresses are stored at its end, so that the stores need no masks.
void store_addresses(Function& region, ArrayRef<Check> checks,
                     ArrayRef<sim::ScreenedAccess> accesses) {
  LaneLoop loop = *only_loop(region);
  IRBuilder<> entry(&region.front().front()), head(&*loop.head->getFirstNonPHIIt()),
      latch(loop.latch->getTerminator());
  Value* lane = latch.CreateZExt(checks[0].lane(), latch.getInt64Ty());
  std::vector<AllocaInst*> rows;
  for (auto [check, access] : zip(checks, accesses)) {
    if (access.row < rows.size()) continue;
    AllocaInst* address = rows.emplace_back(entry.CreateAlloca(entry.getInt64Ty()));
    head.CreateStore(head.getInt64(sim::kNoAddress), address);
    IRBuilder<> here(check.call);
    here.CreateStore(here.CreatePtrToInt(check.pointer(), here.getInt64Ty()), address);
    Value* row = latch.CreateConstInBoundsGEP1_64(
        latch.getInt8Ty(), region.getArg(kExchange),
        offsetof(sim::Exchange, addresses) + access.row * sizeof(*sim::Exchange::addresses));
    latch.CreateStore(latch.CreateLoad(latch.getInt64Ty(), address),
                      latch.CreateInBoundsGEP(latch.getInt64Ty(), row, lane));
  }
  DominatorTree dominators(region);
  PromoteMemToReg(rows, dominators);
  MDNode* parallel =
      findOptionMDForLoopID(loop.latch->getTerminator()->getMetadata(LLVMContext::MD_loop),
                            "llvm.loop.parallel_accesses");
  for (Instruction& step : instructions(region))
    if (isa<LoadInst, StoreInst>(step))
      step.setMetadata(LLVMContext::MD_access_group, cast<MDNode>(parallel->getOperand(1)));
}

void remove_checks(Function& region) {
  for (Instruction& step : make_early_inc_range(instructions(region)))
    if (is_call_to(&step, "sim_access")) step.eraseFromParent();
}

void add_inspector(const Program& program, Region& region) {
  if (!only_loop(*region.code)) return;
  std::vector<Check> checks = plain_checks(program, *region.code);
  if (checks.size() > kMaxChecks) return;
  region.accesses = arrange(program, *region.code, checks);
  if (region.accesses.empty()) return;
  ValueToValueMapTy copies;
  region.inspector = CloneFunction(region.code, copies);
  for (Check& check : checks) check.call = cast<CallInst>(copies[check.call]);
  remove_effects(*region.inspector);
  store_addresses(*region.inspector, checks, region.accesses);
  remove_checks(*region.inspector);
}

}  // namespace

void add_screens(Program& program) {
  if (!program.options.sanitize) return;
  std::vector<Region*> regions = all_regions(program);
  for (Region* region : regions) add_inspector(program, *region);
  run_passes(program, "function(adce)");
  DenseSet<Function*> blind;
  GlobalVariable* unknown = unknown_value(*program.module);
  for (User* user : unknown->users()) blind.insert(cast<Instruction>(user)->getFunction());
  for (Region* region : regions) {
    if (blind.contains(region->inspector))
      std::exchange(region->inspector, nullptr)->eraseFromParent();
    if (!region->inspector) continue;
    ValueToValueMapTy copies;
    remove_checks(*(region->unchecked = CloneFunction(region->code, copies)));
  }
  unknown->eraseFromParent();
}

}  // namespace retarget
