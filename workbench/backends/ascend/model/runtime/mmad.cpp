// Mmad, which multiplies L0A by L0B into L0C, and Fixpipe, which copies the product out.
#include "cube.h"
#include "numbers.h"
#include "product.h"

namespace ascend_model {
namespace {

constexpr int64_t kLargestSide = 4095;
constexpr int64_t kResultRowBytes = kFractalRows * sizeof(Word);
// Above this many fractals of result, the hardware orders one Mmad after the other by itself.
constexpr int64_t kSelfOrderedFractals = 10;

// A matrix in L0A or L0B. Each of its lines, a row of A or a column of B, runs along K.
struct Side {
  const char* name;
  const char* layout;
  const Local& tensor;
  int64_t lines;
  int64_t lineStep, depthStep;  // From one fractal to the next, in fractals.

  int64_t offset(int64_t line, int64_t depth) const {
    return (line * lineStep + depth * depthStep) * kFractalBytes;
  }
};

// Fractals that come from one matrix must lie as they did there.
void checkLayout(Core& core, const Call& call, const Side& side, int64_t depthFractals) {
  auto at = [&](int64_t line, int64_t depth) {
    const int64_t address = side.tensor.address + side.offset(line, depth);
    Source source =
        core.local.isWhollyUnset(address, kBlockBytes) ? Source{} : core.local.source(address);
    if (source.isTransposed) std::swap(source.row, source.column);
    return source;
  };
  for (int64_t line = 0; line < ceilDiv(side.lines, kFractalRows); ++line) {
    for (int64_t depth = 0; depth < depthFractals; ++depth) {
      const Source it = at(line, depth), before = at(line, 0), above = at(0, depth);
      auto isKin = [&](const Source& other) { return it.matrix && it.matrix == other.matrix; };
      const bool leavesLine =
          isKin(before) && (it.row != before.row || (depth && it.column == before.column));
      const bool leavesDepth =
          isKin(above) && (it.column != above.column || (line && it.row == above.row));
      if (!leavesLine && !leavesDepth) continue;
      const Source& source = core.local.source(side.tensor.address + side.offset(line, depth));
      fail(call, "wrong-layout",
           "needs %s in the %s layout, and its fractal %ld is out of place: it holds the matrix "
           "from row %d, column %d, %s; check the strides and the transposes of LoadData, and the "
           "sizes given here",
           side.name, side.layout, side.offset(line, depth) / kFractalBytes, source.row,
           source.column, source.isTransposed ? "transposed" : "not transposed");
    }
  }
}

// Returns a row for each line. A line with an unset element is noted in `unsetAt`, by its address.
Matrix unpack(Core& core, const Step& step, Type type, const Side& side, int64_t depth,
              bool isVector, std::vector<int64_t>& unsetAt) {
  const int bits = info(type).bits;
  const int64_t perBlock = kBlockBytes * 8 / bits, depthFractals = ceilDiv(depth, perBlock);
  requireAligned(step.call, side.tensor, kFractalBytes);
  const int64_t bytes =
      isVector
          ? depthFractals * kBlockBytes
          : side.offset(ceilDiv(side.lines, kFractalRows) - 1, depthFractals - 1) + kFractalBytes;
  const int64_t start = core.read(step, side.tensor, 0, bytes);
  if (!isVector) checkLayout(core, step.call, side, depthFractals);
  const bool isSet = core.local.isSet(start, bytes);
  Matrix matrix(side.lines, depth);
  unsetAt.assign(side.lines, 0);
  for (int64_t line = 0; line < side.lines; ++line) {
    for (int64_t part = 0; part < depthFractals; ++part) {
      const int64_t address = start + (isVector ? part * kBlockBytes
                                                : side.offset(line / kFractalRows, part) +
                                                      line % kFractalRows * kBlockBytes);
      const int64_t count = std::min(perBlock, depth - part * perBlock);
      widen(type, core.local.data(address), count, matrix.at(line, part * perBlock));
      for (int64_t i = 0; !isSet && !unsetAt[line] && i < count * bits / 8; ++i) {
        if (!core.local.isSet(address + i, 1)) unsetAt[line] = address + i;
      }
    }
  }
  if (std::ranges::count(unsetAt, 0) == 0) core.local.failUnset(step.call, unsetAt[0]);
  return matrix;
}

// A product lies in L0C in strips of 16 columns, each with the rows rounded up to 16.
void requireResultRows(Core& core, const Call& call, int64_t address, int64_t bytes, int64_t rows,
                       const char* given) {
  core.resultRows.forEach(address, address + bytes, [&](int64_t, int64_t, int64_t actual) {
    if (actual == rows) return;
    fail(call, "wrong-layout",
         "takes the product in L0C to have strips of %ld rows, by its %s, and Mmad wrote strips of "
         "%ld",
         rows, given, actual);
  });
}

void checkUnitFlag(const Call& call, int flag) {
  if (flag == 1 || flag > 3)
    fail(call, "bad-parameter", "is given a unitFlag of %d; it is 0, 2 or 3", flag);
}

Narrowing narrowingFor(Core& core, const Step& step, Type to, Type from, const Local* scales,
                       const AscendC::FixpipeParamsV220& params) {
  const bool isFloat = from == Type::kF32, isByte = info(to).bits == 8;
  const bool fits[] = {to == from,
                       isFloat && to == Type::kF16,
                       isFloat && to == Type::kBf16,
                       !isFloat && to == Type::kF16,
                       !isFloat && to == Type::kF16,
                       isFloat && isByte,
                       isFloat && isByte,
                       !isFloat && isByte,
                       !isFloat && isByte};
  const QuantMode_t mode = params.quantPre;
  if (mode >= std::size(fits) || !fits[mode]) {
    fail(step.call, "unsupported-type", "is given a quantPre that does not turn %s into %s",
         info(from).name, info(to).name);
  }
  Narrowing narrowing{from, to, params.reluEn};
  if (mode == DEQF16 || mode == QF322B8_PRE || mode == REQ8) narrowing.scales = {params.deqScalar};
  if (mode == VDEQF16 || mode == VQF322B8_PRE || mode == VREQ8) {
    if (!scales) fail(step.call, "bad-parameter", "needs a tensor of scales in this mode");
    requireMemory(step.call, *scales, kL1, "its scales");
    const int64_t bytes = params.nSize * sizeof(uint64_t),
                  address = core.read(step, *scales, 0, bytes);
    core.local.requireSet(step.call, address, bytes);
    narrowing.scales.resize(params.nSize);
    memcpy(narrowing.scales.data(), core.local.data(address), bytes);
  }
  return narrowing;
}

// Checks one matrix of Fixpipe's source, and returns it by rows.
Matrix readProduct(Core& core, const Step& step, const Local& src, int64_t start,
                   const AscendC::FixpipeParamsV220& params) {
  Matrix product(params.mSize, params.nSize);
  for (int64_t column = 0; column < product.columns; column += kFractalRows) {
    const int64_t bytes = product.rows * kResultRowBytes,
                  count = std::min(kFractalRows, product.columns - column);
    const int64_t offset = start + column / kFractalRows * params.srcStride * kResultRowBytes;
    if (product.columns > kFractalRows) {
      requireResultRows(core, step.call, src.address + offset, kResultRowBytes, params.srcStride,
                        "srcStride");
    }
    const int64_t address = core.read(step, src, offset, bytes);
    if (params.unitFlag) {
      bool isReleased = false;
      core.unitFlags.forEach(address, address + 1,
                             [&](int64_t, int64_t, bool) { isReleased = true; });
      if (!isReleased)
        fail(step.call, "flag-misuse",
             "would hang: no Mmad with a unitFlag of 3 has released this part of L0C");
      if (params.unitFlag == 3)
        core.unitFlags.erase(address,
                             address + roundUp(product.rows, kFractalRows) * kResultRowBytes);
    }
    for (int64_t row = 0; row < product.rows; ++row) {
      core.local.requireSet(step.call, address + row * kResultRowBytes, count * sizeof(Word));
      memcpy(product.at(row, column), core.local.data(address + row * kResultRowBytes),
             count * sizeof(Word));
    }
  }
  return product;
}

}  // namespace

void multiply(const Call& call, Type type, const Local& c, const Local& a, const Local& b,
              const Local* bias, const AscendC::MmadParams& params) {
  Core& core = coreOfKind(call, true);
  LocalMemory& local = core.local;
  requireMemory(call, c, kL0C, "its result");
  requireMemory(call, a, kL0A, "its left matrix");
  requireMemory(call, b, kL0B, "its right matrix");
  requireAligned(call, c, kFractalRows * kResultRowBytes);
  checkUnitFlag(call, params.unitFlag);
  const int64_t m = params.m, n = params.n, k = params.k;
  if (std::max({m, n, k}) > kLargestSide)
    fail(call, "bad-parameter", "takes sizes of up to %ld", kLargestSide);
  if (!m || !n || !k) return;

  const int64_t rows = roundUp(m, kFractalRows), strips = ceilDiv(n, kFractalRows);
  const int64_t bytes = rows * strips * kResultRowBytes;
  if (m / kFractalRows * (n / kFractalRows) >= kSelfOrderedFractals) core.ordering.barrier(PIPE_M);
  if (params.unitFlag) {
    core.unitFlags.forEach(c.address, c.address + bytes, [&](int64_t, int64_t, bool) {
      fail(call, "flag-misuse",
           "would hang: no Fixpipe with a unitFlag of 3 has taken the last product from this part "
           "of L0C");
    });
    core.ordering.wait(PIPE_M, core.ordering.signal(PIPE_FIX));
    if (params.unitFlag == 3) core.unitFlags.assign(c.address, c.address + bytes, true);
  }
  const Step step = core.ordering.issue(call, PIPE_M);
  const int64_t perBlock = kBlockBytes * 8 / info(type).bits;
  const int64_t paddedDepth = params.kDirectionAlign ? roundUp(k, kFractalRows) : k;
  std::vector<int64_t> unsetRows, unsetColumns;
  const Matrix left = unpack(core, step, type, {"A", "Zz", a, m, ceilDiv(paddedDepth, perBlock), 1},
                             k, m == 1, unsetRows);
  Matrix right = unpack(core, step, type, {"B", "Zn", b, n, 1, strips}, k, false, unsetColumns);
  const int64_t address = core.write(step, c, 0, bytes);
  auto placeOf = [&](int64_t row, int64_t column) {
    return address + (column / kFractalRows * rows + row) * kResultRowBytes +
           column % kFractalRows * int64_t{sizeof(Word)};
  };

  const Local wholeTable{kMemories[kBiasTable].base, kLocalBytes, kMemories[kBiasTable].base,
                         kLocalBytes};
  const bool startsFromZero = params.cmatrixInitVal && !params.isBias;
  const Local* table = bias && memoryAt(bias->begin) != kL0C              ? bias
                       : !bias && !startsFromZero && params.cmatrixSource ? &wholeTable
                                                                          : nullptr;
  const bool accumulates = !table && (bias || !startsFromZero);
  Matrix product(m, strips * kFractalRows);
  if (table) {
    requireMemory(call, *table, kBiasTable, "its bias");
    requireAligned(call, *table, kMemories[kBiasTable].alignment);
    const int64_t from = core.read(step, *table, 0, n * sizeof(Word));
    for (int64_t row = 0; row < m; ++row)
      memcpy(product.at(row), local.data(from), n * sizeof(Word));
    for (int64_t column = 0; column < n; ++column) {
      if (!local.isSet(from + column * sizeof(Word), sizeof(Word)))
        unsetColumns[column] = from + column * sizeof(Word);
    }
  } else if (accumulates) {
    if (bias && bias->address != c.address)
      fail(call, "wrong-position", "takes a bias in L0C only if that is its result");
    if (local.isWhollyUnset(address, bytes)) local.failUnset(call, address);
    if (strips > 1) requireResultRows(core, call, address, bytes, rows, "m");
    for (int64_t row = 0; row < m; ++row) {
      for (int64_t column = 0; column < n; column += kFractalRows)
        memcpy(product.at(row, column), local.data(placeOf(row, column)), kResultRowBytes);
    }
  }
  right.words.resize(product.columns * k);  // Zeros fill the last strip.
  addProduct(isSummedAsInteger(type), product, {left, false}, {right, true}, k);

  core.resultRows.assign(address, address + bytes, rows);
  if (!accumulates) local.markSet(address, bytes);
  for (int64_t column = 0; column < n; column += kFractalRows) {
    for (int64_t row = 0; row < m; ++row)
      memcpy(local.data(placeOf(row, column)), product.at(row, column), kResultRowBytes);
    if (m < rows) local.markUnset(placeOf(m, column), (rows - m) * kResultRowBytes);
    for (int64_t row = 0; row < m; ++row) {
      if (unsetRows[row])
        local.markUnset(placeOf(row, column), kResultRowBytes,
                        local.derivedOrigin(call, unsetRows[row]));
    }
  }
  for (int64_t column = 0; column < n; ++column) {
    for (int64_t row = 0; unsetColumns[column] && row < m; ++row) {
      local.markUnset(placeOf(row, column), sizeof(Word),
                      local.derivedOrigin(call, unsetColumns[column]));
    }
  }
}

void copyProductOut(const Call& call, Type to, Type from, const Global& dst, const Local& src,
                    const Local* scales, const AscendC::FixpipeParamsV220& params, bool asRows) {
  Core& core = coreOfKind(call, true);
  requireMemory(call, src, kL0C, "its source");
  requireAligned(call, src, kResultRowBytes);
  checkUnitFlag(call, params.unitFlag);
  if (!params.mSize || !params.nSize || !params.ndNum) return;
  const int size = info(to).bits / 8;
  const int64_t width = asRows                  ? params.nSize
                        : params.isChannelSplit ? 8
                        : size == 1             ? 32
                                                : kFractalRows;
  if (params.nSize > kLargestSide || (!asRows && params.nSize % std::min(width, kFractalRows))) {
    fail(call, "bad-parameter",
         "is given an nSize of %d; it is at most %ld, and whole strips for NZ", params.nSize,
         kLargestSide);
  }
  if (params.isChannelSplit && (asRows || to != Type::kF32))
    fail(call, "bad-parameter", "splits channels only of float, as NZ");
  const bool rowsOverlap =
      asRows ? params.mSize > 1 && params.dstStride < params.nSize
             : params.nSize > width && params.dstStride * kBlockBytes < params.mSize * width * size;
  if (rowsOverlap) {
    fail(
        call, "wrong-layout",
        "writes one part of the product over another; dstStride is %u, and counts %s",
        params.dstStride,
        asRows ? "the elements from one row to the next" : "the blocks from one strip to the next");
  }
  if (params.unitFlag) core.ordering.wait(PIPE_FIX, core.ordering.signal(PIPE_M));
  const Step step = core.ordering.issue(call, PIPE_FIX);
  const Narrowing narrowing = narrowingFor(core, step, to, from, scales, params);
  std::vector<uint8_t> elements(width * size);
  for (int64_t number = 0; number < (asRows ? params.ndNum : 1); ++number) {
    const Matrix product = readProduct(
        core, step, src, number * params.srcNdStride * kFractalRows * kResultRowBytes, params);
    for (int64_t column = 0; column < product.columns; column += width) {
      const int64_t count = std::min(width, product.columns - column);
      for (int64_t row = 0; row < product.rows; ++row) {
        const int64_t offset =
            asRows ? (number * params.dstNdStride + row * params.dstStride) * size
                   : column / width * params.dstStride * kBlockBytes + row * count * size;
        narrowing.apply(product.at(row, column), column, count, elements.data());
        storeGlobal(core, step, dst, offset, elements.data(), count * size, core.atomic,
                    core.atomicBytes);
      }
    }
  }
}

}  // namespace ascend_model
