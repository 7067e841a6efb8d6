// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// NVTX's events with attributes, on ROCTx. Only the message reaches the profiler.
#pragma once

#include <roctracer/roctx.h>

#include <cstdint>

namespace cuda_compat::nvtx {

enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };
enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };

struct nvtxEventAttributes_t {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t messageType;
  struct {
    const char* ascii;
  } message;
};

constexpr uint16_t NVTX_VERSION = 3, NVTX_EVENT_ATTRIB_STRUCT_SIZE = sizeof(nvtxEventAttributes_t);

inline const char* message_of(const nvtxEventAttributes_t* event) {
  return event->messageType == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : "";
}

inline void nvtxMarkEx(const nvtxEventAttributes_t* event) { roctxMarkA(message_of(event)); }

inline int nvtxRangePushEx(const nvtxEventAttributes_t* event) {
  return roctxRangePushA(message_of(event));
}

inline roctx_range_id_t nvtxRangeStartEx(const nvtxEventAttributes_t* event) {
  return roctxRangeStartA(message_of(event));
}

// Stands for the calls that name a thread, a category, a device, a stream or an event.
template <class Object>
void ignore_name(const Object&, const char*) {}

}  // namespace cuda_compat::nvtx
