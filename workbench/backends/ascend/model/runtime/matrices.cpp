#include "matrices.h"

#include "numbers.h"

namespace ascend_model {
namespace {

const uint8_t* readElements(Core& core, const Step& step, const char* name, const Stored& from,
                            int64_t first, int64_t count) {
  const int bits = info(from.type).bits;
  if ((from.first + first) * bits % 8)
    fail(step.call, "misaligned", "needs rows of an even length for int4b_t");
  const int64_t offset = (from.first + first) * bits / 8, bytes = ceilDiv(count * bits, 8);
  if (from.view.isLocal) {
    const int64_t address = core.read(step, from.view.local, offset, bytes);
    core.local.requireSet(step.call, address, bytes);
    return core.local.data(address);
  }
  const uint8_t* elements = from.view.global.address + offset;
  if (const Allocation* allocation = core.read(step, from.view.global, offset, bytes)) {
    forEachUnwritten(*allocation, elements, bytes, ceilDiv(bits, 8), [&](int64_t, int64_t) {
      fail(step.call, "unset-data", "reads a part of %s that nothing has written", name);
    });
  }
  return elements;
}

template <typename T, int atomic>
void combineAs(void* total, const void* value) {
  const T a = elementAt<T>(total, 0), b = elementAt<T>(value, 0);
  const T result = atomic == 1 ? T(a + b) : (atomic == 2) == (a < b) ? b : a;
  memcpy(total, &result, sizeof result);
}

template <typename T>
Combine combineAs(int atomic) {
  return atomic == 1 ? combineAs<T, 1> : atomic == 2 ? combineAs<T, 2> : combineAs<T, 3>;
}

Combine combineFor(Type type, int atomic) {
  if (!atomic) return nullptr;
  if (type == Type::kF16) return combineAs<half>(atomic);
  if (type == Type::kBf16) return combineAs<bfloat16_t>(atomic);
  if (type == Type::kI8) return combineAs<int8_t>(atomic);
  return type == Type::kI32 ? combineAs<int32_t>(atomic) : combineAs<float>(atomic);
}

}  // namespace

Matrix readMatrix(Core& core, const Call& call, const char* name, const Stored& from, int64_t rows,
                  int64_t columns) {
  // The object waits for what its own core is still writing, as the scalar unit does.
  const Step step = core.ordering.issue(call, PIPE_S);
  const int64_t width = from.stripWidth, bits = info(from.type).bits;
  // The last element shows an overrun before the matrix takes any memory.
  readElements(core, step, name, from, width ? 0 : (rows - 1) * from.rowStep, width ? 1 : columns);
  Matrix matrix(rows, columns);
  if (width) {
    for (int64_t column = 0; column < columns; column += width) {
      const uint8_t* strip =
          readElements(core, step, name, from, column * from.stripRows, rows * width);
      for (int64_t row = 0; row < rows; ++row)
        widen(from.type, strip + row * width * bits / 8, std::min(width, columns - column),
              matrix.at(row, column));
    }
    return matrix;
  }
  const int64_t together = from.rowStep == columns ? rows : 1;
  for (int64_t row = 0; row < rows; row += together) {
    widen(from.type, readElements(core, step, name, from, row * from.rowStep, together * columns),
          together * columns, matrix.at(row));
  }
  return matrix;
}

void writeBlock(Core& core, const Step& step, const Stored& to, int64_t firstRow,
                int64_t firstColumn, const Matrix& block, const Narrowing& narrowing,
                int64_t firstScale, int atomic) {
  if (atomic > 3)
    fail(step.call, "bad-parameter", "is given an enAtomic of %d; it is 0 to 3", atomic);
  if (to.view.isLocal) requireAligned(step.call, to.view.local);
  const int size = info(to.type).bits / 8;
  const Combine combine = combineFor(to.type, atomic);
  const int64_t width = to.stripWidth ? to.stripWidth : roundUp(block.columns, to.rowUnit);
  std::vector<uint8_t> elements(width * size);
  for (int64_t done = 0; done < block.columns; done += width) {
    std::ranges::fill(elements, 0);
    for (int64_t row = 0; row < block.rows; ++row) {
      narrowing.apply(block.at(row, done), firstScale + done, std::min(width, block.columns - done),
                      elements.data());
      const int64_t column = firstColumn + done;
      const int64_t first = to.stripWidth ? column * to.stripRows + (firstRow + row) * width
                                          : (firstRow + row) * to.rowStep + column;
      const int64_t offset = (to.first + first) * size, bytes = elements.size();
      if (!to.view.isLocal) {
        storeGlobal(core, step, to.view.global, offset, elements.data(), bytes, combine, size);
        continue;
      }
      const int64_t address = core.write(step, to.view.local, offset, bytes);
      memcpy(core.local.data(address), elements.data(), bytes);
      core.local.markSet(address, bytes);
    }
  }
}

}  // namespace ascend_model
