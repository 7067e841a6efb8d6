// Printing and assertions in kernels.
#pragma once

#include <assert.h>
#include <stdio.h>

#include "ascend_model/cast.h"

#ifndef ASCENDC_DUMP
#define ASCENDC_DUMP 1
#endif

namespace AscendC {

struct ShapeInfo {
  ShapeInfo() = default;
  ShapeInfo(uint8_t dimensions, const uint32_t* sizes) : shapeDim(dimensions < 8 ? dimensions : 8) {
    for (int i = 0; i < shapeDim; ++i) shape[i] = sizes[i];
  }
  uint8_t shapeDim = 0;
  uint32_t shape[8] = {};
};

}  // namespace AscendC

namespace ascend_model {

// On the device the argument's type sets the width, not the format.
struct Printed {
  template <typename T>
  Printed(T value) {
    if constexpr (std::is_pointer_v<T>) {
      integer = reinterpret_cast<intptr_t>(value);
      if constexpr (kIsOneOf<T, char*, const char*>) text = value;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      integer = static_cast<int64_t>(value);
      bytes = sizeof(T) < 4 ? 4 : sizeof(T);
    } else if constexpr (!std::is_null_pointer_v<T>) {
      isReal = true;
      real = static_cast<double>(value);
    }
  }
  int64_t integer = 0;
  int bytes = 8;
  bool isReal = false;
  double real = 0;
  const char* text = nullptr;
};

bool inKernel();
void print(const char* format, std::initializer_list<Printed> values);
void dump(const Call& call, const Local& tensor, Type type, uint32_t tag, uint32_t count,
          const AscendC::ShapeInfo& shape);
void dump(const Call& call, const Global& tensor, Type type, uint32_t tag, uint32_t count,
          const AscendC::ShapeInfo& shape);
[[noreturn]] void assertionFailed(Site site, const char* condition, const char* format,
                                  std::initializer_list<Printed> values);

template <typename... Values>
[[noreturn]] void failAssertion(Site site, const char* condition, const char* format = "",
                                Values... values) {
  assertionFailed(site, condition, format, {values...});
}

}  // namespace ascend_model

namespace AscendC {

// After `using namespace AscendC`, the host's calls come here too.
template <typename... Values>
int printf(const char* format, Values... values) {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat-security"
  if (!ascend_model::inKernel()) return ::fprintf(stdout, format, values...);
#pragma clang diagnostic pop
  if (ASCENDC_DUMP) ascend_model::print(format, {values...});
  return 0;
}

template <typename... Values>
void PRINTF(const char* format, Values... values) {
  AscendC::printf(format, values...);
}

template <typename T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t tag, uint32_t count,
                const ShapeInfo& shape = {}, ASCEND_MODEL_SITE) {
  if (ASCENDC_DUMP)
    dump({"DumpTensor", site}, tensor.view, ascend_model::typeOf<T>(), tag, count, shape);
}

template <typename T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t tag, uint32_t count,
                const ShapeInfo& shape = {}, ASCEND_MODEL_SITE) {
  if (ASCENDC_DUMP)
    dump({"DumpTensor", site}, tensor.view, ascend_model::typeOf<T>(), tag, count, shape);
}

[[noreturn]] inline void Trap(ASCEND_MODEL_SITE) {
  ascend_model::fail({"Trap", site}, "device-assert", "stops the kernel");
}

}  // namespace AscendC

#define ascendc_assert(condition, ...) \
  ((condition) ? void()                \
               : ascend_model::failAssertion(ascend_model::Site(), #condition, ##__VA_ARGS__))
