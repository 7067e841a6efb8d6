// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// tex1Dfetch with CUDA's zero outside the texture, which ROCm does not promise.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hip/hip_runtime.h>

extern "C" __device__ int __ockl_image_width_1Db(unsigned int ADDRESS_SPACE_CONSTANT* image);

namespace cuda_compat {

template <class T>
__device__ T tex1Dfetch(hipTextureObject_t texture, int x) {
  unsigned width = __ockl_image_width_1Db((unsigned int ADDRESS_SPACE_CONSTANT*)texture);
  return unsigned(x) < width ? ::tex1Dfetch<T>(texture, x) : T();
}

template <class T>
__device__ void tex1Dfetch(T* result, hipTextureObject_t texture, int x) {
  *result = cuda_compat::tex1Dfetch<T>(texture, x);
}

}  // namespace cuda_compat

#endif  // __HIP__
