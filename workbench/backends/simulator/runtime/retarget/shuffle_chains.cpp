// Joins the small regions between shuffles that follow each other, as in a reduction, into one
// function that takes a wave through all of them. Its values then stay in registers.
#include <llvm/IR/IntrinsicsX86.h>

#include "vectors.h"

namespace retarget {
namespace {

constexpr unsigned kMostInstructions = 120, kLeastShuffles = 2, kMostShuffles = 16;

// The code that follows `site`, if that is a shuffle and the code leads straight to another.
Function* link_after(const Program& program, const Site& site) {
  const Region& region = site.resume;
  Function* form = program.options.checks_bounds ? region.unchecked : region.code;
  bool is_link = site.op == sim::Op::Gather && form && form->hasFnAttribute(kVectorised) &&
                 form->getInstructionCount() <= kMostInstructions && !region.needs_checkers &&
                 !region.is_librarys && region.next && region.next <= program.sites.size() &&
                 program.sites[region.next - 1].op == sim::Op::Gather;
  return is_link ? form : nullptr;
}

// As gather_in_whole_waves in the runtime.
void shuffle_wave(IRBuilder<>& builder, Value* exchange, Value* first, unsigned wave_size) {
  Type* type = Vectors::wide_type(builder.getInt32Ty());
  auto place = [&](uint64_t field, unsigned lane) {
    return builder.CreateGEP(
        builder.getInt32Ty(), builder.CreateConstGEP1_64(builder.getInt8Ty(), exchange, field),
        builder.CreateZExt(builder.CreateOr(first, lane), builder.getInt64Ty()));
  };
  auto load = [&](uint64_t field, unsigned lane) {
    return builder.CreateAlignedLoad(type, place(field, lane), Align(4));
  };
  for (unsigned lane = 0; lane < wave_size; lane += kVectorLanes) {
    Value *source = load(offsetof(sim::Exchange, source), lane),
          *result = load(offsetof(sim::Exchange, result), lane);
    for (unsigned half = wave_size; half;) {
      Value* is_below = builder.CreateICmpULT(source, ConstantInt::get(type, half));
      half -= 2 * kVectorLanes;
      Value* picked =
          builder.CreateIntrinsic(Intrinsic::x86_avx512_vpermi2var_d_512,
                                  {load(offsetof(sim::Exchange, value), half), source,
                                   load(offsetof(sim::Exchange, value), half + kVectorLanes)});
      result = builder.CreateSelect(is_below, picked, result);
    }
    builder.CreateAlignedStore(result, place(offsetof(sim::Exchange, result), lane), Align(4));
  }
}

Function* make_chain(ArrayRef<Function*> links, unsigned wave_size) {
  LLVMContext& context = links[0]->getContext();
  Function* chain = Function::Create(links[0]->getFunctionType(), GlobalValue::InternalLinkage,
                                     links[0]->getName(), links[0]->getParent());
  chain->copyAttributesFrom(links[0]);
  BasicBlock *entry = BasicBlock::Create(context, "", chain),
             *loop = BasicBlock::Create(context, "", chain),
             *done = BasicBlock::Create(context, "", chain);
  IRBuilder<>(entry).CreateBr(loop);
  IRBuilder<>(done).CreateRetVoid();
  IRBuilder<> builder(loop);
  PHINode* start = builder.CreatePHI(builder.getInt32Ty(), 2);
  Value* first = builder.CreateAnd(start, sim::kMaxLanes - wave_size);
  SmallVector<Value*> arguments(make_pointer_range(chain->args()));
  arguments[kCount] = builder.getInt32(kVectorLanes);
  for (Function* link : links) {
    shuffle_wave(builder, arguments[kExchange], first, wave_size);
    for (unsigned lane = 0; lane < wave_size; lane += kVectorLanes) {
      arguments[kLane] = arguments[kX] = builder.CreateOr(first, lane);
      builder.CreateCall(link, arguments);
    }
  }
  shuffle_wave(builder, arguments[kExchange], first, wave_size);
  Value* next = builder.CreateAdd(start, builder.getInt32(wave_size));
  leave_as_it_is(
      *builder.CreateCondBr(builder.CreateICmpNE(next, chain->getArg(kCount)), loop, done));
  start->addIncoming(builder.getInt32(0), entry);
  start->addIncoming(next, loop);
  return chain;
}

}  // namespace

void chain_shuffles(Program& program) {
  if (!has_fast_masks()) return;
  DenseSet<const Site*> chained;
  for (Site& first : program.sites) {
    SmallVector<Function*> links;
    const Site* site = &first;
    for (Function* link; links.size() < kMostShuffles && (link = link_after(program, *site)) &&
                         chained.insert(site).second;
         site = &program.sites[site->resume.next - 1])
      links.push_back(link);
    if (links.size() < kLeastShuffles) continue;
    first.resume.chain = make_chain(links, program.options.wave_size);
    first.resume.after_chain = site - program.sites.data();
  }
}

}  // namespace retarget
