// The loads and stores of sixteen lanes. Neighbours mostly use adjacent memory, or all the same.
// Where that is not known beforehand, it is tested as they run.
#include "vectors.h"

namespace retarget {
namespace {

// Iterations of a loop that its lanes walk side by side.
constexpr int64_t kPrefetchDistance = 8, kGridPrefetchDistance = 4;
constexpr unsigned kDeepestAddress = 8;
constexpr int64_t kMostInterleaved = 4, kWidestStruct = 32;

int64_t size_of(Instruction& step) {
  return step.getDataLayout().getTypeStoreSize(getLoadStoreType(&step));
}

// As the members of an array of small structs are, such as float4.
bool is_interleaved(Instruction& step, Slope slope) {
  int64_t size = size_of(step);
  return has_fast_masks() && slope > size && *slope % size == 0 &&
         slope <= std::min(kMostInterleaved * size, kWidestStruct);
}

// Such data, as a layer's weights are, stays in the cache.
bool is_same_in_all_blocks(Value* value, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(value);
  if (!step || step->getName() == kStepName) return true;
  if (isa<LoadInst>(step)) {
    Address address = take_apart(step->getOperand(0), step->getDataLayout());
    auto* base = dyn_cast<Argument>(address.base);
    if (base && base->getArgNo() == kInfo)
      return address.offset.ult(offsetof(sim::BlockInfo, index));
    return step->hasMetadata(kUniformTag) || (base && base->getArgNo() == kArguments);
  }
  return depth < kDeepestAddress && !isa<PHINode, CallInst>(step) &&
         all_of(
             step->operands(), [&](Value* one) { return is_same_in_all_blocks(one, depth + 1); });
}

bool uses_grid_size(Value* value, unsigned depth = 0) {
  auto* step = dyn_cast<Instruction>(value);
  if (step && isa<LoadInst>(step)) {
    Address address = take_apart(step->getOperand(0), step->getDataLayout());
    return address.base == step->getFunction()->getArg(kInfo) &&
           address.offset.ult(offsetof(sim::BlockInfo, block));
  }
  return step && depth < kDeepestAddress && isa<BinaryOperator, CastInst, GEPOperator>(step) &&
         any_of(step->operands(), [&](Value* one) { return uses_grid_size(one, depth + 1); });
}

}  // namespace

bool Vectors::strides_by_grid() const {
  return any_of(repeat.next, [](auto& pair) {
    return pair.first->getType()->isIntOrPtrTy() && uses_grid_size(pair.second);
  });
}

bool Vectors::is_scattered(Instruction& step) {
  Slope slope = guess_of(getLoadStorePointerOperand(&step));
  return slope && slope != 0 && slope != size_of(step) && !is_interleaved(step, slope);
}

// One wide access, whose mask leaves out what lies between the lanes' elements.
Value* Vectors::interleaved(Instruction& step, Value* pointer, int64_t slope) {
  Type* type = getLoadStoreType(&step);
  int own = elements_of(type), each = own * slope / size_of(step);
  Value* flags =
      shuffle(mask, Constant::getNullValue(mask->getType()), each,
              [&](int lane, int element) { return element < own ? lane : kVectorLanes; });
  if (isa<StoreInst>(step)) {
    Value* spread = shuffle(wide(step.getOperand(0)), nullptr, each, [&](int lane, int element) {
      return element < own ? lane * own + element : PoisonMaskElem;
    });
    return builder.CreateMaskedStore(spread, pointer, Align(1), flags), nullptr;
  }
  Type* whole = FixedVectorType::get(type->getScalarType(), kVectorLanes * each);
  Value* loaded =
      builder.CreateMaskedLoad(whole, pointer, Align(1), flags, Constant::getNullValue(whole));
  return shuffle(loaded, nullptr, own,
                 [&](int lane, int element) { return lane * each + element; });
}

Value* Vectors::adjacent(Instruction& step, Value* pointer) {
  Type* type = getLoadStoreType(&step);
  Value* stored = isa<StoreInst>(step) ? wide(step.getOperand(0)) : nullptr;
  auto masked = [&]() -> Value* {
    Value* flags = for_elements(mask, type);
    if (stored) return builder.CreateMaskedStore(stored, pointer, Align(1), flags), nullptr;
    return builder.CreateMaskedLoad(wide_type(type), pointer, Align(1), flags,
                                    Constant::getNullValue(wide_type(type)));
  };
  auto plain = [&]() -> Value* {
    if (stored) return builder.CreateAlignedStore(stored, pointer, Align(1)), nullptr;
    return builder.CreateAlignedLoad(wide_type(type), pointer, Align(1));
  };
  // Masks slow down all accesses on most CPUs, and on the others those that miss the cache.
  bool is_cached = isa<Argument>(getUnderlyingObject(getLoadStorePointerOperand(&step)));
  return is_cached && has_fast_masks() ? masked()
                                       : either(builder.CreateAndReduce(mask), plain, masked);
}

Value* Vectors::scattered(Instruction& step) {
  Type* type = getLoadStoreType(&step);
  // Where lanes would store to one place, mostly one does. A scatter would take as long as for all.
  bool is_for_one = isa<StoreInst>(step) && guess_of(getLoadStorePointerOperand(&step)) == 0;
  if (!has_fast_masks() || type->isVectorTy() || size_of(step) < 4 || is_for_one)
    return lane_by_lane(step);
  Value* pointers = wide(getLoadStorePointerOperand(&step));
  if (isa<StoreInst>(step))
    return builder.CreateMaskedScatter(wide(step.getOperand(0)), pointers, Align(1), mask), nullptr;
  return builder.CreateMaskedGather(wide_type(type), pointers, Align(1), mask,
                                    Constant::getNullValue(wide_type(type)));
}

// Only a guess, or null. `known` gets an entry for null if a counter of the loop is used.
// `is_ahead` asks for the value some iterations on.
Value* Vectors::in_first_lane(Value* value, bool is_ahead, DenseMap<Value*, Value*>& known) {
  if (Value* next = is_ahead ? repeat.next.lookup(value) : nullptr) {
    DenseMap<Value*, Value*> now;
    Value *from = in_first_lane(value, false, now), *to = in_first_lane(next, false, now);
    if (!from || !to || !from->getType()->isIntegerTy()) return nullptr;
    int64_t distance = strides_by_grid() ? kGridPrefetchDistance : kPrefetchDistance;
    Value* jump =
        builder.CreateMul(builder.CreateSub(to, from), ConstantInt::get(to->getType(), distance));
    return known[nullptr] = builder.CreateAdd(from, jump);
  }
  auto* step = dyn_cast<Instruction>(value);
  if (!step || step->getParent()->isEntryBlock()) return copy_of(value);
  if (step == loop_.step) return first_step;
  if (Value* copy = known.lookup(value)) return copy;
  if (step->getType()->isVectorTy()) return nullptr;
  if (isa<PHINode, LoadInst>(step) || !isSafeToSpeculativelyExecute(step)) {
    Value* copy = copies.lookup(step);
    return copy && varies(step) ? builder.CreateExtractElement(copy, uint64_t(0)) : copy;
  }
  SmallVector<Value*> operands;
  for (Value* operand : step->operands())
    if (!operands.emplace_back(in_first_lane(operand, is_ahead, known))) return nullptr;
  Instruction* copy = step->clone();
  copy->dropPoisonGeneratingAnnotations();
  for (auto [index, operand] : enumerate(operands)) copy->setOperand(index, operand);
  return known[value] = builder.Insert(copy);
}

// The CPU does not foresee the jumps of such a loop.
void Vectors::prefetch(Value* pointer) {
  if (is_same_in_all_blocks(pointer)) return;
  auto* base = dyn_cast<Argument>(getUnderlyingObject(pointer));
  DenseMap<Value*, Value*> known;
  Value* next = base || repeat.next.empty() ? nullptr : in_first_lane(pointer, true, known);
  if (!next || !known.contains(nullptr)) return;
  Value* nearness = builder.getInt32(strides_by_grid() ? 3 : 2);  // The first cache, or the second.
  builder.CreateIntrinsic(
      Intrinsic::prefetch, builder.getPtrTy(),
      {builder.CreateFreeze(next), builder.getInt32(0), nearness, builder.getInt32(1)});
}

Value* Vectors::access(Instruction& step) {
  Value* pointer = getLoadStorePointerOperand(&step);
  auto with_slope = [&](int64_t slope, function_ref<Value*(Value*)> emit,
                        function_ref<Value*()> otherwise) {
    SmallVector<Value*> tests;
    Value* first =
        guess_of(pointer).value_or(slope) == slope ? first_of(pointer, slope, tests) : nullptr;
    if (!first) return otherwise();
    if (tests.empty()) return emit(first);
    return either(
        builder.CreateFreeze(builder.CreateAnd(tests)), [&] { return emit(first); }, otherwise);
  };
  auto anywhere = [&] { return scattered(step); };
  if (Slope slope = guess_of(pointer); is_interleaved(step, slope))
    return with_slope(
        *slope, [&](Value* first) { return interleaved(step, first, *slope); }, anywhere);
  auto one_load = [&](Value* first) {
    return repeated(builder.CreateAlignedLoad(step.getType(), first, Align(1)));
  };
  return with_slope(
      size_of(step), [&](Value* first) { return prefetch(pointer), adjacent(step, first); },
      [&] { return isa<LoadInst>(step) ? with_slope(0, one_load, anywhere) : anywhere(); });
}

}  // namespace retarget
