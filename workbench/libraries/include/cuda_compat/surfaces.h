// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The surface reads that return their value. HIP has only those that write through a pointer.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hip/hip_runtime.h>

#define CUDA_COMPAT_SURFACE_READ(NAME)                                        \
  template <class T, class... Coordinates>                                    \
  __device__ T NAME(hipSurfaceObject_t surface, Coordinates... coordinates) { \
    T value;                                                                  \
    ::NAME(&value, surface, coordinates...);                                  \
    return value;                                                             \
  }

namespace cuda_compat {

CUDA_COMPAT_SURFACE_READ(surf1Dread)
CUDA_COMPAT_SURFACE_READ(surf2Dread)
CUDA_COMPAT_SURFACE_READ(surf3Dread)
CUDA_COMPAT_SURFACE_READ(surf1DLayeredread)
CUDA_COMPAT_SURFACE_READ(surf2DLayeredread)
CUDA_COMPAT_SURFACE_READ(surfCubemapread)

}  // namespace cuda_compat

#undef CUDA_COMPAT_SURFACE_READ

#endif  // __HIP__
