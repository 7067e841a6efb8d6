// The host calls. Kernels and copies run at once; the model notes what a stream would still be
// doing.
#include "acl/acl.h"

#include <chrono>
#include <cstdlib>
#include <set>
#include <utility>

#include "core.h"

using namespace ascend_model;

namespace {

struct Event {
  std::optional<std::chrono::steady_clock::time_point> time;
  void* stream = nullptr;
};

struct Host {
  bool initialized = false;
  std::set<void*> streams, events, pinned;
};

Host& host() {
  static Host& state = *new Host;
  return state;
}

auto lock() { return std::unique_lock(globalMemory().mutex); }
bool isStream(void* stream) { return !stream || host().streams.count(stream); }
aclError status(bool ok) { return ok ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM; }
aclError checkDevice(int64_t device) {
  return device == 0 ? ACL_SUCCESS : ACL_ERROR_RT_INVALID_DEVICEID;
}
Event* findEvent(void* event) {
  return host().events.count(event) ? static_cast<Event*>(event) : nullptr;
}

// The allocation for one side of a copy or a fill. `stream` is empty for a synchronous call.
Allocation* deviceSide(const Call& call, const void* pointer, size_t bytes, bool writes,
                       std::optional<void*> stream) {
  Allocation* allocation =
      globalMemory().require(call, static_cast<const uint8_t*>(pointer), bytes);
  const Pending* pending = allocation && allocation->pending ? &*allocation->pending : nullptr;
  if (pending && pending->stream != stream && (writes || pending->writes)) {
    fail(call, "missing-barrier",
         "does not wait for the launch of %s, which may still be using "
         "this memory; call aclrtSynchronizeStream first",
         describe(pending->launch, call).c_str());
  }
  return allocation;
}

void requireHostSide(const Call& call, const void* pointer) {
  if (globalMemory().find(pointer)) {
    fail(call, "bad-parameter", "is given device memory where its kind says host memory");
  }
}

void recordReadback(const Allocation& allocation, const uint8_t* data, int64_t bytes) {
  std::vector<uint16_t> writers(bytes, kHostWriter);
  const int64_t base = addressOf(data);
  forEachUnwritten(allocation, data, bytes, 1,
                   [&](int64_t offset, int64_t count) { std::fill_n(&writers[offset], count, 0); });
  allocation.writers.forEach(base, base + bytes, [&](int64_t begin, int64_t end, uint16_t writer) {
    std::fill_n(&writers[begin - base], end - begin, writer);
  });
  traceData(data, bytes);
  traceData(writers.data(), 2 * bytes);
  traceEvent(format(R"({"event": "readback", "bytes": %ld})", bytes));
}

void copyWriters(Allocation& to, const void* dst, const Allocation* from, const void* src,
                 int64_t bytes) {
  const int64_t target = addressOf(dst), source = addressOf(src);
  if (!from) return to.writers.assign(target, target + bytes, kHostWriter);
  const RangeMap<uint16_t> writers = from->writers;
  to.writers.erase(target, target + bytes);
  writers.forEach(source, source + bytes, [&](int64_t begin, int64_t end, uint16_t writer) {
    to.writers.assign(begin - source + target, end - source + target, writer);
  });
}

aclError copyMemory(const Call& call, void* dst, size_t dstMax, const void* src, size_t count,
                    aclrtMemcpyKind kind, std::optional<void*> stream) {
  const auto held = lock();
  if (count == 0) return ACL_SUCCESS;
  if (count > dstMax) {
    fail(call, "out-of-bounds", "is asked for %zu bytes, and its destination holds %zu", count,
         dstMax);
  }
  if (!dst || !src || !isStream(stream.value_or(nullptr))) return ACL_ERROR_INVALID_PARAM;
  const bool toDevice = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  const bool fromDevice = kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  if (!toDevice) requireHostSide(call, dst);
  if (!fromDevice) requireHostSide(call, src);
  Allocation* to = toDevice ? deviceSide(call, dst, count, true, stream) : nullptr;
  const Allocation* from = fromDevice ? deviceSide(call, src, count, false, stream) : nullptr;
  if (to) copyWriters(*to, dst, from, src, count);
  if (from && !to && recordsReadbacks())
    recordReadback(*from, static_cast<const uint8_t*>(src), count);
  memmove(dst, src, count);
  return ACL_SUCCESS;
}

aclError fillMemory(const Call& call, void* pointer, size_t maxCount, int32_t value, size_t count,
                    std::optional<void*> stream) {
  const auto held = lock();
  if (count == 0) return ACL_SUCCESS;
  if (!pointer || count > maxCount || !isStream(stream.value_or(nullptr)))
    return ACL_ERROR_INVALID_PARAM;
  if (globalMemory().find(pointer)) {
    copyWriters(*deviceSide(call, pointer, count, true, stream), pointer, nullptr, nullptr, count);
  }
  memset(pointer, value, count);
  return ACL_SUCCESS;
}

aclError create(std::set<void*>& kind, void** handle, void* object) {
  const auto held = lock();
  if (!object) return ACL_ERROR_BAD_ALLOC;
  kind.insert(*handle = object);
  return ACL_SUCCESS;
}

aclError destroy(std::set<void*>& kind, void* handle) {
  const auto held = lock();
  if (!kind.erase(handle)) return ACL_ERROR_INVALID_PARAM;
  free(handle);
  return ACL_SUCCESS;
}

}  // namespace

void ascend_model::requireStream(const Call& call, void* stream) {
  if (!isStream(stream)) fail(call, "launch", "is launched on a stream that does not exist");
}

aclError aclInit(const char*) {
  const auto held = lock();
  return std::exchange(host().initialized, true) ? ACL_ERROR_REPEAT_INITIALIZE : ACL_SUCCESS;
}

aclError aclFinalize() {
  const auto held = lock();
  host().initialized = false;
  return ACL_SUCCESS;
}

const char* aclGetRecentErrMsg() { return "the CPU model keeps no error text"; }
aclError aclrtSetDevice(int32_t device) { return checkDevice(device); }
aclError aclrtResetDevice(int32_t device) { return checkDevice(device); }

aclError aclrtGetDevice(int32_t* device) {
  if (device) *device = 0;
  return status(device);
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  if (count) *count = 1;
  return status(count);
}

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value) {
  if (!value) return ACL_ERROR_INVALID_PARAM;
  *value = attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? kVectorCores : kCubeCores;
  return checkDevice(device);
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
  if (!context) return ACL_ERROR_INVALID_PARAM;
  *context = &host();
  return checkDevice(device);
}

aclError aclrtDestroyContext(aclrtContext context) { return status(context == &host()); }

aclError aclrtCreateStream(aclrtStream* stream) {
  return stream ? create(host().streams, stream, malloc(1)) : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtDestroyStream(aclrtStream stream) {
  if (stream) aclrtSynchronizeStream(stream);
  return destroy(host().streams, stream);
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  const auto held = lock();
  globalMemory().synchronize(stream);
  return status(isStream(stream));
}

aclError aclrtSynchronizeDevice() {
  const auto held = lock();
  globalMemory().synchronize(std::nullopt);
  return ACL_SUCCESS;
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return event ? create(host().events, event, new (malloc(sizeof(Event))) Event)
               : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtDestroyEvent(aclrtEvent event) { return destroy(host().events, event); }

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream stream) {
  const auto held = lock();
  Event* event = findEvent(handle);
  if (event) *event = {std::chrono::steady_clock::now(), stream};
  return status(event && isStream(stream));
}

aclError aclrtSynchronizeEvent(aclrtEvent handle) {
  const auto held = lock();
  const Event* event = findEvent(handle);
  if (event && event->time) globalMemory().synchronize(event->stream);
  return status(event);
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
  const auto held = lock();
  const Event *first = findEvent(start), *last = findEvent(end);
  if (!milliseconds || !first || !last || !first->time || !last->time)
    return ACL_ERROR_INVALID_PARAM;
  *milliseconds = std::chrono::duration<float, std::milli>(*last->time - *first->time).count();
  return ACL_SUCCESS;
}

aclError aclrtMalloc(void** pointer, size_t bytes, aclrtMemMallocPolicy) {
  const auto held = lock();
  if (!pointer || bytes == 0) return ACL_ERROR_INVALID_PARAM;
  *pointer = globalMemory().allocate(bytes);
  return *pointer ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

aclError aclrtFree(void* pointer, Site site) {
  const auto held = lock();
  if (pointer && !globalMemory().release(pointer)) {
    fail({"aclrtFree", site}, "bad-parameter",
         "is given a pointer that aclrtMalloc did not return, "
         "or that was already freed");
  }
  return status(pointer);
}

aclError aclrtMallocHost(void** pointer, size_t bytes) {
  if (!pointer || bytes == 0) return ACL_ERROR_INVALID_PARAM;
  return create(host().pinned, pointer, calloc(bytes, 1));
}

aclError aclrtFreeHost(void* pointer) { return destroy(host().pinned, pointer); }

aclError aclrtMemcpy(void* dst, size_t dstMax, const void* src, size_t count, aclrtMemcpyKind kind,
                     Site site) {
  return copyMemory({"aclrtMemcpy", site}, dst, dstMax, src, count, kind, std::nullopt);
}

aclError aclrtMemcpyAsync(void* dst, size_t dstMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream, Site site) {
  return copyMemory({"aclrtMemcpyAsync", site}, dst, dstMax, src, count, kind, stream);
}

aclError aclrtMemset(void* pointer, size_t maxCount, int32_t value, size_t count, Site site) {
  return fillMemory({"aclrtMemset", site}, pointer, maxCount, value, count, std::nullopt);
}

aclError aclrtMemsetAsync(void* pointer, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream, Site site) {
  return fillMemory({"aclrtMemsetAsync", site}, pointer, maxCount, value, count, stream);
}
