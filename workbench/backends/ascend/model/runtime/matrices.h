// How the Matmul object reads and writes matrices, wherever they lie and in whichever format.
#pragma once

#include "ascend_model/matmul.h"
#include "product.h"

namespace ascend_model {

// A matrix as it is stored, and the shape of the whole that it is a part of.
struct Stored {
  MatrixView view;
  Type type;
  int64_t first;        // In elements.
  int64_t rowStep;      // For ND: the elements from one row to the next.
  int64_t stripRows;    // For NZ: the rows of each strip.
  int64_t stripWidth;   // For NZ: its columns. 0 for ND.
  int64_t rowUnit = 1;  // Rows are written with zeros up to a multiple of this.
};

Matrix readMatrix(Core& core, const Call& call, const char* name, const Stored& from, int64_t rows,
                  int64_t columns);

// `row` and `column` are the block's place in `to`. `atomic` is 0, or 1 to 3 for sum, max and min.
void writeBlock(Core& core, const Step& step, const Stored& to, int64_t row, int64_t column,
                const Matrix& block, const Narrowing& narrowing, int64_t firstScale, int atomic);

}  // namespace ascend_model
