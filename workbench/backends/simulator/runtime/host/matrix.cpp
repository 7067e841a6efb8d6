// Products are summed in double precision, in order, and rounded once. So all but doubles are as
// good as exact within an instruction, where real matrix units drop some bits in ways of their own.
#include "matrix.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>

#include "../services.h"
#include "matrix_sums.h"
#include "trace.h"

namespace sim::matrix {
namespace {

constexpr u32 kMostCells = 4096;
// What the lanes that take no part seem to hold. It is a NaN in each format of 16 bits or more.
constexpr u32 kGarbage = 0x7fff7fff;

struct Operands {
  Operand a, b, sums;
};

const Operands& operands_of(u32 shape) {
  static const auto& all = *[] {
    auto* list = new std::vector<Operands>;
    for (const Shape& row : kShapes)
      list->push_back({Operand(row.a), row.b ? Operand(row.b) : Operand(), Operand(row.sums)});
    return list;
  }();
  return all[shape];
}

// The value of each pattern of bits, in a format of at most 8.
const double* small_values(Element type) {
  static const auto all = [] {
    constexpr auto kFnuz = FloatFormat::kNegativeZeroNan;
    const FloatFormat formats[] = {kE4m3, kE5m2, {4, 3, 8, kFnuz}, {5, 2, 16, kFnuz}};
    std::array<double, 7 * 256> values;
    for (u32 i = 0; i < 4 * 256; i++) values[i] = sim_decode_float(i % 256, formats[i / 256]);
    double* next = &values[4 * 256];  // These three have no infinity and no NaN.
    constexpr int kWidths[][2] = {{2, 3}, {3, 2}, {2, 1}};
    for (auto [exponent_bits, fraction_bits] : kWidths)
      for (int x = 0; x < 256; x++) {
        const int unit = 1 << fraction_bits, exponent = x / unit % (1 << exponent_bits);
        const int shift = std::max(exponent, 1) + 1 - (1 << (exponent_bits - 1)) - fraction_bits;
        const int sign = x >> (exponent_bits + fraction_bits) & 1 ? -1 : 1;
        *next++ = sign * std::ldexp(x % unit + (exponent ? unit : 0), shift);
      }
    return values;
  }();
  return &all[(u32(type) - u32(Element::E4m3)) * 256];
}

// Gives the value of each slot.
SIM_VECTORISED void decode(const Step& step, const Operand& operand, u32 row, Element type,
                           double* __restrict values) {
  const u32 bits = bits_of(type), lanes = operand.lanes;
  const u32 flushed = step.instruction.flushes_denormals ? 0x8000 : 0xffff;
  for (u32 element = 0; element < operand.distinct; element++, values += lanes) {
    const u32 *words = step.words(row + element * bits / 32), shift = element * bits % 32;
    auto two_words = [&](u32 lane) { return u64(words[kLaneStride + lane]) << 32 | words[lane]; };
    auto each = [&](auto value_of) __attribute__((always_inline)) {
      for (u32 first = 0; first < lanes; first += 32)
        for (u64 lane = first; lane < first + 32ul; lane++)
          values[lane] = value_of(words[lane] >> shift);
    };
    switch (type) {
      case Element::B1:
        if (step.instruction.counts_differences) {
          each([](u32 x) { return i32(x & 1) * 2 - 1; });
          break;
        }
        [[fallthrough]];
      case Element::U4:
      case Element::U8:
        each([&](u32 x) { return i32(x & ((1 << bits) - 1)); });
        break;
      case Element::S4:
      case Element::S8:
      case Element::S32:
        each([&](u32 x) { return i32(x << (32 - bits)) >> (32 - bits); });
        break;
      case Element::E4m3:
      case Element::E5m2:
      case Element::E4m3Fnuz:
      case Element::E5m2Fnuz:
      case Element::E2m1:
        each([table = small_values(type)](u32 x) { return table[x & 255]; });
        break;
      case Element::E2m3:
      case Element::E3m2:
        for (u32 lane = 0; lane < lanes; lane++)
          values[lane] = small_values(type)[two_words(lane) >> shift & 63];
        break;
      case Element::F16:
        each([&](u32 x) {
          return float(std::bit_cast<_Float16>(u16(x & 0x7c00 ? x : x & flushed)));
        });
        break;
      case Element::Bf16:
        each([&](u32 x) { return std::bit_cast<float>((x & 0x7f80 ? x : x & flushed) << 16); });
        break;
      case Element::Tf32:
        each([](u32 x) { return std::bit_cast<float>(x & ~0x1fff); });
        break;
      case Element::F32:
        each([](u32 x) { return std::bit_cast<float>(x); });
        break;
      case Element::F64:
        for (u32 lane = 0; lane < lanes; lane++)
          values[lane] = std::bit_cast<double>(two_words(lane));
    }
  }
}

SIM_VECTORISED void encode(const Step& step, const double* __restrict values) {
  const Operand& d = step.d;
  const Element type = step.instruction.d;
  const u32 bits = bits_of(type);
  for (u32 element = 0; element < d.elements; element++, values += d.lanes) {
    u32 *words = step.words(kRowD + element * bits / 32), shift = element * bits % 32;
    auto each = [&](auto word_of) __attribute__((always_inline)) {
      for (u32 first = 0, lanes = d.lanes; first < lanes; first += 32)
        for (u64 lane = first; lane < first + 32ul; lane++)
          words[lane] = (shift ? words[lane] : 0) | u32(word_of(values[lane])) << shift;
    };
    if (type == Element::F32) {
      each([](double x) { return std::bit_cast<u32>(float(x)); });
    } else if (type == Element::F16) {
      each([](double x) { return std::bit_cast<u16>(_Float16(float(x))); });
    } else if (type == Element::Bf16) {
      each([](double x) { return sim_encode_float(x, kBfloat, Rounding::Nearest, false); });
    } else if (type == Element::F64) {
      each([](double x) { return std::bit_cast<u64>(x); });
      words += kLaneStride;
      each([](double x) { return std::bit_cast<u64>(x) >> 32; });
    } else if (step.instruction.saturates) {
      each([](double x) { return i32(std::clamp<double>(x, INT32_MIN, INT32_MAX)); });
    } else {
      each([](double x) { return i64(x); });
    }
  }
}

void scale(const Operand& operand, double* values, double factor, double added = 0) {
  for (double& value : std::span(values, operand.cell_of_slot.size()))
    value = added ? value * factor + added : value * factor;
}

void apply_scales(const Step& step, u32 lines, u32 depth, double* a, double* b) {
  auto factor = [&](u32 row, u32 line, u32 k) {
    const u32 exponent = step.words(row)[line + k / 32 * lines] & 255;
    return exponent == 255 ? NAN : std::ldexp(1.0, int(exponent) - 127);
  };
  for (u32 line = 0; line < lines; line++)
    for (u32 k = 0; k < depth; k++) {
      a[step.a.slot_of_cell[line * depth + k]] *= factor(kRowOfScalesA, line, k);
      b[step.b.slot_of_cell[k * lines + line]] *= factor(kRowOfScalesB, line, k);
    }
}

void product(const Step& step) {
  static thread_local double* const memory =
      reinterpret_cast<double*>(reserve(4 * kMostCells * sizeof(double)));
  double *a = memory, *b = a + kMostCells, *c = b + kMostCells, *d = c + kMostCells;
  const Instruction& instruction = step.instruction;
  if (instruction.d != Element::S32 && instruction.d != Element::F64) [[maybe_unused]]
    static bool noted = (Event("rounded matrices").write(), true);
  decode(step, step.a, kRowA, instruction.a, a);
  decode(step, step.b, kRowB, instruction.b, b);
  decode(step, step.c, kRowC, instruction.c, c);
  if (instruction.a == Element::F64) {
    if (instruction.lane_pattern & 1) scale(step.a, a, -1);
    if (instruction.lane_pattern & 2) scale(step.b, b, -1);
    if (instruction.lane_pattern & 4) scale(step.c, c, -1);
  } else if (instruction.lane_pattern) {
    std::copy_n(b, step.b.cell_of_slot.size(), d);
    for (u32 slot = 0; slot < step.b.cell_of_slot.size(); slot++)
      b[slot] = d[slot - slot % 64 + step.b_lane(slot % 64)];
  } else if (instruction.is_scaled) {
    apply_scales(step, step.d.sizes.m, step.a.sizes.k, a, b);
  } else if (instruction.counts_differences) {  // Of two signs, (1 - a * b) / 2 tells that.
    scale(step.a, a, -0.5);
    scale(step.c, c, 1, step.a.sizes.k / 2);
  }
  multiply(step, a, b, c, d);
  encode(step, d);
}

void move(const Step& step) {
  const u32* from = step.words(kRowA);
  for (u32 element = 0; element < step.d.elements; element++) {
    u32* to = step.words(kRowD + element);
    for (u32 lane = 0; lane < 32; lane++) {
      u32 slot = step.a.slot_of_cell[step.d.cell_of_slot[element * 32 + lane]];
      to[lane] = from[slot / 32 * kLaneStride + slot % 32];
    }
  }
}

}  // namespace

Operand::Operand(const char* text) {
  const Layout layout(text);
  lanes = layout.lanes(), elements = layout.elements(), sizes = layout.sizes();
  slot_of_cell.resize(sizes.b * sizes.m * sizes.k * sizes.n);
  cell_of_slot.resize(lanes * elements);
  for (u32 slot = cell_of_slot.size(); slot--;) {  // Of several copies, the first counts.
    Position at = layout.position(slot % lanes, slot / lanes);
    cell_of_slot[slot] = ((at.b * sizes.m + at.m) * sizes.k + at.k) * sizes.n + at.n;
    slot_of_cell[cell_of_slot[slot]] = slot;
  }
  distinct = std::ranges::max(slot_of_cell) / lanes + 1;
}

Step::Step(Block& block, u32 first_lane, u64 lanes)
    : block(block),
      first_lane(first_lane),
      lanes(lanes),
      instruction(
          std::bit_cast<Instruction>(block.exchange->wide[first_lane + __builtin_ctzl(lanes)])),
      a(operands_of(instruction.a_shape).a),
      b(operands_of(instruction.b_shape).b),
      c(operands_of(instruction.c_shape).sums),
      d(operands_of(instruction.d_shape).sums) {}

u32 Step::a_block(u32 product) const {
  u32 group = (1 << instruction.broadcast_bits) - 1;
  return ((product & ~group) | (instruction.broadcast_block & group)) & (a.sizes.b - 1);
}

u32 Step::b_lane(u32 lane) const {
  u32 pattern = instruction.a == Element::F64 ? 0 : instruction.lane_pattern;
  if (pattern == 0 || pattern == 3) return (lane + (pattern ? 16 : 0)) % 64;
  return pattern < 3 ? lane % 32 + (pattern - 1) * 32 : lane % 16 + (pattern - 4) * 16;
}

void run(const Step& step) {
  for_lanes(~step.lanes & ~0ul >> (64 - step.a.lanes), [&](u32 lane) {
    for (u32 row = 0; row < kRowD; row++) step.words(row)[lane] = kGarbage;
  });
  step.is_move() ? move(step) : product(step);
}

}  // namespace sim::matrix
