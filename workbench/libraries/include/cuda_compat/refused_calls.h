// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Calls of CUDA's runtime that ROCm refuses with some arguments, where CUDA does not.
#pragma once

#include <hip/hip_runtime_api.h>

namespace cuda_compat {

// ROCm's printf has no buffer that can overflow, so its size is only kept.
inline size_t& printf_buffer_size() {
  static size_t size = 1 << 20;
  return size;
}

inline hipError_t set_limit(hipLimit_t limit, size_t value) {
  if (limit != hipLimitPrintfFifoSize) return hipDeviceSetLimit(limit, value);
  printf_buffer_size() = value;
  return hipSuccess;
}

inline hipError_t get_limit(size_t* value, hipLimit_t limit) {
  if (limit != hipLimitPrintfFifoSize || !value) return hipDeviceGetLimit(value, limit);
  *value = printf_buffer_size();
  return hipSuccess;
}

inline hipError_t stream_flags(hipStream_t stream, unsigned* flags) {
  if ((stream && stream != hipStreamLegacy) || !flags) return hipStreamGetFlags(stream, flags);
  *flags = hipStreamDefault;
  return hipSuccess;
}

inline hipError_t free_array(hipArray_t array) { return array ? hipFreeArray(array) : hipSuccess; }

// The two fields only choose between the levels of a mipmap.
inline hipError_t create_texture(hipTextureObject_t* texture, const hipResourceDesc* resource,
                                 const hipTextureDesc* sampling, const hipResourceViewDesc* view) {
  if (!resource || !sampling || resource->resType == hipResourceTypeMipmappedArray)
    return hipCreateTextureObject(texture, resource, sampling, view);
  hipTextureDesc plain = *sampling;
  plain.maxAnisotropy = 0;
  plain.mipmapLevelBias = 0;
  return hipCreateTextureObject(texture, resource, &plain, view);
}

}  // namespace cuda_compat
