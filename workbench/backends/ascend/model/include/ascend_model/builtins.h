// What the Ascend C compiler supplies to every file: qualifiers, number types and launches.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define __NPU_ARCH__ 2201
#define __CCE_AICORE__ 220
#define __global__ __attribute__((annotate("ascend_kernel")))
#define __aicore__ __attribute__((annotate("ascend_device")))
#define __vector__ __aicore__ __attribute__((annotate("ascend_only 0 1")))
#define __cube__ __aicore__ __attribute__((annotate("ascend_only 1 0")))
#define ASCEND_MODEL_MIX(cubes, vectors) \
  __attribute__((annotate("ascend_mix " #cubes " " #vectors)))
#define __mix__(cubes, vectors) __aicore__ ASCEND_MODEL_MIX(cubes, vectors)
#define __kfc_workspace__ __attribute__((annotate("ascend_workspace")))
#define __schedmode__(mode)
#define __host__ __attribute__((annotate("ascend_host")))
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define GM_ADDR __gm__ uint8_t*

using half = _Float16;
using bfloat16_t = __bf16;

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_MTE1, PIPE_M, PIPE_FIX, PIPE_ALL };
enum event_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};

extern thread_local int64_t block_idx;
extern thread_local int64_t block_num;

namespace ascend_model {

// As a default argument, this is the place of the call in the user's source.
struct Site {
  explicit constexpr Site(const char* file = __builtin_FILE(), int line = __builtin_LINE(),
                          int column = __builtin_COLUMN())
      : file(file), line(line), column(column) {}
  const char* file;
  int line;
  int column;
};

struct Call {
  const char* name = "";
  Site site = Site("", 0, 0);
};

// Set where the model is part of a library: faults are thrown, and the caller owns the memory.
extern bool isLibrary;

// Stops the program with a report on the line of `call`.
[[noreturn]] void fail(const Call& call, const char* rule, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

// The middle value of a launch: a size, or nullptr.
struct DynamicBytes {
  DynamicBytes(decltype(nullptr)) {}
  template <typename Integer>
  DynamicBytes(Integer bytes) : bytes(bytes) {}
  int64_t bytes = 0;
};

struct LaunchConfig {
  LaunchConfig(int64_t blocks, DynamicBytes dynamic = nullptr, void* stream = nullptr)
      : blocks(blocks), dynamicBytes(dynamic.bytes), stream(stream) {}
  int64_t blocks;
  int64_t dynamicBytes;
  void* stream;
};

// The cores that run each block of a kernel. Only those of a mixed kernel can signal each other.
struct CoreMix {
  int cubes = 0, vectors = 1;
  bool isMixed = false;
};

// The build puts these two first in each kernel that needs them. A launch learns its cores from
// the first call of enterKernel, which returns false.
bool enterKernel(CoreMix mix, Site site = Site());
// Returns the user's part of a workspace that starts with the system's.
uint8_t* takeWorkspace(const void* workspace);

void runKernel(const Call& call, const LaunchConfig& config, void (*body)(void*), void* context);

// `kernel<<<config>>>(arguments)` is rewritten to `launch(name, lambda, {config})(arguments)`.
template <typename Kernel>
auto launch(const char* name, Kernel kernel, LaunchConfig config, Site site = Site()) {
  return [=](auto... arguments) {
    auto body = [&] { kernel(arguments...); };
    runKernel({name, site}, config, [](void* it) { (*static_cast<decltype(body)*>(it))(); }, &body);
  };
}

}  // namespace ascend_model
