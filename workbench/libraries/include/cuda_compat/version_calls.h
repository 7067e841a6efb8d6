// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Answers the calls that ask for a version as CUDA would. ROCm's own numbers have another encoding:
// its runtime says 70200000 where CUDA's says 12090.
#pragma once

#include <hip/hip_runtime_api.h>

#include "versions.h"

namespace cuda_compat {

inline hipError_t toolkit_version(int* version) {
  if (!version) return hipErrorInvalidValue;
  *version = CUDA_COMPAT_VERSION;
  return hipSuccess;
}

template <class Status>
Status library_version(Status success, int value, int* version) {
  *version = value;
  return success;
}

template <class Status, class Handle>
Status library_version(Status success, int value, Handle, int* version) {
  return library_version(success, value, version);
}

template <class Status>
Status library_version(Status success, int value, int* major, int* minor) {
  *minor = value % 1000 / 10;
  return library_version(success, value / 1000, major);
}

}  // namespace cuda_compat
