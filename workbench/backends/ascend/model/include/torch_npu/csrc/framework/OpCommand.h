// Makes an operator that was written for the NPU serve CPU tensors, through the model.
#pragma once

#include <torch/library.h>

#include <string>

#include "ascend_model/builtins.h"

namespace at_npu::native {

struct OpCommand {
  template <typename Launch>
  static void RunOpApi(const std::string& name, Launch launch) {
    ascend_model::isLibrary = true;
    TORCH_CHECK(launch() == 0, name, " failed");
  }
};

}  // namespace at_npu::native

#define ASCEND_MODEL_KEY_PrivateUse1 CPU
#define ASCEND_MODEL_KEY_AutogradPrivateUse1 AutogradCPU
#define ASCEND_MODEL_KEY_Autograd Autograd
#define ASCEND_MODEL_KEY_Meta Meta
#define ASCEND_MODEL_IMPL(space, key, library) _TORCH_LIBRARY_IMPL(space, key, library, C10_UID)
#undef TORCH_LIBRARY_IMPL
#define TORCH_LIBRARY_IMPL(space, key, library) \
  ASCEND_MODEL_IMPL(space, ASCEND_MODEL_KEY_##key, library)
