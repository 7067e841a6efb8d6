// Finds the loops that a GPU's threads walk side by side, such as a grid-stride loop. Run one lane
// after another, they would miss the cache at every access, and could not be vectorised.
#pragma once

#include "program.h"

namespace retarget {

// Whether adjacent lanes use adjacent memory in `loop`, while each jumps far from one iteration to
// the next; and the order in which lanes take their iterations is of no account.
bool is_walked_side_by_side(const Loop& loop);

// Splits each counter into its start and a distance. The distance is mostly the same for all lanes,
// so the vectoriser still sees that they are adjacent.
void count_from_zero(Loop& loop);

}  // namespace retarget
