// Finds the user's local variables that may be read before they are set.
//
// Such a read gives the contents of fresh memory, and is a suspect. A flag beside the variable says
// whether it has been set. The optimiser removes the flags that it can decide.
#include <llvm/Analysis/CFG.h>

#include "program.h"

namespace retarget {
namespace {

struct Uses {
  SmallVector<LoadInst*> loads;
  SmallVector<StoreInst*> stores;
  Instruction* start = nullptr;

  // False if something else may write to it.
  bool find(Value* pointer) {
    return all_of(pointer->users(), [&](User* user) {
      if (auto* load = dyn_cast<LoadInst>(user)) return loads.push_back(load), true;
      if (auto* store = dyn_cast<StoreInst>(user))
        return stores.push_back(store), store->getValueOperand() != pointer;
      if (auto* mark = dyn_cast<LifetimeIntrinsic>(user)) {
        if (mark->getIntrinsicID() == Intrinsic::lifetime_start) start = mark;
        return true;
      }
      return isa<AddrSpaceCastInst, GetElementPtrInst>(user) && find(user);
    });
  }
};

// As `counts[i]++` does.
bool only_updates(const StoreInst& store) {
  return any_of(store.getPointerOperand()->users(), [&](const User* user) {
    auto* load = dyn_cast<LoadInst>(user);
    return load && load->getParent() == store.getParent() && load->comesBefore(&store);
  });
}

bool may_come_first(const LoadInst& load, const Uses& uses) {
  SmallPtrSet<BasicBlock*, 8> setting;
  for (StoreInst* store : uses.stores) {
    if (store->getParent() != load.getParent())
      setting.insert(store->getParent());
    else if (store->comesBefore(&load))
      return false;
  }
  return !setting.contains(uses.start->getParent()) &&
         isPotentiallyReachable(uses.start->getParent(), load.getParent(), &setting);
}

// It is usual to set a value in one lane only, and to hand it to the others.
bool is_only_shuffled(const LoadInst& load) {
  return all_of(load.users(), [](const User* user) {
    auto* site = dyn_cast<CallInst>(user);
    return site && site->getCalledOperand()->getName().contains("shfl");
  });
}

void give_fresh_value(LoadInst& load, Value* is_unset) {
  Instruction* next = load.getNextNode();
  BasicBlock* before = load.getParent();
  IRBuilder<> builder(SplitBlockAndInsertIfThen(is_unset, next->getIterator(), false));
  before->getTerminator()->setDebugLoc({});
  builder.SetCurrentDebugLocation(load.getDebugLoc());
  Value* bits = call(builder, "sim_read_unset", builder.getInt64Ty(),
                     {call(builder, "sim_here", builder.getPtrTy())});
  Type* type = load.getType();
  Value* fresh = builder.CreateBitCast(
      builder.CreateTrunc(bits, builder.getIntNTy(type->getPrimitiveSizeInBits())), type);
  PHINode* value = PHINode::Create(type, 2, "", next->getIterator());
  load.replaceAllUsesWith(value);
  value->addIncoming(fresh, builder.GetInsertBlock());
  value->addIncoming(&load, before);
}

void watch(AllocaInst& variable) {
  Uses uses;
  if (!uses.find(&variable) || !uses.start) return;
  // An array counts as unset only if nothing ever gives an element a value of its own.
  bool is_array = variable.getAllocatedType()->isArrayTy();
  if (is_array ? !all_of(uses.stores, [](StoreInst* store) { return only_updates(*store); })
               : !variable.getAllocatedType()->isSingleValueType())
    return;
  erase_if(uses.loads, [&](LoadInst* load) {
    uint64_t bits = load->getType()->getPrimitiveSizeInBits();
    return bits < 16 || bits > 64 || is_only_shuffled(*load) ||
           (!is_array && !may_come_first(*load, uses));
  });
  if (uses.loads.empty()) return;
  IRBuilder<> builder(&variable);
  AllocaInst* flag = builder.CreateAlloca(builder.getInt1Ty());
  IRBuilder<>(uses.start).CreateStore(builder.getTrue(), flag);
  for (StoreInst* store : uses.stores)
    if (!is_array) IRBuilder<>(store).CreateStore(builder.getFalse(), flag);
  for (LoadInst* load : uses.loads)
    give_fresh_value(*load, IRBuilder<>(load).CreateLoad(builder.getInt1Ty(), flag));
}

}  // namespace

void watch_unset_locals(Program& program) {
  if (!program.options.checks) return;
  for (Function& function : *program.module) {
    DISubprogram* source = function.getSubprogram();
    if (!source || function.isDeclaration() || is_support_header(source->getFilename()) ||
        program.options.is_system_file(source->getFilename()))
      continue;
    SmallVector<AllocaInst*> variables;
    for (Instruction& step : function.getEntryBlock())
      if (auto* variable = dyn_cast<AllocaInst>(&step)) variables.push_back(variable);
    for (AllocaInst* variable : variables) watch(*variable);
  }
}

}  // namespace retarget
