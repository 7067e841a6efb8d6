// Puts each region inside a loop over the rows of a block. A row is often a single vector, for
// which a call and its set-up cost as much as the work.
#include "checks.h"

namespace retarget {
namespace {

Function* with_rows(Function& one_row) {
  LLVMContext& context = one_row.getContext();
  SmallVector<Type*> types(one_row.getFunctionType()->params());
  types.push_back(Type::getInt32Ty(context));
  Function* rows = Function::Create(FunctionType::get(one_row.getReturnType(), types, false),
                                    one_row.getLinkage(), one_row.getName(), one_row.getParent());
  rows->copyAttributesFrom(&one_row);
  if (!one_row.hasOptNone()) one_row.addFnAttr(Attribute::AlwaysInline);

  BasicBlock *entry = BasicBlock::Create(context, "", rows),
             *loop = BasicBlock::Create(context, "", rows),
             *done = BasicBlock::Create(context, "", rows);
  IRBuilder<>(entry).CreateBr(loop);
  IRBuilder<>(done).CreateRetVoid();
  IRBuilder<> builder(loop);
  SmallVector<Value*> arguments(make_pointer_range(rows->args()));
  Value* row_count = arguments.pop_back_val();
  PHINode* row = builder.CreatePHI(row_count->getType(), 2);
  arguments[kLane] = builder.CreateAdd(arguments[kLane], builder.CreateMul(row, arguments[kCount]));
  arguments[kY] = builder.CreateAdd(arguments[kY], row);
  builder.CreateCall(&one_row, arguments);
  Value* next = builder.CreateAdd(row, builder.getInt32(1));
  leave_as_it_is(*builder.CreateCondBr(builder.CreateICmpNE(next, row_count), loop, done));
  row->addIncoming(builder.getInt32(0), entry);
  row->addIncoming(next, loop);
  return rows;
}

}  // namespace

void leave_as_it_is(BranchInst& latch) {
  LLVMContext& context = latch.getContext();
  MDNode* hints = MDNode::getDistinct(
      context,
      {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.disable_nonforced"))});
  hints->replaceOperandWith(0, hints);
  latch.setMetadata(LLVMContext::MD_loop, hints);
}

void loop_over_rows(Program& program) {
  for (Region* region : all_regions(program)) {
    for (Function** form :
         {&region->code, &region->inspector, &region->unchecked, &region->chain, &region->plain})
      if (*form) *form = with_rows(**form);
    if (!region->code) region->code = region->unchecked;
  }
}

}  // namespace retarget
