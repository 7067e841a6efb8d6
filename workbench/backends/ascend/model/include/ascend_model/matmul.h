// The Matmul object, which cuts a product up and drives the cube unit by itself.
#pragma once

#include "ascend_model/matmul_config.h"
#include "kernel_operator.h"

namespace ascend_model {

// What a MatmulType says.
struct MatrixKind {
  AscendC::TPosition position;
  CubeFormat format;
  Type type;
  bool canTranspose;
  LayoutMode layout;
};

// A tensor that is given to the object.
struct MatrixView {
  MatrixView() = default;
  template <typename T>
  MatrixView(const AscendC::GlobalTensor<T>& tensor, bool isTransposed = false)
      : global(tensor.view), isSet(true), isTransposed(isTransposed) {}
  template <typename T>
  MatrixView(const AscendC::LocalTensor<T>& tensor, bool isTransposed = false)
      : local(tensor.view), isSet(true), isLocal(true), isTransposed(isTransposed) {}
  Global global;
  Local local;
  bool isSet = false, isLocal = false, isTransposed = false;
};

// Which blocks of the result are computed.
enum class Triangle { kWhole, kUpper, kLower };

struct MatmulKind {
  MatrixKind a, b, c, bias;
  MatmulApiStaticTiling constants;
  Triangle triangle;
};

struct Destination {
  MatrixView view;
  int atomic = 0;
  bool isSequential = false;
};

struct Batches {
  int64_t loops, a, b, strideA, strideB;
};

// All of a Matmul object that does not depend on its types.
class MatmulBase {
 public:
  void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr, Site site = Site());
  void SetOrgShape(int m, int n, int k, Site site = Site()) { SetOrgShape(m, n, k, k, 0, site); }
  void SetOrgShape(int m, int n, int ka, int kb, int kc = 0, Site site = Site());
  void SetSingleShape(int m, int n, int k, Site site = Site()) {
    setShape({"SetSingleShape", site}, m, n, k);
  }
  void SetTail(int m = -1, int n = -1, int k = -1, Site site = Site()) {
    setShape({"SetTail", site}, m, n, k);
  }
  void DisableBias(Site site = Site()) { setBias({"DisableBias", site}, {}); }
  void ClearBias(Site site = Site()) { setBias({"ClearBias", site}, {}); }
  void SetQuantScalar(uint64_t scale, Site site = Site());
  void SetQuantVector(const AscendC::GlobalTensor<uint64_t>& scales, Site site = Site());
  void WaitIterateAll(Site site = Site()) { wait({"WaitIterateAll", site}); }
  void WaitIterateBatch(Site site = Site()) { wait({"WaitIterateBatch", site}); }
  void End(Site site = Site());
  // Only the chips before dav-2201 work in the Unified Buffer.
  void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t>&) {}

  template <typename T>
  void SetWorkspace(const AscendC::GlobalTensor<T>& workspace, Site site = Site()) {
    setWorkspace({"SetWorkspace", site}, workspace.view);
  }
  template <typename T>
  void SetWorkspace(const T* workspace, int count, Site site = Site()) {
    AscendC::GlobalTensor<const T> tensor;
    tensor.SetGlobalBuffer(workspace, count);
    SetWorkspace(tensor, site);
  }

  // For REGIST_MATMUL_OBJ.
  void attach(const Call& call, const TCubeTiling* tiling);

 protected:
  explicit MatmulBase(const MatmulKind& kind) : kind_(&kind) {}
  void setShape(const Call& call, int m, int n, int k);
  void setOperand(const Call& call, bool isLeft, const MatrixView& view);
  void setBias(const Call& call, const MatrixView& view);
  void setWorkspace(const Call& call, const Global& workspace);
  bool iterate(const Call& call, bool isSync, bool accumulates, const Local* product);
  void getBlock(const Call& call, bool isSync, const Destination& to, const MatrixView& copy = {});
  Global getBlockInWorkspace(const Call& call, bool isSync);
  void iterateAll(const Call& call, bool isSync, bool willWait, const Destination& to);
  // With no destination, the results go to the workspace.
  void iterateBatches(const Call& call, bool isSync, bool willWait, const Destination& to,
                      const Batches& batches);
  void wait(const Call& call);

 private:
  struct MatmulWork& work(const Call& call) const;

  const MatmulKind* kind_;
  int index_ = -1;  // Among the objects of its core.
};

// Returns whether this core goes on: a cube core that serves vector cores runs no more user code.
bool startMatmuls(const Call& call, bool isCubeOnly, const void* workspace);

inline void attachEach(const Call&) {}
inline void attachEach(const Call& call, MatmulBase& matmul) { matmul.attach(call, nullptr); }

template <typename... Rest>
void attachEach(const Call& call, MatmulBase& matmul, const TCubeTiling* tiling, Rest&&... rest) {
  static_assert(sizeof...(Rest) <= 6, "a kernel has at most 4 Matmul objects");
  matmul.attach(call, tiling);
  attachEach(call, rest...);
}

template <class M>
constexpr MatrixKind kindOf() {
  return {M::pos, M::format, typeOf<typename M::T>(), M::isTrans, M::layout};
}

constexpr MatmulApiStaticTiling constantsOf(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling constantsOf(const MatmulConfig& config) {
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  return tiling;
}

template <typename Value, typename... Allowed>
constexpr bool isAmong(Value value, Allowed... allowed) {
  return ((value == allowed) || ...);
}

}  // namespace ascend_model

namespace AscendC {

template <typename A, typename B>
constexpr auto Ceil(A value, B unit) -> decltype(value / unit) {
  return unit ? (value + unit - 1) / unit : 0;
}

template <auto copyOut = nullptr, auto copyA = nullptr, auto copyB = nullptr>
struct MatmulCallBackFunc {
  static constexpr bool kIsUsed =
      !(std::is_null_pointer_v<decltype(copyOut)> && std::is_null_pointer_v<decltype(copyA)> &&
        std::is_null_pointer_v<decltype(copyB)>);
};

namespace Impl {

constexpr int QUEUE_DEPTH = 1;

namespace Detail {

#define ASCEND_MODEL_POLICY(Name, part)                             \
  template <const auto& config, typename... Types>                  \
  struct Name {                                                     \
    static constexpr auto kTriangle = ascend_model::Triangle::part; \
  };
ASCEND_MODEL_POLICY(MatmulPolicy, kWhole)
ASCEND_MODEL_POLICY(NBuffer33MatmulPolicy, kWhole)
ASCEND_MODEL_POLICY(TrianUpperMatmulPolicy, kUpper)
ASCEND_MODEL_POLICY(TrianLowerMatmulPolicy, kLower)
#undef ASCEND_MODEL_POLICY

}  // namespace Detail
}  // namespace Impl

template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class Policy = Impl::Detail::MatmulPolicy>
class Matmul : public ascend_model::MatmulBase {
  using Site = ascend_model::Site;
  using P = TPosition;
  using F = CubeFormat;
  using AT = typename A::T;
  using BT = typename B::T;
  using CT = typename C::T;
  using BiasT = typename Bias::T;
  using Sum = typename GetMmDstType<AT>::Type;

  static_assert(!Callbacks::kIsUsed,
                "the CPU model has no MatmulCallBackFunc with copies of the user's");
  static_assert(ascend_model::isAmong(A::pos, P::GM, P::VECOUT, P::TSCM) &&
                    ascend_model::isAmong(B::pos, P::GM, P::VECOUT, P::TSCM),
                "the inputs of a Matmul lie at GM, VECOUT or TSCM");
  static_assert(ascend_model::isAmong(C::pos, P::GM, P::VECIN, P::VECCALC, P::CO1),
                "the result of a Matmul lies at GM, VECIN or CO1");
  static_assert(ascend_model::isAmong(A::format, F::ND, F::NZ, F::VECTOR) &&
                    ascend_model::isAmong(B::format, F::ND, F::NZ) &&
                    ascend_model::isAmong(C::format, F::ND, F::NZ, F::ND_ALIGN),
                "on dav-2201 the formats are ND and NZ, with VECTOR for A and ND_ALIGN for C");
  static_assert(std::is_same_v<Sum, float>
                    ? ascend_model::kIsOneOf<CT, float, half, bfloat16_t, int8_t>
                    : ascend_model::kIsOneOf<CT, int32_t, half, int8_t>,
                "a Matmul does not give this type of result from these inputs on dav-2201");
  static_assert(ascend_model::multipliedType<Sum, AT, BT>() == ascend_model::typeOf<AT>());

  static constexpr ascend_model::MatmulKind kKind{
      ascend_model::kindOf<A>(),    ascend_model::kindOf<B>(),         ascend_model::kindOf<C>(),
      ascend_model::kindOf<Bias>(), ascend_model::constantsOf(config), Policy<config>::kTriangle};

 public:
  Matmul() : MatmulBase(kKind) {}

  template <template <typename> class Tensor>
  void SetTensorA(const Tensor<AT>& a, bool isTransposed = false, Site site = Site()) {
    setOperand({"SetTensorA", site}, true, {a, isTransposed});
  }
  template <template <typename> class Tensor>
  void SetTensorB(const Tensor<BT>& b, bool isTransposed = false, Site site = Site()) {
    setOperand({"SetTensorB", site}, false, {b, isTransposed});
  }
  template <template <typename> class Tensor>
  void SetBias(const Tensor<BiasT>& bias, Site site = Site()) {
    static_assert(std::is_same_v<Sum, float> ? ascend_model::kIsOneOf<BiasT, float, half>
                                             : std::is_same_v<BiasT, int32_t>,
                  "a bias is float or half, or int32_t for integers, on dav-2201");
    setBias({"SetBias", site}, bias);
  }

  template <bool sync = true>
  bool Iterate(bool enPartialSum = false, Site site = Site()) {
    return iterate({"Iterate", site}, sync, enPartialSum, nullptr);
  }
  template <bool sync = true, typename T>
  bool Iterate(bool enPartialSum, const LocalTensor<T>& product, Site site = Site()) {
    static_assert(C::pos == P::CO1 && C::format == F::NZ && std::is_same_v<T, Sum>,
                  "Iterate into a tensor needs a result at CO1, as NZ, in float or int32_t");
    return iterate({"Iterate", site}, sync, enPartialSum, &product.view);
  }

  template <bool sync = true, template <typename> class Tensor>
  void GetTensorC(const Tensor<CT>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  Site site = Site()) {
    getBlock({"GetTensorC", site}, sync, {c, enAtomic, enSequentialWrite});
  }
  template <bool sync = true>
  void GetTensorC(const GlobalTensor<CT>& c, const LocalTensor<CT>& copy, uint8_t enAtomic = 0,
                  bool enSequentialWrite = false, Site site = Site()) {
    getBlock({"GetTensorC", site}, sync, {c, enAtomic, enSequentialWrite}, copy);
  }
  template <bool sync = true>
  GlobalTensor<CT> GetTensorC(uint8_t /*enAtomic*/ = 0, bool /*enSequentialWrite*/ = false,
                              Site site = Site()) {
    return {getBlockInWorkspace({"GetTensorC", site}, sync)};
  }

  template <bool sync = true, template <typename> class Tensor>
  void IterateAll(const Tensor<CT>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                  bool waitIterateAll = false, bool fakeMsg = false, Site site = Site()) {
    if (!fakeMsg)
      iterateAll({"IterateAll", site}, sync, waitIterateAll, {c, enAtomic, enSequentialWrite});
  }

  template <bool sync = true, bool waitIterateBatch = false, template <typename> class Tensor>
  void IterateBatch(const Tensor<CT>& c, uint32_t batchA, uint32_t batchB,
                    bool /*enSequentialWrite*/, uint32_t strideA = 0, uint32_t strideB = 0,
                    uint32_t /*strideC*/ = 0, bool enPartialSum = false, uint8_t enAtomic = 0,
                    Site site = Site()) {
    const ascend_model::Call call{"IterateBatch", site};
    if (enPartialSum) fail(call, "unsupported", "with enPartialSum is not on the CPU model");
    iterateBatches(call, sync, waitIterateBatch, {c, enAtomic},
                   {1, batchA, batchB, strideA, strideB});
  }
  template <bool sync = true, bool waitIterateBatch = false>
  void IterateNBatch(uint32_t loops, uint32_t batchA, uint32_t batchB, bool /*enSequentialWrite*/,
                     uint32_t strideA = 0, uint32_t strideB = 0, uint32_t /*strideC*/ = 0,
                     Site site = Site()) {
    iterateBatches({"IterateNBatch", site}, sync, waitIterateBatch, {},
                   {loops, batchA, batchB, strideA, strideB});
  }
};

}  // namespace AscendC

namespace matmul = AscendC;

#ifdef ASCENDC_CUBE_ONLY
#define ASCEND_MODEL_CUBE_ONLY true
#else
#define ASCEND_MODEL_CUBE_ONLY false
#endif

#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                           \
  do {                                                                                    \
    const ::ascend_model::Call __call{"REGIST_MATMUL_OBJ", ::ascend_model::Site()};       \
    static_cast<void>(static_cast<::AscendC::TPipe*>(pipe));                              \
    if (!::ascend_model::startMatmuls(__call, ASCEND_MODEL_CUBE_ONLY, workspace)) return; \
    ::ascend_model::attachEach(__call, __VA_ARGS__);                                      \
  } while (false)
