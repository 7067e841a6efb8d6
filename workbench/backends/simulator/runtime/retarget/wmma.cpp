// Defines the llvm.nvvm.wmma intrinsics by the operations of device/wmma.cpp.
#include "../wmma.h"

#include "program.h"

namespace retarget {
namespace {

namespace ptx = sim::ptx;

class WmmaDefiner {
 public:
  WmmaDefiner(Function& intrinsic, unsigned m, unsigned n, unsigned k)
      : intrinsic_(intrinsic),
        builder_(BasicBlock::Create(intrinsic.getContext(), "", &intrinsic)),
        m_(m),
        n_(n),
        k_(k) {
    intrinsic.setLinkage(GlobalValue::InternalLinkage);
    for (Argument& parameter : intrinsic.args()) parameters_.push_back(&parameter);
  }

  void load(char role, bool is_column_major, ptx::Type type) {
    Value* own = builder_.CreateAlloca(intrinsic_.getReturnType());
    call(builder_, "wmma.load", builder_.getVoidTy(),
         {fragment(role, type, result_bytes(), is_column_major), own, parameters_[0],
          parameters_[1]});
    builder_.CreateRet(builder_.CreateLoad(intrinsic_.getReturnType(), own));
  }

  void store(bool is_column_major, ptx::Type type) {
    auto [own, bytes] = in_memory(ArrayRef(parameters_).drop_front().drop_back());
    call(builder_, "wmma.store", builder_.getVoidTy(),
         {fragment('d', type, bytes, is_column_major), own, parameters_.front(),
          parameters_.back()});
    builder_.CreateRetVoid();
  }

  void multiply(ptx::Type input, ptx::Type c, ptx::Type d) {
    // Half-precision inputs always take 8 registers. The others hold their matrix once.
    auto bytes = [](unsigned elements, ptx::Type type) {
      return elements / 32 * ptx::element_bits(type) / 8;
    };
    unsigned a_bytes = input == ptx::k_f16 ? 32 : bytes(m_ * k_, input),
             b_bytes = input == ptx::k_f16 ? 32 : bytes(k_ * n_, input);
    Value* result = builder_.CreateAlloca(intrinsic_.getReturnType());
    call(builder_, "wmma.multiply", builder_.getVoidTy(),
         {fragment('a', input, a_bytes), fragment('b', input, b_bytes),
          fragment('c', c, bytes(m_ * n_, c)), fragment('d', d, result_bytes()),
          in_memory(parameters_).first, result});
    builder_.CreateRet(builder_.CreateLoad(intrinsic_.getReturnType(), result));
  }

 private:
  unsigned size_of(Type* type) { return intrinsic_.getDataLayout().getTypeAllocSize(type); }
  unsigned result_bytes() { return size_of(intrinsic_.getReturnType()); }

  Value* fragment(char role, ptx::Type type, unsigned bytes, bool is_column_major = false) {
    sim::Fragment shape{sim::u8(role == 'b' ? k_ : m_), sim::u8(role == 'a' ? k_ : n_),
                        sim::u8(bytes * 8 / ptx::element_bits(type)), is_column_major, type};
    return builder_.getInt64(bit_cast<uint64_t>(shape));
  }

  std::pair<Value*, unsigned> in_memory(ArrayRef<Value*> values) {
    unsigned bytes = 0, offset = 0;
    for (Value* value : values) bytes += size_of(value->getType());
    AllocaInst* memory = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), bytes));
    memory->setAlignment(Align(8));
    for (Value* value : values) {
      builder_.CreateStore(value,
                           builder_.CreateConstGEP1_32(builder_.getInt8Ty(), memory, offset));
      offset += size_of(value->getType());
    }
    return {memory, bytes};
  }

  Function& intrinsic_;
  IRBuilder<> builder_;
  unsigned m_, n_, k_;
  std::vector<Value*> parameters_;
};

ptx::Type type_named(StringRef name) {
  static const StringMap<ptx::Type> kTypes = {
      {"f16", ptx::k_f16}, {"bf16", ptx::k_bf16}, {"tf32", ptx::k_tf32}, {"f32", ptx::k_f32},
      {"f64", ptx::k_f64}, {"s8", ptx::k_s8},     {"u8", ptx::k_u8},     {"s32", ptx::k_s32}};
  return kTypes.lookup(name);
}

}  // namespace

bool define_wmma(Function& intrinsic) {
  static const Regex kName(
      R"(^nvvm\.wmma\.m([0-9]+)n([0-9]+)k([0-9]+)\.(load\.[abc]|store\.d|mma\.[a-z]+)\.(row|col)(\.stride)?\.([a-z0-9]+)(\.([a-z0-9]+))?$)");
  SmallVector<StringRef> parts;
  if (!kName.match(intrinsic.getName(), &parts)) return false;
  StringRef action = parts[4];
  ptx::Type type = type_named(parts[7]), second = type_named(parts[9]);
  bool multiplies = action.starts_with("mma");
  if (!type || (multiplies ? !parts[9].empty() && !second : parts[6].empty())) return false;
  WmmaDefiner definer(intrinsic, std::stoi(parts[1].str()), std::stoi(parts[2].str()),
                      std::stoi(parts[3].str()));
  if (action.starts_with("load")) {
    definer.load(action.back(), parts[5] == "col", type);
  } else if (!multiplies) {
    definer.store(parts[5] == "col", type);
  } else if (second) {  // With half inputs, the name has the types of D and C.
    definer.multiply(ptx::k_f16, second, type);
  } else {
    ptx::Type sums = type == ptx::k_f64 ? type : ptx::is_float(type) ? ptx::k_f32 : ptx::k_s32;
    definer.multiply(type, sums, sums);
  }
  return true;
}

}  // namespace retarget
