// What the instructions of the cube unit share with the other copies.
#pragma once

#include "ascend_model/cube.h"
#include "core.h"

namespace ascend_model {

// A vector core reaches L1 only by way of the cube core that serves its Matmul objects.
inline void requireAccessToL1(const Call& call) {
  if (currentCore(call).matmuls.empty()) coreOfKind(call, true);
}

// For bytes whose place in a matrix the model does not know.
inline void forgetSources(LocalMemory& local, int64_t address, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += kBlockBytes) local.source(address + i) = {};
}

}  // namespace ascend_model
