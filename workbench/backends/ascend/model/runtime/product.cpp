#include "product.h"

#include <cmath>

#include "numbers.h"

namespace ascend_model {
namespace {

// A patch of the result stays in registers while a panel of b, which fits the first cache, goes by.
constexpr int64_t kPatchRows = 4, kPanelColumns = 16, kPanelDepth = 256;

template <typename T>
using PanelRow = T __attribute__((vector_size(kPanelColumns * sizeof(T)), aligned(64)));

template <typename T, int rows>
void addPatch(Word* c, int64_t rowStep, int64_t columns, const Word* a, const Factor& steps,
              const PanelRow<T>* panel, int64_t depth) {
  PanelRow<T> sums[rows];
  for (int row = 0; row < rows; ++row) {
    PanelRow<T> start = {};
    memcpy(&start, c + row * rowStep, columns * sizeof(T));
    sums[row] = start;
  }
  for (int64_t k = 0; k < depth; ++k) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const T value = __builtin_bit_cast(T, a[row * steps.rowStep + k * steps.columnStep]);
      const PanelRow<T> spread = value - PanelRow<T>{};
      if constexpr (std::is_integral_v<T>) {
        sums[row] += spread * panel[k];
      } else {
        sums[row] = __builtin_elementwise_fma(spread, panel[k], sums[row]);
      }
    }
  }
  for (int row = 0; row < rows; ++row) {
    const PanelRow<T> end = sums[row];
    memcpy(c + row * rowStep, &end, columns * sizeof(T));
  }
}

template <typename T>
void addProductOf(Matrix& c, const Factor& a, const Factor& b, int64_t depth) {
  alignas(64) Word words[kPanelDepth][kPanelColumns] = {};
  const auto* panel = reinterpret_cast<const PanelRow<T>*>(words);
  for (int64_t first = 0; first < depth; first += kPanelDepth) {
    const int64_t part = std::min(kPanelDepth, depth - first);
    for (int64_t column = 0; column < c.columns; column += kPanelColumns) {
      const int64_t columns = std::min(kPanelColumns, c.columns - column);
      for (int64_t k = 0; k < part; ++k) {
        const Word* from = b.first + (first + k) * b.rowStep + column * b.columnStep;
        for (int64_t i = 0; i < columns; ++i) words[k][i] = from[i * b.columnStep];
      }
      for (int64_t row = 0; row < c.rows;) {
        const bool isWhole = row + kPatchRows <= c.rows;
        const Word* left = a.first + row * a.rowStep + first * a.columnStep;
        (isWhole ? addPatch<T, kPatchRows> : addPatch<T, 1>)(c.at(row, column), c.columns, columns,
                                                             left, a, panel, part);
        row += isWhole ? kPatchRows : 1;
      }
    }
  }
}

template <typename From, typename To>
void widenAs(const uint8_t* elements, int64_t count, Word* words) {
  for (int64_t i = 0; i < count; ++i)
    words[i] = __builtin_bit_cast(Word, To(elementAt<From>(elements, i)));
}

// A scale keeps 10 bits of its fraction. An offset for 8-bit results is in bits 37 to 45.
float scaleOf(uint64_t bits) { return __builtin_bit_cast(float, uint32_t(bits) & 0xffffe000u); }
float offsetOf(uint64_t bits) { return int64_t(bits << 18) >> 55; }

template <typename T>
void put(uint8_t* elements, int64_t index, T value) {
  memcpy(elements + index * sizeof value, &value, sizeof value);
}

}  // namespace

void widen(Type type, const uint8_t* elements, int64_t count, Word* words) {
  if (type == Type::kF16) return widenAs<half, float>(elements, count, words);
  if (type == Type::kBf16) return widenAs<bfloat16_t, float>(elements, count, words);
  if (type == Type::kI8) return widenAs<int8_t, int32_t>(elements, count, words);
  if (type != Type::kI4) return void(memcpy(words, elements, count * sizeof(Word)));
  for (int64_t i = 0; i < count; ++i) words[i] = int32_t(loadElement(type, elements, i));
}

void addProduct(bool isInteger, Matrix& c, const Factor& a, const Factor& b, int64_t depth) {
  (isInteger ? addProductOf<uint32_t> : addProductOf<float>)(c, a, b, depth);
}

void Narrowing::apply(const Word* sums, int64_t firstColumn, int64_t count,
                      uint8_t* elements) const {
  if (from == to && !relu) return void(memcpy(elements, sums, count * sizeof(Word)));
  for (int64_t i = 0; i < count; ++i) {
    if (to == Type::kI32) {
      put(elements, i, std::max(int32_t(sums[i]), 0));
      continue;
    }
    float value = from == Type::kI32 ? float(int32_t(sums[i])) : __builtin_bit_cast(float, sums[i]);
    if (relu && value < 0) value = 0;
    const uint64_t scale =
        scales.empty() ? 0 : scales[std::min<size_t>(firstColumn + i, scales.size() - 1)];
    if (!scales.empty()) value *= scaleOf(scale);
    if (to == Type::kF32) {
      put(elements, i, value);
    } else if (to == Type::kBf16) {
      put(elements, i, bfloat16_t(value));
    } else if (to == Type::kF16) {  // As Cast does, it saturates.
      put(elements, i, half(std::isfinite(value) ? std::clamp(value, -65504.0f, 65504.0f) : value));
    } else {
      const float lowest = to == Type::kI8 ? -128 : 0, whole = std::rint(value) + offsetOf(scale);
      elements[i] = std::isnan(whole) ? 0 : int(std::clamp(whole, lowest, lowest + 255));
    }
  }
}

void storeGlobal(Core& core, const Step& step, const Global& dst, int64_t offset,
                 const uint8_t* elements, int64_t bytes, Combine combine, int elementBytes) {
  if (!combine) {
    core.write(step, dst, offset, elements, bytes);
    memcpy(dst.address + offset, elements, bytes);
    return;
  }
  if (const Allocation* allocation = core.locate(step.call, dst, offset, bytes)) {
    forEachUnwritten(*allocation, dst.address + offset, bytes, elementBytes, [&](int64_t, int64_t) {
      fail(step.call, "unset-data", "atomically updates global memory that nothing has written");
    });
  }
  core.write(step, dst, offset, nullptr, bytes);
  for (int64_t i = 0; i + elementBytes <= bytes; i += elementBytes)
    combine(dst.address + offset + i, elements + i);
}

}  // namespace ascend_model
