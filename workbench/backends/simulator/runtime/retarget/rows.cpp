// Puts each region inside a loop over the rows of a block. A row is often a single vector, for
// which a call and its set-up cost as much as the work.
#include "checks.h"

namespace retarget {
namespace {

// Blocks that work on tiles mostly have rows of this length. Knowing it, LLVM drops the loop over
// lanes, and keeps what all rows read of a tile in registers.
constexpr unsigned kTileWidth = 16, kMaxInstructions = 400;

bool works_on_tiles(Function& region) {
  return !region.hasOptNone() && !region.getArg(kY)->use_empty() &&
         !region.getArg(kShared)->use_empty() && region.getInstructionCount() <= kMaxInstructions &&
         none_of(instructions(region), is_real_call);
}

// Adds the loop to `rows`, to be entered from `before`.
BasicBlock* add_loop(Function& rows, BasicBlock* before, Function& one_row, Value* count) {
  LLVMContext& context = rows.getContext();
  BasicBlock *loop = BasicBlock::Create(context, "", &rows),
             *done = BasicBlock::Create(context, "", &rows);
  IRBuilder<>(done).CreateRetVoid();
  IRBuilder<> builder(loop);
  SmallVector<Value*> arguments(make_pointer_range(rows.args()));
  Value* row_count = arguments.pop_back_val();
  PHINode* row = builder.CreatePHI(row_count->getType(), 2);
  arguments[kCount] = count;
  arguments[kLane] = builder.CreateAdd(arguments[kLane], builder.CreateMul(row, count));
  arguments[kY] = builder.CreateAdd(arguments[kY], row);
  builder.CreateCall(&one_row, arguments);
  Value* next = builder.CreateAdd(row, builder.getInt32(1));
  BranchInst* latch = builder.CreateCondBr(builder.CreateICmpNE(next, row_count), loop, done);
  row->addIncoming(builder.getInt32(0), before);
  row->addIncoming(next, loop);
  // Neither unrolled nor unswitched, which would multiply the code.
  MDNode* hints = MDNode::getDistinct(
      context,
      {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.disable_nonforced"))});
  hints->replaceOperandWith(0, hints);
  latch->setMetadata(LLVMContext::MD_loop, hints);
  return loop;
}

Function* with_rows(Function& one_row, bool is_checked) {
  LLVMContext& context = one_row.getContext();
  SmallVector<Type*> types(one_row.getFunctionType()->params());
  types.push_back(Type::getInt32Ty(context));
  Function* rows = Function::Create(FunctionType::get(one_row.getReturnType(), types, false),
                                    one_row.getLinkage(), one_row.getName(), one_row.getParent());
  rows->copyAttributesFrom(&one_row);
  if (!one_row.hasOptNone()) one_row.addFnAttr(Attribute::AlwaysInline);

  BasicBlock* entry = BasicBlock::Create(context, "", rows);
  IRBuilder<> builder(entry);
  Value *count = rows->getArg(kCount), *width = builder.getInt32(kTileWidth);
  BasicBlock* any_width = add_loop(*rows, entry, one_row, count);
  if (!is_checked && works_on_tiles(one_row))
    builder.CreateCondBr(builder.CreateICmpEQ(count, width), add_loop(*rows, entry, one_row, width),
                         any_width);
  else
    builder.CreateBr(any_width);
  return rows;
}

Function* choose_by_proof(const Region& region) {
  Function* quick = Function::Create(region.code->getFunctionType(), GlobalValue::InternalLinkage,
                                     region.code->getName(), region.code->getParent());
  SmallVector<Value*> arguments(make_pointer_range(quick->args()));
  IRBuilder<> builder(BasicBlock::Create(quick->getContext(), "", quick));
  Value* form = builder.CreateSelect(builder.CreateCall(region.proof, arguments), region.unchecked,
                                     region.code);
  for (Function* callee : {region.unchecked, region.code}) callee->addFnAttr(Attribute::NoInline);
  builder.CreateCall(quick->getFunctionType(), form, arguments);
  builder.CreateRetVoid();
  return quick;
}

}  // namespace

void loop_over_rows(Program& program) {
  for (Region* region : all_regions(program)) {
    if (region->code) region->code = with_rows(*region->code, program.options.checks_bounds);
    for (Function** form : {&region->inspector, &region->unchecked})
      if (*form) *form = with_rows(**form, false);
    if (region->unchecked) store_marks(*region->unchecked, region->marks_of_all);
    if (!region->code) region->code = region->unchecked;
    region->quick = region->proof                                  ? choose_by_proof(*region)
                    : region->unchecked && !region->needs_checkers ? region->unchecked
                                                                   : region->code;
  }
}

}  // namespace retarget
