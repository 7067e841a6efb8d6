// The arithmetic of the cube unit, and of the way out of L0C.
#pragma once

#include <vector>

#include "ascend_model/cast.h"
#include "core.h"

namespace ascend_model {

// An element as the cube unit computes with it: a float, or an int32_t for the integer types.
using Word = uint32_t;

inline bool isSummedAsInteger(Type type) {
  return type == Type::kI4 || type == Type::kI8 || type == Type::kI32;
}

struct Matrix {
  Matrix() = default;
  Matrix(int64_t rows, int64_t columns) : rows(rows), columns(columns), words(rows * columns) {}
  Word* at(int64_t row, int64_t column = 0) { return &words[row * columns + column]; }
  const Word* at(int64_t row, int64_t column = 0) const { return &words[row * columns + column]; }
  int64_t rows = 0, columns = 0;
  std::vector<Word> words;
};

// A part of a matrix, which may be transposed.
struct Factor {
  Factor(const Matrix& matrix, bool isTransposed, int64_t row = 0, int64_t column = 0)
      : rowStep(isTransposed ? 1 : matrix.columns),
        columnStep(isTransposed ? matrix.columns : 1),
        first(matrix.words.data() + row * rowStep + column * columnStep) {}
  int64_t rowStep, columnStep;
  const Word* first;
};

void widen(Type type, const uint8_t* elements, int64_t count, Word* words);

// c += a * b. Each element adds its products in order, and rounds once for each.
void addProduct(bool isInteger, Matrix& c, const Factor& a, const Factor& b, int64_t depth);

// What happens to sums on their way out.
struct Narrowing {
  Type from, to;
  bool relu = false;
  std::vector<uint64_t> scales = {};  // None, one for all columns, or one for each.

  void apply(const Word* sums, int64_t firstColumn, int64_t count, uint8_t* elements) const;
};

// Stores elements with all checks. With `combine`, they are combined with what is there.
void storeGlobal(Core& core, const Step& step, const Global& dst, int64_t offset,
                 const uint8_t* elements, int64_t bytes, Combine combine, int elementBytes);

}  // namespace ascend_model
