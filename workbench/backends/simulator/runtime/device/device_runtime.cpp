// CUDA's device runtime, under the names that its header gives the calls since CUDA 12.
#include "../device_runtime.h"

#include "lanes.h"

namespace sim {
namespace {

constexpr i32 kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kInvalidConfiguration = 9;
constexpr u32 kNonBlocking = 1, kDisableTiming = 2;
// The work of a grid runs in the order of its submission, which no stream or event can object to.
constexpr u64 kAnyHandle = 0x1000;

SIM_INLINE i32 make_handle(void** result, bool has_right_flags) {
  if (!has_right_flags) return sim_note_error(sim_lane(), kInvalidValue);
  return *result = reinterpret_cast<void*>(kAnyHandle), kSuccess;
}

}  // namespace

#define CALL(name, result, ...) SIM_OPERATION("__cudaCDP2" name, result, __VA_ARGS__)
#define STREAM_CALLS(suffix)                                                                      \
  CALL("LaunchDevice" suffix, i32, const KernelHandle* kernel, const char* arguments,             \
       const Dim3* grid, const Dim3* block, u32 shared_bytes, void* stream) {                     \
    return sim_child_launch(sim_here(), sim_lane(), kernel, arguments, grid, block, shared_bytes, \
                            stream);                                                              \
  }                                                                                               \
  CALL("MemcpyAsync" suffix, i32, void* to, const void* from, u64 size, i32 kind, void* stream) { \
    return sim_child_copy(sim_lane(), to, from, size, kind, stream);                              \
  }                                                                                               \
  CALL("MemsetAsync" suffix, i32, void* to, i32 byte, u64 size, void* stream) {                   \
    return sim_child_fill(sim_lane(), to, byte, size, stream);                                    \
  }                                                                                               \
  CALL("EventRecord" suffix, i32, void*, void*) { return kSuccess; }                              \
  CALL("StreamWaitEvent" suffix, i32, void*, void*, u32) { return kSuccess; }
STREAM_CALLS("")
STREAM_CALLS("_ptsz")

CALL("StreamCreateWithFlags", i32, void** result, u32 flags) {
  return make_handle(result, flags <= kNonBlocking);
}
CALL("EventCreateWithFlags", i32, void** result, u32 flags) {
  return make_handle(result, flags & kDisableTiming);
}
CALL("StreamDestroy", i32, void*) { return kSuccess; }
CALL("EventDestroy", i32, void*) { return kSuccess; }

CALL("Malloc", i32, void** result, u64 size) {
  if (!size) return sim_note_error(sim_lane(), kInvalidValue);
  return (*result = sim_malloc(size)) ? kSuccess : sim_note_error(sim_lane(), kOutOfMemory);
}
CALL("Free", i32, void* pointer) { return sim_free(pointer), kSuccess; }

SIM_OPERATION("cudaGraphSetConditional", void, u64 handle, u32 value) {
  if (!sim_set_condition(handle, value)) sim_trap(sim_here(), sim_lane());
}

SIM_OPERATION("__cudaCDP2GetLastError", i32) { return sim_last_error(sim_lane(), true); }
SIM_OPERATION("__cudaCDP2PeekAtLastError", i32) { return sim_last_error(sim_lane(), false); }
CALL("GetErrorString", const char*, i32 status) {
  if (status == kSuccess) return "no error";
  if (status == kInvalidValue) return "invalid argument";
  if (status == kOutOfMemory) return "out of memory";
  if (status == kInvalidConfiguration) return "invalid configuration argument";
  sim_unsupported(sim_here(), "the text of this error in device code");
}

}  // namespace sim
