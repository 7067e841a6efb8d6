// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// What host code that was converted from CUDA needs beside the acl calls.
#pragma once

// nvcc includes these in every file.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "acl/acl.h"
#include "platform/platform_ascendc.h"

namespace ascend_compat {

// The size of a CUDA grid or block. It decides which elements a launch covers, not the tiling.
struct Size3 {
  constexpr Size3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
  uint32_t x, y, z;
};

inline const char* ErrorString(aclError error) {
  return error == ACL_SUCCESS ? "no error" : aclGetRecentErrMsg();
}

inline void Require(bool holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

// CUDA sets a device up by itself. Here the first object does, for the life of the program.
struct Device {
  Device() {
    Require(aclInit(nullptr) == ACL_SUCCESS && aclrtSetDevice(0) == ACL_SUCCESS,
            "no Ascend device");
  }
  ~Device() {
    aclrtResetDevice(0);
    aclFinalize();
  }
};

// How many vector cores to use, if each should have at least `least` of the `work`.
inline uint32_t CoresFor(int64_t work, int64_t least) {
  const int64_t cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
  const int64_t wanted = (work + least - 1) / least;
  return wanted < 1 ? 1 : wanted < cores ? wanted : cores;
}

template <typename A, typename B>
constexpr auto Min(A a, B b) {
  return b < a || a != a ? b : a;
}

template <typename A, typename B>
constexpr auto Max(A a, B b) {
  return a < b || a != a ? b : a;
}

}  // namespace ascend_compat
