// Layouts permute bits, so the slot of a cell is that of its row plus that of its column. And in
// most of them, four slots of D that follow each other lie in one row. Those become vectors.
#include "matrix_sums.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

namespace sim::matrix {
namespace {

constexpr u32 kRun = 4, kWidth = 2 * kRun, kRowsAtOnce = 4, kMostDepth = 256;

// The slots of A and B that give a slot of D its first product.
struct Factors {
  u16 a, b;
};

Factors factors_of(const Step& step, u32 slot) {
  const u32 rows = step.d.sizes.m, columns = step.d.sizes.n, depth = step.a.sizes.k;
  const u32 cell = step.d.cell_of_slot[slot], product = cell / columns / rows;
  return {step.a.slot_of_cell[(step.a_block(product) * rows + cell / columns % rows) * depth],
          step.b.slot_of_cell[product * depth * columns + cell % columns]};
}

// Eight columns of B, and the rows of A that meet them, each with its two runs of D.
struct Strip {
  struct Row {
    u16 a, runs[2];
  };
  std::array<u16, kWidth> b;
  bool is_adjacent;
  std::vector<Row> rows;
};

struct Plan {
  explicit Plan(const Step& step) {
    for (u32 k = 0; k < step.a.sizes.k; k++)
      along.push_back({step.a.slot_of_cell[k], step.b.slot_of_cell[k * step.d.sizes.n]});
    if (step.c.cell_of_slot != step.d.cell_of_slot || !find_strips(step)) strips.clear();
  }

  bool find_strips(const Step& step) {
    std::map<u16, std::vector<u16>> runs_by_row;
    for (u32 slot = 0; slot < step.d.cell_of_slot.size(); slot++) {
      std::vector<u16>& runs = runs_by_row[factors_of(step, slot).a];
      if (slot % kRun == 0) runs.push_back(slot);
      if (runs.empty() || runs.back() != slot - slot % kRun) return false;
    }
    for (auto& [a, runs] : runs_by_row) {
      if (runs.size() % 2) return false;
      for (u32 i = 0; i < runs.size(); i += 2) add({a, {runs[i], runs[i + 1]}}, step);
    }
    return std::ranges::none_of(strips, [](Strip& one) { return one.rows.size() % kRowsAtOnce; });
  }

  void add(Strip::Row row, const Step& step) {
    Strip own{{}, true, {}};
    for (u32 i = 0; i < kWidth; i++) {
      own.b[i] = factors_of(step, row.runs[i / kRun] + i % kRun).b;
      own.is_adjacent &= own.b[i] == own.b[0] + i;
    }
    auto strip = std::ranges::find(strips, own.b, &Strip::b);
    (strip == strips.end() ? strips.emplace_back(own) : *strip).rows.push_back(row);
  }

  std::vector<Factors> along;  // How far each product's factors lie from the first's.
  std::vector<Strip> strips;   // None if the layouts do not allow them.
};

const Plan& plan_of(const Step& step) {
  static thread_local auto& known = *new std::map<u64, Plan>;
  return known.try_emplace(std::bit_cast<u64>(step.instruction), step).first->second;
}

SIM_VECTORISED void in_strips(const Plan& plan, const double* __restrict a,
                              const double* __restrict b, const double* __restrict c,
                              double* __restrict d) {
  using Run = double __attribute__((ext_vector_type(kRun), aligned(8)));
  using Wide = double __attribute__((ext_vector_type(kWidth), aligned(8)));
  const Factors* along = plan.along.data();
  const u64 depth = plan.along.size();
  alignas(64) Wide of_b[kMostDepth];
  for (u64 number = 0; number < plan.strips.size(); number++) {
    const Strip& strip = plan.strips[number];
    for (u64 k = 0; k < depth; k++) {
      const double* line = b + along[k].b;
      Wide values;
      if (strip.is_adjacent)
        values = *reinterpret_cast<const Wide*>(line + strip.b[0]);
      else
        for (u32 i = 0; i < kWidth; i++) values[i] = line[strip.b[i]];
      of_b[k] = values;
    }
    for (u64 first = 0; first < strip.rows.size(); first += kRowsAtOnce) {
      const Strip::Row* rows = &strip.rows[first];
      Wide sums[kRowsAtOnce];
      for (u32 i = 0; i < kRowsAtOnce; i++)
        sums[i] = __builtin_shufflevector(*reinterpret_cast<const Run*>(c + rows[i].runs[0]),
                                          *reinterpret_cast<const Run*>(c + rows[i].runs[1]), 0, 1,
                                          2, 3, 4, 5, 6, 7);
      for (u64 k = 0; k < depth; k++)
        for (u32 i = 0; i < kRowsAtOnce; i++)
          sums[i] = __builtin_elementwise_fma(Wide((a + rows[i].a)[along[k].a]), of_b[k], sums[i]);
      for (u32 i = 0; i < kRowsAtOnce; i++) {
        *reinterpret_cast<Run*>(d + rows[i].runs[0]) = sums[i].lo;
        *reinterpret_cast<Run*>(d + rows[i].runs[1]) = sums[i].hi;
      }
    }
  }
}

SIM_VECTORISED void one_by_one(const Step& step, const Plan& plan, const double* a, const double* b,
                               const double* c, double* d) {
  for (u32 slot = 0; slot < step.d.cell_of_slot.size(); slot++) {
    const Factors first = factors_of(step, slot);
    double sum = c[step.c.slot_of_cell[step.d.cell_of_slot[slot]]];
    for (u32 k = 0; k < step.a.sizes.k; k++)
      sum = __builtin_fma(a[first.a + plan.along[k].a], b[first.b + plan.along[k].b], sum);
    d[slot] = sum;
  }
}

}  // namespace

void multiply(const Step& step, const double* a, const double* b, const double* c, double* d) {
  const Plan& plan = plan_of(step);
  plan.strips.empty() ? one_by_one(step, plan, a, b, c, d) : in_strips(plan, a, b, c, d);
}

}  // namespace sim::matrix
