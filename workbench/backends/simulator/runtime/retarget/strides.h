// Finds the loops that a GPU's threads walk side by side, such as a grid-stride loop. Run one lane
// after another, they would miss the cache at every access, and could not be vectorised.
#pragma once

#include "program.h"

namespace retarget {

// Whether adjacent lanes use adjacent memory in `loop`, and either jump far from one iteration to
// the next or use no other; and the order in which lanes take their iterations is of no account.
bool is_walked_side_by_side(const Loop& loop);

// Splits each counter into its start and a distance. The distance is mostly the same for all lanes,
// so the vectoriser still sees that they are adjacent.
void count_from_zero(Loop& loop);

// How much a value mostly grows from one lane to the next. Empty if that is no constant.
using Slope = std::optional<int64_t>;
std::vector<Slope> guess_slopes(ArrayRef<Instruction*> values);
// Within a vector of lanes, a quotient such as `threadIdx.x / 32` mostly stays the same, and the
// remainder counts up. Gives the slope of one of these, also by a shift or a mask.
Slope slope_of_cut(Instruction& step);

}  // namespace retarget
