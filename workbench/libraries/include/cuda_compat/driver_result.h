// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's driver has a result type of its own, CUresult. HIP uses hipError_t for driver and runtime
// alike, so overloads for the two would collide. This type keeps them apart.
#pragma once

#include <hip/hip_runtime_api.h>

namespace cuda_compat {

class DriverResult {
 public:
  DriverResult() = default;
  constexpr DriverResult(hipError_t value) : value_(value) {}
  constexpr explicit DriverResult(int value) : value_(static_cast<hipError_t>(value)) {}
  constexpr operator hipError_t() const { return value_; }

 private:
  hipError_t value_;
};

constexpr DriverResult driver_result(hipError_t value) { return value; }

}  // namespace cuda_compat
