// Carries out a matrix instruction for a whole wave at once.
#pragma once

#include <vector>

#include "../matrix.h"
#include "block.h"

namespace sim::matrix {

// A layout, as tables. A slot is `element * lanes + lane`, and a cell counts through the matrices
// of all the products, row by row.
struct Operand {
  Operand() = default;
  explicit Operand(const char* layout);

  u32 lanes = 0, elements = 0;
  u32 distinct = 0;  // A lane's later elements are copies.
  Position sizes{};
  std::vector<u16> slot_of_cell, cell_of_slot;
};

// The instruction that a wave has come to.
struct Step {
  Step(Block& block, u32 first_lane, u64 lanes);

  bool is_move() const { return !b.lanes; }
  // The lanes' words in this row of Exchange::matrix.
  u32* words(u32 row) const { return block.exchange->matrix[row] + first_lane; }
  // Which product's A, and which lane's part of B, AMD's modifiers put in the place of these.
  u32 a_block(u32 product) const;
  u32 b_lane(u32 lane) const;

  Block& block;
  const u32 first_lane;
  const u64 lanes;
  const Instruction instruction;
  const Operand &a, &b, &c, &d;
};

void run(const Step& step);

}  // namespace sim::matrix
