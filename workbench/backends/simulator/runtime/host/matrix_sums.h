// The arithmetic of a matrix instruction, on values that lie by slot, as the lanes hold them.
#pragma once

#include "matrix.h"

#define SIM_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]

namespace sim::matrix {

void multiply(const Step& step, const double* a, const double* b, const double* c, double* d);

}  // namespace sim::matrix
