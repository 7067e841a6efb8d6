// Views of global memory and of a core's own memories.
#pragma once

#include <type_traits>

#include "ascend_model/builtins.h"
#include "ascend_model/limits.h"

namespace AscendC {

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, TSCM, MAX };
using QuePosition = TPosition;

struct int4b_t {
  uint8_t twoValues;
};

template <typename A, typename B>
using IsSameType = std::is_same<A, B>;
template <bool condition, typename A, typename B>
using Conditional = std::conditional<condition, A, B>;

namespace Std {
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same,
    std::is_same_v;
}

constexpr uint32_t DivCeil(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit; }
constexpr int32_t CeilDivision(int32_t value, int32_t unit) {
  return unit ? (value + unit - 1) / unit : 0;
}
constexpr uint32_t AlignUp(uint32_t value, uint32_t unit) { return DivCeil(value, unit) * unit; }

}  // namespace AscendC

namespace ascend_model {

template <typename T, typename... Allowed>
constexpr bool kIsOneOf = (std::is_same_v<T, Allowed> || ...);

template <typename T>
constexpr int kBits = std::is_same_v<T, AscendC::int4b_t> ? 4 : 8 * sizeof(T);

constexpr Memory memoryOf(AscendC::TPosition position) {
  using P = AscendC::TPosition;
  if (position == P::A1 || position == P::B1 || position == P::C1 || position == P::TSCM)
    return kL1;
  if (position == P::A2) return kL0A;
  if (position == P::B2) return kL0B;
  if (position == P::C2) return kBiasTable;
  return position == P::CO1 ? kL0C : kUb;
}

// Byte addresses in a core's own memories.
struct Local {
  int64_t address = 0;
  int64_t end = 0;    // Of the view.
  int64_t begin = 0;  // Of the buffer that it lies in.
  int64_t limit = 0;  // Of that buffer; 0 for a tensor that has none.
  int slot = -1;      // Which queue buffer it is, if any.
};

struct Global {
  uint8_t* address = nullptr;
  uint8_t* base = nullptr;  // What SetGlobalBuffer was given.
  int64_t bytes = -1;       // From `base`; negative if no size was given.
};

Local placeLocal(const Call& call, Memory memory, int64_t address, int64_t bytes);
void* exposeLocal(const Call& call, const Local& tensor);
void readScalar(const Call& call, const Local& element, void* value, int bytes);
void writeScalar(const Call& call, const Local& element, const void* value, int bytes);
void readScalar(const Call& call, const Global& element, void* value, int bytes);
void writeScalar(const Call& call, const Global& element, const void* value, int bytes);

}  // namespace ascend_model

namespace AscendC {

template <typename T>
class LocalTensor;

// What `a + b` gives: assigning it to a tensor computes it there.
template <typename T>
struct TensorOperation {
  void (*compute)(const LocalTensor<T>&, const LocalTensor<T>&, const LocalTensor<T>&, int32_t,
                  ascend_model::Site);
  const LocalTensor<T>&a, &b;
  ascend_model::Site site;
};

template <typename T>
class LocalTensor {
  using Site = ascend_model::Site;
  static constexpr int64_t bytesOf(int64_t count) { return count * ascend_model::kBits<T> / 8; }

 public:
  using PrimType = T;

  LocalTensor() = default;
  explicit LocalTensor(const ascend_model::Local& view) : view(view) {}
  LocalTensor(TPosition position, uint32_t address, uint32_t count, Site site = Site())
      : view(ascend_model::placeLocal({"LocalTensor", site}, ascend_model::memoryOf(position),
                                      address, bytesOf(count))) {}

  void operator=(const TensorOperation<T>& it) const {
    it.compute(*this, it.a, it.b, GetSize(), it.site);
  }
  LocalTensor operator[](int64_t offset) const {
    LocalTensor result = *this;
    result.view.address += bytesOf(offset);
    return result;
  }
  T GetValue(int64_t index, Site site = Site()) const {
    T value;
    readScalar({"GetValue", site}, (*this)[index].view, &value, sizeof value);
    return value;
  }
  template <typename Value>
  void SetValue(int64_t index, Value value, Site site = Site()) const {
    const T element = static_cast<T>(value);
    writeScalar({"SetValue", site}, (*this)[index].view, &element, sizeof element);
  }
  uint32_t GetSize() const { return (view.end - view.address) * 8 / ascend_model::kBits<T>; }
  void SetSize(uint32_t count) { view.end = view.address + bytesOf(count); }
  uint64_t GetPhyAddr(int64_t offset = 0, Site site = Site()) const {
    return reinterpret_cast<uint64_t>(exposeLocal({"GetPhyAddr", site}, (*this)[offset].view));
  }
  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(view);
  }

  ascend_model::Local view;
};

template <typename T>
class GlobalTensor {
  using Site = ascend_model::Site;

 public:
  using PrimType = T;

  void SetGlobalBuffer(T* pointer) {
    auto* address = reinterpret_cast<uint8_t*>(const_cast<std::remove_const_t<T>*>(pointer));
    view = {address, address, -1};
  }
  void SetGlobalBuffer(T* pointer, uint64_t count) {
    SetGlobalBuffer(pointer);
    view.bytes = (count * ascend_model::kBits<T> + 7) / 8;
  }
  GlobalTensor operator[](int64_t offset) const {
    GlobalTensor result = *this;
    result.view.address += offset * ascend_model::kBits<T> / 8;
    return result;
  }
  T GetValue(int64_t index, Site site = Site()) const {
    std::remove_const_t<T> value;
    readScalar({"GetValue", site}, (*this)[index].view, &value, sizeof value);
    return value;
  }
  void SetValue(int64_t index, T value, Site site = Site()) const {
    writeScalar({"SetValue", site}, (*this)[index].view, &value, sizeof value);
  }
  uint64_t GetSize() const {
    return view.bytes < 0 ? 0
                          : (view.base + view.bytes - view.address) * 8 / ascend_model::kBits<T>;
  }
  T* GetPhyAddr(int64_t offset = 0) const { return reinterpret_cast<T*>(view.address) + offset; }
  template <typename U>
  GlobalTensor<U> ReinterpretCast() const {
    return {view};
  }

  ascend_model::Global view;
};

constexpr int32_t ONE_BLK_SIZE = ascend_model::kBlockBytes;
constexpr int32_t DEFAULT_C0_SIZE = ascend_model::kBlockBytes;
constexpr int32_t BLOCK_CUBE = ascend_model::kFractalRows;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = ascend_model::kRepeatBytes;

}  // namespace AscendC
