// Allocation, copies, fills and symbols.
#include <set>

#include "../host/textures.h"
#include "../host/trace.h"
#include "vendor.h"

namespace {

constexpr u64 kPitchUnit = 512;

Status allocate_into(void** result, size_t size, Space space) {
  if (!result) return kInvalidValue;
  *result = size ? allocate(size, space) : nullptr;
  return *result || !size ? kSuccess : kOutOfMemory;
}

// Each launch of a graph allocates at the same addresses, so these last.
std::set<void*>& graph_allocations() {
  struct Addresses : std::set<void*> {};
  return forever<Addresses>();
}

Status allocate_later(void** result, size_t size, StreamHandle handle) {
  Stream* stream = find_stream(handle);
  if (!stream) return kInvalidHandle;
  return stream->capture ? allocate_for_graph(result, size)
                         : allocate_into(result, size, Space::Device);
}

Status allocate_rows(void** result, size_t* pitch, size_t width, size_t rows) {
  size_t size;
  if (give(pitch, (width + kPitchUnit - 1) / kPitchUnit * kPitchUnit)) return kInvalidValue;
  return __builtin_mul_overflow(*pitch, rows, &size) ? kOutOfMemory
                                                     : allocate_into(result, size, Space::Device);
}

Status free_in(void* pointer, Space space, Space other_space) {
  if (!pointer) return kSuccess;
  Allocation* allocation = find_allocation(pointer);
  if (!allocation || allocation->start != pointer ||
      (allocation->space != space && allocation->space != other_space)) {
    report(
        "failed-call", config().checks ? Severity::Error : Severity::Warning, nullptr,
        "the call fails with an invalid value: it frees what is not a live allocation of its kind");
    return kInvalidValue;
  }
  if (!graph_allocations().contains(pointer)) release(*allocation);
  return kSuccess;
}

Status wait_and_free(void* pointer, Space space, Space other_space) {
  Status status = synchronize();
  return status ? status : free_in(pointer, space, other_space);
}

Status fill_later(Pitched to, Extent extent, int value, StreamHandle stream) {
  Status status = check_fill(to, extent);
  return status ? status : submit(stream, [=] { fill(to, extent, value); });
}

Status fill_now(Pitched to, Extent extent, int value) {
  Status status = fill_later(to, extent, value, nullptr);
  Allocation* allocation = find_allocation(to.start);
  return !status && allocation && !allocation->is_on_device() ? synchronize() : status;
}

template <typename Use>
Status with_symbol(const void* handle, size_t offset, size_t size, Use use) {
  Allocation* symbol = find_symbol(handle);
  if (!symbol) return kInvalidSymbol;
  return offset <= symbol->size && size <= symbol->size - offset ? use(symbol->start + offset)
                                                                 : kInvalidValue;
}

Pitched pitched(GPU(PitchedPtr) place, GPU(Pos) at = {}) {
  u64 slice = place.pitch * place.ysize;
  return {static_cast<char*>(place.ptr) + at.z * slice + at.y * place.pitch + at.x, place.pitch,
          slice};
}

Extent extent_of(GPU(Extent) extent) { return {extent.width, extent.height, extent.depth}; }

using Kind = GPU(MemcpyKind);

}  // namespace

Status allocate_for_graph(void** result, size_t size) {
  Status status = allocate_into(result, size, Space::Device);
  if (!status) graph_allocations().insert(*result);
  return status;
}

Status copy_now(const Copy& copy) {
  Status status = copy.check();
  return status ? status : run_now(copy.work());
}

Status copy_later(const Copy& copy, StreamHandle stream) {
  Status status = copy.check();
  if (!status) status = submit(stream, copy.work());
  // A copy into pageable memory returns only when it is done.
  bool waits = !status && !find_allocation(copy.to.start) && !find_stream(stream)->capture;
  return waits ? synchronize() : status;
}

Copy copy_3d(const GPU(Memcpy3DParms) & p) {
  // With an array on either side, widths count its elements.
  const auto *from = reinterpret_cast<const Image*>(p.srcArray),
             *to = reinterpret_cast<const Image*>(p.dstArray);
  auto side = [](const Image* array, GPU(PitchedPtr) place, GPU(Pos) at) {
    return array ? array->at(at.x * array->element_bytes(), at.y, at.z) : pitched(place, at);
  };
  Extent extent = extent_of(p.extent);
  if (from || to) extent.width *= (from ? from : to)->element_bytes();
  return {side(to, p.dstPtr, p.dstPos), side(from, p.srcPtr, p.srcPos), extent, p.kind};
}

API(GPU(Malloc), (void** result, size_t size), return allocate_into(result, size, Space::Device);)
API(GPU(MallocHost), (void** result, size_t size),
    return allocate_into(result, size, Space::Pinned);)
API(GPU(HostAlloc), (void** result, size_t size, unsigned),
    return allocate_into(result, size, Space::Pinned);)
API(GPU(MallocManaged), (void** result, size_t size, unsigned),
    return allocate_into(result, size, Space::Managed);)
API(GPU(MallocAsync), (void** result, size_t size, StreamHandle stream),
    return allocate_later(result, size, stream);)
API(GPU(MallocPitch), (void** result, size_t* pitch, size_t width, size_t height),
    return allocate_rows(result, pitch, width, height);)
API(GPU(Malloc3D), (GPU(PitchedPtr) * result, GPU(Extent) extent),
    if (give(result,
             GPU(PitchedPtr){nullptr, 0, extent.width, extent.height})) return kInvalidValue;
    return allocate_rows(&result->ptr, &result->pitch, extent.width, extent.height* extent.depth);)

API(GPU(Free), (void* pointer), return wait_and_free(pointer, Space::Device, Space::Managed);)
API(GPU(FreeHost), (void* pointer), return wait_and_free(pointer, Space::Pinned, Space::Pinned);)
API(GPU(FreeAsync), (void* pointer, StreamHandle handle), Stream* stream = find_stream(handle);
    if (!stream) return kInvalidHandle;
    return stream->capture ? kSuccess : free_in(pointer, Space::Device, Space::Device);)

#ifdef __HIP_PLATFORM_AMD__
API(hipHostMalloc, (void** result, size_t size, unsigned),
    return allocate_into(result, size, Space::Pinned);)
API(hipHostFree, (void* pointer), return wait_and_free(pointer, Space::Pinned, Space::Pinned);)
API(hipMemcpyWithStream, (void* to, const void* from, size_t size, Kind kind, StreamHandle),
    return copy_now({to, from, {size}, kind});)
#endif

API(GPU(HostRegister), (void* start, size_t size, unsigned),
    if (!start || !size) return kInvalidValue;
    if (find_allocation(start)) return kAlreadyRegistered; adopt(start, size, Space::Registered);
    return kSuccess;)
API(GPU(HostUnregister), (void* start),
    return find_allocation(start) ? wait_and_free(start, Space::Registered, Space::Registered)
                                  : kNotRegistered;)
API(GPU(HostGetDevicePointer), (void** result, void* host, unsigned),
    return find_allocation(host) ? give(result, host) : kInvalidValue;)
API(GPU(MemGetInfo), (size_t* free, size_t* total), properties();
    give(free, config().memory_bytes - allocated_bytes()); give(total, config().memory_bytes);
    return kSuccess;)

API(GPU(PointerGetAttributes),
    (BY_VENDOR(cudaPointerAttributes, hipPointerAttribute_t) * result, const void* pointer),
    if (!result) return kInvalidValue;
    *result = {}; Allocation* allocation = find_allocation(pointer);
    if (!allocation) return kSuccess;
    result->type = allocation->is_on_device()            ? GPU(MemoryTypeDevice)
                   : allocation->space == Space::Managed ? GPU(MemoryTypeManaged)
                                                         : GPU(MemoryTypeHost);
    result->devicePointer = const_cast<void*>(pointer);
    if (!allocation->is_on_device()) result->hostPointer = result->devicePointer; return kSuccess;)

// With one memory, these are hints that change nothing.
API(GPU(MemPrefetchAsync), (const void* pointer, size_t, int, StreamHandle),
    return find_allocation(pointer) ? kSuccess : kInvalidValue;)
API(GPU(MemAdvise), (const void* pointer, size_t, GPU(MemoryAdvise), int),
    return find_allocation(pointer) ? kSuccess : kInvalidValue;)
API(GPU(MemPrefetchAsync_v2),
    (const void* pointer, size_t, GPU(MemLocation), unsigned, StreamHandle),
    return find_allocation(pointer) ? kSuccess : kInvalidValue;)
API(GPU(MemAdvise_v2), (const void* pointer, size_t, GPU(MemoryAdvise), GPU(MemLocation)),
    return find_allocation(pointer) ? kSuccess : kInvalidValue;)
API(GPU(StreamAttachMemAsync), (StreamHandle stream, void*, size_t, unsigned),
    return find_stream(stream) ? kSuccess : kInvalidHandle;)

// The one pool keeps nothing back, so its settings change nothing.
API(GPU(DeviceGetDefaultMemPool), (GPU(MemPool_t) * result, int device),
    return device ? kInvalidDevice : give(result, &allocations());)
API(GPU(MemPoolSetAttribute), (GPU(MemPool_t) pool, GPU(MemPoolAttr), void*),
    return pool ? kSuccess : kInvalidValue;)
API(GPU(MemPoolTrimTo), (GPU(MemPool_t) pool, size_t), return pool ? kSuccess : kInvalidValue;)
API(GPU(MallocFromPoolAsync), (void** result, size_t size, GPU(MemPool_t), StreamHandle stream),
    return allocate_later(result, size, stream);)

API(GPU(Memcpy), (void* to, const void* from, size_t size, Kind kind),
    return copy_now({to, from, {size}, kind});)
API(GPU(MemcpyAsync), (void* to, const void* from, size_t size, Kind kind, StreamHandle stream),
    return copy_later({to, from, {size}, kind}, stream);)
API(GPU(Memcpy2D),
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
     Kind kind),
    return copy_now({{to, to_pitch}, {from, from_pitch}, {width, height}, kind});)
API(GPU(Memcpy2DAsync),
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
     Kind kind, StreamHandle stream),
    return copy_later({{to, to_pitch}, {from, from_pitch}, {width, height}, kind}, stream);)
API(GPU(Memcpy3D), (const GPU(Memcpy3DParms) * parameters),
    return parameters ? copy_now(copy_3d(*parameters)) : kInvalidValue;)
API(GPU(Memcpy3DAsync), (const GPU(Memcpy3DParms) * parameters, StreamHandle stream),
    return parameters ? copy_later(copy_3d(*parameters), stream) : kInvalidValue;)

API(GPU(Memset), (void* to, int value, size_t size), return fill_now(to, {size}, value);)
API(GPU(MemsetAsync), (void* to, int value, size_t size, StreamHandle stream),
    return fill_later(to, {size}, value, stream);)
API(GPU(Memset2D), (void* to, size_t pitch, int value, size_t width, size_t height),
    return fill_now({to, pitch}, {width, height}, value);)
API(GPU(Memset2DAsync),
    (void* to, size_t pitch, int value, size_t width, size_t height, StreamHandle stream),
    return fill_later({to, pitch}, {width, height}, value, stream);)
API(GPU(Memset3D), (GPU(PitchedPtr) to, int value, GPU(Extent) extent),
    return fill_now(pitched(to), extent_of(extent), value);)
API(GPU(Memset3DAsync), (GPU(PitchedPtr) to, int value, GPU(Extent) extent, StreamHandle stream),
    return fill_later(pitched(to), extent_of(extent), value, stream);)

API(GPU(MemcpyToSymbol),
    (const void* symbol, const void* from, size_t size, size_t offset, Kind kind),
    return with_symbol(symbol, offset, size,
                       [&](char* to) { return copy_now({to, from, {size}, kind}); });)
API(GPU(MemcpyFromSymbol), (void* to, const void* symbol, size_t size, size_t offset, Kind kind),
    return with_symbol(symbol, offset, size,
                       [&](char* from) { return copy_now({to, from, {size}, kind}); });)
API(GPU(MemcpyToSymbolAsync),
    (const void* symbol, const void* from, size_t size, size_t offset, Kind kind,
     StreamHandle stream),
    return with_symbol(symbol, offset, size,
                       [&](char* to) { return copy_later({to, from, {size}, kind}, stream); });)
API(GPU(MemcpyFromSymbolAsync),
    (void* to, const void* symbol, size_t size, size_t offset, Kind kind, StreamHandle stream),
    return with_symbol(symbol, offset, size,
                       [&](char* from) { return copy_later({to, from, {size}, kind}, stream); });)
API(GPU(GetSymbolAddress), (void** result, const void* symbol),
    return with_symbol(symbol, 0, 0, [&](char* start) { return give(result, start); });)
API(GPU(GetSymbolSize), (size_t* result, const void* symbol),
    return with_symbol(symbol, 0, 0,
                       [&](char*) { return give(result, find_symbol(symbol)->size); });)
