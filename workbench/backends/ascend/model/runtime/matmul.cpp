// The Matmul object. It checks its tiling against the cube unit's memories, and then computes each
// block of the result straight from the matrices, on the core that asks for it.
#include "ascend_model/matmul.h"

#include "matrices.h"
#include "numbers.h"
#include "tiling.h"

namespace ascend_model {
namespace {

constexpr int64_t kLongestRow = 65535;

// A block of the result, and the part of K that goes into it.
struct Block {
  int64_t row, column, rows, columns, firstK, depth;
};

// Where the matrices of one batch lie. A step of 0 leaves the usual one.
struct BatchPlace {
  int64_t first = 0, rowStep = 0;
};

struct LayoutSizes {
  int64_t b, s, n, g, d;
};

BatchPlace placeOfBatch(LayoutMode layout, const LayoutSizes& sizes, int64_t batch,
                        int64_t elements, int64_t stride) {
  const int64_t heads = std::max<int64_t>(sizes.n * sizes.g, 1), width = heads * sizes.d;
  if (layout == LayoutMode::BSNGD)
    return {batch / heads * sizes.s * width + batch % heads * sizes.d, width};
  if (layout == LayoutMode::SBNGD) return {batch * sizes.d, sizes.b * width};
  return {batch * (stride ? stride : elements)};
}

}  // namespace

struct MatmulWork {
  MatmulWork(Core& core, const MatmulKind& kind)
      : core(core), kind(kind), config(kind.constants.cfg) {}

  void setTiling(const Call& call, const TCubeTiling* given) {
    tiling = given ? *given : TCubeTiling{};
#define ASCEND_MODEL_FIELD(name) \
  if (kind.constants.name != -1) tiling.name = kind.constants.name;
    ASCEND_MODEL_TILING_FIELDS(ASCEND_MODEL_FIELD)
#undef ASCEND_MODEL_FIELD
    if (config.iterateOrder != IterateOrder::UNDEF) tiling.iterateOrder = int(config.iterateOrder);
    if (const std::string fault = tilingFault(tiling, kind); !fault.empty()) {
      fail(call, "bad-tiling", "is given a tiling that does not fit: %s", fault.c_str());
    }
    if (const std::string trait = disagreement(tiling, kind); !trait.empty()) {
      fail(call, "wrong-layout",
           "is given a tiling that was made for other matrices: the host's SetAType, SetBType and "
           "SetCType and the kernel's MatmulType differ in %s",
           trait.c_str());
    }
    m = tiling.singleCoreM, n = tiling.singleCoreN, k = tiling.singleCoreK;
    orgM = tiling.M, orgN = tiling.N, orgKa = tiling.Ka, orgKb = tiling.Kb, orgKc = 0;
    hasTiling = true;
    restart();
  }

  void restart() {
    blocks.clear();
    next = 0;
    isAsync = false;
  }

  Matrix readOperand(const Call& call, const char* name, const MatrixKind& of,
                     const MatrixView& view, int64_t rows, int64_t columns, int64_t wholeRows,
                     int64_t wholeColumns, BatchPlace batch) {
    if (!view.isSet) fail(call, "matmul-misuse", "comes before SetTensor%s", name);
    if (view.isTransposed) std::swap(rows, columns), std::swap(wholeRows, wholeColumns);
    if (of.position == AscendC::TPosition::TSCM) wholeRows = rows, wholeColumns = columns;
    const bool isNz = of.format == CubeFormat::NZ;
    const int64_t rowStep = batch.rowStep ? batch.rowStep : wholeColumns;
    if (isNz ? wholeRows < rows : rows > 1 && rowStep < columns) {
      fail(call, "wrong-layout",
           "takes %ld x %ld elements of %s, which by the tiling or SetOrgShape is only %ld x %ld",
           rows, columns, name, wholeRows, wholeColumns);
    }
    if (!isNz && rowStep > kLongestRow && !config.intrinsicsCheck) {
      fail(call, "bad-tiling",
           "has rows of %ld elements in %s; over %ld need intrinsicsCheck in the MatmulConfig",
           rowStep, name, kLongestRow);
    }
    const int64_t width = isNz ? kBlockBytes * 8 / info(of.type).bits : 0;
    return readMatrix(
        core, call, name,
        {view, of.type, batch.first, rowStep, roundUp(wholeRows, kFractalRows), width}, rows,
        columns);
  }

  // Reads the matrices, and lists the blocks in the order in which Iterate gives them.
  void begin(const Call& call, BatchPlace atA = {}, BatchPlace atB = {}, int64_t firstBias = 0) {
    if (core.isCube && core.activeMatmul && core.activeMatmul != this) {
      fail(call, "matmul-misuse",
           "comes before the End of another Matmul object, which still holds the cube unit's "
           "buffers");
    }
    core.activeMatmul = this;
    left = readOperand(call, "A", kind.a, a, m, k, orgM, orgKa, atA);
    right = readOperand(call, "B", kind.b, b, k, n, orgKb, orgN, atB);
    biasRow = bias.isSet ? readMatrix(core, call, "the bias",
                                      {bias, kind.bias.type, firstBias, n, 0, 0}, 1, n)
                         : Matrix();
    narrowing = {isSummedAsInteger(kind.a.type) ? Type::kI32 : Type::kF32, kind.c.type};
    if (kind.c.type == Type::kI8 || (narrowing.from == Type::kI32 && kind.c.type == Type::kF16))
      readScales(call);
    restart();
    const int64_t down = ceilDiv(m, tiling.baseM), across = ceilDiv(n, tiling.baseN);
    const int64_t depth = config.isPartialOutput ? tiling.baseK : k;
    for (int64_t number = 0; number < down * across; ++number) {
      const int64_t i = tiling.iterateOrder ? number / across : number % down;
      const int64_t j = tiling.iterateOrder ? number % across : number / down;
      if (kind.triangle == Triangle::kUpper ? i > j : kind.triangle == Triangle::kLower && i < j)
        continue;
      const int64_t row = i * tiling.baseM, column = j * tiling.baseN;
      for (int64_t first = 0; first < k; first += depth) {
        blocks.push_back({row, column, std::min<int64_t>(tiling.baseM, m - row),
                          std::min<int64_t>(tiling.baseN, n - column), first,
                          std::min(depth, k - first)});
      }
    }
  }

  void readScales(const Call& call) {
    if (scale) return void(narrowing.scales = {*scale});
    if (!scales.base)
      fail(call, "matmul-misuse", "needs SetQuantScalar or SetQuantVector for a result of %s",
           info(kind.c.type).name);
    core.read(core.ordering.issue(call, PIPE_S), scales, 0, n * sizeof(uint64_t));
    narrowing.scales.resize(n);
    memcpy(narrowing.scales.data(), scales.address, n * sizeof(uint64_t));
  }

  void computeNext(const Call& call, bool accumulates = false) {
    const Block& block = blocks[next++];
    if (accumulates) {
      if (blocks.size() > 1)
        fail(call, "matmul-misuse",
             "adds to the last result only where a core's share is one block");
      if (sums.rows != block.rows || sums.columns != block.columns)
        fail(call, "unset-data", "has no earlier result of this size to add to");
    } else {
      sums = Matrix(block.rows, block.columns);
      for (int64_t row = 0; biasRow.rows && !block.firstK && row < block.rows; ++row) {
        std::copy_n(biasRow.at(0, block.column), block.columns, sums.at(row));
      }
    }
    addProduct(narrowing.from == Type::kI32, sums, {left, a.isTransposed, block.row, block.firstK},
               {right, b.isTransposed, block.firstK, block.column}, block.depth);
    current = block;
  }

  // Writes the current block: in its place in the result, or at the start if it is sequential.
  void write(const Call& call, const Destination& to, BatchPlace batch = {}) {
    if (to.view.isLocal) {
      if (kind.c.position == AscendC::TPosition::GM && !core.isCube)
        fail(call, "wrong-position", "is given a LocalTensor, and the MatmulType of C says GM");
      requireMemory(call, to.view.local, kUb, "its result");
    }
    const int64_t perBlock = kBlockBytes * 8 / info(kind.c.type).bits;
    const int64_t unit = kind.c.format == CubeFormat::ND_ALIGN ? perBlock : 1;
    const bool isNz = kind.c.format == CubeFormat::NZ;
    const int64_t width = !isNz                         ? 0
                          : config.isEnableChannelSplit ? perBlock
                                                        : std::max(perBlock, kFractalRows);
    const int64_t rows = to.isSequential ? current->rows : to.view.isLocal ? m : orgM;
    const int64_t columns = to.isSequential   ? current->columns
                            : batch.rowStep   ? batch.rowStep
                            : to.view.isLocal ? n
                            : orgKc           ? orgKc
                                              : orgN;
    if (!to.isSequential && (isNz ? rows < m : m > 1 && columns < n)) {
      fail(call, "wrong-layout",
           "gives %ld x %ld elements of C, which by the tiling or SetOrgShape is only %ld x %ld", m,
           n, rows, columns);
    }
    // The object orders its own writes, and a copy into the Unified Buffer, by itself.
    core.ordering.barrier(PIPE_FIX);
    if (!core.isCube) core.ordering.wait(PIPE_FIX, core.ordering.signal(PIPE_MTE3));
    const Step step = core.ordering.issue(call, to.view.isLocal ? PIPE_S : PIPE_FIX);
    const Stored stored{
        to.view, kind.c.type, batch.first, roundUp(columns, unit), roundUp(rows, kFractalRows),
        width,   unit};
    writeBlock(core, step, stored, to.isSequential ? 0 : current->row,
               to.isSequential ? 0 : current->column, sums, narrowing, current->column, to.atomic);
  }

  void writeToL0C(const Call& call, const Local& product) {
    coreOfKind(call, true);
    requireMemory(call, product, kL0C, "its result");
    MatrixView view;
    view.local = product, view.isSet = view.isLocal = true;
    const int64_t rows = roundUp(current->rows, kFractalRows);
    core.ordering.barrier(PIPE_M);
    writeBlock(core, core.ordering.issue(call, PIPE_M),
               {view, narrowing.from, 0, 0, rows, kFractalRows}, 0, 0, sums,
               {narrowing.from, narrowing.from}, 0, 0);
    core.resultRows.assign(
        product.address,
        product.address + rows * roundUp(current->columns, kFractalRows) * sizeof(Word), rows);
  }

  void writeAll(const Call& call, const Destination& to, BatchPlace batch = {}) {
    while (next < blocks.size()) {
      computeNext(call);
      write(call, to, batch);
    }
    restart();
    current.reset();
  }

  // A vector core's request is over when it returns, unless it was asynchronous.
  void finish(bool isSync, bool willWait = false) {
    owesWait = !isSync && willWait;
    if (isSync && !core.isCube) core.ordering.wait(PIPE_S, core.ordering.signal(PIPE_FIX));
  }

  void takeBlock(const Call& call, bool isSync) {
    if (isSync == isAsync && !core.isCube && !blocks.empty())
      fail(call, "matmul-misuse", "and Iterate must both be synchronous, or both asynchronous");
    if (isAsync) {
      if (next == blocks.size())
        fail(call, "matmul-misuse", "would hang: Iterate gave only %zu blocks", blocks.size());
      computeNext(call);
    }
    if (!current) fail(call, "matmul-misuse", "would hang: no Iterate has computed a block for it");
  }

  const Global& requireWorkspace(const Call& call, int64_t elements) {
    if (!workspace.base)
      fail(call, "missing-workspace",
           "keeps its results in global memory; call SetWorkspace first");
    core.locate(call, workspace, 0, elements * info(kind.c.type).bits / 8);
    return workspace;
  }

  Core& core;
  const MatmulKind& kind;
  const MatmulConfig& config;
  TCubeTiling tiling;
  bool hasTiling = false;
  int64_t m = 0, n = 0, k = 0, orgM = 0, orgN = 0, orgKa = 0, orgKb = 0, orgKc = 0;
  MatrixView a, b, bias;
  Global workspace, scales;
  std::optional<uint64_t> scale;

  Matrix left, right, biasRow, sums;
  Narrowing narrowing{};
  std::vector<Block> blocks;  // Empty until the first Iterate.
  size_t next = 0;
  std::optional<Block> current;
  bool isAsync = false, owesWait = false;
};

bool startMatmuls(const Call& call, bool isCubeOnly, const void* workspace) {
  Core& core = currentCore(call);
  const CoreMix mix = core.launch.mix.value_or(CoreMix{});
  if (!mix.cubes) coreOfKind(call, true);
  livePipe(call);
  if (isCubeOnly || !mix.vectors) return core.isCube;
  if (!workspace) {
    fail(call, "missing-workspace",
         "has no system workspace; give the kernel a __kfc_workspace__ parameter, and "
         "GetLibApiWorkSpaceSize() bytes for it");
  }
  const Allocation* allocation = globalMemory().find(workspace);
  const int64_t bytes =
      allocation ? allocation->data + allocation->bytes - static_cast<const uint8_t*>(workspace)
                 : 0;
  if (bytes < kSystemWorkspaceBytes && (allocation || !isLibrary)) {
    fail(call, "missing-workspace",
         "needs a system workspace of GetLibApiWorkSpaceSize() = %ld bytes of device memory, and "
         "is given %ld",
         kSystemWorkspaceBytes, bytes);
  }
  takeWorkspace(workspace);
  core.launch.usesSystemWorkspace = true;
  return !core.isCube;
}

void MatmulBase::attach(const Call& call, const TCubeTiling* tiling) {
  Core& core = currentCore(call);
  index_ = core.matmuls.size();
  core.matmuls.push_back(std::make_shared<MatmulWork>(core, *kind_));
  if (tiling || kind_->constants.singleCoreM > 0) core.matmuls.back()->setTiling(call, tiling);
}

MatmulWork& MatmulBase::work(const Call& call) const {
  Core& core = currentCore(call);
  if (index_ < 0 || index_ >= std::ssize(core.matmuls))
    fail(call, "matmul-misuse", "comes before REGIST_MATMUL_OBJ for its object");
  MatmulWork& work = *core.matmuls[index_];
  if (!work.hasTiling)
    fail(call, "bad-tiling", "has no tiling; give one to REGIST_MATMUL_OBJ or Init");
  return work;
}

void MatmulBase::Init(const TCubeTiling* tiling, AscendC::TPipe*, Site site) {
  const Call call{"Init", site};
  Core& core = currentCore(call);
  if (index_ < 0 && core.isCube) return attach(call, tiling);
  if (index_ < 0) fail(call, "matmul-misuse", "comes before REGIST_MATMUL_OBJ for its object");
  core.matmuls[index_]->setTiling(call, tiling);
}

void MatmulBase::SetOrgShape(int m, int n, int ka, int kb, int kc, Site site) {
  MatmulWork& it = work({"SetOrgShape", site});
  it.orgM = m, it.orgN = n, it.orgKa = ka, it.orgKb = kb, it.orgKc = kc;
  it.restart();
}

void MatmulBase::setShape(const Call& call, int m, int n, int k) {
  MatmulWork& it = work(call);
  for (const int size : {m, n, k}) {
    if (size <= 0 && size != -1)
      fail(call, "bad-parameter", "is given a size of %d; a core with no share must not multiply",
           size);
  }
  if (m > 0) it.m = m;
  if (n > 0) it.n = n;
  if (k > 0) it.k = k;
  it.restart();
}

void MatmulBase::setOperand(const Call& call, bool isLeft, const MatrixView& view) {
  MatmulWork& it = work(call);
  const MatrixKind& kind = isLeft ? kind_->a : kind_->b;
  if (view.isLocal == (kind.position == AscendC::TPosition::GM)) {
    fail(call, "wrong-position", "is given a %s, which is not where its MatmulType says",
         view.isLocal ? "LocalTensor" : "GlobalTensor");
  }
  if (view.isLocal) requireMemory(call, view.local, memoryOf(kind.position), "its matrix");
  if (view.isTransposed != kind.canTranspose && (view.isTransposed || info(kind.type).bits != 16)) {
    fail(call, "wrong-layout",
         "is told that the matrix is %stransposed, and ISTRANS of its MatmulType is %s",
         view.isTransposed ? "" : "not ", kind.canTranspose ? "true" : "false");
  }
  if (isLeft && view.isTransposed && kind.type == Type::kI4)
    fail(call, "unsupported-type", "cannot transpose int4b_t");
  (isLeft ? it.a : it.b) = view;
  it.restart();
}

void MatmulBase::setBias(const Call& call, const MatrixView& view) {
  MatmulWork& it = work(call);
  if (view.isSet && !(it.tiling.isBias && it.config.enableSetBias)) {
    fail(call, "bad-tiling",
         "needs a tiling with room for a bias; call EnableBias(true) on the host");
  }
  it.bias = view;
  it.restart();
}

void MatmulBase::setWorkspace(const Call& call, const Global& workspace) {
  work(call).workspace = workspace;
}
void MatmulBase::SetQuantScalar(uint64_t scale, Site site) {
  work({"SetQuantScalar", site}).scale = scale;
}

void MatmulBase::SetQuantVector(const AscendC::GlobalTensor<uint64_t>& scales, Site site) {
  MatmulWork& it = work({"SetQuantVector", site});
  it.scales = scales.view;
  it.scale.reset();
}

bool MatmulBase::iterate(const Call& call, bool isSync, bool accumulates, const Local* product) {
  MatmulWork& it = work(call);
  if (it.config.scheduleType == ScheduleType::OUTER_PRODUCT) {
    fail(call, "unsupported",
         "with ScheduleType::OUTER_PRODUCT is not on the CPU model; IterateAll is");
  }
  if (it.blocks.empty()) {
    it.begin(call);
    it.isAsync = !isSync && !it.core.isCube;
    if (it.isAsync && kind_->c.position != AscendC::TPosition::GM)
      it.requireWorkspace(call, it.m * it.n);
  }
  if (it.next == it.blocks.size()) {
    it.restart();
    return false;
  }
  if (!it.isAsync) it.computeNext(call, accumulates);
  if (product) it.writeToL0C(call, *product);
  return true;
}

void MatmulBase::getBlock(const Call& call, bool isSync, const Destination& given,
                          const MatrixView& copy) {
  MatmulWork& it = work(call);
  it.takeBlock(call, isSync);
  Destination to = given;
  to.isSequential |=
      it.isAsync && to.view.isLocal;  // It comes from the workspace, as it lies there.
  it.write(call, to);
  if (copy.isSet) it.write(call, {copy, 0, to.isSequential});
  it.finish(true);
}

Global MatmulBase::getBlockInWorkspace(const Call& call, bool isSync) {
  MatmulWork& it = work(call);
  it.takeBlock(call, isSync);
  Destination to{{}, 0, true};
  to.view.global = it.requireWorkspace(call, 0);
  to.view.global.address +=
      (it.next - 1) * it.tiling.baseM * it.tiling.baseN * info(kind_->c.type).bits / 8;
  it.write(call, to);
  it.finish(true);
  return to.view.global;
}

void MatmulBase::iterateAll(const Call& call, bool isSync, bool willWait, const Destination& to) {
  MatmulWork& it = work(call);
  if (to.isSequential) fail(call, "bad-parameter", "does not take enSequentialWrite on dav-2201");
  it.begin(call);
  it.writeAll(call, to);
  it.finish(isSync, willWait);
}

void MatmulBase::iterateBatches(const Call& call, bool isSync, bool willWait,
                                const Destination& given, const Batches& batches) {
  MatmulWork& it = work(call);
  const TCubeTiling& t = it.tiling;
  if (it.core.isCube)
    fail(call, "unsupported", "on a cube core is not on the CPU model; from a vector core it is");
  const int64_t each = std::max(batches.a, batches.b), count = batches.loops * each;
  if (kind_->a.layout == LayoutMode::NONE || kind_->a.layout != kind_->b.layout) {
    fail(call, "wrong-layout",
         "needs one LayoutMode, other than NONE, in the MatmulType of A and B");
  }
  if (!batches.a || !batches.b || each % batches.a || each % batches.b) {
    fail(call, "bad-parameter", "is given %ld and %ld batches; one count must divide the other",
         batches.a, batches.b);
  }
  Destination to = given;
  if (!to.view.isSet) to.view.global = it.requireWorkspace(call, count * it.m * it.n);
  for (int64_t i = 0; i < count; ++i) {
    it.begin(call,
             placeOfBatch(
                 kind_->a.layout,
                 {t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD},
                 i / (each / batches.a), it.m * it.k, batches.strideA),
             placeOfBatch(
                 kind_->b.layout,
                 {t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD},
                 i / (each / batches.b), it.k * it.n, batches.strideB),
             it.config.isBiasBatch ? i * it.n : 0);
    it.writeAll(call, to,
                placeOfBatch(kind_->c.layout,
                             {t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG,
                              t.CLayoutInfoS2},
                             i, it.m * it.n, 0));
  }
  it.finish(isSync, willWait);
}

void MatmulBase::wait(const Call& call) {
  MatmulWork& it = work(call);
  if (!it.owesWait && !it.core.isCube)
    fail(call, "matmul-misuse",
         "would hang: no asynchronous call was told that it will be waited for");
  it.finish(true);
}

void MatmulBase::End(Site site) {
  MatmulWork& it = work({"End", site});
  it.restart();
  it.left = it.right = {};
  if (it.core.activeMatmul == &it) it.core.activeMatmul = nullptr;
}

}  // namespace ascend_model
