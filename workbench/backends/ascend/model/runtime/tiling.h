// The constraints on a tiling, which the host keeps and the kernel's Matmul object checks.
#pragma once

#include <string>

#include "ascend_model/matmul.h"

namespace ascend_model {

// Why the cube unit cannot work with this tiling. Empty if it can.
std::string tilingFault(const TCubeTiling& tiling, const MatmulKind& kind);
// How the types that the host tiled for differ from the kernel's. Empty if they agree.
std::string disagreement(const TCubeTiling& tiling, const MatmulKind& kind);

}  // namespace ascend_model
