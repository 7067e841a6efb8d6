// With PyTorch's CPU build, the model's default stream stands for the current NPU stream.
#pragma once

#include "acl/acl.h"

namespace c10_npu {

struct NPUStream {
  aclrtStream stream(bool = true) const { return nullptr; }
};

inline NPUStream getCurrentNPUStream() { return {}; }

}  // namespace c10_npu
