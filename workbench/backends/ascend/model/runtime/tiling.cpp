#include "tiling.h"

#include <bit>
#include <cstdio>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "ascend_model/matmul_tiling.h"
#include "numbers.h"
#include "report.h"

namespace ascend_model {
namespace {

using Sizes = TilingRequest::Sizes;

constexpr int64_t kSumBytes = 4;
constexpr int64_t kUsualBaseM = 128, kUsualBaseN = 256;
// A core's share is not cut below this, unless the caller asks for it.
constexpr int64_t kSmallestShare = 64;

// The model keeps the types that the host tiled for in this field, which the vendor reserves.
constexpr int32_t TCubeTiling::* kTypesField = &TCubeTiling::singleBatchN;
constexpr int32_t kTypesMark = 0x5a << 16;

std::string lastFailure;

int64_t orElse(int64_t value, int64_t otherwise) { return value > 0 ? value : otherwise; }
int64_t elementsPerBlock(Type type) { return kBlockBytes * 8 / info(type).bits; }
int64_t bytesOf(int64_t count, Type type) { return count * info(type).bits / 8; }

MatrixKind kindFrom(const TilingRequest::Matrix& matrix) {
  using matmul_tiling::DataType;
  static const std::map<DataType, Type> types = {
      {DataType::DT_FLOAT, Type::kF32}, {DataType::DT_FLOAT16, Type::kF16},
      {DataType::DT_INT8, Type::kI8},   {DataType::DT_INT32, Type::kI32},
      {DataType::DT_UINT8, Type::kU8},  {DataType::DT_BF16, Type::kBf16},
      {DataType::DT_INT4, Type::kI4},   {DataType::DT_BFLOAT16, Type::kBf16}};
  return {AscendC::TPosition(matrix.position), CubeFormat(matrix.format), types.at(matrix.type),
          matrix.isTransposed, LayoutMode::NONE};
}

// What a tiling depends on. Matrices of 2-byte elements tile alike, transposed or not.
struct Trait {
  const char* name;
  int value;  // -1 if it does not matter.
};

std::array<Trait, 6> traitsOf(const MatmulKind& kind) {
  const int bits = info(kind.a.type).bits;
  const bool staysInL0C = kind.c.position == AscendC::TPosition::CO1;
  return {{{"the size of the inputs' elements", std::countr_zero(unsigned(bits)) - 2},
           {"the format of A", kind.a.format == CubeFormat::NZ},
           {"the format of B", kind.b.format == CubeFormat::NZ},
           {"the format of C", staysInL0C ? -1 : kind.c.format == CubeFormat::NZ},
           {"whether A is transposed", bits != 16 && kind.a.canTranspose},
           {"whether B is transposed", bits != 16 && kind.b.canTranspose}}};
}

int64_t l1Bytes(const TCubeTiling& it, const MatmulKind& kind) {
  const int64_t blocks = int64_t{it.baseM} * it.depthA1 + int64_t{it.baseN} * it.depthB1;
  return bytesOf(blocks * it.baseK, kind.a.type) +
         (it.isBias ? bytesOf(it.baseN, kind.bias.type) : 0);
}

// How one side of the result may be shared out among the cores.
struct Cut {
  int64_t size, parts;
  bool isExact;
};

std::vector<Cut> cutsOf(const TilingRequest& request, int32_t Sizes::* side, int64_t length,
                        int64_t unit, bool staysWhole) {
  if (const int64_t given = std::min<int64_t>(request.single.*side, length); given > 0) {
    return {{given, ceilDiv(length, given), true}};
  }
  unit = std::lcm(unit, orElse(request.singleUnit.*side, 1));
  const int64_t base = request.base.*side,
                least = orElse(
                    request.leastSingle.*side,
                    orElse(base, std::min<int64_t>(kSmallestShare,
                                                   orElse(request.mostSingle.*side, length))));
  if (base > 0) unit = std::lcm(unit, base);
  std::vector<Cut> cuts;
  for (int64_t parts = 1; parts <= (staysWhole ? 1 : request.cores); ++parts) {
    const int64_t size = std::min(roundUp(ceilDiv(length, parts), unit), length);
    const bool isAllowed =
        (size >= least || parts == 1) && size <= orElse(request.mostSingle.*side, length);
    if (isAllowed && ceilDiv(length, size) == parts)
      cuts.push_back({size, parts, length % size == 0});
  }
  return cuts;
}

// Ties go as the vendor's samples expect: N is cut first if the blocks are fixed, and otherwise M.
// Kernels often handle no tail, and launch half as many blocks as there are shares. So equal
// shares, and an even number of them, are worth up to twice the work for a core.
bool shareOut(const TilingRequest& request, const MatmulKind& kind, const Sizes& shape,
              TCubeTiling& tiling) {
  const int64_t unit = std::max(kFractalRows, elementsPerBlock(kind.a.type));
  const bool hasFixedBase = request.base.m > 0 || request.base.n > 0;
  std::optional<std::tuple<int64_t, int64_t, int64_t>> best;
  for (const Cut& m : cutsOf(request, &Sizes::m, shape.m, kFractalRows,
                             kind.a.position == AscendC::TPosition::TSCM)) {
    for (const Cut& n :
         cutsOf(request, &Sizes::n, shape.n, unit, kind.b.position == AscendC::TPosition::TSCM)) {
      const int64_t cores = m.parts * n.parts;
      if (cores > request.cores && (request.single.m <= 0 || request.single.n <= 0)) continue;
      const int64_t cost = m.size * n.size * (m.isExact && n.isExact ? 1 : 2) * (cores % 2 ? 2 : 1);
      const std::tuple rank{cost, hasFixedBase ? n.size : m.size + n.size, m.size};
      if (best && *best <= rank) continue;
      best = rank;
      tiling.singleCoreM = m.size, tiling.singleCoreN = n.size;
      tiling.usedCoreNum = std::min<int64_t>(cores, request.cores);
    }
  }
  tiling.singleCoreK = std::min<int64_t>(orElse(request.single.k, shape.k), shape.k);
  if (best && request.splitsK && request.single.k <= 0) {
    tiling.singleCoreK = std::min<int64_t>(
        roundUp(ceilDiv(shape.k, request.cores / tiling.usedCoreNum), kSmallestShare), shape.k);
  }
  if (best && request.splitsK) tiling.usedCoreNum *= ceilDiv(shape.k, tiling.singleCoreK);
  return best.has_value();
}

// The largest block that the limits allow, or one down to half of that which leaves no tail.
int64_t baseFor(const TilingRequest& request, int32_t Sizes::* side, int64_t length, int64_t most,
                int64_t unit) {
  if (request.base.*side > 0) return request.base.*side;
  most = std::min({most, orElse(request.mostBase.*side, most), roundUp(length, unit)});
  const int64_t least = roundUp(orElse(request.leastBase.*side, unit), unit);
  most = std::max(most / unit * unit, least);
  for (int64_t size = most; size >= std::max(most / 2, least); size -= unit) {
    if (length % size == 0) return size;
  }
  return most;
}

void chooseBlocks(const TilingRequest& request, const MatmulKind& kind, TCubeTiling& it) {
  const Type type = kind.a.type;
  const int64_t unit = std::max(kFractalRows, elementsPerBlock(type));
  int64_t sums = std::min(orElse(request.l0cBytes, INT32_MAX), kMemories[kL0C].bytes) / kSumBytes;
  if (memoryOf(kind.c.position) == kUb && kind.c.position != AscendC::TPosition::GM) {
    sums = std::min(sums, orElse(request.ubBytes, kUbBytes) / 2 /
                              bytesOf(1, kind.c.type));  // Leaves room for a second tile.
  }
  it.baseM = baseFor(request, &Sizes::m, it.singleCoreM,
                     std::min(kUsualBaseM, sums / orElse(request.base.n, unit)), kFractalRows);
  it.baseN =
      baseFor(request, &Sizes::n, it.singleCoreN, std::min(kUsualBaseN, sums / it.baseM), unit);
  const int64_t l1 = std::min(orElse(request.l1Bytes, INT32_MAX), kMemories[kL1].bytes) -
                     (it.isBias ? it.baseN * kSumBytes : 0);
  const int64_t deepest =
      std::min(kMemories[kL0A].bytes / 2 / bytesOf(std::max(it.baseM, it.baseN), type),
               l1 / 2 / bytesOf(it.baseM + it.baseN, type));
  it.baseK = baseFor(request, &Sizes::k, it.singleCoreK, deepest, unit);
  it.dbL0A = 2 * bytesOf(int64_t{it.baseM} * it.baseK, type) <= kMemories[kL0A].bytes ? 2 : 1;
  it.dbL0B = 2 * bytesOf(int64_t{it.baseN} * it.baseK, type) <= kMemories[kL0B].bytes ? 2 : 1;
  it.dbL0C = it.stepM = it.stepN = 1;
  const int64_t pairs = l1 / bytesOf((int64_t{it.baseM} + it.baseN) * it.baseK, type);
  it.stepKa = it.stepKb = std::clamp<int64_t>(pairs / 2, 1, ceilDiv(it.singleCoreK, it.baseK));
  it.depthA1 = it.depthB1 = it.stepKa * (pairs > 1 ? 2 : 1);
}

std::string tile(const TilingRequest& request, TCubeTiling& it) {
  const MatmulKind kind{
      kindFrom(request.a), kindFrom(request.b), kindFrom(request.c), kindFrom(request.bias), {},
      Triangle::kWhole};
  it = request.given;
  const Sizes shape{int32_t(orElse(request.shape.m, it.M)), int32_t(orElse(request.shape.n, it.N)),
                    int32_t(orElse(request.shape.k, std::min(it.Ka, it.Kb)))};
  if (std::min({shape.m, shape.n, shape.k}) <= 0 || !request.shape.m || !request.shape.n ||
      !request.shape.k) {
    return "SetShape and SetOrgShape give no sizes above 0";
  }
  it.M = orElse(it.M, shape.m), it.N = orElse(it.N, shape.n);
  it.Ka = orElse(it.Ka, shape.k), it.Kb = orElse(it.Kb, shape.k);
  if (kind.a.type != kind.b.type && info(kind.a.type).bits != info(kind.b.type).bits)
    return "A and B have different types";
  if (request.cores > kVectorCores)
    return format("SetDim asks for %d cores, and the chip has %d", request.cores, kVectorCores);
  if (!shareOut(request, kind, shape, it))
    return "no share for a core keeps to the sizes that were asked for";
  chooseBlocks(request, kind, it);
  if (request.base.m > roundUp(it.singleCoreM, kFractalRows) ||
      request.base.n >
          roundUp(it.singleCoreN, std::max(kFractalRows, elementsPerBlock(kind.a.type)))) {
    return format("SetFixSplit asks for blocks of %d x %d, and a core has only %d x %d", it.baseM,
                  it.baseN, it.singleCoreM, it.singleCoreN);
  }
  if (request.l1Bytes > 0 && l1Bytes(it, kind) > request.l1Bytes)
    return "the blocks do not fit the L1 space of SetBufferSpace";
  if (request.l0cBytes > 0 && it.baseM * it.baseN * kSumBytes > request.l0cBytes)
    return "a block does not fit the L0C space of SetBufferSpace";
  it.*kTypesField = kTypesMark;
  int shift = 0;
  for (const Trait& trait : traitsOf(kind))
    it.*kTypesField |= std::max(trait.value, 0) << std::exchange(shift, shift + 2);
  return tilingFault(it, kind);
}

}  // namespace

std::string tilingFault(const TCubeTiling& it, const MatmulKind& kind) {
  if (!it.baseM && !lastFailure.empty()) return "it is empty, since " + lastFailure;
#define ASCEND_MODEL_POSITIVE(name) \
  {                                 \
    #name, it.name                  \
  }
  const std::pair<const char*, int32_t> sizes[] = {
      ASCEND_MODEL_POSITIVE(singleCoreM), ASCEND_MODEL_POSITIVE(singleCoreN),
      ASCEND_MODEL_POSITIVE(singleCoreK), ASCEND_MODEL_POSITIVE(baseM),
      ASCEND_MODEL_POSITIVE(baseN),       ASCEND_MODEL_POSITIVE(baseK),
      ASCEND_MODEL_POSITIVE(depthA1),     ASCEND_MODEL_POSITIVE(depthB1),
      ASCEND_MODEL_POSITIVE(stepM),       ASCEND_MODEL_POSITIVE(stepN),
      ASCEND_MODEL_POSITIVE(stepKa),      ASCEND_MODEL_POSITIVE(stepKb)};
#undef ASCEND_MODEL_POSITIVE
  for (const auto& [name, value] : sizes) {
    if (value <= 0) return format("%s is %d, and must be above 0", name, value);
  }
  if (it.usedCoreNum > kVectorCores)
    return format("usedCoreNum is %d, and the chip has %d cores", it.usedCoreNum, kVectorCores);
  if (it.iterateOrder != 0 && it.iterateOrder != 1)
    return format("iterateOrder is %d, and must be 0 or 1", it.iterateOrder);
  const Type type = kind.a.type;
  const int64_t depthUnit =
      !kind.a.canTranspose && kind.b.canTranspose ? elementsPerBlock(type) : kFractalRows;
  if (it.baseM % kFractalRows || it.baseN % kFractalRows || it.baseK % depthUnit) {
    return format(
        "baseM, baseN and baseK are %d, %d and %d, and must be multiples of 16, 16 and %ld",
        it.baseM, it.baseN, it.baseK, depthUnit);
  }
  const std::tuple<const char*, int64_t, Memory> needs[] = {
      {"baseM x baseK x dbL0A", bytesOf(int64_t{it.baseM} * it.baseK, type) * std::max(it.dbL0A, 1),
       kL0A},
      {"baseN x baseK x dbL0B", bytesOf(int64_t{it.baseN} * it.baseK, type) * std::max(it.dbL0B, 1),
       kL0B},
      {"baseM x baseN x dbL0C", int64_t{it.baseM} * it.baseN * kSumBytes * std::max(it.dbL0C, 1),
       kL0C},
      {"a bias of baseN", it.isBias ? it.baseN * kSumBytes : 0, kBiasTable},
      {"depthA1 blocks of A with depthB1 blocks of B", l1Bytes(it, kind), kL1}};
  for (const auto& [what, bytes, memory] : needs) {
    if (bytes <= kMemories[memory].bytes) continue;
    return format("%s takes %ld bytes, and %s has %ld", what, bytes, kMemories[memory].name,
                  kMemories[memory].bytes);
  }
  if (it.depthA1 < int64_t{it.stepM} * it.stepKa || it.depthB1 < int64_t{it.stepN} * it.stepKb) {
    return "depthA1 must hold stepM x stepKa blocks, and depthB1 stepN x stepKb";
  }
  const int64_t steps = ceilDiv(it.singleCoreK, it.baseK);
  if (kind.constants.cfg.doMultiDataLoad &&
      ((steps > it.stepKa && it.stepM > 1) || (steps > it.stepKb && it.stepN > 1))) {
    return "under the MDL schedule, stepM and stepN are 1 unless L1 holds all of K";
  }
  return "";
}

std::string disagreement(const TCubeTiling& tiling, const MatmulKind& kind) {
  int32_t types = tiling.*kTypesField;
  if ((types & ~0xffff) != kTypesMark) return "";
  for (const Trait& trait : traitsOf(kind)) {
    if (trait.value >= 0 && (types & 3) != trait.value) return trait.name;
    types >>= 2;
  }
  return "";
}

int64_t makeTiling(const Call& call, const TilingRequest& request, TCubeTiling& tiling) {
  const std::string fault = tile(request, tiling);
  if (fault.empty()) return 0;
  tiling = {};
  lastFailure = format("GetTiling on line %d failed: %s", call.site.line, fault.c_str());
  fprintf(stderr, "%s:%d:%d: error bad-tiling: GetTiling returns -1: %s\n", call.site.file,
          call.site.line, call.site.column, fault.c_str());
  return -1;
}

}  // namespace ascend_model

void optiling::TCubeTiling::SaveToBuffer(void* buffer, size_t capacity,
                                         ascend_model::Site site) const {
  if (!buffer || capacity < sizeof fields) {
    ascend_model::fail({"SaveToBuffer", site}, "out-of-bounds", "needs a buffer of %zu bytes",
                       sizeof fields);
  }
  memcpy(buffer, &fields, sizeof fields);
}
