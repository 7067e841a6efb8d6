// The driver API's calls for devices, contexts, memory, streams and events, by those of the
// runtime. Modules are in libraries/rtc.
#include <cstdio>

#include "../host/textures.h"
#include "vendor.h"

#ifdef __HIP_PLATFORM_AMD__
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
using Result = hipError_t;
using Context = hipCtx_t;
using DevicePointer = hipDeviceptr_t;
using RowCopy = hip_Memcpy2D;
#define DRIVER(name) hip##name
#else
#include <cuda.h>
using Result = CUresult;
using Context = CUcontext;
using DevicePointer = CUdeviceptr;
using RowCopy = CUDA_MEMCPY2D;
#define DRIVER(name) cu##name
#endif

#define CALL(name, parameters, ...) \
  extern "C" Result name parameters { return Result(__VA_ARGS__); }

namespace {

// Each device has one context.
char contexts[kMostDevices];
thread_local int pushed[kMostDevices], pushes = 0;

Status context_of(int device, Context* result) {
  return api_call(
      [&] { return on_device(device, [&] { return give(result, contexts + device); }); });
}

Status make_current(Context context) {
  return context ? Status(GPU(SetDevice)(reinterpret_cast<char*>(context) - contexts)) : kSuccess;
}

Status create_context(Context* result, int device) {
  Status status = context_of(device, result);
  return status ? status : make_current(*result);
}

Status push(Context context) {
  pushed[pushes++ % kMostDevices] = current_device();
  return make_current(context);
}

Status pop(Context* result) {
  give(result, contexts + current_device());
  return pushes ? Status(GPU(SetDevice)(pushed[--pushes % kMostDevices])) : kSuccess;
}

void* address(DevicePointer pointer) { return reinterpret_cast<void*>(pointer); }

Status device_name(char* name, int size, int device) {
  BY_VENDOR(cudaDeviceProp, hipDeviceProp_t) all;
  if (Error error = GPU(GetDeviceProperties)(&all, device)) return Status(error);
  snprintf(name, size, "%s", all.name);
  return kSuccess;
}

Status compute_capability(int* major, int* minor) {
  give(major, properties().major);
  return give(minor, properties().minor);
}

// With no stream, it is done at once.
template <typename Transfer>
Status start(const Transfer& transfer, const StreamHandle* stream) {
  return api_call([&] { return stream ? transfer.later(*stream) : transfer.now(); });
}

Status fill_words(DevicePointer to, u32 value, u32 bytes, size_t count,
                  const StreamHandle* stream) {
  return start(Fill{address(to), {count * bytes}, value, bytes}, stream);
}

Status copy_rows(const RowCopy* p, const StreamHandle* stream) {
  if (!p) return kInvalidValue;
  auto side = [&](int type, const void* host, DevicePointer device, const void* array, u64 pitch,
                  u64 x, u64 y) -> Pitched {
    if (type == BY_VENDOR(CU_MEMORYTYPE_ARRAY, hipMemoryTypeArray)) {
      std::shared_ptr<Image> image = find<Image>(array);
      return image ? image->at(x, y, 0) : Pitched{nullptr};
    }
    bool is_host = type == BY_VENDOR(CU_MEMORYTYPE_HOST, hipMemoryTypeHost);
    auto* first = static_cast<const char*>(is_host ? host : address(device));
    return {first ? first + y * pitch + x : nullptr, pitch ? pitch : p->WidthInBytes};
  };
  return start(Copy{side(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstArray, p->dstPitch,
                         p->dstXInBytes, p->dstY),
                    side(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcArray, p->srcPitch,
                         p->srcXInBytes, p->srcY),
                    {p->WidthInBytes, p->Height},
                    kAnyDirection},
               stream);
}

Status address_range(DevicePointer* start, size_t* size, DevicePointer pointer) {
  const Allocation* allocation = find_allocation(address(pointer));
  if (!allocation) return Status(BY_VENDOR(CUDA_ERROR_NOT_FOUND, hipErrorNotFound));
  return give(start, allocation->start), give(size, allocation->size), kSuccess;
}

}  // namespace

CALL(DRIVER(Init), (unsigned flags), flags ? kInvalidValue : kSuccess)
CALL(DRIVER(DeviceGet), (int* result, int number),
     number < 0 || number >= device_count() ? kInvalidDevice : give(result, number))
CALL(DRIVER(DeviceGetName), (char* name, int size, int device), device_name(name, size, device))
CALL(DRIVER(DeviceTotalMem), (size_t* result, int), GPU(MemGetInfo)(nullptr, result))
CALL(DRIVER(DeviceComputeCapability), (int* major, int* minor, int),
     compute_capability(major, minor))
CALL(DRIVER(DevicePrimaryCtxRetain), (Context * result, int device), context_of(device, result))
CALL(DRIVER(DevicePrimaryCtxRelease), (int), kSuccess)
CALL(DRIVER(CtxCreate), (Context * result, unsigned, int device), create_context(result, device))
CALL(DRIVER(CtxDestroy), (Context), GPU(DeviceSynchronize)())
CALL(DRIVER(CtxGetCurrent), (Context * result), context_of(current_device(), result))
CALL(DRIVER(CtxSetCurrent), (Context context), make_current(context))
CALL(DRIVER(CtxPushCurrent), (Context context), push(context))
CALL(DRIVER(CtxPopCurrent), (Context * result), pop(result))
CALL(DRIVER(CtxGetDevice), (int* result), give(result, current_device()))
CALL(DRIVER(MemGetAddressRange), (DevicePointer * start, size_t* size, DevicePointer pointer),
     api_call([&] { return address_range(start, size, pointer); }))
CALL(DRIVER(MemAllocPitch),
     (DevicePointer * result, size_t* pitch, size_t width, size_t height, unsigned),
     GPU(MallocPitch)(reinterpret_cast<void**>(result), pitch, width, height))
CALL(BY_VENDOR(cuMemcpy2D, hipMemcpyParam2D), (const RowCopy* copy), copy_rows(copy, nullptr))
CALL(BY_VENDOR(cuMemcpy2DUnaligned, hipDrvMemcpy2DUnaligned), (const RowCopy* copy),
     copy_rows(copy, nullptr))
CALL(BY_VENDOR(cuMemcpy2DAsync, hipMemcpyParam2DAsync), (const RowCopy* copy, StreamHandle stream),
     copy_rows(copy, &stream))

#define FILL(bits, Word)                                                    \
  CALL(DRIVER(MemsetD##bits), (DevicePointer to, Word value, size_t count), \
       fill_words(to, value, bits / 8, count, nullptr))                     \
  CALL(DRIVER(MemsetD##bits##Async),                                        \
       (DevicePointer to, Word value, size_t count, StreamHandle stream),   \
       fill_words(to, value, bits / 8, count, &stream))
FILL(8, unsigned char)
FILL(16, unsigned short)
FILL(32, BY_VENDOR(unsigned, int))

#define COPY(name, To, From, kind)                                                        \
  CALL(DRIVER(Memcpy##name), (To to, From from, size_t size),                             \
       GPU(Memcpy)((void*)to, (const void*)from, size, GPU(Memcpy##kind)))                \
  CALL(DRIVER(Memcpy##name##Async), (To to, From from, size_t size, StreamHandle stream), \
       GPU(MemcpyAsync)((void*)to, (const void*)from, size, GPU(Memcpy##kind), stream))
COPY(HtoD, DevicePointer, const void*, HostToDevice)
COPY(DtoH, void*, DevicePointer, DeviceToHost)
COPY(DtoD, DevicePointer, DevicePointer, DeviceToDevice)

#ifndef __HIP_PLATFORM_AMD__
// HIP has one call where CUDA has these and the runtime's. Their handles and numbers agree.
CALL(cuDriverGetVersion, (int* result), cudaDriverGetVersion(result))
CALL(cuDeviceGetCount, (int* result), cudaGetDeviceCount(result))
CALL(cuDeviceGetAttribute, (int* result, CUdevice_attribute attribute, int device),
     attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ? give(result, 1)
     : attribute == CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED
         ? give(result, config().device.major >= 8)
         : Status(cudaDeviceGetAttribute(result, cudaDeviceAttr(attribute), device)))
CALL(cuCtxSynchronize, (), cudaDeviceSynchronize())
CALL(cuGetErrorString, (CUresult code, const char** result),
     give(result, cudaGetErrorString(Error(code))))
CALL(cuMemGetInfo, (size_t* free, size_t* total), cudaMemGetInfo(free, total))
CALL(cuMemAlloc, (DevicePointer * result, size_t size),
     size ? cudaMalloc(reinterpret_cast<void**>(result), size) : cudaErrorInvalidValue)
CALL(cuMemAllocManaged, (DevicePointer * result, size_t size, unsigned flags),
     cudaMallocManaged(reinterpret_cast<void**>(result), size, flags))
CALL(cuMemAllocHost, (void** result, size_t size), cudaMallocHost(result, size))
CALL(cuMemHostAlloc, (void** result, size_t size, unsigned flags),
     cudaHostAlloc(result, size, flags))
CALL(cuMemFree, (DevicePointer pointer), cudaFree(address(pointer)))
CALL(cuMemFreeHost, (void* pointer), cudaFreeHost(pointer))
CALL(cuStreamCreate, (CUstream * result, unsigned flags), cudaStreamCreateWithFlags(result, flags))
CALL(cuStreamDestroy, (CUstream stream), cudaStreamDestroy(stream))
CALL(cuStreamSynchronize, (CUstream stream), cudaStreamSynchronize(stream))
CALL(cuStreamQuery, (CUstream stream), cudaStreamQuery(stream))
CALL(cuEventQuery, (CUevent event), cudaEventQuery(event))
CALL(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
     cudaStreamWaitEvent(stream, event, flags))
CALL(cuEventCreate, (CUevent * result, unsigned flags), cudaEventCreateWithFlags(result, flags))
CALL(cuEventDestroy, (CUevent event), cudaEventDestroy(event))
CALL(cuEventRecord, (CUevent event, CUstream stream), cudaEventRecord(event, stream))
CALL(cuEventSynchronize, (CUevent event), cudaEventSynchronize(event))
CALL(cuEventElapsedTime, (float* result, CUevent start, CUevent stop),
     cudaEventElapsedTime(result, start, stop))
#else
CALL(hipCtxSynchronize, (),
     api_call([] { return refuse(kNotSupported, "ROCm has only hipDeviceSynchronize"); }))
CALL(hipDrvGetErrorString, (hipError_t code, const char** result),
     give(result, hipGetErrorString(code)))
#endif
