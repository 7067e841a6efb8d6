// Reading elements whose type is known only at run time.
#pragma once

#include <cstring>

#include "ascend_model/cast.h"

namespace ascend_model {

// Holds every value of every element type exactly.
using Exact = long double;

struct TypeInfo {
  const char* name;
  int bits;
  bool isFloat, isSigned;
};

inline const TypeInfo& info(Type type) {
  static constexpr TypeInfo table[] = {
      {"float16", 16, true, true},  {"bfloat16", 16, true, true}, {"float32", 32, true, true},
      {"float64", 64, true, true},  {"int4", 4, false, true},     {"int8", 8, false, true},
      {"uint8", 8, false, false},   {"int16", 16, false, true},   {"uint16", 16, false, false},
      {"int32", 32, false, true},   {"uint32", 32, false, false}, {"int64", 64, false, true},
      {"uint64", 64, false, false}, {"bool", 8, false, false},
  };
  return table[static_cast<int>(type)];
}

template <typename T>
T elementAt(const void* data, int64_t index) {
  T value;
  memcpy(&value, static_cast<const uint8_t*>(data) + index * sizeof(T), sizeof value);
  return value;
}

inline Exact loadElement(Type type, const void* data, int64_t index) {
  switch (type) {
    case Type::kF16:
      return static_cast<float>(elementAt<half>(data, index));
    case Type::kBf16:
      return static_cast<float>(elementAt<bfloat16_t>(data, index));
    case Type::kF32:
      return elementAt<float>(data, index);
    case Type::kF64:
      return elementAt<double>(data, index);
    case Type::kI4:
      return int8_t(elementAt<uint8_t>(data, index / 2) << (index % 2 ? 0 : 4)) >> 4;
    case Type::kI8:
      return elementAt<int8_t>(data, index);
    case Type::kU8:
    case Type::kBool:
      return elementAt<uint8_t>(data, index);
    case Type::kI16:
      return elementAt<int16_t>(data, index);
    case Type::kU16:
      return elementAt<uint16_t>(data, index);
    case Type::kI32:
      return elementAt<int32_t>(data, index);
    case Type::kU32:
      return elementAt<uint32_t>(data, index);
    case Type::kI64:
      return elementAt<int64_t>(data, index);
    case Type::kU64:
      return elementAt<uint64_t>(data, index);
  }
  __builtin_unreachable();
}

}  // namespace ascend_model
